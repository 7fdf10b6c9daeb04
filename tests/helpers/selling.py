"""Selling on the sale page, and finding the quote in its mail."""

from datetime import date, timedelta

from django.urls import reverse
from django.utils import timezone

from billing.models import Quote
from tests.helpers.billing_factories import IssuerFactory
from tests.helpers.factories import SchoolFactory
from tests.helpers.pages import submit

SALE = reverse("admin:billing_quote_sale")


def next_year():
    """A school year that has not begun, and is within every limit."""
    year = timezone.localdate().year + 2
    return {"starts_on": date(year, 4, 1), "ends_on": date(year + 1, 3, 31)}


def day(offset):
    return timezone.localdate() + timedelta(days=offset)


def priced_schools(count, **fields):
    return SchoolFactory.create_batch(count, **{"list_price_yen": 2000, **fields})


def post_sale(client, places, *, url=SALE, insist=True, **typed):
    """To a new advertiser unless one is given. Gives the page that follows."""
    IssuerFactory()
    usual = {"priced": "total", "billing_cycle": 1, "billing_timing": "advance", "mail": "yes"}
    if url == SALE and "advertiser" not in typed:
        number = Quote.objects.count() + 1
        usual |= {"name": f"見本製菓{number}", "contact_email": f"orders-{number}@example.com"}
    ticks = {"places": [str(each.pk) for each in places]}
    page = submit(client, url, **usual | next_year() | ticks | typed)
    if insist and page.context.get("doubts"):
        return submit(
            client, url, **usual | next_year() | ticks | typed, meant=page.context["meant"]
        )
    return page


def quoted(client, places=None, **typed):
    page = post_sale(client, priced_schools(2) if places is None else places, **typed)
    assert page.redirect_chain, page.context["form"].errors
    return Quote.objects.first()
