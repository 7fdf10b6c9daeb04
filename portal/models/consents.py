"""A school's answers about creatives, and the one rule for what it may be shown."""

from typing import Any

import pgtrigger
from django.db import models
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from portal.db.locks import takes_sales_lock
from portal.db.rules import Rule, check
from portal.models.base import Record
from portal.models.creatives import Creative
from portal.models.schools import School


class Channel(models.TextChoices):
    LINK = "link", pgettext_lazy("answer", "By link")
    STAFF = "staff", pgettext_lazy("answer", "Told to staff")
    KEPT = "kept", pgettext_lazy("answer", "Running when the school began to ask")


class Consent(Record):
    """One answer. A change of mind is another row, and the latest counts."""

    school = models.ForeignKey(
        School, models.PROTECT, verbose_name=_("school"), related_name="consents", db_index=False
    )
    creative = models.ForeignKey(
        Creative, models.PROTECT, verbose_name=_("creative"), related_name="consents"
    )
    agreed = models.BooleanField(_("agreed"))
    channel = models.CharField(_("how"), max_length=10, choices=Channel)
    # Copied, so that it still says who after the contact has left.
    answered_by = models.CharField(_("answered by"), max_length=400, blank=True)
    reason = models.CharField(_("reason"), max_length=200, blank=True)
    # The creative cannot change, but the name that was shown beside it can.
    advertiser_name = models.CharField(_("advertiser"), max_length=200)
    answered_at = models.DateTimeField(_("answered at"), default=timezone.now)

    class Meta:
        verbose_name = _("school's answer")
        verbose_name_plural = _("schools' answers")
        ordering = ("-id",)
        default_permissions = ("view", "add")
        indexes = (models.Index(name="consent_latest", fields=["school", "creative", "id"]),)
        constraints = (
            check(
                "consent_says_who",
                models.Q(channel="kept", agreed=True)
                | models.Q(channel__in=["link", "staff"]) & ~models.Q(answered_by=""),
                _("Say who at the school gave the answer."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            Rule(
                name="consent_kept",
                message=_("A school's answer is kept as it was given. Record a new one instead."),
                offender="SELECT ''",
                operation=pgtrigger.Update | pgtrigger.Delete,
            ),
            Rule(
                name="consent_to_frozen_creative",
                message=_("“%(subject)s” is not approved, and could still be changed."),
                offender="""
                    SELECT title FROM portal_creative
                    WHERE id = NEW.creative_id AND status NOT IN ('approved', 'revoked')
                """,
                operation=pgtrigger.Insert,
            ),
        )

    def __str__(self) -> str:
        return f"{self.creative} @ {self.school}"


def may_show_sql(*, school: str, creative: str) -> str:
    """The latest answer decides. Without one, only a school that asks first holds the ad back.

    It is worked out where an ad is sent, so no writer of bookings has to know of it.
    """
    return f"""COALESCE(
        (
            SELECT agreed FROM portal_consent WHERE school_id = {school}
            AND creative_id = {creative} ORDER BY id DESC LIMIT 1
        ),
        (SELECT NOT asks_first FROM portal_school WHERE id = {school})
    )"""  # noqa: S608


def latest_answer(*, creative: str) -> Subquery:
    """For rows that have a `school`: true, false, or null for none."""
    answers = Consent.objects.filter(school=OuterRef("school"), creative=OuterRef(creative))
    return Subquery(answers.order_by("-pk").values("agreed")[:1])


def may_show(*, creative: str) -> Any:
    """`may_show_sql`, for such rows."""
    return Coalesce(latest_answer(creative=creative), ~F("school__asks_first"))
