"""Closing a month on one page, its journal, and the accounts' names."""

from datetime import date
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Min
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.issue_month import MonthField
from billing.bank.coverage import Coverage
from billing.books import closing
from billing.books.formats import FORMATS, export_month
from billing.books.journal import LATE, REVERSED, Journal
from billing.invoicing.calendar import add_months
from billing.models import AccountNames, ClosedMonth, Invoice
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.admin.fields import TextField
from portal.console.display import list_url
from portal.db.locks import bookkeeping
from portal.db_errors import DATABASE_ERRORS, classify

# By tie: its title, and what its rows are set against.
_TIES = {
    "receivable": (_("Receivables"), _("All customers' balances")),
    "deferred": (_("Billed ahead"), _("Billed for later months")),
    "bank": (_("The bank"), _("Deposits on the statements")),
}
_ROWS = {
    "forward": _("From last month"),
    "opening": _("Balance brought in"),
    "invoice": _("Invoices"),
    "return": _("Return invoices"),
    "revenue": _("Earned this month"),
    "payment": _("Payments"),
    "refund": _("Refunds"),
    "dispute": _("Disputes"),
    "matched": _("Booked or linked"),
    "dated_apart": _("Typed with a date in another month"),
    "typed": _("Typed in, and on no statement"),
    "aside": _("Set aside"),
}


class MonthForm(forms.Form):
    month = MonthField(label=_("Month"))


class ReopenForm(forms.Form):
    reason = TextField(label=_("Reason"), max_length=200)


@admin.register(ClosedMonth)
class ClosedMonthAdmin(ReadOnlyAdmin[ClosedMonth]):
    list_display = fields = (
        "__str__",
        "created_at",
        "created_by",
        "reopened_at",
        "reopened_by",
        "reason",
    )
    list_select_related = ("created_by", "reopened_by")
    search_fields = ("reason",)
    empty_hint = _("No month has been closed yet. Open “Close the month”.")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).defer("entries")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.close_view)
        return [path("close/", view, name="billing_closedmonth_close"), *super().get_urls()]

    def close_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        form = MonthForm({"month": request.GET.get("month") or f"{_month_to_close():%Y-%m}"})
        context = {
            **self.admin_site.each_context(request),
            "title": _("Close the month"),
            "opts": self.opts,
            "form": form,
        }
        if form.is_valid():
            month = form.cleaned_data["month"]
            if request.method == "POST":
                _act(request, month)
                return HttpResponseRedirect(f"{request.path}?month={month:%Y-%m}")
            with bookkeeping():
                journal = Journal()
                ties = closing.ties_of(journal, month)
            if (wanted := request.GET.get("format", "")) in FORMATS:
                content = export_month(journal, month, to=FORMATS[wanted]).content
                name = content_disposition_header(True, f"journal-{month:%Y-%m}-{wanted}.csv")
                return HttpResponse(content, "text/csv", headers={"Content-Disposition": name})
            context |= _state_of(journal, month, ties)
        return TemplateResponse(request, "admin/billing/closedmonth/close.html", context)


def _month_to_close() -> date:
    latest = ClosedMonth.objects.filter(reopened_at=None).values_list("month", flat=True).first()
    last_month = add_months(timezone.localdate(), -1)
    first = Invoice.objects.filter(kind=Invoice.Kind.INVOICE).aggregate(day=Min("issued_on"))["day"]
    return min(add_months(latest, 1) if latest else add_months(first or last_month, 0), last_month)


def _state_of(journal: Journal, month: date, ties: list[closing.Tie]) -> dict[str, Any]:
    closed = journal.closing_of(month)
    left = {} if closed else closing.left_to_do(month)
    tasks = {
        "unbilled": (
            _("Contracts not billed"),
            reverse("admin:billing_invoice_issue_month", query={"month": f"{month:%Y-%m}"}),
        ),
        "deposits": (_("Deposits to match"), reverse("admin:billing_deposit_waiting")),
        "statement": (
            _("The bank is not known for the whole month"),
            reverse("admin:billing_invoice_reminders"),
        ),
        "payouts": (
            _("Stripe's payouts differ from those at the bank"),
            list_url("billing_deposit", status__exact="payout"),
        ),
        "credits": (
            _("Proposed credits to decide"),
            list_url("billing_creditproposal", status__exact="proposed"),
        ),
        "payments": (
            _("Open findings about money (a mended one closes at the next reconciliation)"),
            list_url("delivery_finding", subject="payments"),
        ),
        "plays": (
            _("Open findings about plays (a mended one closes at the next reconciliation)"),
            list_url("delivery_finding", subject="plays"),
        ),
    }
    return {
        "month": month,
        "closed": closed,
        "may_reopen": closed and closed == journal.closings[-1] and closed.month == month,
        "is_first": not journal.closings,
        "left": [(*tasks[name], count) for name, count in left.items()],
        "ties": [
            (*_TIES[tie.name], [(_ROWS[name], yen) for name, yen in tie.rows], tie) for tie in ties
        ],
        "is_unfinished": bool(left) or any(tie.difference for tie in ties),
        "obstacle": closing.obstacle_to_closing(journal, month, today=timezone.localdate()),
        "seen": closing.as_seen(journal, month, ties),
        "exports": [
            (name, to, export_month(journal, month, to=to)) for name, to in FORMATS.items()
        ],
        "corrections": [
            each for each in journal.of_month(month) if each.memo.startswith((REVERSED, LATE))
        ],
        "reopen": ReopenForm(),
        "bank": Coverage(),
    }


def _act(request: Any, month: date) -> None:
    is_reopening = "reason" in request.POST
    if not request.user.has_perm(f"billing.{'reopen' if is_reopening else 'add'}_closedmonth"):
        raise PermissionDenied
    try:
        if not is_reopening:
            closing.close_month(
                month,
                by=request.user,
                today=timezone.localdate(),
                seen=request.POST.get("seen", ""),
            )
            messages.success(request, gettext("The month is closed. Its journal will not change."))
        elif (form := ReopenForm(request.POST)).is_valid():
            closing.reopen_month(month, reason=form.cleaned_data["reason"], by=request.user)
            messages.success(
                request,
                gettext(
                    "The month is open again. If its journal changes, replace it in the "
                    "accounting software."
                ),
            )
        else:
            messages.error(request, gettext("Reopening a month needs a reason."))
    except closing.ClosingRefusedError as refusal:
        messages.error(request, str(refusal))
    except DATABASE_ERRORS as error:
        messages.error(request, classify(error).message)


@admin.register(AccountNames)
class AccountNamesAdmin(ClassifiedAdmin[AccountNames]):
    list_display = ("__str__", "receivable", "deferred", "sales", "bank")
    empty_hint = _("The journal uses the usual names, such as 売掛金. Add a set to change any.")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not AccountNames.objects.exists()

    def has_delete_permission(self, request: HttpRequest, obj: AccountNames | None = None) -> bool:
        return False
