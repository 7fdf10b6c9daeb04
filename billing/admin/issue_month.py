"""The page that previews a month and then issues exactly what it showed."""

import hashlib
import time
from collections.abc import Sequence
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from billing.documents.issuing import IssuerError, sound_issuer
from billing.invoicing.calendar import due_date, parse_month
from billing.invoicing.drafts import Bill, preview_month
from billing.invoicing.run import Result, issue_bills, issuer_warnings
from billing.models import Issuer
from portal.admin.fields import TextField
from portal.console.display import name_some
from portal.db_errors import DATABASE_ERRORS, classify

BILLS_PER_PAGE = 100
# Proxies commonly give up on a request after 30 or 60 seconds.
SECONDS_PER_REQUEST = 20


class MonthForm(forms.Form):
    month = TextField(
        label=gettext_lazy("Month"), max_length=20, widget=forms.TextInput({"type": "month"})
    )

    def clean_month(self) -> date:
        try:
            return parse_month(self.cleaned_data["month"], today=timezone.localdate())
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error


def issue_month_view(model_admin: admin.ModelAdmin[Any], request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("billing.issue_invoice"):
        raise PermissionDenied
    asked = request.POST.get("month") or request.GET.get("month")
    form = MonthForm({"month": asked or f"{timezone.localdate():%Y-%m}"})
    context = {
        **model_admin.admin_site.each_context(request),
        "title": _("Issue a month's invoices"),
        "opts": model_admin.opts,
        "form": form,
    }
    try:
        issuer = sound_issuer()
    except IssuerError as error:
        context["issuer_problem"] = str(error)
    else:
        if form.is_valid():
            month = form.cleaned_data["month"]
            bills = list(preview_month(month, issuer=issuer))
            if request.method == "POST":
                return _confirm(request, bills, month=month, issuer=issuer)
            context |= _preview(bills, month=month, issuer=issuer, page=request.GET.get("page"))
    return TemplateResponse(request, "admin/billing/invoice/issue_month.html", context)


def _preview(
    bills: Sequence[Bill], *, month: date, issuer: Issuer, page: str | None
) -> dict[str, Any]:
    today = timezone.localdate()
    ready = [bill for bill in bills if bill.is_ready]
    warnings = issuer_warnings(issuer)
    if month > today:
        warnings.append(_("This month has not begun. Its run also bills every month before it."))
    return {
        "month": f"{month:%Y-%m}",
        "page": Paginator(ready, BILLS_PER_PAGE).get_page(page),
        "total": sum(bill.total for bill in ready),
        "held": [bill for bill in bills if bill.problems],
        "noted": [bill for bill in bills if bill.warnings],
        "warnings": warnings,
        "issued_on": today,
        "due_on": due_date(today, issuer=issuer),
        "digest": _digest(bills),
    }


def _digest(bills: Sequence[Bill]) -> str:
    shown = [(bill.advertiser.pk, bill.lines, bill.total) for bill in bills if bill.is_ready]
    return hashlib.sha256(repr(shown).encode()).hexdigest()


def _confirm(
    request: HttpRequest, bills: Sequence[Bill], *, month: date, issuer: Issuer
) -> HttpResponse:
    again = HttpResponseRedirect(f"{request.path}?month={month:%Y-%m}")
    if request.POST.get("digest") != _digest(bills):
        changed = _("Nothing was issued: what is due has changed since the preview. Look again.")
        messages.warning(request, changed)
        return again
    results = _issue_for_a_while(request, bills, issuer=issuer)
    _report(request, results)
    finished = len(results) == len(bills) and not any(result.problems for result in results)
    if not finished or not request.user.has_perm("billing.view_invoice"):
        return again
    issued = reverse("admin:billing_invoice_changelist", query={"month": month.isoformat()})
    return HttpResponseRedirect(issued)


def _issue_for_a_while(
    request: HttpRequest, bills: Sequence[Bill], *, issuer: Issuer
) -> list[Result]:
    user: Any = request.user
    deadline = time.monotonic() + SECONDS_PER_REQUEST
    results = []
    try:
        for result in issue_bills(bills, issuer=issuer, by=user, today=timezone.localdate()):
            results.append(result)
            if time.monotonic() > deadline and len(results) < len(bills):
                messages.warning(request, _("There are more to issue. Confirm again to go on."))
                break
    except DATABASE_ERRORS as error:
        message = _("The run stopped; run it again to bill the rest. %(cause)s")
        messages.error(request, message % {"cause": classify(error).message})
    return results


def _report(request: HttpRequest, results: Sequence[Result]) -> None:
    totals = [result.invoice.total for result in results if result.invoice]
    words = {"count": len(totals), "yen": f"{sum(totals):,}"}
    messages.success(request, _("Invoices issued: %(count)d, for ¥%(yen)s.") % words)
    held = [
        f"{each.bill.advertiser}: {' '.join(each.problems)}" for each in results if each.problems
    ]
    if held:
        messages.warning(request, _("Not billed: %(text)s") % {"text": name_some(held)})
