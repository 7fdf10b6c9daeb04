"""The demo's quotes: one in each state, and from October the first renewals."""

from datetime import date, timedelta
from decimal import Decimal

from django.utils import timezone

from billing.demo.customers import CUSTOMERS, Customer, add_advertiser
from billing.invoicing.calendar import add_months, next_year_end
from billing.models import Quote
from billing.quotes.issuing import accept, decline
from billing.quotes.offering import RenewalOffer, Sale, offer_renewals, quote_again, sell
from delivery.demo.showcase import deliver
from portal.booking import rebooking
from portal.models import Contract, Loop, User
from portal.sales.offers import Slot, list_total, places_for_sale
from portal.sales.placements import activate

_ANSWERED_BY = "広報担当（見本）"
_RENEWALS_FROM_MONTH = 10


def stage_quotes(loops: list[Loop], *, today: date, by: User) -> None:
    starts_on = add_months(today, 2)
    slot = Slot(starts_on=starts_on, ends_on=next_year_end(starts_on), seconds=15)
    places = {place.record: place for place in places_for_sale(slot, today=today)}

    def quote(name: str, trade: str, loop: Loop, *, days_ago: int) -> Quote:
        day = today - timedelta(days=days_ago)
        with rebooking():
            advertiser = add_advertiser(Customer(name, "", trade), owner=by)
        sale = Sale(
            advertiser=advertiser,
            slot=slot,
            places=[places[loop]],
            yen=list_total([places[loop]], slot, monthly=False) or 0,
            monthly=False,
            billing_cycle=1,
            billing_timing="arrears",
            valid_until=day + timedelta(days=21),
        )
        return sell(sale, mail=sale.valid_until >= today, today=day, by=by)[0]

    north, south, west = loops
    quote("見本塗装株式会社", "建設", west, days_ago=25)
    declined = quote("見本観光株式会社", "サービス", south, days_ago=15)
    accepted = quote("見本医療大学", "教育", north, days_ago=12)
    by_phone = quote("見本木工株式会社", "製造", west, days_ago=10)
    changed = quote("見本薬局株式会社", "医療・福祉", south, days_ago=9)
    replaced = quote("見本情報専門学校", "教育", north, days_ago=8)
    deliver()  # A quote is mailed only while it waits for an answer.
    decline([declined], answered_by=_ANSWERED_BY, reason="予算の都合", now=timezone.now())
    accept([accepted], answered_by=_ANSWERED_BY, now=timezone.now())
    with rebooking():
        activate(Contract.objects.filter(pk=by_phone.contract_id), today=today)
        Contract.objects.filter(pk=changed.contract_id).update(total_yen=changed.subtotal - 5_000)
    until = today + timedelta(days=21)
    quote_again([replaced.contract], valid_until=until, mail=True, today=today, by=by)
    if not 3 < today.month < _RENEWALS_FROM_MONTH:
        _offer_renewals(today=today, by=by)


def _offer_renewals(*, today: date, by: User) -> None:
    """One agrees, one declines, and one has still to answer."""
    names = [each.name for each in CUSTOMERS if each.renews_by_quote]
    year_end = next_year_end(today)
    ending = Contract.objects.filter(advertiser__name__in=names, ends_on=year_end)
    offer = RenewalOffer(percent=Decimal(0), valid_until=year_end)
    offered = offer_renewals(ending, offer, today=today, by=by)
    assert not offered.skipped, offered.skipped
    deliver()
    agreed, declined, _waiting = Quote.objects.filter(contract__renews__in=ending)
    accept([agreed], answered_by=_ANSWERED_BY, now=timezone.now())
    decline([declined], answered_by=_ANSWERED_BY, reason="採用を休止", now=timezone.now())
