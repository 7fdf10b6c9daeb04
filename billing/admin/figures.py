"""Balances as of any day, and revenue by month and customer. Each exports all its rows."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.issue_month import MonthField
from billing.books.journal import Journal
from billing.books.revenue import revenue_between
from billing.display import may_see_accounts
from billing.invoicing.calendar import add_months, months_between
from billing.ledger.as_of import ageing_on
from billing.ledger.statements import AGES
from billing.models import Account
from portal.admin.fields import DayField
from portal.console.paging import page_of
from portal.sheets.export import CONTENT_TYPES, Sheet, download

MOST_MONTHS = 36
_FIRST_MONTH = 4

Row = tuple[str, str, Sequence[int]]


class DayForm(forms.Form):
    day = DayField(label=_("As of"), widget=forms.DateInput({"type": "date"}))


class MonthsForm(forms.Form):
    first = MonthField(label=_("First month"))
    last = MonthField(label=_("Last month shown"))

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first and last and not 0 <= months_between(first, last) < MOST_MONTHS:
            raise forms.ValidationError(
                _("Choose from 1 to %(most)d months.") % {"most": MOST_MONTHS}
            )


def as_of_page(request: HttpRequest) -> HttpResponseBase:
    form, title = (
        DayForm({"day": request.GET.get("day") or timezone.localdate().isoformat()}),
        _("Balances as of a day"),
    )
    if not _is_asked(request, form):
        return _page(request, title, form)
    day = form.cleaned_data["day"]
    rows = [
        (e.advertiser.code, e.advertiser.name, [*e.ages, e.unallocated, e.balance])
        for e in ageing_on(day)
    ]
    headings = [*(age.label for age in AGES), _("unallocated"), _("balance")]
    return _page(
        request,
        title,
        form,
        name=f"{title} {day}",
        headings=headings,
        rows=rows,
        help=_(
            "As the records stand now. What was entered after a month was closed counts here "
            "from its own date."
        ),
    )


def revenue_page(request: HttpRequest) -> HttpResponseBase:
    today = timezone.localdate()
    april = date(today.year - (today.month < _FIRST_MONTH), _FIRST_MONTH, 1)
    usual = {"first": f"{april:%Y-%m}", "last": f"{add_months(april, 11):%Y-%m}"}
    form, title = MonthsForm(usual | request.GET.dict()), _("Revenue by month")
    if not _is_asked(request, form):
        return _page(request, title, form)
    revenue = revenue_between(Journal(), **form.cleaned_data)
    totals, months = revenue.totals, [f"{month:%Y-%m}" for month in revenue.months]
    highest = max(*totals, 1)
    return _page(
        request,
        title,
        form,
        name=f"{title} {months[0]} {months[-1]}",
        headings=[_("Total"), *months],
        rows=[(code, name, [sum(yens), *yens]) for code, name, yens in revenue.customers],
        below=[
            (
                "",
                gettext("Of which agencies' commission"),
                [sum(revenue.commission), *revenue.commission],
            )
        ],
        bars=[
            (month, yen, max(yen, 0) * 100 // highest)
            for month, yen in zip(months, totals, strict=True)
        ],
        help=_(
            "Before tax, by month of service, less returns. Only what has been invoiced counts, so "
            "months to come show what was billed ahead."
        ),
    )


def _is_asked(request: HttpRequest, form: forms.Form) -> bool:
    if not may_see_accounts(request):
        raise PermissionDenied
    return form.is_valid()


def _page(
    request: HttpRequest,
    title: Any,
    form: forms.Form,
    *,
    rows: Sequence[Row] = (),
    below: Sequence[Row] = (),
    **more: Any,
) -> HttpResponseBase:
    headings = [capfirst(str(each)) for each in more.pop("headings", ())]
    sums = [sum(yens[n] for _code, _name, yens in rows) for n in range(len(headings))]
    if form.is_valid() and (extension := request.GET.get("export", "")) in CONTENT_TYPES:
        cells = [[code, name, *yens] for code, name, yens in rows]
        sheet = Sheet(
            name=str(title),
            headings=[gettext("Code"), gettext("Advertiser"), *headings],
            rows=cells,
        )
        return download([sheet], name=more["name"], extension=extension)
    context = {
        **admin.site.each_context(request),
        **more,
        "title": title,
        "opts": Account._meta,
        "form": form,
        "headings": headings,
        "rows": rows,
        "page": page_of(rows, request),
        "sums": [("", gettext("Total"), sums), *below],
    }
    return TemplateResponse(request, "admin/billing/account/figures.html", context)
