"""What each kind of sheet provides, and what importing one comes to."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from django.db.models import Model, QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from portal.models import User
from portal.sales.takedowns import Takedown
from portal.sheets.remarks import Remarks
from portal.sheets.table import Entry, Table

LINES_SHOWN = 500  # Of each list in a preview.


@dataclass(frozen=True, kw_only=True)
class Change:
    code: str
    column: str
    old: Any
    new: Any
    whose: str = ""  # A name, since few know a record by its code.

    @property
    def before(self) -> str:
        return _or_empty(self.old)

    @property
    def after(self) -> str:
        return _or_empty(self.new)


def _or_empty(value: object) -> str:
    return _("(empty)") if value in (None, "") else str(value)


def as_shown(name: str, value: object) -> str:
    if isinstance(value, int) and name.endswith(("yen", "total")):
        return f"¥{value:,}"
    return "" if value is None else str(value)


@dataclass(kw_only=True)
class Part:
    """What one kind of record comes to. A workbook may hold several."""

    title: str
    created: int
    updated: int
    unchanged: int
    # The first new records as they were saved, so with the defaults that the file left to them.
    headings: list[str] = field(default_factory=list)
    new_rows: list[list[str]] = field(default_factory=list)

    def __str__(self) -> str:
        return _("%(title)s: %(created)d created, %(updated)d updated.") % vars(self)


@dataclass
class ImportResult(Remarks):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    changes: list[Change] = field(default_factory=list)  # To records that were already there.
    additions: list[str] = field(default_factory=list)  # The names of the new records.
    booked: int = 0
    takedowns: list[Takedown] = field(default_factory=list)
    differs_from_preview: bool = False  # Then nothing was saved.
    parts: list[Part] = field(default_factory=list)
    new_records: list[Model] = field(default_factory=list)

    def add(self, record: Model, name: str = "") -> None:
        self.created += 1
        self.additions.append(name or str(record))
        if len(self.new_records) < LINES_SHOWN:
            self.new_records.append(record)

    def include(self, other: "ImportResult") -> None:
        self.created += other.created
        self.updated += other.updated
        self.unchanged += other.unchanged
        self.errors += other.errors
        self.warnings += other.warnings
        self.changes += other.changes
        self.additions += other.additions
        self.parts += other.parts

    @property
    def fingerprint(self) -> str:
        """Equal for two runs that would change the same things."""
        changes = [(change.code, change.before, change.after) for change in self.changes]
        effects = (self.created, self.additions, changes, self.booked, self.takedowns)
        return hashlib.sha256(repr(effects).encode()).hexdigest()


class SaveChunk(Protocol):
    def __call__(self, entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None: ...


@dataclass(frozen=True, kw_only=True)
class SheetKind:
    table: Table  # Its `code` column is what rows are matched on.
    # Checks and mends what takes more than one cell to judge. It runs before the sales lock.
    check: Callable[[Entry, Remarks], None] = lambda _entry, _remarks: None
    # Runs under the lock, and makes the same number of queries for a chunk of any length.
    save: SaveChunk
    # The records as rows of values by field, which `save` would find unchanged. A preview also
    # shows a row's `whose`, if it has one.
    rows: Callable[[QuerySet[Any]], Iterable[Mapping[str, object]]]
    permissions: tuple[str, ...]
    # The fields in which rows of one code may differ: a loop has a row for each of its schools.
    repeating: tuple[str, ...] = ()
    # Its rows name other records, so `save` has errors of its own to add to those of the cells.
    refers: bool = False
    model: type[Model] | None = None
    # Its exports carry a stamp, so that importing one changes only the cells that were edited.
    is_stamped: bool = False

    @property
    def title(self) -> str:
        return str(capfirst(self.model._meta.verbose_name_plural)) if self.model else ""

    @property
    def has_record_in_each_row(self) -> bool:
        """As contacts have, whose code is their school's."""
        return len(self.repeating) == len(self.table.columns) - 1


# A file's entries by kind, in the order in which the kinds depend on each other.
Sheets = Sequence[tuple[SheetKind, list[Entry]]]
