"""The pages that void, correct or write off an invoice."""

from datetime import date

import pytest
from django.utils import timezone

from billing.invoicing.run import issue_month
from billing.ledger.payments import post_payment
from billing.models import CreditNote, Invoice
from tests.helpers.billing_factories import billable_contract


@pytest.mark.parametrize(
    ("step", "answers", "paid", "credited", "left_over"),
    [
        ("void", {}, 33_000, 33_000, True),
        ("correct", {"line_1": 1000}, 33_000, 1100, True),
        ("write-off", {"yen": 440}, 32_560, 440, False),
    ],
)
def test_a_credit_sent_twice_is_issued_once_and_names_money_left_over(
    admin_client, step, answers, paid, credited, left_over
):
    today = timezone.localdate()
    advertiser = billable_contract().advertiser
    issue_month(date(2026, 4, 1), by=None, today=today)
    invoice = Invoice.objects.get()
    post_payment(
        advertiser=advertiser,
        method="bank",
        yen=paid,
        received_on=today,
        by=None,
        meant_for=invoice,
    )
    url = f"/admin/billing/invoice/{invoice.pk}/{step}/"
    form = {"reason": "Agreed", "notes_seen": 0, **answers}

    page = admin_client.post(url, form, follow=True)
    admin_client.post(url, form)

    assert CreditNote.objects.get().total == credited
    assert f"was issued for ¥{credited:,}" in page.text
    assert ("is now left over" in page.text) == left_over
