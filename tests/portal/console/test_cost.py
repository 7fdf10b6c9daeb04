from django.contrib import admin
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from billing.invoicing import drafts
from billing.invoicing.run import issue_month
from billing.ledger.balances import open_invoices
from billing.ledger.transfers import enter_transfer
from portal.console.display import list_url
from portal.models import Advertiser
from tests.helpers.pages import url_of

WHOLE_BOOKS = (
    *("billing_account_as_of", "billing_account_revenue", "billing_closedmonth_close"),
    *("billing_deposit_waiting", "billing_invoice_reminders", "portal_school_term_reports"),
    "billing_invoice_issue_month",
)


def trade(placements):
    """Sell, bill, deliver and be paid, so that most lists gain rows."""
    today = timezone.localdate()
    call_command("seed_demo", placements=placements, verbosity=0)
    issue_month(today.replace(day=1), by=None, today=today)
    for advertiser in Advertiser.objects.all():
        for invoice in open_invoices(advertiser):
            enter_transfer(
                payment_id=invoice.pk,
                advertiser=advertiser,
                yen=invoice.total - 440,
                received_on=today,
                reference="ﾐﾎﾝ",
                write_off_rest=[invoice],
                by=None,
                today=today,
            )
    call_command("process_outbox", verbosity=0)


def queries_by_page(client):
    urls = [reverse("admin:index"), reverse("admin:search", query={"q": "見本"})]
    urls += [reverse(f"admin:{name}") for name in WHOLE_BOOKS]
    urls += [
        list_url("billing_invoice", status="paid"),
        list_url("billing_payment", remainder="no"),
    ]
    counts = {}
    for url in [*urls, *map(url_of, admin.site._registry)]:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url, follow=True).status_code == 200
        counts[url] = len(queries)
    return counts


def test_home_search_the_books_and_every_list_cost_the_same_queries_with_more_rows(
    admin_client, transactional_db, monkeypatch
):
    monkeypatch.setattr(drafts, "ADVERTISERS_PER_READ", 1)
    trade(1)
    few = queries_by_page(admin_client)
    trade(3)
    assert queries_by_page(admin_client) == few


def test_no_query_waits_to_be_compiled(db):
    with connection.cursor() as cursor:
        cursor.execute("SHOW jit")
        assert cursor.fetchone() == ("off",)


def test_a_search_that_finds_no_school_does_not_go_on_to_fetch_them(admin_client):
    with CaptureQueriesContext(connection) as queries:
        admin_client.get("/admin/portal/school/", {"q": "nowhere", "scope": "all"})
    assert sum("tsquery" in query["sql"] for query in queries) == 1
