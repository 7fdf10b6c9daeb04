"""What the receiver holds, to look at. Only the partner API writes it, and the sheet of schools."""

from datetime import datetime
from functools import partial

from django.conf import settings
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from delivery.receiver.admin.preview import preview_link, preview_page
from delivery.receiver.kimiterrace.schools import SITES, prefecture_of
from delivery.receiver.models import (
    UNVERSIONED,
    Ad,
    AdvertiserRecord,
    ContractRecord,
    ContractSchool,
    PlacementRecord,
    Screen,
    Site,
)
from delivery.receiver.models.kimiterrace import terms_of
from portal.admin.base import ReadOnlyAdmin
from portal.admin.sheets import SheetAdmin
from portal.console.display import (
    NOTHING,
    Tone,
    badge,
    link_to,
    link_to_list,
    relative_time,
    status_badge,
)
from portal.db.queries import count_of
from portal.sheets.kind import SheetKind

NOTHING_RECEIVED = _(
    "This receiver holds none yet. They appear once a placement is on air and has been sent. "
    "With SIGNAGE_URL set, they go to that receiver instead."
)
_PLACEHOLDER = Q(from_portal__is_placeholder=True)


@admin.register(Site)
class SiteAdmin(SheetAdmin[Site], ReadOnlyAdmin[Site]):
    list_display = ("code", "name", "ads_shown", "screens_in_use", "preview", "id")
    fields = ("id", "code", "name", "prefecture", "ads_shown", "screens_in_use", "preview")
    search_fields = ("code", "name")
    ordering = ("code",)
    empty_hint = _(
        "No school is registered with this receiver. A Keiji that sends here registers its own. "
        "For the kimiterrace portal, import them under the ids that it has."
    )

    @property
    def sheet_kind(self) -> SheetKind:
        return SITES

    def has_import_permission(self, request: HttpRequest) -> bool:
        return not settings.SIGNAGE_URL and super().has_import_permission(request)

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

    @admin.display(description=_("prefecture"))
    def prefecture(self, site: Site) -> str:
        return prefecture_of(site) or NOTHING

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
    fields = ("id", "name", "industry", "contact", "state", "version", "contracts_held")
    list_filter = ("status",)
    search_fields = ("name", "industry")
    ordering = ("name", "id")
    empty_hint = NOTHING_RECEIVED

    def get_queryset(self, request: HttpRequest) -> QuerySet[AdvertiserRecord]:
        contracts = count_of(ContractRecord.objects.exclude(_PLACEHOLDER), per="advertiser")
        advertisers = super().get_queryset(request).select_related("from_portal")
        return advertisers.annotate(contract_count=contracts)

    @admin.display(description=_("status"), ordering="status")
    def state(self, advertiser: AdvertiserRecord) -> str:
        sent = getattr(advertiser, "from_portal", None)
        if sent and sent.is_prospect and advertiser.version == UNVERSIONED:
            return badge(_("Prospect"), Tone.GOOD)
        return status_badge(advertiser)

    @admin.display(description=_("mail address"))
    def contact(self, advertiser: AdvertiserRecord) -> str:
        sent = getattr(advertiser, "from_portal", None)
        return (sent and sent.contact_email) or NOTHING

    @admin.display(description=_("contracts"), ordering="contract_count")
    def contracts_held(self, advertiser: AdvertiserRecord) -> str:
        count = vars(advertiser)["contract_count"]
        return link_to_list(ContractRecord, count, advertiser=advertiser.pk)


@admin.register(ContractRecord)
class ContractRecordAdmin(ReadOnlyAdmin[ContractRecord]):
    list_display = (
        "id",
        "advertiser",
        "fee",
        "starts",
        "ends",
        "schools_ever",
        "placements_held",
    )
    fields = (*list_display, "version")
    list_select_related = ("advertiser", "from_portal")
    search_fields = ("advertiser__name",)
    related_id_fields = ("advertiser",)
    ordering = ("-started_at", "id")
    empty_hint = NOTHING_RECEIVED

    def get_queryset(self, request: HttpRequest) -> QuerySet[ContractRecord]:
        counts = {
            "school_count": count_of(ContractSchool.objects.all(), per="contract"),
            "placement_count": count_of(PlacementRecord.objects.all(), per="contract"),
        }
        return super().get_queryset(request).exclude(_PLACEHOLDER).annotate(**counts)

    @admin.display(description=_("monthly fee (yen)"), ordering="monthly_fee")
    def fee(self, contract: ContractRecord) -> int | None:
        return terms_of(contract).monthly_fee

    @admin.display(description=_("starts"), ordering="started_at")
    def starts(self, contract: ContractRecord) -> datetime | None:
        return terms_of(contract).started_at

    @admin.display(description=_("ends"), ordering="ended_at")
    def ends(self, contract: ContractRecord) -> datetime | None:
        return terms_of(contract).ended_at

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
    fields = (*list_display, "contract_link", "protocol")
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

    @admin.display(description=_("contract"))
    def contract_link(self, placement: PlacementRecord) -> str:
        return link_to(
            ContractRecord.objects.exclude(_PLACEHOLDER).filter(placements=placement).first()
        )

    @admin.display(description=_("protocol"))
    def protocol(self, placement: PlacementRecord) -> str:
        return "kimiterrace" if hasattr(placement, "from_portal") else "Keiji"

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
