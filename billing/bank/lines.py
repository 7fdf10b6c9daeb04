"""A statement as it has been read, in whatever format it came."""

import re
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import pairwise

from django.utils.translation import gettext as _

from portal.sheets import cells
from portal.sheets.remarks import Place, Remark, UnreadableSheetError

MOST_YEN = 10**13
_REIWA, _HEISEI = 2018, 1988
_YEAR = timedelta(days=366)


@dataclass(frozen=True, kw_only=True)
class Line:
    row: int
    on: date
    # Negative for what went out.
    yen: int
    payer: str = ""
    remark: str = ""
    balance: int | None = None
    is_correction: bool = False

    @property
    def is_for_us(self) -> bool:
        return self.yen > 0 or (self.is_correction and self.yen != 0)


@dataclass(kw_only=True)
class Statement:
    layout: str
    # The oldest first.
    lines: list[Line]
    starts_on: date
    ends_on: date
    account: str = ""
    opening: int | None = None
    closing: int | None = None
    # The days of the two lines around each break in its balances.
    breaks: list[tuple[date, date]] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)


def read_day(text: str, *, today: date) -> date:
    """Also a date of an unnamed era, and one with no year, which is in the last twelve months."""
    if re.fullmatch(r"[0-9]{5,6}", text):
        year, rest = divmod(int(text), 10_000)
        era = _REIWA if _REIWA + year <= today.year + 1 else _HEISEI
        found = cells.day(f"{era + year}{rest:04}")
    elif short := re.fullmatch(r"([0-9]{1,2})月 ?([0-9]{1,2})日", text):
        is_past = (int(short[1]), int(short[2])) <= (today.month, today.day)
        found = cells.day(f"{today.year - (not is_past)}年{text}")
    else:
        found = cells.day(text)
    if not date(2000, 1, 1) <= found <= today + _YEAR:
        raise cells.refusal(_("“%(value)s” cannot be the day of a transaction."), text)
    return found


def read_yen(text: str) -> int | None:
    if text in ("", "-"):
        return None
    if abs(yen := cells.yen(text.removeprefix("+"))) >= MOST_YEN:
        raise cells.refusal(_("“%(value)s” is too large for an amount."), text)
    return yen


def breaks_in(lines: list[Line]) -> list[Line]:
    """Each line whose balance does not follow from the last one given and the amounts between."""
    broken = []
    running: int | None = None
    for line in lines:
        expected = None if running is None else running + line.yen
        if None not in (expected, line.balance) and expected != line.balance:
            broken.append(line)
        running = expected if line.balance is None else line.balance
    return broken


def from_lines(layout: str, lines: list[Line]) -> Statement:
    """For a file that states neither its order, nor its period, nor its opening balance."""

    def disorder(order: list[Line]) -> tuple[int, int]:
        return sum(a.on > b.on for a, b in pairwise(order)), len(breaks_in(order))

    ordered = min(lines, lines[::-1], key=disorder)
    first, days = ordered[0], [line.on for line in lines]
    after_a_break = {line.row for line in breaks_in(ordered)}
    broken = _("The balance does not follow from the line before, so a line may be missing.")
    return Statement(
        layout=layout,
        lines=ordered,
        starts_on=min(days),
        ends_on=max(days),
        opening=None if first.balance is None else first.balance - first.yen,
        closing=ordered[-1].balance,
        breaks=[(a.on, b.on) for a, b in pairwise(ordered) if b.row in after_a_break],
        warnings=[Remark(broken, Place(row=row)) for row in sorted(after_a_break)],
    )


def cut_short(row: int | None = None) -> UnreadableSheetError:
    cause = _("The file is cut short, or does not agree with its own totals. Download it again.")
    return UnreadableSheetError(cause, Place(row=row))
