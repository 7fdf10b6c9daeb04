"""Finds a sheet's header, and reads the rows under it into values, column by column."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile, zip_longest
from typing import IO, Any, NamedTuple

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from portal.sheets import body, cells
from portal.sheets.reader import HEADER_WITHIN_ROWS, Row, Worksheet, read_worksheets
from portal.sheets.remarks import Place, Remarks, UnreadableSheetError
from portal.sheets.workbook import Merge

_HEADER_ENDS_WITHIN_ROWS = HEADER_WITHIN_ROWS + 5


@dataclass(frozen=True, kw_only=True)
class Column:
    field: str
    headings: tuple[str, ...]  # The usual Japanese one, the usual English one, then any others.
    parse: Callable[[str], Any] = str
    required: bool = False
    empty: Any = ""  # What an empty cell means.
    max_length: int | None = None
    keeps_lines: bool = False
    is_sum: bool = False  # An amount that two records cannot both have by sharing a cell.
    is_made: bool = False  # By Keiji on saving, so a preview cannot know it.
    hint: Callable[[], str] = str  # What to write in it.

    @property
    def heading(self) -> str:
        return self.headings[0 if (get_language() or "").startswith("ja") else 1]

    @property
    def other_headings(self) -> list[str]:
        return [name for name in self.headings if name not in (self.heading, self.field)]

    def read(self, cell: str) -> Any:
        text = cells.content(cell)
        if self.keeps_lines:
            text = cells.in_lines(text, like=cell)
        if not text and self.required:
            raise cells.BadCellError(_("It cannot be empty."))
        if self.max_length and len(text) > self.max_length:
            raise cells.BadCellError(
                _("It has %(length)d characters, and the limit is %(limit)d.")
                % {"length": len(text), "limit": self.max_length}
            )
        return self.parse(text) if text else self.empty


# The last column of an export. `stamps` writes and reads it.
STAMP = Column(
    field="stamp",
    headings=("書き出し時の控え（変更しないでください）", "Export stamp (do not change)"),
)


@dataclass(kw_only=True, slots=True)
class Entry:
    """One row's values by field. A column that the sheet lacks, or a bad cell, gives none."""

    place: Place
    values: dict[str, Any]
    headings: dict[str, str]
    further: list["Entry"] = field(default_factory=list)  # Later rows of its code.
    stamp: str = ""

    @property
    def rows(self) -> list["Entry"]:
        return [self, *self.further]

    @property
    def is_whole(self) -> bool:
        return all(len(row.values) == len(row.headings) for row in self.rows)

    def place_of(self, field: str) -> Place:
        return replace(self.place, column=self.headings.get(field, ""))


class Fit(NamedTuple):
    """How many of a table's columns a worksheet has."""

    headings: int
    required: int
    missing: int  # Of the required ones.


class Table:
    def __init__(self, columns: Sequence[Column], *, unused: Sequence[str] = ()) -> None:
        """`unused` are headings that are expected, so that skipping them needs no warning."""
        self.columns = columns
        self._by_key = {
            cells.key(name): column for column in (*columns, STAMP) for name in column.headings
        }
        self._unused = {cells.key(name) for name in unused}

    def heading_of(self, field: str) -> str:
        return next(column.heading for column in self.columns if column.field == field)

    def read(self, file: IO[bytes], remarks: Remarks) -> list[Entry]:
        worksheets = read_worksheets(file, count_headings=self.count_headings)
        entries = self.entries_in(worksheets, remarks)
        if not entries and not remarks.errors:
            raise no_rows()
        return entries

    def entries_in(self, worksheets: list[Worksheet], remarks: Remarks) -> list[Entry]:
        worksheets = [worksheet.unmerged(_first_column) for worksheet in worksheets]
        headers = [self._find_header(worksheet) for worksheet in worksheets]
        if not any(headers):
            raise UnreadableSheetError(self._no_header())
        entries: list[Entry] = []
        for worksheet, header in zip(worksheets, headers, strict=True):
            if header:
                entries += self._read_worksheet(worksheet, header, remarks)
            else:
                skipped = _("It has no header, so it was skipped.")
                remarks.warn(skipped, Place(worksheet=worksheet.name))
        return entries

    def count_headings(self, row: list[str]) -> int:
        return len({cells.key(cell) for cell in row} & self._by_key.keys())

    def fit(self, worksheet: Worksheet) -> Fit:
        top = replace(worksheet, rows=worksheet.rows[:_HEADER_ENDS_WITHIN_ROWS])
        header = self._find_header(top.unmerged(_first_column))
        keys = {cells.key(cell) for cell in header.cells} if header else set()
        found = {self._by_key[key] for key in keys & self._by_key.keys()} - {STAMP}
        required = {column for column in self.columns if column.required}
        return Fit(
            headings=len(found) + len(keys & self._unused),
            required=len(required & found),
            missing=len(required - found),
        )

    def _find_header(self, worksheet: Worksheet) -> Row | None:
        best = max(
            worksheet.rows[:HEADER_WITHIN_ROWS], key=lambda row: self.count_headings(row.cells)
        )
        if not self.count_headings(best.cells):
            return None
        # Headings that are merged downwards make a header of several rows.
        spans = [
            merge.rows
            for merge in worksheet.layout.merged
            if best.number in merge.rows and self.count_headings([best.cell(merge.columns.start)])
        ]
        rows = [
            row
            for row in worksheet.rows[:_HEADER_ENDS_WITHIN_ROWS]
            if row is best or any(row.number in span for span in spans)
        ]
        stacks = zip_longest(*(row.cells for row in reversed(rows)), fillvalue="")
        return Row(rows[-1].number, [max(stack, key=self._as_heading) for stack in stacks])

    def _as_heading(self, cell: str) -> tuple[bool, bool]:
        return cells.key(cell) in self._by_key, bool(cell.strip())

    def _no_header(self) -> str:
        return _("No header was found in the first %(rows)d rows. It needs %(columns)s.") % {
            "rows": HEADER_WITHIN_ROWS,
            "columns": ", ".join(_named(column) for column in self.columns if column.required),
        }

    def _read_worksheet(
        self, worksheet: Worksheet, header: Row, remarks: Remarks
    ) -> Iterator[Entry]:
        positions = self._match(header, Place(worksheet=worksheet.name, row=header.number), remarks)
        stamp_at = positions.pop(STAMP, None)
        headings = {column.field: cells.tidy(header.cells[at]) for column, at in positions.items()}
        # No row is whole while a required column is missing.
        headings = {each.field: each.heading for each in self.columns if each.required} | headings
        _check_titles(worksheet, header, positions, remarks)
        code_at = next((at for column, at in positions.items() if column.field == "code"), 0)
        _check_sums(worksheet, positions, remarks, code_at=code_at)
        worksheet = worksheet.unmerged(lambda merge: _under(merge, positions).values())
        rows = body.records_under(header, worksheet, remarks, code_at=code_at)
        body.say_hidden(worksheet, header, rows, positions.values(), remarks)
        for row in rows:
            place = Place(worksheet=worksheet.name, row=row.number)
            entry = Entry(place=place, values={}, headings=headings)
            if stamp_at is not None:
                entry.stamp = cells.key(row.cell(stamp_at))
            for column, at in positions.items():
                try:
                    entry.values[column.field] = column.read(row.cell(at))
                except cells.BadCellError as error:
                    remarks.error(str(error), entry.place_of(column.field))
            yield entry

    def _match(self, header: Row, place: Place, remarks: Remarks) -> dict[Column, int]:
        positions: dict[Column, int] = {}
        for at, heading in enumerate(header.cells):
            key = cells.key(heading)
            here = replace(place, column=cells.tidy(heading))
            if (column := self._by_key.get(key)) is None:
                if key and key not in self._unused:
                    remarks.warn(_("This column is not imported."), here)
            elif positions.setdefault(column, at) != at:
                remarks.error(
                    _("Column %(letter)s already gives this. Remove one of the two.")
                    % {"letter": body.letter(positions[column])},
                    here,
                )
        for column in self.columns:
            if column.required and column not in positions:
                remarks.error(
                    _("The column %(name)s is missing.") % {"name": _named(column)}, place
                )
        return positions


def no_rows() -> UnreadableSheetError:
    return UnreadableSheetError(_("There are no rows under the header."))


def _first_column(merge: Merge) -> range:
    return merge.columns[:1]


def _under(merge: Merge, positions: dict[Column, int]) -> dict[Column, int]:
    """A cell that lies under two headings gives both, unless it is a title across the code."""
    under = {column: at for column, at in positions.items() if at in merge.columns}
    return {} if any(column.field == "code" for column in under) else under


def _check_sums(
    worksheet: Worksheet, positions: dict[Column, int], remarks: Remarks, *, code_at: int
) -> None:
    """A total that two records share is not the total of each."""
    rows = {row.number: row for row in worksheet.rows} if worksheet.layout.merged else {}
    for merge in worksheet.layout.merged:
        under = _under(merge, positions)
        sums = [column for column in under if column.is_sum]
        top = rows.get(merge.rows.start)
        if not (sums and top and re.search(r"\d", top.cell(merge.columns.start))):
            continue
        codes = {rows[number].cell(code_at) for number in merge.rows if number in rows}
        if len(under) > 1 or len(codes) > 1:
            remarks.error(
                _("This amount is merged over several cells. Unmerge it, and give each its own."),
                Place(worksheet=worksheet.name, row=top.number, column=sums[0].heading),
            )


def _check_titles(
    worksheet: Worksheet, header: Row, positions: dict[Column, int], remarks: Remarks
) -> None:
    """Sorting a sheet can move its header down, and the rows above it must not pass for titles."""
    required = [(column, at) for column, at in positions.items() if column.required]
    for row in takewhile(lambda row: row.number < header.number, worksheet.rows):
        try:
            values = [column.read(row.cell(at)) for column, at in required]
        except cells.BadCellError:
            continue
        is_upper_header = any(row.cell(at) == header.cell(at) for _column, at in required)
        if values and not is_upper_header:
            remarks.error(
                _("This looks like a record, but it is above the header. Move the header up."),
                Place(worksheet=worksheet.name, row=row.number),
            )


def _named(column: Column) -> str:
    return "“{}” ({})".format(*column.headings)
