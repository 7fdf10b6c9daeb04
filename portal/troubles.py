"""Noting a failure for a status check of the same name, and noting that it has passed.

Both are called while answering someone, so a database that fails here is only logged.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from portal.db.queries import storable_text
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Trouble
from portal.project.logs import hide_secrets

# One that neither comes back nor is seen to pass is dropped after this.
KEPT_FOR = timedelta(days=3)

_NOTE = """
    INSERT INTO portal_trouble (name, key, detail, first_at, last_at)
    VALUES (%(name)s, %(key)s, %(detail)s, %(now)s, %(now)s)
    ON CONFLICT (name, key) DO UPDATE
    SET detail = EXCLUDED.detail, last_at = EXCLUDED.last_at
"""


def note_trouble(name: str, detail: str, *, key: str = "") -> None:
    words = storable_text(hide_secrets(detail), limit=500)
    with _at_best(), transaction.atomic(), connection.cursor() as cursor:
        now = timezone.now()
        Trouble.objects.filter(last_at__lt=now - KEPT_FOR).delete()
        cursor.execute(_NOTE, {"name": name, "key": key, "detail": words, "now": now})


def clear_trouble(name: str, *, key: str = "") -> None:
    with _at_best():
        Trouble.objects.filter(name=name, key=key).delete()


def troubles(name: str) -> QuerySet[Trouble]:
    return Trouble.objects.filter(name=name, last_at__gte=timezone.now() - KEPT_FOR).order_by("pk")


@contextmanager
def _at_best() -> Iterator[None]:
    try:
        yield
    except DATABASE_ERRORS as error:
        classify(error)
