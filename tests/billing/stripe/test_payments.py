from datetime import UTC, date, datetime

import pytest
from django.urls import reverse

from billing.invoicing.credit_notes import void_invoice
from billing.ledger.balances import advertiser_balance, outstanding, unallocated
from billing.models import CheckoutSession, Payment, StripeEvent
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.concurrency import run_together
from tests.helpers.delivering import drain
from tests.helpers.paying import (
    TOTAL,
    altered,
    come_back,
    hear,
    item_of,
    open_session,
    paid_by_card,
    payments_and_receipts,
    subject,
)


@pytest.fixture
def invoice(db):
    return issued_invoice()


def pay_twice(stripe, invoice):
    """Two sessions are open, and the advertiser pays the newer and then the older."""
    older = open_session(invoice)
    CheckoutSession.objects.update(status="closed")  # So that the page does not offer it again.
    first = paid_by_card(stripe, invoice)
    hear(stripe, stripe.pay(older))
    return first, Payment.objects.exclude(pk=first.pk).get()


def test_the_event_alone_books_the_payment_on_its_day_in_japan(stripe, invoice):
    event = stripe.pay(open_session(invoice))
    event["created"] = int(datetime(2026, 4, 30, 15, 30, tzinfo=UTC).timestamp())
    stripe.down = True
    hear(stripe, event)
    payment = Payment.objects.get()
    assert (payment.method, payment.yen, payment.received_on) == ("card", TOTAL, date(2026, 5, 1))
    assert (outstanding(invoice), payment.receipts.get().total) == (0, TOTAL)


def test_three_copies_of_an_event_and_the_return_page_at_once_book_once(transactional_db, stripe):
    invoice = issued_invoice()
    session = open_session(invoice)
    event = stripe.pay(session)

    def deliver_and_work():
        status = stripe.deliver(event)
        drain()
        return status

    statuses = run_together(
        *[deliver_and_work] * 3, lambda: come_back(invoice, session).status_code
    )
    assert statuses == [200] * 4
    assert payments_and_receipts() == (1, 1)
    assert (outstanding(invoice), item_of(event).state) == (0, "sent")


def test_two_events_for_one_payment_book_once(stripe, invoice):
    event = stripe.pay(open_session(invoice))
    again = altered(event, envelope={"type": "checkout.session.async_payment_succeeded"})
    hear(stripe, event, again)
    assert (payments_and_receipts(), item_of(again).state) == ((1, 1), "sent")


@pytest.mark.parametrize("ending", ["expired", "async_payment_failed", "completed"])
def test_an_old_failure_or_expiry_after_success_leaves_the_invoice_paid(stripe, invoice, ending):
    event = stripe.pay(open_session(invoice))
    old = altered(event, envelope={"type": f"checkout.session.{ending}"}, payment_status="unpaid")
    hear(stripe, event, old)
    assert (outstanding(invoice), item_of(old).state) == (0, "sent")
    assert CheckoutSession.objects.get().status == "paid"


def test_completed_but_unpaid_is_not_paid_until_the_success_event(stripe, invoice):
    session = open_session(invoice)
    hear(stripe, stripe.pay(session, later=True))
    assert "確認しています" in come_back(invoice, session).text
    assert (outstanding(invoice), payments_and_receipts()) == (TOTAL, (0, 0))
    hear(stripe, stripe.clear(session))
    assert (outstanding(invoice), payments_and_receipts()) == (0, (1, 1))


def test_after_a_failed_payment_the_invoice_can_be_paid_afresh(stripe, invoice):
    session = open_session(invoice)
    completed = stripe.pay(session, later=True)
    hear(stripe, stripe.bounce(session), completed)
    assert CheckoutSession.objects.get().status == "closed"
    paid_by_card(stripe, invoice)
    assert outstanding(invoice) == 0


def test_an_older_session_paid_too_is_recorded_and_flagged(stripe, invoice, admin_client):
    first, second = pay_twice(stripe, invoice)
    assert payments_and_receipts() == (2, 2)
    assert (unallocated(first), unallocated(second)) == (0, TOTAL)
    assert advertiser_balance(invoice.advertiser) == -TOTAL
    flagged = admin_client.get(reverse("admin:billing_payment_changelist"), {"remainder": "yes"})
    assert list(flagged.context["cl"].result_list) == [second]


@pytest.mark.parametrize("which", [0, 1])
def test_refunding_either_half_of_a_double_payment_leaves_the_invoice_paid(stripe, invoice, which):
    payment = pay_twice(stripe, invoice)[which]
    hear(stripe, stripe.refund(payment.payment_intent, TOTAL))
    assert (outstanding(invoice), advertiser_balance(invoice.advertiser)) == (0, 0)


def test_paying_an_invoice_voided_meanwhile_leaves_the_money_visible(stripe, invoice):
    session = open_session(invoice)
    void_invoice(invoice, reason="誤請求", by=None, today=invoice.issued_on)
    hear(stripe, stripe.pay(session))
    assert unallocated(Payment.objects.get()) == TOTAL


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"currency": "usd"}, "wrong_currency"),
        ({"amount_total": TOTAL - 1}, "wrong_amount"),
        ({"amount_total": TOTAL * 100}, "wrong_amount"),
        ({"mode": "subscription"}, "wrong_session_mode"),
        ({"envelope": {"livemode": True}}, "wrong_livemode"),
        ({"payment_intent": None}, "unreadable_event"),
        ({"amount_total": "many"}, "unreadable_event"),
        ({"id": "cs_other", "metadata": {"keiji_invoice": "gone"}}, "unknown_invoice"),
    ],
)
def test_an_event_that_does_not_match_pays_nothing_and_needs_a_person(
    stripe, invoice, change, reason
):
    event = altered(stripe.pay(open_session(invoice)), **change)
    hear(stripe, event)
    assert (item_of(event).state, item_of(event).reason) == ("dead", reason)
    assert (outstanding(invoice), payments_and_receipts()) == (TOTAL, (0, 0))


def test_a_person_can_accept_another_amount(stripe, invoice, admin_client, admin_user):
    event = altered(stripe.pay(open_session(invoice)), amount_total=30_000)
    hear(stripe, event)
    url = reverse("admin:billing_stripeevent_changelist")
    chosen = {"action": "book_as_reported", "_selected_action": StripeEvent.objects.get().pk}
    rows = admin_client.post(url, chosen).context["signed_rows"]
    for _twice in range(2):
        admin_client.post(url, chosen | {"_confirmed_rows": rows})
    drain()
    assert (outstanding(invoice), item_of(event).state) == (3_000, "sent")
    assert Payment.objects.get().created_by == admin_user


def test_a_session_that_a_restore_lost_is_booked_from_its_metadata(stripe, invoice):
    event = stripe.pay(open_session(invoice))
    CheckoutSession.objects.all().delete()
    hear(stripe, event)
    assert outstanding(invoice) == 0


def test_another_products_payment_and_its_refund_need_no_one(stripe, invoice):
    paid = stripe.pay(open_session(invoice))
    theirs = altered(paid, id="cs_theirs", metadata=None, client_reference_id="order-1")
    refund = stripe.refund(subject(paid)["payment_intent"], 100)
    hear(stripe, theirs, refund)
    assert [item_of(each).state for each in (theirs, refund)] == ["sent", "sent"]
    assert set(StripeEvent.objects.values_list("result", flat=True)) == {"not_ours"}
    assert payments_and_receipts() == (0, 0)
