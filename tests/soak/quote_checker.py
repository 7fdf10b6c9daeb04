"""Judges the quotes against what their buyers received and pressed."""

from tests.soak.checker import received_pdfs

# Each commit that issues or answers a quote notes the fullest day of each school that was chosen.
# Holds count until they are released, since none of them reaches its last day's end in a soak.
WITNESS = """
    CREATE TABLE soak_verdict (number text, status text);
    CREATE TABLE soak_fullness (number text, school text, used bigint, room int);
    CREATE FUNCTION soak_quote() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO soak_verdict SELECT NEW.number, NEW.status WHERE TG_OP = 'UPDATE';
        INSERT INTO soak_fullness SELECT NEW.number, code, max(used), rotation_seconds FROM (
            SELECT school_id AS id, sum(seconds) AS used
            FROM portal_placementschool JOIN portal_placement p ON p.id = placement_id,
                generate_series(0, ends_on - starts_on) n
            WHERE status = 'confirmed' OR held_until >= timezone('Asia/Tokyo', now())::date
            GROUP BY school_id, starts_on + n
        ) days JOIN portal_school USING (id) GROUP BY code, rotation_seconds;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER soak_quote AFTER INSERT OR UPDATE ON billing_quote
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION soak_quote()
"""
_VERDICTS = """
    SELECT number, ARRAY(SELECT status FROM soak_verdict WHERE number = q.number)
    FROM billing_quote q
"""
_IS_AS_OFFERED = """
    (offer #>> '{fees,0,1}')::int = (SELECT monthly_yen FROM portal_fee WHERE contract_id = c.id)
"""
_ORDERS = f"""
    SELECT c.code, c.status, count(q.id), bool_and({_IS_AS_OFFERED}), ARRAY(
        SELECT DISTINCT status FROM portal_placement WHERE contract_id = c.id
    ), (SELECT status FROM billing_quote WHERE contract_id = c.id ORDER BY serial DESC LIMIT 1)
    FROM portal_contract c LEFT JOIN billing_quote q ON contract_id = c.id AND q.status = 'accepted'
    WHERE c.id IN (SELECT contract_id FROM billing_quote) GROUP BY c.id
"""
_MAILS = f"""
    SELECT number, q.status, email, sha256, (q.status = 'replaced' OR NOT {_IS_AS_OFFERED})
        AND EXISTS (
            SELECT FROM delivery_outboxitem
            WHERE kind = 'quote_mail' AND payload ->> 'quote' = q.id::text AND state = 'superseded'
        )
    FROM billing_quote q JOIN portal_contract c ON c.id = contract_id
    LEFT JOIN portal_contact contact ON contact.advertiser_id = q.advertiser_id
    LEFT JOIN billing_quotefile ON quote_id = q.id
"""
_STATUSES = {"accept": "accepted", "decline": "declined"}


def check(office, *, answers, mails):
    return {
        "Each quote is answered at most once, as its page said": _answers(office, answers),
        "A contract is active and confirmed only as its quote was accepted": _orders(office),
        "Each quote and each order's confirmation was mailed": _mails(office, mails),
        "No school was oversold": _fullness(office),
    }


def _answers(office, given):
    wrong = []
    for number, changes in office.execute(_VERDICTS):
        pressed = given.get(number, ())
        said = {_STATUSES[word] for word, is_recorded in pressed if is_recorded}
        if len(changes) > 1 or said != set(changes) - {"replaced"}:
            wrong.append(f"{number}: pressed {pressed}, stored {changes}")
    return sum(map(len, given.values())), wrong


def _orders(office):
    rows, wrong = office.execute(_ORDERS).fetchall(), []
    for code, status, accepted, is_as_offered, placements, last in rows:
        if accepted:
            is_right = (accepted, status, placements) == (1, "active", ["confirmed"])
            is_right = is_right and is_as_offered
        else:
            allowed = {"cancelled"} if last == "declined" else {"cancelled", "held"}
            is_right = status == "draft" and set(placements) <= allowed
        if not is_right:
            price = "at another price" if is_as_offered is False else ""
            wrong.append(f"{code} is {status} with {placements}; its quote is {last} {price}")
    return len(rows), wrong


def _mails(office, mails):
    pdfs, rows = received_pdfs(mails), office.execute(_MAILS).fetchall()
    orders = {(mail["To"], mail["Subject"].partition("your order: quote ")[2]) for mail in mails}
    wrong = []
    for number, status, address, digest, was_overtaken in rows:
        if (address, digest) not in pdfs and not was_overtaken:
            wrong.append(f"the PDF of {number} never reached {address}")
        if status == "accepted" and (address, number) not in orders:
            wrong.append(f"the order of {number} was never confirmed to {address}")
    return len(rows), wrong


def _fullness(office):
    rows = office.execute("SELECT number, school, used, room FROM soak_fullness").fetchall()
    return len(rows), [
        f"with {number}, school {school} had sold {used} of {room} seconds"
        for number, school, used, room in rows
        if used > room
    ]
