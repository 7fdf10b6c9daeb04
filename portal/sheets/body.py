"""Tells a worksheet's records from its titles and totals, and says what lies hidden among them."""

import re
from collections.abc import Iterable
from dataclasses import replace

from django.utils.translation import gettext as _

from portal.console.display import name_some
from portal.sheets import cells
from portal.sheets.reader import Row, Worksheet
from portal.sheets.remarks import Place, Remarks

_TOTAL = re.compile(r"(.*(合計|小計|総計|集計)|(.* )?計)(金?額)?[ :]*(\(.*\)|[0-9]+.)?")
_ENGLISH_TOTAL = re.compile(r"(grand |sub-? ?)?totals?:?|sum", re.IGNORECASE)
_FIGURE = re.compile(r"[\W0-9円件社校秒人行]*")


def records_under(
    header: Row, worksheet: Worksheet, remarks: Remarks, *, code_at: int
) -> list[Row]:
    """Without totals, and without the titles and headers that joining two files repeats."""
    top = {_outline(row) for row in worksheet.rows if row.number <= header.number}
    first_cells = {outline[0] for outline in top}
    body = []
    for row in worksheet.rows:
        if cells.tidy(row.cells[0]) in first_cells and _outline(row) in top:
            continue
        if _is_total(row, code_at=code_at):
            place = Place(worksheet=worksheet.name, row=row.number)
            remarks.warn(_("This row is a total, so it is skipped."), place)
        else:
            body.append(row)
    _check_shape(worksheet, header, body, remarks)
    return body


def _outline(row: Row) -> tuple[str, ...]:
    return tuple(map(cells.tidy, row.cells))


def _is_total(row: Row, *, code_at: int) -> bool:
    """No code is 合計, but one may be TOTAL. So that word needs only figures after it."""
    at, cell = next((at, cell) for at, cell in enumerate(row.cells) if cell.strip())
    label = re.sub(r"(?<=[合小総]) |[【】]", "", cells.tidy(cell[:100]))
    is_japanese = bool(_TOTAL.fullmatch(label))
    if not (is_japanese or _ENGLISH_TOTAL.fullmatch(label)):
        return False
    rest = (cells.tidy(each) for each in row.cells[at + 1 :] if each != cells.UNCALCULATED)
    return (is_japanese and at == code_at) or all(map(_FIGURE.fullmatch, rest))


def say_hidden(
    worksheet: Worksheet,
    header: Row,
    body: list[Row],
    positions: Iterable[int],
    remarks: Remarks,
) -> None:
    layout, place = worksheet.layout, Place(worksheet=worksheet.name)
    if rows := [row.number for row in body if row.number in layout.hidden_rows]:
        warning = _(
            "Hidden or filtered rows are imported too: %(rows)s. Show them, and check that they "
            "are meant."
        )
        remarks.warn(warning % {"rows": name_some(rows)}, replace(place, row=rows[0]))
    for at in positions:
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
                Place(worksheet=worksheet.name, row=row.number, column=letter(stray[0])),
            )
    short = [row for row in body if len(row.cells) < width]
    if worksheet.may_be_cut_short and len(body) > 1 and short == body[-1:]:
        remarks.error(
            _("The file stops in the middle of this row. Download or save it again."),
            Place(row=body[-1].number),
        )


def letter(position: int) -> str:
    from openpyxl.utils import get_column_letter

    last_with_letters = 18_277
    return get_column_letter(position + 1) if position <= last_with_letters else str(position + 1)
