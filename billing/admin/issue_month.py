"""The page that previews a month and then issues exactly the invoices that were ticked."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from billing.documents.issuing import IssuerError, sound_issuer
from billing.invoicing.calendar import Dates, add_months, check_invoice_date, parse_month
from billing.invoicing.drafts import Bill, Scope, apart_where_early, preview_month
from billing.invoicing.run import Result, issue_bills, issuer_warnings
from billing.models import Issuer
from portal.admin.fields import DayField, TextField, ticks_in
from portal.console.display import list_url, name_some
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Advertiser, Contract

# Each has a tick, and Django refuses a form of more than 1,000 fields.
BILLS_PER_PAGE = 900
# Proxies commonly give up on a request after 30 or 60 seconds.
SECONDS_PER_REQUEST = 20
# Kept in the session while the page comes back, so that what was unticked stays so.
_TICKS = "invoice_ticks"


class MonthField(TextField):
    widget = forms.TextInput({"type": "month"})

    def clean(self, value: Any) -> Any:
        try:
            return parse_month(super().clean(value)[:20], today=timezone.localdate())
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error


class MonthForm(forms.Form):
    month = MonthField(label=gettext_lazy("Month"))
    dated = DayField(
        label=gettext_lazy("Invoice date"),
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text=gettext_lazy("Leave empty to go by each customer's terms."),
    )
    contract = forms.ModelChoiceField(
        Contract.objects.all(), required=False, widget=forms.HiddenInput
    )

    def clean_month(self) -> date:
        return cast(date, self.cleaned_data["month"])

    def clean_dated(self) -> date | None:
        try:
            day = self.cleaned_data["dated"]
            return check_invoice_date(day, today=timezone.localdate()) if day else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error

    @property
    def query(self) -> str:
        month, dated, contract = (self.cleaned_data[name] for name in self.fields)
        asked = {"month": f"{month:%Y-%m}", "dated": dated, "contract": contract and contract.pk}
        return urlencode({name: value for name, value in asked.items() if value})


@dataclass(frozen=True)
class Row:
    bill: Bill
    dates: Dates
    is_early: bool
    is_late: bool
    is_ticked: bool

    @property
    def key(self) -> str:
        return f"{self.bill.advertiser.pk}{self.bill.month}{self.bill.scope.timing}"

    @property
    def seen(self) -> str:
        """The tick's value, which stands for this very invoice."""
        bill, payer = self.bill, self.bill.advertiser
        shown = (payer.pk, payer.delivery, bill.month, self.dates, bill.lines, bill.total)
        return f"{self.key}.{hashlib.sha256(repr(shown).encode()).hexdigest()[:20]}"


def issue_month_view(model_admin: admin.ModelAdmin[Any], request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("billing.issue_invoice"):
        raise PermissionDenied
    today = timezone.localdate()
    asked = (request.POST if request.method == "POST" else request.GET).dict()
    form = MonthForm(asked | {"month": asked.get("month") or f"{today:%Y-%m}"})
    context = {
        **model_admin.admin_site.each_context(request),
        "title": _("Issue a month's invoices"),
        "opts": model_admin.opts,
        "form": form,
        "nearby": [add_months(today, n) for n in (-1, 0, 1)],
    }
    try:
        issuer = sound_issuer()
    except IssuerError as error:
        context["issuer_problem"] = str(error)
    else:
        if form.is_valid():
            if request.method == "POST":
                return _confirm(request, form, issuer=issuer)
            context |= _preview(form, issuer=issuer, ticks=request.session.pop(_TICKS, {}))
    return TemplateResponse(request, "admin/billing/invoice/issue_month.html", context)


def _rows(form: MonthForm, *, issuer: Issuer) -> list[Row]:
    today = timezone.localdate()
    month, dated, contract = (form.cleaned_data[name] for name in form.fields)
    bills = preview_month(
        month,
        issuer=issuer,
        scope=Scope(contract=contract and contract.pk),
        advertisers=Advertiser.objects.filter(pk=contract.payer_id) if contract else None,
        at_once=True,
    )
    rows = []
    for bill in (part for whole in bills for part in apart_where_early(whole, today=today)):
        dates = bill.dates(issuer=issuer, today=today, chosen=dated)
        is_early = bill.is_early(today=today)
        rows.append(
            Row(bill, dates, is_early, dates.due_on < today, bool(contract) or not is_early)
        )
    return rows


def _ready(rows: Sequence[Row]) -> list[Row]:
    return sorted((row for row in rows if row.bill.is_ready), key=lambda row: not row.is_ticked)


def _preview(form: MonthForm, *, issuer: Issuer, ticks: dict[str, bool]) -> dict[str, Any]:
    rows, month = _rows(form, issuer=issuer), form.cleaned_data["month"]
    ready = _ready(rows)
    shown = [
        replace(row, is_ticked=ticks.get(row.key, row.is_ticked)) for row in ready[:BILLS_PER_PAGE]
    ]
    ticked = [row.bill.total for row in shown if row.is_ticked]
    warnings = issuer_warnings(issuer)
    if month > timezone.localdate():
        warnings.append(_("This month has not begun. Its run also bills every month before it."))
    if more := len(ready) - len(shown):
        warnings.append(_("Another %(count)d are listed once these are issued.") % {"count": more})
    return {
        "month": month,
        "contract": form.cleaned_data["contract"],
        "previewed": form.query,
        "rows": shown,
        "ticked": len(ticked),
        "total": sum(ticked),
        "unticked": sum(row.is_early and not row.is_ticked for row in shown),
        "held": [row.bill for row in rows if row.bill.problems],
        "noted": [row.bill for row in rows if row.bill.warnings],
        "warnings": warnings,
    }


def _confirm(request: HttpRequest, form: MonthForm, *, issuer: Issuer) -> HttpResponse:
    again = HttpResponseRedirect(f"{request.path}?{form.query}")
    ticks, rows = ticks_in(request.POST, "invoice"), _rows(form, issuer=issuer)
    previewed = request.POST.get("previewed", "")
    if QueryDict(previewed).get("month") == QueryDict(form.query)["month"]:
        keys = {tick.partition(".")[0] for tick in ticks}
        request.session[_TICKS] = {
            row.key: row.key in keys for row in _ready(rows)[:BILLS_PER_PAGE]
        }
    if "preview" in request.POST:
        return again
    bills = [row.bill for row in rows if row.seen in ticks]
    if previewed != form.query:
        refusal = _("Nothing was issued: the month or the date was changed. This is its preview.")
    elif not ticks:
        refusal = _("Nothing was issued: no invoice is ticked.")
    elif len(bills) != len(ticks):
        refusal = _("Nothing was issued: what is due has changed since the preview. Look again.")
    else:
        refusal = ""
    if refusal:
        messages.warning(request, refusal)
        return again
    results = _issue_for_a_while(request, bills, issuer=issuer, dated=form.cleaned_data["dated"])
    held = [Result(row.bill, problems=row.bill.problems) for row in rows if row.bill.problems]
    _report(request, [*results, *held])
    is_all = len(results) == len(bills) < BILLS_PER_PAGE
    if not is_all or held or any(result.problems for result in results):
        return again
    if not request.user.has_perm("billing.view_invoice"):
        return again
    del request.session[_TICKS]
    month = form.cleaned_data["month"].isoformat()
    return HttpResponseRedirect(reverse("admin:billing_invoice_changelist", query={"month": month}))


def _issue_for_a_while(
    request: Any, bills: Sequence[Bill], *, issuer: Issuer, dated: date | None
) -> list[Result]:
    deadline, today = time.monotonic() + SECONDS_PER_REQUEST, timezone.localdate()
    results = []
    try:
        for result in issue_bills(bills, issuer=issuer, by=request.user, today=today, dated=dated):
            results.append(result)
            if time.monotonic() > deadline and len(results) < len(bills):
                more = _("There are more to issue. Check the ticks, and confirm again to go on.")
                messages.warning(request, more)
                break
    except DATABASE_ERRORS as error:
        message = _("The run stopped; run it again to bill the rest. %(cause)s")
        messages.error(request, message % {"cause": classify(error).message})
    return results


def _report(request: HttpRequest, results: Sequence[Result]) -> None:
    invoices = [result.invoice for result in results if result.invoice]
    words = {"count": len(invoices), "yen": f"{sum(each.total for each in invoices):,}"}
    messages.success(request, _("Invoices issued: %(count)d, for ¥%(yen)s.") % words)
    if carried := [each for each in invoices if each.carried_over]:
        message = _("Money paid on a void invoice was carried over to: %(invoices)s")
        messages.info(request, message % {"invoices": name_some(carried)})
    if by_post := sum(each.advertiser.by_post for each in invoices):
        link = format_html('<a href="{}">{}</a>', list_url("billing_letter"), _("Letters to post"))
        messages.info(request, format_html("{}: {}", link, by_post))
    held = [
        f"{each.bill.advertiser}: {' '.join(each.problems)}" for each in results if each.problems
    ]
    if held:
        messages.warning(request, _("Not billed: %(text)s") % {"text": name_some(held)})
