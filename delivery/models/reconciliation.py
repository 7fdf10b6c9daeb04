from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from portal.db.rules import check, unique
from portal.models import Advertiser
from portal.models.base import with_history


class RunStatus(models.TextChoices):
    RUNNING = "running", _("Running")
    CLEAN = "clean", _("Clean")
    # No findings, but the other side gave too little to call it clean.
    PARTIAL = "partial", _("Not fully compared")
    FINDINGS = "findings", _("Has findings")
    FAILED = "failed", _("Failed")


class Run(models.Model):
    """One comparison of both sides. Only a run that read both whole has counts and totals."""

    Status = RunStatus

    subject = models.CharField(_("subject"), max_length=20)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.RUNNING)
    started_at = models.DateTimeField(_("started at"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished at"), null=True, blank=True)
    # Null when a command did it.
    started_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("started by"),
        null=True,
        blank=True,
        related_name="+",
    )
    ours_count = models.BigIntegerField(_("our count"), null=True, blank=True)
    ours_total = models.BigIntegerField(_("our total"), null=True, blank=True)
    theirs_count = models.BigIntegerField(_("their count"), null=True, blank=True)
    theirs_total = models.BigIntegerField(_("their total"), null=True, blank=True)
    # Whatever else the reconciler needs to word its headline.
    figures = models.JSONField(_("figures"), default=dict, blank=True)
    open_count = models.IntegerField(_("open findings"), null=True, blank=True)
    error = models.TextField(_("error"), blank=True)

    class Meta:
        verbose_name = _("reconciliation report")
        verbose_name_plural = _("reconciliation reports")
        default_permissions = ("view",)
        permissions = (("start_run", _("Can start a reconciliation")),)
        ordering = ("-started_at", "-id")
        indexes = (models.Index(name="run_latest", fields=["subject", "-started_at"]),)
        constraints = (
            check(
                "run_status_known",
                models.Q(status__in=RunStatus.values),
                _("The status is not one of the known ones."),
            ),
            check(
                "failed_run_says_why",
                ~models.Q(status="failed", error=""),
                _("A failed run says what went wrong."),
            ),
        )

    def __str__(self) -> str:
        return _("Report %(number)s") % {"number": self.pk}


class FindingState(models.TextChoices):
    OPEN = "open", pgettext_lazy("finding", "Open")
    ACCEPTED = "accepted", pgettext_lazy("finding", "Accepted")
    CLOSED = "closed", pgettext_lazy("finding", "Closed")


class FindingQuerySet(models.QuerySet["Finding"]):
    def open(self) -> Self:
        return self.filter(state=FindingState.OPEN)

    def needing_someone(self) -> Self:
        return self.open().exclude(mended_at__gte=models.F("last_seen_at"))

    def unresolved(self) -> Self:
        return self.filter(state__in=[FindingState.OPEN, FindingState.ACCEPTED])


class Finding(models.Model):
    """One difference, for as long as it lasts and whenever it comes back."""

    State = FindingState

    subject = models.CharField(_("subject"), max_length=20)
    kind = models.CharField(_("cause"), max_length=40)
    key = models.CharField(_("key"), max_length=255)
    values = models.JSONField(_("values"), default=dict, blank=True)
    link = models.CharField(_("link"), max_length=500, blank=True)
    advertiser = models.ForeignKey(
        Advertiser,
        models.SET_NULL,
        verbose_name=_("advertiser"),
        null=True,
        blank=True,
        related_name="+",
    )
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.OPEN)
    first_seen_at = models.DateTimeField(_("first seen"), default=timezone.now)
    last_seen_at = models.DateTimeField(_("last seen"), default=timezone.now)
    # Its age counts from here: a finding that comes back starts again.
    opened_at = models.DateTimeField(_("open since"), default=timezone.now)
    closed_at = models.DateTimeField(_("closed at"), null=True, blank=True)
    repaired_at = models.DateTimeField(_("last repaired"), null=True, blank=True)
    # When the other side was read again after a repair, and agreed.
    mended_at = models.DateTimeField(_("Mended"), null=True, blank=True)
    # Null only while there is no active superuser to fall back on.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("owner"),
        null=True,
        blank=True,
        related_name="findings",
    )
    owner_chosen = models.BooleanField(_("owner was chosen by a person"), default=False)
    accept_reason = models.TextField(_("reason for accepting"), blank=True)

    objects = FindingQuerySet.as_manager()

    class Meta:
        verbose_name = _("finding")
        verbose_name_plural = _("findings")
        default_permissions = ("view",)
        permissions = (
            ("repair_finding", _("Can repair findings")),
            ("accept_finding", _("Can accept findings")),
            ("manage_finding", _("Can assign findings and add notes")),
        )
        indexes = (models.Index(name="finding_by_state", fields=["state", "subject"]),)
        constraints = (
            unique(
                "finding_once", ["subject", "kind", "key"], _("This finding is already recorded.")
            ),
            check(
                "finding_state_known",
                models.Q(state__in=FindingState.values),
                _("The status is not one of the known ones."),
            ),
            check(
                "accepted_finding_has_reason",
                ~models.Q(state="accepted", accept_reason=""),
                _("Accepting a finding needs a reason."),
            ),
        )

    def __str__(self) -> str:
        return _("Finding %(number)s") % {"number": self.pk}

    @property
    def awaits_check(self) -> bool:
        """Repaired, and no run has looked since."""
        repaired = self.repaired_at is not None and self.repaired_at >= self.last_seen_at
        return repaired and self.state == FindingState.OPEN

    @property
    def is_mended(self) -> bool:
        mended = self.mended_at is not None and self.mended_at >= self.last_seen_at
        return mended and self.awaits_check


class SightingChange(models.TextChoices):
    NEW = "new", _("New")
    REOPENED = "reopened", _("Reopened")
    STILL_OPEN = "still_open", _("Still open")
    ACCEPTED = "accepted", pgettext_lazy("finding", "Accepted")
    RESOLVED = "resolved", _("Resolved")


OPEN_CHANGES = (SightingChange.NEW, SightingChange.REOPENED, SightingChange.STILL_OPEN)


class Sighting(models.Model):
    """How a finding stood after a run, so that an old report reads as it did on its day."""

    Change = SightingChange

    run = models.ForeignKey(Run, models.CASCADE, verbose_name=_("report"), related_name="sightings")
    finding = models.ForeignKey(
        Finding, models.CASCADE, verbose_name=_("finding"), related_name="sightings"
    )
    change = models.CharField(_("change"), max_length=10, choices=Change)
    values = models.JSONField(_("values"), default=dict, blank=True)

    class Meta:
        verbose_name = _("sighting")
        verbose_name_plural = _("sightings")
        default_permissions = ()
        constraints = (
            unique("sighting_once", ["run", "finding"], _("A report lists a finding once.")),
        )

    def __str__(self) -> str:
        return self.get_change_display()


class FindingNote(models.Model):
    """What someone wrote about a finding, or did to it."""

    class Action(models.TextChoices):
        NOTED = "noted", _("Note")
        ACCEPTED = "accepted", pgettext_lazy("finding", "Accepted")
        REOPENED = "reopened", _("Reopened")
        ASSIGNED = "assigned", _("Assigned")
        REPAIRED = "repaired", _("Repaired")
        NOT_REPAIRED = "not_repaired", _("Could not be repaired")

    finding = models.ForeignKey(
        Finding, models.CASCADE, verbose_name=_("finding"), related_name="notes"
    )
    action = models.CharField(_("action"), max_length=12, choices=Action, default=Action.NOTED)
    text = models.TextField(_("note"), blank=True)
    made_at = models.DateTimeField(_("made at"), default=timezone.now)
    # Null when a command did it.
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("by"), null=True, related_name="+"
    )

    class Meta:
        verbose_name = _("note")
        verbose_name_plural = _("notes")
        default_permissions = ()
        ordering = ("id",)

    def __str__(self) -> str:
        return self.get_action_display()


@with_history()
class DefaultOwner(models.Model):
    """Who gets a kind of finding when its advertiser has no account owner."""

    # As in "ads.missing".
    kind = models.CharField(_("cause"), max_length=61)
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("owner"), related_name="+"
    )

    class Meta:
        verbose_name = _("default owner")
        verbose_name_plural = _("default owners")
        ordering = ("kind",)
        constraints = (
            unique("default_owner_once", ["kind"], _("This cause already has a default owner.")),
        )

    def __str__(self) -> str:
        return self.kind
