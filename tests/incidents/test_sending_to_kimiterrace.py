"""The incidents, against the platform on which they happened. It deletes by absence."""

from collections import Counter

import pytest
from django.db import connection

from delivery.models import Confirmation, OutboxItem
from portal.booking import rebooking
from tests.helpers.delivering import command, drain, edit, items_of
from tests.helpers.factories import (
    ContractFactory,
    PlacementFactory,
    UserFactory,
    placement_on_loop,
)
from tests.helpers.kimiterrace import catch_up, ids, linked_schools
from tests.helpers.stand_in_rules import Reply
from tests.incidents.test_1_failed_lookup import LOOKUPS, FailingQuery

FAULTS = (
    "SET LOCAL statement_timeout = 1; SELECT pg_sleep(5)",
    "SELECT pg_terminate_backend(pg_backend_pid())",
)


@pytest.fixture
def schools(platform):
    return linked_schools(platform)


@pytest.mark.parametrize("fault", FAULTS, ids=["timeout", "lost connection"])
def test_1_no_failed_lookup_takes_a_school_down(platform, schools, fault):
    placement = placement_on_loop(schools)
    drain()
    for position, lookup in enumerate(LOOKUPS):
        edit(placement, seconds=20 + position)
        with connection.execute_wrapper(FailingQuery(position, fault=fault)):
            drain()
        item = items_of(placement).last()
        assert (item.state, item.reason) == ("failed", f"{lookup}_lookup_failed")
        assert len(platform.requests) == 1 + position

        assert catch_up().sent == 1
        assert [ad.seconds for ad in platform.ads.values()] == [20 + position] * 3

    with rebooking():
        placement.loop.schools.remove(schools[2])
    drain()
    assert platform.schools_playing(placement.pk) == ids(*schools[:2])


def test_2_a_contract_keeps_both_schools_even_where_the_last_request_wins(platform, schools):
    contract = ContractFactory()
    for school in schools[:2]:
        PlacementFactory(contract=contract, primary_school=school)
    drain()
    targets = [set(request["contract"]["targetV2SchoolIds"]) for request in platform.requests]
    assert targets == [ids(*schools[:2])] * 2
    assert platform.contracts[str(contract.pk)]["schools"] == ids(*schools[:2])


def test_4_a_missing_school_is_not_reported_as_a_conflict(platform, schools):
    missing, breaking = (PlacementFactory(primary_school=school) for school in schools[:2])
    platform.remove_school(schools[0].signage_id)
    platform.around = lambda body, store: Reply(409, {"error": "conflict"})
    drain()
    assert [items_of(each).get().reason for each in (missing, breaking)] == [
        "unknown_school",
        "conflict",
    ]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda answer: answer | {"applied": {"ads": 1}}, "wrong_ad_count"),
        (lambda answer: answer | {"applied": {}}, "unreadable_answer"),
        (lambda answer: Reply(200, b"<h1>Sign in</h1>"), "unreadable_answer"),
    ],
)
def test_5_a_200_counts_only_with_the_number_that_was_sent(platform, schools, spoil, reason):
    placement = placement_on_loop(schools)
    platform.around = lambda body, store: spoil(store().body)
    drain()
    item = items_of(placement).get()
    assert (item.state, item.reason) == ("failed", reason)
    assert not Confirmation.objects.filter(revision__gt=0).exists()


def test_5_the_drill(platform, schools, settings):
    settings.OUTBOX_RETRY_SECONDS = [0, 0]
    owner, contract = UserFactory(is_superuser=True), ContractFactory()
    with rebooking():
        made = PlacementFactory.create_batch(120, contract=contract, primary_school=schools[0])
    for_good, once = ({str(each.pk) for each in some} for some in (made[:8], made[8:20]))
    tries = Counter()

    def around(body, store):
        tries[placement := body["ads"][0]["portalPlacementId"]] += 1
        if placement in once and tries[placement] == 1:
            return Reply(502, {"error": "asset_unavailable"})
        return Reply(400, {"error": "asset_rejected"}) if placement in for_good else store()

    platform.around = around
    assert command("process_outbox") == (3, {"sent": 112, "failed": 0, "dead": 8})
    assert (tries.total(), len(platform.ads), platform.overlaps) == (132, 112, set())
    assert {item.key for item in OutboxItem.objects.dead()} == for_good
    assert command("reconcile_ads")[1]["findings"] == [
        {"kind": "dead_item", "key": key, "owner": owner.username} for key in sorted(for_good)
    ]
