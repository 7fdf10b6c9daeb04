"""A month's journal as 弥生, freee and マネーフォワード import it. Amounts include tax."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from itertools import zip_longest
from typing import NamedTuple

from django.utils.translation import gettext as _

from billing.books.entries import Entry, Posting, Role, Tax
from billing.books.journal import Journal
from billing.documents.pdf.font import code_points
from billing.models.documents import STANDARD_TAX_RATE
from portal.sheets.cells import FORMULA_LIKE

# The accounts that are kept by customer.
_BY_CUSTOMER = (Role.RECEIVABLE, Role.DEFERRED, Role.ACCRUED)


class Side(NamedTuple):
    account: str = ""
    sub_account: str = ""
    customer: str = ""
    category: str = ""
    yen: int | str = ""
    tax: int | str = ""


class Row(NamedTuple):
    number: int
    day: str
    debit: Side
    credit: Side
    memo: str
    position: int
    of: int


def _yayoi(row: Row) -> list[object]:
    def side(each: Side) -> list[object]:
        return [
            each.account,
            each.sub_account or each.customer,
            "",
            each.category or "対象外",
            each.yen or 0,
            "",
        ]

    flag = "2111" if row.of == 1 else {1: "2110", row.of: "2101"}.get(row.position, "2100")
    end = [row.memo, "", "", 3, "", "", 0, 0, "no"]
    return [flag, row.number, "", row.day, *side(row.debit), *side(row.credit), *end]


def _moneyforward(row: Row) -> list[object]:
    def side(each: Side) -> list[object]:
        return [each.account, each.sub_account, "", each.customer, each.category, "", each.yen, ""]

    return [row.number, row.day, *side(row.debit), *side(row.credit), row.memo, *[""] * 8]


def _freee(row: Row) -> list[object]:
    def side(each: Side) -> list[object]:
        return [
            each.account,
            "",
            each.sub_account,
            each.customer,
            *[""] * 7,
            each.yen,
            each.category,
            each.tax,
        ]

    return ["[明細行]", row.day, row.number, "", *side(row.debit), *side(row.credit), row.memo]


def _both_sides(headings: str) -> list[str]:
    return [f"{side}{heading}" for side in ("借方", "貸方") for heading in headings.split()]


@dataclass(frozen=True, kw_only=True)
class Format:
    title: str
    encoding: str
    headings: Sequence[str]
    cells: Callable[[Row], list[object]]
    # For a sale, a return, a purchase and an exempt purchase.
    categories: tuple[str, str, str, str]
    # In characters. For 弥生, 12 fit both its 24 bytes and its online edition's 15.
    longest_name: int
    longest_memo: int


FORMATS = {
    "yayoi": Format(
        title="弥生会計",
        encoding="cp932",
        headings=(),
        cells=_yayoi,
        categories=("課税売上込{}%", "課税売返込{}%", "課対仕入込{}%適格", "非課仕入"),
        longest_name=12,
        longest_memo=30,
    ),
    "freee": Format(
        title="freee",
        encoding="utf-8-sig",
        headings=(
            *("[表題行]", "日付", "伝票番号", "決算整理仕訳"),
            *_both_sides(
                "勘定科目 科目コード 補助科目 取引先 取引先コード 部門 品目 メモタグ "
                "セグメント1 セグメント2 セグメント3 金額 税区分 税額"
            ),
            "摘要",
        ),
        cells=_freee,
        categories=("課税売上{}%", "課税売返{}%", "課対仕入{}%", "非課仕入"),
        longest_name=200,
        longest_memo=200,
    ),
    "moneyforward": Format(
        title="マネーフォワード",
        encoding="utf-8-sig",
        headings=(
            *("取引No", "取引日"),
            *_both_sides("勘定科目 補助科目 部門 取引先 税区分 インボイス 金額(円) 税額"),
            *("摘要", "仕訳メモ", "タグ", "MF仕訳タイプ", "決算整理仕訳"),
            *("作成日時", "作成者", "最終更新日時", "最終更新者"),
        ),
        cells=_moneyforward,
        categories=("課税売上 {}%", "課税売上-返還等 {}%", "課税仕入 {}%", "非課税仕入"),
        longest_name=200,
        longest_memo=200,
    ),
}


class Export:
    """Its figures and warnings are known at once. The file is written only when it is read."""

    def __init__(self, entries: Sequence[Entry], accounts: dict[str, str], *, to: Format) -> None:
        self._to, self._entries = to, entries
        self._writer = _Writer(to, accounts, entries)
        amounts = [posting.yen for each in entries for posting in each.postings]
        self.entries = len(entries)
        self.debit = sum(yen for yen in amounts if yen > 0)
        self.credit = -sum(yen for yen in amounts if yen < 0)
        self.warnings = list(self._writer.warnings)

    @cached_property
    def content(self) -> bytes:
        out = csv.writer(text := io.StringIO())
        out.writerows([self._to.headings] if self._to.headings else [])
        for number, entry in enumerate(self._entries, start=1):
            out.writerows(map(self._to.cells, self._writer.rows(entry, number=number)))
        return text.getvalue().encode(self._to.encoding)


def export_month(journal: Journal, month: date, *, to: Format) -> Export:
    entries = journal.of_month(month)
    export = Export([each for each in entries if each.is_exported], journal.names_for(month), to=to)
    if export.entries < len(entries):
        export.warnings.append(
            _("Balances that were brought in are left out: the books have them already.")
        )
    if not journal.closing_of(month):
        export.warnings.append(_("This month is not closed, so its journal may still change."))
    return export


class _Writer:
    """Fits all the text first, so that `warnings` is whole before any row is made."""

    def __init__(self, to: Format, accounts: dict[str, str], entries: Sequence[Entry]) -> None:
        self._to = to
        self.warnings: dict[str, None] = {}
        self._categories = dict(zip(map(str, list(Tax)[1:]), to.categories, strict=True))
        self._accounts = {role: self._fitted(name) for role, name in accounts.items()}
        self._customers = self._customer_names({each.code: each.customer for each in entries})
        self._memos = {words: self._as_text(words) for words in map(_memo, entries)}
        rates = {posting.rate for each in entries for posting in each.postings}
        for rate in sorted(rates - {0, STANDARD_TAX_RATE}):
            unsure = _("Check the name of the tax category for %(rate)d%%.")
            self.warnings[unsure % {"rate": rate}] = None

    def rows(self, entry: Entry, *, number: int) -> Iterator[Row]:
        left, right = (
            [self._side(each, entry) for each in entry.postings if each.yen * sign > 0]
            for sign in (1, -1)
        )
        memo = self._memos[_memo(entry)][: self._to.longest_memo]
        pairs = list(zip_longest(left, right, fillvalue=Side()))
        for position, (debit, credit) in enumerate(pairs, start=1):
            yield Row(number, f"{entry.on:%Y/%m/%d}", debit, credit, memo, position, len(pairs))

    def _side(self, posting: Posting, entry: Entry) -> Side:
        return Side(
            account=self._accounts[posting.role],
            sub_account=self._accounts["bank_sub"] if posting.role == Role.BANK else "",
            customer=self._customers[entry.code] if posting.role in _BY_CUSTOMER else "",
            category=self._categories.get(posting.category, "対象外").format(posting.rate),
            yen=abs(posting.yen),
            tax=abs(posting.tax),
        )

    def _customer_names(self, names: dict[str, str]) -> dict[str, str]:
        """A shortened name ends in its code, so that it is the same each month and no other's."""
        fitted, codes = {}, defaultdict(list)
        for code, name in names.items():
            fitted[code] = self._fitted(name, code=code)
            codes[fitted[code]].append(code)
        for name, some in codes.items():
            if len(some) > 1:
                shared = _("%(codes)s share the name “%(name)s” in this journal.")
                self.warnings[shared % {"codes": ", ".join(some), "name": name}] = None
        return fitted

    def _fitted(self, name: str, *, code: str = "") -> str:
        text, most = self._as_text(name), self._to.longest_name
        if len(text) <= most:
            return text
        tail = self._as_text(f"…{code[-5:]}")
        short = text[: most - len(tail)] + tail
        self.warnings[
            _("“%(name)s” is shortened to “%(short)s”.") % {"name": name, "short": short}
        ] = None
        return short

    def _as_text(self, words: str) -> str:
        """One line, with no quotes and no formula, and 〓 for what cannot be written."""
        text = " ".join(words.replace('"', "”").split())
        for character in sorted({each for each in text if not _can_hold(self._to.encoding, each)}):
            lacking = _("%(format)s cannot hold %(character)s (%(code)s), so it is written 〓.")
            said = {
                "format": self._to.title,
                "character": character,
                "code": code_points(character),
            }
            self.warnings[lacking % said] = None
            text = text.replace(character, "〓")
        return f"'{text}" if FORMULA_LIKE.match(text) else text


def _memo(entry: Entry) -> str:
    return f"{entry.memo} {entry.customer}"


@cache
def _can_hold(encoding: str, character: str) -> bool:
    return bool(character.encode(encoding.removesuffix("-sig"), "ignore"))
