"""The calendars that schools share. `portal.schools.days` works out the school days from them."""

from datetime import date

import pgtrigger
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.rules import RESTRICT_VIOLATION, Rule, check, unique
from portal.formats.dates import day_text, days_text
from portal.models.base import Record, period_constraint, with_history

# In the order of `date.weekday()`.
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# A summer has some 45 days. A mistyped year would silence every check of plays.
LONGEST_BREAK_DAYS = 100


def check_break_length(starts_on: date | None, ends_on: date | None) -> None:
    if starts_on and ends_on and (days := (ends_on - starts_on).days + 1) > LONGEST_BREAK_DAYS:
        raise ValidationError(
            _(
                "This break lasts %(days)d days, so check the year. A school that is really shut "
                "for so long takes a closed period on its own page."
            ),
            params={"days": days},
        )


def days_plausible(table: str, first: str, last: str) -> models.CheckConstraint:
    return check(
        f"{table}_years_plausible",
        models.Q(**{f"{first}__gte": "2000-01-01", f"{last}__lte": "2099-12-31"}),
        _("Dates must be between 2000 and 2099."),
    )


@with_history()
class Calendar(Record):
    name = models.CharField(_("name"), max_length=60)
    # The one that a school follows unless it names another.
    is_standard = models.BooleanField(_("standard"), default=False, editable=False)
    monday = models.BooleanField(_("Monday"), default=True)
    tuesday = models.BooleanField(_("Tuesday"), default=True)
    wednesday = models.BooleanField(_("Wednesday"), default=True)
    thursday = models.BooleanField(_("Thursday"), default=True)
    friday = models.BooleanField(_("Friday"), default=True)
    saturday = models.BooleanField(_("Saturday"), default=False)
    sunday = models.BooleanField(_("Sunday"), default=False)
    keeps_public_holidays = models.BooleanField(_("no school on public holidays"), default=True)
    keeps_new_year = models.BooleanField(_("no school from 29 December to 3 January"), default=True)

    class Meta:
        verbose_name = _("school calendar")
        verbose_name_plural = _("school calendars")
        ordering = ("-is_standard", "name")
        constraints = (
            unique("calendar_name_unique", ["name"], _("A calendar has this name already.")),
            check("calendar_name_given", ~models.Q(name=""), _("A calendar needs a name.")),
            unique(
                "calendar_one_standard",
                ["is_standard"],
                _("There is only one standard calendar."),
                condition=models.Q(is_standard=True),
            ),
        )
        triggers = (
            Rule(
                name="standard_calendar_kept",
                message=_("The standard calendar cannot be deleted."),
                offender="SELECT OLD.name WHERE OLD.is_standard",
                sqlstate=RESTRICT_VIOLATION,
                operation=pgtrigger.Delete,
            ),
        )

    def __str__(self) -> str:
        return self.name


@with_history()
class Break(Record):
    """Days without school for all who follow a calendar. Breaks may overlap."""

    calendar = models.ForeignKey(
        Calendar, models.CASCADE, verbose_name=_("school calendar"), related_name="breaks"
    )
    name = models.CharField(_("name"), max_length=60)
    starts_on = models.DateField(_("first day"))
    ends_on = models.DateField(_("last day"))

    class Meta:
        verbose_name = _("break")
        verbose_name_plural = _("breaks")
        ordering = ("starts_on",)
        constraints = (period_constraint("break"), days_plausible("break", "starts_on", "ends_on"))

    def __str__(self) -> str:
        return f"{self.name} {days_text(self.starts_on, self.ends_on)}"

    def clean(self) -> None:
        check_break_length(self.starts_on, self.ends_on)


@with_history()
class OpenDay(Record):
    """A day with school that would otherwise have none, for a calendar or for one school."""

    calendar = models.ForeignKey(
        Calendar,
        models.CASCADE,
        verbose_name=_("school calendar"),
        null=True,
        blank=True,
        related_name="extra_days",
    )
    school = models.ForeignKey(
        "portal.School",
        models.CASCADE,
        verbose_name=_("school"),
        null=True,
        blank=True,
        related_name="extra_days",
    )
    name = models.CharField(_("name"), max_length=60, blank=True)
    day = models.DateField(_("date"))

    class Meta:
        verbose_name = _("extra school day")
        verbose_name_plural = _("extra school days")
        ordering = ("day",)
        constraints = (
            check(
                "open_day_has_one_owner",
                models.Q(calendar__isnull=True) ^ models.Q(school__isnull=True),
                _("An extra school day belongs to a calendar or to a school."),
            ),
            days_plausible("open_day", "day", "day"),
        )

    def __str__(self) -> str:
        return f"{self.name} {day_text(self.day)}".strip()
