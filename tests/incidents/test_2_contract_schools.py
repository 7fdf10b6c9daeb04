"""Incident 2: each delivery wrote its schools over the contract's, so one was always missing."""

from functools import partial
from uuid import UUID

import pytest
from django.core.management import call_command
from django.utils import timezone

from billing.plays.reports.figures import read_report
from portal.models import Placement
from tests.helpers.concurrency import in_background, run_together, uncommitted, wait_until_blocked
from tests.helpers.factories import ContractFactory, PlacementFactory
from tests.helpers.play_counts import played
from tests.helpers.wire import (
    contract_schools,
    deliver,
    make_item,
    make_takedown,
    outcomes,
    read_ledger,
    register,
    shown_at,
)

AT_A, AT_B = str(UUID(int=1)), str(UUID(int=2))


def test_a_contract_sold_at_two_schools_keeps_both_through_every_send(transactional_db):
    contract = ContractFactory()
    at_a = PlacementFactory(contract=contract)
    call_command("process_outbox")
    at_b = PlacementFactory(contract=contract)
    call_command("process_outbox")
    both = sorted(str(placement.primary_school.signage_id) for placement in (at_a, at_b))
    assert contract_schools(contract.pk) == both

    Placement.objects.filter(pk=at_b.pk).update(seconds=10)
    call_command("process_outbox")
    assert read_ledger()["total"] == {"count": 2, "seconds": 17}
    assert contract_schools(contract.pk) == both

    for placement in (at_a, at_b):
        played(placement.pk, placement.primary_school.signage_id, contract.starts_on, 5)
    report = read_report(contract.advertiser, month=contract.starts_on, now=timezone.now())
    assert [(each.targeted, each.live) for each in report.contracts] == [(2, 2)]
    assert (report.schools_played, report.totals.plays) == (2, 10)


def test_a_then_b_gives_both_and_b_again_still_gives_two(db):
    a, b = register(2)
    deliver(make_item([a], placement=AT_A))
    deliver(make_item([b], placement=AT_B))
    assert contract_schools() == [a, b]

    again = make_item([b], placement=AT_B, revision=2, contract={"version": 2})
    assert outcomes(again) == ["accepted"]
    assert contract_schools() == [a, b]
    assert [row["contractSchoolCount"] for row in read_ledger()["rows"]] == [2, 2]


def test_an_item_with_an_older_contract_still_adds_its_school(db):
    a, b = register(2)
    deliver(make_item([a], placement=AT_A, contract={"version": 2}))
    deliver(make_item([b], placement=AT_B, contract={"version": 1}))
    assert contract_schools() == [a, b]


@pytest.mark.parametrize("contract_is_known", [False, True])
def test_b_arriving_before_a_has_committed_gives_both(transactional_db, contract_is_known):
    a, b = register(2)
    if contract_is_known:
        deliver(make_item([b], placement=AT_B))
    with uncommitted(lambda: deliver(make_item([a], placement=AT_A))):
        second = in_background(lambda: outcomes(make_item([b], placement=AT_B, revision=2)))
        wait_until_blocked()
    assert second.result() == ["accepted"]
    assert contract_schools() == [a, b]


def test_six_connections_at_once_lose_no_school(transactional_db):
    schools = register(6)
    items = [make_item([school], placement=str(UUID(int=n))) for n, school in enumerate(schools)]
    assert run_together(*[partial(outcomes, item) for item in items]) == [["accepted"]] * 6
    assert contract_schools() == schools


def test_the_set_never_shrinks_and_the_ad_rows_say_where_ads_show_now(db):
    a, b, c = register(3)
    deliver(make_item([a], placement=AT_A), make_item([b], placement=AT_B))
    deliver(
        make_takedown([a], placement=AT_A, revision=2),
        make_item([c], placement=AT_B, revision=2, removed=[b]),
    )
    assert contract_schools() == [a, b, c]
    assert (shown_at(AT_A), shown_at(AT_B)) == ([], [c])
