"""The filters that the home page's counts link to."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal import deadlines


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
        return queryset.filter(pk__in=rows(today=timezone.localdate()))


class PlacementDeadlineFilter(_DeadlineFilter):
    options = {
        "showing": (_("Showing today"), deadlines.showing),
        "hold_ending": (_("Hold about to end"), deadlines.holds_ending),
        "no_creative": (_("Starting without a creative"), deadlines.lacking_a_creative),
    }


class ContractDeadlineFilter(_DeadlineFilter):
    options = {"ending": (_("About to end"), deadlines.contracts_ending)}
