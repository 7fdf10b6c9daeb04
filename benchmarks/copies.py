"""Makes a company of many districts from one, by copying its rows in SQL with the triggers off."""

from datetime import date

from django.apps import apps
from django.db import connection

from billing.books.closing import close_month
from billing.books.journal import Journal, account_names
from billing.invoicing.calendar import add_months
from billing.models import ClosedMonth, Invoice

MINISTRYS_SCHOOLS = 60_000
PLAYS = "receiver_playcount"

# What a company has once, whatever its size. Each name also stands for its history.
_SHARED = (
    *("auth_", "axes_", "django_", "otp_", "pghistory_", "portal_user", "portal_membership"),
    *("portal_trackedgroup", "portal_grouppermission", "portal_authenticator", "portal_recovery"),
    *("portal_calendar", "portal_break", "portal_category", "portal_trouble", "portal_backup"),
    *("billing_issuer", "billing_accountnames", "billing_picture", "billing_outage"),
    *("billing_bank", "billing_closedmonth", "delivery_alert", "delivery_defaultowner"),
    *("delivery_dailyrun", "delivery_run", "delivery_destination", "delivery_heartbeat"),
)
_UUID_BUT_ITS_END = "([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{10})[0-9a-f]{2}"
_TAG = "lpad(to_hex(n), 2, '0')"
_LETTERS = "chr(65 + n / 26) || chr(65 + mod(n, 26))"
_SERIAL = "(serial - 1) * {count} + n + 1"

_COLUMNS = """
    SELECT column_name, udt_name FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name = %s AND is_generated = 'NEVER'
"""
_INDEXES = """
    SELECT format('DROP INDEX %%I', indexname), indexdef FROM pg_indexes
    WHERE tablename = %(table)s AND indexname NOT IN (SELECT conname FROM pg_constraint)
    UNION ALL
    SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
        format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname,
               pg_get_constraintdef(oid))
    FROM pg_constraint WHERE conrelid = %(table)s::regclass AND contype IN ('p', 'u')
"""
_ADD_SCHOOLS = """
    INSERT INTO portal_school (code, name, address, prefecture, kind, postal_code)
    SELECT 'Y' || lpad(n::text, 12, '0'), '例示市立第' || n || '小学校',
           '例示県例示市本町１丁目' || n, mod(n, 47) + 1, 'B1', ''
    FROM generate_series(1, %s - (SELECT count(*) FROM portal_school)) n
"""
# The district ran `daily` only today. Each earlier morning gets a copy of that.
_ADD_MORNINGS = """
    CREATE TEMPORARY TABLE mornings AS SELECT make_interval(days => n) AS ago
    FROM generate_series(current_date - (SELECT min(starts_on) FROM portal_contract), 1, -1) n;
    INSERT INTO delivery_dailyrun (started_at, finished_at, steps)
    SELECT started_at - ago, finished_at - ago, steps FROM mornings, delivery_dailyrun;
    INSERT INTO delivery_run (subject, status, started_at, finished_at, ours_count, ours_total,
                              theirs_count, theirs_total, figures, open_count, error)
    SELECT subject, 'clean', started_at - ago, finished_at - ago, ours_count, ours_total,
           theirs_count, theirs_total, figures, 0, error
    FROM mornings, (SELECT DISTINCT ON (subject) * FROM delivery_run ORDER BY subject, id DESC) run
"""


def multiply(count: int, *, plays_since: date) -> None:
    """Each row becomes `count` rows side by side, so that ids and serials stay in order of time."""
    tables = [each for each in connection.introspection.table_names() if not _is_shared(each)]
    with connection.cursor() as cursor:
        cursor.execute("SET session_replication_role = replica; SET maintenance_work_mem = '1GB'")
        cursor.execute(f"DELETE FROM {PLAYS} WHERE day < %s", [plays_since])
        for table in tables:
            cursor.execute(f"CREATE TEMPORARY TABLE one_{table} AS TABLE {table}")
        cursor.execute(f"TRUNCATE {', '.join(tables)}")
        cursor.execute(_INDEXES, {"table": PLAYS})
        drops, makes = zip(*cursor.fetchall(), strict=True)
        cursor.execute(";".join(drops))
        for table in tables:
            _copy(table, count)
        cursor.execute(";".join(makes))
        cursor.execute(_ADD_SCHOOLS, [MINISTRYS_SCHOOLS])
        cursor.execute(_ADD_MORNINGS)
        cursor.execute("RESET session_replication_role")
        cursor.execute("VACUUM ANALYZE")


def _is_shared(table: str) -> bool:
    return table.startswith(_SHARED) and not table.startswith("portal_categoryban")


def _copy(table: str, count: int) -> None:
    to_shared = {
        field.column
        for model in apps.get_models()
        if model._meta.db_table == table
        for field in model._meta.local_fields
        if field.related_model and _is_shared(field.related_model._meta.db_table)
    }
    with connection.cursor() as cursor:
        cursor.execute(_COLUMNS, [table])
        columns = dict(cursor.fetchall())
        values = (
            f'"{name}"' if name in to_shared else _in_copy(table, name, kind, count)
            for name, kind in columns.items()
        )
        names = ", ".join(f'"{name}"' for name in columns)
        # Mentioning the row keeps the series the inner loop.
        cursor.execute(
            f"INSERT INTO {table} ({names}) SELECT {', '.join(values)} FROM one_{table} one,"
            f" generate_series((one.ctid IS NULL)::int, {count - 1}) n"
        )
        key = "pgh_id" if "pgh_id" in columns else "id"
        if columns.get(key) in {"int4", "int8"}:
            sequence = f"pg_get_serial_sequence('{table}', '{key}')"
            cursor.execute(f"SELECT setval({sequence}, max({key})) FROM {table}")


def _in_copy(table: str, column: str, kind: str, count: int) -> str:
    """A column's value in copy `n`. Equal ids map to equal ids, in text too, so references hold."""
    its_ids = f"regexp_replace(\"{column}\"::text, '{_UUID_BUT_ITS_END}', '\\1' || {_TAG}, 'g')"
    serial = _SERIAL.format(count=count)
    is_a_school = table.startswith(("portal_school", "receiver_site"))
    by_name = {
        "code": "'Z1' || lpad(n::text, 8, '0') || right(code, 3)"
        if is_a_school
        else "code || '-' || n",
        "serial": serial,
        "number": f"rtrim(number, '0123456789') || lpad(({serial})::text, 6, '0')",
        "key": f"CASE WHEN key ~ '{_UUID_BUT_ITS_END}' THEN {its_ids} ELSE key || '.' || n END",
        "name": f"{_LETTERS} || name",
        "payer_name": f"payer_name || {_LETTERS}",
        **{each: f"md5({each} || n)" for each in ("token", "pay_token", "digest")},
    }
    if column in by_name:
        return by_name[column]
    if kind == "uuid":
        return f"(left({column}::text, 34) || {_TAG})::uuid"
    if kind in {"int4", "int8"} and (column == "id" or column.endswith("_id")):
        return f"{column} * {count} + n"
    if kind in {"jsonb", "_uuid"} and table != PLAYS:
        return f"{its_ids}::{kind}"
    return its_ids if column == "link" else f'"{column}"'


def close_months(*, today: date) -> None:
    """All but last month. The journal is read once, where closing each would read it each time."""
    journal, last = Journal(), add_months(today, -2)
    month = add_months(Invoice.objects.earliest("issued_on").issued_on, 0)
    while month < last:
        entries = [each.stored() for each in journal.of_month(month)]
        ClosedMonth.objects.create(month=month, entries=entries, names=account_names(), ties=[])
        month = add_months(month, 1)
    close_month(last, by=None, today=today)
