"""A paid advertiser never got the receipt, and a failure to store an event passed for a repeat."""

import pytest

from billing.ledger.balances import outstanding
from billing.mail.queueing import mail_items
from billing.models import Receipt, StripeEvent
from delivery.models import OutboxItem
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.delivering import drain, let_time_pass
from tests.helpers.paying import TOTAL, open_session, payments_and_receipts
from tests.helpers.refused_writes import side_effect
from tests.helpers.smtp import pdf_of


@pytest.fixture
def invoice(db):
    return issued_invoice()


def raising(sqlstate, constraint="another_constraint"):
    return f"RAISE EXCEPTION USING ERRCODE = '{sqlstate}', CONSTRAINT = '{constraint}'"


def assert_one_payment_and_one_receipt(invoice, smtp):
    assert (payments_and_receipts(), outstanding(invoice)) == ((1, 1), 0)
    (mail,) = smtp.with_subject("領収書")
    assert pdf_of(mail).startswith(b"%PDF")
    assert not OutboxItem.objects.unfinished().exists()


def test_with_mail_down_the_invoice_is_paid_and_the_receipt_follows(stripe, smtp, invoice):
    event = stripe.pay(open_session(invoice))
    smtp.stop()
    assert stripe.deliver(event) == 200
    assert payments_and_receipts() == (0, 0)

    drain()
    assert outstanding(invoice) == 0
    assert mail_items(Receipt.objects.get()).in_flight().exists()
    assert stripe.deliver(event) == 200

    smtp.start()
    let_time_pass()
    drain()
    assert_one_payment_and_one_receipt(invoice, smtp)


@pytest.mark.parametrize("table", ["billing_stripeevent", "delivery_outboxitem"])
@pytest.mark.parametrize("sqlstate", ["23505", "23503", "23514", "22001", "53100", "XX000"])
def test_any_other_failure_to_store_an_event_answers_5xx(stripe, db, table, sqlstate):
    event = stripe.emit("customer.created", {})
    with side_effect(table, raising(sqlstate)):
        assert stripe.deliver(event) >= 500
    assert (StripeEvent.objects.count(), OutboxItem.objects.count()) == (0, 0)
    assert stripe.deliver_all() == [200]
    assert (StripeEvent.objects.count(), OutboxItem.objects.count()) == (1, 1)


def test_only_the_event_ids_own_constraint_is_a_duplicate(stripe, transactional_db):
    event = stripe.emit("customer.created", {})
    row = {"stripe_id": event["id"], "livemode": False, "occurred_at": "2026-04-01T00:00Z"}
    with uncommitted(lambda: StripeEvent.objects.create(**row)):
        second = in_background(lambda: stripe.deliver(event))
        wait_until_blocked()
    assert (second.result(), StripeEvent.objects.count()) == (200, 1)


BOOKING_STEPS = [
    ("billing_payment", "INSERT"),
    ("billing_allocation", "INSERT"),
    ("billing_document", "INSERT"),
    ("billing_line", "INSERT"),
    ("billing_receipt", "INSERT"),
    ("delivery_outboxitem", "INSERT"),
    ("billing_checkoutsession", "UPDATE"),
]


def test_a_failure_at_each_step_still_ends_with_one_payment_and_one_receipt(
    stripe, smtp, settings, transactional_db
):
    """One payment meets every fault in turn, on real commits."""
    settings.OUTBOX_RETRY_SECONDS = [60.0] * 20
    invoice = issued_invoice()
    event = stripe.pay(open_session(invoice))

    def work_while_failing(table, on, **when):
        let_time_pass()
        with side_effect(table, raising("53100"), on=on, **when):
            return drain()

    with side_effect("billing_stripeevent", raising("53100"), at_commit=True):
        assert stripe.deliver(event) == 503
    assert stripe.deliver_all() == [200]

    for table, on in BOOKING_STEPS:
        for at_commit in (False, True):
            assert work_while_failing(table, on, at_commit=at_commit).failed == 1
            assert (payments_and_receipts(), outstanding(invoice)) == ((0, 0), TOTAL)

    # The payment commits, but its receipt has no PDF yet.
    with side_effect("billing_documentfile", raising("53100")):
        let_time_pass()
        drain()
    assert (payments_and_receipts(), smtp.with_subject("領収書")) == ((1, 1), [])

    smtp.data_answer = "451 Try again later"
    let_time_pass()
    drain()
    assert smtp.with_subject("領収書") == []

    smtp.data_answer = None
    let_time_pass()
    drain()
    assert_one_payment_and_one_receipt(invoice, smtp)


def test_an_event_that_fails_after_its_payment_committed_books_nothing_more(
    stripe, smtp, transactional_db
):
    invoice = issued_invoice()
    assert stripe.deliver(stripe.pay(open_session(invoice))) == 200
    with side_effect("billing_stripeevent", raising("53100"), on="UPDATE"):
        assert drain().failed == 1
    assert payments_and_receipts() == (1, 1)
    let_time_pass()
    drain()
    assert_one_payment_and_one_receipt(invoice, smtp)
