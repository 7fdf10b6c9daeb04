from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.crediting import announce_credit
from billing.documents.issuing import IssuerError
from billing.documents.wording import yen
from billing.invoicing.credit_notes import CreditRefusedError
from billing.ledger.balances import with_balance
from billing.models import CreditProposal, Invoice
from billing.plays.underdelivery import deciding
from portal.admin.actions import ReasonForm, confirmed_action
from portal.admin.base import ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, link_to, status_badge
from portal.models import User

Rows = QuerySet[CreditProposal]


@admin.register(CreditProposal)
class CreditProposalAdmin(ButtonAdmin[CreditProposal], ReadOnlyAdmin[CreditProposal]):
    list_display = ("__str__", "advertiser_link", "state", "share", "amount", "document")
    list_select_related = ("contract__advertiser", "credit_note")
    list_filter = ("status",)
    search_fields = ("contract__code", "contract__advertiser__code", "contract__advertiser__name")
    related_id_fields = ("contract_id", "contract__advertiser_id")
    fields = readonly_fields = (
        "advertiser_link",
        "contract",
        "state",
        "amount",
        "working",
        "missed_days",
        "document",
        "proposed_at",
        "decided_at",
        "decided_by",
        "reason",
    )
    actions = ("approve", "decline")
    empty_hint = _("No credit is proposed. The daily run proposes one when an ad was not played.")

    def has_decide_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.decide_creditproposal")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if context["original"].status == CreditProposal.Status.PROPOSED:
            context["buttons"] = self.buttons(request, context["original"], ["approve", "decline"])
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=_("Approve and issue the return invoice"),
        permissions=["decide"],
        explanation=_(
            "The plays are read once more. Each credit that still stands gets a return invoice "
            "for this amount and its tax. A return invoice cannot be undone."
        ),
    )
    def approve(self, request: HttpRequest, rows: Rows) -> BulkResult[CreditProposal]:
        user, today = User.objects.get(pk=str(request.user.pk)), timezone.localdate()

        def issue(proposal: CreditProposal) -> None:
            invoices = Invoice.objects.filter(advertiser=proposal.contract.advertiser_id)
            paid = dict(with_balance(invoices).values_list("pk", "allocated"))
            note = deciding.approve(proposal, by=user, today=today)
            announce_credit(request, note, paid_before=paid.get(note.original_id, 0))

        return _decide_each(rows, issue)

    @confirmed_action(
        description=_("Decline the credit"),
        permissions=["decide"],
        explanation=_("Nothing is given back, and these days are not proposed again."),
        form=ReasonForm,
    )
    def decline(
        self, request: HttpRequest, rows: Rows, *, reason: str
    ) -> BulkResult[CreditProposal]:
        user = User.objects.get(pk=str(request.user.pk))
        return _decide_each(rows, lambda row: deciding.decline(row, reason=reason, by=user))

    @admin.display(description=_("advertiser"), ordering="contract__advertiser__name")
    def advertiser_link(self, proposal: CreditProposal) -> str:
        return link_to(proposal.contract.advertiser)

    @admin.display(description=_("status"), ordering="status")
    def state(self, proposal: CreditProposal) -> str:
        return status_badge(proposal)

    @admin.display(description=_("school-days missed"), ordering="missed")
    def share(self, proposal: CreditProposal) -> str:
        return f"{proposal.missed:,} / {proposal.booked:,}"

    @admin.display(description=_("before tax"), ordering="yen")
    def amount(self, proposal: CreditProposal) -> str:
        return yen(proposal.yen)

    @admin.display(description=_("return invoice"))
    def document(self, proposal: CreditProposal) -> str:
        return link_to(proposal.credit_note)

    @admin.display(description=_("how it is worked out"))
    def working(self, proposal: CreditProposal) -> str:
        message = gettext(
            "The fee of %(fee)s for %(month)s, times %(missed)d school-days missed, over "
            "%(booked)d booked. A month's credits are rounded down together."
        )
        words = {"fee": yen(proposal.fee), "month": f"{proposal.month:%Y-%m}"}
        return message % {**words, "missed": proposal.missed, "booked": proposal.booked}

    @admin.display(description=_("school-days missed"))
    def missed_days(self, proposal: CreditProposal) -> str:
        grouped = defaultdict(list)
        for each in proposal.days.select_related("placement", "school").order_by("day", "school"):
            grouped[each.placement, each.school].append(f"{each.day.month}/{each.day.day}")
        lines = (
            (link_to(placement), link_to(school), ", ".join(days))
            for (placement, school), days in grouped.items()
        )
        return format_html_join("", "<div>{} @ {}: {}</div>", lines) or NOTHING


def _decide_each(
    rows: Rows, decide: Callable[[CreditProposal], object]
) -> BulkResult[CreditProposal]:
    outcome = BulkResult[CreditProposal]()
    for proposal in rows.order_by("pk"):
        try:
            decide(proposal)
        except (CreditRefusedError, IssuerError) as refusal:
            outcome.skipped.append((proposal, str(refusal)))
        else:
            outcome.done.append(proposal)
    return outcome
