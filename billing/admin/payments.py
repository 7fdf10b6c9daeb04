from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin import money_pages
from billing.admin.mistakes import (
    MISTAKE,
    MistakeForm,
    TellingForm,
    amount_of,
    withdraw_each,
    withdrawn_amount,
)
from billing.display import stripe_link
from billing.documents.wording import yen
from billing.ledger import mistakes
from billing.ledger.balances import with_unallocated
from billing.ledger.payments import issue_receipt
from billing.ledger.unsettled import payments_with_remainder
from billing.models import Payment, Refund
from portal.admin.actions import confirmed_action
from portal.admin.base import Context, ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, Tone, badge, link_to
from portal.db.locks import bookkeeping
from portal.db.queries import ids_now

_REFUND_TONES = {Refund.Status.SUCCEEDED: Tone.GOOD, Refund.Status.FAILED: Tone.BAD}


class RemainderFilter(admin.SimpleListFilter):
    title = _("remainder")
    parameter_name = "remainder"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("Needs allocating or refunding")), ("no", _("Settled"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() not in dict(self.lookup_choices):
            return queryset
        unsettled = Q(pk__in=ids_now(payments_with_remainder()))
        return queryset.filter(unsettled if self.value() == "yes" else ~unsettled)


@admin.register(Payment)
class PaymentAdmin(ButtonAdmin[Payment], ReadOnlyAdmin[Payment]):
    actions = ("withdraw", "give_receipt")
    export_also = ("advertiser__code", withdrawn_amount)
    list_display = ("received_on", "payer", "method", "amount", "remainder", "reference")
    list_select_related = ("advertiser", "withdrawal")
    list_filter = (RemainderFilter, "method")
    date_hierarchy = "received_on"
    search_fields = (
        "advertiser__code",
        "advertiser__name",
        "reference",
        "payment_intent__exact",
        "receipts__number__iexact",
        "allocations__invoice__number__iexact",
    )
    related_id_fields = ("advertiser_id",)
    fields = ("payer", "amount", "received_on", "method", "remainder", "receipt")
    history_parts = ("refunds",)
    empty_hint = _("No payments yet. Card payments book themselves; enter bank transfers here.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Payment]:
        return with_unallocated(super().get_queryset(request))

    def get_fields(self, request: HttpRequest, obj: Payment | None = None) -> Any:
        if obj and obj.method == Payment.Method.CARD:
            return (*self.fields, "meant_for", "at_stripe", "fee_yen", "id")
        return (*self.fields, "reference", "created_by", "id")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.add_payment")

    def has_withdraw_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.withdraw_payment")

    def has_send_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.send_document")

    @confirmed_action(
        description=MISTAKE,
        explanation=_(
            "The transfer is withdrawn with its allocations and the documents below, and its "
            "invoices are owed again. It stays on record, and no money is sent back."
        ),
        permissions=["withdraw"],
        form=TellingForm,
    )
    def withdraw(self, request: Any, rows: QuerySet[Payment], **how: Any) -> BulkResult[Payment]:
        result = withdraw_each(rows, mistakes.withdraw_transfer, by=request.user, **how)
        if result.done:
            result.next_step = gettext(
                "If money did come, enter the right transfer now, before a reminder goes out."
            )
        return result

    @confirmed_action(description=_("Issue a receipt"), permissions=["send"])
    def give_receipt(self, request: HttpRequest, rows: QuerySet[Payment]) -> BulkResult[Payment]:
        with bookkeeping():
            lacking = set(rows.filter(receipts=None, withdrawal=None))
            Payment.objects.filter(pk__in=[each.pk for each in lacking]).update(needs_receipt=True)
            for payment in lacking:
                issue_receipt(payment)
        return BulkResult.among(rows, done=lacking, otherwise=_("It has one, or was withdrawn."))

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Context = None
    ) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return money_pages.transfer_page(request)

    def get_urls(self) -> list[URLPattern]:
        return [
            self._page_url("allocate", money_pages.allocation_page),
            self._page_url("refund", money_pages.refund_page),
            *super().get_urls(),
        ]

    def _page_url(self, verb: str, page: Callable[[HttpRequest, Any], HttpResponse]) -> URLPattern:
        def view(request: HttpRequest, object_id: str) -> HttpResponse:
            if not request.user.has_perms(["billing.view_payment", f"billing.{verb}_payment"]):
                raise PermissionDenied
            if not (payment := self.get_object(request, object_id)):
                raise Http404
            return page(request, payment)

        guarded = self.admin_site.admin_view(view)
        return path(f"<str:object_id>/{verb}/", guarded, name=f"billing_payment_{verb}")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        payment = context["original"]
        steps = {
            "withdraw": payment.method == Payment.Method.BANK,
            "give_receipt": not payment.receipts.exists(),
        }
        offered = [step for step, fits in steps.items() if fits and not payment.is_withdrawn]
        context["buttons"] = self.buttons(request, payment, offered)
        context["allocations"] = payment.allocations.select_related("invoice", "created_by")
        context["refunds"] = [(each, _refund_badge(each)) for each in payment.refunds.all()]
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("advertiser"), ordering="advertiser__name")
    def payer(self, payment: Payment) -> str:
        return link_to(payment.advertiser)

    @admin.display(description=_("amount"), ordering="yen")
    def amount(self, payment: Payment) -> str:
        return amount_of(payment.yen, is_withdrawn=payment.is_withdrawn)

    @admin.display(description=_("remainder"), ordering="unallocated")
    def remainder(self, payment: Any) -> str:
        if payment.is_withdrawn:
            return NOTHING
        if not payment.unallocated:
            return badge(_("Settled"), Tone.GOOD)
        word = _("Unallocated") if payment.unallocated > 0 else _("More went back than was paid")
        return format_html("{} {}", badge(word, Tone.WARNING), yen(abs(payment.unallocated)))

    @admin.display(description=_("receipt"))
    def receipt(self, payment: Payment) -> str:
        return link_to(payment.receipts.first())

    @admin.display(description=_("at Stripe"))
    def at_stripe(self, payment: Payment) -> str:
        return stripe_link("payments", payment.payment_intent)


@admin.register(Refund)
class RefundAdmin(ButtonAdmin[Refund], ReadOnlyAdmin[Refund]):
    actions = ("withdraw",)
    export_also = ("payment__advertiser__code",)
    change_form_template = "admin/billing/withdrawable.html"
    list_display = ("refunded_on", "payee", "amount", "state", "payment_link", "reason")
    list_select_related = ("payment__advertiser",)
    list_filter = ("status", "payment__method")
    search_fields = (
        "payment__advertiser__code",
        "payment__advertiser__name",
        "stripe_id__exact",
        "payment__payment_intent__exact",
    )
    related_id_fields = ("payment_id",)
    fields = (*list_display, "at_stripe", "created_by", "id")
    empty_hint = _("No refunds yet. To make one, open its payment and press Refund.")

    def has_withdraw_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.withdraw_payment")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        refund = context["original"]
        if (
            refund.payment.method == Payment.Method.BANK
            and refund.status != Refund.Status.WITHDRAWN
        ):
            context["buttons"] = self.buttons(request, refund, ["withdraw"])
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=MISTAKE,
        explanation=_("For a refund that was never sent. Its money is then unallocated again."),
        permissions=["withdraw"],
        form=MistakeForm,
    )
    def withdraw(self, request: Any, rows: QuerySet[Refund], **how: Any) -> BulkResult[Refund]:
        return withdraw_each(rows, mistakes.withdraw_refund, by=request.user, **how)

    @admin.display(description=_("advertiser"), ordering="payment__advertiser__name")
    def payee(self, refund: Refund) -> str:
        return link_to(refund.payment.advertiser)

    @admin.display(description=_("amount"), ordering="yen")
    def amount(self, refund: Refund) -> str:
        return amount_of(refund.yen, is_withdrawn=refund.status == Refund.Status.WITHDRAWN)

    @admin.display(description=_("status"), ordering="status")
    def state(self, refund: Refund) -> str:
        return _refund_badge(refund)

    @admin.display(description=_("payment"))
    def payment_link(self, refund: Refund) -> str:
        return link_to(refund.payment)

    @admin.display(description=_("at Stripe"))
    def at_stripe(self, refund: Refund) -> str:
        if not refund.stripe_id:
            return NOTHING
        return stripe_link("payments", refund.payment.payment_intent, text=refund.stripe_id)


def _refund_badge(refund: Refund) -> str:
    if refund.lacks_funds:
        return badge(_("Waiting for funds at Stripe"), Tone.BAD)
    tone = _REFUND_TONES.get(Refund.Status(refund.status), Tone.BUSY)
    return badge(refund.get_status_display(), tone)
