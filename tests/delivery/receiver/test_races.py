"""Batches that overlap, on real connections."""

from functools import partial
from uuid import UUID

import pytest
from django.db import connection, transaction

from delivery.receiver import deliveries
from delivery.receiver.models import AdvertiserRecord, ContractRecord, PlacementRecord, Site
from tests.helpers.concurrency import in_background, run_together, uncommitted, wait_until_blocked
from tests.helpers.wire import (
    COMPANY,
    CONTRACT,
    contract_schools,
    deliver,
    make_item,
    new_id,
    outcomes,
    read_ledger,
    register,
    shown_at,
)

pytestmark = pytest.mark.django_db(transaction=True)


def placement_on(stripe, number=1):
    """Placements on different stripes share no advisory lock, so their batches really overlap."""
    return str(UUID(int=number * deliveries.STRIPES + stripe))


def arriving_during(first, second):
    """The outcome of an item that arrives while another is applied but not yet committed."""
    with uncommitted(lambda: deliver(first)):
        overlapping = in_background(lambda: outcomes(second))
        wait_until_blocked()
    return overlapping.result()[0]


@pytest.mark.parametrize(("first", "second", "outcome"), [(2, 1, "duplicate"), (1, 2, "accepted")])
def test_the_highest_revision_wins_whichever_comes_first(schools, first, second, outcome):
    items = [make_item([schools[n]], revision=n, removed=schools) for n in (first, second)]
    assert arriving_during(*items) == outcome
    assert shown_at() == [schools[2]]
    assert PlacementRecord.objects.get().revision == 2


def test_a_short_item_is_judged_against_the_batch_that_it_waited_for(schools):
    short = make_item(schools[:1], revision=2)
    assert arriving_during(make_item(schools), short) == "incomplete_targets"
    assert shown_at() == schools


def test_copies_of_an_item_at_once_are_applied_once(schools):
    results = run_together(*[partial(outcomes, make_item(schools))] * 4)
    assert sorted(results) == [["accepted"], ["duplicate"], ["duplicate"], ["duplicate"]]
    assert shown_at() == schools


def test_a_paused_advertiser_stays_paused_when_an_older_item_overlaps(schools):
    pause = {"version": 2, "status": "paused"}
    pausing = make_item(schools, placement=placement_on(0), advertiser=pause)
    assert arriving_during(pausing, make_item(schools, placement=placement_on(1))) == "accepted"
    assert [row["advertiserStatus"] for row in read_ledger()["rows"]] == ["paused"] * 6


@pytest.mark.parametrize("model", [AdvertiserRecord, ContractRecord])
def test_batches_that_share_contracts_in_opposite_order_do_not_deadlock(schools, caplog, model):
    shared = sorted(new_id() for _ in range(5))

    def batch(stripe, *, ids):
        # Where contracts are the test, advertisers differ: their locks would line the batches up.
        return [
            make_item(
                [schools[stripe]],
                placement=placement_on(stripe, number),
                advertiser={"portalCompanyId": each if model is AdvertiserRecord else new_id()},
                contract={"portalContractId": each},
            )
            for number, each in enumerate(ids)
        ]

    deliver(*batch(2, ids=shared))
    # With the middle row held, batches that wrote in the order sent would each stop half way.
    with uncommitted(lambda: model.objects.select_for_update().get(id=shared[2])):
        forwards = in_background(lambda: outcomes(*batch(0, ids=shared)))
        backwards = in_background(lambda: outcomes(*batch(1, ids=shared[::-1])))
        wait_until_blocked(2)
    assert forwards.result() == backwards.result() == ["accepted"] * 5
    assert "40P01" not in caplog.text
    assert all(contract_schools(contract) == schools for contract in shared)


def test_a_deadlock_with_another_writer_does_not_reach_the_caller(schools, caplog):
    deliver(make_item(schools))
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL deadlock_timeout = '1min'")  # So that the batch is the victim.
        ContractRecord.objects.select_for_update().get(id=CONTRACT)
        batch = in_background(lambda: outcomes(make_item(schools, revision=2)))
        wait_until_blocked()
        AdvertiserRecord.objects.select_for_update().get(id=COMPANY)
    assert batch.result() == ["accepted"]
    assert "40P01" in caplog.text


def test_an_item_that_waits_too_long_is_busy_and_can_be_sent_again(schools, monkeypatch):
    monkeypatch.setattr(deliveries, "LOCK_WAIT", "50ms")
    with uncommitted(lambda: deliver(make_item(schools))):
        [result] = deliver(make_item(schools, revision=2))
    assert (result["status"], result["reason"], result["retryable"]) == ("rejected", "busy", True)
    assert outcomes(make_item(schools, revision=2)) == ["accepted"]


def test_the_same_schools_can_be_registered_from_several_connections():
    first, *others = run_together(*[partial(register, 200)] * 3)
    assert others == [first, first]
    assert Site.objects.count() == 200
