"""Those who edit while the kimiterrace platform is the receiver, at one request a placement."""

import time
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from django.db import connection
from django.utils import timezone

from delivery.demo.sales import sample_picture
from portal.booking import rebooking
from portal.models import Advertiser, Creative, Placement, Veto
from tests.soak import platform_checker, staff
from tests.soak.gate import HELD_SECONDS
from tests.soak.staff import patiently

SECONDS_BETWEEN_EDITS = 0.15


def add_second_creatives():
    """To swap to. With no caption, the platform would show a title that it was sent."""
    picture = sample_picture("#444444")
    with rebooking():
        Creative.objects.bulk_create(
            Creative(advertiser=advertiser, title="社内用（見本）", status="approved", **picture)
            for advertiser in Advertiser.objects.all()
        )


def swap(placement):
    creatives = Creative.objects.filter(advertiser__contracts=placement.contract_id)
    return change(placement, creative=creatives.exclude(pk=placement.creative_id).get())


def change(placement, **fields):
    return Placement.objects.filter(pk=placement.pk).update(**fields)


def periods(contract):
    """Whole, over, yet to start, and soon to end. A midnight during the run alters none of them."""
    first, last = contract.starts_on, contract.ends_on
    yesterday, soon = (timezone.localdate() + timedelta(days=days) for days in (-1, 2))
    pairs = (first, last), (first, yesterday), (soon, last), (first, soon)
    return [{"starts_on": starts_on, "ends_on": ends_on} for starts_on, ends_on in pairs]


class Witnessed:
    @contextmanager
    def witnessed(self):
        with rebooking(), connection.cursor() as cursor:
            yield cursor
            cursor.execute(platform_checker.NOTE_WISHES)


class Editor(Witnessed, staff.Editor):
    rows_per_edit = rows_per_move = 2

    def step(self):
        super().step()
        time.sleep(SECONDS_BETWEEN_EDITS)

    def rewordings(self):
        return [*super().rewordings(), self.swap, self.lengthen]

    def moves(self):
        return [*super().moves(), self.pause, self.reschedule]

    def swap(self):
        return sum(map(swap, self.some(Placement, self.rows_per_edit)))

    def lengthen(self):
        return self.some(Placement, self.rows_per_edit).update(seconds=self.random.randint(5, 20))

    def pause(self):
        return self.switch(Advertiser, on="active", off="paused")

    def reschedule(self):
        placements = self.some(Placement, self.rows_per_move).order_by("code")
        return sum(
            change(each, **self.random.choices(periods(each.contract), [3, 1, 1, 3])[0])
            for each in placements
        )


class Overtaker(Witnessed, staff.Staff):
    """Edits each of its own placements twice, and the first edit's request is stored last.

    Nobody edits them again, so only a follow-up can put them right.
    """

    def work(self):
        own = Placement.objects.exclude(pk__in=self.edited["Placement"]).order_by("code")
        waiting = dict(enumerate(patiently(lambda: list(own.all()))))
        for placement in waiting.values():
            patiently(partial(self.begin, placement))
        while waiting:
            time.sleep(0.1)
            for number, placement in list(waiting.items()):
                if (self.folder / f"held-{placement.pk}").exists():
                    patiently(partial(self.overtake, waiting.pop(number), way=number % 6))

    def begin(self, placement):
        with self.witnessed():
            change(placement, seconds=HELD_SECONDS)

    def overtake(self, placement, *, way):
        with self.witnessed():
            match way:
                case 0:
                    change(placement, status="cancelled")
                case 1:
                    change(placement, loop=None)
                case 2:
                    change(placement, **periods(placement.contract)[1])
                case 3:
                    swap(placement)
                case 4:
                    Advertiser.objects.filter(contracts=placement.contract).update(status="paused")
                case 5:
                    where = {"placement": placement, "school": placement.primary_school}
                    Veto.objects.get_or_create(**where, reason="見本")
