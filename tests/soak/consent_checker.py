"""Judges what schools were asked, what they answered and what they were then shown."""

from collections import Counter, defaultdict

from tests.soak.checker import SOLD_TO, order_at, read_orders

# A swap changes an ad's file and moves no ad.
RECEIVER_WITNESS = """
    CREATE TABLE soak_showing (placement uuid, school uuid, file text, revision bigint);
    CREATE FUNCTION soak_showing() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO soak_showing
        SELECT id, NEW.school_id, split_part(NEW.asset_fetch_url, '/media/', 2), revision
        FROM receiver_placementrecord WHERE id = NEW.portal_placement_id;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER soak_new AFTER INSERT ON receiver_ad
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION soak_showing();
    CREATE CONSTRAINT TRIGGER soak_swap AFTER UPDATE ON receiver_ad INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.asset_fetch_url <> OLD.asset_fetch_url)
        EXECUTE FUNCTION soak_showing()
"""
_STORED = """
    SELECT email, creative_id, array_agg(agreed ORDER BY answer.id)
    FROM portal_consent answer JOIN portal_contact USING (school_id) GROUP BY 1, 2
"""
_WAITING = f"""
    SELECT DISTINCT email, creative FROM ({SOLD_TO}) sold JOIN portal_contact USING (school_id)
    WHERE asks_first AND agreed IS NULL
"""
_MAILED = """
    SELECT payload ->> 'to', payload -> 'creatives' FROM delivery_outboxitem
    WHERE kind = 'consent_mail' AND state = 'sent'
"""


def check(office, receiver, *, answers, mails):
    return {
        "No school got an ad that it had not agreed to": _showings(office, receiver),
        "Each school's answers are stored as they were given": _answers(office, answers),
        "Each school was asked by mail about what waits": _asked(office, mails),
    }


def _showings(office, receiver):
    asking = [
        pk for (pk,) in office.execute("SELECT signage_id FROM portal_school WHERE asks_first")
    ]
    query = "SELECT placement, school, file, revision FROM soak_showing WHERE school = ANY (%s)"
    showings, orders = receiver.execute(query, [asking]).fetchall(), read_orders(office)
    wrong = []
    for placement, school, file, revision in showings:
        order = order_at(orders[placement], revision)
        if not order or school not in order.schools or file != order.file:
            wrong.append(f"placement {placement} at school {school}, revision {revision}")
    return len(showings), wrong


def _answers(office, given):
    stored = defaultdict(list, {(to, ad): rows for to, ad, rows in office.execute(_STORED)})
    return sum(map(len, given.values())), [
        f"{key}: given {given.get(key)}, stored {stored[key]}"
        for key in {*given, *stored}
        if not _explains(given.get(key, ()), stored[key])
    ]


def _explains(given, stored):
    """A repeat adds no row. An answer that the page did not confirm may count or not."""
    histories = {()}
    for agreed, is_recorded in given:
        after = {each if each[-1:] == (agreed,) else (*each, agreed) for each in histories}
        histories = after if is_recorded else after | histories
    return tuple(stored) in histories


def _asked(office, mails):
    sent, waiting = office.execute(_MAILED).fetchall(), office.execute(_WAITING).fetchall()
    arrived = Counter(str(to) for to, _id in {(mail["To"], mail["Message-ID"]) for mail in mails})
    lost = Counter(to for to, _ads in sent) - arrived
    asked = {(to, ad) for to, ads in sent for ad in ads}
    wrong = [f"{count} mails never reached {to}" for to, count in lost.items()]
    wrong += [f"{to} was never asked about creative {ad}" for to, ad in set(waiting) - asked]
    return len(sent) + len(waiting), wrong
