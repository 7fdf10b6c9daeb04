"""Keeps PostgreSQL's query plans sound when a table has outgrown its statistics."""

from django.db import connection, models

MANY_ROWS = 500

# For a transaction that reaches a batch of rows by their keys. A backlog arrives faster than
# statistics do, and a scan or a sort in each batch would make draining it quadratic.
BY_INDEX = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off"


def replan_after_bulk_write(*tables: type[models.Model], rows: int) -> None:
    """Call before the commit, in which triggers and foreign keys check each row that was written.

    They keep the plans that they made first. One made while a table was nearly empty scans it
    whole for every row, and turns a commit of seconds into one of many minutes.
    """
    if rows >= MANY_ROWS:
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {names}")
