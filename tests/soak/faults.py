"""Deals faults from a shuffled deck, so that even a short run meets every kind."""

import random
import time
from functools import partial

from tests.helpers.stripe_stand_in import FAIL_AFTERWARDS, LOSE_ANSWER
from tests.soak import network

OUTAGE_SECONDS = (1.0, 3.0)


class Faults:
    def __init__(self, stage, *, seed):
        self.stage = stage
        self.random = random.Random(f"{seed}:faults")
        self.deck = []
        self.outages = {}
        office, smtp = stage.office, stage.smtp
        self.kinds = {
            "kill -9 of a worker": lambda: office.restart(self.random.choice(stage.workers)),
            "kill -9 of the editor": partial(office.restart, "editor"),
            "kill -9 of the office's web server": partial(office.restart, "web"),
            "kill -9 of the receiver's web server": partial(stage.receiver.restart, "web"),
            "PostgreSQL restarted": partial(stage.restart_database, "fast"),
            "PostgreSQL crashed": partial(stage.restart_database, "immediate"),
            "partner away": partial(self._set, stage.network, "down", True),
            "Stripe away": partial(self._set, stage.stripe, "down", True),
            "Stripe's answer lost or 500": self._spoil_stripe,
            "mail server away": partial(self._outage, "smtp", smtp.stop, smtp.start),
            "mail server says 451": partial(self._set, smtp, "data_answer", "451 Try later"),
            "mail server hangs up after DATA": partial(self._set, smtp, "hang_up_at", "DATA"),
            "mail server hangs": partial(self._set, smtp, "stall", "hangs"),
            "mail server drips": partial(self._set, smtp, "stall", "drips"),
            "Slack drips": partial(self._set, stage.slack, "drips", True),
        }

    def deal(self):
        """A fault of the network is counted only when a delivery meets it."""
        if not self.deck:
            self.deck = [*self.kinds, *network.FAULTS]
            self.random.shuffle(self.deck)
        name = self.deck.pop()
        if name in network.FAULTS:
            self.stage.network.armed.append(name)
        else:
            self.kinds[name]()
            self.stage.count(name)

    def end_outages(self, *, due_by):
        for key, (ends_at, end) in list(self.outages.items()):
            if ends_at <= due_by:
                del self.outages[key]
                end()

    def calm(self):
        self.stage.network.armed.clear()
        self.stage.stripe.faults.clear()
        self.end_outages(due_by=float("inf"))

    def _outage(self, key, begin, end):
        begin()
        self.outages[key] = time.monotonic() + self.random.uniform(*OUTAGE_SECONDS), end

    def _set(self, server, name, value):
        switch = partial(setattr, server, name)
        self._outage((id(server), name), partial(switch, value), partial(switch, None))

    def _spoil_stripe(self):
        self.stage.stripe.faults.append(self.random.choice([LOSE_ANSWER, FAIL_AFTERWARDS]))
