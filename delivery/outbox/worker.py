"""Drains the outbox. Any number of workers may run, on any number of hosts."""

import os
import secrets
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from django.db import close_old_connections, connection, connections, reset_queries
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Count, Min, Q
from django.db.models.functions import Now

from delivery.models import Destination, OutboxItem
from delivery.models.outbox import WAKE_CHANNEL
from delivery.outbox import destinations, leases
from delivery.outbox.dispatch import Dispatch, probe
from delivery.outbox.handlers import Handler, load_handlers
from portal.db_errors import DATABASE_ERRORS, classify
from portal.tuning import free_sent_batch

POLL_SECONDS = 10.0
# The shortest sleep, and the longest that a request to stop goes unnoticed.
TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Totals:
    """How many items a worker has left in each state."""

    sent: int
    failed: int
    dead: int


class Worker:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()[:60]}:{os.getpid()}:{secrets.token_hex(3)}"
        self.handlers = list(load_handlers().values())
        self.sent = 0
        self.stopping = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for handler in self.handlers:
            handler.close()

    def stop(self) -> None:
        """Finish the batch in hand, and claim no more. Safe to call from a signal handler."""
        self.stopping = True

    def drain(self, *, on_batch: Callable[[int], object] = lambda size: None) -> None:
        """Send until nothing is due. Kinds take turns, so that no backlog starves another."""
        down: set[str] = set()
        busy = True
        while busy:
            busy = False
            for handler in self._ready():
                if self.stopping or handler.destination in down:
                    continue
                if not self._is_up(handler):
                    down.add(handler.destination)
                elif items := leases.claim(handler, worker=self.name):
                    busy = True
                    if not self._send(handler, items):
                        down.add(handler.destination)
                    on_batch(len(items))

    def seconds_until_due(self) -> float | None:
        """How long until a retry, a lease or a probe falls due, if any is waiting."""
        paused = destinations.paused()
        names = set(paused.values_list("name", flat=True))
        kinds = [handler.kind for handler in self._ready() if handler.destination not in names]
        waits = [
            paused.aggregate(wait=Min("probe_at") - Now())["wait"],
            OutboxItem.objects.in_flight()
            .filter(kind__in=kinds)
            .aggregate(wait=Min("due_at") - Now())["wait"],
        ]
        return min((wait.total_seconds() for wait in waits if wait is not None), default=None)

    def totals(self) -> Totals:
        left = (
            OutboxItem.objects.unfinished()
            .filter(worker=self.name)
            .aggregate(
                failed=Count("pk", filter=Q(state=OutboxItem.State.FAILED)),
                dead=Count("pk", filter=Q(state=OutboxItem.State.DEAD)),
            )
        )
        return Totals(sent=self.sent, **left)

    def _ready(self) -> list[Handler]:
        return [handler for handler in self.handlers if not handler.missing_setting()]

    def _is_up(self, handler: Handler) -> bool:
        name = handler.destination
        if destinations.is_running(name):
            return True
        destination, _created = Destination.objects.annotate(now=Now()).get_or_create(name=name)
        if destination.probe_at is None:
            return True
        if destination.probe_at > destination.now:
            return False
        if failure := probe(handler):
            destinations.pause(name, failure)
            return False
        destinations.resume(name)
        return True

    def _send(self, handler: Handler, items: list[OutboxItem]) -> bool:
        """False if the destination had to be paused."""
        dispatch = Dispatch(handler)
        try:
            dispatch.run(items)
        finally:
            self.sent += dispatch.sent
        free_sent_batch()
        if dispatch.sent:
            destinations.note_success(handler.destination)
        return not dispatch.paused


def watch(worker: Worker, *, between_batches: Callable[[], None]) -> None:
    """Run until `worker.stop()`: woken by NOTIFY, with polling as the backstop.

    A database that goes away is waited for.
    """
    while not worker.stopping:
        listener = connections.create_connection("default")
        try:
            _work(worker, listener, between_batches)
        except DATABASE_ERRORS as error:
            if not classify(error).retry_helps:
                raise
            connection.close()
            time.sleep(2 * TICK_SECONDS)
        finally:
            listener.close()


def _work(
    worker: Worker, listener: BaseDatabaseWrapper, between_batches: Callable[[], None]
) -> None:
    # Listening starts before the first drain, so that no commit can fall between the two.
    with listener.cursor() as cursor:
        cursor.execute(f"LISTEN {WAKE_CHANNEL}")
    while not worker.stopping:
        # Housekeeping comes last, so that nothing stands between a wake-up and its send.
        worker.drain(on_batch=lambda size: between_batches())
        close_old_connections()
        reset_queries()
        between_batches()
        wait = worker.seconds_until_due()
        _sleep(worker, listener, seconds=POLL_SECONDS if wait is None else min(wait, POLL_SECONDS))


def _sleep(worker: Worker, listener: BaseDatabaseWrapper, *, seconds: float) -> None:
    until = time.monotonic() + seconds
    while not worker.stopping:
        woken = list(listener.connection.notifies(timeout=TICK_SECONDS, stop_after=1))
        if woken or time.monotonic() >= until:
            return
