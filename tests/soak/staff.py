"""The editor, the cashier and the remover, who call the functions that the admin's pages call."""

import json
import os
import random
import time
import uuid
from contextlib import contextmanager

import psycopg
from django.db import connection, transaction
from django.db.models import Case, F, Value, When
from django.utils import timezone

from billing.documents.issuing import NewLine, issue_document
from billing.ledger.transfers import enter_transfer
from billing.models import Invoice
from delivery.demo.sales import CODE_PREFIX
from delivery.models import Finding
from delivery.operations.alert_handlers import ALERT_SLACK
from delivery.outbox.enqueue import enqueue
from delivery.reconciliation.ads.ours import read_booked
from delivery.reconciliation.ads.removals import find_extras, remove_extras
from delivery.reconciliation.resolving import repair_findings
from delivery.reconciliation.runs import reconcile
from portal import review
from portal.booking import rebooking
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import (
    Advertiser,
    Contract,
    Creative,
    Fee,
    Loop,
    LoopSchool,
    Placement,
    School,
    User,
    Veto,
)
from portal.sales.swaps import swap_now
from tests.soak import checker

EDITED = (Advertiser, Contract, Fee, Loop, Placement, School)
# Placements that the editor leaves alone, for the remover to take down.
REMOVALS = 20
EDITS_BETWEEN_INVOICES = 20
SECONDS_BETWEEN_REMOVALS = 0.2
BANK_FEE = 500

STRAY_COPY = """
    INSERT INTO receiver_ad (
        portal_placement_id, school_id, media_type, asset_fetch_url, duration_sec, display_order,
        starts_at
    )
    SELECT %(id)s, id, 'image', 'https://ads.example/stray.png', 5, 0, now() FROM receiver_site
    WHERE id NOT IN (SELECT school_id FROM receiver_ad WHERE portal_placement_id = %(id)s) LIMIT 1
"""
RAISED_REVISION = """
    UPDATE receiver_placementrecord SET revision = revision + %(lead)s WHERE id = %(id)s
"""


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


def add_payer_names():
    """In letters, since a bank's digits may be an invoice's number."""
    letters = str.maketrans("0123456789", "ABCDEFGHIJ")
    advertisers = list(Advertiser.objects.order_by("code"))
    for n, advertiser in enumerate(advertisers):
        advertiser.payer_name = f"MIHON {n:05}".translate(letters)
    Advertiser.objects.bulk_update(advertisers, ["payer_name"])


class Staff:
    def __init__(self, *, seed, folder):
        self.seed, self.folder = seed, folder
        self.edited = json.loads((folder / "edited").read_text())

    def work(self):
        while not self.is_closing():
            self.step()

    @contextmanager
    def witnessed(self):
        """An edit's transaction, which ends by noting for the checker what is now wanted."""
        with rebooking(), connection.cursor() as cursor:
            cursor.execute(checker.REVISIONS)
            (before,) = cursor.fetchone()
            yield cursor
            cursor.execute(checker.NOTE_ORDERS, [before])

    def pause_for(self, edits):
        """In step with the editor, whom a busy machine would otherwise leave no turn.

        All who pause for as many edits go on at the same moment.
        """

        def beat():
            with connection.cursor() as cursor:
                cursor.execute("SELECT edits FROM soak_progress")
                return cursor.fetchone()[0] // edits

        now = patiently(beat)
        while patiently(beat) == now and not self.is_closing():
            time.sleep(0.1)

    def is_closing(self):
        return (self.folder / "closing-time").exists()

    def note(self, name, line):
        with (self.folder / name).open("a") as journal:
            journal.write(f"{line}\n")

    def ids(self, model, order="code"):
        rows = model.objects.filter(pk__in=self.edited[model.__name__]).order_by(order)
        return patiently(lambda: list(rows.values_list("pk", flat=True)))


class Editor(Staff):
    """Each transaction rewords many rows, and moves a few ads on or off screens."""

    rows_per_edit, rows_per_move = int(os.environ["SOAK_ROWS"]), 4

    def __init__(self, **options):
        super().__init__(**options)
        self.pks = {
            each: self.ids(each) for each in (Advertiser, Contract, Loop, Placement, School)
        }
        self.pks[Fee] = self.ids(Fee, "contract__code")

    def step(self):
        patiently(self.edit)

    def edit(self):
        with self.witnessed() as cursor:
            # Seeded by the count of commits, so that no kill alters the series of edits.
            cursor.execute("SELECT edits FROM soak_progress")
            (self.number,) = cursor.fetchone()
            self.random = random.Random(f"{self.seed}:edit:{self.number}")
            reword, move = map(self.random.choice, [self.rewordings(), self.moves()])
            rows = reword() + move()
            cursor.execute(
                "UPDATE soak_progress SET edits = edits + 1, changes = changes + %s", [rows]
            )

    def rewordings(self):
        return [self.reorder, self.reprice, self.rename]

    def moves(self):
        return [self.cancel, self.redraft, self.reloop, self.join, self.veto]

    def some(self, model, count):
        pks = self.pks[model]
        return model.objects.filter(pk__in=self.random.sample(pks, min(count, len(pks))))

    def one(self, model):
        return self.random.choice(self.pks[model])

    def reorder(self):
        order = (F("display_order") + self.random.randint(1, 49)) % 50
        return self.some(Placement, self.rows_per_edit).update(display_order=order)

    def reprice(self):
        return self.some(Fee, self.rows_per_edit).update(monthly_yen=100_000 + self.number)

    def rename(self):
        return self.some(Advertiser, self.rows_per_edit).update(name=f"見本商事 {self.number}")

    def cancel(self):
        return self.switch(Placement, on="confirmed", off="cancelled")

    def redraft(self):
        return self.switch(Contract, on="active", off="draft")

    def switch(self, model, *, on, off):
        """Take a few off the air, and put back those that the last such edit took off."""
        taken_off = model.objects.filter(pk__in=self.pks[model], status=off)
        rows = self.some(model, self.rows_per_move) | taken_off
        return rows.update(status=Case(When(status=on, then=Value(off)), default=Value(on)))

    def reloop(self):
        loop = self.one(Loop)
        return self.some(Placement, self.rows_per_move).exclude(loop=loop).update(loop=loop)

    def join(self):
        loop = self.one(Loop)
        members = list(LoopSchool.objects.filter(loop=loop).order_by("school__code"))
        if len(members) > 2:
            self.random.choice(members).delete()
            return 1
        return int(LoopSchool.objects.get_or_create(loop_id=loop, school_id=self.one(School))[1])

    def veto(self):
        lifted, _ = Veto.objects.filter(placement__in=self.pks[Placement]).delete()
        placement = Placement.objects.get(pk=self.one(Placement))
        Veto.objects.create(placement=placement, school=placement.primary_school, reason="見本")
        return lifted + 1


class SwappingEditor(Editor):
    """A swap takes an ad off each school that asks first and has not agreed to the other one."""

    def moves(self):
        return [*super().moves(), self.swap]

    def swap(self):
        placement = Placement.objects.filter(pk=self.one(Placement))
        theirs = Creative.objects.filter(advertiser__contracts__placements__in=placement)
        other = theirs.exclude(placements__in=placement).get()
        return len(swap_now(placement, creative=other).done)


class Cashier(Staff):
    """Issues invoices, and decides how each is paid. Its journals are the truth, so it lives."""

    def __init__(self, **options):
        super().__init__(**options)
        self.random = random.Random(f"{self.seed}:cashier")
        self.advertisers = self.ids(Advertiser)
        self.count = 0

    def step(self):
        self.count += 1
        pk, yen = self.random.choice(self.advertisers), 10_000 + 10 * self.count
        invoice = patiently(lambda: self.issue(pk, yen))
        ways = (self.pay_in, self.type_in, self.pay_twice, self.pay_short)
        (self.leave_for_card if self.count % 2 else ways[self.count // 2 % len(ways)])(invoice)
        patiently(self.tell_slack)
        if self.count > 1:  # So that the shortest run has a card and a transfer.
            self.pause_for(EDITS_BETWEEN_INVOICES)

    def leave_for_card(self, invoice):
        self.note("cards", invoice.pay_token)

    def pay_in(self, invoice, *, fee=0, prefix=""):
        payer = invoice.advertiser
        line = f"{timezone.localdate()},{invoice.total - fee},{prefix}{payer.payer_name},{payer.pk}"
        self.note("bank", line)

    def type_in(self, invoice):
        """The statement then has it too."""
        payment_id = uuid.uuid4()
        self.note("transfers", f"{payment_id} {invoice.total}")
        for _click in range(2):
            patiently(lambda: self.enter(payment_id, invoice))
        self.pay_in(invoice)

    def pay_twice(self, invoice):
        for _time in range(2):
            self.pay_in(invoice)
            time.sleep(0.1)

    def pay_short(self, invoice):
        """And under a name that is not on record."""
        self.pay_in(invoice, fee=BANK_FEE, prefix="KEIRI ")

    @transaction.atomic
    def tell_slack(self):
        enqueue(kind=ALERT_SLACK, key=f"0.{uuid.uuid4()}", payload={"text": "見本"})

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


class Remover(Staff):
    """Takes ads down while the receiver is up, having first put something in the way of most."""

    def work(self):
        samples = Placement.objects.filter(code__startswith=CODE_PREFIX).order_by("code")
        placements = samples.exclude(pk__in=self.edited["Placement"])
        obstacles = (None, STRAY_COPY, RAISED_REVISION, STRAY_COPY, RAISED_REVISION)
        with psycopg.connect(os.environ["SOAK_RECEIVER"], autocommit=True) as receiver:
            receiver.execute("SET session_replication_role = replica")  # Unseen by the witness.
            for number, placement in enumerate(placements):
                if obstacle := obstacles[number % len(obstacles)]:
                    receiver.execute(obstacle, {"id": placement.pk, "lead": 1 + number % 3})
                self.take_down(placement, wholly=number % 2)
                time.sleep(SECONDS_BETWEEN_REMOVALS)
        (self.folder / "removed").touch()
        super().work()
        self.mend(placements)

    def step(self):
        time.sleep(0.1)

    def take_down(self, placement, *, wholly):
        with self.witnessed() as cursor:
            cursor.execute(checker.NOTE_REMOVAL, [placement.pk, bool(wholly)])
            if wholly:
                review.revoke([placement.creative], by=None, reason="見本")
            else:
                Placement.objects.filter(pk=placement.pk).update(loop=None)

    def mend(self, placements):
        """What an operator does about the rest of those items, which stopped for a person."""
        operator = User.objects.create(username="sample-operator")
        others = Placement.objects.exclude(pk__in=placements)
        theirs = Finding.objects.open().exclude(key__in=[str(each.pk) for each in others])
        # A reconciliation leaves alone whatever is still being delivered.
        while any(each.in_flight for each in read_booked([p.pk for p in placements]).values()):
            time.sleep(0.1)
        reconcile("ads")
        remove_extras(find_extras(list(theirs))[0], by=operator)
        repair_findings(theirs.filter(kind="dead_item"), by=operator)
