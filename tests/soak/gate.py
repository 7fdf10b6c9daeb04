"""Stands in the platform's hooks: notes each delivery, and spoils the next ones as it is told."""

import random
import select
import time
from collections import deque
from contextlib import suppress
from functools import partial
from threading import Timer, local
from uuid import uuid4

import httpx

from tests.helpers.stand_in_platform import Request
from tests.helpers.stand_in_rules import HANG_UP, Reply
from tests.soak.platform_checker import Seen
from tests.soak.stage import LEASE_SECONDS

# Keiji follows an unanswered request up for five leases, and promises nothing after that.
LATEST_SECONDS = 4.5 * LEASE_SECONDS
# The length of an ad whose first request is to be held until it has been overtaken.
HELD_SECONDS = 29

_this_thread = local()


class Watched(Request):
    def setup(self):
        super().setup()
        _this_thread.connection = self.connection


def _caller_waits():
    """It has sent all that it had, so its socket can be read only once it has hung up."""
    return not select.select([_this_thread.connection], [], [], 0)[0]


def _none_stored():
    applied = {"advertisers": 1, "contracts": 1, "ads": 0}
    return Reply(200, {"applied": applied, "advertiserId": str(uuid4())})


class Gate:
    """Each fault takes the request and the function that stores it, and gives the answer."""

    def __init__(self, platform, *, stage, kill):
        self.platform, self.stage, self.kill = platform, stage, kill
        self.random = random.Random(f"{stage.options.seed}:gate")
        self.requests, self.armed = [], deque()
        self.down, self.hollow_until = False, 0
        platform.RequestHandlerClass = Watched
        platform.fetch_seconds = LEASE_SECONDS
        platform.around = self.deliver
        platform.around_read = lambda route, read: HANG_UP if self.down else read()
        platform.fetch = lambda url: getattr(_this_thread, "file", None) or platform.download(url)
        self.faults = {
            "request dropped": lambda seen, store: HANG_UP,
            "request slow, within its deadline": partial(self.wait, LEASE_SECONDS / 3),
            "request slow, past its deadline": partial(self.wait, LEASE_SECONDS),
            "request cut off, and stored late": partial(self.store_late, HANG_UP),
            "request answered 504, and stored late": partial(self.store_late, Reply(504)),
            "kill -9 of all workers mid-request, and it is stored late": self.kill_sender,
            "answer dropped": lambda seen, store: store() and HANG_UP,
            "answer delayed past its deadline": self.delay_answer,
            "answer cut short": lambda seen, store: store() and Reply(200, b'{"applied": {"a'),
            "answer of HTML with 200": lambda seen, store: Reply(200, b"<h1>Maintenance</h1>"),
            "answer of 200 with nothing stored": self.miscount,
            "answer of 502": lambda seen, store: Reply(502, {"error": "asset_unavailable"}),
        }

    def deliver(self, body, store):
        self.requests.append(seen := Seen(body, arrived_at=time.time()))
        answer = self._answer(seen, partial(self._store, seen, store))
        if _caller_waits():
            seen.awaited_until, seen.is_confirmed = time.time(), answer is seen.receipt
        if not seen.is_held:
            seen.ended_at = time.time()
        return answer

    def _answer(self, seen, store):
        if self.down:
            return HANG_UP
        held = self.stage.folder / f"held-{seen.placement}"
        if seen.body["ads"][0]["durationSec"] == HELD_SECONDS and not held.exists():
            held.touch()
            return self.store_late(HANG_UP, seen, store)
        if time.monotonic() < self.hollow_until:
            return _none_stored()
        try:
            fault = self.armed.popleft()
        except IndexError:
            return store()
        self.stage.count(fault)
        return self.faults[fault](seen, store)

    def _store(self, seen, store):
        answer = store()
        if answer.status == 200:
            seen.stored_at, seen.receipt = time.time(), answer
        seen.status = answer.status
        return answer

    def wait(self, seconds, seen, store):
        time.sleep(seconds)
        return store()

    def delay_answer(self, seen, store):
        answer = store()
        time.sleep(LEASE_SECONDS)
        return answer

    def miscount(self, seen, store):
        """It lasts a while, since a single request is often the retry of one that did arrive."""
        self.hollow_until = time.monotonic() + 0.5
        return _none_stored()

    def kill_sender(self, seen, store):
        self.kill()
        return self.store_late(HANG_UP, seen, store)

    def store_late(self, answer, seen, store):
        """The file is copied first, so that a slow fetch cannot make it later than was meant."""

        def land():
            _this_thread.file = file
            store()
            seen.ended_at = time.time()

        with suppress(httpx.HTTPError, OSError):
            file = self.platform.download(seen.body["ads"][0]["assetFetchUrl"])
            due_at = seen.arrived_at + self.random.uniform(LEASE_SECONDS / 2, LATEST_SECONDS)
            seen.is_held = True
            Timer(due_at - time.time(), land).start()
        return answer
