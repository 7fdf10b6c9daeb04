"""Keeps a worker running: woken by NOTIFY, with polling as the backstop."""

import time
from collections.abc import Callable

from django.db import close_old_connections, connection, connections, reset_queries
from django.db.backends.base.base import BaseDatabaseWrapper

from delivery.models.outbox import WAKE_CHANNEL
from delivery.outbox.worker import Worker
from portal.db_errors import DATABASE_ERRORS, classify

POLL_SECONDS = 10.0
# The shortest sleep, and the longest that a request to stop goes unnoticed.
TICK_SECONDS = 0.5


def watch(worker: Worker, *, between_batches: Callable[[], None]) -> None:
    """Run until `worker.stop()`. A database that goes away is waited for."""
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
