"""Drains the outbox, a lane to each destination. Any number of workers may run, on any hosts."""

import os
import secrets
import socket
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import Any, Self

from django.db import close_old_connections, connection, reset_queries
from django.db.models import Count, Q

from delivery.models import OutboxItem
from delivery.outbox.handlers import load_handlers
from delivery.outbox.lanes import TICK_SECONDS, Lane, OnBatch, in_thread, wait_for_database
from portal.db_errors import DATABASE_ERRORS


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
        self._stop = Event()
        by_destination = defaultdict(list)
        for handler in self.handlers:
            by_destination[handler.destination].append(handler)
        self.lanes = [
            Lane(handlers, worker=self.name, stop=self._stop)
            for handlers in by_destination.values()
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for lane in self.lanes:
            lane.close()

    @property
    def sent(self) -> int:
        return sum(lane.sent for lane in self.lanes)

    @sent.setter
    def sent(self, count: int) -> None:
        self.lanes[0].sent += count - self.sent

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    @stopping.setter
    def stopping(self, stop: bool) -> None:
        (self._stop.set if stop else self._stop.clear)()

    def stop(self) -> None:
        """Finish the batches in hand, and claim no more. Safe to call from a signal handler."""
        self.stopping = True

    def drain(self, *, on_batch: Callable[[int], object] = lambda size: None) -> None:
        """Send until nothing is due. One lane's work may make more for another."""
        lanes = [lane for lane in self.lanes if lane.ready()]
        while lanes and self._round(lanes, on_batch):
            lanes = [lane for lane in lanes if not lane.is_down]

    def send_now(self, *, kind: str, keys: Collection[str]) -> None:
        """Send what is due of these alone, for a caller who wants to see what comes of it."""
        for lane in self.lanes:
            if any(handler.kind == kind for handler in lane.handlers):
                lane.drain(keys=keys, alone=True)

    def seconds_until_due(self) -> float | None:
        """How long until a retry, a lease or a probe falls due, if any is waiting."""
        waits = (lane.seconds_until_due() for lane in self.lanes)
        return min((each for each in waits if each is not None), default=None)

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

    def _round(self, lanes: list[Lane], on_batch: OnBatch) -> bool:
        """The first lane, that of ads, goes on in this thread for as long as any other is busy."""
        first, others = lanes[0], [lane for lane in lanes[1:] if not lane.is_idle()]
        if connection.in_atomic_block:  # No other connection can see the caller's items.
            return any([lane.drain(on_batch) for lane in (first, *others)])  # noqa: C419 (all run)
        sizes = SimpleQueue[int]()
        running = [in_thread(partial(lane.drain, sizes.put)) for lane in others]
        with self._finishing(running):
            worked, busy = first.drain(on_batch), True
            while busy:
                busy = bool(wait(running, TICK_SECONDS).not_done)
                while not sizes.empty():
                    on_batch(sizes.get())
                if busy and not first.is_down:
                    worked |= first.drain(on_batch)
        return worked or any(each.result() for each in running)

    @contextmanager
    def _finishing(self, running: list[Future[Any]]) -> Iterator[None]:
        """Leave no lane behind, and lose none of their errors."""
        try:
            yield
        except BaseException:
            self.stop()
            raise
        finally:
            wait(running)
        for each in running:
            each.result()


def watch(worker: Worker, *, between_batches: Callable[[], None]) -> None:
    """Run until `worker.stop()`, or until a lane fails. This thread only keeps house."""
    lanes = [lane for lane in worker.lanes if lane.ready()]
    urgent = [lane.twin(urgent=True) for lane in lanes if lane.handlers[0].overlaps]
    worker.lanes += urgent
    running = [in_thread(lane.watch) for lane in lanes + urgent]
    with worker._finishing(running):
        while not wait(running, TICK_SECONDS, FIRST_EXCEPTION).done:
            try:
                between_batches()
            except DATABASE_ERRORS as error:
                wait_for_database(error)
            close_old_connections()
            reset_queries()
        worker.stop()
