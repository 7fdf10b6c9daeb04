"""Puts billing on the portal's contract and advertiser pages, which cannot import it."""

from datetime import date
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.ad_report import contract_report_page, report_page
from billing.admin.all_reports import reports_page
from billing.admin.differences import offer, settle_view
from billing.admin.quotes import NEW_QUOTE, ValidityForm, revise_button
from billing.admin.sale_page import TO_SELL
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
from billing.ledger.unsettled import contracts_that_are
from billing.models import Account, Invoice, Quote
from billing.quotes.offer import QuoteState, states_of, unanswered_quotes
from billing.quotes.offering import quote_again
from delivery.advertisers.mail import ask_for_creatives, last_asked_at
from portal.admin.actions import confirmed_action
from portal.admin.advertisers import RECORDS_SHOWN, AdvertiserAdmin
from portal.admin.contracts import ContractAdmin
from portal.admin.summaries import Button, NextStep, page_button
from portal.console.bulk import BulkResult
from portal.console.display import record_url
from portal.db.queries import ids_now
from portal.formats.dates import day_text
from portal.models import Advertiser, Contract, Creative, Placement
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
        status = ContractBilling(str(self.value()))
        return queryset.filter(pk__in=ids_now(contracts_that_are(status)))


def _run_to_offer(contract: Contract) -> date | None:
    """The latest that is due, or if nothing is yet, the next one."""
    schedule = next(schedules(Contract.objects.filter(pk=contract.pk)), None)
    if schedule is None or (first := schedule.next_run()) is None:
        return None
    in_arrears = contract.billing_timing == BillingTiming.ARREARS
    return max(first, add_months(timezone.localdate(), -1 if in_arrears else 0))


def _quotes_of(advertiser: Advertiser) -> QuerySet[Quote]:
    return Quote.objects.filter(Q(advertiser=advertiser) | Q(contract__advertiser=advertiser))


def _with_states(quotes: QuerySet[Quote]) -> list[tuple[Quote, QuoteState]]:
    shown = list(quotes.select_related("contract")[:RECORDS_SHOWN])
    states = states_of(shown, today=timezone.localdate())
    return [(each, states[each.pk]) for each in shown]


def _quote_step(request: HttpRequest, quote: Quote | None) -> NextStep | None:
    pages: Any = admin.site.get_model_admin(Quote)
    return pages.next_step(request, quote) if quote and pages.has_view_permission(request) else None


def _sale_button(request: HttpRequest, advertiser: Advertiser) -> list[Button]:
    url = reverse("admin:billing_quote_sale", query={"advertiser": advertiser.pk})
    return page_button(request, url, _("New sale"), needs=TO_SELL)


@admin.register(Contract)
class BilledContractAdmin(ContractAdmin):
    """Whoever may see a contract sees its billing status. Its invoices need their permission."""

    list_display = (*ContractAdmin.list_display[:3], "billing", *ContractAdmin.list_display[3:])  # type: ignore[assignment]
    list_filter = (*ContractAdmin.list_filter, ContractBillingFilter)  # type: ignore[assignment]
    change_form_template = "admin/billing/contract_form.html"
    actions = (*ContractAdmin.actions, "send_quote")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(settle_view)
        report, name = self.admin_site.admin_view(contract_report_page), "portal_contract_report"
        return [
            path("<uuid:pk>/settle/", view, name="portal_contract_settle"),
            path("<uuid:pk>/report/", report, name=name),
            path("<uuid:pk>/report/pdf/", report, {"as_pdf": True}, name=f"{name}_pdf"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Contract]:
        return with_billing_status(super().get_queryset(request))

    def has_sell_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(TO_SELL)

    def summary(self, request: HttpRequest, contract: Contract) -> dict[str, Any]:
        invoices = Invoice.objects.filter(pk__in=contract.billed_months.values("invoice"))
        return super().summary(request, contract) | {
            "difference": offer(request, contract),
            "billing_badge": self.billing(contract),
            "invoices": with_balance(invoices).order_by("-created_at")[:INVOICES_SHOWN],
            "quotes": _with_states(
                Quote.objects.filter(Q(contract=contract) | Q(contract__renews=contract))
            ),
        }

    def next_step(self, request: HttpRequest, contract: Contract) -> NextStep | None:
        step = _quote_step(request, contract.quotes.first())
        return step or super().next_step(request, contract)

    def other_steps(self, request: HttpRequest, contract: Contract) -> list[Button]:
        buttons = super().other_steps(request, contract)
        if contract.status == Contract.Status.DRAFT:
            quote = (
                []
                if contract.quotes.exists()
                else self.action_buttons(request, contract, "send_quote")
            )
            return [*quote, *revise_button(request, contract), *buttons]
        if run := _run_to_offer(contract):
            query = {"contract": str(contract.pk), "month": f"{run:%Y-%m}"}
            url = reverse("admin:billing_invoice_issue_month", query=query)
            buttons += page_button(request, url, _("Invoice now"), needs=["billing.issue_invoice"])
        report = reverse("admin:portal_contract_report", args=[contract.pk])
        return [*buttons, Button(report, gettext("Report"))]

    @confirmed_action(
        description=_("Send a quote"),
        permissions=["sell"],
        explanation=NEW_QUOTE,
        form=ValidityForm,
    )
    def send_quote(
        self, request: Any, rows: QuerySet[Contract], *, valid_until: date, mail: bool
    ) -> BulkResult[Contract]:
        return quote_again(
            rows, valid_until=valid_until, mail=mail, today=timezone.localdate(), by=request.user
        )

    @admin.display(description=_("payment status"), ordering="billing_status")
    def billing(self, contract: Any) -> str:
        return billing_badge(ContractBilling(contract.billing_status))


@admin.register(Advertiser)
class BilledAdvertiserAdmin(AdvertiserAdmin):
    change_form_template = "admin/billing/advertiser_form.html"
    actions = (*AdvertiserAdmin.actions, "ask_for_creative")

    def get_urls(self) -> list[URLPattern]:
        view, name = self.admin_site.admin_view(report_page), "portal_advertiser_report"
        return [
            path("reports/", self.admin_site.admin_view(reports_page), name="billing_reports"),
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

    def summary(self, request: HttpRequest, advertiser: Advertiser) -> dict[str, Any]:
        page = super().summary(request, advertiser) | {
            "quotes": _with_states(_quotes_of(advertiser))
        }
        if may_see_accounts(request):
            page |= {"account": advertiser, "invoices": open_invoices(advertiser)}
        return page

    def next_step(self, request: HttpRequest, advertiser: Advertiser) -> NextStep | None:
        if step := super().next_step(request, advertiser):
            return step
        unanswered = _quotes_of(advertiser).filter(pk__in=unanswered_quotes())
        if step := _quote_step(request, unanswered.first()):
            return step
        if not (advertiser.contracts.exists() or advertiser.client_contracts.exists()):
            return NextStep(_("It has no contract yet."), _sale_button(request, advertiser))
        is_sold = advertiser.contracts.filter(status=Contract.Status.ACTIVE).exists()
        if is_sold and not advertiser.creatives.filter(status=Creative.Status.APPROVED).exists():
            if asked_at := last_asked_at(advertiser):
                asked = _("It has no approved creative, and was asked for one on %(day)s.")
                return NextStep(asked % {"day": day_text(timezone.localdate(asked_at))})
            ask = self.action_buttons(request, advertiser, "ask_for_creative")
            return NextStep(_("It has an active contract, and no approved creative."), ask)
        empty = Placement.objects.filter(
            contract__advertiser=advertiser, status="confirmed", creative=None
        )
        if placement := empty.first():
            url, label = record_url(Placement, placement.pk), _("Open the placement")
            waits = _("Placement %(code)s has no approved creative.") % {"code": placement.code}
            return NextStep(
                waits, page_button(request, url, label, needs=["portal.view_placement"])
            )
        return None

    def other_steps(self, request: HttpRequest, advertiser: Advertiser) -> list[Button]:
        report = reverse("admin:portal_advertiser_report", args=[advertiser.pk])
        return [
            *_sale_button(request, advertiser),
            Button(report, gettext("Monthly report")),
            *self.action_buttons(request, advertiser, "ask_for_creative"),
            *super().other_steps(request, advertiser),
        ]

    def has_ask_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("portal.add_creative")

    @confirmed_action(
        description=_("Ask for a creative"),
        permissions=["ask"],
        explanation=_(
            "Each contact who sends creatives is mailed a link, on which they upload one and see "
            "it as on a screen."
        ),
    )
    def ask_for_creative(
        self, request: HttpRequest, rows: QuerySet[Advertiser]
    ) -> BulkResult[Advertiser]:
        return ask_for_creatives(rows)

    @admin.display(description=_("balance"), ordering="balance")
    def owes(self, advertiser: Any) -> str:
        statement = record_url(Account, advertiser.pk)
        return format_html('<a href="{}">{}</a>', statement, yen(advertiser.balance))
