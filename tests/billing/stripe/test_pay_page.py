from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from billing.invoicing.credit_notes import void_invoice
from billing.ledger.balances import outstanding
from billing.ledger.payments import post_payment
from billing.mail.letters import covering_letter
from billing.models import CheckoutSession, Issuer
from tests.helpers.billing_factories import BillableAdvertiserFactory, issued_invoice
from tests.helpers.delivering import drain
from tests.helpers.paying import TOTAL, come_back, open_session, pay_path, payments_and_receipts

BUTTON = "カードで支払う"
THANKS = "お支払いを確認いたしました"


@pytest.fixture
def invoice(db):
    return issued_invoice()


def transfer(invoice, yen):
    post_payment(
        advertiser=invoice.advertiser,
        method="bank",
        yen=yen,
        received_on=invoice.issued_on,
        by=None,
        meant_for=invoice,
    )


def test_looking_at_the_page_opens_nothing_at_stripe(stripe, client, db):
    invoice = issued_invoice(advertiser=BillableAdvertiserFactory(name="<b>髙橋</b>"))
    response = client.get(pay_path(invoice))
    for text in (BUTTON, "¥33,000", invoice.number, "&lt;b&gt;髙橋", "サンプル銀行"):
        assert text in response.text
    assert "no-store" in response["Cache-Control"]
    assert stripe.requests == []


def test_the_form_needs_its_csrf_token_and_nothing_else(stripe, invoice):
    client = Client(enforce_csrf_checks=True)
    assert client.post(pay_path(invoice)).status_code == 403
    token = client.get(pay_path(invoice)).context["csrf_token"]
    response = client.post(pay_path(invoice), {"csrfmiddlewaretoken": str(token)})
    assert response["Location"].startswith(stripe.url)


def test_an_invoice_is_not_found_by_its_number_or_id(client, invoice):
    for guess in (invoice.number, invoice.pk, invoice.pay_token[:-1]):
        assert client.get(f"/billing/pay/{guess}").status_code == 404
        assert client.get(f"/billing/pay/{guess}/done").status_code == 404


def test_checkout_is_for_what_is_still_owed_and_sends_no_receipt_of_its_own(stripe, invoice):
    transfer(invoice, 3_000)
    session = open_session(invoice)
    asked = stripe.session_parameters[session]
    assert stripe.sessions[session]["amount_total"] == 30_000
    assert asked["payment_intent_data"]["metadata"]["keiji_invoice"] == str(invoice.pk)
    assert "receipt_email" not in asked["payment_intent_data"]


def test_pressing_twice_leads_to_the_same_session(stripe, invoice):
    assert open_session(invoice) == open_session(invoice)


def test_a_session_for_an_outdated_amount_is_expired(stripe, invoice):
    older = open_session(invoice)
    transfer(invoice, 3_000)
    assert stripe.sessions[open_session(invoice)]["amount_total"] == 30_000
    assert stripe.sessions[older]["status"] == "expired"


def test_no_second_session_opens_while_an_outdated_one_can_be_paid(stripe, client, invoice):
    older = open_session(invoice)
    transfer(invoice, 3_000)
    stripe.faults = [500] * 5
    client.post(pay_path(invoice))
    assert {name: each["status"] for name, each in stripe.sessions.items()} == {older: "open"}


@pytest.mark.parametrize("fate", ["nearly over", "expired", "unknown"])
def test_a_session_that_cannot_be_used_is_replaced(stripe, invoice, fate):
    older = open_session(invoice)
    if fate == "nearly over":
        CheckoutSession.objects.update(expires_at=timezone.now() + timedelta(minutes=1))
    else:
        (stripe.expire if fate == "expired" else stripe.sessions.pop)(older)
    assert stripe.sessions[open_session(invoice)]["status"] == "open"
    assert CheckoutSession.objects.get(stripe_id=older).status == "closed"


def test_no_one_is_sent_to_pay_again_because_the_webhook_is_late(stripe, client, invoice):
    stripe.pay(open_session(invoice))
    assert THANKS in client.post(pay_path(invoice), follow=True).text
    assert (len(stripe.sessions), payments_and_receipts()) == (1, (1, 1))


def test_coming_back_without_paying_pays_nothing(stripe, invoice):
    for session in (open_session(invoice), "cs_made_up", "\0"):
        assert THANKS not in come_back(invoice, session).text
    assert outstanding(invoice) == TOTAL


def test_coming_back_while_stripe_is_down_does_not_invite_a_second_payment(stripe, invoice):
    session = open_session(invoice)
    stripe.pay(session)
    stripe.down = True
    page = come_back(invoice, session).text
    assert "確認しています" in page
    assert BUTTON not in page


def test_when_checkout_fails_the_page_says_so_and_the_next_press_works(stripe, client, invoice):
    stripe.faults.append(500)
    response = client.post(pay_path(invoice))
    assert response.status_code == 503
    assert "開けませんでした" in response.text
    assert open_session(invoice) in stripe.sessions


@pytest.mark.parametrize("case", ["paid", "void", "too little", "too much", "no key", "no secret"])
def test_a_card_is_offered_only_when_it_can_pay(stripe, client, settings, db, case):
    invoice = issued_invoice(yen={"too little": 40, "too much": 100_000_000}.get(case, 30_000))
    if case == "paid":
        transfer(invoice, TOTAL)
    elif case == "void":
        void_invoice(invoice, reason="誤請求", by=None, today=invoice.issued_on)
    elif case == "no key":
        settings.STRIPE_SECRET_KEY = ""
    elif case == "no secret":
        settings.STRIPE_WEBHOOK_SECRETS = []
    page = client.post(pay_path(invoice), follow=True).text
    assert BUTTON not in page
    assert ("サンプル銀行" in page) == (case not in {"paid", "void"})
    assert stripe.requests == []


def test_a_payment_found_days_later_is_dated_when_it_was_made(stripe, invoice):
    session_id = open_session(invoice)
    stripe.pay(session_id)
    opened_at = timezone.localtime().replace(hour=12) - timedelta(days=3)
    invoice.checkout_sessions.update(opened_at=opened_at, expires_at=opened_at + timedelta(hours=1))

    come_back(invoice, session_id)

    assert invoice.advertiser.payments.get().receipts.get().issued_on == opened_at.date()


def test_the_page_and_the_mail_name_the_same_bank_account_after_a_change(client, invoice):
    Issuer.objects.update(bank_account="サンプル信用金庫 普通 1111111")

    for text in (client.get(pay_path(invoice)).text, covering_letter(invoice)[1]):
        assert "1111111" in text
        assert invoice.issuer["bank_account"] not in text


def test_the_mail_offers_a_card_only_when_the_page_takes_one(stripe, settings, invoice):
    assert "クレジットカード" in covering_letter(invoice)[1]
    assert "クレジットカード" not in covering_letter(issued_invoice(yen=10))[1]
    settings.STRIPE_WEBHOOK_SECRETS = []
    assert "クレジットカード" not in covering_letter(invoice)[1]


def test_a_void_closes_an_open_checkout(stripe, invoice):
    session = open_session(invoice)
    void_invoice(invoice, reason="誤り", by=None, today=invoice.issued_on)
    drain()
    assert stripe.sessions[session]["status"] == "expired"


def test_the_page_owns_up_to_a_charge_that_beat_the_void(stripe, invoice):
    session = open_session(invoice)
    void_invoice(invoice, reason="誤り", by=None, today=invoice.issued_on)
    stripe.pay(session)
    page = come_back(invoice, session).text
    assert ("¥33,000は当社でお預かり" in page, "お支払いは不要" in page) == (True, False)
