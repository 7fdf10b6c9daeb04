from datetime import date

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from billing.documents.pdf.store import stored_pdf
from billing.mail.queueing import mail_items
from billing.models import Document, DocumentFile, Receipt
from tests.helpers.billing_factories import BillableAdvertiserFactory, issued_invoice
from tests.helpers.delivering import drain
from tests.helpers.factories import UserFactory
from tests.helpers.pages import form_values, url_of
from tests.helpers.papers import issued_receipt

pytestmark = pytest.mark.django_db


def pdf_url(document):
    return reverse("admin:billing_document_pdf", args=[document.pk])


def test_date_range_amount_range_and_counterparty_combine(admin_client):
    shop = BillableAdvertiserFactory(billing_name="髙﨑商店")
    april = issued_invoice(advertiser=shop, yen=10_000)
    may = issued_invoice(advertiser=shop, yen=20_000, issued_on=date(2026, 5, 1))
    other = issued_invoice(yen=20_000, issued_on=date(2026, 5, 1))

    def found(**query):
        return {
            row.pk for row in admin_client.get(url_of(Document), query).context["cl"].result_list
        }

    assert found(issued_on__lte="2026-04-01", issued_on__gte="") == {april.pk}
    assert found(total__gte="¥２２,０００", total__lte="22000") == {may.pk, other.pk}
    assert found(q="髙﨑", issued_on__gte="2026/04/02", total__gte="1") == {may.pk}
    assert found(total__lte="0") == found(total__gte="9" * 40) == set()


def test_an_unreadable_range_is_named_and_matches_nothing(admin_client):
    issued_invoice()
    page = admin_client.get(url_of(Document), {"issued_on__gte": "soon"})
    assert "is not a date" in page.text
    assert page.context["cl"].result_count == 0


@pytest.mark.parametrize(
    ("permission", "status"),
    [("view_document", 200), ("view_invoice", 200), ("view_receipt", 403), ("view_payment", 403)],
)
def test_a_download_needs_permission(client, permission, status):
    invoice = issued_invoice()
    assert client.get(pdf_url(invoice)).status_code == 302
    client.force_login(UserFactory(permissions=[f"billing.{permission}"]))
    response = client.get(pdf_url(invoice))
    assert response.status_code == status
    assert (response.getvalue() == stored_pdf(invoice)) == (status == 200)
    assert client.get(f"/media/{DocumentFile.objects.get().file.name}").status_code == 404


def test_a_pdf_that_cannot_be_made_says_why(admin_client):
    receipt = issued_receipt(advertiser=BillableAdvertiserFactory(billing_name="😀"))
    assert "U+1F600" in admin_client.get(pdf_url(receipt), follow=True).text


@pytest.mark.parametrize(("permissions", "mails"), [([], 1), (["billing.send_document"], 2)])
def test_send_again_needs_permission_and_is_logged(client, smtp, permissions, mails):
    receipt = issued_receipt()
    drain()
    client.force_login(UserFactory(permissions=["billing.view_receipt", *permissions]))
    chosen = {"action": "send_again", "_selected_action": receipt.pk}
    asked = client.post(url_of(Receipt), chosen)
    client.post(url_of(Receipt), form_values(asked) | chosen)
    assert mail_items(receipt).count() == mails
    assert LogEntry.objects.count() == mails - 1


def test_a_page_shows_why_its_mail_failed(admin_client, smtp):
    receipt = issued_receipt()
    smtp.refuse(receipt.advertiser.billing_email)
    drain()
    for url in (url_of(receipt), url_of(Document.objects.get()), url_of(mail_items(receipt).get())):
        assert "No such user" in admin_client.get(url).text
    assert "Needs a person" in admin_client.get(url_of(Receipt)).text


def test_the_lists_queries_do_not_grow_with_its_rows(admin_client):
    counts = []
    for _round in range(2):
        issued_invoice()
        issued_receipt()
        with CaptureQueriesContext(connection) as queries:
            admin_client.get(url_of(Document))
        counts.append(len(queries))
    assert counts[0] == counts[1]
