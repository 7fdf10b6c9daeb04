"""Stripe's events and disputes. Both are Stripe's word, so neither can be edited."""

import json
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from billing.display import stripe_link
from billing.models import Dispute, DisputeMovement, Payment, StripeEvent
from billing.operations import NEEDS_RESPONSE
from billing.stripe.events import accept_amount
from billing.stripe.inbox import EVENT_KIND
from billing.stripe.posting import CannotPostError
from delivery.models import OutboxItem
from portal.admin.actions import confirmed_action
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, Tone, badge, link_to, record_url, relative_time
from portal.db.queries import sum_of

_DISPUTE_WORDS = {
    "appeal_needs_response": (_("Appeal: needs our answer"), Tone.BAD),
    "appeal_under_review": (_("Appeal: under review"), Tone.BUSY),
    "warning_needs_response": (_("Inquiry: needs our answer"), Tone.BAD),
    "warning_under_review": (_("Inquiry: under review"), Tone.BUSY),
    "warning_closed": (_("Inquiry: closed"), Tone.QUIET),
    "needs_response": (_("Needs our answer"), Tone.BAD),
    "under_review": (_("Under review"), Tone.BUSY),
    "won": (_("Won"), Tone.GOOD),
    "lost": (_("Lost"), Tone.WARNING),
}


@admin.register(StripeEvent)
class StripeEventAdmin(ReadOnlyAdmin[StripeEvent], ClassifiedAdmin[StripeEvent]):
    list_display = ("stripe_id", "type", "outcome", "payment_intent", "received")
    list_filter = ("result", "type", "livemode")
    search_fields = ("stripe_id__exact", "object_id__exact", "payment_intent__exact")
    search_help_text = _("The id of an event, session, payment, refund or dispute at Stripe.")
    fields = (
        "at_stripe",
        "type",
        "outcome",
        "payment",
        "livemode",
        "occurred_at",
        "received_at",
        "contents",
    )
    actions = ("book_as_reported",)
    empty_hint = _("Events appear here once a webhook at Stripe points at /billing/stripe/webhook.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[StripeEvent]:
        item = OutboxItem.objects.filter(kind=EVENT_KIND, key=OuterRef("stripe_id"))
        events: QuerySet[StripeEvent] = super().get_queryset(request).defer("body")
        return events.annotate(
            item_id=Subquery(item.values("pk")), item_state=Subquery(item.values("state"))
        )

    def has_book_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.add_payment")

    @confirmed_action(
        description=_("Book the amount that Stripe took"),
        permissions=["book"],
        explanation=_(
            "For a payment that was held because its amount is not the one we asked for. It is "
            "booked as Stripe reports it, and its receipt is sent. Check it at Stripe first."
        ),
    )
    def book_as_reported(
        self, request: Any, rows: QuerySet[StripeEvent]
    ) -> BulkResult[StripeEvent]:
        outcome = BulkResult[StripeEvent]()
        for event in rows:
            try:
                if accept_amount(event, by=request.user):
                    outcome.done.append(event)
                else:
                    outcome.skipped.append((event, _("It is not a payment held for its amount.")))
            except CannotPostError as error:
                outcome.skipped.append((event, error.detail))
        return outcome

    @admin.display(description=_("result"), ordering="result")
    def outcome(self, event: Any) -> str:
        if event.result != StripeEvent.Result.WAITING:
            applied = event.result == StripeEvent.Result.APPLIED
            word = badge(event.get_result_display(), Tone.GOOD if applied else Tone.QUIET)
        elif event.item_state in {OutboxItem.State.DEAD, OutboxItem.State.DISCARDED}:
            word = badge(OutboxItem.State(event.item_state).label, Tone.BAD)
        else:
            word = badge(event.get_result_display(), Tone.BUSY)
        if event.item_id is None:
            return word
        return format_html('<a href="{}">{}</a>', record_url(OutboxItem, event.item_id), word)

    @admin.display(description=_("received"), ordering="id")
    def received(self, event: StripeEvent) -> str:
        return relative_time(event.received_at)

    @admin.display(description=_("at Stripe"))
    def at_stripe(self, event: StripeEvent) -> str:
        return stripe_link("events", event.stripe_id)

    @admin.display(description=_("payment"))
    def payment(self, event: StripeEvent) -> str:
        if not event.payment_intent:
            return NOTHING
        booked = Payment.objects.filter(payment_intent=event.payment_intent).first()
        return link_to(booked) if booked else stripe_link("payments", event.payment_intent)

    @admin.display(description=_("body"))
    def contents(self, event: StripeEvent) -> str:
        pretty = json.dumps(json.loads(event.body), ensure_ascii=False, indent=2)
        return format_html('<pre style="white-space: pre-wrap">{}</pre>', pretty)


class MovementInline(admin.TabularInline[DisputeMovement, Dispute]):
    model = DisputeMovement
    fields = ("moved_on", "yen", "fee_yen", "balance_transaction")

    def has_view_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return request.user.has_perm("billing.view_dispute")


@admin.register(Dispute)
class DisputeAdmin(ReadOnlyAdmin[Dispute]):
    list_display = ("stripe_id", "advertiser", "disputed_payment", "state", "held", "answer_by")
    list_filter = ("status",)
    list_select_related = ("payment__advertiser",)
    search_fields = (
        "stripe_id__exact",
        "payment__payment_intent__exact",
        "payment__advertiser__name",
    )
    fields = ("at_stripe", "advertiser", "disputed_payment", "state", "held", "answer_by")
    inlines = (MovementInline,)
    empty_hint = _("No card payment has been disputed. Disputes arrive from Stripe by themselves.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Dispute]:
        moved = sum_of(DisputeMovement.objects.all(), "yen", per="dispute")
        return super().get_queryset(request).annotate(moved=moved)

    @admin.display(description=_("answer it at Stripe"))
    def at_stripe(self, dispute: Dispute) -> str:
        return stripe_link("disputes", dispute.stripe_id)

    @admin.display(description=_("advertiser"))
    def advertiser(self, dispute: Dispute) -> str:
        return link_to(dispute.payment.advertiser)

    @admin.display(description=_("payment"))
    def disputed_payment(self, dispute: Dispute) -> str:
        return link_to(dispute.payment)

    @admin.display(description=_("status"), ordering="status")
    def state(self, dispute: Dispute) -> str:
        return badge(*_DISPUTE_WORDS.get(dispute.status, (dispute.status, Tone.BAD)))

    @admin.display(description=_("taken from us"))
    def held(self, dispute: Any) -> str:
        return f"¥{-dispute.moved:,}"

    @admin.display(description=_("evidence due"), ordering="evidence_due_at")
    def answer_by(self, dispute: Dispute) -> str:
        return relative_time(dispute.evidence_due_at if dispute.status in NEEDS_RESPONSE else None)
