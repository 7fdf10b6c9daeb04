"""Noting a failure for a status check of the same name, and noting that it has passed.

Both are called while answering someone, so a database that fails here is only logged.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from portal.db.queries import storable_text
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Trouble
from portal.project.logs import hide_secrets

_NOTE = """
    INSERT INTO portal_trouble (name, key, detail, first_at, last_at, lapses_at)
    VALUES (%(name)s, %(key)s, %(detail)s, %(now)s, %(now)s, %(lapses_at)s)
    ON CONFLICT (name, key) DO UPDATE
    SET detail = EXCLUDED.detail, last_at = EXCLUDED.last_at, lapses_at = EXCLUDED.lapses_at
"""


def note_trouble(name: str, detail: str, *, key: str = "", lasts: timedelta | None = None) -> None:
    """Give `lasts` for what may pass by itself, with nothing to show that it has."""
    now = timezone.now()
    values: dict[str, Any] = {
        "name": name,
        "key": key,
        "detail": storable_text(hide_secrets(detail), limit=500),
        "now": now,
        "lapses_at": lasts and now + lasts,
    }
    with _at_best(), transaction.atomic(), connection.cursor() as cursor:
        Trouble.objects.filter(lapses_at__lt=now).delete()
        cursor.execute(_NOTE, values)


def clear_trouble(name: str, *, key: str = "") -> None:
    with _at_best():
        Trouble.objects.filter(name=name, key=key).delete()


def troubles(name: str) -> QuerySet[Trouble]:
    return Trouble.objects.filter(name=name).exclude(lapses_at__lt=timezone.now()).order_by("pk")


@contextmanager
def _at_best() -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        classify(error)
