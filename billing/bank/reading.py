"""Reads a statement as the bank gives it. The content says what it is, not the name."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import IO

from django.utils.translation import gettext as _

from billing.bank import records
from billing.bank.layouts import LAYOUTS, Layout
from billing.bank.lines import Line, Statement, cut_short, from_lines, read_day, read_yen
from portal.sheets import cells, reader
from portal.sheets.reader import HEADER_WITHIN_ROWS, Row, Worksheet
from portal.sheets.remarks import Place, UnreadableSheetError

# Ten times the usual company has 17,000 deposits a year.
MOST_MEGABYTES, MOST_LINES = 5, 20_000

_DIRECTIONS = {
    **dict.fromkeys(("1", "受入", "入金", "入"), 1),
    **dict.fromkeys(("2", "払出", "出金", "支払", "出"), -1),
}
_CORRECTION = re.compile("取消|訂正|^19$")
_STATED_COUNT = re.compile(r"明細件数 ?: ?([0-9]{1,9})")


class UnknownLayoutError(UnreadableSheetError):
    """`rows` are its first ones, for a person to point at the columns."""

    def __init__(self, rows: Sequence[Row]) -> None:
        super().__init__(
            _(
                "Keiji does not know this layout. Import it once in the admin, and point at "
                "its columns."
            )
        )
        self.rows = rows


def read_statements(
    file: IO[bytes], *, today: date, learnt: Sequence[Layout] = ()
) -> list[Statement]:
    """One for each account or worksheet. Raises UnreadableSheetError."""
    content = file.read(MOST_MEGABYTES * 2**20 + 1)
    if len(content) > MOST_MEGABYTES * 2**20:
        raise _too_much()
    if not reader.is_workbook(content) and records.is_fixed_width(text := reader.decode(content)):
        return records.read_zengin(_within_limit(records.fixed_width_rows(text)), today=today)
    layouts = [*learnt, *LAYOUTS]
    # The separator that gives the most cells in a line, since not every statement has headings.
    worksheets = reader.read_worksheets(io.BytesIO(content), count_headings=len)
    _within_limit([row for worksheet in worksheets for row in worksheet.rows])
    found = [_read(worksheet, layouts, today=today) for worksheet in worksheets]
    if all(statements is None for statements in found):
        raise UnknownLayoutError(worksheets[0].rows[:HEADER_WITHIN_ROWS])
    return [statement for statements in found for statement in statements or ()]


def _within_limit(rows: list[Row]) -> list[Row]:
    if len(rows) > MOST_LINES:
        raise _too_much()
    return rows


def _too_much() -> UnreadableSheetError:
    message = _(
        "A statement holds up to %(size)d MB and %(lines)s lines. Download a shorter period."
    )
    return UnreadableSheetError(message % {"size": MOST_MEGABYTES, "lines": f"{MOST_LINES:,}"})


def _read(
    worksheet: Worksheet, layouts: Sequence[Layout], *, today: date
) -> list[Statement] | None:
    rows = [row for row in worksheet.rows if "".join(row.cells).strip("\x1a")]
    for at, row in enumerate(rows[:HEADER_WITHIN_ROWS]):
        if records.is_zengin_header(row.cells):
            return records.read_zengin(rows[at:], today=today)
        if records.is_bizstation_header(row.cells):
            return records.read_bizstation(rows[at:], today=today)
        keys = [cells.key(cell) for cell in row.cells]
        if layout := next(
            (each for each in layouts if set(each.columns.values()) <= set(keys)), None
        ):
            positions = {name: keys.index(key) for name, key in layout.columns.items()}
            body = [
                each
                for each in _with_days(worksheet, rows[at + 1 :], positions)
                if each.cells != row.cells
            ]
            lines = [line for each in body if (line := _line(each, positions, row, today=today))]
            stated = _STATED_COUNT.search(
                cells.tidy(" ".join(" ".join(r.cells) for r in rows[:at]))
            )
            is_last_short = bool(body) and len(body[-1].cells) <= max(positions.values())
            is_in_a_line = is_last_short and body[-1].cell(0).strip()[:1].isascii()
            if (stated and int(stated[1]) > len(body)) or (
                worksheet.may_be_cut_short and is_in_a_line
            ):
                raise cut_short()
            return [from_lines(layout.name, lines)] if lines else []
    return None


def _with_days(worksheet: Worksheet, rows: list[Row], positions: dict[str, int]) -> list[Row]:
    """A day may be merged over its lines. An amount that is merged is still paid only once."""
    days = {positions[name] for name in ("day", "month", "day_of_month") if name in positions}
    return replace(worksheet, rows=rows).unmerged(lambda merge: days & {merge.columns.start}).rows


def _line(row: Row, positions: dict[str, int], header: Row, *, today: date) -> Line | None:
    """None for a row that moves no money, such as a note, a total or a balance."""
    texts = {name: cells.tidy(row.cell(position)) for name, position in positions.items()}
    field = "deposit"
    try:
        has_date = re.search("[0-9]", texts["day"])
        amounts = [texts["deposit"], texts.get("withdrawal", "")]
        if not has_date and (
            not re.search("[0-9]", "".join(amounts)) or "計" in "".join(row.cells)
        ):
            return None
        texts = {name: cells.content(row.cell(position)) for name, position in positions.items()}
        if positions["payer"] == positions.get("withdrawal"):
            texts |= _payer_apart(texts)
        yen = came = read_yen(texts["deposit"]) or 0
        field = "withdrawal"
        yen -= (went := read_yen(texts.get("withdrawal", "")) or 0)
        if not yen:
            return None
        if "direction" in texts:
            field = "direction"
            yen *= _direction(texts["direction"])
        field = "day"
        day = "/".join(texts[name] for name in ("day", "month", "day_of_month") if name in texts)
        on = read_day(day, today=today)
        field = "balance"
        balance = read_yen(texts.get("balance", ""))
    except cells.BadCellError as error:
        place = Place(row=row.number, column=cells.tidy(header.cell(positions[field])))
        raise UnreadableSheetError(str(error), place) from error
    is_marked = any(_CORRECTION.search(texts.get(name, "")) for name in ("mark", "remark"))
    is_signed = not positions.keys() & {"withdrawal", "direction"}
    return Line(
        row=row.number,
        on=on,
        yen=yen,
        payer=texts["payer"][:200],
        remark=texts.get("remark", "")[:200],
        balance=balance,
        is_correction=is_marked
        or texts["payer"].startswith(("取消", "訂正"))
        or (not is_signed and min(came, went) < 0),
    )


def _payer_apart(texts: dict[str, str]) -> dict[str, str]:
    """Whichever amount column holds no number holds the name."""
    if re.fullmatch(r"[-¥\\,0-9円 ]+", texts["deposit"]):
        return {"withdrawal": ""}
    return {"deposit": "", "payer": texts["deposit"]}


def _direction(text: str) -> int:
    if text not in _DIRECTIONS:
        raise cells.refusal(
            _("“%(value)s” says neither that money came in nor that it went out."), text
        )
    return _DIRECTIONS[text]
