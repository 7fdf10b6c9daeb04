"""The one lock that makes all changes to what is sold take turns.

Row locks cannot do this job: a school that joins a loop and a placement being made on that loop
touch no common row, so each would commit without seeing the other. Edits come at human speed, so
one lock is enough. Workers and the receiver never take it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import pgtrigger
from django.db import connection, transaction

SALES_LOCK_KEY = int.from_bytes(b"keiji", "big")


@contextmanager
def selling() -> Iterator[None]:
    """Open a transaction that holds the sales lock before it reads anything."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [SALES_LOCK_KEY])
        yield


def takes_sales_lock() -> pgtrigger.Trigger:
    """Take the lock for writers that did not, such as `QuerySet.update()` and plain SQL."""
    return pgtrigger.Trigger(
        name="take_sales_lock",
        level=pgtrigger.Statement,
        when=pgtrigger.Before,
        operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
        func=f"PERFORM pg_advisory_xact_lock({SALES_LOCK_KEY}); RETURN NULL;",
    )
