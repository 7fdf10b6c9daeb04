"""What the kimiterrace portal sends and the receiver's own tables have no place for.

That protocol has no revisions, so each request is numbered as it arrives: its `arrival`.
"""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from delivery.receiver.models.received import (
    AdvertiserRecord,
    ContractRecord,
    PlacementRecord,
    Site,
)
from portal.db.rules import check, unique
from portal.schools.prefectures import PREFECTURES

# The `version` of an advertiser or a contract that only this protocol has written. Keiji's own
# protocol starts at 1, so what it has written is never overwritten from here.
UNVERSIONED = 0


class SiteDetails(models.Model):
    """Of a school that was brought over from the kimiterrace platform."""

    site = models.OneToOneField(
        Site, models.CASCADE, primary_key=True, related_name="details", verbose_name=_("school")
    )
    prefecture = models.SmallIntegerField(_("prefecture"), choices=PREFECTURES.items())

    class Meta:
        verbose_name = _("site")
        default_permissions = ()
        constraints = (
            check(
                "receiver_site_prefecture_known",
                Q(prefecture__range=(1, 47)),
                _("A prefecture's number is from 1 to 47."),
            ),
        )

    def __str__(self) -> str:
        return str(self.site_id)


class PortalAdvertiser(models.Model):
    record = models.OneToOneField(
        AdvertiserRecord,
        models.CASCADE,
        primary_key=True,
        related_name="from_portal",
        verbose_name=_("advertiser"),
    )
    arrival = models.BigIntegerField()
    # Its ads play as an active advertiser's do.
    is_prospect = models.BooleanField()
    contact_email = models.CharField(max_length=320, blank=True)

    class Meta:
        verbose_name = _("received advertiser")
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.record_id)


class PortalContract(models.Model):
    """The terms as they were sent. The record's own columns cannot be empty, and these can."""

    record = models.OneToOneField(
        ContractRecord,
        models.CASCADE,
        primary_key=True,
        related_name="from_portal",
        verbose_name=_("contract"),
    )
    arrival = models.BigIntegerField()
    # It only leads from ads that came with no contract to their advertiser.
    is_placeholder = models.BooleanField(default=False)
    monthly_fee = models.BigIntegerField(_("monthly fee (yen)"), null=True)
    started_at = models.DateTimeField(_("starts"), null=True)
    ended_at = models.DateTimeField(_("ends"), null=True)

    class Meta:
        verbose_name = _("received contract")
        default_permissions = ()
        constraints = (
            # A contract of one day has the same date twice.
            check(
                "receiver_portal_contract_period",
                Q(ended_at__gte=F("started_at")),
                _("A contract must end after it starts."),
            ),
        )

    def __str__(self) -> str:
        return str(self.record_id)


def terms_of(contract: ContractRecord) -> ContractRecord | PortalContract:
    """Whichever holds the fee and the dates that were really sent."""
    is_the_portals = contract.version == UNVERSIONED and hasattr(contract, "from_portal")
    return contract.from_portal if is_the_portals else contract


class PortalPlacement(models.Model):
    """Marks a placement as this protocol's, for good. Its record's revision is an arrival."""

    record = models.OneToOneField(
        PlacementRecord,
        models.CASCADE,
        primary_key=True,
        related_name="from_portal",
        verbose_name=_("placement"),
    )
    # An ad is taken down by moving it to a paused advertiser, and its plays must stay behind.
    played_for = models.ForeignKey(
        AdvertiserRecord, models.PROTECT, related_name="+", verbose_name=_("advertiser")
    )

    class Meta:
        verbose_name = _("received placement")
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.record_id)


class CopiedFile(models.Model):
    """Kept under its SHA-256 beside the creatives, so the same content is stored once."""

    file = models.FileField(_("file"), max_length=100)
    byte_size = models.BigIntegerField()

    class Meta:
        verbose_name = _("file")
        default_permissions = ()
        constraints = (
            unique("receiver_copied_file_once", ["file"], _("This file is already kept.")),
        )

    def __str__(self) -> str:
        return str(self.file)


class LeftOutAd(models.Model):
    """An ad that came down because a request left its school out. It goes once the ad is back."""

    placement = models.ForeignKey(
        PlacementRecord, models.PROTECT, db_index=False, verbose_name=_("placement")
    )
    school = models.ForeignKey(Site, models.PROTECT, verbose_name=_("school"))
    # The schools that one request left out are judged together.
    arrival = models.BigIntegerField()
    removed_at = models.DateTimeField()
    # The row's columns, by name.
    ad = models.JSONField()
    # The placement has had another file or other words since, so `ad` must not be shown again.
    is_outdated = models.BooleanField(default=False)
    # The placement's ads differed by school, so another school's cannot stand in for this one.
    was_its_own = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("ad")
        default_permissions = ()
        constraints = (
            unique(
                "receiver_left_out_once",
                ["placement", "school"],
                _("This placement's ad at this school is already kept."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement_id} / {self.school_id}"


class Refusal(models.Model):
    """A placement's latest request that was not stored. One stored with its schools ends it."""

    # No foreign key: the placement may never have been stored.
    placement_id = models.UUIDField(primary_key=True)
    arrival = models.BigIntegerField()
    # A `wire.Outlook`.
    outlook = models.CharField(max_length=10)
    # The advertiser and the title, as far as they could be read.
    about = models.TextField(blank=True)
    detail = models.TextField()
    is_repeat = models.BooleanField(default=False)
    schools = ArrayField(models.UUIDField(), default=list)
    # A later request was stored, but without some of these schools.
    is_outlived = models.BooleanField(default=False)
    refused_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.detail
