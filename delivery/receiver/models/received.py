"""The receiver's own copies of what it was sent. Nothing here points at the portal's tables."""

from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

# ruff: noqa: DJ001 - the ledger gives back null and "" exactly as they were sent.

ONE_AD_PER_SCHOOL = models.UniqueConstraint(
    fields=["portal_placement_id", "school"],
    name="receiver_ad_once_per_school",
    violation_error_message=_("This placement already has an ad at this school."),
)
AD_PERIOD = models.CheckConstraint(
    condition=Q(ends_at__isnull=True) | Q(ends_at__gt=F("starts_at")),
    name="receiver_ad_ends_after_start",
    violation_error_message=_("An ad must end after it starts."),
)
CONTRACT_PERIOD = models.CheckConstraint(
    condition=Q(ended_at__isnull=True) | Q(ended_at__gt=F("started_at")),
    name="receiver_contract_ends_after_start",
    violation_error_message=_("A contract must end after it starts."),
)


class Site(models.Model):
    """A school with screens. Its id is the `v2SchoolId` of the partner API."""

    id = models.UUIDField(_("id"), primary_key=True)
    code = models.CharField(_("school code"), max_length=64)
    name = models.CharField(_("name"), max_length=200)

    class Meta:
        verbose_name = _("site")
        verbose_name_plural = _("sites")
        constraints = (
            models.UniqueConstraint(
                fields=["code"],
                name="receiver_site_code_unique",
                violation_error_message=_("A site with this school code already exists."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.name} ({self.code})"


class AdvertiserRecord(models.Model):
    class Status(models.TextChoices):
        ACTIVE = "active", _("Active")
        PAUSED = "paused", _("Paused")

    id = models.UUIDField(_("id"), primary_key=True)
    version = models.BigIntegerField(_("version"))
    name = models.CharField(_("name"), max_length=200)
    industry = models.CharField(_("industry"), max_length=200, null=True, blank=True)
    status = models.CharField(_("status"), max_length=10, choices=Status)

    class Meta:
        verbose_name = _("received advertiser")
        verbose_name_plural = _("received advertisers")
        constraints = (
            models.CheckConstraint(
                condition=Q(status__in=["active", "paused"]),
                name="receiver_advertiser_status_known",
                violation_error_message=_("An advertiser is either active or paused."),
            ),
        )

    def __str__(self) -> str:
        return self.name


class ContractRecord(models.Model):
    id = models.UUIDField(_("id"), primary_key=True)
    version = models.BigIntegerField(_("version"))
    advertiser = models.ForeignKey(
        AdvertiserRecord, models.PROTECT, related_name="contracts", verbose_name=_("advertiser")
    )
    monthly_fee = models.BigIntegerField(_("monthly fee (yen)"))
    started_at = models.DateTimeField(_("starts"))
    ended_at = models.DateTimeField(_("ends"), null=True, blank=True)
    target_schools: "models.ManyToManyField[Site, ContractSchool]" = models.ManyToManyField(
        Site, through="ContractSchool", related_name="contracts", verbose_name=_("target schools")
    )

    class Meta:
        verbose_name = _("received contract")
        verbose_name_plural = _("received contracts")
        constraints = (
            CONTRACT_PERIOD,
            models.CheckConstraint(
                condition=Q(monthly_fee__gte=0),
                name="receiver_contract_fee_not_negative",
                violation_error_message=_("A monthly fee cannot be negative."),
            ),
        )

    def __str__(self) -> str:
        return str(self.id)


class ContractSchool(models.Model):
    """A school that a contract has ever been delivered to. Rows are only ever added.

    Where its ads show now is a different question, which `Ad` answers.
    """

    # The unique constraint's index serves look-ups by contract.
    contract = models.ForeignKey(
        ContractRecord, models.PROTECT, db_index=False, verbose_name=_("contract")
    )
    school = models.ForeignKey(Site, models.PROTECT, verbose_name=_("school"))

    class Meta:
        verbose_name = _("target school")
        verbose_name_plural = _("target schools")
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(
                fields=["contract", "school"],
                name="receiver_contract_school_once",
                violation_error_message=_("This school is already one of the contract's."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.contract_id} / {self.school_id}"


class PlacementRecord(models.Model):
    """A placement's latest revision. It outlives a takedown, so a late item cannot undo one."""

    id = models.UUIDField(_("id"), primary_key=True)
    revision = models.BigIntegerField(_("revision"))
    # Empty when a takedown is all that was ever received.
    contract = models.ForeignKey(
        ContractRecord,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="placements",
        verbose_name=_("contract"),
    )
    received_at = models.DateTimeField(_("received"))
    # Its latest ad's, so that counts still have a name after the ad has gone.
    ad_title = models.CharField(_("title"), max_length=60, blank=True, default="", db_default="")

    class Meta:
        verbose_name = _("received placement")
        verbose_name_plural = _("received placements")
        constraints = (
            models.CheckConstraint(
                condition=Q(revision__gt=0),
                name="receiver_placement_revision_positive",
                violation_error_message=_("A revision must be 1 or more."),
            ),
        )

    def __str__(self) -> str:
        return self.ad_title or str(self.id)


class Ad(models.Model):
    """One placement at one school."""

    class MediaType(models.TextChoices):
        IMAGE = "image", _("Image")
        VIDEO = "video", _("Video")

    # The unique constraint's index serves look-ups by placement, and the ledger's order.
    portal_placement = models.ForeignKey(
        PlacementRecord,
        models.PROTECT,
        db_index=False,
        related_name="ads",
        verbose_name=_("placement"),
    )
    school = models.ForeignKey(Site, models.PROTECT, related_name="ads", verbose_name=_("school"))
    media_type = models.CharField(_("media type"), max_length=10, choices=MediaType)
    asset_fetch_url = models.TextField(_("file address"))
    duration_sec = models.SmallIntegerField(_("seconds"))
    display_order = models.SmallIntegerField(_("order"))
    starts_at = models.DateTimeField(_("starts"))
    ends_at = models.DateTimeField(_("ends"), null=True, blank=True)
    title = models.CharField(_("title"), max_length=60, null=True, blank=True)
    caption = models.CharField(_("caption"), max_length=60, null=True, blank=True)
    link_url = models.TextField(_("link"), null=True, blank=True)

    class Meta:
        verbose_name = _("ad")
        verbose_name_plural = _("ads")
        constraints = (
            ONE_AD_PER_SCHOOL,
            AD_PERIOD,
            models.CheckConstraint(
                condition=Q(duration_sec__range=(1, 300)),
                name="receiver_ad_duration_in_range",
                violation_error_message=_("An ad plays for 1 to 300 seconds."),
            ),
            models.CheckConstraint(
                condition=Q(display_order__gte=0),
                name="receiver_ad_order_not_negative",
                violation_error_message=_("An ad's order cannot be negative."),
            ),
            models.CheckConstraint(
                condition=Q(media_type__in=["image", "video"]),
                name="receiver_ad_media_type_known",
                violation_error_message=_("An ad is either an image or a video."),
            ),
        )

    def __str__(self) -> str:
        return self.title or str(self.portal_placement_id)
