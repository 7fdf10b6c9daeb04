"""The banks' CSV layouts. Each is a row of data that names its columns by their headings."""

from dataclasses import dataclass
from functools import cached_property

from portal.sheets import cells


@dataclass(frozen=True)
class Layout:
    name: str
    day: str
    payer: str
    # With no `withdrawal` or `direction`, what goes out is negative.
    deposit: str
    withdrawal: str = ""
    balance: str = ""
    remark: str = ""
    # Says in words or by code whether `deposit` came in or went out.
    direction: str = ""
    # Where the bank marks a line as cancelled.
    mark: str = ""
    # With these two, `day` holds only the year.
    month: str = ""
    day_of_month: str = ""

    @cached_property
    def columns(self) -> dict[str, str]:
        """By field, the key of its heading."""
        named = {name: getattr(self, name) for name in self.__dataclass_fields__ if name != "name"}
        return {name: cells.key(heading) for name, heading in named.items() if heading}


_ANSER = {"remark": "取引区分", "mark": "明細区分"}

# fmt: off
LAYOUTS = (
    Layout("三菱UFJダイレクト", "日付", "摘要内容", "預かり金額", "支払い金額", "差引残高", "摘要"),
    Layout("BizSTATION", "取引日", "振込依頼人名", "取引金額",
           direction="入払区分", remark="摘要", mark="取引区分"),
    Layout("三井住友", "年月日", "お取り扱い内容", "お預入れ", "お引出し", "残高"),
    Layout("三井住友", "年月日（和暦）", "お取り扱い内容", "お預入れ", "お引出し", "残高"),
    Layout("みずほビジネスWEB", "勘定日", "摘要", "入金（円）", "出金（円）", "残高（円）",
           **_ANSER),
    Layout("ANSER", "勘定日", "摘要", "入金金額（円）", "出金金額（円）", "残高（円）", **_ANSER),
    Layout("みずほダイレクト", "日付", "お取引内容", "お預入金額", "お引出金額", "残高"),
    Layout("ゆうちょダイレクト", "取引日", "詳細２", "受入金額（円）", "払出金額（円）",
           "現在（貸付）高", "詳細１"),
    Layout("ゆうちょBiz", "取引日", "送金人名等", "取引金額",
           balance="現在（貸付）高", remark="取引内容", direction="入出金区分"),
    Layout("楽天", "取引日", "入出金先内容", "入出金(円)", balance="残高(円)"),
    Layout("楽天", "取引日", "入出金内容", "入出金(円)", balance="取引後残高(円)"),
    Layout("住信SBI", "日付", "内容", "入金金額(円)", "出金金額(円)", "残高(円)"),
    Layout("PayPay銀行", "操作日(年)", "摘要", "お預り金額", "お支払金額", "残高",
           month="操作日(月)", day_of_month="操作日(日)"),
    Layout("GMOあおぞら", "日付", "摘要", "入金金額", "出金金額", "残高"),
    Layout("JAバンク", "取扱日付", "摘要", "お預り金額", "お支払金額", "残高", **_ANSER),
    # The payer stands in the amount column that the line does not use.
    Layout("巣鴨信金", "日付", "お支払い金額", "お預かり金額", "お支払い金額", "残高", "摘要"),
)
# fmt: on
