from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import asks_before_takedown, confirmed_action
from portal.admin.base import SalesAdmin
from portal.admin.contacts import AdvertiserContactInline
from portal.admin.contract_steps import renew_button
from portal.admin.sheets import SheetAdmin
from portal.admin.summaries import Button, NextStep, SummaryAdmin, page_button
from portal.console.bulk import BulkResult
from portal.console.display import link_to_list, record_url, status_badge
from portal.db.queries import count_of
from portal.formats.dates import day_text
from portal.models import Advertiser, Category, Contract, Creative
from portal.sales import deadlines, placements

RECORDS_SHOWN = 12


@admin.register(Category)
class CategoryAdmin(SalesAdmin[Category]):
    list_display = ("name", "advertiser_count")
    search_fields = ("name",)
    empty_hint = _("No categories yet. A category groups advertisers by their line of business.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Category]:
        advertisers = count_of(Advertiser.objects.all(), per="category")
        return super().get_queryset(request).annotate(n_advertisers=advertisers)

    @admin.display(description=_("advertisers"), ordering="n_advertisers")
    def advertiser_count(self, category: Any) -> str:
        return link_to_list(Advertiser, category.n_advertisers, category__id__exact=category.pk)


@admin.register(Advertiser)
class AdvertiserAdmin(SheetAdmin[Advertiser], SummaryAdmin[Advertiser], SalesAdmin[Advertiser]):
    actions: Any = ("pause", "resume")
    inlines = (AdvertiserContactInline,)
    history_parts = ("contacts",)
    list_display = (
        "code",
        "name",
        "state",
        "category",
        "account_owner",
        "contract_count",
        "creative_count",
    )
    list_display_links = ("code", "name")
    list_select_related = ("category", "account_owner")
    list_filter = ("status", "category", ("account_owner", admin.RelatedOnlyFieldListFilter))
    search_fields = ("code", "name", "billing_name", "billing_email")
    autocomplete_fields = ("category",)
    fields = (
        "code",
        "name",
        "status",
        "category",
        "account_owner",
        "billing_name",
        "billing_contact",
        "billing_postal_code",
        "billing_address",
        "delivery",
        "billing_email",
        "closing_day",
        "payment_month",
        "payment_day",
        "payer_name",
        "reminders",
        "transfer_receipts",
        "small_returns_sent",
        "note",
    )
    readonly_fields = saved_fields = ("contract_count", "creative_count", "id")
    empty_hint = _("No advertisers yet. “New sale” adds one along with its first contract.")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_dbfield(db_field, request, **kwargs)
        if isinstance(field, forms.NullBooleanField):
            field.widget.choices[0] = ("unknown", _("As the issuer sets"))
        if db_field.name == "billing_email":
            field.widget.attrs["class"] = "vLargeTextField"
        return field

    def get_queryset(self, request: HttpRequest) -> QuerySet[Advertiser]:
        return (
            super()
            .get_queryset(request)
            .annotate(
                n_contracts=count_of(Contract.objects.all(), per="advertiser"),
                n_creatives=count_of(Creative.objects.all(), per="advertiser"),
            )
        )

    def summary(self, request: HttpRequest, advertiser: Advertiser) -> dict[str, Any]:
        creatives = list(advertiser.creatives.order_by("-pk")[:RECORDS_SHOWN])
        approved = (each for each in creatives if each.status == Creative.Status.APPROVED)
        own = Contract.objects.prefetch_related("fees").filter(
            Q(advertiser=advertiser) | Q(billed_to=advertiser)
        )
        return {
            "ad": next(approved, None),
            "creatives": creatives,
            "contracts": own.select_related("advertiser").order_by("-starts_on")[:RECORDS_SHOWN],
        }

    def other_steps(self, request: HttpRequest, advertiser: Advertiser) -> list[Button]:
        step = "resume" if advertiser.status == Advertiser.Status.PAUSED else "pause"
        url = reverse("admin:portal_creative_add", query={"advertiser": advertiser.pk})
        upload = page_button(request, url, _("Upload a creative"), needs=["portal.add_creative"])
        return [*upload, *self.action_buttons(request, advertiser, step)]

    def next_step(self, request: HttpRequest, advertiser: Advertiser) -> NextStep | None:
        if advertiser.status == Advertiser.Status.PAUSED:
            resume = self.action_buttons(request, advertiser, "resume")
            return NextStep(_("It is paused, so its ads are not played."), resume)
        if submitted := advertiser.creatives.filter(status=Creative.Status.SUBMITTED).first():
            url, label = record_url(Creative, submitted.pk), _("Open the creative")
            buttons = page_button(request, url, label, needs=["portal.view_creative"])
            return NextStep(_("“%(title)s” waits for review.") % {"title": submitted}, buttons)
        ending = deadlines.contracts_ending(today=timezone.localdate()).filter(
            advertiser=advertiser
        )
        if (contract := ending.first()) and contract.ends_on:
            ends = _("Contract %(code)s ends on %(day)s, and has not been renewed.")
            words = {"code": contract.code, "day": day_text(contract.ends_on)}
            return NextStep(ends % words, renew_button(request, contract))
        return None

    @confirmed_action(
        description=_("Pause"),
        permissions=["change"],
        explanation=_("A paused advertiser's ads are not played. They stay booked and billed."),
    )
    @asks_before_takedown
    def pause(self, request: HttpRequest, rows: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
        return placements.pause_advertisers(rows)

    @confirmed_action(
        description=_("Resume"),
        permissions=["change"],
        explanation=_("The advertiser's ads are played again wherever they are on air."),
    )
    def resume(self, request: HttpRequest, rows: QuerySet[Advertiser]) -> BulkResult[Advertiser]:
        return placements.resume_advertisers(rows)

    @admin.display(description=_("status"), ordering="status")
    def state(self, advertiser: Advertiser) -> str:
        return status_badge(advertiser)

    @admin.display(description=_("contracts"), ordering="n_contracts")
    def contract_count(self, advertiser: Any) -> str:
        return link_to_list(Contract, advertiser.n_contracts, advertiser=advertiser.pk)

    @admin.display(description=_("creatives"), ordering="n_creatives")
    def creative_count(self, advertiser: Any) -> str:
        return link_to_list(Creative, advertiser.n_creatives, advertiser=advertiser.pk)
