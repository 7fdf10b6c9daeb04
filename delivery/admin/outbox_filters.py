"""Filtering, searching and counting the outbox without reading its finished items."""

from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from delivery.models import OutboxItem
from delivery.models.outbox import ItemState
from delivery.outbox.explain import Kinds
from portal.db.search import Search, id_in
from portal.models import Booking, Placement

_LONGEST_NUMBER = 18


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("unfinished", _("Unfinished")), ("due", _("Due now")), *ItemState.choices]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        match self.value():
            case None | "":
                return queryset
            case "unfinished":
                return queryset.unfinished()
            case "due":
                return queryset.due()
            case state:
                return queryset.filter(state=state)


class KindFilter(admin.SimpleListFilter):
    title = _("kind")
    parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(kind, handler.label) for kind, handler in Kinds().handlers.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(kind=self.value()) if self.value() else queryset


class CauseFilter(admin.SimpleListFilter):
    """Among unfinished items, since a finished one has no cause left to mend."""

    title = _("cause")
    parameter_name = "cause"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        kinds = Kinds()
        failing = OutboxItem.objects.unfinished().exclude(reason="")
        pairs = failing.values_list("kind", "reason").order_by("reason", "kind").distinct()
        return list({reason: kinds.cause(kind, reason).summary for kind, reason in pairs}.items())

    def has_output(self) -> bool:
        # Django ignores a filter with no choices: an old link would then list every item.
        return bool(self.value()) or super().has_output()

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.unfinished().filter(reason=self.value()) if self.value() else queryset


def search(items: QuerySet[OutboxItem], term: str) -> QuerySet[OutboxItem]:
    """Whole ids and codes only, which the index on (kind, key) can answer."""
    keys = {term}
    if pasted := id_in(term):
        keys.add(str(pasted))
    keys.update(map(str, _placements_of(code=term, pasted=pasted)))
    found = Q(kind__in=list(Kinds().handlers), key__in=keys)
    number = term.removeprefix("#")
    if number.isdecimal() and len(number) <= _LONGEST_NUMBER:
        found |= Q(pk=int(number))
    return items.filter(found)


def _placements_of(*, code: str, pasted: UUID | None) -> set[UUID]:
    """The placements that a placement's, contract's, advertiser's or school's id leads to."""
    any_of = Search().any_of
    placements = any_of(Placement, ["code__equals_folded", "contract__code__equals_folded"], code)
    bookings = any_of(Booking, ["school__code"], code.upper())
    if pasted:
        placements |= any_of(Placement, ["contract", "contract__advertiser"], pasted)
        bookings |= Q(signage_id=pasted)
    return {
        *Placement.objects.filter(placements).values_list("pk", flat=True),
        *Booking.objects.filter(bookings).values_list("placement", flat=True),
    }
