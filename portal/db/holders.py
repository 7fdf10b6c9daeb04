"""Who holds a lock, in words for whoever waits, and how long work gives way to them.

Whoever takes a lock leaves a label in `application_name`, which PostgreSQL shows to every other
connection at once. It holds only 63 ASCII characters, so the waiter looks the names up.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from threading import Event, Thread
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _

LOOK_EVERY_SECONDS = 0.2

_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)

_OF_LOCK = """
    FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND datname = current_database() AND objsubid = 1
    AND (classid::bigint << 32 | objid::bigint) = %s
"""
_HOLDER = f"SELECT application_name, pid, xact_start {_OF_LOCK} AND granted"
_IS_AWAITED = f"SELECT count(*) > 0 {_OF_LOCK} AND %s = ANY (pg_blocking_pids(pid))"

View = Callable[[HttpRequest], HttpResponseBase]


def label_locks(view: View) -> View:
    """Middleware."""

    def labelled(request: HttpRequest) -> HttpResponseBase:
        token = _request.set(request)
        try:
            return view(request)
        finally:
            _request.reset(token)

    return labelled


def is_in_page() -> bool:
    return _request.get() is not None


def own_label() -> str:
    if request := _request.get():
        page = request.resolver_match.url_name if request.resolver_match else ""
        return f"keiji page {request.user.pk or 0} {page}"
    return f"keiji command {Path(sys.argv[1]).name if sys.argv[1:] else ''}"


def holder_of(key: int) -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_clear_snapshot()")
        cursor.execute(_HOLDER, [key])
        if not (found := cursor.fetchone()):
            return _("other people's changes")
    label, process, began_at = found
    words = {"time": f"{timezone.localtime(began_at):%H:%M:%S}" if began_at else "?"}
    if page := re.fullmatch(r"keiji page (\d+) (.*)", label):
        user = get_user_model().objects.filter(pk=page[1]).first()
        words["name"] = str(user or _("a visitor"))
        if page[2].endswith("_import"):
            return _("an import that %(name)s began at %(time)s") % words
        return _("a change that %(name)s began at %(time)s") % words
    if (command := label.removeprefix("keiji command ")) != label:
        return _("the command “keiji %(name)s”, begun at %(time)s") % (words | {"name": command})
    words |= {"name": label or "?", "process": process}
    return _("the program “%(name)s” (database process %(process)s), since %(time)s") % words


class GaveWayError(Exception):
    """Someone is waiting for the lock. The caller's transaction must end."""


@contextmanager
def giving_way(key: int) -> Iterator[None]:
    """Stop the block, even within a statement, as soon as anyone waits for this lock of ours."""
    ours = connection.connection
    awaited, over = Event(), Event()

    def look_out() -> None:
        try:
            while not over.wait(LOOK_EVERY_SECONDS):
                with connection.cursor() as cursor:  # This thread's own.
                    cursor.execute(_IS_AWAITED, [key, ours.info.backend_pid])
                    if cursor.fetchone()[0]:
                        awaited.set()
                        ours.cancel_safe()
        finally:
            connection.close()

    def unless_awaited(execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        if awaited.is_set() and "SAVEPOINT" not in sql[:30]:
            raise GaveWayError
        return execute(sql, *arguments)

    watcher = Thread(target=look_out, daemon=True)
    watcher.start()
    try:
        with connection.execute_wrapper(unless_awaited):
            yield
    except Exception:
        if not awaited.is_set():
            raise
    finally:
        over.set()
        watcher.join()
    if awaited.is_set():
        raise GaveWayError
