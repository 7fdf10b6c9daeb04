"""What each kind of sheet provides, and what importing one comes to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from portal.models import User
from portal.sheets.remarks import Remarks
from portal.sheets.table import Entry, Table


@dataclass(frozen=True, kw_only=True)
class Change:
    code: str
    column: str
    old: Any
    new: Any


@dataclass
class Outcome(Remarks):
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    changes: list[Change] = field(default_factory=list)  # To records that were already there.


class SaveChunk(Protocol):
    def __call__(self, entries: list[Entry], outcome: Outcome, *, by: User | None) -> None: ...


@dataclass(frozen=True, kw_only=True)
class SheetKind:
    table: Table  # Its `code` column is what rows are matched on.
    # Checks and mends what takes more than one cell to judge. It runs before the sales lock.
    check: Callable[[Entry, Remarks], None]
    # Runs under the lock, and makes the same number of queries for a chunk of any length.
    save: SaveChunk
