"""What each kind of sheet provides, and what importing one comes to."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.models import User
from portal.sales.takedowns import Takedown
from portal.sheets.remarks import Remarks
from portal.sheets.table import Entry, Table


@dataclass(frozen=True, kw_only=True)
class Change:
    code: str
    column: str
    old: Any
    new: Any

    @property
    def before(self) -> str:
        return _shown(self.old)

    @property
    def after(self) -> str:
        return _shown(self.new)


def _shown(value: object) -> str:
    return _("(empty)") if value in (None, "") else str(value)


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
    # The records as rows of values by field, which `save` would find unchanged.
    rows: Callable[[QuerySet[Any]], Iterable[Mapping[str, object]]]
    permissions: tuple[str, ...]
    # The fields in which rows of one code may differ: a loop has a row for each of its schools.
    repeating: tuple[str, ...] = ()
    # Its rows name other records, so `save` has errors of its own to add to those of the cells.
    refers: bool = False
