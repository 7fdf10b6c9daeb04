from datetime import date

import pytest
from django.urls import reverse
from django.utils.html import strip_tags

from billing.documents.issuing import NewLine
from billing.invoicing.credit_notes import credit_invoice, void_invoice
from billing.ledger.balances import InvoiceStatus, outstanding
from billing.ledger.payments import post_payment
from billing.models import Charge, CreditNote, Invoice, Issuer
from portal.models import Advertiser, Contract
from tests.helpers.billing_factories import (
    BillableAdvertiserFactory,
    IssuerFactory,
    billable_contract,
    issued_invoice,
)
from tests.helpers.factories import FIRST_DAY, UserFactory
from tests.helpers.pages import confirm, messages_of, submit, url_of
from tests.portal.admin.test_pages import listed, queries_for

pytestmark = pytest.mark.django_db

WHY = {"reason": "訂正", "by": None, "today": FIRST_DAY}


def april():
    return reverse("admin:billing_invoice_issue_month", query={"month": "2026-04"})


def pay(invoice, yen):
    post_payment(
        advertiser=invoice.advertiser,
        method="bank",
        yen=yen,
        received_on=FIRST_DAY,
        by=None,
        meant_for=invoice,
    )


def test_a_month_is_previewed_then_issued_once(admin_client, admin_user):
    billable_contract(advertiser=BillableAdvertiserFactory(name="<b>見本"))
    held = billable_contract(advertiser=BillableAdvertiserFactory(billing_email="")).advertiser

    preview = admin_client.get(april())
    assert "Issue April 2026: 1 for ¥33,000" in strip_tags(preview.text)
    assert "<b>見本" not in preview.text
    assert not Invoice.objects.exists()

    issued, named = messages_of(confirm(admin_client, preview))
    confirm(admin_client, preview)

    assert (issued, held.code in named) == ("Invoices issued: 1, for ¥33,000.", True)
    assert Invoice.objects.get().created_by == admin_user


def test_only_what_was_previewed_is_issued(admin_client):
    contract = billable_contract()
    preview = admin_client.get(april())
    contract.fees.update(monthly_yen=99)

    assert "changed since the preview" in messages_of(confirm(admin_client, preview))[0]
    assert not Invoice.objects.exists()


def test_a_long_run_goes_on_over_several_requests(admin_client, monkeypatch):
    monkeypatch.setattr("billing.admin.issue_month.SECONDS_PER_REQUEST", 0)
    billable_contract()
    billable_contract()

    rest = submit(admin_client, april())
    assert "more to issue" in messages_of(rest)[0]

    assert confirm(admin_client, rest).context["cl"].result_count == 2


def test_the_preview_says_what_is_missing_or_mistyped(admin_client):
    assert "Nothing can be issued yet" in admin_client.get(april()).text
    IssuerFactory(registration_number="")
    assert "not qualified invoices" in admin_client.get(april()).text
    assert "is not a month" in admin_client.get(april() + "x").text


def test_a_viewer_is_offered_and_allowed_neither_issuing_nor_crediting(client):
    invoice = issued_invoice()
    client.force_login(UserFactory(permissions=["billing.view_invoice"]))
    urls = [april(), *(url_of(invoice, step) for step in ("void", "correct", "write_off"))]

    pages = client.get(url_of(invoice)).text + client.get(url_of(Invoice)).text

    assert invoice.number in pages
    assert not [url for url in urls if url.partition("?")[0] in pages]
    assert {ask(url).status_code for url in urls for ask in (client.get, client.post)} == {403}


@pytest.mark.parametrize(
    ("step", "typed", "owed"),
    [
        ("void", {}, 0),
        ("correct", {"line_1": "1,000"}, 31_900),
        ("write_off", {"yen": "４４０円"}, 32_560),
    ],
)
def test_a_credit_sent_twice_is_issued_once(admin_client, step, typed, owed):
    invoice = issued_invoice()
    page, other_tab = (admin_client.get(url_of(invoice, step)) for _ in range(2))

    done = confirm(admin_client, page, reason="訂正", **typed)
    again = confirm(admin_client, other_tab, reason="訂正", **typed)

    assert "RET-000001" in messages_of(done)[0]
    assert "after this page was opened" in again.text
    assert outstanding(invoice) == owed
    assert invoice.number in admin_client.get(url_of(CreditNote.objects.get())).text


def test_a_refused_credit_keeps_what_was_typed(admin_client):
    page = submit(admin_client, url_of(issued_invoice(), "write_off"), yen=33_001, reason="手数料")

    assert "¥33,000 is owed" in page.text
    assert 'value="手数料"' in page.text


def test_each_status_filter_finds_the_invoices_with_that_badge(admin_client):
    made = {status: issued_invoice(due_on=date(2099, 1, 1)) for status in InvoiceStatus.values[:2]}
    late = {"issued_on": date(2020, 1, 1)}
    made |= {status: issued_invoice(**late) for status in InvoiceStatus.values[2:]}
    pay(made["part_paid"], 1)
    pay(made["paid"], 33_000)
    credit_invoice(made["credited"], lines=[NewLine("値引", 30_000)], **WHY)
    void_invoice(made["void"], **WHY)

    for status, invoice in made.items():
        assert listed(admin_client, Invoice, status=status) == [invoice]
        assert f">{InvoiceStatus(status).label}</span>" in admin_client.get(url_of(invoice)).text


def test_pages_cost_the_same_queries_whatever_their_length(admin_client):
    def grow():
        advertiser = billable_contract().advertiser
        Charge.objects.create(advertiser=advertiser, description="x", yen=1, charged_on=FIRST_DAY)
        issued_invoice()
        pay(invoice, 1)
        credit_invoice(invoice, lines=[NewLine("値引", 1)], **WHY)

    invoice = issued_invoice()
    urls = [*map(url_of, (Invoice, CreditNote, Charge, invoice)), april()]
    grow()
    few = {url: queries_for(admin_client, url) for url in urls}
    grow()
    grow()

    assert {url: queries_for(admin_client, url) for url in urls} == few


@pytest.mark.parametrize(
    ("typed", "refusal"),
    [
        ({"registration_number": "T1234567890123"}, "not a registration number"),
        ({"registration_number": "5835678256246"}, "T and 13 digits."),
        ({"name": "掲示😀"}, "U+1F600"),
    ],
)
def test_the_issuers_details_are_checked(admin_client, typed, refusal):
    page = submit(admin_client, url_of(IssuerFactory()), **typed)

    assert refusal in str(page.context["errors"])


def test_the_issuer_is_entered_once_with_its_number_as_pasted(admin_client):
    details = {
        "name": "見本",
        "address": "見本町",
        "email": "a@example.com",
        "bank_account": "見本",
    }

    submit(
        admin_client, url_of(Issuer, "add"), registration_number="ｔ５-8356-7825-6246 ", **details
    )

    assert Issuer.objects.get().registration_number == "T5835678256246"
    assert admin_client.get(url_of(Issuer, "add")).status_code == 403


def test_billing_details_terms_and_charges_entered_in_the_admin_are_billed(admin_client):
    contract = billable_contract()
    submit(admin_client, url_of(contract.advertiser), billing_name="請求先", billing_contact="総務")
    submit(admin_client, url_of(contract), billing_cycle=3)
    typed = {"description": "値引", "yen": -1, "charged_on": "2026-04-30"}
    submit(admin_client, url_of(Charge, "add"), advertiser=contract.advertiser_id, **typed)

    submit(admin_client, april())

    invoice = Invoice.objects.get()
    assert (invoice.recipient["name"], invoice.subtotal) == ("請求先", 89_999)
    assert admin_client.post(url_of(Charge.objects.get())).status_code == 403
    assert listed(admin_client, Advertiser, q="請求先") == [contract.advertiser]
    assert listed(admin_client, Contract, billing_cycle__exact=3) == [contract]


@pytest.mark.parametrize(
    ("settle", "said", "still_offered"),
    [
        (lambda invoice: pay(invoice, 33_000), "nothing to write off", ["void", "correct"]),
        (lambda invoice: void_invoice(invoice, **WHY), "already void", []),
        (
            lambda invoice: credit_invoice(invoice, lines=[NewLine("値引", 30_000)], **WHY),
            "already been credited in full",
            [],
        ),
    ],
)
def test_a_credit_that_cannot_be_issued_says_why_in_place_of_its_form(
    admin_client, settle, said, still_offered
):
    invoice = issued_invoice()
    settle(invoice)

    steps = ("void", "correct", "write_off")
    pages = {step: admin_client.get(url_of(invoice, step)).text for step in steps}

    assert [step for step in steps if 'name="reason"' in pages[step]] == still_offered
    assert [step for step in steps if said not in pages[step]] == still_offered


def test_a_write_off_above_a_bank_fee_needs_a_tick(admin_client):
    asked = submit(admin_client, url_of(issued_invoice(), "write_off"), yen=4_400, reason="手数料")
    assert "¥4,400 is more than a bank fee" in asked.text
    confirm(admin_client, asked, is_no_fee="on")
    assert CreditNote.objects.get().total == 4_400
