"""Form fields that take what a sheet's cell takes, and refuse the rest in the same words."""

from collections.abc import Callable
from datetime import date
from typing import Any, TypeVar

from django import forms
from django.contrib.admin.options import BaseModelAdmin
from django.contrib.admin.widgets import AdminDateWidget
from django.db import models
from django.http import HttpRequest

from portal.console.printable import refuse_unprintable
from portal.sheets import cells

M = TypeVar("M", bound=models.Model)
Value = TypeVar("Value")

MOST_YEN = 9_999_999_999


def _read(typed: Any, reader: Callable[[str], Value]) -> Value | None:
    try:
        text = cells.content("" if typed is None else str(typed))
        return reader(text) if text else None
    except cells.BadCellError as error:
        raise forms.ValidationError(str(error), code="invalid") from error


class DayField(forms.DateField):
    widget: Any = AdminDateWidget

    def to_python(self, value: Any) -> date | None:
        return _read(value, cells.day)


class NumberField(forms.IntegerField):
    """A text box, since a browser's number box drops full-width digits and commas."""

    widget = forms.TextInput({"inputmode": "numeric", "size": 8, "autocomplete": "off"})

    def to_python(self, value: Any) -> int | None:
        return _read(value, cells.whole_number)


class YenField(NumberField):
    widget = forms.TextInput({"inputmode": "numeric", "class": "yen", "autocomplete": "off"})

    def __init__(self, *, min_value: int = 1, max_value: int = MOST_YEN, **options: Any) -> None:
        super().__init__(min_value=min_value, max_value=max_value, **options)

    def to_python(self, value: Any) -> int | None:
        return _read(value, cells.yen)


class TextField(forms.CharField):
    default_validators = [refuse_unprintable]


class AddressField(forms.EmailField):
    """A text box, since a browser's mail box refuses what was typed with the IME on."""

    widget = forms.TextInput({"inputmode": "email"})
    default_validators = [*forms.EmailField.default_validators, refuse_unprintable]

    def to_python(self, value: Any) -> str | None:
        return super().to_python(value and cells.tidy(value))


def ticks_in(data: Any, name: str) -> set[str]:
    """`ticks.js` joins a list's ticks into one field, since Django refuses more than 1,000."""
    return set(" ".join(data.getlist(name)).split())


class _Ticks(forms.MultipleHiddenInput):
    def value_from_datadict(self, data: Any, files: Any, name: str) -> set[str]:
        return ticks_in(data, name)


class TicksField(forms.Field):
    """The values of a long list's ticked boxes, which the page draws itself."""

    widget = _Ticks


class CodeField(TextField):
    """Stored as a sheet would spell it, or no sheet could match it."""

    def to_python(self, value: Any) -> str | None:
        return super().to_python(value and cells.tidy(value))


class SheetSpellings(BaseModelAdmin[M]):
    """Gives a model's admin or inline these fields."""

    def formfield_for_dbfield(
        self, db_field: "models.Field[Any, Any]", request: HttpRequest, **kwargs: Any
    ) -> forms.Field | None:
        options = {} if db_field.choices else _options_for(db_field)
        field = super().formfield_for_dbfield(db_field, request, **(options | kwargs))
        if isinstance(field, forms.UUIDField):  # A CharField whose value is not text.
            return field
        if isinstance(field, forms.CharField) and refuse_unprintable not in field.validators:
            field.validators.append(refuse_unprintable)
        return field


def _options_for(column: "models.Field[Any, Any]") -> dict[str, Any]:
    if isinstance(column, models.IntegerField) and column.name.endswith("yen"):
        # The model's own rules say how low an amount may go.
        return {"form_class": YenField, "widget": YenField.widget, "min_value": -MOST_YEN}
    if isinstance(column, models.IntegerField):
        return {"form_class": NumberField, "widget": NumberField.widget}
    if type(column) is models.DateField:
        return {"form_class": DayField}
    if isinstance(column, models.CharField) and column.name == "code":
        return {"form_class": CodeField}
    return {}
