from functools import partial
from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Case, QuerySet, When
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from portal.admin.base import SalesAdmin
from portal.admin.calendars import CalendarFilter, OpenDayInline, year_at_a_glance
from portal.admin.consents import answer_page
from portal.admin.contacts import ContactInline
from portal.admin.fields import SheetSpellings
from portal.admin.filters import ClosedFilter, OwnSchoolsFilter, SchoolNeedsFilter
from portal.admin.school_steps import SchoolSteps
from portal.admin.sheets import SheetAdmin
from portal.console.display import NOTHING, Tone, badge, link_to, link_to_list
from portal.formats.dates import day_text
from portal.models import Booking, CategoryBan, ClosedPeriod, Consent, School, Veto
from portal.sales.deadlines import AGREEMENT_DAYS
from portal.sales.standing import connect_if_built_in, connected_schools
from portal.schools.consent import ads_of
from portal.schools.days import timetables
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


class CategoryBanInline(SheetSpellings[CategoryBan], admin.TabularInline[CategoryBan, School]):
    model = CategoryBan
    extra = 0


class ClosedPeriodInline(SheetSpellings[ClosedPeriod], admin.TabularInline[ClosedPeriod, School]):
    model = ClosedPeriod
    extra = 0


@admin.register(School)
class SchoolAdmin(SheetAdmin[School], SchoolSteps, SalesAdmin[School]):
    list_display = ("code", "name", "address", "state")
    list_display_links = ("code", "name")
    list_filter: ClassVar[Any] = (
        SchoolNeedsFilter,
        ConnectedFilter,
        "asks_first",
        CalendarFilter,
        ClosedFilter,
        "kind",
        "prefecture",
        OwnSchoolsFilter,
    )
    show_full_result_count = False
    fields = (
        "code",
        "name",
        "kind",
        "prefecture",
        "postal_code",
        "address",
        "pupils",
        "calendar",
        "agreement_starts_on",
        "agreement_ends_on",
        "rotation_seconds",
        "list_price_yen",
        "note",
        "signage_id",
        "listed_as_closed",
        "closed_on",
    )
    inlines = (ContactInline, CategoryBanInline, ClosedPeriodInline, OpenDayInline)
    history_parts = ("contacts", "bans", "vetoes", "closed_periods", "extra_days")
    search_fields = ("code", "name", "address")
    search_help_text = _("Name, address, school code or ID at the receiver.")
    readonly_fields = saved_fields = ("in_loops", "ads", "answers", "vetoed")
    empty_hint = _(
        "No schools yet. Load the ministry's list with “keiji import_sheet schools FILE”, "
        "or add one here."
    )

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(partial(answer_page, self))
        return [path("<object_id>/answer/", view, name="portal_school_answer"), *super().get_urls()]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if context["original"]:  # Read afresh: after a refused form, it holds what was typed.
            school = self.get_queryset(request).get(pk=context["original"].pk)
            today, timetable = timezone.localdate(), timetables([school])[school.pk]
            ads = ads_of(school, today=today)
            context |= {
                "school": school,
                "state": self.state(school),
                "buttons": self.buttons(request, school, self.steps_for(school)),
                "is_school_day": timetable.is_open(today),
                "day_name": timetable.name_of(today),
                "showing": [ad for ad in ads if ad.is_showing or ad.is_coming_down],
                "waiting": [ad for ad in ads if ad.waits],
                "refused": [ad for ad in ads if ad.is_refused],
                "has_ads": bool(ads),
                "year": year_at_a_glance(timetable, request),
            }
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: School, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "rotation_seconds" in form.changed_data and connect_if_built_in([obj]):
            self.message_user(request, _("With its seconds for sale, the school is now connected."))

    def steps_for(self, school: School) -> list[str]:
        """The actions that its page offers as buttons."""
        if not school.takes_ads(on=timezone.localdate()):
            return []
        asking = "stop_asking" if school.asks_first else "start_asking"
        return [asking, "end_agreement", "close"]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # A loop's page links to its members. As a sidebar filter, this would list every loop.
        return lookup == "loops" or super().lookup_allowed(lookup, value, request)

    def get_ordering(self, request: HttpRequest) -> Any:
        """What a search finds starts with our own."""
        if not request.GET.get("q"):
            return super().get_ordering(request)
        return (Case(When(pk__in=only_ours(School.objects.all()), then=0), default=1), "code")

    def first_ids(self, found: QuerySet[School], count: int) -> list[Any]:
        """The same order, without sorting every school in the country that matches."""
        found = found.order_by("code")
        if not (first := super().first_ids(found, count)):
            return []
        own = list(only_ours(School.objects.order_by()).values_list("pk", flat=True))
        ours = super().first_ids(found.filter(pk__in=own), count)
        return list(dict.fromkeys(ours + first))[:count]

    def picker_label(self, school: School) -> str:
        return f"{school} · {self.location(school)}"

    @admin.display(description=_("address"))
    def location(self, school: School) -> str:
        return school.address or school.get_prefecture_display()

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
        badges, today = [self.connection_badge(school)], timezone.localdate()
        if school.is_closed(on=today):
            badges.append(badge(_("Closed"), Tone.BAD))
        elif not school.takes_ads(on=today):
            badges.append(badge(_("Agreement ended"), Tone.BAD))
        elif school.closed_on:
            badges.append(badge(_("Closing"), Tone.WARNING))
        elif (day := school.agreement_ends_on) and (day - today).days <= AGREEMENT_DAYS:
            badges.append(badge(_("Agreement ends %(day)s") % {"day": day_text(day)}, Tone.WARNING))
        if school.asks_first:
            badges.append(badge(_("Sees ads first"), Tone.BUSY))
        return format_html_join(" ", "{}", zip(badges))

    def connection_badge(self, school: School) -> str:
        return badge(_("Connected"), Tone.GOOD) if school.signage_id else badge(_("Not connected"))

    @admin.display(description=_("loops"))
    def in_loops(self, school: School) -> str:
        return format_html_join(", ", "{}", zip(map(link_to, school.loops.all()))) or NOTHING

    @admin.display(description=_("live bookings"))
    def ads(self, school: School) -> str:
        return link_to_list(Booking, school.bookings.live().count(), school=school.pk, state="live")

    @admin.display(description=_("answers given"))
    def answers(self, school: School) -> str:
        return link_to_list(Consent, school.consents.count(), school=school.pk)

    @admin.display(description=_("vetoes"))
    def vetoed(self, school: School) -> str:
        return link_to_list(Veto, school.vetoes.count(), school=school.pk)
