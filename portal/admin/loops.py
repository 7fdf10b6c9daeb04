from collections.abc import Iterable
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AutocompleteSelectMultiple
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from portal.admin.availability import availability_page
from portal.admin.base import SalesAdmin
from portal.admin.fields import TextField
from portal.admin.sheets import SheetAdmin
from portal.console.display import NOTHING, link_to, link_to_list, name_some
from portal.db.queries import count_of
from portal.db.search import fold
from portal.models import Loop, LoopSchool, Placement, School
from portal.schools import loops

# Django refuses a form of more than 1,000 fields. Larger loops are edited from the school list.
MEMBERS_SHOWN = 500


class MembersField(forms.ModelMultipleChoiceField[School]):
    def label_from_instance(self, obj: School) -> str:
        if obj.signage_id:
            return str(obj)
        return _("%(school)s, not connected") % {"school": obj}


class LoopForm(forms.ModelForm[Loop]):
    """Says who joins and who leaves. A member that the form does not mention stays."""

    add_schools = forms.ModelMultipleChoiceField(
        School.objects.all(),
        label=_("Add schools"),
        required=False,
        help_text=_("Type part of a name, an address or a code."),
        widget=AutocompleteSelectMultiple(LoopSchool._meta.get_field("school"), admin.site),
    )
    add_codes = TextField(
        label=_("Or paste school codes"),
        required=False,
        help_text=_("Separated by lines, spaces or commas."),
        widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
    )
    take_out = MembersField(
        School.objects.none(),
        label=_("Tick to take out"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        members = self.instance.schools.all()
        field = self.fields["take_out"]
        assert isinstance(field, MembersField)
        field.queryset = members.filter(pk__in=members[:MEMBERS_SHOWN])
        if members.count() > MEMBERS_SHOWN:
            field.help_text = _(
                "Only the first %(count)d are shown. Take others out from the list of schools."
            ) % {"count": MEMBERS_SHOWN}

    def clean_add_codes(self) -> list[School]:
        pasted = fold(self.cleaned_data["add_codes"]).upper()
        codes = set(pasted.replace(",", " ").replace("、", " ").split())
        schools = list(School.objects.filter(code__in=codes))
        if unknown := sorted(codes - {school.code for school in schools}):
            raise forms.ValidationError(
                _("No school has the code %(codes)s."), params={"codes": name_some(unknown)}
            )
        return schools

    def clean(self) -> None:
        super().clean()
        if both := self.joining() & set(self.cleaned_data.get("take_out", ())):
            message = _("%(schools)s cannot be both added and taken out.")
            self.add_error("take_out", message % {"schools": name_some(sorted(map(str, both)))})

    def joining(self) -> set[School]:
        answers = self.cleaned_data
        return {*answers.get("add_schools", ()), *answers.get("add_codes", ())}


@admin.register(Loop)
class LoopAdmin(SheetAdmin[Loop], SalesAdmin[Loop]):
    form = LoopForm
    list_display = ("code", "name", "list_price_yen", "school_count", "placement_count")
    list_display_links = ("code", "name")
    search_fields = ("code", "name")
    readonly_fields = ("id", "school_count", "placement_count", "members_named")
    history_parts = ("members",)
    empty_hint = _("No loops yet. A loop is a set of schools that show the same placements.")

    def get_urls(self) -> list[URLPattern]:
        grid = self.admin_site.admin_view(partial(availability_page, self.admin_site))
        return [path("availability/", grid, name="portal_loop_availability"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Loop]:
        return (
            super()
            .get_queryset(request)
            .annotate(
                n_schools=count_of(LoopSchool.objects.all(), per="loop"),
                n_placements=count_of(Placement.objects.all(), per="loop"),
            )
        )

    def get_fieldsets(self, request: HttpRequest, obj: Loop | None = None) -> Any:
        about, schools = ["code", "name", "list_price_yen", "note"], ["add_schools", "add_codes"]
        if obj:
            about += ["placement_count", "id"]
            may_edit = self.has_change_permission(request, obj)
            schools = ["school_count", *([*schools, "take_out"] if may_edit else ["members_named"])]
        return [(None, {"fields": about}), (_("Schools"), {"fields": schools})]

    @admin.display(description=_("schools"), ordering="n_schools")
    def school_count(self, loop: Any) -> str:
        return link_to_list(School, loop.n_schools, loops=loop.pk)

    @admin.display(description=_("placements"), ordering="n_placements")
    def placement_count(self, loop: Any) -> str:
        return link_to_list(Placement, loop.n_placements, loop=loop.pk)

    @admin.display(description=_("members"))
    def members_named(self, loop: Loop) -> str:
        links = map(link_to, loop.schools.all()[:MEMBERS_SHOWN])
        return format_html_join("", "<div>{}</div>", zip(links)) or NOTHING

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        loop = form.instance
        if joining := form.joining():
            loops.add_to_loop(loop=loop, schools=joining, user_id=request.user.pk)
            warn_of_strangers(self, request, schools=joining)
        if leaving := form.cleaned_data["take_out"]:
            left = loops.take_out_of_loop(loop=loop, schools=leaving)
            warn_of_primary_schools(self, request, loop=loop, schools=left)


def warn_of_strangers(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, *, schools: Iterable[School]
) -> None:
    if warning := loops.doubt_about_joining(schools):
        model_admin.message_user(request, warning, messages.WARNING)


def warn_of_primary_schools(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, *, loop: Loop, schools: set[School]
) -> None:
    warning = _(
        "{school} has left the loop but keeps the ad of {placement}, as its primary school. "
        "To take the ad down there, empty the placement's primary school."
    )
    for placement in loops.still_booked_as_primary(loop=loop, schools=schools):
        text = format_html(
            str(warning), school=placement.primary_school, placement=link_to(placement)
        )
        model_admin.message_user(request, text, messages.WARNING)
