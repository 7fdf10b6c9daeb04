"""Reads the cells of an xlsx or xls workbook as the text that Excel shows in them."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from typing import TYPE_CHECKING, NamedTuple

from django.utils.translation import gettext as _

from portal.sheets import appearance, files
from portal.sheets.appearance import Appearance, Style
from portal.sheets.cells import FORMULA_LIKE, UNCALCULATED, to_excels_precision
from portal.sheets.remarks import UnreadableSheetError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

ZIP = b"PK\x03\x04"
COMPOUND_DOCUMENT = b"\xd0\xcf\x11\xe0"  # An xls workbook, or any with a password.


class Merge(NamedTuple):
    rows: range  # As a spreadsheet numbers them.
    columns: range  # From zero.


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a worksheet has beyond its cells."""

    merged: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    may_hide_more: bool = False  # An xls workbook does not tell.


class Tab(NamedTuple):
    name: str
    rows: list[list[str]]
    layout: Layout


def visible_tabs(content: bytes) -> Iterator[Tab]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with _reporting_damage():
        looks = _appearances(content) if content.startswith(ZIP) else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for each in book.sheets_metadata:
            if (each.typ, each.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
                sheet = book.get_sheet_by_name(each.name, load_merged_cells=True)
                yield _tab(sheet, looks.get(each.name))


def _appearances(content: bytes) -> dict[str, Appearance]:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        # zipfile never unpacks more than a part declares, and calamine would.
        files.check_unpacked_bytes(sum(part.file_size for part in package.infolist()))
        if appearance.WORKBOOK not in package.namelist():
            raise UnreadableSheetError(
                _("This is not an xlsx workbook. Save it as Excel Workbook (xlsx) or as CSV.")
            )
        if damaged := package.testzip():
            raise zipfile.BadZipFile(damaged)
        return appearance.of_visible_worksheets(package)


def _tab(sheet: "CalamineSheet", look: Appearance | None) -> Tab:
    last_row, last_column = sheet.end or (0, 0)
    files.check_extent(rows=0, cells=(last_row + 1) * (last_column + 1))
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cell if isinstance(cell, str) else _text(cell) for cell in row] for row in values]
    merged = [
        Merge(range(top + 1, bottom + 2), range(left, right + 1))
        for (top, left), (bottom, right) in sheet.merged_cell_ranges
    ]
    if look is None:
        return Tab(sheet.name, rows, Layout(merged=merged, may_hide_more=True))
    for (row, column), style in look.styles.items():
        if row <= last_row and column <= last_column and values and rows[row][column]:
            rows[row][column] = _styled(values[row][column], style)
    for row, column in look.formulas:
        rows += [[] for _missing in range(len(rows), row + 1)]
        rows[row] += [""] * (column + 1 - len(rows[row]))
        rows[row][column] = rows[row][column] or UNCALCULATED
    hidden = {row + 1 for row in look.hidden_rows}
    layout = Layout(merged=merged, hidden_rows=hidden, hidden_columns=look.hidden_columns)
    return Tab(sheet.name, rows, layout)


def _text(value: object) -> str:
    match value:
        case float():
            return f"{to_excels_precision(value):f}"
        case datetime() if value.time() == time.min:
            return value.date().isoformat()
    return str(getattr(value, "value", value))  # An error, such as #N/A, has its text there.


def _styled(value: object, style: Style) -> str:
    if isinstance(value, str):  # A CSV has the apostrophe in the text.
        return f"'{value}" if style.marks_text and FORMULA_LIKE.match(value) else value
    if type(value) not in (int, float) or style.decimals is None:
        return _text(value)
    shown = Decimal(_text(value)).scaleb(style.decimals).to_integral_value(ROUND_HALF_UP)
    if style.hides_zero and not shown:
        return ""
    text = f"{shown.scaleb(-style.decimals).normalize() + 0:f}"
    if shown >= 0 and len(text) <= style.padding.count("0"):
        digits = iter(text.zfill(style.padding.count("0")))
        text = re.sub("0", lambda _place: next(digits), style.padding)
    return f"{style.before}{text}{style.after}"


@contextmanager
def _reporting_damage() -> Iterator[None]:
    from python_calamine import PasswordError

    try:
        yield
    except UnreadableSheetError:
        raise
    except PasswordError as error:
        raise UnreadableSheetError(
            _("The workbook has a password. Save a copy without one, and choose that.")
        ) from error
    except Exception as error:  # Three libraries, and a dozen kinds of error between them.
        raise UnreadableSheetError(
            _("The file is damaged, or is not an Excel workbook. Save it again from Excel.")
        ) from error
