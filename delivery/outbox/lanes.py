"""One destination's work. Each lane has its own thread, so a slow one holds up no other."""

import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from threading import Event, Thread
from typing import Any, TypeVar

from django.db import connection, reset_queries
from django.db.models import Min
from django.db.models.functions import Now

from delivery.models import Destination, OutboxItem
from delivery.models.outbox import WAKE_CHANNEL, OutboxItemQuerySet, Priority
from delivery.outbox import destinations, leases
from delivery.outbox.dispatch import Dispatch, probe
from delivery.outbox.enqueue import notice_for
from delivery.outbox.handlers import Handler
from portal.db_errors import DATABASE_ERRORS, classify
from portal.tuning import free_sent_batch

POLL_SECONDS = 10.0
# The shortest sleep, and the longest that a request to stop goes unnoticed.
TICK_SECONDS = 0.5
# While something urgent waits, a destination that is down is probed this often.
HURRIED_PROBE_SECONDS = 2.0

OnBatch = Callable[[int], object]
T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Start the work on a database connection of its own."""
    future = Future[T]()

    def run() -> None:
        try:
            try:
                result = work()
            finally:
                connection.close()
        except BaseException as error:  # noqa: BLE001 (whoever waits for the future raises it)
            future.set_exception(error)
        else:
            future.set_result(result)

    Thread(target=run, daemon=True).start()
    return future


def wait_for_database(error: Exception) -> None:
    """A database that goes away is waited for. Any other error is raised again."""
    problem = classify(error)
    if not problem.retry_helps:
        raise error
    connection.close()
    time.sleep(2 * TICK_SECONDS)


class Lane:
    """`handlers` share a destination. An `urgent` lane claims nothing else, so it is never busy."""

    def __init__(
        self, handlers: Sequence[Handler], *, worker: str, stop: Event, urgent: bool = False
    ) -> None:
        self.handlers = handlers
        self.destination = handlers[0].destination
        self.worker = worker
        self.stop = stop
        self.urgent = urgent
        self.sent = 0
        self.is_down = False
        self._probed_at = time.monotonic()
        self._listening: Any = None

    def twin(self, *, urgent: bool = False) -> "Lane":
        """With handlers of its own, since a handler is used by one thread."""
        handlers = [type(handler)() for handler in self.handlers]
        return Lane(handlers, worker=self.worker, stop=self.stop, urgent=urgent)

    def close(self) -> None:
        for handler in self.handlers:
            handler.close()

    def ready(self) -> list[Handler]:
        return [handler for handler in self.handlers if not handler.missing_setting()]

    def is_idle(self) -> bool:
        """Nothing to send and nothing to probe, so not worth a thread and a connection."""
        destination, _created = Destination.objects.get_or_create(name=self.destination)
        due = self._waiting([handler.kind for handler in self.ready()]).due()
        return not (self.is_down or destination.paused_at or due.exists())

    def drain(
        self,
        on_batch: OnBatch = lambda size: None,
        *,
        keys: Collection[str] | None = None,
        alone: bool = False,
    ) -> bool:
        """Send until nothing is due, and say whether anything was. Kinds take turns."""
        helping: Future[tuple[int, int]] | None = None
        worked, busy, self.is_down = False, True, False
        try:
            while busy:
                busy = False
                for handler in self.ready():
                    if not (items := self._claim(handler, keys)):
                        continue
                    worked = busy = True
                    is_backlog = len(items) == handler.batch_size and handler.overlaps
                    if is_backlog and not (helping or alone or connection.in_atomic_block):
                        helping = in_thread(self._help)
                    self._send(handler, items)
                    on_batch(len(items))
        finally:
            if helping:
                sent, claimed = helping.result()
                self.sent += sent
                on_batch(claimed)
        return worked

    def watch(self) -> None:
        """Run until stopped: woken by NOTIFY, with polling as the backstop."""
        while not self.stop.is_set():
            try:
                self._listen()  # First, so that no commit can fall between the two.
                self.drain(alone=self.urgent)
                reset_queries()
                self._sleep(self.seconds_until_due())
            except DATABASE_ERRORS as error:
                wait_for_database(error)

    def seconds_until_due(self) -> float | None:
        """How long until a retry, a lease or a probe falls due, if any is waiting."""
        if not (kinds := [handler.kind for handler in self.ready()]):
            return None
        if destinations.is_running(self.destination):
            wait = self._waiting(kinds).aggregate(wait=Min("due_at") - Now())["wait"]
        else:
            paused = destinations.paused().filter(name=self.destination)
            wait = paused.aggregate(wait=Min("probe_at") - Now())["wait"]
        return None if wait is None else float(wait.total_seconds())

    def _help(self) -> tuple[int, int]:
        """The database then works on one batch while Python works on another."""
        twin, sizes = self.twin(), list[int]()
        try:
            twin.drain(sizes.append, alone=True)
        finally:
            twin.close()
        return twin.sent, sum(sizes)

    def _waiting(self, kinds: Sequence[str]) -> OutboxItemQuerySet:
        items = OutboxItem.objects.in_flight().filter(kind__in=kinds)
        return items.filter(priority=Priority.URGENT) if self.urgent else items

    def _claim(self, handler: Handler, keys: Collection[str] | None) -> list[OutboxItem]:
        if self.stop.is_set() or self.is_down:
            return []
        self.is_down = not self._is_up(handler)
        if self.is_down:
            return []
        return leases.claim(handler, worker=self.worker, urgent=self.urgent, keys=keys)

    def _is_up(self, handler: Handler) -> bool:
        name = self.destination
        if destinations.is_running(name):
            return True
        destination, _created = Destination.objects.annotate(now=Now()).get_or_create(name=name)
        if destination.probe_at is None:
            return True
        is_due = destination.probe_at <= destination.now
        if not (self._should_hurry(destination) if self.urgent else is_due):
            return False
        failure = probe(handler)
        self._probed_at = time.monotonic()
        if not failure:
            destinations.resume(name, paused_until=destination.probe_at)
        elif is_due or failure.throttled or failure.reason != destination.reason:
            destinations.pause(name, failure)
        return not failure

    def _should_hurry(self, destination: Destination) -> bool:
        """A takedown does not wait for the next probe, unless we were asked to stay away."""
        return (
            not destination.throttled
            and time.monotonic() - self._probed_at >= HURRIED_PROBE_SECONDS
            and self._waiting([handler.kind for handler in self.handlers]).due().exists()
        )

    def _send(self, handler: Handler, items: list[OutboxItem]) -> None:
        dispatch = Dispatch(handler)
        try:
            dispatch.run(items)
        finally:
            self.sent += dispatch.sent
        free_sent_batch()
        if dispatch.sent:
            destinations.note_success(self.destination)
        self.is_down = dispatch.paused

    def _listen(self) -> None:
        if self._listening is None or self._listening is not connection.connection:
            with connection.cursor() as cursor:
                cursor.execute(f"LISTEN {WAKE_CHANNEL}")
            self._listening = connection.connection

    def _sleep(self, due_in: float | None) -> None:
        if self._listening is not connection.connection:
            return
        longest = 2 * TICK_SECONDS if self.urgent and self.is_down else POLL_SECONDS
        until = time.monotonic() + (longest if due_in is None else min(due_in, longest))
        ours = {"", *(notice_for(each.kind, urgent=True) for each in self.handlers)}
        if not self.urgent:
            ours.update(notice_for(each.kind) for each in self.handlers)
        while not self.stop.is_set():
            notices = self._listening.notifies(timeout=TICK_SECONDS, stop_after=1)
            if ours & {notice.payload for notice in notices} or time.monotonic() >= until:
                return
