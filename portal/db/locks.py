"""PostgreSQL's advisory locks: every key, and the ways to hold one."""

import logging
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from enum import Enum, unique

import pgtrigger
from django.db import OperationalError, connection, transaction
from django.utils.translation import gettext as _

from portal.db.holders import holder_of, is_in_page, own_label
from portal.db_errors import LockBusyError, classify

logger = logging.getLogger(__name__)

WAIT_SECONDS = 10

_TRY = "SELECT pg_try_advisory_xact_lock(%s), set_config('application_name', %s, true)"
_WAIT = """
    SET LOCAL lock_timeout = %s;
    SELECT pg_advisory_xact_lock(%s);
    SET LOCAL lock_timeout TO DEFAULT
"""


@unique
class Lock(Enum):
    """Whoever needs several of the first three takes them in this order.

    A key never changes, since two versions may run side by side during an upgrade.
    """

    SALES = int.from_bytes(b"keiji")
    BOOKS = int.from_bytes(b"chobo")
    FINDINGS = int.from_bytes(b"shoken")
    ALERTS = 1_538_232_162
    MIGRATION = int.from_bytes(b"keijimig")
    IMPORT = int.from_bytes(b"import")
    USERS = int.from_bytes(b"users")
    # These are taken in parts, for which PostgreSQL wants a key of 32 bits.
    RUN = int.from_bytes(b"run")
    RECEIVER = int.from_bytes(b"KRCV")
    FORM = int.from_bytes(b"form")
    CHECKOUT = int.from_bytes(b"pay")


def selling() -> AbstractContextManager[None]:
    """Open a transaction in which all changes to what is sold take turns.

    Row locks cannot do this job: a school that joins a loop and a placement being made on that loop
    touch no common row, so each would commit without seeing the other. Edits come at human speed,
    so one lock is enough. The receiver never takes it, and a worker hardly ever.
    """
    return holding(Lock.SALES)


def bookkeeping() -> AbstractContextManager[None]:
    """Open a transaction in which all bookkeeping goes in single file.

    A balance that was read still holds when the entry is written, and the next document number is
    the highest plus one, so a rollback leaves no gap.
    """
    return holding(Lock.BOOKS)


def changing_findings() -> AbstractContextManager[None]:
    """Findings have one writer at a time, so that a run never overwrites what a person just did."""
    return holding(Lock.FINDINGS)


@contextmanager
def holding(lock: Lock) -> Iterator[None]:
    """Open a transaction that holds the lock before it reads anything. Use no network in it.

    After ten seconds' wait, a page gives up and says what holds it. A command logs that, and waits.
    """
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute(_TRY, [lock.value, own_label()])
            taken = cursor.fetchone()[0]
        while not (taken or _wait_for(lock)):
            _say_what_holds(lock)
        yield


@contextmanager
def taking_turns(lock: Lock) -> Iterator[None]:
    """Waits as `holding` does, for work of several transactions."""
    with ExitStack() as stack:
        with holding(lock):
            stack.enter_context(holding_by_connection(lock))
        yield


def _say_what_holds(lock: Lock) -> None:
    holder = holder_of(lock.value)
    if not is_in_page():
        logger.warning("Still waiting for %s", holder)
        return
    busy = _(
        "Nothing was saved: it waited %(seconds)d seconds for %(holder)s. "
        "Try again once that has finished."
    )
    raise LockBusyError(busy % {"seconds": WAIT_SECONDS, "holder": holder})


def _wait_for(lock: Lock) -> bool:
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(_WAIT, [f"{WAIT_SECONDS}s", lock.value])
    except OperationalError as error:
        if not classify(error).is_lock_timeout:
            raise
        return False
    return True


def take_parts(lock: Lock, parts: Collection[int]) -> None:
    """Until the caller's transaction ends. They are taken in order, so two cannot deadlock."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_advisory_xact_lock(%s, part) FROM unnest(%s::int[]) AS part",
            [lock.value, sorted(parts)],
        )


@contextmanager
def holding_by_connection(lock: Lock, *, part: str = "", wait: bool = True) -> Iterator[bool]:
    """For work that cannot be one transaction. Gives whether it is held. It dies with us."""
    held = _call("pg_advisory_lock" if wait else "pg_try_advisory_lock", lock, part) is not False
    try:
        yield held
    finally:
        if held and connection.connection and connection.is_usable():
            _call("pg_advisory_unlock", lock, part)


def taking_in_trigger(lock: Lock) -> str:
    """A statement of PL/pgSQL, which holds the lock until the transaction ends."""
    return f"PERFORM pg_advisory_xact_lock({lock.value});"


def takes_sales_lock() -> pgtrigger.Trigger:
    """Take the lock for writers that did not, such as `QuerySet.update()` and plain SQL."""
    return pgtrigger.Trigger(
        name="take_sales_lock",
        level=pgtrigger.Statement,
        when=pgtrigger.Before,
        operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
        func=f"{taking_in_trigger(Lock.SALES)} RETURN NULL;",
    )


def _call(function: str, lock: Lock, part: str = "") -> object:
    with connection.cursor() as cursor:
        if part:
            cursor.execute(f"SELECT {function}(%s, hashtext(%s))", [lock.value, part])
        else:
            cursor.execute(f"SELECT {function}(%s)", [lock.value])
        return cursor.fetchone()[0]
