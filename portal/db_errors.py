"""The one place that reads a database error.

It goes by SQLSTATE and constraint name, never by the server's text, which may be in any language.
"""

import errno
import logging
import math
import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import psycopg
from django import db
from django.conf import settings
from django.db.models import ProtectedError, RestrictedError
from django.utils.translation import gettext as _

from portal.db.constraint_names import find_declared, find_field, model_for
from portal.db.rules import Named

logger = logging.getLogger(__name__)


class Kind(StrEnum):
    DUPLICATE = "duplicate"
    MISSING_REFERENCE = "missing_reference"
    STILL_REFERENCED = "still_referenced"
    RULE_BROKEN = "rule_broken"
    OVERLAP = "overlap"
    INVALID_VALUE = "invalid_value"
    CONFLICT = "conflict"
    UNAVAILABLE = "unavailable"
    UNKNOWN = "unknown"


class StaleEditError(Exception):
    """A form was filled in before someone else's edit of the same record."""


class LockBusyError(Exception):
    """An edit gave up waiting for a lock. The message says what holds it."""


DATABASE_ERRORS = (db.Error, psycopg.Error, StaleEditError, LockBusyError)

_LOCK_TIMEOUT = "55P03"
_DISK_FULL = "53100"
_READ_ONLY = "25006"
# A transaction in the wrong state, or a missing table or grant.
_BROKEN_DATABASE = ("25", "42")

# By SQLSTATE, or by its two-character class.
_KINDS = {
    "23505": Kind.DUPLICATE,
    "23503": Kind.MISSING_REFERENCE,
    "23001": Kind.STILL_REFERENCED,
    "23514": Kind.RULE_BROKEN,
    "23P01": Kind.OVERLAP,
    "23502": Kind.INVALID_VALUE,
    "22": Kind.INVALID_VALUE,
    "40001": Kind.CONFLICT,
    "40P01": Kind.CONFLICT,
    "08": Kind.UNAVAILABLE,
    "53": Kind.UNAVAILABLE,
    "57": Kind.UNAVAILABLE,
    _LOCK_TIMEOUT: Kind.UNAVAILABLE,
    _READ_ONLY: Kind.UNAVAILABLE,
}


@dataclass(frozen=True)
class Problem:
    kind: Kind
    message: str
    sqlstate: str | None = None
    constraint: str | None = None
    field: str | None = None
    records: Sequence[Named] = ()

    @property
    def retry_helps(self) -> bool:
        return self.kind in {Kind.CONFLICT, Kind.UNAVAILABLE}

    @property
    def is_lock_timeout(self) -> bool:
        return self.sqlstate == _LOCK_TIMEOUT

    @property
    def is_outage(self) -> bool:
        """The database would have refused any other row as well."""
        if self.kind is Kind.UNAVAILABLE:
            return self.sqlstate != _LOCK_TIMEOUT
        return (self.sqlstate or "").startswith(_BROKEN_DATABASE)


def classify(error: BaseException, *, deleting: bool = False) -> Problem:
    """Say what went wrong in words for an operator, and log it.

    PostgreSQL gives 23503 both for a reference to nothing and for deleting a row in use, so the
    caller says which it was doing.
    """
    problem = _recognise(error, deleting=deleting)
    if problem.sqlstate == _DISK_FULL:
        note_disk_full()
    if problem.kind is Kind.UNKNOWN:
        logger.error("%s (SQLSTATE %s)", problem.message, problem.sqlstate, exc_info=error)
    else:
        logger.log(
            logging.WARNING if problem.retry_helps else logging.ERROR,
            "%s (SQLSTATE %s, constraint %s): %s",
            problem.kind,
            problem.sqlstate,
            problem.constraint,
            error,
        )
    return problem


def _recognise(error: BaseException, *, deleting: bool) -> Problem:
    for cause in _cause_chain(error):
        if isinstance(cause, StaleEditError):
            return Problem(Kind.CONFLICT, _changed_by_someone_else())
        if isinstance(cause, LockBusyError):
            return Problem(Kind.UNAVAILABLE, str(cause), _LOCK_TIMEOUT)
        if isinstance(cause, OSError) and cause.errno == errno.ENOSPC:
            return Problem(Kind.UNAVAILABLE, _disk_is_full())
        if isinstance(cause, ProtectedError):
            return _still_used_by(cause.protected_objects)
        if isinstance(cause, RestrictedError):
            return _still_used_by(cause.restricted_objects)
        # "This transaction has failed" only echoes an earlier error, further down the chain.
        if isinstance(cause, psycopg.Error) and cause.sqlstate != "25P02":
            return _from_driver(cause, _kind_of(cause, deleting=deleting))
    return Problem(Kind.UNKNOWN, _unknown())


def _cause_chain(error: BaseException) -> Iterator[BaseException]:
    seen = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__


def _kind_of(error: psycopg.Error, *, deleting: bool) -> Kind:
    if error.sqlstate is None:
        if isinstance(error, psycopg.DataError):
            return Kind.INVALID_VALUE
        lost = isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
        return Kind.UNAVAILABLE if lost else Kind.UNKNOWN
    kind = _KINDS.get(error.sqlstate) or _KINDS.get(error.sqlstate[:2], Kind.UNKNOWN)
    return Kind.STILL_REFERENCED if deleting and kind is Kind.MISSING_REFERENCE else kind


def _from_driver(error: psycopg.Error, kind: Kind) -> Problem:
    table, name = error.diag.table_name, error.diag.constraint_name
    declared = find_declared(table=table, name=name, subject=error.diag.message_hint or "")
    if declared:
        return Problem(
            kind, declared.message, error.sqlstate, name, declared.field, declared.records
        )
    model = model_for(table)
    field = find_field(table=table, name=name, column=error.diag.column_name)
    words = {
        "record": model._meta.verbose_name if model else table or _("record"),
        "records": model._meta.verbose_name_plural if model else table or _("other records"),
        "field": field.verbose_name if field else error.diag.column_name or name or "?",
        "constraint": name or error.diag.message_primary,
        "cause": error.diag.message_primary or str(error),
    }
    message = _wording(kind, sqlstate=error.sqlstate) % words
    return Problem(kind, message, error.sqlstate, name, field.name if field else None)


def _wording(kind: Kind, *, sqlstate: str | None) -> str:
    if sqlstate == "23502":
        return _("“%(field)s” of this %(record)s cannot be empty.")
    if sqlstate == _DISK_FULL:
        return _disk_is_full()
    if sqlstate == _READ_ONLY:
        return _(
            "The database is read-only, so nothing was saved. Tell whoever runs Keiji: "
            "trying again will not help until they have made it writable."
        )
    if kind is Kind.UNKNOWN:
        return _unknown()
    return {
        Kind.DUPLICATE: _("Another %(record)s with the same “%(field)s” already exists."),
        Kind.MISSING_REFERENCE: _(
            "“%(field)s” of this %(record)s points at a record that does not exist. "
            "Trying again will not help: that reference has to be corrected."
        ),
        Kind.STILL_REFERENCED: _("It cannot be deleted, because %(records)s still use it."),
        Kind.RULE_BROKEN: _("This %(record)s breaks the rule “%(constraint)s”."),
        Kind.OVERLAP: _("This %(record)s overlaps another one (“%(constraint)s”)."),
        Kind.INVALID_VALUE: _("A value cannot be stored: %(cause)s"),
        Kind.CONFLICT: _changed_by_someone_else(),
        Kind.UNAVAILABLE: _(
            "The database was not available, so nothing was saved. Try again in a moment."
        ),
    }[kind]


def _still_used_by(rows: set[db.models.Model]) -> Problem:
    counts = Counter(str(row._meta.verbose_name_plural) for row in rows)
    users = ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))
    return Problem(
        Kind.STILL_REFERENCED,
        _("It cannot be deleted, because %(records)s still use it.") % {"records": users},
    )


def _disk_is_full() -> str:
    return _(
        "The disk is full, so nothing was saved. Tell whoever runs Keiji: "
        "trying again will not help until they have made room."
    )


def _changed_by_someone_else() -> str:
    return _(
        "Conflict: someone else changed this at the same time, so nothing was saved. "
        "Look at their change, then make yours again."
    )


def _unknown() -> str:
    return _(
        "Something unexpected went wrong. Give the reference %(reference)s to whoever runs "
        "Keiji: the log has the details under it."
    ) % {"reference": secrets.token_hex(4)}


def note_disk_full() -> None:
    """In a file, since the database that says so can store nothing, and may be on another host."""
    with suppress(OSError):  # This disk is the full one, which is plain to see.
        _disk_full_mark().touch()


def seconds_since_disk_full() -> float:
    try:
        return time.time() - _disk_full_mark().stat().st_mtime
    except FileNotFoundError:
        return math.inf


def _disk_full_mark() -> Path:
    return Path(settings.MEDIA_ROOT).with_name("disk_full")
