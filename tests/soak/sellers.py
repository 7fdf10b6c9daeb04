"""Two people who compete for a few schools' seconds, and keep changing what they have offered."""

import random
import time
from datetime import timedelta

from django.db import IntegrityError
from django.db.models import F
from django.utils import timezone

from billing.models import Quote
from billing.quotes.offering import Sale, quote_again, sell
from delivery.demo.sales import add_schools, sample_picture
from delivery.publishing.connect import connect_schools
from delivery.schools.asking import ask_schools
from portal.booking import rebooking
from portal.db.locks import selling
from portal.db_errors import classify
from portal.models import Advertiser, Contact, Contract, Creative, Fee, School
from portal.sales.offers import CannotOfferError, Place, Slot
from portal.sales.placements import cancel_expired_holds
from portal.schools.consent import start_asking
from tests.soak.staff import Staff, patiently

EDITS_BETWEEN_SALES = 30
# Room for two ads, so that most days end with a sale refused.
SCARCE_SECONDS = 30
SCARCE_SCHOOLS, BUYERS, TRIES_A_DAY = 2, 6, 5
DAY = timedelta(days=1)


def add_market():
    picture = sample_picture("#225522")
    with rebooking():
        schools = [each.pk for each in add_schools(SCARCE_SCHOOLS)]
        School.objects.filter(pk__in=schools).update(rotation_seconds=SCARCE_SECONDS)
        for n in range(BUYERS):
            buyer = Advertiser.objects.create(code=f"BUYER{n}", name=f"見本製菓{n}")
            Creative.objects.create(advertiser=buyer, title="見本", status="approved", **picture)
    connect_schools(list(scarce_schools()))


def scarce_schools():
    return School.objects.filter(rotation_seconds=SCARCE_SECONDS).order_by("code")


def add_teachers(schools):
    for school in schools:
        address = f"teacher-{school.pk}@example.com"
        Contact.objects.create(school=school, name="教頭", email=address, gives_consent=True)
    start_asking(schools, keep_running=False, by=None, today=timezone.localdate())


def ask():
    """As `daily` does. A worker would wait four hours between two mails."""
    patiently(lambda: ask_schools(today=timezone.localdate()))


class Seller(Staff):
    def __init__(self, *, name, **options):
        super().__init__(**options)
        self.random = random.Random(f"{self.seed}:{name}:{patiently(Quote.objects.count)}")

    def step(self):
        self.pause_for(EDITS_BETWEEN_SALES)
        if self.is_closing():
            return
        self.attempt(self.sell)
        time.sleep(self.random.uniform(0, 1.5))
        self.attempt(self.random.choice([self.revise, self.reprice, self.requote, self.lapse]))
        if self.random.random() < 0.3:
            ask()

    def attempt(self, action):
        try:
            patiently(action)
        except CannotOfferError:  # It was accepted meanwhile.
            pass
        except IntegrityError as error:
            if classify(error).constraint != "never_oversold":
                raise
            self.note("sold-out", "")

    def sell(self, *, revises=None, days_valid=None):
        today, schools = timezone.localdate(), list(scarce_schools())
        # Refusals count too, or a day that is full for good would be tried for ever.
        tries = Quote.objects.count() + len((self.folder / "sold-out").read_text())
        first = today + DAY * (2 + tries // TRIES_A_DAY)
        code = f"BUYER{self.random.randrange(BUYERS)}"
        buyer = revises.advertiser if revises else Advertiser.objects.get(code=code)
        chosen = self.random.sample(schools, self.random.randint(1, len(schools)))
        sale = Sale(
            advertiser=buyer,
            contact_email=f"{buyer.code.lower()}@example.com",
            slot=Slot(starts_on=first, ends_on=first, seconds=self.random.choice([10, 15])),
            places=[Place(school, [school], None) for school in chosen],
            yen=self.random.randrange(10_000, 90_000),
            monthly=True,
            billing_cycle=1,
            billing_timing="advance",
            valid_until=today + DAY * (days_valid or self.random.randint(0, 1)),
        )
        sell(sale, mail=True, today=today, by=None, revises=revises)

    def offered(self):
        """One of the latest drafts. The first quote is left alone, so that one is accepted."""
        quotes = Quote.objects.filter(serial__gt=1, contract__status=Contract.Status.DRAFT)
        quotes = quotes.order_by("-serial")
        latest = [each.contract for each in quotes.select_related("contract")[:2]]
        return self.random.sample(latest, min(1, len(latest)))

    def revise(self):
        for contract in self.offered():
            self.sell(revises=contract)

    def reprice(self):
        """On the contract's page, which makes no new quote."""
        with selling():
            Fee.objects.filter(contract__in=self.offered()).update(monthly_yen=F("monthly_yen") + 1)

    def requote(self):
        today = timezone.localdate()
        quote_again(self.offered(), valid_until=today, mail=True, today=today, by=None)

    def lapse(self):
        """What `daily` does just after midnight, while an answer from just before is under way."""
        cancel_expired_holds(today=timezone.localdate() + DAY)
