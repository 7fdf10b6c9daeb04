import datetime
import uuid

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext

from delivery.protocol import site_id_for
from delivery.publishing import handler
from delivery.publishing.connect import connect_schools
from delivery.publishing.revisions import republish
from delivery.receiver.models import ContractRecord, Site
from portal.booking import rebooking
from portal.models import Booking
from tests.helpers.delivering import command, drain, edit, ids_of, shown_at
from tests.helpers.factories import (
    AdvertiserFactory,
    PlacementFactory,
    SchoolFactory,
    placement_on_loop,
)

pytestmark = pytest.mark.django_db(transaction=True)


def test_an_item_on_the_wire(partner, settings):
    placement = PlacementFactory(
        contract__ends_on=datetime.date(2027, 3, 31), creative__caption="説明", display_order=2
    )
    contract, school = placement.contract, str(placement.primary_school.signage_id)
    contract.refresh_from_db()
    drain()
    (item,) = partner.items
    assert item == {
        "item_id": item["item_id"],
        "placement_id": str(placement.pk),
        "revision": 1,
        "removed_school_ids": [],
        "delivery": {
            "advertiser": {
                "portalCompanyId": str(contract.advertiser_id),
                "version": item["delivery"]["advertiser"]["version"],
                "companyName": contract.advertiser.name,
                "industry": None,
                "status": "active",
            },
            "contract": {
                "portalContractId": str(contract.pk),
                "version": contract.version,
                "monthlyFeeJpy": 30_000,
                "startedAt": "2026-04-01T00:00:00+09:00",
                "endedAt": "2027-04-01T00:00:00+09:00",
                "targetV2SchoolIds": [school],
            },
            "ads": [
                {
                    "portalPlacementId": str(placement.pk),
                    "v2SchoolId": school,
                    "scope": "school",
                    "mediaType": "image",
                    "assetFetchUrl": f"{settings.BASE_URL}/media/{placement.creative.file}",
                    "durationSec": 7,
                    "displayOrder": 2,
                    "startsAt": "2026-04-01T00:00:00+09:00",
                    "endsAt": "2027-04-01T00:00:00+09:00",
                    "title": placement.creative.title,
                    "caption": "説明",
                    "linkUrl": None,
                }
            ],
        },
    }


@pytest.mark.parametrize(
    ("now", "yen"),
    [("2026-01-01 00:00Z", 30_000), ("2026-09-30 14:59Z", 30_000), ("2026-09-30 15:00Z", 45_000)],
)
def test_the_fee_is_the_one_in_force_in_japan(now, yen):
    PlacementFactory().contract.fees.create(starts_on="2026-10-01", monthly_yen=45_000)
    with time_machine.travel(datetime.datetime.fromisoformat(now), tick=False):
        drain()
    assert ContractRecord.objects.get().monthly_fee == yen


def test_a_takedown_names_every_school_that_it_ever_had(partner):
    schools = SchoolFactory.create_batch(3)
    placement = placement_on_loop(schools)
    drain()
    with rebooking():
        placement.loop.schools.remove(schools[1])
    edit(placement.contract, status="ended")
    drain()
    takedown = partner.items[-1]
    assert takedown["delivery"] is None
    assert set(map(uuid.UUID, takedown["removed_school_ids"])) == ids_of(schools)
    assert shown_at(placement) == set()


def test_a_school_that_is_not_connected_waits_and_blocks_nothing():
    connected, waiting = SchoolFactory(), SchoolFactory(signage_id=None)
    placement = placement_on_loop([connected, waiting])
    drain()
    assert shown_at(placement) == {connected.signage_id}
    assert Booking.objects.waiting().get().school == waiting

    assert connect_schools([connected, waiting]).changed == [waiting]
    drain()
    assert shown_at(placement) == {connected.signage_id, site_id_for(waiting.code)}
    assert not Booking.objects.waiting().exists()


def test_an_ad_comes_down_while_one_of_its_schools_is_not_connected():
    placement = placement_on_loop([SchoolFactory(), SchoolFactory(signage_id=None)])
    drain()
    edit(placement, status="cancelled")
    drain()
    assert shown_at(placement) == set()


def test_a_school_connected_under_another_id_moves_its_ad():
    placement = PlacementFactory()
    drain()
    site = Site.objects.create(id=uuid.uuid4(), code="elsewhere", name="移転先")
    with rebooking():
        edit(placement.primary_school, signage_id=site.pk)
    drain()
    assert shown_at(placement) == {site.pk}


def test_a_school_that_returns_gets_its_ad_back():
    schools = SchoolFactory.create_batch(2)
    placement = placement_on_loop(schools)
    for change in (placement.loop.schools.remove, placement.loop.schools.add):
        drain()
        with rebooking():
            change(schools[1])
    drain()
    assert shown_at(placement) == ids_of(schools)
    assert placement.bookings.count() == 3


def test_a_placement_that_is_unknown_here_can_be_published_as_a_takedown(partner):
    republish({uuid.uuid4(): 41})
    assert drain().sent == 1
    assert [(item["revision"], item["delivery"]) for item in partner.items] == [(42, None)]


def test_a_batch_with_too_many_ads_is_sent_in_parts(partner):
    loop_size = 250
    schools = SchoolFactory.create_batch(loop_size)
    first = placement_on_loop(schools)
    with rebooking():
        for n in range(handler.MAX_ADS_PER_REQUEST // loop_size):
            first.pk, first.code = None, f"copy-{n}"
            first.save()
    partner.script = lambda batch: {"batch_id": batch["batch_id"], "results": []}
    drain()
    assert [len(batch["items"]) for batch in partner.batches] == [40, 41]


def test_queries_do_not_grow_with_the_batch():
    drain()
    counts = []
    for placements in ("2", "40"):
        command("seed_demo", "--placements", placements)
        with CaptureQueriesContext(connection) as queries:
            assert drain().sent == int(placements)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_seed_demo_leaves_its_placements_waiting():
    assert command("seed_demo", "--placements", "11") == (0, {"placements": 11, "bookings": 33})
    assert command("process_outbox") == (0, {"sent": 11, "failed": 0, "dead": 0})


def test_seed_demo_refuses_real_advertisers():
    AdvertiserFactory()
    status, said = command("seed_demo", "--placements", "1")
    assert (status, Site.objects.count()) == (1, 0)
    assert "real advertisers" in said["errors"][0]
