"""What is set only for speed. Nothing here changes a result.

`benchmarks/tuning.py` times Keiji with and without each of these.
"""

import atexit
import gc
from typing import Any

from django.db import connection, models
from django.db.backends.base.base import BaseDatabaseWrapper

CONNECTION_SETTINGS = {
    # Every trigger reads this setting. While it is undefined, each read costs an exception.
    "pgtrigger.ignore": "SET pgtrigger.ignore = '{}'",
    # Compiling the ageing list's query would take several times as long as running it.
    "jit": "SET jit = off",
    # Each attempt keeps what was sent, and the default method is several times slower.
    "lz4": (
        "SELECT set_config(name, 'lz4', false) FROM pg_settings"
        " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
    ),
}

# For a transaction that reaches a batch of rows by their keys. A backlog arrives faster than
# statistics do, and a scan in each batch would make draining it quadratic.
BY_INDEX = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off"
# The same, for taking the first rows of a queue: sorting all that are due is a scan too.
IN_INDEX_ORDER = f"{BY_INDEX}; SET LOCAL enable_sort = off"

MANY_ROWS = 500


def tune_connection(connection: BaseDatabaseWrapper, **_signal: Any) -> None:
    connection.connection.execute("; ".join(CONNECTION_SETTINGS.values()))


def replan_after_bulk_write(*tables: type[models.Model], rows: int) -> None:
    """Call before the commit, in which triggers and foreign keys check each row that was written.

    They keep the plans that they made first. One made while a table was nearly empty scans it
    whole for every row, and turns a commit of seconds into one of many minutes.
    """
    if rows >= MANY_ROWS:
        names = ", ".join(connection.ops.quote_name(table._meta.db_table) for table in tables)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {names}")


def tune_garbage_collector() -> None:
    """A batch makes tens of thousands of objects and few cycles, so searching it is wasted."""
    gc.set_threshold(100_000)


def exit_without_collecting() -> None:
    """Saves a fifth of a short command. Not for others' code, which may leave a file unclosed."""
    atexit.register(gc.freeze)


def free_sent_batch() -> None:
    """httpx leaves each request in a cycle: a megabyte, in too few objects to be noticed."""
    gc.collect(1)
