"""A school's say in what it shows, and when."""

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.locks import takes_sales_lock
from portal.db.rules import check, unique
from portal.formats.dates import days_text
from portal.models.advertisers import Category
from portal.models.base import Record, period_constraint, with_history
from portal.models.booking_rule import moves_placements, moves_schools
from portal.models.calendars import days_plausible
from portal.models.placements import Placement
from portal.models.schools import School

_ANY_WRITE = pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete


@with_history()
class CategoryBan(Record):
    school = models.ForeignKey(
        School, models.CASCADE, verbose_name=_("school"), related_name="bans"
    )
    category = models.ForeignKey(
        Category, models.PROTECT, verbose_name=_("category"), related_name="bans"
    )

    class Meta:
        verbose_name = _("banned category")
        verbose_name_plural = _("banned categories")
        constraints = (
            unique(
                "category_ban_once",
                ["school", "category"],
                _("The school already bans this category."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            *moves_schools("ARRAY[NEW.school_id, OLD.school_id]", operation=_ANY_WRITE),
        )

    def __str__(self) -> str:
        return str(self.category)


@with_history()
class Veto(Record):
    """A school refuses one placement. Deleting the veto books the school again."""

    school = models.ForeignKey(
        School, models.CASCADE, verbose_name=_("school"), related_name="vetoes"
    )
    placement = models.ForeignKey(
        Placement, models.CASCADE, verbose_name=_("placement"), related_name="vetoes"
    )
    reason = models.CharField(_("reason"), max_length=200, help_text=_("Only staff see this."))

    class Meta:
        verbose_name = _("veto")
        verbose_name_plural = _("vetoes")
        ordering = ("-id",)
        constraints = (
            unique(
                "veto_once",
                ["placement", "school"],
                _("The school has already vetoed this placement."),
            ),
            check("veto_reason_given", ~models.Q(reason=""), _("A veto needs a reason.")),
        )
        triggers = (
            takes_sales_lock(),
            *moves_placements("ARRAY[NEW.placement_id, OLD.placement_id]", operation=_ANY_WRITE),
            # Or the refused ad would be back on the renewal's first day.
            pgtrigger.Trigger(
                name="veto_reaches_renewals",
                when=pgtrigger.After,
                operation=pgtrigger.Insert,
                func="""
                    INSERT INTO portal_veto (placement_id, school_id, reason, created_by_id)
                    SELECT id, NEW.school_id, NEW.reason, NEW.created_by_id
                    FROM portal_placement WHERE renews_id = NEW.placement_id
                    ON CONFLICT DO NOTHING;
                    RETURN NULL;
                """,
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement} @ {self.school}"


@with_history()
class ClosedPeriod(Record):
    """One school's own days without pupils. Ads stay booked. Periods may overlap."""

    school = models.ForeignKey(
        School, models.CASCADE, verbose_name=_("school"), related_name="closed_periods"
    )
    name = models.CharField(_("name"), max_length=60, blank=True)
    starts_on = models.DateField(_("first day"))
    ends_on = models.DateField(_("last day"))

    class Meta:
        verbose_name = _("closed period")
        verbose_name_plural = _("closed periods")
        ordering = ("starts_on",)
        constraints = (
            period_constraint("closed_period"),
            days_plausible("closed_period", "starts_on", "ends_on"),
        )
        triggers = (takes_sales_lock(),)

    def __str__(self) -> str:
        return f"{self.name} {days_text(self.starts_on, self.ends_on)}".strip()
