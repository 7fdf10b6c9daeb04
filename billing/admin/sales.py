"""Puts billing on the portal's contract and advertiser pages, which cannot import it."""

from datetime import date
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from billing.admin.ad_report import report_page
from billing.admin.differences import offer, settle_view
from billing.display import billing_badge, may_see_accounts
from billing.documents.wording import yen
from billing.invoicing.calendar import add_months
from billing.invoicing.schedule import schedules
from billing.ledger.balances import (
    ContractBilling,
    open_invoices,
    with_account_balance,
    with_balance,
    with_billing_status,
)
from billing.models import Account, Invoice
from portal.admin.advertisers import AdvertiserAdmin
from portal.admin.contracts import ContractAdmin
from portal.console.display import record_url
from portal.models import Advertiser, Contract
from portal.models.contracts import BillingTiming

INVOICES_SHOWN = 24

admin.site.unregister([Advertiser, Contract])


class ContractBillingFilter(admin.SimpleListFilter):
    title = _("payment status")
    parameter_name = "billing"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return ContractBilling.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() not in ContractBilling.values:
            return queryset
        return queryset.filter(billing_status=self.value())


def _run_to_offer(contract: Contract) -> date | None:
    """The latest that is due, or if nothing is yet, the next one."""
    schedule = next(schedules(Contract.objects.filter(pk=contract.pk)), None)
    if schedule is None or (first := schedule.next_run()) is None:
        return None
    in_arrears = contract.billing_timing == BillingTiming.ARREARS
    return max(first, add_months(timezone.localdate(), -1 if in_arrears else 0))


@admin.register(Contract)
class BilledContractAdmin(ContractAdmin):
    """Whoever may see a contract sees its billing status. Its invoices need their permission."""

    list_display = (*ContractAdmin.list_display[:3], "billing", *ContractAdmin.list_display[3:])  # type: ignore[assignment]
    list_filter = (*ContractAdmin.list_filter, ContractBillingFilter)  # type: ignore[assignment]
    change_form_template = "admin/billing/contract_form.html"

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(settle_view)
        return [path("<uuid:pk>/settle/", view, name="portal_contract_settle"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Contract]:
        return with_billing_status(super().get_queryset(request))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if contract := context["original"]:
            invoices = Invoice.objects.filter(pk__in=contract.billed_months.values("invoice"))
            context["difference"] = offer(request, contract)
            context["next_run"] = _run_to_offer(contract)
            context["billing_badge"] = self.billing(contract)
            context["invoices"] = with_balance(invoices).order_by("-created_at")[:INVOICES_SHOWN]
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("payment status"), ordering="billing_status")
    def billing(self, contract: Any) -> str:
        return billing_badge(ContractBilling(contract.billing_status))


@admin.register(Advertiser)
class BilledAdvertiserAdmin(AdvertiserAdmin):
    change_form_template = "admin/billing/advertiser_form.html"

    def get_urls(self) -> list[URLPattern]:
        view, name = self.admin_site.admin_view(report_page), "portal_advertiser_report"
        return [
            path("<object_id>/report/", view, name=name),
            path("<object_id>/report/pdf/", view, {"as_pdf": True}, name=f"{name}_pdf"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Advertiser]:
        advertisers = super().get_queryset(request)
        return with_account_balance(advertisers) if may_see_accounts(request) else advertisers

    def get_list_display(self, request: HttpRequest) -> Any:
        columns = super().get_list_display(request)
        return (*columns, "owes") if may_see_accounts(request) else columns

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if (advertiser := context["original"]) and may_see_accounts(request):
            context |= {"account": advertiser, "invoices": open_invoices(advertiser)}
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("balance"), ordering="balance")
    def owes(self, advertiser: Any) -> str:
        statement = record_url(Account, advertiser.pk)
        return format_html('<a href="{}">{}</a>', statement, yen(advertiser.balance))
