from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from portal import loops
from portal.admin.actions import Outcome, confirmed_action
from portal.admin.base import SalesAdmin
from portal.admin.display import NOTHING, Tone, badge, link_to, link_to_list
from portal.admin.loops import warn_of_primary_schools
from portal.models import Booking, Loop, LoopSchool, School


class ConnectedFilter(admin.SimpleListFilter):
    title = _("receiver")
    parameter_name = "connected"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("Connected")), ("no", _("Not connected"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() not in {"yes", "no"}:
            return queryset
        return queryset.filter(signage_id__isnull=self.value() == "no")


class ChooseLoopForm(forms.Form):
    loop = forms.ModelChoiceField(
        Loop.objects.all(),
        label=_("Loop"),
        widget=AutocompleteSelect(LoopSchool._meta.get_field("loop"), admin.site),
    )


@admin.register(School)
class SchoolAdmin(SalesAdmin[School]):
    list_display = ("code", "name", "address", "state")
    list_display_links = ("code", "name")
    list_filter = (ConnectedFilter, "listed_as_closed", "kind", "prefecture")
    search_fields = ("code", "name", "address")
    search_help_text = _("Name, address, school code or ID at the receiver.")
    readonly_fields = saved_fields = ("in_loops", "ads")
    actions = ("add_to_loop", "take_out_of_loop")
    empty_hint = _(
        "No schools yet. Load the ministry's list with “keiji import_sheet schools FILE”, "
        "or add one here."
    )

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # A loop's page links to its members. As a sidebar filter, this would list every loop.
        return lookup == "loops" or super().lookup_allowed(lookup, value, request)

    @admin.display(description=_("state"), ordering="signage_id")
    def state(self, school: School) -> str:
        badges = [self.connection_badge(school)]
        if school.listed_as_closed or school.closed_on:
            badges.append(badge(_("Closed"), Tone.BAD))
        return format_html_join(" ", "{}", zip(badges))

    def connection_badge(self, school: School) -> str:
        return badge(_("Connected"), Tone.GOOD) if school.signage_id else badge(_("Not connected"))

    @admin.display(description=_("loops"))
    def in_loops(self, school: School) -> str:
        return format_html_join(", ", "{}", zip(map(link_to, school.loops.all()))) or NOTHING

    @admin.display(description=_("live bookings"))
    def ads(self, school: School) -> str:
        return link_to_list(Booking, school.bookings.live().count(), school=school.pk, state="live")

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
    ) -> Outcome:
        added = loops.add_to_loop(loop=loop, schools=schools, user_id=request.user.pk)
        reason = _("Already in the loop.")
        return Outcome(len(added), [(school, reason) for school in schools if school not in added])

    @confirmed_action(
        description=_("Take out of a loop"),
        explanation=_("These schools will stop showing the ads of the placements on the loop."),
        permissions=["change_loop"],
        form=ChooseLoopForm,
    )
    def take_out_of_loop(
        self, request: HttpRequest, schools: QuerySet[School], *, loop: Loop
    ) -> Outcome:
        left = loops.take_out_of_loop(loop=loop, schools=schools)
        warn_of_primary_schools(self, request, loop=loop, schools=left)
        reason = _("Not in the loop.")
        return Outcome(len(left), [(school, reason) for school in schools if school not in left])
