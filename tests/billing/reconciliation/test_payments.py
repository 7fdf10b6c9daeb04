import time
from datetime import date, timedelta

import pytest
import time_machine
from django.db.models.functions import Now
from django.utils import timezone

from billing.ledger.balances import outstanding
from billing.ledger.payments import allocate, post_payment
from billing.models import Dispute, Payment, Refund, StripeEvent
from billing.stripe.refunds import request_refund
from delivery.models import Finding, OutboxItem, Run
from delivery.outbox.replay import discard, replay
from delivery.reconciliation.base import describe
from delivery.reconciliation.runs import headline
from tests.helpers.billing_factories import billable_contract, issued_invoice
from tests.helpers.delivering import command, drain, edit
from tests.helpers.paying import TOTAL, hear, item_of, open_session, paid_by_card, subject
from tests.helpers.stripe_stand_in import LOSE_ANSWER

FEE = 1_188
DAY = 86_400

pytestmark = pytest.mark.usefixtures("admin_user")


@pytest.fixture
def invoice(db):
    return issued_invoice()


@pytest.fixture
def payment(stripe, invoice):
    return paid_by_card(stripe, invoice)


def reconcile(*arguments):
    return command("reconcile_payments", *arguments)


def found(*arguments):
    status, report = reconcile(*arguments)
    assert status == (3 if report["findings"] else 0), report
    assert all(describe(finding) for finding in Finding.objects.all())
    return [finding["kind"] for finding in report["findings"]]


def paid_unheard(stripe, invoice, *, days_ago=0):
    session = open_session(invoice)
    stripe.clock = lambda: time.time() - days_ago * DAY
    event = stripe.pay(session)
    stripe.clock = time.time
    return event


def transfer(invoice, yen=TOTAL):
    return post_payment(
        advertiser=invoice.advertiser,
        method="bank",
        yen=yen,
        received_on=timezone.localdate(),
        meant_for=invoice,
        by=None,
    )


def mail_of(document):
    return OutboxItem.objects.get(kind="document_mail", key=str(document.pk))


def test_a_payment_whose_webhook_never_came_is_found_booked_and_receipted(stripe, smtp, invoice):
    lost = paid_unheard(stripe, invoice, days_ago=2)
    for _ in range(2):
        paid_by_card(stripe, issued_invoice())
    stripe.page_size = 1

    status, report = reconcile()
    assert stripe.requests.count(("GET", "/v1/balance_transactions")) >= 3
    assert (status, report["ours"]["total"], report["theirs"]["total"]) == (3, 2 * TOTAL, 3 * TOTAL)
    key = subject(lost)["payment_intent"]
    assert report["findings"] == [{"kind": "payment_not_booked", "key": key, "owner": "admin"}]
    assert (outstanding(invoice), Finding.objects.get().advertiser) == (TOTAL, invoice.advertiser)

    assert reconcile("--repair")[1]["repaired"] == 1
    hear(stripe, lost)
    booked = Payment.objects.get(payment_intent=key)
    assert (booked.received_on, booked.fee_yen) == (timezone.localdate() - timedelta(2), FEE)
    assert len(smtp.with_subject(booked.receipts.get().number)) == 1
    assert (found(), Finding.objects.get().state, outstanding(invoice)) == ([], "closed", 0)


def test_books_that_agree_are_clean_in_gross_fee_and_net(stripe, payment):
    stripe.refund(payment.payment_intent, 1_000)
    stripe.fail_refund(subject(stripe.refund(payment.payment_intent, 2_000))["id"])
    stripe.close_dispute(subject(stripe.dispute(payment.payment_intent))["id"], "won")
    hear(stripe, *list(stripe.undelivered))
    assert found() == []
    assert headline(Run.objects.get()).count("4 (gross ¥32,000, fees ¥2,688, net ¥29,312)") == 2
    assert Payment.objects.get().fee_yen == FEE


def test_a_lost_payment_refund_and_dispute_are_repaired_together(stripe, invoice):
    intent = subject(paid_unheard(stripe, invoice))["payment_intent"]
    stripe.refund(intent, 1_000)
    stripe.close_dispute(subject(stripe.dispute(intent))["id"], "won")
    assert found("--repair") == ["dispute_not_booked", "payment_not_booked", "refund_not_booked"]
    assert (found(), outstanding(invoice), Payment.objects.count()) == ([], 1_000, 1)


def test_lost_news_of_an_old_refund_and_dispute_is_caught_up(stripe, invoice):
    paid = paid_unheard(stripe, invoice, days_ago=90)
    stripe.clock = lambda: time.time() - 80 * DAY
    refund = stripe.refund(subject(paid)["payment_intent"], 1_000)
    dispute = stripe.dispute(subject(paid)["payment_intent"])
    hear(stripe, paid, refund, dispute)
    assert found() == ["over_refunded"]
    stripe.clock = time.time
    stripe.fail_refund(subject(refund)["id"])
    stripe.close_dispute(subject(dispute)["id"], "lost")
    assert found("--repair") == ["out_of_date", "out_of_date", "over_refunded"]
    assert (found(), Refund.objects.get().status, Dispute.objects.get().status) == (
        [],
        "failed",
        "lost",
    )


def test_a_finding_outlives_the_window_and_a_long_gap_is_read_whole(stripe, invoice):
    assert found() == []
    paid_unheard(stripe, invoice)
    for days in (100, 200):
        with time_machine.travel(timezone.now() + timedelta(days)):
            assert found() == ["payment_not_booked"]


def test_a_different_amount_takes_a_person_and_a_different_fee_does_not(stripe, payment):
    assert found() == []
    [line] = stripe.balance_transactions.values()
    line |= {"fee": 1, "net": TOTAL - 1}
    assert (found("--repair"), found()) == (["fee_differs"], [])
    line |= {"amount": 501, "net": 500}
    assert (found("--repair"), found()) == (["amount_differs"],) * 2


def test_a_payment_that_stripe_lacks_is_found(stripe, payment):
    stripe.charges.clear()
    stripe.balance_transactions.clear()
    assert found("--repair") == ["not_at_stripe"]


def test_a_repair_does_not_book_an_amount_that_we_never_asked_for(stripe, invoice):
    session = open_session(invoice)
    stripe.sessions[session]["amount_total"] = 500
    stripe.pay(session)
    assert "where we expected ¥33,000" in reconcile("--repair")[1]["warnings"][0]
    assert not Payment.objects.exists()


def test_what_is_still_being_booked_or_settled_is_no_finding(stripe, payment):
    stripe.balance_transactions.clear()
    stripe.deliver(paid_unheard(stripe, issued_invoice()))
    assert found() == []
    assert "still being settled or booked: 2" in headline(Run.objects.get())
    StripeEvent.objects.update(received_at=Now() - timedelta(hours=2))
    assert found() == ["payment_not_booked"]


def test_a_refund_whose_answer_we_still_wait_for_is_no_finding(stripe, payment):
    stripe.faults.append(LOSE_ANSWER)
    request_refund(payment, yen=1_000, reason="", by=None)
    drain()
    assert (len(stripe.refunds), found()) == (1, [])


def test_a_waiting_refund_does_not_hide_its_lost_payment(stripe, invoice):
    hear(stripe, stripe.refund(subject(paid_unheard(stripe, invoice))["payment_intent"], 1_000))
    assert found("--repair") == ["payment_not_booked"]
    drain()
    assert (found(), outstanding(invoice)) == ([], 1_000)


def test_other_sales_and_payouts_are_left_out(stripe, payment):
    item = {"quantity": 1, "price_data": {"unit_amount": 500, "currency": "jpy"}}
    asked = {"line_items": {"0": item}, "mode": "payment", "success_url": stripe.url}
    asked |= {"expires_at": int(time.time()) + 3600, "managed_payments": {"enabled": "false"}}
    stripe.pay(stripe.open_session(asked, origin=stripe.url)["id"])
    stripe._move({"id": "po_1"}, -10_000, category="payout")
    assert found() == []
    assert "not for Keiji's invoices: 1 (gross ¥500" in headline(Run.objects.get())


SPOILT_PAGES = {
    "empty page": lambda page: page | {"data": [], "has_more": True},
    "twice": lambda page: page | {"has_more": True, "data": page["data"] * 2},
    "came short": lambda page: page | {"data": [], "has_more": False},
    "has_more": lambda page: {"object": "list", "data": page["data"]},
    "not its net": lambda page: page | {"data": [row | {"net": 1} for row in page["data"]]},
}


@pytest.mark.parametrize("says", SPOILT_PAGES)
def test_a_list_that_cannot_be_read_whole_changes_nothing(stripe, invoice, says):
    hear(stripe, paid_unheard(stripe, invoice, days_ago=1))
    paid_unheard(stripe, issued_invoice())
    stripe.page_size = 1
    stripe.spoil_page = lambda page, asked: (
        SPOILT_PAGES[says](page) if {"created", "starting_after"} <= asked.keys() else page
    )
    status, report = reconcile("--repair")
    assert (status, report["status"], Finding.objects.count()) == (1, "failed", 0)
    assert says in report["errors"][0]
    assert Payment.objects.get().fee_yen is None


def test_without_stripe_its_findings_stay_as_they_are(stripe, invoice, settings):
    paid_unheard(stripe, invoice)
    assert found() == ["payment_not_booked"]
    stripe.down = True
    assert reconcile("--repair")[0] == 1
    settings.STRIPE_SECRET_KEY = ""
    assert found("--repair") == ["payment_not_booked"]
    assert "Stripe was not compared" in headline(Run.objects.first())


def test_a_receipt_that_bounced_is_found_and_queued_again(smtp, invoice):
    address = invoice.advertiser.billing_email
    receipt = transfer(invoice).receipts.get()
    edit(invoice.advertiser, billing_email="gone@example.com")
    smtp.refuse("gone@example.com")
    drain()
    edit(invoice.advertiser, billing_email=address)
    assert found("--repair") == ["receipt_not_sent"]
    assert found() == ["receipt_not_sent"]
    drain()
    assert (found(), len(smtp.with_subject(receipt.number))) == ([], 1)


def test_a_receipt_that_waits_a_day_is_found_and_not_queued_twice(invoice):
    receipt = transfer(invoice).receipts.get()
    assert found() == []
    edit(mail_of(receipt), created_at=Now() - timedelta(hours=25))
    assert "in the outbox already" in reconcile("--repair")[1]["warnings"][0]


def test_a_remainder_is_found_until_it_is_allocated(invoice):
    payment = transfer(invoice, TOTAL + 500)
    assert found() == ["unallocated"]
    allocate(payment, shares={issued_invoice(advertiser=invoice.advertiser): 500}, by=None)
    assert found() == []


@pytest.mark.parametrize(("timing", "months"), [("advance", 2), ("arrears", 1)])
def test_a_month_is_found_after_ten_days_for_billing_it_and_until_it_is_billed(timing, months):
    billable_contract(billing_timing=timing)
    with time_machine.travel(date(2026, 5, 10)):
        assert found() == ["not_billed"] * (months - 1)
    with time_machine.travel(date(2026, 5, 11)):
        assert found() == ["not_billed"] * months
        command("issue_invoices", "--month", "2026-05")
        assert found() == []


@pytest.mark.parametrize("what", ["receipt", "invoice", "event", "refund"])
def test_discarding_opens_a_finding_that_lasts_until_it_is_made_good(stripe, request, what):
    invoice = issued_invoice()
    payment = paid_by_card(stripe, invoice)
    if what == "event":
        event = stripe.refund(payment.payment_intent, 1_000)
        stripe.deliver(event)
        item = item_of(event)
    elif what == "refund":
        item = OutboxItem.objects.get(key=request_refund(payment, yen=1, reason="", by=None).pk)
    else:
        item = mail_of(invoice if what == "invoice" else payment.receipts.get())
    discard([item.pk], by=None, reason="A mistake.")
    finding = Finding.objects.get()
    assert (finding.advertiser, finding.owner.username) == (invoice.advertiser, "admin")
    assert found().count(finding.kind) == 1
    assert Finding.objects.get(kind=finding.kind).state == "open"
    request.getfixturevalue("smtp")
    replay([item.pk], by=None)
    drain()
    assert found() == []
