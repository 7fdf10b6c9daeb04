from datetime import date

import pytest

from delivery.operations.daily import Day
from delivery.operations.daily_steps import swap_creatives
from portal.models import Placement, Swap
from portal.sales.swaps import cancel_swaps, plan_swap, swap_now
from tests.helpers.delivering import edit
from tests.helpers.factories import CreativeFactory, PlacementFactory
from tests.helpers.pages import choose, messages_of, run_action, url_of

JULY, AUGUST = date(2026, 7, 1), date(2026, 8, 1)


def another_creative(placement, **fields):
    return CreativeFactory(advertiser=placement.contract.advertiser, **fields)


def plan(placement, creative, day):
    plan_swap(Placement.objects.filter(pk=placement.pk), creative=creative, day=day, by=None)


def showing(placement):
    return Placement.objects.get(pk=placement.pk).creative


def test_a_swap_now_skips_what_it_does_not_fit(admin_client):
    own, foreign = PlacementFactory.create_batch(2)
    new = another_creative(own)
    report = messages_of(run_action(admin_client, "swap_creative", [own, foreign], creative=new.pk))
    assert (showing(own), showing(foreign)) == (new, foreign.creative)
    assert "another advertiser" in report[1]


def test_only_the_advertisers_usable_creatives_are_offered(admin_client):
    placement, foreign = PlacementFactory(), CreativeFactory()
    another_creative(placement, status="revoked", review_reason="Wrong price")
    form = choose(admin_client, "swap_creative", [placement]).context["form"]
    assert list(form.fields["creative"].queryset) == [placement.creative] != [foreign]


@pytest.mark.parametrize(
    ("status", "day", "words"),
    [
        ("submitted", "", "not approved yet"),
        ("approved", "2026-06-14", "That day has passed"),
        ("approved", "2026-08-02", "It ends before that day"),
    ],
)
def test_a_swap_that_cannot_work_says_why(admin_client, status, day, words):
    placement = PlacementFactory(ends_on=AUGUST)
    new = another_creative(placement, status=status)
    page = run_action(admin_client, "swap_creative", [placement], creative=new.pk, day=day)
    assert words in page.text
    assert (showing(placement), Swap.objects.count()) == (placement.creative, 0)


def test_a_planned_swap_is_made_on_its_day_and_once(admin_client):
    placement = PlacementFactory()
    new = another_creative(placement)
    run_action(admin_client, "swap_creative", [placement], creative=new.pk, day="2026-07-01")
    assert new.title in admin_client.get(url_of(placement)).text
    days = (date(2026, 6, 30), JULY, JULY)
    assert [swap_creatives(Day(today=day)).count for day in days] == [0, 1, 0]
    assert showing(placement) == new


def test_after_missed_days_the_latest_swap_wins():
    placement = PlacementFactory()
    earlier, later = another_creative(placement), another_creative(placement)
    plan(placement, later, AUGUST)
    plan(placement, earlier, JULY)
    swap_creatives(Day(today=AUGUST))
    assert (showing(placement), Swap.objects.count()) == (later, 0)


def test_a_swap_to_an_unapproved_creative_waits_and_calls_for_a_person():
    placement = PlacementFactory()
    new = another_creative(placement, status="submitted")
    plan(placement, new, JULY)
    done = swap_creatives(Day(today=JULY))
    assert (done.status, showing(placement)) == ("attention", placement.creative)
    assert placement.code in done.detail
    edit(new, status="approved")
    assert (swap_creatives(Day(today=AUGUST)).status, showing(placement)) == ("ok", new)


def test_planned_swaps_can_be_cancelled(admin_client):
    planned, plain = PlacementFactory.create_batch(2)
    plan(planned, another_creative(planned), JULY)
    report = messages_of(run_action(admin_client, "cancel_swaps", [planned, plain]))
    assert (report[0], Swap.objects.count()) == ("Done: 1. Skipped: 1.", 0)


def test_placements_chosen_by_their_swaps_are_counted_once_each():
    placement = PlacementFactory()
    creative = CreativeFactory(advertiser=placement.contract.advertiser)
    days = [date(2031, 1, day) for day in (1, 2, 3)]
    for day in days[:2]:
        placement.swaps.create(creative=creative, due_on=day)
    chosen = Placement.objects.filter(swaps__creative=creative)

    assert plan_swap(chosen, creative=creative, day=days[2], by=None).done == [placement]
    assert cancel_swaps(chosen).done == [placement]


def test_swapping_to_the_creative_that_it_has_is_not_called_done():
    placement = PlacementFactory()
    assert swap_now(Placement.objects.all(), creative=placement.creative).done == []
