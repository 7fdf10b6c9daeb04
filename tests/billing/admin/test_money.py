import pytest

from billing.invoicing.run import issue_month
from billing.ledger.balances import outstanding
from billing.ledger.payments import post_payment
from billing.models import Account, CreditNote, Payment, Receipt, Refund
from portal.models import Advertiser, Contract
from tests.billing.ledger.test_ledger import DAY, transfer
from tests.helpers.billing_factories import billable_contract, issued_invoice
from tests.helpers.factories import FIRST_DAY, AdvertiserFactory, UserFactory
from tests.helpers.pages import confirm, submit, url_of
from tests.portal.admin.test_pages import listed, queries_for

pytestmark = pytest.mark.django_db


@pytest.fixture
def invoice():
    return issued_invoice()


def entry_url(invoice):
    return f"{url_of(Payment, 'add')}?advertiser={invoice.advertiser_id}"


def test_a_short_transfer_sent_twice_is_booked_and_written_off_once(admin_client, invoice):
    page = admin_client.get(entry_url(invoice))
    typed = {"yen": "３２，５６０円", f"write_off_{invoice}": "on"}

    shown = confirm(admin_client, page, **typed)
    assert ("This writes off ¥440" in shown.text, Payment.objects.count()) == (True, 0)
    assert f"¥440 of {invoice} was written off" in confirm(admin_client, shown).text

    assert "already been booked" in confirm(admin_client, page, **typed).text
    assert "a different transfer" in confirm(admin_client, page, yen="5").text
    assert (Receipt.objects.get().total, CreditNote.objects.get().total) == (32_560, 440)
    assert outstanding(invoice) == 0


def test_a_shortfall_above_a_bank_fee_is_queried_until_it_is_ticked(admin_client, invoice):
    asked = submit(admin_client, entry_url(invoice), yen="3256", **{f"write_off_{invoice}": "on"})
    asked = confirm(admin_client, asked)
    assert "¥29,744 is more than a bank fee" in asked.text
    assert not Payment.objects.exists()

    confirm(admin_client, asked, write_off_seen="29744")
    assert CreditNote.objects.get().total == 29_744


def test_the_same_transfer_on_a_new_form_needs_a_tick(admin_client, invoice):
    submit(admin_client, entry_url(invoice), yen="33000")

    asked = submit(admin_client, entry_url(invoice), yen="33000")
    assert Payment.objects.count() == 1
    confirm(admin_client, asked, is_another="on")

    assert len(listed(admin_client, Payment, remainder="yes")) == 1
    assert "remainder to allocate" in admin_client.get("/admin/").text


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"yen": "33.5"}, "whole yen"),
        ({"yen": "33,00"}, "whole yen"),
        ({"yen": "0"}, "greater than or equal to 1"),
        ({"yen": "1", "received_on": "2099-01-01"}, "up to today"),
        ({"yen": "100", "share_INV-000001": "101"}, "¥1 more than"),
        ({"yen": "40000", "share_INV-000001": "33001"}, "at most ¥33,000"),
    ],
)
def test_a_bad_transfer_is_refused_with_its_cause(admin_client, invoice, typed, said):
    assert said in submit(admin_client, entry_url(invoice), **typed).text
    assert not Payment.objects.exists()


def test_an_amount_for_an_invoice_paid_meanwhile_is_not_sent_elsewhere(admin_client, invoice):
    page = admin_client.get(entry_url(invoice))
    transfer(invoice, 33_000)

    answer = confirm(admin_client, page, **{"yen": "500", f"share_{invoice}": "500"})

    assert "at most ¥0" in answer.text


def test_money_is_moved_to_another_invoice(admin_client, invoice):
    payment = transfer(invoice, 33_000)
    other = issued_invoice(advertiser=invoice.advertiser)

    typed = {f"share_{invoice}": "", f"share_{other}": "33,000"}
    submit(admin_client, url_of(payment, "allocate"), **typed)

    assert (outstanding(invoice), outstanding(other)) == (33_000, 0)


@pytest.mark.parametrize(
    ("method", "intent", "status"), [("bank", "", "succeeded"), ("card", "pi_1", "requested")]
)
def test_a_refund_sent_twice_is_made_once(admin_client, settings, invoice, method, intent, status):
    settings.STRIPE_SECRET_KEY, settings.STRIPE_WEBHOOK_SECRETS = "sk_test_sample", ["whsec_sample"]
    settings.STRIPE_API_BASE = "http://127.0.0.1:9"
    payment = post_payment(
        advertiser=invoice.advertiser,
        method=method,
        yen=900,
        received_on=DAY,
        by=None,
        payment_intent=intent,
    )
    page = admin_client.get(url_of(payment, "refund"))
    assert "left to refund" in confirm(admin_client, page, yen="901", reason="過入金").text

    for _twice in range(2):
        confirm(admin_client, page, yen="100", reason="過入金")

    refund = Refund.objects.get()
    assert (refund.yen, refund.status) == (100, status)
    assert "過入金" in admin_client.get(url_of(refund)).text


def test_each_page_needs_its_own_permission(client, invoice):
    payment = transfer(invoice, 100)
    reads = [url_of(Payment), url_of(payment), url_of(Account), url_of(Account.objects.get())]
    writes = [entry_url(invoice), url_of(payment, "allocate"), url_of(payment, "refund")]

    client.force_login(UserFactory(permissions=["portal.view_advertiser"]))
    assert {client.get(url).status_code for url in reads + writes} == {403}
    assert "32,900" not in client.get(url_of(invoice.advertiser)).text

    client.force_login(UserFactory(permissions=["billing.view_payment", "billing.view_invoice"]))
    assert {client.get(url).status_code for url in reads} == {200}
    assert {client.post(url).status_code for url in writes} == {403}

    client.force_login(UserFactory(permissions=["billing.add_payment"]))
    submit(client, entry_url(invoice), **{"yen": "5", f"write_off_{invoice}": "on"})
    assert (Payment.objects.count(), CreditNote.objects.count()) == (2, 0)


def test_the_lists_show_what_is_owed_at_a_cost_that_does_not_grow(admin_client):
    contract = billable_contract()
    first = issue_month(FIRST_DAY, by=None, today=FIRST_DAY)[0].invoice
    transfer(first, 100)
    lists = [Payment, Account, Contract, Advertiser]
    urls = [*map(url_of, [*lists, contract, first.advertiser, Account.objects.get()])]
    few = {url: queries_for(admin_client, url) for url in urls}

    transfer(issued_invoice(advertiser=first.advertiser), 200)
    transfer(issued_invoice(), 33_000)

    assert {url: queries_for(admin_client, url) for url in urls} == few
    assert listed(admin_client, Contract, billing="billed") == [contract]
    assert listed(admin_client, Account, standing="overdue") == [first.advertiser]
    assert listed(admin_client, Payment, q=first.number)[0].advertiser == first.advertiser


def test_the_ageing_list_puts_whoever_is_overdue_first(admin_client):
    AdvertiserFactory(code="0", name="0")
    late = issued_invoice()

    first, _ = admin_client.get(url_of(Account, "changelist")).context["cl"].result_list

    assert (first.pk, first.overdue) == (late.advertiser_id, late.total)
