"""Statements with no headings, whose records start with their type: 全銀, and BizSTATION 全明細."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import accumulate

from django.utils.translation import gettext as _

from billing.bank.lines import Line, Statement, cut_short, from_lines, read_day, read_yen
from portal.sheets import cells
from portal.sheets.reader import Row
from portal.sheets.remarks import Place, UnreadableSheetError

RECORD_LENGTH = 200
NOTICES, TRANSACTIONS = 1, 3
HEADER, DATA, TRAILER, END = "1289"
_OUT = _OVERDRAWN = 2
_CORRECTION = 19

# Each record's fields in order, with their widths. What is not read has no name.
_START = "type:1 format:2 :1 :6 first:6 last:6 bank:4 :15 branch:3 :15"
_NOTICE = "type:1 :6 day:6 :6 yen:10 :10 :10 payer:48 :15 :15 cancels:1"
_FIELDS = {
    (TRANSACTIONS, HEADER): f"{_START} :3 holding:1 number:10 :40 sign:1 :1 balance:14",
    (
        TRANSACTIONS,
        DATA,
    ): "type:1 :8 day:6 :6 way:1 how:2 yen:12 :12 :6 :6 :1 :7 :3 :10 payer:48 :15 :15 remark:20",
    (TRANSACTIONS, TRAILER): "type:1 ins:6 in_yen:13 outs:6 out_yen:13 sign:1 balance:14",
    (NOTICES, HEADER): f"{_START} holding:1 number:7",
    (NOTICES, DATA): f"{_NOTICE} large_yen:12",
    (NOTICES, TRAILER): "type:1 ins:6 in_yen:12 outs:6 out_yen:12",
}


class Fields:
    """One record, from its cells or from its fixed widths."""

    def __init__(self, row: Row, fields: str) -> None:
        names, widths = zip(*(each.split(":") for each in fields.split()), strict=True)
        texts: Sequence[str] = [row.cell(n) for n in range(len(names))]
        if len(row.cells) == 1:
            starts = list(accumulate(map(int, widths), initial=0))
            texts = [row.cells[0][starts[n] : starts[n + 1]] for n in range(len(names))]
        self.row, self._texts = row.number, dict(zip(names, texts, strict=True))

    def text(self, name: str) -> str:
        return cells.content(self._texts[name])

    def number(self, name: str) -> int:
        return read_yen(self.text(name)) or 0

    def balance(self) -> int | None:
        """It may be left blank."""
        yen = read_yen(self.text("balance")) if "balance" in self._texts else None
        return yen and (-yen if self.number("sign") == _OVERDRAWN else yen)


def is_fixed_width(text: str) -> bool:
    return bool(re.match(r"\s*10[13]0[0-9]{18}", text))


def fixed_width_rows(text: str) -> list[Row]:
    """Records follow one another directly, or have a line each."""
    lines = re.split(r"[\r\n]+", text.lstrip().rstrip("\x1a\r\n"))
    records = (
        line[at : at + RECORD_LENGTH] for line in lines for at in range(0, len(line), RECORD_LENGTH)
    )
    return [Row(n, [each]) for n, each in enumerate(filter(str.strip, records), start=1)]


def is_zengin_header(row: Sequence[str]) -> bool:
    return bool(re.match(r"1,0?[13],0(,[0-9]{5,6}){3},", ",".join(each.strip() for each in row)))


def is_bizstation_header(row: Sequence[str]) -> bool:
    return bool(row) and row[0].strip() == HEADER and "全明細" in map(str.strip, row)


def read_zengin(rows: Sequence[Row], *, today: date) -> list[Statement]:
    """A statement for each account. Raises UnreadableSheetError."""
    types = "".join(row.cells[0].strip()[:1] or "?" for row in rows)
    if not re.fullmatch(f"({HEADER}{DATA}*{TRAILER}{END}?)+", types) or not types.endswith(END):
        raise cut_short()
    groups = re.finditer(f"{HEADER}{DATA}*{TRAILER}", types)
    return [_account(rows[group.start() : group.end()], today=today) for group in groups]


def _account(rows: Sequence[Row], *, today: date) -> Statement:
    at = rows[0].number
    try:
        kind = Fields(rows[0], _START).number("format")
        if kind not in (NOTICES, TRANSACTIONS):
            raise cells.BadCellError(_("Only 全銀 files of types 01 and 03 can be read."))
        header = Fields(rows[0], _FIELDS[kind, HEADER])
        if header.number("holding") in (5, 6, 7):
            raise cells.BadCellError(
                _("This is a deposit account's statement, which has no transfers.")
            )
        account = "-".join(str(header.number(name)) for name in ("bank", "branch", "number"))
        first, last = sorted(read_day(header.text(name), today=today) for name in ("first", "last"))
        opening, lines = header.balance(), []
        for row in rows[1:-1]:
            at = row.number
            lines.append(_LINES[kind](Fields(row, _FIELDS[kind, DATA]), today))
        at = rows[-1].number
        trailer = Fields(rows[-1], _FIELDS[kind, TRAILER])
        closing = None if opening is None else opening + sum(line.yen for line in lines)
        if not _agrees(trailer, lines, kind) or (
            opening is not None and trailer.balance() not in (None, closing)
        ):
            raise cut_short(at)
    except cells.BadCellError as error:
        raise UnreadableSheetError(str(error), Place(row=at)) from error
    return Statement(
        layout=f"全銀 {kind:02}",
        account=account,
        lines=lines if opening is None else list(_with_balances(lines, opening)),
        starts_on=first,
        ends_on=last,
        opening=opening,
        closing=closing,
    )


def _transaction(fields: Fields, today: date) -> Line:
    return Line(
        row=fields.row,
        on=read_day(fields.text("day"), today=today),
        yen=fields.number("yen") * (-1 if fields.number("way") == _OUT else 1),
        payer=fields.text("payer"),
        remark=fields.text("remark"),
        is_correction=fields.number("how") == _CORRECTION,
    )


def _notice(fields: Fields, today: date) -> Line:
    cancels = fields.number("cancels") == 1
    return Line(
        row=fields.row,
        on=read_day(fields.text("day"), today=today),
        yen=(fields.number("yen") or fields.number("large_yen")) * (-1 if cancels else 1),
        payer=fields.text("payer"),
        is_correction=cancels,
    )


_LINES = {TRANSACTIONS: _transaction, NOTICES: _notice}


def _totals(lines: Iterable[Line]) -> tuple[int, int, int, int]:
    amounts = [line.yen for line in lines]
    ins, outs = [yen for yen in amounts if yen >= 0], [-yen for yen in amounts if yen < 0]
    return len(ins), sum(ins), len(outs), sum(outs)


def _agrees(trailer: Fields, lines: Sequence[Line], kind: int) -> bool:
    """Banks differ on whether a notice's count and total take in its cancellations."""
    stated = tuple(trailer.number(name) for name in ("ins", "in_yen", "outs", "out_yen"))
    ins, in_yen, outs, out_yen = counted = _totals(lines)
    return stated == counted or (
        kind == NOTICES and stated == (ins + outs, in_yen + out_yen, outs, out_yen)
    )


def _with_balances(lines: Iterable[Line], running: int) -> Iterator[Line]:
    for line in lines:
        running += line.yen
        yield replace(line, balance=running)


def read_bizstation(rows: Sequence[Row], *, today: date) -> list[Statement]:
    if rows[-1].cells[0].strip() != END:
        raise cut_short()
    lines, at = [], None
    try:
        for row in (row for row in rows if row.cells[0].strip() == DATA):
            at = row.number
            day, remark, payer, out, into, balance = (
                cells.content(row.cell(n)) for n in range(1, 7)
            )
            lines.append(
                Line(
                    row=at,
                    on=read_day(day, today=today),
                    yen=(read_yen(into) or 0) - (read_yen(out) or 0),
                    payer=payer,
                    remark=remark,
                    balance=read_yen(balance),
                    is_correction=bool(re.search("取消|訂正", remark)),
                )
            )
        at = rows[-1].number
        stated = [read_yen(cells.content(rows[-1].cell(n))) or 0 for n in (2, 5, 1, 4)]
    except cells.BadCellError as error:
        raise UnreadableSheetError(str(error), Place(row=at)) from error
    if tuple(stated) != _totals(lines):
        raise cut_short(at)
    return [from_lines("BizSTATION 全明細", lines)] if lines else []
