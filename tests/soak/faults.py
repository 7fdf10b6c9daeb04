"""Deals faults from a shuffled deck, so that even a short run meets every kind."""

import random
import time
from functools import partial

OUTAGE_SECONDS = (1.0, 3.0)


class Faults:
    """Each of `kinds` is caused at once. One of `network.faults` waits for a delivery to meet."""

    def __init__(self, stage, network):
        self.stage, self.network = stage, network
        self.random = random.Random(f"{stage.options.seed}:faults")
        self.deck = []
        self.outages = {}
        # Each of these is counted by whoever sees it take effect.
        self.traps = {}
        self.kinds = {
            "PostgreSQL restarted": partial(stage.restart_database, "fast"),
            "PostgreSQL crashed": partial(stage.restart_database, "immediate"),
        }

    def deal(self):
        """A fault of the network is counted only when a delivery meets it."""
        if not self.deck:
            self.deck = [*self.kinds, *self.network.faults, *self.traps]
            self.random.shuffle(self.deck)
        name = self.deck.pop()
        if name in self.network.faults:
            self.network.armed.append(name)
        elif name in self.traps:
            self.traps[name]()
        else:
            self.kinds[name]()
            self.stage.count(name)

    def dealt(self):
        return self.stage.faults.total() + len(self.network.armed)

    def end_outages(self, *, due_by):
        for key, (ends_at, end) in list(self.outages.items()):
            if ends_at <= due_by:
                del self.outages[key]
                end()

    def calm(self):
        self.network.armed.clear()
        self.stage.stripe.faults.clear()
        self.end_outages(due_by=float("inf"))

    def outage(self, key, begin, end):
        begin()
        self.outages[key] = time.monotonic() + self.random.uniform(*OUTAGE_SECONDS), end

    def setting(self, server, name, value, *, then=None):
        """The outage in which a server's attribute has this value."""
        switch = partial(setattr, server, name)
        key = id(server), name
        return partial(self.outage, key, partial(switch, value), partial(switch, then))

    def add_kills(self, office, workers):
        self.kinds |= {
            "kill -9 of a worker": lambda: office.restart(self.random.choice(workers)),
            "kill -9 of the editor": partial(office.restart, "editor"),
            "kill -9 of the office's web server": partial(office.restart, "web"),
        }
