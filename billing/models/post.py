from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from billing.models.documents import Document
from portal.db.rules import unique
from portal.models import Advertiser
from portal.models.base import Record, status_constraint, with_history


class LetterStatus(models.TextChoices):
    WAITING = "waiting", _("To post")
    POSTED = "posted", pgettext_lazy("letter", "Posted")
    NEEDLESS = "needless", _("No longer needed")


@with_history()
class Letter(Record):
    """What the outbox is for mail, for a customer who wants paper. A person sends it."""

    Status = LetterStatus

    advertiser = models.ForeignKey(
        Advertiser, models.PROTECT, verbose_name=_("advertiser"), related_name="letters"
    )
    # None for a notice, which has only its words.
    document = models.ForeignKey(
        Document,
        models.PROTECT,
        verbose_name=_("document"),
        null=True,
        blank=True,
        related_name="letters",
    )
    words = models.TextField(_("text"), blank=True)
    # Set for a reminder.
    days_overdue = models.SmallIntegerField(_("days overdue"), null=True, blank=True)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.WAITING)
    printed_at = models.DateTimeField(_("printed at"), null=True, blank=True)
    posted_on = models.DateField(_("posted on"), null=True, blank=True)
    posted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("posted by"),
        null=True,
        blank=True,
        related_name="+",
    )

    class Meta:
        verbose_name = _("letter")
        verbose_name_plural = _("letters to post")
        ordering = ("-id",)
        default_permissions = ("view",)
        constraints = (
            status_constraint("letter", LetterStatus),
            unique(
                "letter_waits_once",
                ["document"],
                _("It is already waiting to be posted."),
                condition=models.Q(status="waiting", days_overdue=None),
            ),
        )

    def __str__(self) -> str:
        if self.days_overdue is not None:
            return _("Reminder of %(invoice)s") % {"invoice": self.document}
        return str(self.document or _("Notice"))
