"""The availability grid: free seconds by month, where a click starts a booking."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib.admin import AdminSite
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from portal.admin.fields import TextField
from portal.console.display import Tone
from portal.db.search import fold
from portal.models import Loop, Placement, School
from portal.sales.availability import Room, loop_rooms, months_from, next_month, school_rooms
from portal.schools.loops import only_ours

PERMISSIONS = ("portal.view_school", "portal.view_loop", "portal.view_placement")
ROWS = 25
MONTHS = 12
USUAL_SECONDS: int = Placement._meta.get_field("seconds").get_default()
LAST_START = date(2099, 1, 1)


class MonthField(forms.DateField):
    """A month as its first day. Some browsers have no month picker, so it may be typed."""

    input_formats = ("%Y-%m", "%Y/%m", "%Y年%m月")
    widget = forms.DateInput({"type": "month"}, format="%Y-%m")

    def to_python(self, value: Any) -> date | None:
        try:
            return super().to_python(fold(value or ""))
        except forms.ValidationError as error:
            message = _("Give the month as year and month, such as 2027-04.")
            raise forms.ValidationError(message, code="invalid") from error


class GridForm(forms.Form):
    q = TextField(label=_("Name or code"), required=False, max_length=200)
    start = MonthField(label=_("First month"), required=False)


@dataclass(frozen=True)
class Cell:
    month: date
    # None where no school is open.
    room: Room | None
    booking_url: str = ""

    @property
    def tone(self) -> Tone:
        if self.room is None or self.room.free is None:
            return Tone.QUIET
        if self.room.free <= 0:
            return Tone.BAD
        return Tone.WARNING if self.room.free < USUAL_SECONDS else Tone.GOOD


def availability_page(site: AdminSite, request: HttpRequest) -> HttpResponse:
    if not request.user.has_perms(PERMISSIONS):
        raise PermissionDenied
    today = timezone.localdate()
    form = GridForm(request.GET)
    form.full_clean()
    months = _months(form.cleaned_data.get("start") or today, today=today)
    grid = _Grid(months, today, may_book=request.user.has_perm("portal.add_placement"))

    def page_of(records: Any, parameter: str) -> Any:
        search = site.get_model_admin(records.model).get_search_results
        found, _repeats = search(request, records, form.cleaned_data.get("q", ""))
        return Paginator(found, ROWS).get_page(request.GET.get(parameter))

    loops = page_of(Loop.objects.all(), "loops")
    schools = page_of(only_ours(School.objects.all()), "schools")
    context = site.each_context(request) | {
        "title": _("Availability"),
        "form": form,
        "months": months,
        "may_book": grid.may_book,
        "loops": loops,
        "loop_rows": grid.loop_rows(list(loops)),
        "schools": schools,
        "school_rows": grid.school_rows(list(schools)),
    }
    return TemplateResponse(request, "admin/portal/availability.html", context)


def _months(start: date, *, today: date) -> list[date]:
    """The past is not for sale, so the grid never starts before this month."""
    return months_from(min(max(start, today), LAST_START), MONTHS)


@dataclass(frozen=True)
class _Grid:
    months: Sequence[date]
    today: date
    may_book: bool

    def loop_rows(self, loops: list[Loop]) -> list[tuple[Loop, list[Cell]]]:
        rooms = loop_rooms([loop.pk for loop in loops], months=self.months, today=self.today)
        return [(loop, self._cells(rooms[loop.pk], loop=loop.pk)) for loop in loops]

    def school_rows(self, schools: list[School]) -> list[tuple[School, list[Cell]]]:
        rooms = school_rooms(schools, months=self.months, today=self.today)
        return [
            (school, self._cells(rooms[school.pk], primary_school=school.pk)) for school in schools
        ]

    def _cells(self, rooms: dict[date, Room], **target: Any) -> list[Cell]:
        add_url = reverse("admin:portal_placement_add")
        cells = []
        for month in self.months:
            room = rooms.get(month)
            if room and self.may_book and (room.free is None or room.free > 0):
                booking = urlencode(self._booking(month, room) | target)
                cells.append(Cell(month, room, f"{add_url}?{booking}"))
            else:
                cells.append(Cell(month, room))
        return cells

    def _booking(self, month: date, room: Room) -> dict[str, Any]:
        return {
            "starts_on": max(month, self.today),
            "ends_on": next_month(month) - timedelta(days=1),
            "seconds": min(USUAL_SECONDS, room.free or USUAL_SECONDS),
        }
