"""What the sheets of coded records share: finding records, telling what changes, and writing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q, QuerySet
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from portal.models import User
from portal.sheets import cells
from portal.sheets.kind import Change, ImportResult
from portal.sheets.remarks import Remarks
from portal.sheets.table import Entry, Table
from portal.tuning import replan_after_bulk_write

M = TypeVar("M", bound=models.Model)


def permissions_for(*written: type[models.Model]) -> tuple[str, ...]:
    return tuple(
        f"{model._meta.app_label}.{action}_{model._meta.model_name}"
        for model in written
        for action in ("add", "change")
    )


def is_same(new: object, *, stored: object) -> bool:
    """Forms keep the width and spacing that reading a cell evens out, which is no change."""
    if new == stored:
        return True
    if not (isinstance(new, str) and isinstance(stored, str)):
        return False
    try:
        return cells.tidy(new) in (cells.tidy(stored), cells.content(stored))
    except cells.BadCellError:
        return cells.tidy(new) == cells.tidy(stored)


def warn_of_erasing(entry: Entry, changed: Iterable[str], remarks: Remarks) -> None:
    """In an export, someone emptied the cell. In another sheet it may never have been filled."""
    for name in () if entry.stamp else changed:
        if entry.values.get(name, True) in (None, ""):
            warning = _(
                "This is empty, so it erases what Keiji has. To keep that, delete the column, "
                "or edit an export instead."
            )
            remarks.warn(warning, entry.place_of(name))


class Index(Generic[M]):
    """The records that cells name, fetched in one query."""

    def __init__(self, records: QuerySet[M], names: Iterable[str | None], *, by: str = "code"):
        self._model = records.model
        self._found: dict[str, list[M]] = defaultdict(list)
        # A name that was typed with other widths or spacing is not what its cell reads as.
        untidy = Q(**{f"{by}__regex": r"[^!-~]"})
        for record in records.filter(Q(**{f"{by}__in": set(names)}) | untidy):
            self._found[cells.tidy(getattr(record, by))].append(record)

    def ids(self) -> list[Any]:
        return [record.pk for found in self._found.values() for record in found]

    def find(self, name: str) -> M | None:
        found = self._found.get(name, [])
        if len(found) > 1:
            cause = _("Several records are called “%(value)s” but for width or spaces. Rename one.")
            raise cells.refusal(cause, name)
        return found[0] if found else None

    def __call__(self, name: str) -> M:
        if record := self.find(name):
            return record
        raise cells.BadCellError(
            _("There is no %(record)s “%(value)s”. Correct it, or add that record first.")
            % {"record": self._model._meta.verbose_name, "value": Truncator(name).chars(40)}
        )


def named_in(entries: list[Entry], name: str) -> set[str]:
    return {entry.values[name] for entry in entries if entry.values.get(name)}


@dataclass(kw_only=True)
class Draft(Generic[M]):
    """A record with a row's values put on it, not yet saved."""

    record: M
    entry: Entry
    is_new: bool
    is_sound: bool
    changed_fields: set[str] = field(default_factory=set)
    changes: list[Change] = field(default_factory=list)

    def set(self, name: str, new: Any) -> None:
        if self.is_new:
            setattr(self.record, name, new)
        elif not is_same(new, stored=getattr(self.record, name)):
            old = _as_shown(self.record, name)
            setattr(self.record, name, new)
            self.changed_fields.add(name)
            self.note_change(name, old=old, new=_as_shown(self.record, name))

    def note_change(self, name: str, *, old: object, new: object) -> None:
        column = self.entry.headings.get(name) or self.record._meta.get_field(name).verbose_name  # type: ignore[union-attr]
        self.changes.append(
            Change(
                code=self.entry.values["code"],
                column=str(column),
                old=old,
                new=new,
                whose=getattr(self.record, "name", ""),
            )
        )


def _as_shown(record: models.Model, name: str) -> object:
    label = getattr(record, f"get_{name}_display", None)
    return label() if label else getattr(record, name)


class Batch(Generic[M]):
    """One chunk of rows on its way to a table. A row with an error is checked, but not written."""

    def __init__(
        self, records: QuerySet[M], entries: list[Entry], outcome: ImportResult, *, by: User | None
    ) -> None:
        self._model, self._outcome = records.model, outcome
        self.author_id = by.pk if by else None
        self.drafts: list[Draft[M]] = []
        stored = Index(records, named_in(entries, "code"))
        for entry in entries:
            try:
                self.drafts.append(self._draft(entry, stored.find(entry.values["code"])))
            except cells.BadCellError as error:
                outcome.error(str(error), entry.place_of("code"))
        self._warn_of_lookalikes()

    def refuse(self, draft: Draft[M], cause: object, name: str, row: Entry | None = None) -> None:
        draft.is_sound = False
        self._outcome.error(str(cause), (row or draft.entry).place_of(name))

    def fill(self, table: Table, *, apart: Iterable[str] = (), **indexes: Index[Any]) -> None:
        """Sets each column's field. `apart` are left to the caller, and `indexes` find records."""
        names = [column.field for column in table.columns if column.field not in apart]
        for draft in self.drafts:
            for name in names:
                if name in draft.entry.values:
                    self._fill(draft, name, indexes.get(name))

    def write(self) -> list[Draft[M]]:
        """Returns the rows that are now saved, or were already."""
        for draft in self.drafts:
            self._clean(draft)
        sound = [draft for draft in self.drafts if draft.is_sound]
        manager = self._model._default_manager
        manager.bulk_create(draft.record for draft in sound if draft.is_new)
        if changed := [draft for draft in sound if draft.changed_fields]:
            names = sorted({name for draft in changed for name in draft.changed_fields})
            manager.bulk_update([draft.record for draft in changed], names)
        replan_after_bulk_write(self._model, rows=len(sound))
        return sound

    def count(self) -> None:
        for draft in self.drafts:
            if draft.is_new:
                self._outcome.add(draft.record)
            elif draft.changes:
                self._outcome.updated += 1
                self._outcome.changes += draft.changes
                warn_of_erasing(draft.entry, draft.changed_fields, self._outcome)
            else:
                self._outcome.unchanged += 1

    def _draft(self, entry: Entry, stored: M | None) -> Draft[M]:
        record = stored or self._model(code=entry.values["code"], created_by_id=self.author_id)
        return Draft(record=record, entry=entry, is_new=stored is None, is_sound=entry.is_whole)

    def _fill(self, draft: Draft[M], name: str, index: Index[Any] | None) -> None:
        value = draft.entry.values[name]
        if value is None and not getattr(self._model, name).field.null:
            return  # It must have a value, so it keeps its own or takes the default.
        try:
            draft.set(name, index(value) if index and value else value)
        except cells.BadCellError as error:
            self.refuse(draft, error, name)

    def _clean(self, draft: Draft[M]) -> None:
        if draft.is_sound and (draft.is_new or draft.changed_fields):
            try:
                draft.record.clean()
            except ValidationError as error:
                for name, causes in error.update_error_dict({}).items():
                    self.refuse(draft, " ".join(ValidationError(causes).messages), name)

    def _warn_of_lookalikes(self) -> None:
        """A spreadsheet turns the code 007 into 7, which would quietly add a second record."""
        new = [draft.entry for draft in self.drafts if draft.is_new]
        if not new:
            return
        codes = self._model._default_manager.values_list("code", flat=True)
        known: Mapping[str, str] = {_outline(code): code for code in codes}
        for entry in new:
            if lookalike := known.get(_outline(entry.values["code"])):
                self._outcome.warn(
                    _("This adds a record, although %(code)s exists. Is that the one you mean?")
                    % {"code": lookalike},
                    entry.place_of("code"),
                )


def _outline(code: str) -> str:
    return cells.key(code).lstrip("0")


def as_row(record: models.Model, table: Table, **given: object) -> dict[str, object]:
    """A record's cells: those given, and the rest from its fields, with choices by label."""
    names = (column.field for column in table.columns if column.field not in given)
    return {name: _as_shown(record, name) for name in names} | given
