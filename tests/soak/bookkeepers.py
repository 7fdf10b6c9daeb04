"""Two people who download the bank's statement as soon as it grows, import it and match it."""

import io
import random
import time
from contextlib import suppress

from django.utils import timezone

from billing.bank import booking
from billing.bank.importing import import_statement
from billing.bank.matching import Matcher
from billing.ledger.payments import MoneyRefusedError
from billing.models import Deposit
from portal.models import Advertiser
from tests.helpers.statements import as_csv
from tests.soak.bank_checker import read_account
from tests.soak.staff import Staff, patiently

MOST_OVERLAP = 8


class Bookkeeper(Staff):
    def __init__(self, *, name, **options):
        super().__init__(**options)
        self.random = random.Random(f"{self.seed}:{name}:{self.imported()}")
        self.seen = 0

    def step(self):
        if len(lines := read_account(self.folder)) == self.seen:
            time.sleep(0.05)
            return
        self.seen = len(lines)
        first = max(0, min(self.imported(), len(lines) - 1) - self.random.randint(0, MOST_OVERLAP))
        for _time in range(self.random.choice([1, 1, 2])):
            self.load(lines, first=first)
        if self.random.random() < 0.25:
            patiently(self.undo_one)
        self.match_all()

    def finish(self):
        """Only what no import has been said to hold, so that this hides no loss."""
        if (first := self.imported()) < len(lines := read_account(self.folder)):
            self.load(lines, first=first)
        self.match_all()

    def imported(self):
        return max(map(int, (self.folder / "imported").read_text().split()), default=0)

    def load(self, lines, *, first):
        rows = [(line.day, line.yen, line.payer) for line in lines[first:]]
        content = as_csv(rows, opening=lines[first].balance - lines[first].yen)
        today = timezone.localdate()
        patiently(lambda: import_statement(io.BytesIO(content), name="見本", by=None, today=today))
        self.note("imported", len(lines))

    def undo_one(self):
        if latest := list(Deposit.objects.exclude(payment=None).order_by("-pk")[:10]):
            booking.undo([self.random.choice(latest)], by=None, tell=self.random.random() < 0.5)

    def match_all(self):
        waiting = patiently(lambda: list(Deposit.objects.filter(status=Deposit.Status.WAITING)))
        payers = {line.balance: line.advertiser for line in read_account(self.folder)}
        for deposit in waiting:
            for _click in range(2):
                with suppress(MoneyRefusedError):  # The other got there first.
                    patiently(lambda each=deposit: self.match(each, payers[each.balance_yen]))

    def match(self, deposit, advertiser):
        customer = Advertiser.objects.get(pk=advertiser)
        best = Matcher().options(deposit, customer)[0]
        booking.choose(deposit, customer, seen=best.seen, by=None, today=timezone.localdate())
