from datetime import timedelta
from itertools import permutations

import pytest
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from billing.documents import wording
from billing.ledger.balances import advertiser_balance, outstanding
from billing.ledger.payments import MoneyRefusedError
from billing.models import Dispute, Refund, StripeEvent
from billing.operations import refunds_to_make_up
from billing.stripe.refunds import refundable, request_refund
from delivery.models import Destination, OutboxItem
from delivery.outbox.replay import discard, replay
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import drain, let_time_pass
from tests.helpers.paying import (
    TOTAL,
    altered,
    hear,
    item_of,
    open_session,
    paid_by_card,
    pay_path,
    subject,
)
from tests.helpers.smtp import body_of
from tests.helpers.stripe_stand_in import FAIL_AFTERWARDS, LOSE_ANSWER


@pytest.fixture
def invoice(db):
    return issued_invoice()


@pytest.fixture
def payment(stripe, invoice):
    return paid_by_card(stripe, invoice)


def refunds():
    return sorted(Refund.objects.values_list("yen", "status"))


def ask(payment, yen=1_000):
    return request_refund(payment, yen=yen, reason="掲載中止", by=None)


def request_item():
    return OutboxItem.objects.filter(kind="stripe_refund").earliest("pk")


def try_again():
    let_time_pass()
    drain()


def test_two_partial_refunds_then_the_first_again_are_two_refunds(stripe, invoice, payment):
    first = stripe.refund(payment.payment_intent, 1_000)
    second = stripe.refund(payment.payment_intent, 1_000)
    hear(stripe, first, second, first, altered(first), *list(stripe.undelivered))
    assert refunds() == [(1_000, "succeeded")] * 2
    assert outstanding(invoice) == 2_000


def test_a_refund_before_its_payment_waits_and_spends_no_attempts(stripe, invoice):
    paid = stripe.pay(open_session(invoice))
    refund = stripe.refund(subject(paid)["payment_intent"], 1_000)
    hear(stripe, refund)
    for _more_than_the_schedule in range(12):
        try_again()
    assert (item_of(refund).state, item_of(refund).attempts_used) == ("pending", 0)
    hear(stripe, paid)
    assert (item_of(refund).state, outstanding(invoice)) == ("sent", 1_000)


def test_a_refund_whose_payment_never_comes_ends_up_with_a_person(stripe, invoice):
    refund = stripe.refund(subject(stripe.pay(open_session(invoice)))["payment_intent"], 1_000)
    hear(stripe, refund)
    StripeEvent.objects.update(received_at=timezone.now() - timedelta(days=4))
    try_again()
    assert (item_of(refund).state, item_of(refund).reason) == ("dead", "unknown_payment")


@pytest.mark.parametrize("order", [1, -1])
def test_a_refund_that_fails_later_is_booked_back(stripe, invoice, payment, admin_client, order):
    made = stripe.refund(payment.payment_intent, TOTAL)
    hear(stripe, *[made, stripe.fail_refund(subject(made)["id"])][::order])
    assert (refunds(), outstanding(invoice)) == ([(TOTAL, "failed")], 0)
    assert "Card refunds that failed" in admin_client.get(reverse("admin:index")).text


def test_a_failed_refund_needs_a_person_until_later_ones_add_up_to_it(stripe, payment):
    made = stripe.refund(payment.payment_intent, 1_000)
    hear(stripe, made, stripe.fail_refund(subject(made)["id"]))
    hear(stripe, stripe.refund(payment.payment_intent, 1))
    assert refunds_to_make_up(today=timezone.localdate()).get().yen == 1_000
    hear(stripe, stripe.refund(payment.payment_intent, 999))
    assert not refunds_to_make_up(today=timezone.localdate())


def test_a_running_total_alone_books_each_refund_behind_it(stripe, payment):
    for yen in (1_000, 2_000):
        stripe.refund(payment.payment_intent, yen)
    hear(stripe, stripe.undelivered[-1])
    assert refunds() == [(1_000, "succeeded"), (2_000, "succeeded")]


def test_refund_events_are_booked_while_stripe_is_down(stripe, invoice, payment):
    stripe.refund(payment.payment_intent, 1_000)
    stripe.down = True
    hear(stripe, *reversed(list(stripe.undelivered)))
    try_again()
    assert outstanding(invoice) == 1_000
    assert not OutboxItem.objects.filter(kind="stripe_event").unfinished().exists()


def test_a_requested_refund_and_its_events_are_one_refund(stripe, invoice, payment):
    ask(payment)
    assert outstanding(invoice) == 0
    drain()
    hear(stripe, *list(stripe.undelivered))
    assert (refunds(), outstanding(invoice)) == ([(1_000, "succeeded")], 1_000)


def test_requests_cannot_add_up_to_more_than_was_paid(payment):
    ask(payment, TOTAL - 1)
    for yen in (2, 0, -1):
        with pytest.raises(MoneyRefusedError, match="¥1 of this payment is left"):
            ask(payment, yen)


def test_no_refund_is_taken_on_without_keys(payment, settings):
    settings.STRIPE_SECRET_KEY = ""
    with pytest.raises(MoneyRefusedError, match="STRIPE_SECRET_KEY"):
        ask(payment)


@pytest.mark.parametrize("fault", [LOSE_ANSWER, FAIL_AFTERWARDS, 429])
@pytest.mark.parametrize("keys_expire", [False, True])
def test_a_request_that_fails_midway_refunds_once(stripe, payment, fault, keys_expire):
    stripe.faults.append(fault)
    ask(payment)
    drain()
    assert request_item().state != "sent"
    if keys_expire:
        stripe.answers.clear()
    try_again()
    assert (request_item().state, len(stripe.refunds)) == ("sent", 1)
    assert refunds() == [(1_000, "succeeded")]


@pytest.mark.parametrize("carried_out_late", [False, True])
def test_a_request_answered_500_refunds_once_however_it_ends(stripe, payment, carried_out_late):
    stripe.faults.append(500)
    refund = ask(payment)
    drain()
    try_again()
    assert not stripe.refunds
    if carried_out_late:
        stripe.refund(payment.payment_intent, 1_000, metadata={"keiji_refund": str(refund.pk)})
    stripe.answers.clear()
    try_again()
    assert (request_item().state, len(stripe.refunds)) == ("sent", 1)
    assert refunds() == [(1_000, "succeeded")]


def test_a_refunds_event_may_beat_the_answer_to_its_request(stripe, payment):
    stripe.faults.append(LOSE_ANSWER)
    ask(payment)
    drain()
    hear(stripe, *list(stripe.undelivered))
    try_again()
    assert (refunds(), request_item().state) == ([(1_000, "succeeded")], "sent")


def test_a_wrong_key_pauses_requests_and_is_not_written_down(stripe, payment, settings):
    settings.STRIPE_SECRET_KEY = "sk_test_mistyped"
    ask(payment)
    drain()
    paused = Destination.objects.get(name="stripe")
    assert (paused.reason, request_item().attempts_used) == ("http_401", 0)
    assert "mistyped" not in paused.detail + request_item().detail


def test_a_refused_request_says_why_and_can_be_replayed(stripe, payment):
    dispute = subject(stripe.dispute(payment.payment_intent))
    ask(payment)
    drain()
    assert (request_item().state, refunds()) == ("dead", [(1_000, "failed")])
    assert "charged back" in request_item().detail
    stripe.close_dispute(dispute["id"], "won")
    replay([request_item().pk], by=None)
    drain()
    assert refunds() == [(1_000, "succeeded")]


def test_a_discarded_request_frees_its_amount_and_cannot_take_it_twice(stripe, payment):
    ask(payment, TOTAL)
    discard([request_item().pk], by=None, reason="A mistake.")
    assert refundable(payment) == TOTAL
    ask(payment, 1)
    replay([request_item().pk], by=None)
    drain()
    assert (request_item().reason, len(stripe.refunds)) == ("not_refundable", 1)


def test_a_dispute_takes_the_money_and_winning_books_it_back(
    stripe, invoice, payment, admin_client
):
    opened = stripe.dispute(payment.payment_intent)
    hear(stripe, opened, altered(opened, envelope={"type": "charge.dispute.funds_withdrawn"}))
    assert (outstanding(invoice), refundable(payment)) == (TOTAL, 0)
    assert "Disputes that wait" in admin_client.get(reverse("admin:index")).text
    hear(stripe, stripe.close_dispute(subject(opened)["id"], "won"))
    assert (outstanding(invoice), advertiser_balance(invoice.advertiser)) == (0, 0)
    assert "Disputes that wait" not in admin_client.get(reverse("admin:index")).text


def test_a_dispute_lost_and_then_won_ends_the_same_in_any_order(stripe, invoice, payment):
    opened = stripe.dispute(payment.payment_intent)
    closed = [stripe.close_dispute(subject(opened)["id"], end) for end in ("lost", "won")]
    for order in permutations([opened, *closed]):
        with transaction.atomic():
            hear(stripe, *order)
            dispute = Dispute.objects.get()
            assert (dispute.status, dispute.movements.count(), outstanding(invoice)) == (
                "won",
                2,
                0,
            )
            transaction.set_rollback(True)


def test_an_inquiry_moves_no_money(stripe, invoice, payment):
    inquiry = altered(
        stripe.dispute(payment.payment_intent),
        status="warning_needs_response",
        balance_transactions=[],
        evidence_details={"due_by": 0},
    )
    hear(stripe, inquiry)
    assert (Dispute.objects.get().evidence_due_at, outstanding(invoice)) == (None, 0)


def test_the_customer_is_told_of_a_refund_once_and_the_page_explains(
    smtp, client, stripe, invoice, payment
):
    refund = stripe.refund(payment.payment_intent, 1_000)
    hear(stripe, refund, altered(refund))
    [notice] = [body_of(each) for each in smtp.messages if "返金" in body_of(each)]
    assert ("¥1,000をカードに返金" in notice, f"{invoice}：¥1,000" in notice) == (True, True)
    assert f"{wording.day(timezone.localdate())}時点のお支払残額" in notice
    assert "¥1,000はカードに返金されました" in client.get(pay_path(invoice)).text
