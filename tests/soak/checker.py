"""Judges a soak from the two databases and what the outside world saw. It imports none of Keiji.

The end state would hide a wrong removal that a later edit mended. So each edit notes the schools
that it wants, and triggers at the receiver note every ad that comes or goes, with its revision.
"""

import hashlib
from bisect import bisect_left
from collections import Counter, defaultdict, namedtuple

# From what people edit and answer, never from the product's bookings.
SOLD_TO = """
    SELECT p.id AS placement, s.signage_id AS school, school_id, asks_first, k.id AS creative,
        k.file, (
            SELECT agreed FROM portal_consent
            WHERE asks_first AND school_id = s.id AND creative_id = k.id ORDER BY id DESC LIMIT 1
        ) AS agreed
    FROM (
        SELECT id, primary_school_id AS school_id FROM portal_placement
        UNION SELECT p.id, school_id FROM portal_placement p JOIN portal_loopschool USING (loop_id)
        UNION SELECT placement_id, school_id FROM portal_placementschool
        EXCEPT SELECT placement_id, school_id FROM portal_veto
    ) aim
    JOIN portal_placement p USING (id) JOIN portal_school s ON s.id = aim.school_id
    JOIN portal_contract c ON c.id = p.contract_id JOIN portal_creative k ON k.id = p.creative_id
    WHERE (p.status, c.status, k.status) = ('confirmed', 'active', 'approved')
"""
WANTED = f"SELECT placement, school FROM ({SOLD_TO}) sold WHERE NOT asks_first OR agreed"

REVISIONS = "SELECT json_object_agg(placement_id, revision)::text FROM delivery_publication"
# Its parameter is what REVISIONS gave before the edit.
NOTE_ORDERS = f"""
    INSERT INTO soak_order (placement, after_revision, schools, file)
    SELECT p.id, coalesce((%s::jsonb ->> p.id::text)::bigint, 0), coalesce(schools, '{{}}'), k.file
    FROM portal_placement p JOIN portal_creative k ON k.id = p.creative_id LEFT JOIN (
        SELECT placement, array_agg(school ORDER BY school) AS schools FROM ({WANTED}) w GROUP BY 1
    ) wanted ON placement = p.id
    WHERE (
        SELECT last.schools = coalesce(wanted.schools, '{{}}') AND last.file = k.file
        FROM soak_order last WHERE last.placement = p.id ORDER BY id DESC LIMIT 1
    ) IS NOT TRUE
"""
# An answer on a link's page is an edit too. Its commit raises a revision by one, if at all.
OFFICE_WITNESS = f"""
    CREATE TABLE soak_progress AS SELECT 0 AS edits, 0 AS changes;
    CREATE TABLE soak_order (
        id serial, placement uuid, after_revision bigint, schools uuid[], file text
    );
    CREATE TABLE soak_removal (placement uuid, school uuid, at timestamptz);
    CREATE INDEX ON soak_order (placement, id);
    CREATE FUNCTION soak_answer() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE earlier jsonb := (
        SELECT jsonb_object_agg(
            placement_id, revision - (raised_in = pg_current_xact_id()::text::bigint)::int
        ) FROM delivery_publication
    );
    BEGIN
        {NOTE_ORDERS % "earlier"};
        RETURN NULL;
    END $$;
    CREATE TRIGGER soak_answer AFTER INSERT ON portal_consent EXECUTE FUNCTION soak_answer();
    CREATE CONSTRAINT TRIGGER soak_answer AFTER UPDATE ON billing_quote INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.status = 'accepted') EXECUTE FUNCTION soak_answer()
"""

# The placement, and whether its primary school loses it too. The clock starts before the commit.
NOTE_REMOVAL = f"""
    INSERT INTO soak_removal SELECT placement, school, clock_timestamp() FROM ({WANTED}) wanted
    JOIN portal_placement p ON p.id = placement JOIN portal_school s ON s.id = p.primary_school_id
    WHERE placement = %s AND (%s OR school <> s.signage_id)
"""
REMOVAL_SECONDS = 5

RECEIVER_WITNESS = """
    CREATE TABLE soak_move (placement uuid, school uuid, revision bigint, gained boolean,
        at timestamptz DEFAULT clock_timestamp());
    CREATE TABLE soak_arrival (placement uuid, revision bigint, at timestamptz);
    CREATE FUNCTION soak_move() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE ad receiver_ad := coalesce(NEW, OLD);
    BEGIN
        INSERT INTO soak_move SELECT ad.portal_placement_id, ad.school_id, (
            SELECT revision FROM receiver_placementrecord WHERE id = ad.portal_placement_id
        ), TG_OP = 'INSERT';
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER soak_move AFTER INSERT OR DELETE ON receiver_ad
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION soak_move();
    CREATE FUNCTION soak_arrival() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO soak_arrival VALUES (NEW.id, NEW.revision, clock_timestamp());
        RETURN NULL;
    END $$;
    CREATE TRIGGER soak_arrival AFTER INSERT OR UPDATE ON receiver_placementrecord
        FOR EACH ROW EXECUTE FUNCTION soak_arrival()
"""

_SOLD = f"""
    SELECT placement, school, p.seconds, p.display_order, p.starts_on, p.ends_on + 1, k.media_type,
        k.file, k.title, k.caption, k.link_url, c.id, f.monthly_yen, a.id, a.name
    FROM ({WANTED}) wanted JOIN portal_placement p ON p.id = placement
    JOIN portal_creative k ON k.id = p.creative_id JOIN portal_contract c ON c.id = p.contract_id
    JOIN portal_fee f ON f.contract_id = c.id JOIN portal_advertiser a ON a.id = c.advertiser_id
"""
_SHOWN = """
    SELECT p.id, school_id, duration_sec, display_order, timezone('Asia/Tokyo', starts_at)::date,
        timezone('Asia/Tokyo', ends_at)::date, media_type,
        split_part(asset_fetch_url, '/media/', 2), title, coalesce(caption, ''),
        coalesce(link_url, ''), c.id, c.monthly_fee, a.id, a.name
    FROM receiver_ad LEFT JOIN receiver_placementrecord p ON p.id = portal_placement_id
    LEFT JOIN receiver_contractrecord c ON c.id = p.contract_id
    LEFT JOIN receiver_advertiserrecord a ON a.id = c.advertiser_id
"""
_RECEIPTS = """
    SELECT p.id, p.yen, d.number, d.total, f.sha256, a.billing_email
    FROM billing_payment p JOIN portal_advertiser a ON a.id = p.advertiser_id
    LEFT JOIN billing_receipt r ON r.payment_id = p.id
    LEFT JOIN billing_document d ON d.id = r.document_ptr_id
    LEFT JOIN billing_documentfile f ON f.document_id = d.id
    WHERE NOT EXISTS (SELECT FROM billing_withdrawal WHERE payment_id = p.id)
"""
# Not those that came from a deposit, which have a claim of their own.
_PAYMENTS = """
    SELECT coalesce(nullif(payment_intent, ''), id::text), yen FROM billing_payment p
    WHERE NOT EXISTS (SELECT FROM billing_withdrawal WHERE payment_id = p.id)
    AND NOT EXISTS (SELECT FROM billing_deposit WHERE payment_id = p.id AND status = 'booked')
"""
UNFINISHED = """
    SELECT concat_ws(' ', kind, key, state, reason, detail) FROM delivery_outboxitem
    WHERE state NOT IN ('sent', 'superseded')
    UNION ALL SELECT name || ' is paused' FROM delivery_destination WHERE paused_at IS NOT NULL
    UNION ALL SELECT placement_id || ' is not confirmed'
    FROM delivery_publication p LEFT JOIN delivery_confirmation c USING (placement_id)
    WHERE p.revision IS DISTINCT FROM c.revision
"""

Order = namedtuple("Order", "after_revision schools file")


def check(office, receiver, *, paid, mails):
    """For each claim, how many things were examined and what was wrong.

    `paid` is the yen that really moved, by payment intent or transfer id.
    """
    return {
        "The receiver equals what is booked": _same_ads(office, receiver),
        "No school lost an ad that no one removed": _moves(office, receiver, gained=False),
        "No school got an ad that no one booked": _moves(office, receiver, gained=True),
        "No removal took over 5 seconds while the receiver was up": _removals(office, receiver),
        "What is marked sent had arrived": _sent_had_arrived(office, receiver),
        "Each payment is booked once": _payments(office, paid),
        "Each payment has one receipt, mailed": _receipts(office, mails),
        "Nothing is stuck": _stuck(office),
    }


def _same_ads(office, receiver):
    sold, shown = set(office.execute(_SOLD)), set(receiver.execute(_SHOWN))
    wrong = [f"booked, not shown: {_words(ad)}" for ad in sold - shown]
    return len(sold), wrong + [f"shown, not booked: {_words(ad)}" for ad in shown - sold]


def read_orders(office):
    orders = defaultdict(list)
    for placement, *order in office.execute(
        "SELECT placement, after_revision, schools, file FROM soak_order ORDER BY id"
    ):
        orders[placement].append(Order(*order))
    return orders


def order_at(orders, revision):
    return next((each for each in reversed(orders) if each.after_revision < (revision or 0)), None)


def _moves(office, receiver, *, gained):
    orders = read_orders(office)
    moves = receiver.execute(
        "SELECT placement, school, revision FROM soak_move WHERE gained = %s", [gained]
    ).fetchall()
    wrong = []
    for placement, school, revision in moves:
        order = order_at(orders[placement], revision)
        if not order or (school in order.schools) != gained:
            wrong.append(f"placement {placement} at school {school}, revision {revision}")
    return len(moves), wrong


def _removals(office, receiver):
    lost = receiver.execute("SELECT placement, school, at FROM soak_move WHERE NOT gained")
    gone_at = {(placement, school): at for placement, school, at in lost}
    asked = office.execute("SELECT placement, school, at FROM soak_removal").fetchall()
    wrong = []
    for placement, school, at in asked:
        took = gone_at.get((placement, school))
        if took is None or (took := (took - at).total_seconds()) > REMOVAL_SECONDS:
            wrong.append(f"placement {placement} at school {school}: {took or 'never'}")
    return len(asked), wrong


def _sent_had_arrived(office, receiver):
    arrivals = defaultdict(list)
    for placement, *arrival in receiver.execute(
        "SELECT placement::text, revision, at FROM soak_arrival ORDER BY revision, at"
    ):
        arrivals[placement].append(arrival)
    sent = office.execute(
        "SELECT key, revision, finished_at FROM delivery_outboxitem "
        "WHERE kind = 'ad' AND state = 'sent'"
    ).fetchall()
    wrong = []
    for placement, revision, finished_at in sent:
        known = arrivals[placement]
        first = bisect_left(known, [revision])
        if first == len(known) or known[first][1] > finished_at:
            wrong.append(f"placement {placement}, revision {revision}")
    return len(sent), wrong


def _payments(office, paid):
    booked, real = Counter(office.execute(_PAYMENTS)), Counter(paid.items())
    wrong = [f"paid, not booked: {_words(each)}" for each in real - booked]
    return len(paid), wrong + [f"booked, not paid: {_words(each)}" for each in booked - real]


def received_pdfs(mails):
    return {
        (mail["To"], hashlib.sha256(pdf.get_content()).hexdigest())
        for mail in mails
        for pdf in mail.iter_attachments()
    }


def _receipts(office, mails):
    received, rows = received_pdfs(mails), office.execute(_RECEIPTS).fetchall()
    counts = Counter(row[0] for row in rows)
    wrong = [f"payment {payment} has {n} receipts" for payment, n in counts.items() if n > 1]
    for payment, yen, number, total, digest, address in rows:
        if total != yen:
            wrong.append(f"payment {payment} of {yen} yen has a receipt for {total}")
        elif (address, digest) not in received:
            wrong.append(f"the PDF of {number} never reached {address}")
    return len(counts), wrong


def _stuck(office):
    (items,) = office.execute("SELECT count(*) FROM delivery_outboxitem").fetchone()
    return items, [text for (text,) in office.execute(UNFINISHED)]


def _words(row):
    return " ".join(map(str, row))
