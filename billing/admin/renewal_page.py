"""Renew the year: the contracts that end in a period, their offers in one step, and the answers."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.sale_page import TO_SELL
from billing.invoicing.calendar import next_year_end
from billing.models import Quote
from billing.quotes.mail import order_addresses
from billing.quotes.offering import RenewalOffer, obstacle_to_offering, offer_renewals
from billing.quotes.renewal_board import Answer, Row, renewal_board
from portal.admin.actions import report
from portal.admin.fields import DayField, TicksField
from portal.db.search import fold
from portal.models import Contract, School
from portal.models.rotation_rule import HOLD_DAYS
from portal.sales.offers import CannotOfferError
from portal.sales.renewals import Terms, usual_terms

TO_SEE = ("billing.view_quote", "portal.view_contract")


class PeriodForm(forms.Form):
    first = DayField(label=_("Contracts that end from"))
    last = DayField(label=_("Through"))


class PercentField(forms.DecimalField):
    widget = forms.TextInput({"size": 6, "autocomplete": "off"})

    def to_python(self, value: Any) -> Any:
        return super().to_python(fold(value or "").replace("−", "-").removesuffix("%"))


class OfferForm(forms.Form):
    contracts = TicksField(required=False)
    percent = PercentField(
        label=_("Price change (%)"),
        required=False,
        min_value=-90,
        max_value=200,
        decimal_places=2,
        help_text=_("Such as 5 or -3. Empty keeps each price."),
    )
    valid_until = DayField(label=_("Hold the seconds until"))
    ends_on = DayField(
        label=_("The renewals' last day"),
        required=False,
        help_text=_("If empty, each runs as long again."),
    )
    with_report = forms.BooleanField(
        label=_("Attach a report on the present contract"), required=False, initial=True
    )

    def clean_contracts(self) -> set[str]:
        if not (ticked := self.cleaned_data["contracts"]):
            raise forms.ValidationError(_("Tick at least one contract."))
        return set(ticked)

    def clean_valid_until(self) -> date:
        day: date = self.cleaned_data["valid_until"]
        if day < timezone.localdate():
            raise forms.ValidationError(_("That day has passed."))
        return day

    def offer(self) -> RenewalOffer:
        answers = {
            name: self.cleaned_data[name] for name in ("valid_until", "ends_on", "with_report")
        }
        return RenewalOffer(percent=self.cleaned_data["percent"] or Decimal(), **answers)


@dataclass(frozen=True)
class Foreseen:
    contract: Contract
    obstacle: str
    before: Terms | None = None
    terms: Terms | None = None
    addresses: tuple[str, ...] = ()


def renewals_view(request: Any) -> HttpResponse:
    is_offering = request.method == "POST"
    if not request.user.has_perms((*TO_SEE, *TO_SELL) if is_offering else TO_SEE):
        raise PermissionDenied
    today = timezone.localdate()
    period = PeriodForm(request.GET if "last" in request.GET else _usual_period(today))
    rows = renewal_board(**period.cleaned_data, today=today) if period.is_valid() else []
    usual = {
        "valid_until": _usual_hold(period.cleaned_data.get("last", today), today),
        "contracts": {str(row.contract.pk) for row in rows if not row.doubt},
    }
    form = OfferForm(request.POST if is_offering else None, initial=usual)
    if "back" in request.POST or not form.is_valid():
        return _board(request, period, form, rows)
    chosen = Contract.objects.filter(
        pk__in=[
            row.contract.pk
            for row in rows
            if str(row.contract.pk) in form.cleaned_data["contracts"]
        ]
    )
    foreseen = _foresee(chosen, form.offer())
    seen = hashlib.sha256(repr(foreseen).encode()).hexdigest()
    if request.POST.get("seen") != seen:
        return _preview(request, form, foreseen, seen=seen)
    result = offer_renewals(chosen, form.offer(), today=today, by=request.user)
    report(admin.site.get_model_admin(Quote), request, result)
    return HttpResponseRedirect(request.get_full_path())


def _usual_period(today: date) -> dict[str, date]:
    """In April, the answers to last year's offers are still of interest."""
    since = today - timedelta(days=31)
    return {"first": since, "last": next_year_end(since)}


def _usual_hold(last_day: date, today: date) -> date:
    """The end of the month before, which leaves a month to sell what is declined."""
    month_before = max(last_day, today).replace(day=1) - timedelta(days=1)
    return max(month_before, today + timedelta(days=HOLD_DAYS))


def _foresee(contracts: Any, offer: RenewalOffer) -> list[Foreseen]:
    foreseen = []
    payers = ("advertiser__contacts", "billed_to__contacts")
    for contract in contracts.select_related("advertiser", "billed_to").prefetch_related(*payers):
        try:
            if obstacle := obstacle_to_offering(contract, today=timezone.localdate()):
                raise CannotOfferError(obstacle)
            terms = offer.terms_for(contract)
        except CannotOfferError as error:
            foreseen.append(Foreseen(contract, str(error)))
        else:
            addresses = tuple(order_addresses(contract.billed_to or contract.advertiser))
            foreseen.append(Foreseen(contract, "", usual_terms(contract), terms, addresses))
    return foreseen


def _preview(
    request: HttpRequest, form: OfferForm, foreseen: list[Foreseen], *, seen: str
) -> HttpResponse:
    offers = [each for each in foreseen if each.terms]
    last_day = max(
        (each.terms.ends_on for each in offers if each.terms and each.terms.ends_on), default=None
    )
    booked = School.objects.filter(
        bookings__placement__contract__in=[each.contract for each in offers],
        bookings__withdrawn_on=None,
    )
    return _page(
        request,
        "renewal_preview",
        form=form,
        offer=form.offer(),
        ticks=" ".join(sorted(form.cleaned_data["contracts"])),
        offers=offers,
        refused=[each for each in foreseen if each.obstacle],
        stopping=[
            each.name for each in booked.distinct() if last_day and each.stops_on <= last_day
        ],
        seen=seen,
        has_changed="seen" in request.POST,
    )


def _board(
    request: HttpRequest, period: PeriodForm, form: OfferForm, rows: list[Row]
) -> HttpResponse:
    counts, sums = Counter(row.answer for row in rows), Counter[Answer]()
    for row in rows:
        sums[row.answer] += row.yen
    ticked = form["contracts"].value()
    waiting = [row for row in rows if row.answer == Answer.NOT_OFFERED]
    return _page(
        request,
        "renewals",
        period=period,
        form=form,
        totals=[(answer, counts[answer], sums[answer]) for answer in Answer],
        waiting=[(row, str(row.contract.pk) in ticked) for row in waiting],
        offered=[row for row in rows if row.answer != Answer.NOT_OFFERED],
        may_offer=request.user.has_perms(TO_SELL),
    )


def _page(request: HttpRequest, name: str, **page: Any) -> HttpResponse:
    context = {
        **admin.site.each_context(request),
        **page,
        "title": gettext("Renew the year"),
        "opts": Quote._meta,
        "media": admin.site.get_model_admin(Quote).media + page["form"].media,
    }
    return TemplateResponse(request, f"admin/billing/quote/{name}.html", context)
