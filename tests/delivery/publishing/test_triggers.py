"""Each trigger is fired here, because a renamed column breaks one only when it fires."""

import datetime

import pytest
from django.db import IntegrityError, connection, transaction

from delivery.models import OutboxItem, Publication
from delivery.receiver.models import AdvertiserRecord, ContractRecord
from portal.booking import rebooking
from portal.db_errors import Kind, classify
from portal.models import Advertiser, Booking, Placement
from tests.helpers.delivering import drain, edit, items_of, shown_at
from tests.helpers.factories import (
    CategoryFactory,
    CreativeFactory,
    PlacementFactory,
    SchoolFactory,
    placement_on_loop,
)

pytestmark = pytest.mark.django_db(transaction=True)

LAST_DAY = datetime.date(2030, 3, 31)
URGENT, NORMAL = 0, 1


@pytest.fixture
def placement():
    return placement_on_loop(contract__advertiser__category=CategoryFactory())


def run_sql(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)


def new_creative(placement):
    return CreativeFactory(advertiser=placement.contract.advertiser)


CHANGES = {
    "seconds": (NORMAL, lambda p: edit(p, seconds=30)),
    "plain SQL": (NORMAL, lambda p: run_sql("UPDATE portal_placement SET display_order = 3")),
    "another creative": (NORMAL, lambda p: edit(p, creative=new_creative(p))),
    "a school joins": (NORMAL, lambda p: p.loop.schools.add(SchoolFactory())),
    "a school leaves": (URGENT, lambda p: p.loop.schools.remove(p.loop.schools.last())),
    "an earlier end": (URGENT, lambda p: edit(p, ends_on=LAST_DAY)),
    "cancelled": (URGENT, lambda p: edit(p, status="cancelled")),
    "revoked": (URGENT, lambda p: edit(p.creative, status="revoked", review_reason="Sample")),
    "contract ended": (URGENT, lambda p: edit(p.contract, status="ended")),
    "fee": (NORMAL, lambda p: p.contract.fees.update(monthly_yen=1)),
    "advertiser renamed": (NORMAL, lambda p: edit(p.contract.advertiser, name="新名称")),
    "advertiser paused": (URGENT, lambda p: edit(p.contract.advertiser, status="paused")),
    "category renamed": (NORMAL, lambda p: edit(p.contract.advertiser.category, name="食品")),
}


def test_each_change_to_the_screens_enqueues_one_revision():
    for name, (priority, change) in CHANGES.items():
        placement = placement_on_loop(contract__advertiser__category=CategoryFactory())
        with rebooking():
            change(placement)
        queued = list(items_of(placement).values_list("revision", "priority"))
        assert queued == [(1, NORMAL), (2, priority)], name


def test_changes_that_no_screen_shows_send_nothing(placement):
    contract = placement.contract
    for record in (placement, contract, contract.advertiser, placement.loop):
        record.note = "Only for staff"
        record.code += "-renamed"
        record.save()
    contract.fees.get().save()
    edit(placement.primary_school, name="改称高等学校")
    assert OutboxItem.objects.count() == 1


def test_a_rollback_publishes_nothing(placement):
    with transaction.atomic():
        edit(placement, seconds=30)
        transaction.set_rollback(True)
    assert (OutboxItem.objects.count(), Publication.objects.get().revision) == (1, 1)


def test_a_placement_is_published_once_all_three_conditions_hold():
    placement = PlacementFactory(status="held", contract__status="draft", creative__status="draft")
    edit(placement, status="confirmed", seconds=9)
    edit(placement.contract, status="active")
    assert not OutboxItem.objects.exists()
    edit(placement.creative, status="approved")
    drain()
    assert shown_at(placement) == {placement.primary_school.signage_id}


def test_a_stale_save_rewinds_no_version(placement):
    stale_contract, stale_advertiser = placement.contract, Advertiser.objects.get()
    edit(stale_advertiser, name="新名称")
    stale_contract.fees.update(monthly_yen=1)
    drain()
    before = AdvertiserRecord.objects.get().version, ContractRecord.objects.get().version

    stale_advertiser.status = "paused"
    stale_advertiser.save()
    stale_contract.save()
    drain()

    advertiser, contract = AdvertiserRecord.objects.get(), ContractRecord.objects.get()
    assert (advertiser.status, contract.monthly_fee) == ("paused", 1)
    assert advertiser.version > before[0]
    assert contract.version == before[1]


def test_a_write_that_leaves_the_bookings_behind_is_refused_at_commit(placement):
    with pytest.raises(IntegrityError) as refusal:
        placement.loop.schools.add(SchoolFactory())
    problem = classify(refusal.value)
    assert problem.constraint == "bookings_match_targets"
    assert placement.code in problem.message


@pytest.mark.parametrize("table", ["portal_placement", "portal_booking"])
def test_what_was_on_air_cannot_be_deleted(placement, table):
    with rebooking():
        edit(placement, status="cancelled")
    with pytest.raises(IntegrityError) as refusal:
        run_sql(f"DELETE FROM {table}")
    problem = classify(refusal.value, deleting=True)
    assert (problem.kind, problem.constraint) == (Kind.STILL_REFERENCED, "kept_once_on_air")


def test_what_was_never_on_air_can_be_deleted():
    placement_on_loop(status="held").delete()
    assert (Placement.objects.count(), Booking.objects.count()) == (0, 0)
