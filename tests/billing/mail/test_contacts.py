"""An advertiser's contacts who get invoices."""

from datetime import date, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from billing.invoicing.run import issue_month
from billing.mail.reminding import send_reminders
from billing.models import Invoice, Issuer
from portal.models import Contact
from tests.helpers.billing_factories import BillableAdvertiserFactory, billable_contract
from tests.helpers.delivering import drain

pytestmark = pytest.mark.usefixtures("transactional_db")

APRIL = date(2026, 4, 1)


def customer(name, *, billing_email=""):
    advertiser = BillableAdvertiserFactory(billing_email=billing_email)
    for role in ("gets_invoices", "gets_reports"):
        email = f"{name}-{role.removeprefix('gets_')}@example.com"
        Contact.objects.create(advertiser=advertiser, name="見本", email=email, **{role: True})
    billable_contract(advertiser=advertiser)


def remind():
    today = Invoice.objects.latest("due_on").due_on + timedelta(days=5)
    Issuer.objects.update(bank_known_through=today)
    return send_reminders(today=today)


def test_invoices_and_reminders_reach_them_and_no_other_contact(smtp):
    customer("only")
    customer("both", billing_email="both@example.com")
    customer("same", billing_email="SAME-invoices@example.com")
    issue_month(APRIL, by=None, today=APRIL)
    assert remind() == 3
    drain()
    for subject in ("請求書のご送付", "お支払いのご確認"):
        assert sorted(message["To"] for message in smtp.with_subject(subject)) == [
            "SAME-invoices@example.com",
            "both-invoices@example.com",
            "both@example.com",
            "only-invoices@example.com",
        ]


def test_they_cost_no_query_for_each_customer(role_client):
    for name in "abc":
        customer(name)
    accountant = role_client("accounting")
    with CaptureQueriesContext(connection) as queries:
        page = accountant.get(reverse("admin:billing_invoice_issue_month"), {"month": "2026-04"})
        issue_month(APRIL, by=None, today=APRIL)
        assert remind() == 3
        alone = [each for each in queries if 'FROM "portal_contact"' in each["sql"]]
    assert "a-invoices@example.com" in page.text
    assert len(alone) == 1  # For all the reminders.
