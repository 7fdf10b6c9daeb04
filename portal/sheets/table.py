"""Finds a sheet's header, and reads the rows under it into values, column by column."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from portal.console.display import name_some
from portal.sheets import cells
from portal.sheets.reader import HEADER_WITHIN_ROWS, Row, Worksheet, read_worksheets
from portal.sheets.remarks import Place, Remarks, UnreadableSheetError
from portal.sheets.workbook import Merge

_TOTAL = re.compile(
    r"(.*(合計|小計|総計)|(.* )?計|(grand |sub-? ?)?totals?|sum)(金?額)?[ :]*(\(.*\))?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"(?:[\W0-9]|円|件|社|校|秒|人|行)*")


@dataclass(frozen=True, kw_only=True)
class Column:
    field: str
    headings: tuple[str, ...]  # The usual Japanese one, the usual English one, then any others.
    parse: Callable[[str], Any] = str
    required: bool = False
    empty: Any = ""  # What an empty cell means.
    max_length: int | None = None
    keeps_lines: bool = False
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
                say_skipped(worksheet, remarks)
        return entries

    def count_headings(self, row: list[str]) -> int:
        return len({cells.key(cell) for cell in row} & self._by_key.keys())

    def fit(self, worksheet: Worksheet) -> tuple[int, bool]:
        """How many of its headings are this table's, and whether the required ones are there."""
        header = self._find_header(worksheet.unmerged(_first_column))
        keys = {cells.key(cell) for cell in header.cells} if header else set()
        found = {self._by_key[key] for key in keys & self._by_key.keys()}
        is_complete = all(column in found for column in self.columns if column.required)
        return len(found - {STAMP}) + len(keys & self._unused), is_complete

    def _find_header(self, worksheet: Worksheet) -> Row | None:
        best = max(
            worksheet.rows[:HEADER_WITHIN_ROWS], key=lambda row: self.count_headings(row.cells)
        )
        return best if self.count_headings(best.cells) else None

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
        worksheet = worksheet.unmerged(lambda merge: _across(merge, header, positions))
        body = _without_totals(worksheet, _body(worksheet, header), remarks)
        _say_hidden(worksheet, header, body, positions, remarks)
        _check_shape(worksheet, header, body, remarks)
        _check_titles(worksheet, header, positions, remarks)
        for row in body:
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
                    % {"letter": _letter(positions[column])},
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


def say_skipped(worksheet: Worksheet, remarks: Remarks) -> None:
    remarks.warn(_("It has no header, so it was skipped."), Place(worksheet=worksheet.name))


def _first_column(merge: Merge) -> range:
    return merge.columns[:1]


def _across(merge: Merge, header: Row, positions: dict[Column, int]) -> list[int]:
    """A cell that lies under two headings gives both, unless it is a title between the rows."""
    under = {column: at for column, at in positions.items() if at in merge.columns}
    is_title = merge.rows.start <= header.number or any(each.field == "code" for each in under)
    return [] if is_title else list(under.values())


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


def _without_totals(worksheet: Worksheet, body: list[Row], remarks: Remarks) -> list[Row]:
    """A total has its word and then only figures, so a company called Total is still a record."""
    kept = []
    for row in body:
        texts = (cells.tidy(cell) for cell in row.cells if cell.strip())
        label = next(texts)
        if (
            len(label) < 100
            and _TOTAL.fullmatch(re.sub(r"(?<=[合小総]) |[【】]", "", label))
            and all(
                text in (label, cells.UNCALCULATED) or _FIGURE.fullmatch(text) for text in texts
            )
        ):
            place = Place(worksheet=worksheet.name, row=row.number)
            remarks.warn(_("This row is a total, so it is skipped."), place)
        else:
            kept.append(row)
    return kept


def _say_hidden(
    worksheet: Worksheet,
    header: Row,
    body: list[Row],
    positions: dict[Column, int],
    remarks: Remarks,
) -> None:
    layout, place = worksheet.layout, Place(worksheet=worksheet.name)
    if rows := [row.number for row in body if row.number in layout.hidden_rows]:
        warning = _(
            "Hidden or filtered rows are imported too: %(rows)s. Delete any that must not be."
        )
        remarks.warn(warning % {"rows": name_some(rows)}, replace(place, row=rows[0]))
    for at in positions.values():
        if any(at in hidden for hidden in layout.hidden_columns):
            here = replace(place, column=cells.tidy(header.cells[at]))
            remarks.warn(_("This column is hidden, and is imported too."), here)
    if layout.may_hide_more:
        warning = _(
            "Any hidden rows are imported too, and number formats are not applied. Save this "
            "old .xls workbook as xlsx to have them checked."
        )
        remarks.warn(warning, place)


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
        is_upper_header = any(row.cell(at) == header.cell(at) for _column, at in required)
        if values and not is_upper_header:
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
