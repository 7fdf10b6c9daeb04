"""Reads an xlsx workbook's cells as the text that a CSV of it would hold."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from portal.sheets import files
from portal.sheets.cells import FORMULA_LIKE, UNCALCULATED
from portal.sheets.remarks import UnreadableSheetError

if TYPE_CHECKING:
    import openpyxl


def read(content: bytes) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """The name and the rows of each visible worksheet."""
    with _reporting_damage():
        _check_package(content)
        book = _open(content, results=False)
        # A workbook opens with either its formulas or their results, and few have formulas.
        with_results = cache(partial(_open, content, results=True))
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                yield sheet.title, _rows(sheet, with_results)


def _check_package(content: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        # zipfile never unpacks more than a part declares.
        files.check_unpacked_bytes(sum(part.file_size for part in package.infolist()))
        for name in package.namelist():
            if name.startswith("xl/worksheets/"):
                files.check_extent(rows=_rows_at_least(package, name))


def _rows_at_least(package: zipfile.ZipFile, name: str) -> int:
    """A count in a fraction of a second, where parsing up to the limit takes half a minute."""
    count = 0
    with package.open(name) as part:
        while block := part.read(files.MEGABYTE):
            count += sum(b"</v>" in row or b"</is>" in row for row in block.split(b"</row>")[:-1])
    return count


def _open(content: bytes, *, results: bool) -> "openpyxl.Workbook":
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # They are about styles, which we do not read.
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=results)


def _rows(sheet: Any, with_results: Any) -> Iterator[list[str]]:
    with _reporting_damage():
        for number, cells in enumerate(_all_rows(sheet), start=1):
            if any(cell.data_type == "f" for cell in cells):
                yield from _calculated_rows(sheet, with_results()[sheet.title], first=number)
                return
            yield [_cell_text(cell) for cell in cells]


def _calculated_rows(formulas: Any, results: Any, *, first: int) -> Iterator[list[str]]:
    for pair in zip(_all_rows(formulas, first), _all_rows(results, first), strict=True):
        yield [
            UNCALCULATED if _lacks_result(written, result) else _cell_text(result)
            for written, result in zip(*pair, strict=True)
        ]


def _lacks_result(written: Any, result: Any) -> bool:
    return written.data_type == "f" and result.value is None and result.data_type != "str"


def _all_rows(sheet: Any, first: int = 1) -> Any:
    sheet.reset_dimensions()  # Some programs declare too small an area, which would hide rows.
    return sheet.iter_rows(min_row=first)


def _cell_text(cell: Any) -> str:
    """A workbook keeps the apostrophe that marks text in the cell's style."""
    text = _text(cell.value)
    marked = cell.data_type == "s" and FORMULA_LIKE.match(text) and cell.style_array.quotePrefix
    return f"'{text}" if marked else text


def _text(value: object) -> str:
    from openpyxl.utils.escape import unescape

    match value:
        case None:
            return ""
        case str():
            return unescape(value)
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time.min:
            return value.date().isoformat()
    return str(value)


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except UnreadableSheetError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged part.
        raise UnreadableSheetError(
            _("The file is damaged, or is not an xlsx workbook (%(detail)s). Save it again.")
            % {"detail": error}
        ) from error
