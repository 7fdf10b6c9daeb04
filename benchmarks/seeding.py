"""Grows one delivered sample loop to any size, by copying its rows with the triggers off."""

from psycopg import Connection

# seed_demo puts this many placements on one loop of three schools.
PER_LOOP = 10
ADS_PER_PLACEMENT = 3
FINISHED_PER_PLACEMENT = 10

SALES = [
    "portal_school",
    "portal_loop",
    "portal_loopschool",
    "portal_advertiser",
    "portal_contract",
    "portal_fee",
    "portal_creative",
    "portal_placement",
    "portal_booking",
    "delivery_publication",
    "receiver_site",
]
DELIVERED = [
    "receiver_advertiserrecord",
    "receiver_contractrecord",
    "receiver_contractschool",
    "receiver_placementrecord",
    "receiver_placementschool",
    "receiver_ad",
    "delivery_confirmation",
]

_COLUMNS = """
    SELECT column_name, udt_name FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name = %s AND is_generated = 'NEVER'
"""
_ADD_FINISHED = """
    INSERT INTO delivery_outboxitem (kind, key, revision, state, finished_at, attempts_used)
    SELECT 'ad', placement_id, earlier, 'sent', now(), 1
    FROM generate_series(1, %s) earlier, (SELECT * FROM delivery_publication ORDER BY 1) sorted
"""
_ADD_WAITING = """
    INSERT INTO delivery_outboxitem (kind, key, revision)
    SELECT 'ad', placement_id, revision FROM delivery_publication
"""
_ADD_INVOICES = """
    SET session_replication_role = replica;
    INSERT INTO billing_document (
        id, created_at, kind, series, serial, number, issued_on, advertiser_id, issuer, recipient,
        line_count, taxes, subtotal, tax, total
    )
    SELECT id, now(), 'invoice', '', row_number() OVER (), 'INV-' || row_number() OVER (),
        current_date, id, '{}', '{}', 1, '[]', 100, 10, 110
    FROM portal_advertiser;
    INSERT INTO billing_invoice (document_ptr_id, month, due_on, pay_token)
    SELECT id, date_trunc('month', issued_on), issued_on, id FROM billing_document;
    ANALYZE
"""


def add_invoices(db: Connection) -> None:
    """One for each advertiser, unpaid."""
    db.execute(_ADD_INVOICES)


def add_sales(db: Connection, placements: int) -> None:
    db.execute("TRUNCATE delivery_outboxitem CASCADE")
    _multiply(db, SALES, placements)


def leave_waiting(db: Connection, *, finished_each: int = 0) -> None:
    """Nothing has arrived, and every placement has one item that is due."""
    db.execute(f"TRUNCATE {', '.join(DELIVERED)} CASCADE")
    if finished_each:
        db.execute(_ADD_FINISHED, [finished_each])
        db.execute("UPDATE delivery_publication SET revision = %s", [finished_each + 1])
    db.execute(_ADD_WAITING)


def leave_delivered(db: Connection, placements: int) -> None:
    _multiply(db, DELIVERED, placements)
    db.execute(_ADD_FINISHED, [1])


def _multiply(db: Connection, tables: list[str], placements: int) -> None:
    for table in tables:
        columns = dict(db.execute(_COLUMNS, [table]).fetchall())
        values = (_in_copy(table, name, kind) for name, kind in columns.items())
        db.execute(
            f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(values)} "
            f"FROM generate_series(1, {placements // PER_LOOP - 1}) n, {table}"
        )
        if columns.get("id") == "int8":
            db.execute(
                f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"
            )


def _in_copy(table: str, column: str, kind: str) -> str:
    """A column's value in copy `n`. Equal ids map to equal ids, so references hold."""
    if kind == "uuid":
        return f"md5({column}::text || n)::uuid"
    if kind == "int8" and column in {"id", "school_id", "primary_school_id", "creative_id"}:
        return f"{column} + n * 100"
    if column == "code" and table in {"portal_school", "receiver_site"}:
        return "'Z1' || lpad(n::text, 10, '0') || right(code, 1)"
    return "code || '-' || n" if column == "code" else column
