import random
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.utils import timezone

from portal.booking import rebooking, sync_bookings
from portal.db_errors import DATABASE_ERRORS, Kind, classify
from portal.models import Advertiser, Placement, School
from portal.models.rotation_rule import RotationCheck, shortages_sql
from portal.sales.placements import cancel_expired_holds
from portal.schools import loops
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.factories import ContractFactory, LoopFactory, PlacementFactory, SchoolFactory
from tests.helpers.pages import run_action

pytestmark = pytest.mark.django_db


def day(offset):
    return timezone.localdate() + timedelta(days=offset)


def book(school, seconds, first=0, last=None, **fields):
    fields = {"starts_on": day(first), "ends_on": None if last is None else day(last)} | fields
    return PlacementFactory(primary_school=school, seconds=seconds, **fields)


def edit(record, **values):
    return type(record).objects.filter(pk=record.pk).update(**values)


def refusal(change):
    """Make the change and run the commit's checks. Gives the message, or None if it stands."""
    try:
        with rebooking():
            change()
            sync_bookings()
            connection.check_constraints()
    except DATABASE_ERRORS as error:
        problem = classify(error)
        assert (problem.kind, problem.constraint) == (Kind.RULE_BROKEN, "never_oversold")
        return problem.message
    return None


@pytest.fixture
def school():
    return SchoolFactory(code="Z900000000001", name="100% 見本高校", rotation_seconds=30)


@pytest.fixture
def taken(school):
    """20 of the school's 30 seconds, from day 10 to day 19."""
    placement = book(school, 20, 10, 19, code="TAKEN")
    connection.check_constraints()
    return placement


def test_a_refusal_names_the_school_the_days_and_what_is_in_the_way(school, taken):
    book(school, 1, 20, 21, code="ELSEWHEN")
    hold = {"code": "HOLD", "status": "held", "held_until": day(3)}
    assert refusal(lambda: book(school, 5, 12, 15, **hold)) is None
    names = dict(Placement.objects.values_list("code", "contract__advertiser__name"))

    message = refusal(lambda: book(school, 11, 11, 40, code="NEW"))

    assert message.startswith(
        f"100% 見本高校 (Z900000000001) would be oversold from {day(11)} to "
        f"{day(19)}: up to 36 seconds are needed, and it has 30. On those days: "
        f"{names['TAKEN']} TAKEN (20 s), {names['HOLD']} HOLD (5 s, held until {day(3)}). Choose"
    )


def test_the_last_second_and_the_next_day_can_be_sold(school, taken):
    assert refusal(lambda: book(school, 10, 10, 19)) is None
    assert refusal(lambda: book(school, 30, 20)) is None
    assert refusal(lambda: book(school, 1, 19, 19))
    assert f"from {day(30)} on" in refusal(lambda: book(school, 1, 30))
    assert not RotationCheck.objects.exists()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"seconds": 10}, {"seconds": 11}),
        ({"ends_on": day(9)}, {"ends_on": day(10)}),
        ({"ends_on": day(9)}, {"ends_on": None}),
        ({"starts_on": day(20)}, {"starts_on": day(19)}),
        ({"status": "cancelled"}, {"status": "held"}),
        ({"status": "ended"}, {"status": "confirmed"}),
        ({"status": "held", "held_until": day(-1)}, {"status": "confirmed"}),
        ({"status": "held", "held_until": day(-1)}, {"held_until": day(0)}),
        ({"status": "held", "held_until": day(-1)}, {"held_until": None}),
    ],
)
def test_a_placement_cannot_grow_past_the_limit(school, taken, before, after):
    other = book(school, **{"seconds": 11} | before)
    connection.check_constraints()

    assert "TAKEN (20 s)" in refusal(lambda: edit(other, **after))


def test_a_placement_cannot_reach_a_full_school_by_another_way(school, taken):
    loop = LoopFactory()
    other = book(SchoolFactory(), 11, loop=loop)
    full_loop = LoopFactory(schools=[school])

    assert refusal(lambda: loops.add_to_loop(loop=loop, schools=[school], user_id=None))
    assert refusal(lambda: edit(other, loop=full_loop))
    assert refusal(lambda: edit(other, primary_school=school))


def test_a_rotation_shrinks_only_to_what_is_sold_from_today_on(school, taken):
    book(school, 30, -9, -1)

    assert refusal(lambda: edit(school, rotation_seconds=20)) is None
    assert "it has 19" in refusal(lambda: edit(school, rotation_seconds=19))


def test_a_paused_advertiser_keeps_its_seconds(school, taken):
    Advertiser.objects.update(status="paused")

    assert refusal(lambda: book(school, 11))


def test_seconds_can_change_hands_in_one_commit(school, taken):
    assert refusal(lambda: (book(school, 30), edit(taken, status="cancelled"))) is None


def test_an_oversold_school_can_still_give_seconds_up(school, taken):
    other = book(school, 10)
    connection.check_constraints()
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        edit(school, rotation_seconds=1)
        cursor.execute("SET LOCAL session_replication_role = origin")

    assert refusal(lambda: edit(taken, seconds=19, ends_on=day(15))) is None
    assert refusal(lambda: edit(other, status="cancelled")) is None
    assert refusal(lambda: edit(school, rotation_seconds=2)) is None


def test_many_oversold_schools_are_counted():
    schools = SchoolFactory.create_batch(5, rotation_seconds=5)
    loop = LoopFactory(schools=schools)

    assert "2 more schools would be" in refusal(lambda: book(schools[0], 6, loop=loop))


def test_the_rule_agrees_with_counting_every_day(school):
    dice, used = random.Random(5), [0] * 30
    contract = ContractFactory()
    for _ in range(25):
        first, seconds = dice.randrange(24), dice.randint(1, 15)
        days = range(first, first + dice.randint(1, 6))
        fits = all(used[each] + seconds <= 30 for each in days)
        refused = refusal(partial(book, school, seconds, first, days[-1], contract=contract))
        assert (refused is None) == fits
        for each in days:
            used[each] += seconds * fits
    assert Placement.objects.count() < 25
    with connection.cursor() as cursor:
        cursor.execute(shortages_sql(schools="%(ids)s::bigint[]"), {"ids": [school.pk]})
        assert cursor.fetchall() == []


def test_the_check_leaves_the_planner_as_it_was(taken):
    with connection.cursor() as cursor:
        cursor.execute("SHOW enable_nestloop")
        assert cursor.fetchone() == ("on",)


def test_a_hold_lasts_fourteen_days_and_is_cancelled_the_day_after(school):
    hold = book(school, 30, status="held", code="HOLD")

    assert cancel_expired_holds(today=day(14)) == []
    assert cancel_expired_holds(today=day(15)) == ["HOLD"]
    assert not hold.bookings.live().exists()


def test_connecting_asks_for_seconds_that_cover_what_is_sold(admin_client, transactional_db):
    new, known = SchoolFactory(signage_id=None, rotation_seconds=None), SchoolFactory()
    book(new, 20)
    connect = partial(run_action, admin_client, "connect", [new, known])

    assert "Enter the seconds for sale" in connect().text
    assert "would be oversold" in connect(rotation_seconds=19).text
    assert School.objects.get(pk=new.pk).signage_id is None
    connect(rotation_seconds=20)

    connected = School.objects.exclude(signage_id=None)
    assert dict(connected.values_list("pk", "rotation_seconds")) == {new.pk: 20, known.pk: 3600}


def test_two_people_booking_the_last_seconds_get_one_booking_and_one_refusal(transactional_db):
    school = SchoolFactory(rotation_seconds=30)

    with uncommitted(lambda: book(school, 30, code="FIRST")):
        second = in_background(lambda: book(school, 30, code="SECOND"))
        wait_until_blocked()

    assert "FIRST (30 s). Choose" in classify(second.exception(30)).message
    assert [placement.code for placement in Placement.objects.all()] == ["FIRST"]


def test_plain_updates_that_each_fit_alone_cannot_both_commit(transactional_db):
    school = SchoolFactory(rotation_seconds=30)
    placement = book(school, 10)

    with uncommitted(lambda: edit(school, rotation_seconds=10)):
        second = in_background(lambda: edit(placement, seconds=11))
        wait_until_blocked()

    assert classify(second.exception(30)).constraint == "never_oversold"
