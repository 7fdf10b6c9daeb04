from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils import timezone
from django.utils.formats import localize
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from portal.admin.base import SalesAdmin
from portal.admin.contract_steps import ContractSteps
from portal.admin.fields import SheetSpellings
from portal.admin.filters import ContractDeadlineFilter
from portal.admin.sheets import SheetAdmin
from portal.admin.summaries import contract_in_query
from portal.console.display import NOTHING, link_to, link_to_list, period, price_of, status_badge
from portal.db.queries import count_of
from portal.models import Contract, Fee, Placement


class FeeInline(SheetSpellings[Fee], admin.TabularInline[Fee, Contract]):
    model = Fee
    fields = ("starts_on", "monthly_yen")

    def get_extra(self, request: HttpRequest, obj: Contract | None = None, **kwargs: Any) -> int:
        return 0 if obj else 1


@admin.register(Contract)
class ContractAdmin(SheetAdmin[Contract], ContractSteps, SalesAdmin[Contract]):
    list_display = (
        "code",
        "advertiser_link",
        "state",
        "period",
        "fee_today",
        "placement_count",
    )
    list_select_related = ("advertiser",)
    list_filter = ("status", ContractDeadlineFilter, "billing_cycle", "billing_timing")
    search_fields = (
        "code",
        "advertiser__code",
        "advertiser__name",
        "billed_to__name",
        "order_number",
    )
    related_id_fields = ("advertiser_id",)
    autocomplete_fields = ("advertiser", "billed_to")
    fields = (
        "code",
        "advertiser",
        "status",
        "starts_on",
        "ends_on",
        "total_yen",
        "billing_cycle",
        "billing_timing",
        "billed_to",
        "commission",
        "order_number",
        "invoice_subject",
        "invoice_note",
        "billed_through",
        "priced_through",
        "note",
    )
    readonly_fields = saved_fields = ("placement_count", "renewals", "id")
    inlines = (FeeInline,)
    history_parts = ("fees", "portal.Swap.placement__contract")
    empty_hint = _("No contracts yet. Choose “New sale” to make one with its holds and a quote.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Contract]:
        fees = Fee.objects.filter(contract=OuterRef("pk"), starts_on__lte=timezone.localdate())
        return (
            super()
            .get_queryset(request)
            .annotate(
                n_placements=count_of(Placement.objects.all(), per="contract"),
                yen_today=Subquery(fees.order_by("-starts_on").values("monthly_yen")[:1]),
            )
        )

    def picker_label(self, contract: Contract) -> str:
        days = period(contract.starts_on, contract.ends_on)
        facts = (contract.code, contract.advertiser.name, days, contract.get_status_display())
        return " · ".join(facts)

    def picker_choices(self, request: HttpRequest, found: QuerySet[Contract]) -> QuerySet[Contract]:
        """A placement's own advertiser's, until something is typed."""
        if request.GET.get("model_name") == "placement":
            found = found.exclude(status=Contract.Status.ENDED)
        if not request.GET.get("term") and (current := contract_in_query(request)):
            found = found.filter(advertiser=current.advertiser_id)
        return found.select_related("advertiser")

    def summary(self, request: HttpRequest, contract: Contract) -> dict[str, Any]:
        return super().summary(request, contract) | {"chain": self.renewals(contract)}

    @admin.display(description=_("renewals"))
    def renewals(self, contract: Contract) -> str:
        before, after = contract.renews, getattr(contract, "renewal", None)
        if not (before or after):
            return NOTHING
        later = after and format_html("{} {}", link_to(after), status_badge(after))
        chain = (before and link_to(before), contract.code, later)
        return format_html_join(" → ", "{}", ((each,) for each in chain if each))

    @admin.display(description=_("advertiser"), ordering="advertiser__name")
    def advertiser_link(self, contract: Contract) -> str:
        return link_to(contract.advertiser)

    @admin.display(description=_("status"), ordering="status")
    def state(self, contract: Contract) -> str:
        return status_badge(contract)

    @admin.display(description=_("period"), ordering="ends_on")
    def period(self, contract: Contract) -> str:
        days = (localize(day) if day else "" for day in (contract.starts_on, contract.ends_on))
        return format_html('<span class="day">{} –</span> <span class="day">{}</span>', *days)

    @admin.display(description=_("monthly fee today"), ordering="yen_today")
    def fee_today(self, contract: Any) -> str:
        if contract.total_yen is not None:
            return price_of(contract)
        return NOTHING if contract.yen_today is None else f"¥{contract.yen_today:,}"

    @admin.display(description=_("placements"), ordering="n_placements")
    def placement_count(self, contract: Any) -> str:
        return link_to_list(Placement, contract.n_placements, contract=contract.pk)
