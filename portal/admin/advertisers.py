from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from portal.admin.base import SalesAdmin
from portal.admin.display import link_to_list, status_badge
from portal.admin.lists import count_of
from portal.models import Advertiser, Category, Contract, Creative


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
class AdvertiserAdmin(SalesAdmin[Advertiser]):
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
        "billing_email",
        "note",
    )
    readonly_fields = saved_fields = ("contract_count", "creative_count", "id")
    empty_hint = _("No advertisers yet. Add one, then give it a contract and a creative.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Advertiser]:
        return (
            super()
            .get_queryset(request)
            .annotate(
                n_contracts=count_of(Contract.objects.all(), per="advertiser"),
                n_creatives=count_of(Creative.objects.all(), per="advertiser"),
            )
        )

    @admin.display(description=_("status"), ordering="status")
    def state(self, advertiser: Advertiser) -> str:
        return status_badge(advertiser)

    @admin.display(description=_("contracts"), ordering="n_contracts")
    def contract_count(self, advertiser: Any) -> str:
        return link_to_list(Contract, advertiser.n_contracts, advertiser=advertiser.pk)

    @admin.display(description=_("creatives"), ordering="n_creatives")
    def creative_count(self, advertiser: Any) -> str:
        return link_to_list(Creative, advertiser.n_creatives, advertiser=advertiser.pk)
