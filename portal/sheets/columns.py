"""Columns that read a model's field the way its form does."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import translation
from django.utils.translation import gettext as _

from portal.sheets import cells
from portal.sheets.table import Column


def text(model: type[models.Model], name: str, *headings: str, required: bool = False) -> Column:
    field = _field(model, name)
    return Column(
        field=name,
        headings=headings,
        required=required,
        parse=lambda cell: _valid(field, cell),
        max_length=field.max_length,
        keeps_lines=isinstance(field, models.TextField),
        hint=lambda: str(field.help_text),
    )


def code(model: type[models.Model], *headings: str) -> Column:
    return Column(
        field="code",
        headings=(*headings, "コード", "Code"),
        required=True,
        max_length=_field(model, "code").max_length,
        hint=lambda: _("A known code changes that record. A new code adds one."),
    )


def note(model: type[models.Model]) -> Column:
    return text(model, "note", "備考", "Note", "メモ", "Notes", "Memo")


def day(name: str, *headings: str, required: bool = False) -> Column:
    return Column(
        field=name,
        headings=headings,
        parse=cells.day,
        required=required,
        empty=None,
        hint=lambda: _("A date, such as 2027/4/1 or 令和9年4月1日."),
    )


def number(model: type[models.Model], name: str, *headings: str, unit: str = "") -> Column:
    field = _field(model, name)
    return Column(
        field=name,
        headings=headings,
        parse=lambda cell: _valid(field, cells.whole_number(cell.removesuffix(unit).strip())),
        empty=None,
        hint=lambda: _("A whole number."),
    )


def list_price(model: type[models.Model]) -> Column:
    field = _field(model, "list_price_yen")
    return Column(
        field="list_price_yen",
        headings=("定価（月額・税抜）", "List price a month", "定価", "List price"),
        parse=lambda cell: _valid(field, cells.yen(cell)),
        empty=None,
        hint=lambda: str(field.help_text),
    )


def school_codes(*headings: str, hint: Callable[[], str]) -> Column:
    return Column(
        field="schools",
        headings=headings,
        parse=lambda cell: tuple(re.findall(r"[^\s,;、・/|]+", cell.upper())),
        empty=(),
        hint=hint,
    )


def choice(
    model: type[models.Model], name: str, *headings: str, also: Mapping[Any, tuple[str, ...]]
) -> Column:
    labels = _Labels(_field(model, name), also)
    return Column(field=name, headings=headings, parse=labels, empty=None, hint=labels.listed)


def reference(name: str, *headings: str, required: bool = False) -> Column:
    return Column(field=name, headings=headings, required=required, empty=None)


def _field(model: type[models.Model], name: str) -> "models.Field[Any, Any]":
    field = model._meta.get_field(name)
    assert isinstance(field, models.Field)
    return field


def _valid(field: "models.Field[Any, Any]", value: Any) -> Any:
    try:
        field.run_validators(value)
    except ValidationError as error:
        raise cells.BadCellError(" ".join(error.messages)) from None
    return value


class _Labels:
    """Reads a choice by its label in either language, whichever the reader has chosen."""

    def __init__(
        self, field: "models.Field[Any, Any]", also: Mapping[Any, tuple[str, ...]]
    ) -> None:
        self._field, self._also = field, also

    def __call__(self, cell: str) -> Any:
        if (key := cells.key(cell)) not in self._values:
            cause = cells.refusal(_("“%(value)s” is not one of this column's values."), cell)
            raise cells.BadCellError(f"{cause} {self.listed()}")
        return self._values[key]

    def listed(self) -> str:
        labels = " / ".join(str(label) for _value, label in self._field.flatchoices)
        return _("Write one of: %(labels)s.") % {"labels": labels}

    @cached_property
    def _values(self) -> dict[str, Any]:
        values = {cells.key(word): value for value, words in self._also.items() for word in words}
        for language in ("en", "ja"):
            with translation.override(language):
                values |= {cells.key(str(name)): value for value, name in self._field.flatchoices}
        return values
