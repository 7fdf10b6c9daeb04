"""List filters from one value to another, both included. Either end may be left open."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from portal.admin.fields import DayField, YenField

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class TypedDate(DayField):
    ends = (pgettext_lazy("date", "From"), pgettext_lazy("date", "To"))
    widget = forms.DateInput({"type": "date"})


class TypedYen(YenField):
    ends = (pgettext_lazy("amount", "From"), pgettext_lazy("amount", "To"))

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, **options)


class Between(admin.ListFilter):
    template = "admin/billing/between.html"
    title: "StrOrPromise"
    column: str
    field: type[TypedDate | TypedYen]

    def __init__(
        self, request: HttpRequest, params: dict[str, Any], model: type[Model], model_admin: Any
    ) -> None:
        super().__init__(request, params, model, model_admin)
        names = self.expected_parameters()
        self.form = forms.Form({name: params.pop(name)[-1] for name in names if name in params})
        for name, label in zip(names, self.field.ends, strict=True):
            self.form.fields[name] = self.field(label=label, required=False)

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[Any]:
        return [f"{self.column}__gte", f"{self.column}__lte"]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.form.is_valid():
            return queryset.none()  # The filter shows what is wrong, beside the value.
        ends = self.form.cleaned_data
        return queryset.filter(**{name: end for name, end in ends.items() if end is not None})

    def choices(self, changelist: ChangeList) -> Iterator[Any]:
        """The rest of the search, for the form to carry along."""
        own = {*self.expected_parameters(), PAGE_VAR}
        yield from (pair for pair in changelist.params.items() if pair[0] not in own)


class IssuedBetween(Between):
    title = _("date of issue")
    column = "issued_on"
    field = TypedDate


class TotalBetween(Between):
    title = _("total with tax (yen)")
    column = "total"
    field = TypedYen
