from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.contrib.admin.widgets import AutocompleteSelectMultiple
from django.db.models import OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from portal.admin.base import ReadOnlyAdmin, SalesAdmin
from portal.admin.filters import PlacementDeadlineFilter
from portal.admin.placement_steps import PlacementSteps
from portal.admin.sheets import SheetAdmin
from portal.console.display import (
    NOTHING,
    Tone,
    badge,
    link_to,
    link_to_list,
    name_some,
    period,
    status_badge,
)
from portal.db.queries import count_of, ids_now
from portal.models import Booking, Placement, School
from portal.review import too_much_for_receiver
from portal.sales.cuts import cut_warning, is_cut, is_still_to_play, placements_cut
from portal.sales.placements import choose_schools
from portal.sales.renewals import renewals_with_another_creative
from portal.sales.standing import (
    SHOWING,
    STUCK,
    Standing,
    placements_that_are,
    standing_badge,
    summary_badges,
    tally,
    with_standing,
)


class OnAirFilter(admin.SimpleListFilter):
    title = _("on air")
    parameter_name = "on_air"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("yes", _("On air")),
            ("stuck", _("Not getting through")),
            ("still", Standing.STILL_SHOWN.label),
            ("no", _("Off air")),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.value():
            return queryset
        others = {"yes": SHOWING, "stuck": STUCK, "still": (Standing.STILL_SHOWN,)}
        today, found = timezone.localdate(), Q()
        for choice in [str(self.value())] if self.value() in others else others:
            found |= Q(pk__in=ids_now(placements_that_are(others[choice], today=today)))
        return queryset.filter(~found if self.value() == "no" else found)


class CutFilter(admin.SimpleListFilter):
    title = _("length of the ad")
    parameter_name = "length"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("cut", _("Ad cut off"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        cut = placements_cut(today=timezone.localdate())
        return queryset.filter(pk__in=cut) if self.value() == "cut" else queryset


class PlacementForm(forms.ModelForm[Placement]):
    chosen_schools = forms.ModelMultipleChoiceField(
        School.objects.all(),
        label=_("Schools"),
        required=False,
        help_text=_("Those that show the ad without being in the loop."),
        widget=AutocompleteSelectMultiple(Placement._meta.get_field("primary_school"), admin.site),
    )

    class Media:
        js = ("admin/js/jquery.init.js", "keiji/pickers.js")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance._state.adding:
            self.initial["chosen_schools"] = list(self.instance.schools.all())

    def clean(self) -> None:
        super().clean()
        places = ("chosen_schools", "loop", "primary_school")
        if not any(self.cleaned_data.get(name) or name in self.errors for name in places):
            self.add_error("chosen_schools", _("Give it a school or a loop."))
        if "creative" in self.changed_data and (creative := self.cleaned_data.get("creative")):
            for fault in too_much_for_receiver(creative):
                self.add_error("creative", fault)


@admin.register(Placement)
class PlacementAdmin(SheetAdmin[Placement], PlacementSteps, SalesAdmin[Placement]):
    form = PlacementForm
    list_display = (
        "code",
        "advertiser",
        "where",
        "state",
        "airing",
        "period",
        "school_count",
    )
    list_select_related = ("contract__advertiser", "primary_school", "loop", "creative")
    list_filter = (OnAirFilter, PlacementDeadlineFilter, CutFilter, "status")
    search_fields = (
        "code",
        "contract__code",
        "contract__advertiser__name",
        "primary_school__code",
        "primary_school__name",
        "schools__code",
        "schools__name",
        "loop__code",
        "loop__name",
        "creative__title",
    )
    related_id_fields = ("contract_id", "contract__advertiser_id", "loop_id")
    history_parts = ("chosen", "vetoes", "swaps")
    autocomplete_fields = ("contract", "primary_school", "loop", "creative")
    fields = (
        "code",
        "contract",
        "loop",
        "chosen_schools",
        "primary_school",
        "creative",
        ("status", "held_until"),
        ("starts_on", "ends_on"),
        ("seconds", "display_order"),
        "note",
    )
    readonly_fields = saved_fields = ("school_count", "id")
    empty_hint = _(
        "No placements yet. A placement books a contract's ad at a school or a loop of schools, "
        "so add a contract first."
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Placement]:
        schools = count_of(Booking.objects.live(), per="placement")
        return super().get_queryset(request).annotate(n_schools=schools).prefetch_related("schools")

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        listed = super().get_changelist_instance(request)
        standings = tally(list(listed.result_list), today=timezone.localdate())
        for placement in listed.result_list:
            placement.standings = standings
        return listed

    def picker_label(self, placement: Placement) -> str:
        facts = (placement.code, placement.contract.advertiser.name, placement.where)
        return " · ".join((*facts, placement.get_status_display()))

    def picker_choices(self, request: HttpRequest, found: Any) -> Any:
        return found.with_names()

    def save_related(self, request: Any, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        choose_schools(form.instance, form.cleaned_data["chosen_schools"], by=request.user)
        swapped = change and "creative" in form.changed_data
        if swapped and (renewals := renewals_with_another_creative(form.instance)):
            warning = _("Its renewal still has the old creative: %(codes)s. Swap it there too.")
            self.message_user(request, warning % {"codes": name_some(renewals)}, messages.WARNING)
        placement = form.instance
        if is_still_to_play(placement, today=timezone.localdate()):
            planned = [swap.creative for swap in placement.swaps.select_related("creative")]
            for creative in dict.fromkeys([placement.creative, *planned]):
                if cut := cut_warning(creative, seconds=placement.seconds):
                    self.message_user(request, cut, messages.WARNING)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, lacking, protected = super().get_deleted_objects(objs, request)
        # No one may delete a booking by itself. The database keeps those that were ever on air.
        return deleted, counts, lacking - {Booking._meta.verbose_name}, protected

    @admin.display(description=_("advertiser"), ordering="contract__advertiser__name")
    def advertiser(self, placement: Placement) -> str:
        return link_to(placement.contract.advertiser, placement.contract.advertiser.name)

    @admin.display(description=_("Schools"))
    def chosen_schools(self, placement: Placement) -> str:
        """For someone who may only look."""
        return name_some(list(placement.schools.all())) or NOTHING

    @admin.display(description=_("loop or school"))
    def where(self, placement: Placement) -> str:
        target = placement.loop or next(iter(placement.own_schools), None)
        return link_to(target, placement.where) if target else placement.where

    @admin.display(description=_("status"), ordering="status")
    def state(self, placement: Placement) -> str:
        return status_badge(placement)

    @admin.display(description=_("on air"))
    def airing(self, placement: Placement) -> str:
        counts = vars(placement).get("standings")
        if counts is None:
            counts = tally([placement], today=timezone.localdate())
        badges = summary_badges(placement, counts[placement.pk])
        if (
            placement.creative
            and is_cut(placement.creative, seconds=placement.seconds)
            and is_still_to_play(placement, today=timezone.localdate())
        ):
            return format_html("{} {}", badges, badge(_("Ad cut off"), Tone.WARNING))
        return badges

    @admin.display(description=_("period"), ordering="starts_on")
    def period(self, placement: Placement) -> str:
        return period(placement.starts_on, placement.ends_on)

    @admin.display(description=_("schools"), ordering="n_schools")
    def school_count(self, placement: Any) -> str:
        return link_to_list(Booking, placement.n_schools, placement=placement.pk, state="live")


class BookingStateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("live", _("Booked")),
            ("waiting", _("Waiting for the school to be connected")),
            ("withdrawn", _("Withdrawn")),
        ]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return {
            "live": queryset.live(),
            "waiting": queryset.waiting(),
            "withdrawn": queryset.exclude(withdrawn_on=None),
        }.get(self.value() or "", queryset)


@admin.register(Booking)
class BookingAdmin(ReadOnlyAdmin[Booking]):
    list_display = (
        "id",
        "placement_link",
        "school_link",
        "state",
        "booked_on",
        "withdrawn_on",
        "withdrawn_because",
    )
    list_select_related = ("placement", "school")
    list_filter = (BookingStateFilter, "withdrawn_because")
    search_fields = ("placement__code", "school__code", "school__name")
    related_id_fields = ("placement_id",)
    empty_hint = _("No bookings yet. Saving a placement books it at each of its schools.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Booking]:
        # A subquery, so that counting the list leaves out its seven joins.
        same = with_standing(Booking.objects.filter(pk=OuterRef("pk")), today=timezone.localdate())
        return super().get_queryset(request).annotate(standing=same.values("standing"))

    @admin.display(description=_("placement"), ordering="placement__code")
    def placement_link(self, booking: Booking) -> str:
        return link_to(booking.placement)

    @admin.display(description=_("school"), ordering="school__code")
    def school_link(self, booking: Booking) -> str:
        return link_to(booking.school)

    @admin.display(description=_("state"))
    def state(self, booking: Any) -> str:
        return standing_badge(booking.standing)
