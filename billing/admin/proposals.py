"""Proposed credits, as accounting decides on them: one at a time, or many."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.crediting import announce_credit
from billing.documents.wording import yen
from billing.ledger.balances import with_balance
from billing.models import BilledMonth, CreditProposal, Invoice, Line, MissedDay
from billing.plays.underdelivery import deciding
from portal.admin.actions import ReasonForm, RowsForm, confirmed_action
from portal.admin.base import ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin
from portal.console.bulk import BulkResult
from portal.console.display import (
    NOTHING,
    Tone,
    badge,
    link_to,
    name_some,
    status_badge,
    with_weekday,
)
from portal.formats.dates import month_text
from portal.models import School

Rows = QuerySet[CreditProposal]
Status = CreditProposal.Status


def _discounts(contract: Any, month: Any) -> QuerySet[Line]:
    """On the invoice that billed this month of the contract."""
    return Line.objects.filter(
        yen__lt=0,
        document__invoice__billed_months__contract=contract,
        document__invoice__billed_months__month=month,
        document__invoice__billed_months__voided_by=None,
    )


def _as_shown(proposal: Any) -> str:
    """An invoice that is issued meanwhile may bring a discount that nobody has seen."""
    return f"{proposal.pk} {proposal.discount}"


class StatusFilter(admin.SimpleListFilter):
    """Each reworking leaves a withdrawn one behind, so those show only when asked for."""

    title = _("status")
    parameter_name = "status__exact"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return Status.choices

    def choices(self, changelist: Any) -> Iterator[Any]:
        usual, *others = super().choices(changelist)
        yield from (usual | {"display": _("All but the withdrawn")}, *others)

    def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
        if status := self.value():
            return queryset.filter(status=status)
        return queryset if request.GET.get("q") else queryset.exclude(status=Status.WITHDRAWN)


class SchoolFilter(admin.SimpleListFilter):
    title = _("school")
    parameter_name = "school"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        waiting = MissedDay.objects.filter(proposal__status=Status.PROPOSED).values("school")
        schools = School.objects.filter(pk__in=waiting)
        return [(str(pk), name) for pk, name in schools.values_list("pk", "name")]

    def has_output(self) -> bool:
        return bool(self.value()) or super().has_output()

    def queryset(self, request: HttpRequest, queryset: Rows) -> Rows:
        if not (school := self.value()):
            return queryset
        if not school.isdecimal():
            raise IncorrectLookupParameters
        return queryset.filter(
            pk__in=MissedDay.objects.filter(school=int(school)).values("proposal")
        )


class LeaveOutForm(RowsForm, ReasonForm):
    field_order = ("days",)

    days = forms.TypedMultipleChoiceField(
        label=_("Days that earn no credit"),
        widget=forms.CheckboxSelectMultiple({"class": "days"}),
        coerce=lambda choice: (int(choice[11:]), date.fromisoformat(choice[:10])),
    )

    def fit_to(self, rows: Rows) -> None:
        missed = MissedDay.objects.filter(proposal__in=rows.filter(status=Status.PROPOSED))
        choices = defaultdict(list)
        for pk, name, day in (
            missed.values_list("school", "school__name", "day").order_by("school", "day").distinct()
        ):
            choices[pk, name].append((f"{day} {pk}", with_weekday(day)))
        field: Any = self.fields["days"]
        field.choices = [(name, days) for (_pk, name), days in choices.items()]


@admin.register(CreditProposal)
class CreditProposalAdmin(ButtonAdmin[CreditProposal], ReadOnlyAdmin[CreditProposal]):
    list_display = (
        "__str__",
        "advertiser_link",
        "state",
        "share",
        "amount",
        "discount",
        "document",
    )
    list_select_related = ("contract__advertiser", "credit_note")
    list_filter = (StatusFilter, SchoolFilter)
    search_fields = ("contract__code", "contract__advertiser__code", "contract__advertiser__name")
    related_id_fields = ("contract_id", "contract__advertiser_id")
    fields = readonly_fields = (
        "advertiser_link",
        "contract",
        "state",
        "amount",
        "working",
        "discounts",
        "missed_days",
        "document",
        "proposed_at",
        "decided_at",
        "decided_by",
        "reason",
    )
    actions = ("approve", "leave_out", "decline", "take_back_decline")
    empty_hint = _("No credit is proposed. The daily run proposes one when an ad was not played.")

    def get_queryset(self, request: HttpRequest) -> Rows:
        lines = _discounts(OuterRef("contract"), OuterRef("month")).order_by().values("document")
        discount = Subquery(lines.annotate(in_all=Sum("yen")).values("in_all"))
        return super().get_queryset(request).annotate(discount=discount)

    def has_decide_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.decide_creditproposal")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        proposal = context["original"]
        steps: dict[str, list[str]] = {
            Status.PROPOSED: ["approve", "leave_out", "decline"],
            Status.DECLINED: ["take_back_decline"],
        }
        context["buttons"] = self.buttons(request, proposal, steps.get(proposal.status, ()))
        others = proposal.contract.credit_proposals.filter(month=proposal.month)
        context["waiting"] = others.filter(status=Status.PROPOSED).exclude(pk=proposal.pk).first()
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=_("Approve and issue the return invoice"),
        permissions=["decide"],
        explanation=_(
            "The plays are read once more. Each credit that still stands gets a return invoice "
            "for this amount and its tax. A return invoice cannot be undone."
        ),
        fingerprint=_as_shown,
    )
    def approve(
        self, request: Any, rows: Rows, *, seen: set[str] | None = None
    ) -> BulkResult[CreditProposal]:
        billed = BilledMonth.objects.filter(contract__in=rows.values("contract"))
        invoices = Invoice.objects.filter(pk__in=billed.values("invoice"))
        paid = dict(with_balance(invoices).values_list("pk", "allocated"))
        chosen = list(rows.order_by("pk"))
        unseen = [each for each in chosen if seen is not None and _as_shown(each) not in seen]
        result = deciding.approve_each(
            (each for each in chosen if each not in unseen),
            by=request.user,
            today=timezone.localdate(),
        )
        changed = gettext("It changed after you were shown it. Look at it again.")
        result.skipped += [(each, changed) for each in unseen]
        _announce(request, result.done, paid_before=paid)
        return result

    @confirmed_action(
        description=_("Leave out some days"),
        permissions=["decide"],
        explanation=_(
            "The ticked days are declined. The rest are proposed anew for you to approve, unless "
            "they come to less than the smallest credit to propose."
        ),
        form=LeaveOutForm,
    )
    def leave_out(
        self, request: Any, rows: Rows, *, days: list[tuple[int, date]], reason: str
    ) -> BulkResult[CreditProposal]:
        ticked = set(days)
        return deciding.decide_each(
            rows.order_by("pk"),
            lambda row: deciding.leave_out(row, ticked, reason=reason, by=request.user),
        )

    @confirmed_action(
        description=_("Decline the credit"),
        permissions=["decide"],
        explanation=_("Nothing is given back, and these days are not proposed again."),
        form=ReasonForm,
    )
    def decline(self, request: Any, rows: Rows, *, reason: str) -> BulkResult[CreditProposal]:
        return deciding.decide_each(
            rows.order_by("pk"), lambda row: deciding.decline(row, reason=reason, by=request.user)
        )

    @confirmed_action(
        description=_("Take back the decline"),
        permissions=["decide"],
        explanation=_("The next reconciliation of plays proposes a credit for these days again."),
    )
    def take_back_decline(self, request: Any, rows: Rows) -> BulkResult[CreditProposal]:
        return deciding.decide_each(
            rows.order_by("pk"), lambda row: deciding.take_back_decline(row, by=request.user)
        )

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

    @admin.display(description=_("discount on the same invoice"), ordering="discount")
    def discount(self, proposal: Any) -> str:
        return badge(yen(int(proposal.discount)), Tone.WARNING) if proposal.discount else NOTHING

    @admin.display(description=_("discount on the same invoice"))
    def discounts(self, proposal: CreditProposal) -> str:
        lines = _discounts(proposal.contract_id, proposal.month).select_related("document")
        shown = (
            (badge(yen(each.yen), Tone.WARNING), each.description, link_to(each.document))
            for each in lines
        )
        return format_html_join("", "<div>{} {} ({})</div>", shown) or NOTHING

    @admin.display(description=_("return invoice"))
    def document(self, proposal: CreditProposal) -> str:
        return link_to(proposal.credit_note)

    @admin.display(description=_("how it is worked out"))
    def working(self, proposal: CreditProposal) -> str:
        message = gettext(
            "The %(fee)s charged for %(month)s after any correction, times %(missed)d school-days "
            "missed, over %(booked)d booked. A month's credits are rounded down together."
        )
        words = {"fee": yen(proposal.fee), "month": month_text(proposal.month)}
        return message % {**words, "missed": proposal.missed, "booked": proposal.booked}

    @admin.display(description=_("school-days missed"))
    def missed_days(self, proposal: CreditProposal) -> str:
        grouped = defaultdict(list)
        for each in proposal.days.select_related("placement", "school").order_by("day", "school"):
            grouped[each.placement, each.school].append(with_weekday(each.day))
        lines = (
            (link_to(placement), link_to(school), ", ".join(days))
            for (placement, school), days in grouped.items()
        )
        return format_html_join("", "<div>{} @ {}: {}</div>", lines) or NOTHING


def _announce(
    request: HttpRequest, approved: list[CreditProposal], *, paid_before: dict[Any, int]
) -> None:
    """The return invoices, and where paid money is now left over."""
    notes = [each.credit_note for each in approved if each.credit_note]
    if len(notes) == 1:
        announce_credit(request, notes[0], paid_before=paid_before.get(notes[0].original_id, 0))
    elif notes:
        issued = gettext("Return invoices issued: %(count)d, for %(yen)s with tax.")
        messages.success(
            request, issued % {"count": len(notes), "yen": yen(sum(n.total for n in notes))}
        )
        invoices = Invoice.objects.filter(pk__in=[note.original_id for note in notes])
        after = with_balance(invoices.select_related("advertiser"))
        if freed := [
            each.advertiser.name for each in after if each.allocated < paid_before.get(each.pk, 0)
        ]:
            left = gettext(
                "Money that these advertisers paid is now left over, to apply or refund: %(names)s"
            )
            messages.warning(request, left % {"names": name_some(freed)})
