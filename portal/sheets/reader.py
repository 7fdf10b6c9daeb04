"""Turns a CSV or xlsx file into rows of text. The content says which it is, not the name."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, NamedTuple

from django.utils.translation import gettext as _

from portal.sheets import files, workbook
from portal.sheets.remarks import Place, UnreadableSheetError

HEADER_WITHIN_ROWS = 50
_ZIP = b"PK\x03\x04"
_COMPOUND_DOCUMENT = b"\xd0\xcf\x11\xe0"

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


def read_worksheets(file: IO[bytes], *, count_headings: CountHeadings) -> list[Worksheet]:
    """`count_headings` tells how many headings a row holds, which gives away a CSV's separator."""
    content = file.read(files.MAX_BYTES + 1)
    files.check_bytes(len(content))
    if content.startswith(_COMPOUND_DOCUMENT):
        raise UnreadableSheetError(
            _("This is an old .xls workbook, or one with a password. Save it as plain xlsx or CSV.")
        )
    if content.startswith(_ZIP):
        worksheets = _collect(workbook.read(content))
    else:
        worksheets = _read_text(decode(content), count_headings)
    if not worksheets:
        raise UnreadableSheetError(_("The file is empty."))
    if len(worksheets) == 1:
        worksheets[0].name = ""
    return worksheets


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _COMPOUND_DOCUMENT))


def _collect(sources: Iterable[tuple[str, Iterable[list[str]]]]) -> list[Worksheet]:
    worksheets = []
    row_count = cell_count = 0
    for name, records in sources:
        rows = []
        for number, cells in enumerate(records, start=1):
            cell_count += len(cells) or 1
            if "".join(cells).strip():
                row_count += 1
                rows.append(Row(number, cells))
            files.check_extent(rows=row_count, cells=cell_count)
        if rows:
            worksheets.append(Worksheet(name=name, rows=rows))
    return worksheets


def decode(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # The default threshold takes a short Japanese sheet, or a bank's half-width kana, for noise.
    text = from_bytes(content, cp_isolation=["utf_8", "cp932", "utf_16"], threshold=100).best()
    if text is None:
        raise UnreadableSheetError(
            _("The file is neither xlsx nor text in UTF-8, Shift JIS (cp932) or UTF-16.")
        )
    return str(text)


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
    worksheets = _collect([("", _records(text, separator=separator))])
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
