"""Seconds after a school's last day are neither sold nor counted."""

from datetime import date, timedelta

import pytest
from django.db import IntegrityError
from django.utils import timezone

from portal.booking import rebooking, sync_bookings
from portal.sales.availability import school_rooms
from portal.sales.placements import left_out_of
from tests.helpers.delivering import edit
from tests.helpers.factories import PlacementFactory, SchoolFactory, placement_on_loop
from tests.helpers.pages import messages_of, run_action, submit, url_of

pytestmark = pytest.mark.usefixtures("transactional_db")

JANUARY, FEBRUARY = date(2040, 1, 1), date(2040, 2, 1)
each_way = pytest.mark.parametrize(
    ("stop", "reason"),
    [
        ({"closed_on": FEBRUARY}, "school_closed"),
        ({"agreement_ends_on": date(2040, 1, 31)}, "agreement_ended"),
    ],
)


@each_way
def test_a_full_school_that_stops_blocks_no_sale_of_the_days_after(stop, reason):
    leaving, staying = SchoolFactory(rotation_seconds=7, **stop), SchoolFactory()
    PlacementFactory(primary_school=leaving)

    later = placement_on_loop([leaving, staying], contract__starts_on=FEBRUARY)

    assert [(each.school, each.because) for each in left_out_of(later)] == [(leaving, reason)]
    rooms = school_rooms([leaving], months=[JANUARY, FEBRUARY], today=timezone.localdate())
    assert {month: room.free for month, room in rooms[leaving.pk].items()} == {JANUARY: 0}
    with pytest.raises(IntegrityError, match="never_oversold"):
        placement_on_loop([leaving, staying], contract__starts_on=date(2040, 1, 31))


@each_way
def test_going_on_after_all_is_refused_if_it_would_oversell(stop, reason):
    school = SchoolFactory(rotation_seconds=7, **stop)
    PlacementFactory(primary_school=school)
    PlacementFactory(primary_school=school, contract__starts_on=FEBRUARY)
    with pytest.raises(IntegrityError, match="never_oversold"), rebooking():
        edit(school, **dict.fromkeys(stop))


def test_an_agreement_ends_after_its_last_day_and_can_be_taken_up_again(role_client, time_machine):
    school = PlacementFactory().primary_school
    last_day = timezone.localdate() + timedelta(3)
    results = [
        run_action(role_client("sales"), "end_agreement", [school], last_day=last_day) for _ in "12"
    ]
    assert [messages_of(page)[0] for page in results] == [
        "Done: 1. Skipped: 0.",
        "Done: 0. Skipped: 1.",
    ]

    time_machine.move_to(timezone.now() + timedelta(3))
    assert sync_bookings().withdrawn == 0
    time_machine.shift(timedelta(1))
    assert sync_bookings().withdrawn == 1
    assert school.bookings.get().withdrawn_because == "agreement_ended"

    client = role_client("sales")
    assert "Agreement ended" in client.get(url_of(school)).text
    submit(client, url_of(school), agreement_ends_on="")
    assert school.bookings.live().count() == 1
