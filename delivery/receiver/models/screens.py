"""Screens, and what they say they showed. Nothing here points at an ad row, so it outlives one."""

import secrets
import uuid
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from delivery.receiver.models.received import Ad, PlacementRecord, Site
from portal.formats.dates import day_text

DAY_SECONDS = 24 * 3600
# Well above the five minutes by which a screen's last contact may lag.
OFFLINE_AFTER = timedelta(minutes=15)
# What scripts/compat holds the player to, and what its start.js asks of a browser.
OLDEST_CHROMIUM = 79


def new_token() -> str:
    return secrets.token_hex(16)


class Screen(models.Model):
    id = models.UUIDField(_("id"), primary_key=True, default=uuid.uuid4, editable=False)
    school = models.ForeignKey(
        Site, models.PROTECT, related_name="screens", verbose_name=_("school")
    )
    name = models.CharField(
        _("name"), max_length=100, help_text=_("Where it hangs, such as “Entrance hall”.")
    )
    token = models.CharField(_("address"), max_length=32, default=new_token, editable=False)
    created_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)
    # Up to five minutes behind. It has no index, so that writing it touches none.
    last_seen_at = models.DateTimeField(_("last heard from"), null=True, editable=False)
    # When a browser that cannot run the player last said so. That is no contact, and any ends it.
    too_old_at = models.DateTimeField(_("browser found too old"), null=True, editable=False)

    class Meta:
        verbose_name = _("screen")
        verbose_name_plural = _("screens")
        default_permissions = ("view", "add", "change")
        constraints = (
            models.UniqueConstraint(
                fields=["token"],
                name="receiver_screen_token_unique",
                violation_error_message=_("Another screen has this address."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.school.name} / {self.name}"

    @property
    def address(self) -> str:
        return f"{settings.BASE_URL}/screen/{self.token}/"


class PlacementSchool(models.Model):
    """A school that has ever had a placement's ad. Rows are only ever added."""

    placement = models.ForeignKey(
        PlacementRecord, models.PROTECT, db_index=False, verbose_name=_("placement")
    )
    school = models.ForeignKey(Site, models.PROTECT, db_index=False, verbose_name=_("school"))

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(
                fields=["placement", "school"],
                name="receiver_placement_school_once",
                violation_error_message=_("This placement already has an ad at this school."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement_id} / {self.school_id}"


class PlayCount(models.Model):
    """What one screen showed of one ad on one day in Japan."""

    screen = models.ForeignKey(
        Screen, models.PROTECT, db_index=False, related_name="counts", verbose_name=_("screen")
    )
    placement = models.ForeignKey(
        PlacementRecord,
        models.PROTECT,
        db_index=False,
        related_name="counts",
        verbose_name=_("placement"),
    )
    day = models.DateField(_("day"))
    plays = models.IntegerField(_("plays"))
    seconds = models.IntegerField(_("seconds"))
    # The highest [plays, seconds] heard under each tally id. The two columns are their sums.
    tallies = models.JSONField(default=dict, editable=False)

    class Meta:
        verbose_name = _("play count")
        verbose_name_plural = _("play counts")
        default_permissions = ("view",)
        indexes = (
            models.Index(fields=["placement", "day"], name="receiver_plays_for_reports"),
            models.Index(fields=["day", "placement"], name="receiver_plays_in_pages"),
        )
        constraints = (
            models.UniqueConstraint(
                fields=["screen", "day", "placement"],
                name="receiver_play_count_once_a_day",
                violation_error_message=_("This screen already has a count for this ad and day."),
            ),
            models.CheckConstraint(
                condition=Q(plays__gt=0, seconds__gte=F("plays"), seconds__lte=DAY_SECONDS),
                name="receiver_play_count_possible",
                violation_error_message=_(
                    "A count has at least one play, of a second or more, and fits in a day."
                ),
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement} / {day_text(self.day)}"


class UnplayableFileQuerySet(models.QuerySet["UnplayableFile"]):
    def current(self) -> "UnplayableFileQuerySet":
        """Those whose file a screen in use is still given to play."""
        same_file = Ad.objects.filter(
            Q(ends_at=None) | Q(ends_at__gt=timezone.now()),
            portal_placement=OuterRef("placement"),
            school=OuterRef("screen__school"),
            asset_fetch_url=OuterRef("url"),
        )
        return self.filter(Exists(same_file), screen__revoked_at=None)


class UnplayableFile(models.Model):
    """An ad that a screen skips. The row goes when that screen plays the ad again."""

    screen = models.ForeignKey(
        Screen, models.PROTECT, db_index=False, related_name="unplayable", verbose_name=_("screen")
    )
    placement = models.ForeignKey(PlacementRecord, models.PROTECT, verbose_name=_("placement"))
    url = models.TextField(_("file address"))
    detail = models.CharField(_("cause"), max_length=200)
    reported_at = models.DateTimeField(_("reported"), default=timezone.now)

    objects = UnplayableFileQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        constraints = (
            models.UniqueConstraint(
                fields=["screen", "placement"],
                name="receiver_unplayable_file_once",
                violation_error_message=_("This screen has already reported this ad."),
            ),
        )

    def __str__(self) -> str:
        return self.url
