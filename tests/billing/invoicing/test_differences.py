"""Billed against agreed, and the money that a void leaves behind."""

from datetime import date

import pytest
from django.db import IntegrityError, transaction

from billing.documents.issuing import NewLine, issue_document
from billing.invoicing.charged import differences_of
from billing.invoicing.credit_notes import CreditRefusedError, credit_invoice, void_invoice
from billing.invoicing.settling import settle_differences
from billing.ledger.balances import advertiser_balance, outstanding
from billing.mail.letters import covering_letter
from billing.models import Charge, CreditNote
from delivery.models import Finding
from delivery.reconciliation.resolving import accept
from delivery.reconciliation.runs import reconcile
from portal.console.display import price_of
from portal.sales.contracts import end_early
from tests.billing.invoicing.test_run import repriced_in
from tests.billing.invoicing.test_terms import APRIL, YEAR, issue
from tests.billing.ledger.test_ledger import transfer
from tests.helpers.billing_factories import (
    BillableAdvertiserFactory,
    billable_contract,
    issued_invoice,
)
from tests.helpers.delivering import edit
from tests.helpers.factories import UserFactory
from tests.helpers.pages import form_values, messages_of, url_of

pytestmark = pytest.mark.django_db

MAY = date(2026, 5, 1)
WHY = {"reason": "訂正", "by": None, "today": MAY}


def found():
    assert reconcile("payments").error == ""
    return Finding.objects.open().filter(kind="billed_differently")


@pytest.fixture
def extended():
    contract = billable_contract(ends_on=date(2026, 4, 15))
    issue(APRIL)
    edit(contract, ends_on=date(2026, 5, 31))
    return contract


def test_an_extension_is_a_finding_until_the_charge_that_it_offers_is_made(extended, role_client):
    accounting = role_client("accounting")
    issue(MAY)
    tabs = [accounting.get(url_of(found().get())) for _ in range(2)]
    assert "Add ¥15,000 to the next invoice" in tabs[0].text

    first, second = (
        messages_of(accounting.post(url_of(extended, "settle"), form_values(tab), follow=True))[0]
        for tab in tabs
    )
    assert ("¥15,000 goes on the next" in first, "billed as agreed" in second) == (True, True)
    assert not found()
    Charge.objects.get().delete()
    assert found()


def test_a_difference_that_was_settled_another_way_is_warned_of_no_more(extended):
    assert repriced_in(MAY) == [(APRIL, 15_000, 30_000)]
    accept(found(), by=UserFactory(), reason="Billed by hand")
    assert repriced_in(MAY) == []


def test_a_void_takes_a_waiting_difference_with_it(extended):
    settle_differences(extended, by=None, today=MAY)
    void_invoice(extended.billed_months.get().invoice, **WHY)
    assert issue(APRIL)[0].subtotal == 30_000
    assert differences_of(extended) == []


def test_an_early_end_is_credited_and_taking_it_back_is_charged():
    contract = billable_contract(billing_cycle=12, **YEAR)
    issue(APRIL)
    end_early(contract, last_day=date(2026, 9, 30), take_down=False, today=MAY)
    [note] = settle_differences(contract, by=None, today=MAY)
    assert (note.subtotal, differences_of(contract)) == (250_000, [])

    edit(contract, ends_on=YEAR["ends_on"])
    assert sum(each.yen for each in differences_of(contract)) == 250_000


def test_a_correction_by_hand_settles_an_excess_and_is_no_debt():
    contract = billable_contract()
    [invoice] = issue(APRIL)
    credit_invoice(invoice, lines=[NewLine.like(invoice.lines.get(), yen=20_000)], **WHY)
    assert differences_of(contract) == []
    contract.fees.update(monthly_yen=4_000)
    assert [each.yen for each in differences_of(contract)] == [-6_000]


def test_the_database_refuses_to_credit_a_line_past_its_amount():
    invoice = issued_invoice(lines=[NewLine("制作費", 12_345), NewLine("掲載料", 50_000)])
    in_full = [NewLine.like(invoice.lines.first(), yen=12_345)]
    credit_invoice(invoice, lines=in_full, **WHY)

    with pytest.raises(CreditRefusedError, match="more of “制作費” than it charged"):
        credit_invoice(invoice, lines=in_full, **WHY)
    note = CreditNote(original=invoice, purpose="correction", reason="訂正")
    with pytest.raises(IntegrityError, match="line_credited"), transaction.atomic():
        issue_document(
            note,
            advertiser=invoice.advertiser,
            lines=[NewLine("制作費", 1)],
            issued_on=MAY,
            by=None,
        )


@pytest.mark.parametrize("order", ["paid, voided", "paid a fee short, voided", "voided, paid"])
def test_money_carries_over_to_the_replacement_before_its_mail_goes(order):
    contract = billable_contract()
    [first] = issue(APRIL)
    if order == "paid, voided":
        transfer(first, 33_000)
    elif order.startswith("paid"):
        transfer(first, 32_560, write_off_rest=[first])
    void_invoice(first, **WHY)
    if order == "voided, paid":
        transfer(first, 33_000)

    [second] = issue(APRIL)

    assert (outstanding(second), advertiser_balance(contract.advertiser)) == (0, 0)
    assert "残額はございません" in covering_letter(second)[1]


def billed_in_all(contract):
    return advertiser_balance(contract.advertiser) * 10 // 11


def test_a_month_stays_with_the_payer_that_it_was_billed_to():
    contract = billable_contract()
    issue(APRIL)
    edit(contract, billed_to=BillableAdvertiserFactory(), commission=20)
    assert (differences_of(contract), issue(MAY)[0].subtotal) == ([], 24_000)
    edit(contract, billed_to=None, commission=None)
    assert differences_of(contract) == []


def test_a_difference_that_is_on_another_invoice_is_not_billed_again_after_a_void(extended):
    settle_differences(extended, by=None, today=MAY)
    issue(MAY)
    void_invoice(extended.billed_months.get(month=APRIL).invoice, **WHY)
    issue(MAY)
    assert (billed_in_all(extended), differences_of(extended)) == (60_000, [])


def test_an_accepted_month_is_left_out_when_another_is_settled(extended):
    accept(found(), by=UserFactory(), reason="Billed by hand")
    issue(MAY)
    extended.fees.create(starts_on=MAY, monthly_yen=31_000)
    [charge] = settle_differences(extended, by=None, today=MAY)
    assert charge.yen == 1_000
    with pytest.raises(IntegrityError, match="settling_charge_kept"), transaction.atomic():
        Charge.objects.update(yen=100)


@pytest.mark.parametrize("is_invoiced", [False, True])
def test_a_mistyped_fee_that_was_settled_can_be_settled_back(is_invoiced):
    contract = billable_contract(ends_on=date(2026, 4, 30))
    issue(APRIL)
    contract.fees.update(monthly_yen=300_000)
    settle_differences(contract, by=None, today=MAY)
    if is_invoiced:
        issue(MAY)
    contract.fees.update(monthly_yen=30_000)
    settle_differences(contract, by=None, today=MAY)
    assert (issue(MAY), billed_in_all(contract), differences_of(contract)) == ([], 30_000, [])


def test_an_extended_total_price_is_billed_only_once():
    contract = billable_contract(billing_cycle=12, **YEAR)
    issue(APRIL)
    edit(contract, ends_on=date(2027, 6, 30))
    assert issue(date(2027, 4, 1)) == [None]
    settle_differences(contract, by=None, today=MAY)
    issue(date(2027, 4, 1))
    assert billed_in_all(contract) == 500_000


def test_a_total_price_is_not_shown_as_todays_after_an_early_end(db):
    contract = billable_contract(total_yen=600_000, ends_on=date(2027, 3, 31))
    assert price_of(contract) == "¥600,000 in all"

    end_early(contract, last_day=date(2027, 1, 31), take_down=False, today=MAY)

    contract.refresh_from_db()
    assert price_of(contract) == "¥600,000 in all as first agreed, before it was ended early"
