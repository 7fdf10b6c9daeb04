"""What staff do to schools, from the list or from one school's page."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import asks_before_takedown, confirmed_action
from portal.admin.buttons import ButtonAdmin
from portal.admin.fields import DayField, TextField
from portal.admin.loops import warn_of_primary_schools, warn_of_strangers
from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.models import Calendar, Loop, LoopSchool, Placement, School
from portal.models.calendars import check_break_length
from portal.schools import consent, days, loops

Schools = QuerySet[School]


class ChooseLoopForm(forms.Form):
    loop = forms.ModelChoiceField(
        Loop.objects.all(),
        label=_("Loop"),
        widget=AutocompleteSelect(LoopSchool._meta.get_field("loop"), admin.site),
    )


class ChooseCalendarForm(forms.Form):
    calendar = forms.ModelChoiceField(Calendar.objects.all(), label=_("School calendar"))


class BreakForm(forms.Form):
    name = TextField(label=_("Name"), max_length=60, help_text=_("Such as “Summer break”."))
    starts_on = DayField(label=_("First day without school"))
    ends_on = DayField(label=_("Last day without school"))

    def clean(self) -> None:
        super().clean()
        first, last = self.cleaned_data.get("starts_on"), self.cleaned_data.get("ends_on")
        if first and last and last < first:
            self.add_error("ends_on", _("The last day cannot be before the first day."))
        check_break_length(first, last)


class AskingForm(forms.Form):
    keep_running = forms.TypedChoiceField(
        label=_("The ads that are running there now"),
        choices=[
            ("keep", _("Keep showing them. The school can still stop any of them.")),
            ("ask", _("Take them down until the school agrees to each.")),
        ],
        coerce=lambda choice: choice == "keep",
        widget=forms.RadioSelect,
    )


class EndingForm(forms.Form):
    last_day = DayField(label=_("Last day with ads"))


class ClosingForm(forms.Form):
    day = DayField(label=_("First day without ads"), initial=timezone.localdate)


def _who_loses(schools: list[School], *, after: date) -> str:
    losing = Placement.objects.filter(bookings__school__in=schools, bookings__withdrawn_on=None)
    if not (placements := list(losing.exclude(ends_on__lte=after).distinct())):
        return ""
    return _(
        "These placements run beyond that day, and lose a school at the same price: %(placements)s"
    ) % {"placements": name_some(placements)}


class SchoolSteps(ButtonAdmin[School]):
    actions = (
        "add_to_loop",
        "take_out_of_loop",
        "add_break",
        "set_calendar",
        "start_asking",
        "stop_asking",
        "end_agreement",
        "close",
    )

    def has_change_loop_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("portal.change_loop")

    def has_add_break_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(["portal.add_closedperiod", "portal.change_closedperiod"])

    @confirmed_action(
        description=_("Add to a loop"),
        explanation=_("These schools will show the ads of every placement on the loop."),
        permissions=["change_loop"],
        form=ChooseLoopForm,
    )
    def add_to_loop(
        self, request: HttpRequest, schools: Schools, *, loop: Loop
    ) -> BulkResult[School]:
        added = loops.add_to_loop(loop=loop, schools=schools, user_id=request.user.pk)
        warn_of_strangers(self, request, schools=added)
        return BulkResult.among(schools, done=added, otherwise=_("Already in the loop."))

    @confirmed_action(
        description=_("Take out of a loop"),
        explanation=_("These schools will stop showing the ads of the placements on the loop."),
        permissions=["change_loop"],
        form=ChooseLoopForm,
    )
    @asks_before_takedown
    def take_out_of_loop(
        self, request: HttpRequest, schools: Schools, *, loop: Loop
    ) -> BulkResult[School]:
        left = loops.take_out_of_loop(loop=loop, schools=schools)
        warn_of_primary_schools(self, request, loop=loop, schools=left)
        return BulkResult.among(schools, done=left, otherwise=_("Not in the loop."))

    @confirmed_action(
        description=_("Add a break"),
        explanation=_(
            "Each of these schools gets a closed period. On its days, screens that are off raise "
            "no alarm and earn no credit. One of the same name that overlaps it is corrected."
        ),
        permissions=["add_break"],
        form=BreakForm,
    )
    def add_break(self, request: Any, schools: Schools, **period: Any) -> BulkResult[School]:
        return days.add_break(schools, **period, by=request.user)

    @confirmed_action(
        description=_("Choose the calendar"),
        explanation=_(
            "It counts for past days too. Each school keeps its own exceptions, and no longer has "
            "the breaks of its old calendar."
        ),
        permissions=["change"],
        form=ChooseCalendarForm,
    )
    def set_calendar(
        self, request: HttpRequest, schools: Schools, *, calendar: Calendar
    ) -> BulkResult[School]:
        return days.set_calendar(schools, calendar=calendar)

    @confirmed_action(
        description=_("Let the school see each ad first"),
        explanation=_(
            "From now on, a creative is shown at these schools only once they have agreed to it. "
            "Its seconds are kept meanwhile, and their contacts are asked by mail."
        ),
        permissions=["change"],
        form=AskingForm,
    )
    @asks_before_takedown
    def start_asking(
        self, request: Any, schools: Schools, *, keep_running: bool
    ) -> BulkResult[School]:
        result = consent.start_asking(
            schools, keep_running=keep_running, by=request.user, today=timezone.localdate()
        )
        if unreachable := list(schools.exclude(contacts__gives_consent=True)):
            result.next_step = _(
                "Nobody can be asked at %(schools)s. Add a contact who answers about ads."
            ) % {"schools": name_some(unreachable)}
        return result

    @confirmed_action(
        description=_("Stop asking the school first"),
        explanation=_(
            "Ads that wait for these schools' answers go on their screens now, and new ones "
            "without asking. Those that a school has refused stay off."
        ),
        permissions=["change"],
    )
    def stop_asking(self, request: HttpRequest, schools: Schools) -> BulkResult[School]:
        return consent.stop_asking(schools)

    @confirmed_action(
        description=_("End the agreement"),
        explanation=_(
            "After that day these schools show no ads, and their seconds are neither sold nor "
            "counted. The other schools of their loops carry on. To undo it, clear the agreement's "
            "last day on the school's page."
        ),
        permissions=["change"],
        form=EndingForm,
    )
    @asks_before_takedown
    def end_agreement(
        self, request: HttpRequest, schools: Schools, *, last_day: date
    ) -> BulkResult[School]:
        result = days.end_agreements(schools, last_day=last_day, today=timezone.localdate())
        result.next_step = _who_loses(result.done, after=last_day)
        return result

    @confirmed_action(
        description=_("Close for good"),
        explanation=_(
            "For a school that ceases to exist. From that day it shows no ads. If it only stops "
            "working with you, end the agreement instead. For a holiday, add a break."
        ),
        permissions=["change"],
        form=ClosingForm,
    )
    @asks_before_takedown
    def close(self, request: HttpRequest, schools: Schools, *, day: date) -> BulkResult[School]:
        today = timezone.localdate()
        # Asked first, since closing at once withdraws the bookings.
        still_open = [school for school in schools if not school.is_closed(on=today)]
        losses = _who_loses(still_open, after=day - timedelta(days=1))
        closed = days.close_schools(schools, on=day, today=today)
        done = {school for school in schools if school.pk in closed}
        result = BulkResult.among(schools, done=done, otherwise=_("Already closed."))
        result.next_step = losses
        return result
