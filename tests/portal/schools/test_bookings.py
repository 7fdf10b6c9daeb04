from datetime import date, timedelta

import pytest
import time_machine
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from delivery.operations.daily_steps import close_schools
from portal.booking import BookingChanges, rebooking, sync_bookings
from portal.models import Booking, Veto
from portal.models.booking_rule import Recheck
from portal.sales.placements import left_out_of
from portal.schools.days import open_days
from tests.helpers import factories
from tests.helpers.delivering import drain, edit, ids_of, shown_at
from tests.helpers.reconciling import found
from tests.helpers.sample_sheets import CLOSED, HEADER, load

pytestmark = pytest.mark.django_db

WISHES = {
    "vetoed": lambda placement, school: school.vetoes.create(placement=placement, reason="見本"),
    "category_banned": lambda placement, school: school.bans.create(
        category=placement.contract.advertiser.category
    ),
    "school_closed": lambda _placement, school: edit(school, listed_as_closed=True),
}


@pytest.fixture
def placement():
    return factories.placement_on_loop(contract__advertiser__category=factories.CategoryFactory())


def booked(placement):
    connection.check_constraints()
    return {booking.school for booking in placement.bookings.live()}


def reasons(placement):
    return {row.school: row.because for row in left_out_of(placement)}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("reason", WISHES)
def test_one_school_drops_out_and_returns_and_reconciliation_finds_nothing(placement, reason):
    factories.UserFactory(is_superuser=True)
    school, schools = placement.primary_school, set(placement.loop.schools.all())
    drain()

    with rebooking():
        WISHES[reason](placement, school)
    drain()
    assert shown_at(placement) == ids_of(schools - {school})
    assert reasons(placement) == {school: reason}
    assert placement.bookings.get(school=school).withdrawn_because == reason
    assert found() == []

    with rebooking():
        school.vetoes.all().delete()
        school.bans.all().delete()
        edit(school, listed_as_closed=False)
    drain()
    assert shown_at(placement) == ids_of(schools)
    assert reasons(placement) == {}


@pytest.mark.parametrize("reason", WISHES)
def test_a_wish_that_leaves_its_booking_live_is_refused(placement, reason):
    booked(placement)
    with pytest.raises(IntegrityError, match="bookings_match_targets"), transaction.atomic():  # noqa: PT012
        WISHES[reason](placement, placement.primary_school)
        connection.check_constraints()


@pytest.mark.parametrize("moved", ["advertiser", "contract"])
def test_a_ban_follows_a_change_of_category_or_advertiser(moved):
    placement = factories.placement_on_loop(creative=None)
    school, banned = placement.primary_school, factories.CategoryFactory()
    with rebooking():
        school.bans.create(category=banned)
    assert school in booked(placement)

    with rebooking():
        if moved == "advertiser":
            edit(placement.contract.advertiser, category=banned)
        else:
            edit(placement.contract, advertiser=factories.AdvertiserFactory(category=banned))

    assert len(booked(placement)) == 2
    assert reasons(placement) == {school: "category_banned"}


def test_a_veto_leaves_the_schools_other_placements_alone(placement):
    other = factories.PlacementFactory(primary_school=placement.primary_school)
    with rebooking():
        Veto.objects.create(placement=placement, school=other.primary_school, reason="見本")
    assert booked(other) == {other.primary_school}


def test_a_later_closing_day_waits_for_daily_and_blocks_nothing_meanwhile(placement):
    school = placement.primary_school
    with rebooking():
        edit(school, closed_on=timezone.localdate() + timedelta(3), listed_as_closed=True)
    assert close_schools(None).count == 0

    with time_machine.travel(timezone.now() + timedelta(3)):
        edit(placement, note="edited before the daily run")
        assert school in booked(placement)
        assert close_schools(None).count == 1
        assert school not in booked(placement)


def test_the_ministrys_list_closes_a_school_and_its_preview_says_what_ends():
    placement = factories.placement_on_loop([factories.SchoolFactory(code=CLOSED[0])])

    preview = load([HEADER, CLOSED], dry_run=True)
    assert "Bookings that end when it closes: 1." in str(preview.warnings[0])
    assert booked(placement)

    load([HEADER, CLOSED])
    assert not booked(placement)


def test_a_save_rebooks_what_was_touched_even_by_plain_sql_and_leaves_nothing_over(placement):
    edit(placement, status="cancelled")
    with rebooking() as changes:
        pass
    assert changes.withdrawn == 3
    assert not Booking.objects.live().exists()
    assert not Recheck.objects.exists()
    assert sync_bookings() == BookingChanges()


def test_open_days_leave_out_overlapping_holidays_and_all_from_the_closing_day():
    school = factories.SchoolFactory(closed_on=date(2027, 8, 12))
    school.closed_periods.create(starts_on="2027-07-21", ends_on="2027-08-03")
    school.closed_periods.create(starts_on="2027-08-02", ends_on="2027-08-05")

    days = open_days(school, starts_on=date(2027, 8, 1), ends_on=date(2027, 8, 31))

    assert [day.day for day in days] == [6, 9, 10]
