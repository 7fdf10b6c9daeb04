"""The list filters of deadlines, which the home page's counts link to, and of schools."""

from collections.abc import Callable, Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.db.queries import ids_now
from portal.sales import deadlines
from portal.schools import consent
from portal.schools.loops import only_ours


class _DeadlineFilter(admin.SimpleListFilter):
    title = _("timing")
    parameter_name = "timing"
    options: dict[str, tuple[Any, Callable[..., QuerySet[Any]]]]

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(value, label) for value, (label, _rows) in self.options.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (option := self.options.get(self.value() or "")):
            return queryset
        _label, rows = option
        return queryset.filter(pk__in=ids_now(rows(today=timezone.localdate())))


class PlacementDeadlineFilter(_DeadlineFilter):
    options = {
        "showing": (_("Showing today"), deadlines.showing),
        "hold_ending": (_("Hold about to end"), deadlines.holds_ending),
        "no_creative": (_("Starting without a creative"), deadlines.lacking_a_creative),
        "no_answer": (_("Starting without a school's answer"), deadlines.lacking_an_answer),
        "refused": (_("Refused by a school"), consent.placements_refused),
    }


class ContractDeadlineFilter(_DeadlineFilter):
    options = {
        "ending": (_("About to end"), deadlines.contracts_ending),
        "unbooked": (_("Active, with nothing booked"), deadlines.contracts_unbooked),
    }


class SchoolNeedsFilter(_DeadlineFilter):
    title = _("needs attention")
    parameter_name = "needs"
    options = {
        "answer": (_("Has ads to answer"), consent.schools_unanswered),
        "contact": (_("No contact to ask"), consent.schools_with_nobody_to_ask),
        "agreement": (_("Agreement about to end"), deadlines.agreements_ending),
    }


class OwnSchoolsFilter(admin.SimpleListFilter):
    """Starts on our own schools, or on all when none of ours match. List it after other filters."""

    title = _("whose")
    parameter_name = "scope"

    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.model_admin = model_admin
        self.scope = self.value()

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("ours", _("Our schools")), ("all", _("All schools"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        ours = only_ours(queryset)
        if self.scope not in {"ours", "all"}:
            found, _repeats = self.model_admin.get_search_results(
                request, ours, request.GET.get("q", "")
            )
            self.scope = "ours" if found.exists() else "all"
        return ours if self.scope == "ours" else queryset

    def choices(self, changelist: Any) -> Iterator[Any]:
        for scope, label in self.lookup_choices:
            yield {
                "selected": scope == self.scope,
                "query_string": changelist.get_query_string({self.parameter_name: scope}),
                "display": label,
            }


class ClosedFilter(admin.SimpleListFilter):
    title = _("open or closed")
    parameter_name = "closed"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("no", _("Not closed")),
            ("soon", _("Closing")),
            ("yes", _("Closed")),
            ("ended", _("Agreement ended")),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        today = timezone.localdate()
        closed = Q(closed_on__lte=today) | Q(closed_on=None, listed_as_closed=True)
        wanted = {
            "no": ~closed,
            "soon": Q(closed_on__gt=today),
            "yes": closed,
            "ended": Q(agreement_ends_on__lt=today),
        }
        return queryset.filter(wanted.get(self.value() or "", Q()))
