"""Calendars, schools' own closed periods, and a school year at a glance."""

from calendar import Calendar as MonthGrid
from datetime import date
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from portal.admin.base import ClassifiedAdmin, SalesAdmin
from portal.admin.fields import SheetSpellings
from portal.admin.sheets import SheetAdmin
from portal.console.display import link_to, link_to_list, name_some, period
from portal.models import Break, Calendar, ClosedPeriod, OpenDay, School
from portal.models.calendars import WEEKDAYS
from portal.schools.days import Timetable, timetable_of
from portal.schools.loops import only_ours

_FIRST_MONTH = 4
_SUNDAY = 6


def year_at_a_glance(timetable: Timetable, request: HttpRequest) -> dict[str, Any]:
    """April to March, of the year that the address asks for or of today."""
    today, asked = timezone.localdate(), request.GET.get("year", "")
    year = today.year - (today.month < _FIRST_MONTH)
    if asked.isdecimal() and len(asked) == 4 and 2000 <= int(asked) < 2099:
        year = int(asked)
    firsts = [
        date(year + (month > 12), (month - 1) % 12 + 1, 1)
        for month in range(_FIRST_MONTH, _FIRST_MONTH + 12)
    ]
    months = [_month(timetable, first, today=today) for first in firsts]
    return {
        "number": year,
        "is_chosen": bool(asked),
        "weekdays": [WEEKDAYS_ABBR[day] for day in MonthGrid(_SUNDAY).iterweekdays()],
        "months": months,
        "school_days": sum(month["school_days"] for month in months),
    }


def _month(timetable: Timetable, first: date, *, today: date) -> dict[str, Any]:
    def cell(day: date) -> dict[str, Any]:
        if day.month != first.month:
            return {}
        is_open, name = timetable.is_open(day), timetable.name_of(day)
        return {"day": day, "is_open": is_open, "name": name, "is_today": day == today}

    grid = MonthGrid(_SUNDAY).monthdatescalendar(first.year, first.month)
    weeks = [[cell(day) for day in week] for week in grid]
    school_days = sum(each.get("is_open", False) for week in weeks for each in week)
    return {"first": first, "weeks": weeks, "school_days": school_days}


class BreakInline(SheetSpellings[Break], admin.TabularInline[Break, Calendar]):
    model = Break
    extra = 1


class OpenDayInline(SheetSpellings[OpenDay], admin.TabularInline[OpenDay, Any]):
    model = OpenDay
    fields = ("name", "day")
    extra = 0


@admin.register(Calendar)
class CalendarAdmin(ClassifiedAdmin[Calendar]):
    list_display = ("name", "week", "coming_breaks", "school_count")
    search_fields = ("name",)
    fields = ("name", WEEKDAYS, "keeps_public_holidays", "keeps_new_year")
    readonly_fields = saved_fields = ("school_count",)
    inlines = (BreakInline, OpenDayInline)
    history_parts = ("breaks", "extra_days")

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("breaks")

    def has_delete_permission(self, request: HttpRequest, obj: Calendar | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.is_standard)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if calendar := context["original"]:  # Read afresh: a refused form leaves what was typed.
            saved = Calendar.objects.prefetch_related("breaks", "extra_days").get(pk=calendar.pk)
            context["year"] = year_at_a_glance(timetable_of(saved), request)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.display(description=_("days of the week"))
    def week(self, calendar: Calendar) -> str:
        days = (number for number, name in enumerate(WEEKDAYS) if getattr(calendar, name))
        return " ".join(str(WEEKDAYS_ABBR[number]) for number in days)

    @admin.display(description=_("breaks to come"))
    def coming_breaks(self, calendar: Calendar) -> str:
        today = timezone.localdate()
        coming = (each for each in calendar.breaks.all() if each.ends_on >= today)
        return name_some([f"{each.name} {period(each.starts_on, each.ends_on)}" for each in coming])

    @admin.display(description=_("schools"))
    def school_count(self, calendar: Calendar) -> str:
        if not calendar.is_standard:
            return link_to_list(School, calendar.schools.count(), calendar=calendar.pk, scope="all")
        schools = only_ours(School.objects.filter(Q(calendar=None) | Q(calendar=calendar)))
        return link_to_list(School, schools.count(), calendar=calendar.pk, scope="ours")


class CalendarFilter(admin.SimpleListFilter):
    title = _("school calendar")
    parameter_name = "calendar"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        self.calendars = {str(each.pk): each for each in Calendar.objects.all()}
        return [(pk, each.name) for pk, each in self.calendars.items()]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        if not (calendar := self.calendars.get(self.value() or "")):
            return queryset
        return queryset.filter(
            Q(calendar=calendar) | (Q(calendar=None) if calendar.is_standard else Q())
        )


@admin.register(ClosedPeriod)
class ClosedPeriodAdmin(SheetAdmin[ClosedPeriod], SalesAdmin[ClosedPeriod]):
    sheet_name = "breaks"
    sheet_order = ("school__code", "starts_on")
    list_display = ("days", "name", "school_link", "created_by")
    list_select_related = ("school", "created_by")
    fields = ("school", "name", ("starts_on", "ends_on"))
    autocomplete_fields = ("school",)
    search_fields = ("name", "school__code", "school__name", "starts_on")
    ordering = ("-starts_on", "school__code")
    empty_hint = _(
        "No school has a closed period of its own. A break that many share belongs in their "
        "calendar."
    )

    @admin.display(description=_("period"), ordering="starts_on")
    def days(self, closed: ClosedPeriod) -> str:
        return period(closed.starts_on, closed.ends_on)

    @admin.display(description=_("school"), ordering="school__code")
    def school_link(self, closed: ClosedPeriod) -> str:
        return link_to(closed.school, closed.school.name)
