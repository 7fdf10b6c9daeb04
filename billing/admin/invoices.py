from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet, Sum
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from billing.admin.crediting import FORMS, credit_view
from billing.admin.issue_month import issue_month_view
from billing.balances import InvoiceStatus, invoice_status, with_balance
from billing.models import CreditNote, Invoice, Payment
from billing.pay_links import pay_url
from portal.admin.base import ReadOnlyAdmin
from portal.admin.display import Tone, badge, link_to

TONES = {
    InvoiceStatus.UNPAID: Tone.BUSY,
    InvoiceStatus.PART_PAID: Tone.WARNING,
    InvoiceStatus.OVERDUE: Tone.BAD,
    InvoiceStatus.PAID: Tone.GOOD,
}


class StatusFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("owed", _("Anything owed")), *InvoiceStatus.choices]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        owed, late = Q(outstanding__gt=0), Q(due_on__lt=timezone.localdate())
        settled, has_money = Q(outstanding__lte=0, is_void=False), Q(allocated__gt=0)
        conditions: dict[str | None, Q] = {
            "owed": owed,
            InvoiceStatus.UNPAID: owed & ~late & ~has_money,
            InvoiceStatus.PART_PAID: owed & ~late & has_money,
            InvoiceStatus.OVERDUE: owed & late,
            InvoiceStatus.PAID: settled & has_money,
            InvoiceStatus.CREDITED: settled & ~has_money,
            InvoiceStatus.VOID: Q(is_void=True),
        }
        return queryset.filter(conditions.get(self.value(), Q()))


@admin.register(Invoice)
class InvoiceAdmin(ReadOnlyAdmin[Invoice]):
    list_display = ("number", "state")
    empty_hint = _("No invoices yet. Enter the issuer's details, then choose “Issue a month”.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invoice]:
        return with_balance(super().get_queryset(request))

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        own = [
            path(
                "issue/", guard(partial(issue_month_view, self)), name="billing_invoice_issue_month"
            )
        ]
        own += [
            path(
                f"<uuid:pk>/{step.replace('_', '-')}/",
                guard(partial(credit_view, self, step=step)),
                name=f"billing_invoice_{step}",
            )
            for step in FORMS
        ]
        return [*own, *super().get_urls()]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        invoice = context["original"]
        payments = Payment.objects.filter(allocations__invoice=invoice)
        context |= {
            "pay_url": pay_url(invoice),
            "payments": payments.annotate(share=Sum("allocations__yen")).order_by("received_on"),
            "credit_notes": invoice.credit_notes.order_by("created_at"),
        }
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("status"))
    def state(self, invoice: Invoice) -> str:
        status = invoice_status(invoice, today=timezone.localdate())
        return badge(status.label, TONES.get(status, Tone.QUIET))

    @admin.display(description=_("still owed"), ordering="outstanding")
    def owed(self, invoice: Any) -> str:
        return f"¥{invoice.outstanding:,}"


@admin.register(CreditNote)
class CreditNoteAdmin(ReadOnlyAdmin[CreditNote]):
    list_display = ("number", "original_link")
    empty_hint = _("No return invoices yet. To issue one, open an invoice and void or correct it.")

    @admin.display(description=_("original invoice"), ordering="original__number")
    def original_link(self, note: CreditNote) -> str:
        return link_to(note.original)
