"""Turns a CSV file or a workbook into rows of text. The content says which it is, not the name."""

import csv
import io
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import IO, NamedTuple

from django.utils.translation import gettext as _

from portal.sheets import files, workbook
from portal.sheets.remarks import Place, UnreadableSheetError
from portal.sheets.workbook import Layout, Merge

HEADER_WITHIN_ROWS = 50
# In the order tried. Text that is valid UTF-8 is often valid cp932 too, but seldom the reverse.
_ENCODINGS = ("utf-8", "cp932")
_BY_THEIR_MARK = ("utf-16le", "utf-16be")

CountHeadings = Callable[[list[str]], int]


class Row(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, position: int) -> str:
        """Programs often leave out the empty cells at the end of a row."""
        return self.cells[position] if position < len(self.cells) else ""


@dataclass(kw_only=True)
class Worksheet:
    name: str
    rows: list[Row]  # Without the empty ones.
    may_be_cut_short: bool = False
    layout: Layout = field(default_factory=Layout)

    def unmerged(self, columns: Callable[[Merge], Iterable[int]]) -> "Worksheet":
        """With each merged cell's text in those of its `columns`, in all the rows that it spans."""
        if not self.layout.merged:
            return self
        rows = [Row(number, list(cells)) for number, cells in self.rows]
        numbers, filled = [row.number for row in rows], 0
        for merge in self.layout.merged:
            first, end = (bisect_left(numbers, at) for at in (merge.rows.start, merge.rows.stop))
            if first == end or numbers[first] != merge.rows.start:
                continue
            text, positions = rows[first].cell(merge.columns.start), list(columns(merge))
            filled += (end - first) * (len(positions) or 1)
            files.check_extent(rows=0, cells=filled)
            for row in rows[first:end]:
                for at in positions:
                    row.cells[at : at + 1] = [text] if at < len(row.cells) else []
        return replace(self, rows=rows)


def read_worksheets(file: IO[bytes], *, count_headings: CountHeadings) -> list[Worksheet]:
    """`count_headings` tells how many headings a row holds, which gives away a CSV's separator."""
    content = file.read(files.MAX_BYTES + 1)
    files.check_bytes(len(content))
    if is_workbook(content):
        worksheets = _collect(workbook.visible_tabs(content))
    else:
        worksheets = _read_text(decode(content), count_headings)
    if not worksheets:
        raise UnreadableSheetError(_("The file is empty."))
    if len(worksheets) == 1:
        worksheets[0].name = ""
    return worksheets


def is_workbook(content: bytes) -> bool:
    return content.startswith((workbook.ZIP, workbook.COMPOUND_DOCUMENT))


def _collect(sources: Iterable[tuple[str, Iterable[list[str]], Layout]]) -> list[Worksheet]:
    worksheets = []
    row_count = cell_count = 0
    for name, records, layout in sources:
        rows = []
        for number, cells in enumerate(records, start=1):
            cell_count += len(cells) or 1
            if "".join(cells).strip():
                row_count += 1
                rows.append(Row(number, cells))
            files.check_extent(rows=row_count, cells=cell_count)
        if rows:
            worksheets.append(Worksheet(name=name, rows=rows, layout=layout))
    return worksheets


def decode(content: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    if not content:
        return ""
    found = UnicodeDammit(content, user_encodings=list(_ENCODINGS))
    is_known = found.original_encoding in (*_ENCODINGS, *_BY_THEIR_MARK)
    if not is_known or found.contains_replacement_characters:
        raise UnreadableSheetError(
            _("The file is neither xlsx nor text in UTF-8, Shift JIS (cp932) or UTF-16.")
        )
    return found.unicode_markup or ""


def _read_text(text: str, count_headings: CountHeadings) -> list[Worksheet]:
    def most_headings(separator: str) -> int:
        # Line by line, so that a quote which only another separator explains cannot stop it.
        top = islice(filter(str.strip, io.StringIO(text[:65_536], None)), 4 * HEADER_WITHIN_ROWS)
        return max(
            (count_headings(line.replace('"', "").split(separator)) for line in top), default=0
        )

    separator = max(",\t;", key=most_headings)
    # Before parsing: one row is built whole, and millions of empty ones take long to walk.
    line_breaks = max(text.count("\n"), text.count("\r"))
    files.check_extent(rows=0, cells=text.count(separator) + line_breaks)
    worksheets = _collect([("", _records(text, separator=separator), Layout())])
    for worksheet in worksheets:
        worksheet.may_be_cut_short = not text.endswith(("\n", "\r"))
    return worksheets


def _records(text: str, *, separator: str) -> Iterator[list[str]]:
    # Strict, because otherwise one unclosed quote swallows every row below it without a word.
    records = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in records:
            yield cells
            number += 1
    except csv.Error as error:
        raise UnreadableSheetError(
            _(
                "The row cannot be split into cells: a quotation mark is unclosed or out of "
                "place, a cell is far too long, or the file is not CSV (%(detail)s)."
            )
            % {"detail": error},
            Place(row=number),
        ) from error
