"""What Stripe's documentation says, against the stand-in and, given a key, against Stripe."""

import os
from datetime import timedelta

import pytest
from django.utils import timezone

from billing import operations
from billing.models import Refund
from billing.stripe import sdk
from billing.stripe.refunds import request_refund
from delivery.models import Destination, OutboxItem
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.concurrency import run_together
from tests.helpers.delivering import drain
from tests.helpers.pages import url_of
from tests.helpers.paying import altered, hear, item_of, open_session, paid_by_card, subject
from tests.helpers.stripe_types import unknown_to_the_sdk

SANDBOX_KEY = os.environ.get("STRIPE_SANDBOX_KEY", "")


@pytest.fixture
def payment(db, stripe):
    return paid_by_card(stripe, issued_invoice())


def test_the_stand_in_refuses_what_the_sdk_does_not_know():
    sent = {"moed": "payment", "line_items": {"0": {"price_data": {"cost": "1"}}}}
    assert unknown_to_the_sdk("POST", "/v1/checkout/sessions", sent) == [
        "[moed]",
        "[line_items][price_data][cost]",
    ]


def test_a_refund_that_lacks_funds_asks_for_a_top_up(stripe, payment, admin_client):
    stripe.lacks_funds = True
    request_refund(payment, yen=1_000, reason="見本", by=None)
    drain()
    assert "Waiting for funds" in admin_client.get(url_of(Refund)).text
    assert "balance at Stripe is too low" in admin_client.get("/admin/").text
    hear(stripe, stripe.top_up(Refund.objects.get().stripe_id))
    assert "balance at Stripe is too low" not in admin_client.get("/admin/").text


def test_a_refund_that_stripe_refused_makes_up_for_no_failed_one(stripe, payment):
    hear(stripe, stripe.fail_refund(subject(stripe.refund(payment.payment_intent, 1_000))["id"]))
    stripe.faults = [400]
    request_refund(payment, yen=1_000, reason="見本", by=None)
    drain()
    assert operations.refunds_to_make_up(today=timezone.localdate()).count() == 1


@pytest.mark.parametrize(
    ("status", "needed"),
    [("appeal_needs_response", 1), ("never_seen", 1), ("appeal_under_review", 0), ("prevented", 0)],
)
def test_an_appeal_or_an_unknown_status_needs_a_person(stripe, payment, status, needed):
    hear(stripe, altered(stripe.dispute(payment.payment_intent), status=status))
    assert operations.disputes_to_answer().count() == needed


@pytest.mark.parametrize("by_checkout", [True, False])
def test_a_refund_of_another_products_payment_is_left_alone(db, stripe, by_checkout):
    item = {"price_data": {"unit_amount": 500, "currency": "jpy"}, "quantity": 1}
    asked = {"mode": "payment", "line_items": {"0": item}, "success_url": "/"}
    session = stripe.open_session(asked | {"managed_payments": {"enabled": "false"}}, origin="")
    intent = subject(stripe.pay(session["id"]))["payment_intent"]
    stripe.undelivered.clear()
    if not by_checkout:
        stripe.sessions.clear()
    stripe.refund(intent, 100)
    hear(stripe, *stripe.undelivered)
    assert list(OutboxItem.objects.values_list("state", flat=True)) == ["sent", "sent"]


def test_a_429_holds_one_event_and_other_money_is_booked(stripe, payment):
    paid = stripe.pay(open_session(issued_invoice()))
    stripe.refund(payment.payment_intent, 1_000)
    stripe.throttled = True
    hear(stripe, asking := stripe.undelivered[-1], paid)
    assert (item_of(asking).state, item_of(paid).state) == ("pending", "sent")
    assert not Destination.objects.filter(name="books", paused_at__isnull=False).exists()


def test_two_presses_of_pay_at_once_open_one_checkout(transactional_db, stripe):
    invoice = issued_invoice()
    run_together(*[lambda: open_session(invoice)] * 2)
    assert len(stripe.sessions) == 1


@pytest.mark.skipif(not SANDBOX_KEY.startswith("sk_test_"), reason="STRIPE_SANDBOX_KEY is not set")
def test_stripe_itself_takes_our_requests(settings):
    import stripe  # noqa: PLC0415

    settings.STRIPE_SECRET_KEY, settings.STRIPE_API_BASE = SANDBOX_KEY, stripe.DEFAULT_API_BASE
    now, page = timezone.now(), "https://example.com/"
    session = sdk.create_session(
        invoice_id="sample",
        title="見本",
        yen=500,
        success_url=page,
        cancel_url=page,
        expires_at=now + timedelta(hours=1),
    )
    sdk.expire_session(session.id)
    assert sdk.fetch_session(session.id).status == "expired"

    card = {"payment_method": "pm_card_visa", "confirm": True, "return_url": page}
    paid = stripe.StripeClient(SANDBOX_KEY).v1.payment_intents.create(
        {"amount": 500, "currency": "jpy", **card}
    )
    refund = sdk.create_refund(payment_intent=paid.id, yen=100, refund_id="sample", key=paid.id)
    assert [each.id for each in sdk.list_refunds(paid.id)] == [refund.id]
    assert [each.status for each in sdk.list_charges(paid.id)] == ["succeeded"]
    assert sdk.list_sessions(paid.id) == []
    assert all(each.currency for each in sdk.transactions_since(now - timedelta(days=1)))
    assert all(each.id for each in sdk.undelivered_events(since=now, types=["refund.created"]))
