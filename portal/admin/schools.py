from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.contrib.admin.widgets import AutocompleteSelect
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import asks_before_takedown, confirmed_action
from portal.admin.base import SalesAdmin
from portal.admin.fields import DayField, SheetSpellings
from portal.admin.filters import ClosedFilter, OwnSchoolsFilter
from portal.admin.loops import warn_of_primary_schools
from portal.admin.sheets import SheetAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, Tone, badge, link_to, link_to_list
from portal.models import Booking, CategoryBan, ClosedPeriod, Loop, LoopSchool, School, Veto
from portal.sales.standing import connected_schools
from portal.schools import loops
from portal.schools.days import close_schools
from portal.schools.loops import only_ours


class ConnectedFilter(admin.SimpleListFilter):
    title = _("receiver")
    parameter_name = "connected"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("Connected")), ("no", _("Not connected"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() not in {"yes", "no"}:
            return queryset
        keep = queryset.filter if self.value() == "yes" else queryset.exclude
        return keep(pk__in=connected_schools())


class ChooseLoopForm(forms.Form):
    loop = forms.ModelChoiceField(
        Loop.objects.all(),
        label=_("Loop"),
        widget=AutocompleteSelect(LoopSchool._meta.get_field("loop"), admin.site),
    )


class ClosingForm(forms.Form):
    day = DayField(label=_("First day without ads"), initial=timezone.localdate)


class CategoryBanInline(SheetSpellings[CategoryBan], admin.TabularInline[CategoryBan, School]):
    model = CategoryBan
    extra = 0


class ClosedPeriodInline(SheetSpellings[ClosedPeriod], admin.TabularInline[ClosedPeriod, School]):
    model = ClosedPeriod
    extra = 0


@admin.register(School)
class SchoolAdmin(SheetAdmin[School], SalesAdmin[School]):
    list_display = ("code", "name", "address", "state")
    list_display_links = ("code", "name")
    list_filter = (ConnectedFilter, ClosedFilter, "kind", "prefecture", OwnSchoolsFilter)
    show_full_result_count = False
    inlines = (CategoryBanInline, ClosedPeriodInline)
    history_parts = ("bans", "vetoes", "closed_periods")
    search_fields = ("code", "name", "address")
    search_help_text = _("Name, address, school code or ID at the receiver.")
    readonly_fields = saved_fields = ("in_loops", "ads", "vetoed")
    actions = ("add_to_loop", "take_out_of_loop", "close")
    empty_hint = _(
        "No schools yet. Load the ministry's list with “keiji import_sheet schools FILE”, "
        "or add one here."
    )

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # A loop's page links to its members. As a sidebar filter, this would list every loop.
        return lookup == "loops" or super().lookup_allowed(lookup, value, request)

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        listed = super().get_changelist_instance(request)
        if not listed.result_count:  # Counting has read every school. Fetching would do it again.
            listed.result_list = listed.queryset.none()
        return listed

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[School], search_term: str
    ) -> tuple[QuerySet[School], bool]:
        """A picker offers our own schools, and the ministry's only when none of ours match."""
        if request.resolver_match and request.resolver_match.url_name == "autocomplete":
            ours, may_repeat = super().get_search_results(request, only_ours(queryset), search_term)
            if ours.exists():
                return ours, may_repeat
        return super().get_search_results(request, queryset, search_term)

    @admin.display(description=_("state"), ordering="signage_id")
    def state(self, school: School) -> str:
        badges = [self.connection_badge(school)]
        if school.is_closed(on=timezone.localdate()):
            badges.append(badge(_("Closed"), Tone.BAD))
        elif school.closed_on:
            badges.append(badge(_("Closing"), Tone.WARNING))
        return format_html_join(" ", "{}", zip(badges))

    def connection_badge(self, school: School) -> str:
        return badge(_("Connected"), Tone.GOOD) if school.signage_id else badge(_("Not connected"))

    @admin.display(description=_("loops"))
    def in_loops(self, school: School) -> str:
        return format_html_join(", ", "{}", zip(map(link_to, school.loops.all()))) or NOTHING

    @admin.display(description=_("live bookings"))
    def ads(self, school: School) -> str:
        return link_to_list(Booking, school.bookings.live().count(), school=school.pk, state="live")

    @admin.display(description=_("vetoes"))
    def vetoed(self, school: School) -> str:
        return link_to_list(Veto, school.vetoes.count(), school=school.pk)

    @confirmed_action(
        description=_("Close for good"),
        explanation=_(
            "From that day these schools show no ads. The other schools of their loops carry on. "
            "For a holiday, add a closed period on the school's page instead."
        ),
        permissions=["change"],
        form=ClosingForm,
    )
    @asks_before_takedown
    def close(
        self, request: HttpRequest, schools: QuerySet[School], *, day: date
    ) -> BulkResult[School]:
        closed = close_schools(schools, on=day, today=timezone.localdate())
        done = {school for school in schools if school.pk in closed}
        return BulkResult.among(schools, done=done, otherwise=_("Already closed."))

    def has_change_loop_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("portal.change_loop")

    @confirmed_action(
        description=_("Add to a loop"),
        explanation=_("These schools will show the ads of every placement on the loop."),
        permissions=["change_loop"],
        form=ChooseLoopForm,
    )
    def add_to_loop(
        self, request: HttpRequest, schools: QuerySet[School], *, loop: Loop
    ) -> BulkResult[School]:
        added = loops.add_to_loop(loop=loop, schools=schools, user_id=request.user.pk)
        return BulkResult.among(schools, done=added, otherwise=_("Already in the loop."))

    @confirmed_action(
        description=_("Take out of a loop"),
        explanation=_("These schools will stop showing the ads of the placements on the loop."),
        permissions=["change_loop"],
        form=ChooseLoopForm,
    )
    @asks_before_takedown
    def take_out_of_loop(
        self, request: HttpRequest, schools: QuerySet[School], *, loop: Loop
    ) -> BulkResult[School]:
        left = loops.take_out_of_loop(loop=loop, schools=schools)
        warn_of_primary_schools(self, request, loop=loop, schools=left)
        return BulkResult.among(schools, done=left, otherwise=_("Not in the loop."))
