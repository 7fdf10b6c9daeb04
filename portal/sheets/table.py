"""Finds a sheet's header, and reads the rows under it into values, column by column."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from portal.sheets import cells
from portal.sheets.reader import HEADER_WITHIN_ROWS, Row, Worksheet, read_worksheets
from portal.sheets.remarks import Place, Remarks, UnreadableSheetError


@dataclass(frozen=True, kw_only=True)
class Column:
    field: str
    headings: tuple[str, ...]  # The usual Japanese one, the usual English one, then any others.
    parse: Callable[[str], Any] = str
    required: bool = False
    empty: Any = ""  # What an empty cell means.
    max_length: int | None = None
    keeps_lines: bool = False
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


@dataclass(kw_only=True, slots=True)
class Entry:
    """One row's values by field. A column that the sheet lacks, or a bad cell, gives none."""

    place: Place
    values: dict[str, Any]
    headings: dict[str, str]
    further: list["Entry"] = field(default_factory=list)  # Later rows of its code.

    @property
    def rows(self) -> list["Entry"]:
        return [self, *self.further]

    @property
    def is_whole(self) -> bool:
        return all(len(row.values) == len(row.headings) for row in self.rows)

    def place_of(self, field: str) -> Place:
        return replace(self.place, column=self.headings.get(field, ""))


class Table:
    def __init__(self, columns: Sequence[Column], *, unused: Sequence[str] = ()) -> None:
        """`unused` are headings that are expected, so that skipping them needs no warning."""
        self.columns = columns
        self._by_key = {cells.key(name): column for column in columns for name in column.headings}
        self._unused = {cells.key(name) for name in unused}

    def heading_of(self, field: str) -> str:
        return next(column.heading for column in self.columns if column.field == field)

    def read(self, file: IO[bytes], remarks: Remarks) -> list[Entry]:
        worksheets = read_worksheets(file, count_headings=self._count_headings)
        headers = [self._find_header(worksheet) for worksheet in worksheets]
        if not any(headers):
            raise UnreadableSheetError(self._no_header())
        entries: list[Entry] = []
        for worksheet, header in zip(worksheets, headers, strict=True):
            if header:
                entries += self._read_worksheet(worksheet, header, remarks)
            else:
                remarks.warn(
                    _("It has no header, so it was skipped."), Place(worksheet=worksheet.name)
                )
        if not entries and not remarks.errors:
            raise UnreadableSheetError(_("There are no rows under the header."))
        return entries

    def _count_headings(self, row: list[str]) -> int:
        return len({cells.key(cell) for cell in row} & self._by_key.keys())

    def _find_header(self, worksheet: Worksheet) -> Row | None:
        best = max(
            worksheet.rows[:HEADER_WITHIN_ROWS], key=lambda row: self._count_headings(row.cells)
        )
        return best if self._count_headings(best.cells) else None

    def _no_header(self) -> str:
        return _("No header was found in the first %(rows)d rows. It needs %(columns)s.") % {
            "rows": HEADER_WITHIN_ROWS,
            "columns": ", ".join(_named(column) for column in self.columns if column.required),
        }

    def _read_worksheet(
        self, worksheet: Worksheet, header: Row, remarks: Remarks
    ) -> Iterator[Entry]:
        positions = self._match(header, Place(worksheet=worksheet.name, row=header.number), remarks)
        headings = {column.field: cells.tidy(header.cells[at]) for column, at in positions.items()}
        body = _body(worksheet, header)
        _check_shape(worksheet, header, body, remarks)
        _check_titles(worksheet, header, positions, remarks)
        for row in body:
            place = Place(worksheet=worksheet.name, row=row.number)
            entry = Entry(place=place, values={}, headings=headings)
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
                    % {"letter": _letter(positions[column])},
                    here,
                )
        for column in self.columns:
            if column.required and column not in positions:
                remarks.error(
                    _("The column %(name)s is missing.") % {"name": _named(column)}, place
                )
        return positions


def _body(worksheet: Worksheet, header: Row) -> list[Row]:
    """The rows under the header, less the titles and headers that joining two files repeats."""
    start = worksheet.rows.index(header) + 1
    top = {_outline(row) for row in worksheet.rows[:start]}
    first_cells = {outline[0] for outline in top}
    return [
        row
        for row in worksheet.rows[start:]
        if cells.tidy(row.cells[0]) not in first_cells or _outline(row) not in top
    ]


def _outline(row: Row) -> tuple[str, ...]:
    return tuple(map(cells.tidy, row.cells))


def _check_shape(worksheet: Worksheet, header: Row, body: list[Row], remarks: Remarks) -> None:
    """Catches cells that would otherwise be read as their neighbours, or as empty."""
    width = max(at for at, heading in enumerate(header.cells) if heading.strip()) + 1
    for row in body:
        if stray := [at for at in range(width, len(row.cells)) if row.cells[at].strip()]:
            remarks.error(
                _(
                    "This cell has no heading. Give its column one, or put quotation marks "
                    "round an earlier value that holds a separator."
                ),
                Place(worksheet=worksheet.name, row=row.number, column=_letter(stray[0])),
            )
    short = [row for row in body if len(row.cells) < width]
    if worksheet.may_be_cut_short and len(body) > 1 and short == body[-1:]:
        remarks.error(
            _("The file stops in the middle of this row. Download or save it again."),
            Place(row=body[-1].number),
        )


def _check_titles(
    worksheet: Worksheet, header: Row, positions: dict[Column, int], remarks: Remarks
) -> None:
    """Sorting a sheet can move its header down, and the rows above it must not pass for titles."""
    required = [(column, at) for column, at in positions.items() if column.required]
    for row in worksheet.rows[: worksheet.rows.index(header)]:
        try:
            values = [column.read(row.cell(at)) for column, at in required]
        except cells.BadCellError:
            continue
        if values:
            remarks.error(
                _("This looks like a record, but it is above the header. Move the header up."),
                Place(worksheet=worksheet.name, row=row.number),
            )


def _letter(position: int) -> str:
    from openpyxl.utils import get_column_letter

    last_with_letters = 18_277
    return get_column_letter(position + 1) if position <= last_with_letters else str(position + 1)


def _named(column: Column) -> str:
    return "“{}” ({})".format(*column.headings)
