from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet, Sum
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from billing.admin.crediting import FORMS, credit_view
from billing.admin.documents import IssuedAdmin
from billing.admin.issue_month import issue_month_view
from billing.admin.mistakes import MISTAKE, TellingForm, withdraw_each
from billing.admin.reminders import reminders_page
from billing.display import invoice_badge
from billing.documents.wording import yen
from billing.ledger.balances import InvoiceStatus, with_balance
from billing.ledger.mistakes import withdraw_write_off
from billing.ledger.unsettled import owed_invoices
from billing.models import CreditNote, Invoice, OpeningBalance, Payment
from billing.stripe.mode import pay_url
from portal.admin.actions import confirmed_action
from portal.admin.base import ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin
from portal.admin.sheets import SheetAdmin
from portal.console.bulk import BulkResult
from portal.console.display import link_to, record_url
from portal.db.queries import ids_now
from portal.formats.dates import month_text


class StatusFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("owed", _("Anything owed")), *InvoiceStatus.choices]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() not in dict(self.lookup_choices):
            return queryset
        if self.value() == InvoiceStatus.VOID:
            return queryset.filter(is_void=True)
        owed, late = Q(pk__in=ids_now(owed_invoices())), Q(due_on__lt=timezone.localdate())
        settled, has_money = ~owed & Q(is_void=False), Q(allocated__gt=0)
        conditions: dict[str | None, Q] = {
            "owed": owed,
            InvoiceStatus.UNPAID: owed & ~late & ~has_money,
            InvoiceStatus.PART_PAID: owed & ~late & has_money,
            InvoiceStatus.OVERDUE: owed & late,
            InvoiceStatus.PAID: settled & has_money,
            InvoiceStatus.CREDITED: settled & ~has_money,
        }
        return queryset.filter(conditions[self.value()])


@admin.register(Invoice)
class InvoiceAdmin(IssuedAdmin[Invoice]):
    list_display = (
        "number",
        "state",
        "counterparty",
        "due_on",
        "amount",
        "owed",
        "mail_status",
        "pdf_link",
    )
    list_filter = (StatusFilter, *IssuedAdmin.list_filter)
    fields = (
        "state",
        "counterparty",
        "subject",
        "billing_month",
        "issued_on",
        "due_on",
        "line_table",
        "settlement",
        "pdf_link",
        "pay_link",
        "mail_history",
    )
    related_id_fields = ("advertiser_id",)
    export_also = (*IssuedAdmin.export_also, "billing_month", "subject")
    change_form_template = None
    empty_hint = _(
        "No invoices yet. Enter the issuer's details, then choose “Issue a month's invoices”."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invoice]:
        return with_balance(super().get_queryset(request))

    def get_urls(self) -> list[URLPattern]:
        guard = self.admin_site.admin_view
        own = [
            path(
                "issue/", guard(partial(issue_month_view, self)), name="billing_invoice_issue_month"
            )
        ]
        own += [path("reminders/", guard(reminders_page), name="billing_invoice_reminders")]
        own += [
            path(
                f"<uuid:pk>/{step.replace('_', '-')}/",
                guard(partial(credit_view, self, step=step)),
                name=f"billing_invoice_{step}",
            )
            for step in FORMS
        ]
        return [*own, *super().get_urls()]

    @admin.display(description=_("status"))
    def state(self, invoice: Invoice) -> str:
        return invoice_badge(invoice)

    @admin.display(description=_("still owed"), ordering="outstanding")
    def owed(self, invoice: Any) -> str:
        return yen(invoice.outstanding)

    @admin.display(description=_("billing month"))
    def billing_month(self, invoice: Invoice) -> str:
        return month_text(invoice.month)

    @admin.display(description=_("payments and credits"))
    def settlement(self, invoice: Invoice) -> str:
        payments = Payment.objects.filter(allocations__invoice=invoice, withdrawal=None)
        context = {
            "invoice": invoice,
            "payments": payments.annotate(share=Sum("allocations__yen")).order_by("received_on"),
            "notes": invoice.credit_notes.filter(withdrawal=None).order_by("created_at"),
        }
        return render_to_string("admin/billing/invoice/settlement.html", context)

    @admin.display(description=_("pay link"))
    def pay_link(self, invoice: Invoice) -> str:
        return format_html('<a href="{0}">{0}</a>', pay_url(invoice))


@admin.register(CreditNote)
class CreditNoteAdmin(ButtonAdmin[CreditNote], IssuedAdmin[CreditNote]):
    actions = (*IssuedAdmin.actions, "withdraw")
    list_display = (
        "number",
        "purpose",
        "original_link",
        "counterparty",
        "issued_on",
        "amount",
        "mail_status",
        "pdf_link",
    )
    list_filter = (*IssuedAdmin.list_filter, "purpose")
    list_select_related = ("advertiser", "original", "withdrawal")
    search_fields = (*IssuedAdmin.search_fields, "original__number")
    fields = (
        "original_link",
        "purpose",
        "reason",
        "counterparty",
        "issued_on",
        "created_by",
        "line_table",
        "pdf_link",
        "mail_history",
    )
    empty_hint = _("No return invoices yet. To issue one, open an invoice and void or correct it.")

    def has_withdraw_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.withdraw_payment")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        note = context["original"]
        if note.purpose == CreditNote.Purpose.WRITE_OFF and not note.is_withdrawn:
            context["buttons"] = self.buttons(request, note, ["withdraw"])
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=MISTAKE,
        explanation=_(
            "The write-off is withdrawn, and its amount is owed again. It stays on record."
        ),
        permissions=["withdraw"],
        form=TellingForm,
    )
    def withdraw(
        self, request: Any, rows: QuerySet[CreditNote], **how: Any
    ) -> BulkResult[CreditNote]:
        return withdraw_each(rows, withdraw_write_off, by=request.user, **how)

    @admin.display(description=_("original invoice"), ordering="original__number")
    def original_link(self, note: CreditNote) -> str:
        return link_to(note.original)


@admin.register(OpeningBalance)
class OpeningBalanceAdmin(SheetAdmin[OpeningBalance], ReadOnlyAdmin[OpeningBalance]):
    """For importing them. Each is paid, written off or voided on its page among the invoices."""

    sheet_name, sheet_order = "balances", ("serial",)
    list_display = fields = (
        "invoice_link",
        "advertiser",
        "issued_on",
        "due_on",
        "brought_in",
        "owed",
        "state",
    )
    list_display_links = None
    list_select_related = ("advertiser",)
    search_fields = ("number", "advertiser__code", "advertiser__name")
    empty_hint = _(
        "None. When you move in, import what is still owed on the old system's invoices."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[OpeningBalance]:
        return with_balance(super().get_queryset(request).filter(kind=Invoice.Kind.OPENING))

    @admin.display(description=_("number"), ordering="number")
    def invoice_link(self, invoice: Invoice) -> str:
        return format_html('<a href="{}">{}</a>', record_url(Invoice, invoice.pk), invoice)

    @admin.display(description=_("status"))
    def state(self, invoice: Invoice) -> str:
        return invoice_badge(invoice)

    @admin.display(description=_("amount"), ordering="total")
    def brought_in(self, invoice: Invoice) -> str:
        return yen(invoice.total)

    @admin.display(description=_("still owed"), ordering="outstanding")
    def owed(self, invoice: Any) -> str:
        return yen(invoice.outstanding)
