"""What the receiver holds, to look at. Only the partner API writes it."""

from functools import partial

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from delivery.receiver.admin.preview import preview_link, preview_page
from delivery.receiver.models import (
    Ad,
    AdvertiserRecord,
    ContractRecord,
    ContractSchool,
    PlacementRecord,
    Screen,
    Site,
)
from portal.admin.base import ReadOnlyAdmin
from portal.console.display import link_to, link_to_list, relative_time, status_badge
from portal.db.queries import count_of

NOTHING_RECEIVED = _(
    "This receiver holds none yet. They appear once a placement is on air and has been sent. "
    "With SIGNAGE_URL set, they go to that receiver instead."
)


@admin.register(Site)
class SiteAdmin(ReadOnlyAdmin[Site]):
    list_display = ("code", "name", "ads_shown", "screens_in_use", "preview", "id")
    fields = ("id", "code", "name", "ads_shown", "screens_in_use", "preview")
    search_fields = ("code", "name")
    ordering = ("code",)
    empty_hint = _("No school is registered with this receiver. Connect some from the school list.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Site]:
        counts = {
            "ad_count": count_of(Ad.objects.all(), per="school"),
            "screen_count": count_of(Screen.objects.filter(revoked_at=None), per="school"),
        }
        return super().get_queryset(request).annotate(**counts)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(partial(preview_page, self))
        return [path("<pk>/preview/", view, name="receiver_site_preview"), *super().get_urls()]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A contract links to its schools."""
        return lookup == "contracts" or super().lookup_allowed(lookup, value, request)

    @admin.display(description=_("ads"), ordering="ad_count")
    def ads_shown(self, site: Site) -> str:
        return link_to_list(Ad, vars(site)["ad_count"], school=site.pk)

    @admin.display(description=_("screens"), ordering="screen_count")
    def screens_in_use(self, site: Site) -> str:
        return link_to_list(Screen, vars(site)["screen_count"], school=site.pk)

    @admin.display(description=_("Preview"))
    def preview(self, site: Site) -> str:
        return preview_link(site.pk)


@admin.register(AdvertiserRecord)
class AdvertiserRecordAdmin(ReadOnlyAdmin[AdvertiserRecord]):
    list_display = ("name", "industry", "state", "contracts_held")
    fields = ("id", "name", "industry", "state", "version", "contracts_held")
    list_filter = ("status",)
    search_fields = ("name", "industry")
    ordering = ("name", "id")
    empty_hint = NOTHING_RECEIVED

    def get_queryset(self, request: HttpRequest) -> QuerySet[AdvertiserRecord]:
        contracts = count_of(ContractRecord.objects.all(), per="advertiser")
        return super().get_queryset(request).annotate(contract_count=contracts)

    @admin.display(description=_("status"), ordering="status")
    def state(self, advertiser: AdvertiserRecord) -> str:
        return status_badge(advertiser)

    @admin.display(description=_("contracts"), ordering="contract_count")
    def contracts_held(self, advertiser: AdvertiserRecord) -> str:
        count = vars(advertiser)["contract_count"]
        return link_to_list(ContractRecord, count, advertiser=advertiser.pk)


@admin.register(ContractRecord)
class ContractRecordAdmin(ReadOnlyAdmin[ContractRecord]):
    list_display = (
        "id",
        "advertiser",
        "monthly_fee",
        "started_at",
        "ended_at",
        "schools_ever",
        "placements_held",
    )
    fields = (*list_display, "version")
    list_select_related = ("advertiser",)
    search_fields = ("advertiser__name",)
    related_id_fields = ("advertiser",)
    ordering = ("-started_at", "id")
    empty_hint = NOTHING_RECEIVED

    def get_queryset(self, request: HttpRequest) -> QuerySet[ContractRecord]:
        counts = {
            "school_count": count_of(ContractSchool.objects.all(), per="contract"),
            "placement_count": count_of(PlacementRecord.objects.all(), per="contract"),
        }
        return super().get_queryset(request).annotate(**counts)

    @admin.display(description=_("schools ever delivered to"), ordering="school_count")
    def schools_ever(self, contract: ContractRecord) -> str:
        return link_to_list(Site, vars(contract)["school_count"], contracts=contract.pk)

    @admin.display(description=_("placements"), ordering="placement_count")
    def placements_held(self, contract: ContractRecord) -> str:
        count = vars(contract)["placement_count"]
        return link_to_list(PlacementRecord, count, contract=contract.pk)


@admin.register(PlacementRecord)
class PlacementRecordAdmin(ReadOnlyAdmin[PlacementRecord]):
    list_display = ("id", "advertiser", "revision", "ads_shown", "received")
    fields = (*list_display, "contract")
    list_select_related = ("contract__advertiser",)
    search_fields = ("contract__advertiser__name",)
    related_id_fields = ("contract", "contract__advertiser")
    ordering = ("-received_at", "id")
    empty_hint = NOTHING_RECEIVED

    def get_queryset(self, request: HttpRequest) -> QuerySet[PlacementRecord]:
        return (
            super()
            .get_queryset(request)
            .annotate(ad_count=count_of(Ad.objects.all(), per="portal_placement"))
        )

    @admin.display(description=_("advertiser"), ordering="contract__advertiser__name")
    def advertiser(self, placement: PlacementRecord) -> str:
        return _advertiser_link(placement)

    @admin.display(description=_("ads"), ordering="ad_count")
    def ads_shown(self, placement: PlacementRecord) -> str:
        return link_to_list(Ad, vars(placement)["ad_count"], portal_placement=placement.pk)

    @admin.display(description=_("received"), ordering="received_at")
    def received(self, placement: PlacementRecord) -> str:
        return relative_time(placement.received_at)


@admin.register(Ad)
class AdAdmin(ReadOnlyAdmin[Ad]):
    list_display = ("__str__", "school", "advertiser", "duration_sec", "starts_at", "ends_at")
    list_select_related = ("school", "portal_placement__contract__advertiser")
    list_filter = ("media_type", "portal_placement__contract__advertiser__status")
    search_fields = (
        "title",
        "school__code",
        "school__name",
        "portal_placement__contract__advertiser__name",
    )
    related_id_fields = (
        "school",
        "portal_placement",
        "portal_placement__contract",
        "portal_placement__contract__advertiser",
    )
    empty_hint = NOTHING_RECEIVED

    @admin.display(description=_("advertiser"))
    def advertiser(self, ad: Ad) -> str:
        return _advertiser_link(ad.portal_placement)


def _advertiser_link(placement: PlacementRecord) -> str:
    return link_to(placement.contract.advertiser if placement.contract else None)
