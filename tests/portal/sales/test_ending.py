from datetime import date

import pytest
from django.db import connection

from billing.documents.issuing import NewLine
from billing.invoicing.credit_notes import credit_invoice
from billing.invoicing.run import issue_month
from billing.invoicing.schedule import final_bill
from billing.ledger.balances import contract_status
from billing.ledger.payments import post_payment
from portal.models import Booking, Contract, Placement
from portal.sales.contracts import CannotEndError, end_early
from tests.helpers.billing_factories import billable_contract
from tests.helpers.factories import FIRST_DAY, ContractFactory, PlacementFactory, placement_on_loop
from tests.helpers.pages import messages_of, submit, url_of

TODAY, JUNE_20 = date(2026, 6, 15), date(2026, 6, 20)


def states():
    return list(Placement.objects.order_by("starts_on", "ends_on").values_list("status", "ends_on"))


def billed(month):
    (result,) = issue_month(month, by=None, today=TODAY)
    return result.invoice


@pytest.mark.parametrize(
    ("take_down", "status", "live"), [(False, "confirmed", 4), (True, "ended", 0)]
)
def test_ending_cuts_short_what_runs_and_cancels_what_would_follow(take_down, status, live):
    contract = ContractFactory()
    PlacementFactory(contract=contract, ends_on=date(2026, 6, 18))
    placement_on_loop(contract=contract)
    PlacementFactory(contract=contract, starts_on=date(2026, 9, 1))

    ending = end_early(contract, last_day=JUNE_20, take_down=take_down, today=TODAY)

    connection.check_constraints()
    assert states() == [(status, date(2026, 6, 18)), (status, JUNE_20), ("cancelled", None)]
    assert (Booking.objects.live().count(), ending.ads) == (live, 5 if take_down else 4)


def test_a_day_that_has_passed_ends_it_at_once_even_past_an_ended_placement():
    contract = ContractFactory()
    PlacementFactory(contract=contract, status="ended", ends_on=date(2026, 6, 10))
    end_early(contract, last_day=date(2026, 5, 31), take_down=False, today=TODAY)
    connection.check_constraints()
    assert (Contract.objects.get().status, states()) == ("ended", [("ended", date(2026, 5, 31))])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"status": "draft"}, "Only an active"),
        ({"starts_on": date(2026, 7, 1)}, "before the contract's first day"),
        ({"ends_on": TODAY}, "renew it"),
    ],
)
def test_an_impossible_ending_is_refused(fields, words):
    with pytest.raises(CannotEndError, match=words):
        end_early(ContractFactory(**fields), last_day=JUNE_20, take_down=False, today=TODAY)


def test_only_what_was_shown_is_ended(admin_client):
    contract = PlacementFactory().contract
    url = url_of(contract, "end")
    seen = submit(admin_client, url, last_day="2026-06-20").context["ending"].fingerprint
    PlacementFactory(contract=contract)
    page = submit(admin_client, url, last_day="2026-06-20", seen=seen)
    assert "has changed since you were shown it" in page.text
    assert (page.context["ending"].ads, Contract.objects.get().ends_on) == (2, None)


def test_what_is_foreseen_is_what_is_then_billed():
    contract = billable_contract()
    billed(FIRST_DAY)
    foreseen = final_bill(contract, last_day=JUNE_20)
    end_early(contract, last_day=JUNE_20, take_down=False, today=TODAY)
    assert (foreseen.yen_to_bill, foreseen.overbilled) == (50_000, [])
    assert billed(date(2026, 7, 1)).lines.get().yen == 50_000


def test_days_billed_in_advance_are_shown_as_billed_too_much(admin_client):
    contract = billable_contract(billing_cycle=6)
    billed(FIRST_DAY)
    page = submit(admin_client, url_of(contract, "end"), last_day="2026-06-20")
    assert "Nothing more will be billed" in page.text
    assert "¥100,000" in page.text


def test_a_contract_that_was_only_credited_is_not_called_paid():
    contract = billable_contract()
    lines = [NewLine("値引", 30_000)]
    credit_invoice(billed(FIRST_DAY), lines=lines, reason="Goodwill", by=None, today=TODAY)
    assert contract_status(contract) == "credited"


def test_voiding_a_paid_invoice_says_what_money_is_left_over(admin_client):
    contract = billable_contract()
    invoice = billed(FIRST_DAY)
    paid = {"method": "bank", "yen": 33_000, "received_on": TODAY, "by": None}
    post_payment(advertiser=contract.advertiser, meant_for=invoice, **paid)
    page = submit(admin_client, url_of(invoice, "void"), reason="Ended")
    assert messages_of(page)[1].startswith("¥33,000 that was paid")
