"""Writes rows as xlsx, or as CSV that Japanese Excel opens. Text is never read as a formula."""

import codecs
import csv
import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import IO, Any

from django.http import FileResponse
from django.utils import timezone

from portal.sheets.cells import FORMULA_LIKE

CONTENT_TYPES = {
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "csv": "text/csv; charset=utf-8",
}
MAX_CELL_LENGTH = 32_767  # Excel's limits.
MAX_NAME_LENGTH = 31

# What XML cannot carry, and an underscore that Excel would take for the start of such an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_BANNED_IN_NAME = re.compile(r"[\\/*?:\[\]]")

Value = str | int | float | Decimal | date | None


@dataclass(frozen=True, kw_only=True)
class Sheet:
    name: str
    headings: Sequence[object]
    rows: Iterable[Sequence[object]]  # Read once, a row at a time.
    widths: Sequence[int] = ()  # In characters, from the first column on.


def download(sheets: Sequence[Sheet], *, name: str, extension: str) -> FileResponse:
    """The file is finished before it is sent, so a failed read is never a short download."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    {"xlsx": write_xlsx, "csv": write_csv}[extension](sheets, file)
    file.seek(0)
    return FileResponse(
        file,
        as_attachment=True,
        filename=f"{name}.{extension}",
        content_type=CONTENT_TYPES[extension],
    )


def write_csv(sheets: Sequence[Sheet], file: IO[bytes]) -> None:
    """Sheets follow one another, with an empty line between."""
    file.write(codecs.BOM_UTF8)  # Without it, Japanese Excel reads the file as Shift_JIS.
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    for index, sheet in enumerate(sheets):
        if index:
            writer.writerow(())
        writer.writerow(map(as_in_csv, sheet.headings))
        writer.writerows(map(as_in_csv, row) for row in sheet.rows)


def write_xlsx(sheets: Sequence[Sheet], file: IO[bytes]) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    for sheet in sheets:
        page = book.create_sheet(_BANNED_IN_NAME.sub(" ", sheet.name)[:MAX_NAME_LENGTH])
        page.freeze_panes = "A2"
        for number, width in enumerate(sheet.widths, start=1):
            page.column_dimensions[get_column_letter(number)].width = width
        headings = [_xlsx_cell(page, str(heading)) for heading in sheet.headings]
        for heading in headings:
            heading.font = Font(bold=True)
        page.append(headings)
        for row in sheet.rows:
            page.append([_xlsx_cell(page, value) for value in row])
    book.save(file)


def _plain(value: object) -> Value:
    if isinstance(value, datetime):  # A spreadsheet has no time zones.
        return timezone.localtime(value).replace(tzinfo=None, microsecond=0)
    if value is None or isinstance(value, int | float | Decimal | date):
        return value
    return str(value)


def as_in_csv(value: object) -> Value:
    plain = _plain(value)
    return f"'{plain}" if isinstance(plain, str) and FORMULA_LIKE.match(plain) else plain


def _xlsx_cell(page: Any, value: object) -> Any:
    from openpyxl.cell import WriteOnlyCell

    plain = _plain(value)
    if not isinstance(plain, str):
        return plain
    text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", plain)
    if len(text) > MAX_CELL_LENGTH:  # openpyxl would cut it with no sign.
        text = text[: MAX_CELL_LENGTH - 1] + "…"
    cell = WriteOnlyCell(page, text)
    cell.data_type = "s"  # openpyxl takes "=…" for a formula and "#N/A" for an error.
    if FORMULA_LIKE.match(text):
        cell.quotePrefix = True  # It stays text when someone edits the cell.
    return cell
