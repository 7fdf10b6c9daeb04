"""Runs functions at the same time, each on a real database connection of its own.

A test that uses these needs `transactional_db`: other connections see only what is committed.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier, Event

from django.db import connection, transaction

PATIENCE_SECONDS = 30


def in_background(function):
    """Start the function on its own connection. The future gives its result, or raises."""

    def run():
        try:
            return function()
        finally:
            connection.close()

    thread = ThreadPoolExecutor(max_workers=1)
    future = thread.submit(run)
    thread.shutdown(wait=False)
    return future


def run_together(*functions):
    """Connect first, release all the functions at once, and return their results in order."""
    start = Barrier(len(functions))

    def when_all_are_connected(function):
        connection.ensure_connection()
        start.wait(PATIENCE_SECONDS)
        return function()

    futures = [in_background(lambda f=each: when_all_are_connected(f)) for each in functions]
    for future in futures:
        future.exception(PATIENCE_SECONDS)  # Let all finish before one failure ends the test.
    return [future.result() for future in futures]


@contextmanager
def uncommitted(function):
    """Run the function in another connection's transaction, which commits when the block ends."""
    ran, may_commit = Event(), Event()

    def hold():
        with transaction.atomic():
            result = function()
            ran.set()
            may_commit.wait(PATIENCE_SECONDS)
        return result

    future = in_background(hold)
    try:
        wait_until(lambda: ran.is_set() or future.done())
        if future.done():
            future.result()
        yield future
    finally:
        may_commit.set()
        future.result(PATIENCE_SECONDS)


def wait_until_blocked(count=1):
    """Return once this many connections wait for a lock, so that a race has a known order."""

    def enough_are_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_stat_clear_snapshot()")
            cursor.execute(
                "SELECT count(*) FROM pg_stat_activity"
                " WHERE datname = current_database() AND wait_event_type = 'Lock'"
            )
            return cursor.fetchone()[0] >= count

    wait_until(enough_are_waiting)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting for {condition.__name__}"
        time.sleep(0.01)
