from django.db import models
from django.db.models.functions import Lower, Now
from django.utils.translation import gettext_lazy as _

from portal.models.base import Record, with_history


class Heartbeat(models.Model):
    """The last sign of life from a worker on one host."""

    host = models.CharField(_("host"), primary_key=True, max_length=255)
    seen_at = models.DateTimeField(_("last seen"), db_default=Now())

    class Meta:
        verbose_name = _("heartbeat")
        verbose_name_plural = _("heartbeats")
        default_permissions = ()

    def __str__(self) -> str:
        return self.host


class DailyRun(models.Model):
    """One run of `daily`. It stays unfinished if the process was killed."""

    started_at = models.DateTimeField(_("started at"), db_default=Now())
    finished_at = models.DateTimeField(_("finished at"), null=True, blank=True)
    steps = models.JSONField(_("steps"), default=list)

    class Meta:
        verbose_name = _("daily run")
        verbose_name_plural = _("daily runs")
        default_permissions = ("view",)
        ordering = ("-id",)

    def __str__(self) -> str:
        return _("Daily run %(number)s") % {"number": self.pk}


@with_history()
class AlertRecipient(Record):
    email = models.EmailField(_("mail address"))
    is_active = models.BooleanField(_("receives alerts"), default=True)

    class Meta:
        verbose_name = _("alert recipient")
        verbose_name_plural = _("alert recipients")
        ordering = ("email",)
        constraints = (
            models.UniqueConstraint(
                Lower("email"),
                name="alert_recipient_once",
                violation_error_message=_("This address is already a recipient."),
            ),
        )

    def __str__(self) -> str:
        return self.email


class Alert(models.Model):
    """One cause, from when it was first noticed until it cleared."""

    check_name = models.CharField(_("check"), max_length=40)
    cause = models.CharField(_("cause"), max_length=255, blank=True)
    summary = models.TextField(_("summary"))
    raised_at = models.DateTimeField(_("raised at"), db_default=Now())
    cleared_at = models.DateTimeField(_("cleared at"), null=True, blank=True)
    # Mail addresses, and "slack". Whoever is added while it lasts is told then.
    addressed_to = models.JSONField(_("addressed to"), default=list)

    class Meta:
        verbose_name = _("alert")
        verbose_name_plural = _("alerts")
        default_permissions = ("view",)
        ordering = ("-id",)
        constraints = (
            models.UniqueConstraint(
                fields=["check_name", "cause"],
                condition=models.Q(cleared_at=None),
                name="alert_once_per_cause",
                violation_error_message=_("This cause already has an alert."),
            ),
        )

    def __str__(self) -> str:
        return self.summary
