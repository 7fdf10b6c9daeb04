"""The editor and the cashier, who call the functions that the admin's pages call."""

import random
import time
import uuid

from django.db import connection
from django.db.models import Case, F, Value, When
from django.utils import timezone

from billing.documents.issuing import NewLine, issue_document
from billing.ledger.transfers import enter_transfer
from billing.models import Invoice
from portal.booking import rebooking
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Advertiser, Contract, Fee, Loop, LoopSchool, Placement, School, Veto
from tests.soak import checker

ROWS_PER_EDIT = 40
ROWS_PER_MOVE = 4
SECONDS_BETWEEN_INVOICES = 1.5


def patiently(action):
    """Try again for as long as the product says that this helps."""
    while True:
        try:
            return action()
        except DATABASE_ERRORS as error:
            if not classify(error).retry_helps:
                raise
            connection.close()
            time.sleep(0.1)


class Staff:
    def __init__(self, *, seed, folder):
        self.seed, self.folder = seed, folder

    def work(self):
        while not (self.folder / "closing-time").exists():
            self.step()

    def ids(self, model, order="code"):
        return patiently(lambda: list(model.objects.order_by(order).values_list("pk", flat=True)))


class Editor(Staff):
    """Each transaction rewords many rows, and moves a few ads on or off screens."""

    def __init__(self, **options):
        super().__init__(**options)
        self.pks = {
            each: self.ids(each) for each in (Advertiser, Contract, Loop, Placement, School)
        }
        self.pks[Fee] = self.ids(Fee, "contract__code")

    def step(self):
        patiently(self.edit)

    def edit(self):
        with rebooking(), connection.cursor() as cursor:
            # Seeded by the count of commits, so that no kill alters the series of edits.
            cursor.execute("SELECT edits FROM soak_progress")
            (self.number,) = cursor.fetchone()
            self.random = random.Random(f"{self.seed}:edit:{self.number}")
            cursor.execute(checker.REVISIONS)
            (before,) = cursor.fetchone()
            reword = self.random.choice([self.reorder, self.reprice, self.rename])
            move = self.random.choice(
                [self.cancel, self.redraft, self.reloop, self.join, self.veto]
            )
            rows = reword() + move()
            cursor.execute(checker.NOTE_ORDERS, [before])
            cursor.execute(
                "UPDATE soak_progress SET edits = edits + 1, changes = changes + %s", [rows]
            )

    def some(self, model, count):
        pks = self.pks[model]
        return model.objects.filter(pk__in=self.random.sample(pks, min(count, len(pks))))

    def one(self, model):
        return self.random.choice(self.pks[model])

    def reorder(self):
        order = (F("display_order") + self.random.randint(1, 49)) % 50
        return self.some(Placement, ROWS_PER_EDIT).update(display_order=order)

    def reprice(self):
        return self.some(Fee, ROWS_PER_EDIT).update(monthly_yen=100_000 + self.number)

    def rename(self):
        return self.some(Advertiser, ROWS_PER_EDIT).update(name=f"見本商事 {self.number}")

    def cancel(self):
        return self.switch(Placement, on="confirmed", off="cancelled")

    def redraft(self):
        return self.switch(Contract, on="active", off="draft")

    def switch(self, model, *, on, off):
        """Take a few off the air, and put back those that the last such edit took off."""
        rows = self.some(model, ROWS_PER_MOVE) | model.objects.filter(status=off)
        return rows.update(status=Case(When(status=on, then=Value(off)), default=Value(on)))

    def reloop(self):
        loop = self.one(Loop)
        return self.some(Placement, ROWS_PER_MOVE).exclude(loop=loop).update(loop=loop)

    def join(self):
        loop = self.one(Loop)
        members = list(LoopSchool.objects.filter(loop=loop).order_by("school__code"))
        if len(members) > 2:
            self.random.choice(members).delete()
            return 1
        return int(LoopSchool.objects.get_or_create(loop_id=loop, school_id=self.one(School))[1])

    def veto(self):
        lifted, _ = Veto.objects.all().delete()
        placement = Placement.objects.get(pk=self.one(Placement))
        Veto.objects.create(placement=placement, school=placement.primary_school, reason="見本")
        return lifted + 1


class Cashier(Staff):
    """Issues invoices. A third are paid by transfer, and the rest are left for a card."""

    def __init__(self, **options):
        super().__init__(**options)
        self.random = random.Random(f"{self.seed}:cashier")
        self.advertisers = self.ids(Advertiser)
        self.count = 0

    def step(self):
        self.count += 1
        pk, yen = self.random.choice(self.advertisers), 10_000 + 10 * self.count
        invoice = patiently(lambda: self.issue(pk, yen))
        if self.count % 3:
            self.note("cards", invoice.pay_token)
        else:
            payment_id = uuid.uuid4()
            self.note("transfers", f"{payment_id} {invoice.total}")
            for _click in range(2):
                patiently(lambda: self.enter(payment_id, invoice))
        time.sleep(SECONDS_BETWEEN_INVOICES)

    def issue(self, pk, yen):
        today = timezone.localdate()
        return issue_document(
            Invoice(month=today.replace(day=1), due_on=today),
            advertiser=Advertiser.objects.get(pk=pk),
            lines=[NewLine("広告掲載料", yen, starts_on=today, ends_on=today)],
            issued_on=today,
            by=None,
        )

    def enter(self, payment_id, invoice):
        today = timezone.localdate()
        enter_transfer(
            payment_id=payment_id,
            advertiser=invoice.advertiser,
            yen=invoice.total,
            received_on=today,
            by=None,
            today=today,
        )

    def note(self, name, line):
        with (self.folder / name).open("a") as journal:
            journal.write(f"{line}\n")
