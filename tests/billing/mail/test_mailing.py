from datetime import timedelta
from email.header import decode_header, make_header

import pytest

from billing.documents.pdf.store import print_as_codes, stored_pdf
from billing.invoicing.credit_notes import void_invoice
from billing.mail.queueing import mail_items, send_again
from billing.mail.reminding import send_reminders
from billing.models import DocumentFile, Issuer
from billing.stripe.mode import pay_url
from delivery.models import OutboxItem
from tests.helpers.billing_factories import BillableAdvertiserFactory, IssuerFactory, issued_invoice
from tests.helpers.delivering import drain, let_time_pass
from tests.helpers.papers import issued_receipt, text_of
from tests.helpers.smtp import body_of, pdf_of

pytestmark = pytest.mark.django_db


def remind(invoice, *, days_late):
    today = invoice.due_on + timedelta(days=days_late)
    Issuer.objects.update(bank_known_through=today)
    return send_reminders(today=today)


def test_each_document_is_mailed_once_named_and_with_its_pdf(smtp):
    invoice = issued_invoice()
    note = void_invoice(invoice, reason="誤り", by=None, today=invoice.issued_on)
    documents = {"】請求書": invoice, "返還請求書": note, "領収書": issued_receipt()}
    drain()
    drain()
    for title, document in documents.items():
        (message,) = smtp.with_subject(title)
        assert message["To"] == document.advertiser.billing_email
        assert pdf_of(message) == stored_pdf(document)


def test_an_invoices_mail_links_to_its_pay_page_and_keeps_names_as_text(smtp):
    issuer = IssuerFactory(name='髙﨑 & "Sons", <株>' * 10)
    invoice = issued_invoice(advertiser=BillableAdvertiserFactory(billing_name="A&B <社>"))
    drain()
    (message,) = smtp.messages
    (sender,) = message["From"].addresses
    # Not `display_name`, which keeps the spaces between encoded words that RFC 2047 drops.
    words, _address = dict(message.raw_items())["From"].rsplit("<", 1)
    name = str(make_header(decode_header(words.strip())))
    assert (name, sender.addr_spec) == (issuer.name, issuer.email)
    assert pay_url(invoice) in body_of(message).splitlines()
    assert "A&B <社> 御中" in body_of(message)
    assert "&amp;" not in body_of(message)


def test_the_pdf_is_stored_while_mail_waits():
    invoice = issued_invoice()
    assert not DocumentFile.objects.exists()
    drain()
    assert DocumentFile.objects.exists()
    assert mail_items(invoice).get().state == "pending"


def test_a_corrected_address_gets_exactly_one_copy(smtp):
    invoice = issued_invoice()
    smtp.refuse(invoice.advertiser.billing_email)
    drain()
    invoice.advertiser.billing_email = "right@example.com"
    invoice.advertiser.save()
    send_again([invoice], by=None)
    drain()
    assert [message["To"] for message in smtp.messages] == ["right@example.com"]
    assert mail_items(invoice).get().state == "sent"


def test_sending_again_is_a_new_mail_of_the_same_file_and_a_double_click_adds_none(smtp):
    invoice = issued_invoice()
    drain()
    assert send_again([invoice], by=None).skipped == []
    assert len(send_again([invoice], by=None).skipped) == 1
    drain()
    first, second = smtp.messages
    assert first["Message-ID"] != second["Message-ID"]
    assert pdf_of(first) == pdf_of(second)


def test_storage_that_is_down_spends_no_attempts(smtp, media_root):
    media_root.write_text("A file where the folder should be")
    issued_invoice()
    drain()
    waiting = OutboxItem.objects.values_list("state", "reason", "attempts_used")
    assert list(waiting) == [("pending", "storage_failed", 0)] * 2
    media_root.unlink()
    let_time_pass()
    drain()
    assert len(smtp.messages) == 1


def test_a_receipt_with_a_missing_glyph_is_reported_and_can_still_be_sent(smtp):
    receipt = issued_receipt(advertiser=BillableAdvertiserFactory(billing_name="見本\ue000商店"))
    drain()
    item = mail_items(receipt).get()
    assert (item.state, item.reason, smtp.messages) == ("dead", "missing_glyph", [])
    assert "U+E000" in item.detail
    assert print_as_codes([receipt], by=None).skipped == []
    drain()
    (message,) = smtp.messages
    assert "見本〓[U+E000]商店" in text_of(pdf_of(message))
    assert not OutboxItem.objects.unfinished().exists()


def test_each_reminder_is_queued_once_and_missed_ones_are_not_caught_up():
    invoice = issued_invoice()
    counts = [remind(invoice, days_late=days) for days in (0, 2, 3, 3, 13, 45, 20, 60, 400)]
    assert counts == [0, 0, 1, 0, 0, 1, 0, 1, 0]


def test_reminders_that_piled_up_go_out_as_one(smtp):
    invoice = issued_invoice()
    remind(invoice, days_late=3)
    remind(invoice, days_late=14)
    drain()
    (message,) = smtp.with_subject("お支払いのご確認：請求書")
    assert "お支払残額：¥33,000" in body_of(message)
    assert pdf_of(message) == stored_pdf(invoice)


def test_a_reminder_for_an_invoice_settled_meanwhile_is_not_sent(smtp):
    invoice = issued_invoice()
    remind(invoice, days_late=3)
    payment = issued_receipt(advertiser=invoice.advertiser).payment
    payment.allocations.create(invoice=invoice, yen=invoice.total)
    drain()
    assert smtp.with_subject("お支払いのご確認") == []
    assert OutboxItem.objects.get(kind="reminder_mail").state == "superseded"
    assert remind(invoice, days_late=14) == 0
