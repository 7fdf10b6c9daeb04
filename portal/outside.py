"""A deadline for the whole of a call to the outside, whichever library makes it.

Libraries time each read, so a server that drips a byte now and then holds them for ever. Here a
timer shuts down the sockets that the call has opened, which ends any read or write. Python
reports each socket to an audit hook as it connects, so a call must open its own connections.
"""

import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from threading import Lock, Timer
from typing import TYPE_CHECKING, Any

from django.db import connection
from django.utils.translation import gettext as _

if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx

# For each of a host's addresses, so that a dead one leaves time for the next.
CONNECT_SECONDS = 4

_current: ContextVar["_Deadline | None"] = ContextVar("deadline", default=None)


class DeadlineError(TimeoutError):
    def __init__(self, seconds: float) -> None:
        self.seconds = round(seconds, 1)
        super().__init__(
            _("The answer did not come whole within %(seconds)g seconds.") % vars(self)
        )


class InsideTransactionError(RuntimeError):
    """A slow server must never keep a database lock held."""


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raises DeadlineError in place of whatever a cut connection led to, even of a result.

    Inside another deadline, it ends no later than that one.
    """
    _watch_sockets()
    if outer := _current.get():
        seconds = max(min(seconds, outer.ends_at - time.monotonic()), 0)
    own = _Deadline(seconds)
    token = _current.set(own)
    try:
        yield
    except Exception:
        if not own.has_cut:
            raise
    finally:
        _current.reset(token)
        own.close()
    if own.has_cut:
        raise DeadlineError(seconds)


def has_deadline() -> bool:
    return _current.get() is not None


def forbid_transaction() -> None:
    if connection.in_atomic_block:
        raise InsideTransactionError("Call the outside only while no transaction is open.")


def http_client(**options: Any) -> "httpx.Client":
    """For use under a deadline. It follows no redirect, and keeps no connection."""
    import httpx

    one_use = httpx.Limits(max_keepalive_connections=0)
    timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
    return httpx.Client(verify=_trusted_roots(), limits=one_use, timeout=timeout, **options)


@cache
def _trusted_roots() -> "SSLContext":
    """Reading them takes longer than most requests do."""
    import httpx

    return httpx.create_ssl_context()


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self.ends_at = time.monotonic() + seconds
        self.has_cut = False
        self._sockets: list[socket.socket] = []
        self._timer: Timer | None = None
        self._lock = Lock()

    def watch(self, opened: socket.socket) -> None:
        with self._lock:
            left = self.ends_at - time.monotonic()
            if left <= 0:  # The library is trying again.
                self.has_cut = True
                raise TimeoutError
            # A copy, since the library may close its own, or hand it over to TLS.
            self._sockets.append(socket.fromfd(opened.fileno(), opened.family, opened.type))
        if not self._timer:
            self._timer = Timer(left, self._cut)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        with self._lock:
            while self._sockets:
                self._sockets.pop().close()

    def _cut(self) -> None:
        with self._lock:
            for each in self._sockets:
                self.has_cut = True
                with suppress(OSError):  # It has been closed from the other end.
                    each.shutdown(socket.SHUT_RDWR)


@cache
def _watch_sockets() -> None:
    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (own := _current.get()):
            own.watch(arguments[0])

    sys.addaudithook(on_event)
