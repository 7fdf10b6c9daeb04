"""Lets an export be imported later without undoing what colleagues have changed since.

Each exported row ends in a stamp: a digest of each value that it had. An import then tells the
cells that were edited in the file from those that are only old. Nothing is kept on the server,
so a stamp never expires, and it survives sorting, either language and saving as CSV.
"""

import base64
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

from django.utils.translation import gettext as _

from portal.sheets import cells
from portal.sheets.export import as_in_csv
from portal.sheets.kind import ImportResult, SheetKind, Sheets, as_shown
from portal.sheets.records import Index, named_in
from portal.sheets.remarks import Place, Remarks
from portal.sheets.table import STAMP, Entry

Cells = Mapping[str, object]

# A letter comes first, so that no spreadsheet takes a stamp for a number.
_FORMAT = "k"
# An edit goes unseen once in 2^30.
_KEY_LETTERS, _DIGEST_LETTERS = 3, 6
_PARTS = "parts"  # All of a record's repeating cells: a contract's fees, or a loop's schools.


def stamped(kind: SheetKind, rows: Iterable[Cells]) -> Iterator[Cells]:
    """A record's rows must follow one another."""
    for group in _by_record(kind, rows):
        values = _compared(kind, _read_back(kind, group))
        # The code comes last, so a stamp that is cut short belongs to no record.
        names = sorted(values, key=lambda name: name == "code")
        digests = ((key_of(name), _digest(values[name])) for name in names)
        stamp = _FORMAT + "".join(key + digest for key, digest in digests if digest)
        yield from ({**row, STAMP.field: stamp} for row in group)


def unless_moving_in(sheets: Sheets) -> Sheets:
    """Where its kind has no record yet, an export is from elsewhere, and all of it is new."""

    def unstamped(entry: Entry) -> Entry:
        return replace(entry, stamp="", further=[unstamped(row) for row in entry.further])

    def is_moving_in(kind: SheetKind, entries: list[Entry]) -> bool:
        is_export = any(entry.stamp for entry in entries)
        return bool(is_export and kind.model and not kind.model._default_manager.exists())

    return [
        (kind, list(map(unstamped, entries)) if is_moving_in(kind, entries) else entries)
        for kind, entries in sheets
    ]


def brought_up_to_date(kind: SheetKind, entries: list[Entry], outcome: ImportResult) -> list[Entry]:
    """The entries with today's values in the cells that nobody edited. Call it under the lock."""
    exported = [entry for entry in entries if entry.stamp]
    if not (exported and kind.is_stamped and kind.model) or kind.has_record_in_each_row:
        return entries
    records = kind.model._default_manager.all()
    named = records.filter(pk__in=Index(records, named_in(exported, "code")).ids())
    stored = {
        cells.tidy(str(group[0]["code"])): group for group in _by_record(kind, kind.rows(named))
    }
    current = (merged(kind, entry, stored.get(entry.values["code"]), outcome) for entry in entries)
    return [entry for entry in current if entry]


def merged(
    kind: SheetKind, entry: Entry, stored: list[Cells] | None, remarks: Remarks
) -> Entry | None:
    """`stored` are the record's rows as an export would write them now, if there is one.

    The result keeps its stamp only if that is the record's own. None means that it is skipped.
    """
    if not (entry.stamp and entry.is_whole):
        return entry
    is_as_exported, in_file = _comparer(entry.stamp), _compared(kind, entry)
    if stored is None:
        if has_gone(kind, entry, remarks):
            return None
        if not kind.has_record_in_each_row:
            copied = _(
                "This row was exported with another code, so it adds a second record. To change "
                "a code, use the record's page."
            )
            remarks.warn(copied, entry.place_of("code"))
        return replace(entry, stamp="")
    if not is_as_exported("code", in_file):
        foreign = _("The stamp is another row's, so every cell replaces what Keiji has.")
        remarks.warn(foreign, replace(entry.place, column=STAMP.heading))
        return replace(entry, stamp="")
    today = _read_back(kind, stored)
    in_keiji = _compared(kind, today)
    for name in in_file:
        if is_as_exported(name, in_keiji) or _digest(in_file[name]) == _digest(in_keiji[name]):
            continue
        fields = kind.repeating if name == _PARTS else (name,)
        place, words = entry.place_of(fields[0]), {"value": _shown(stored, fields)}
        if is_as_exported(name, in_file):
            kept = _("This was changed in Keiji after the export, and stays “%(value)s”.")
            remarks.warn(kept % words, place)
        else:
            conflict = _(
                "You changed this, and after the export it was also changed in Keiji, to "
                "“%(value)s”. Write that here to keep it. To keep yours, export again and "
                "repeat the edit."
            )
            remarks.error(conflict % words, place)
        entry = _with_values_of(today, entry, fields, all_rows=name == _PARTS)
    return entry


def has_gone(kind: SheetKind, unknown: Entry, remarks: Remarks) -> bool:
    """Whether the row is an exported record's. One that was copied has a stamp but other values."""
    is_as_exported = _comparer(unknown.stamp)
    identity = _compared(kind, unknown) if kind.has_record_in_each_row else ["code"]
    if not all(is_as_exported(name, unknown.values) for name in identity):
        return False
    gone = _(
        "This is not in Keiji now, so it is skipped: it may have been deleted or renamed since "
        "the export. To add it, empty its stamp."
    )
    remarks.warn(gone, unknown.place)
    return True


def _with_values_of(today: Entry, entry: Entry, fields: Iterable[str], *, all_rows: bool) -> Entry:
    first, *further = (
        replace(entry, further=[], values=entry.values | {n: row.values[n] for n in fields})
        for row in (today.rows if all_rows else [today])
    )
    return replace(first, further=further if all_rows else entry.further)


def _by_record(kind: SheetKind, rows: Iterable[Cells]) -> Iterator[list[Cells]]:
    if kind.has_record_in_each_row:
        return ([row] for row in rows)
    return (list(group) for _code, group in groupby(rows, key=lambda row: row["code"]))


def _read_back(kind: SheetKind, rows: list[Cells]) -> Entry:
    """What an import would make of a record's exported rows."""
    first, *further = (Entry(place=Place(), values={}, headings={}) for _row in rows)
    first.further = further
    for entry, row in zip(first.rows, rows, strict=True):
        for column in kind.table.columns:
            if entry is first or column.field in kind.repeating:
                cell = as_in_csv(row[column.field])
                try:
                    entry.values[column.field] = column.read("" if cell is None else str(cell))
                except cells.BadCellError:  # Stored before the rule, and refused unless corrected.
                    entry.values[column.field] = row[column.field]
    kind.check(first, Remarks())
    return first


def _compared(kind: SheetKind, entry: Entry) -> dict[str, Any]:
    repeating = () if kind.has_record_in_each_row else kind.repeating
    apart = {*repeating, *(column.field for column in kind.table.columns if column.is_made)}
    values = {name: value for name, value in entry.values.items() if name not in apart}
    if repeating and all(name in entry.values for name in repeating):
        parts = {" ".join(part) for row in entry.rows for part in _parts_in(row, repeating)}
        values[_PARTS] = "\n".join(sorted(parts))
    return values


def _parts_in(row: Entry, fields: tuple[str, ...]) -> list[list[str]]:
    """Several in one cell are the same as a row for each."""
    first = row.values[fields[0]]
    if isinstance(first, tuple):
        return [[each] for each in first]
    return [] if first is None else [[str(row.values[name]) for name in fields]]


def _shown(rows: list[Cells], fields: Iterable[str]) -> str:
    texts = (" ".join(filter(None, (as_shown(name, row[name]) for name in fields))) for row in rows)
    return " / ".join(dict.fromkeys(texts)) or _("(empty)")


def _comparer(stamp: str) -> Callable[[str, Cells], bool]:
    """Tells whether a field has, among some values, the one that it was exported with."""
    body, step = stamp.removeprefix(_FORMAT), _KEY_LETTERS + _DIGEST_LETTERS
    tokens = (body[start : start + step] for start in range(0, len(body), step))
    exported = {token[:_KEY_LETTERS]: token[_KEY_LETTERS:] for token in tokens}
    return lambda name, values: exported.get(key_of(name), "") == _digest(values[name])


def _digest(value: object) -> str:
    """Nothing for an empty cell, which keeps a stamp short."""
    if value is None or value is False or value in ("", ()):
        return ""
    return _letters(" ".join(sorted(value)) if isinstance(value, tuple) else str(value))


@cache
def key_of(field: str) -> str:
    """By name and not by position, so that a stamp outlives a new column."""
    return _letters(field)[:_KEY_LETTERS]


def _letters(text: str) -> str:
    digest = hashlib.sha256(text.encode()).digest()[:5]
    return base64.b32encode(digest).decode().lower()[:_DIGEST_LETTERS]
