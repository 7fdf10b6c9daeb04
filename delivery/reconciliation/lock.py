"""Findings have one writer at a time, so that a run never overwrites what a person just did."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

FINDINGS_LOCK_KEY = int.from_bytes(b"shoken", "big")


@contextmanager
def changing_findings() -> Iterator[None]:
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [FINDINGS_LOCK_KEY])
        yield
