"""What the list of takedowns rests on: a cursor that is read late, and each table's history."""

import re

import pytest
from django.db import transaction
from django.utils import timezone

from portal.models import Advertiser, Contract, Creative, Placement, School
from portal.sales import takedowns
from portal.sales.takedowns import TakedownNotAgreedError, listing_takedowns, taking_down_only
from tests.helpers.factories import ConsentFactory, PlacementFactory

pytestmark = pytest.mark.django_db

# A way to take an ad down through each table alone.
CAUSES = {
    "placement": lambda ad: Placement.objects.filter(pk=ad.pk).update(status="held"),
    "contract": lambda ad: Contract.objects.filter(pk=ad.contract_id).update(status="draft"),
    "advertiser": lambda ad: Advertiser.objects.filter(contracts=ad.contract_id).update(
        status="paused"
    ),
    "creative": lambda ad: Creative.objects.filter(pk=ad.creative_id).update(
        status="revoked", review_reason="見本"
    ),
    "school": lambda ad: School.objects.filter(pk=ad.primary_school_id).update(asks_first=True),
    "consent": lambda ad: ConsentFactory(
        school=ad.primary_school, creative=ad.creative, agreed=False
    ),
    "booking": lambda ad: ad.bookings.update(
        withdrawn_on=timezone.localdate(), withdrawn_because="vetoed"
    ),
}


def taken_down_by(cause, placement):
    with listing_takedowns() as ads:
        CAUSES[cause](placement)
    return [ad.placement_code for ad in ads]


def test_every_table_that_decides_what_plays_is_tried_here():
    assert set(re.findall(r"\bportal_(\w+)", takedowns._DUE)) == set(CAUSES)


@pytest.mark.parametrize("cause", CAUSES)
def test_a_change_to_one_table_lists_its_own_ad_alone(cause):
    placement, _untouched = PlacementFactory.create_batch(2)
    with transaction.atomic():
        assert taken_down_by(cause, placement) == [placement.code]
        transaction.set_rollback(True)


def test_the_second_change_of_a_transaction_gets_a_list_of_its_own():
    """A cursor that read its rows when it was declared would ask about the first change again."""
    first, second = PlacementFactory.create_batch(2)
    assert taken_down_by("placement", first) == [first.code]
    assert taken_down_by("placement", second) == [second.code]


def test_the_question_names_the_advertiser_though_the_refused_save_changed_the_code():
    placement = PlacementFactory()

    with pytest.raises(TakedownNotAgreedError) as question, taking_down_only(None):
        Placement.objects.filter(pk=placement.pk).update(status="held", code="SAMPLE-NEW")

    [(advertiser, code, _schools)] = question.value.by_advertiser()
    assert (advertiser, code) == (placement.contract.advertiser.name, "SAMPLE-NEW")
