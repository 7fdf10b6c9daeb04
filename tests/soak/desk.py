"""Someone at the kimiterrace portal, who edits placements that nobody else does and sends them."""

import json
import random
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import psycopg

from tests.helpers.stand_in_portal import Placement, new_id, picture
from tests.soak import portal_checker
from tests.soak.portal_checker import Receipt

SECONDS_BETWEEN_EDITS = 0.05
FILES = [picture((40 * n, 90, 160), width=320, height=180) for n in range(6)]


class Links(dict):
    """The portal's signed links. The first fetch of a link to a `slow` file waits for `let_go`."""

    def __init__(self):
        self.slow, self.is_fetching, self.let_go = None, Event(), Event()

    def get(self, path, default):
        link = super().get(path, default)
        if link[0] is self.slow:
            self.slow = None
            self.is_fetching.set()
            self.let_go.wait()
        return link


class Desk:
    def __init__(self, portal, *, stage, schools, placements, seed):
        self.portal, self.stage, self.schools = portal, stage, schools
        self.random = random.Random(seed)
        portal.links = Links()
        self.placements = [
            Placement(self.random.sample(schools, 4), file=FILES[0]) for _ in range(placements)
        ]
        self.edits, self.armed = 0, deque()
        self.sound, self.hopeless, self.receipts, self.overtakings = [], [], [], []

    def work(self, *, until):
        while not until.wait(SECONDS_BETWEEN_EDITS):
            self.step()

    def step(self):
        """A fault of its own, once `armed`, takes the place of queueing the next edit."""
        placement = self.edit(self.random.choice(self.placements))
        (self.armed.popleft() if self.armed else Desk.enqueue)(self, placement)
        self.send()

    def catch_up(self):
        """Returns whether nothing is left to do."""
        (self.step if self.armed else self.send)()
        return not (self.armed or self.portal.queue)

    def edit(self, placement):
        self.edits += 1
        placement.fields = {"caption": f"見本 {self.edits}"}
        match self.random.randrange(5):
            case 0:
                placement.schools = self.random.sample(self.schools, self.random.randint(2, 6))
            case 1:
                placement.file = self.random.choice(FILES)
            case 2:
                placement.advertiser["status"] = self.random.choice(["active", "paused"])
            case 3:
                placement.advertiser["companyName"] = f"見本商事 {self.edits}"
            case 4:
                seconds, link = self.random.randint(1, 300), f"https://example.com/{self.edits}"
                placement.fields |= {"durationSec": seconds, "linkUrl": link}
        return placement

    def enqueue(self, placement):
        self.sound.append(self.portal.enqueue(placement))

    def send(self):
        queue = self.portal.queue
        self.portal.run()
        self.receipts += [self.read_back(item) for item in queue if item.state == "sent"]
        queue[:] = [item for item in queue if item.state == "failed"]

    def read_back(self, item):
        [placement], body = item.placements, json.loads(item.response.request.content)
        while True:
            try:
                with self.stage.connect() as receiver:
                    return Receipt(
                        body, placement.file, portal_checker.stored(receiver, placement.id)
                    )
            except psycopg.OperationalError:
                time.sleep(0.1)

    def send_one_school(self, placement):
        self.portal.loop_lookup_fails = True
        self.enqueue(placement)
        self.send()
        self.portal.loop_lookup_fails = False

    def ask_too_much(self, placement):
        wrong = self.random.choice(
            [
                {"schools": [new_id()]},
                {"fields": {"scope": "grade", "scopeRef": "1年"}},
                {"fields": {"durationSec": 0}},
            ]
        )
        self.hopeless.append(self.portal.enqueue(replace(placement, id=new_id(), **wrong)))
        self.enqueue(placement)

    def overtake(self, placement):
        links = self.portal.links
        links.slow = bytes(bytearray(placement.file))  # Equal, but known from the others.
        older = replace(placement, file=links.slow, fields={"caption": "古い見本"})
        links.is_fetching.clear()
        links.let_go.clear()
        with ThreadPoolExecutor(1) as pool:
            slow = pool.submit(self.portal.deliver, older)
            while not (slow.done() or links.is_fetching.wait(0.02)):
                pass
            later = self.portal.deliver(placement)
            links.let_go.set()
        # The portal builds each retry afresh, from the placement as it is by then.
        earlier = slow.result()
        earlier.placements = (placement,)
        if earlier.state == "sent":  # Too late to read it back.
            self.portal.queue.remove(earlier)
        self.sound += [earlier, later]
        if links.is_fetching.is_set() and later.state == "sent":
            self.overtakings.append(self.read_back(later))
        else:  # Another fault got in the way.
            self.armed.append(Desk.overtake)


FAULTS = {
    "the portal's lookup fails, so it sends one school": Desk.send_one_school,
    "a slow request is overtaken by the next": Desk.overtake,
    "a request that can never succeed": Desk.ask_too_much,
}
