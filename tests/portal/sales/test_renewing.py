from datetime import date

import pytest

from portal.booking import rebooking
from portal.models import Contract, Placement, Veto
from portal.sales.renewals import usual_terms
from portal.sales.swaps import plan_swap
from tests.helpers.factories import (
    ContractFactory,
    CreativeFactory,
    PlacementFactory,
    placement_on_loop,
)
from tests.helpers.pages import messages_of, submit, url_of

LAST_DAY = date(2027, 3, 31)


@pytest.mark.parametrize(
    ("first", "last", "next_last"),
    [
        ("2026-04-01", "2027-03-31", "2028-03-31"),
        ("2026-09-01", "2026-11-30", "2027-02-28"),
        ("2026-07-31", "2026-12-30", "2027-05-30"),
        ("2026-04-10", "2026-04-23", "2026-05-07"),
    ],
)
def test_the_usual_renewal_is_as_long_again(first, last, next_last):
    period = {"starts_on": date.fromisoformat(first), "ends_on": date.fromisoformat(last)}
    assert str(usual_terms(ContractFactory(**period)).ends_on) == next_last


def test_a_renewal_holds_what_ran_to_the_end_with_its_vetoes_and_last_creative(admin_client):
    contract = ContractFactory(code="C", ends_on=LAST_DAY, billing_cycle=3)
    contract.fees.create(starts_on=date(2026, 10, 1), monthly_yen=45_000)
    kept = placement_on_loop(contract=contract)
    PlacementFactory(contract=contract, ends_on=date(2026, 8, 31))
    PlacementFactory(contract=contract, status="cancelled")
    last = CreativeFactory(advertiser=contract.advertiser)
    plan_swap(Placement.objects.filter(pk=kept.pk), creative=last, day=LAST_DAY, by=None)
    with rebooking():
        Veto.objects.create(placement=kept, school=kept.primary_school, reason="Exams")

    submit(admin_client, url_of(contract, "renew"))

    new = Contract.objects.get(renews=contract)
    assert (new.code, new.status, new.billing_cycle) == ("C-202704", "draft", 3)
    assert new.fees.get().monthly_yen == 45_000
    copy = new.placements.get()
    assert (copy.code, copy.status, copy.creative) == ("C-202704-1", "held", last)
    assert copy.bookings.live().count() == 2


def test_the_new_terms_may_be_written_as_in_a_sheet(admin_client):
    contract = ContractFactory(ends_on=LAST_DAY)
    submit(
        admin_client, url_of(contract, "renew"), monthly_yen="¥40,000", starts_on="令和9年5月1日"
    )
    fee = Contract.objects.get(renews=contract).fees.get()
    assert (fee.starts_on, fee.monthly_yen) == (date(2027, 5, 1), 40_000)


def test_a_contract_is_renewed_once(admin_client):
    contract = ContractFactory(ends_on=LAST_DAY)
    submit(admin_client, url_of(contract, "renew"))
    again = admin_client.post(url_of(contract, "renew"), follow=True)
    assert "already been renewed" in messages_of(again)[0]
    assert Contract.objects.count() == 2


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"starts_on": "2027-03-31"}, "both would be billed"),
        ({"ends_on": "2027-01-01"}, "cannot be before the first day"),
        ({"code": "C"}, "already in use"),
    ],
)
def test_a_refused_renewal_says_why_and_makes_nothing(admin_client, typed, words):
    contract = ContractFactory(code="C", ends_on=LAST_DAY)
    assert words in submit(admin_client, url_of(contract, "renew"), **typed).text
    assert Contract.objects.count() == 1


def test_a_renewal_that_would_oversell_a_school_makes_nothing(transactional_db, admin_client):
    contract = ContractFactory(ends_on=date(2090, 3, 31))
    own = PlacementFactory(contract=contract, primary_school__rotation_seconds=10)
    rival = PlacementFactory(primary_school=own.primary_school, starts_on=date(2090, 4, 1))
    page = submit(admin_client, url_of(contract, "renew"), ends_on="2091-03-31")
    (refusal,) = page.context["form"].non_field_errors()
    assert own.primary_school.name in refusal
    assert rival.code in refusal
    assert not Contract.objects.filter(renews=contract).exists()
