"""The one lock that puts all bookkeeping in a single file.

Under it, a balance that was read still holds when the entry is written, and the next document
number is the highest plus one, so a rollback leaves no gap. Take it after the sales lock, if both
are needed, and never use the network while holding it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

BOOKS_LOCK_KEY = int.from_bytes(b"chobo", "big")


@contextmanager
def bookkeeping() -> Iterator[None]:
    """Open a transaction that holds the books lock before it reads anything."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [BOOKS_LOCK_KEY])
        yield
