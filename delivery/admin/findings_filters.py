from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from delivery.admin.default_owners import kind_choices
from delivery.models import Finding
from delivery.reconciliation.base import load_reconcilers


class StateFilter(admin.SimpleListFilter):
    """Open findings unless asked otherwise. A search looks at all of them."""

    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Finding.State.choices, ("all", _("All"))]

    def value(self) -> str:
        return super().value() or ("all" if self.request.GET.get("q") else Finding.State.OPEN)

    def choices(self, changelist: Any) -> Iterator[Any]:
        _unfiltered, *states = super().choices(changelist)
        yield from states

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        return queryset if self.value() == "all" else queryset.filter(state=self.value())


class OwnerFilter(admin.SimpleListFilter):
    title = _("owner")
    parameter_name = "owner"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        owned = model_admin.get_queryset(request).exclude(owner=None).order_by("owner__username")
        people = owned.values_list("owner", "owner__username").distinct()
        return [
            ("me", _("My findings")),
            ("nobody", _("Nobody")),
            *((str(pk), name) for pk, name in people),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        if not (chosen := self.value()):
            return queryset
        if chosen == "nobody":
            return queryset.filter(owner=None)
        if chosen != "me" and not chosen.isdecimal():
            raise IncorrectLookupParameters
        return queryset.filter(owner=request.user.pk if chosen == "me" else int(chosen))


class SubjectFilter(admin.SimpleListFilter):
    title = _("subject")
    parameter_name = "subject"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(subject, one.title) for subject, one in load_reconcilers().items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        return queryset.filter(subject=self.value()) if self.value() else queryset


class CauseFilter(admin.SimpleListFilter):
    title = _("cause")
    parameter_name = "cause"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(kind_choices())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        subject, _dot, kind = (self.value() or "").partition(".")
        return queryset.filter(subject=subject, kind=kind) if subject else queryset
