"""The demo's books, kept month by month with the functions that the accountant's pages call.

They stop on the 20th of last month. What the bank has seen since is the visitor's statement.
"""

import csv
import io
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Q

from billing.bank.booking import choose
from billing.bank.importing import import_statement
from billing.bank.matching import Matcher
from billing.books.closing import close_month
from billing.demo.tour import MONTHS_CLOSED, SAMPLE_STATEMENT
from billing.invoicing.calendar import add_months, is_bank_holiday
from billing.invoicing.drafts import Scope, preview_month
from billing.invoicing.run import issue_bills
from billing.ledger.balances import with_balance, with_unallocated
from billing.ledger.transfers import refund_transfer
from billing.models import (
    AccountNames,
    BankStatement,
    Charge,
    Deposit,
    Invoice,
    Issuer,
    Letter,
    Payment,
)
from portal.models import Advertiser, User
from portal.models.contracts import BillingTiming
from portal.schools.days import each_day
from portal.sheets.importing import KINDS, import_sheet

_DAY = timedelta(days=1)
_BANK_FEE = 440
_FIRST_BALANCE = 3_200_000
# How some customers pay.
_ALWAYS_SHORT = "見本建設株式会社"
_NEWLY_SHORT = "見本運輸株式会社"
_UNDER_ANOTHER_NAME = "見本電装株式会社"
_LATE = "見本自動車学校"
_TWO_AT_ONCE = "見本食品株式会社"
_TOO_MUCH = "見本短期大学"
_WANTS_RECEIPTS = "見本福祉会"


class _Line(NamedTuple):
    on: date
    words: str
    # Negative for what went out.
    yen: int


def keep_books(*, first: date, today: date, by: User) -> None:
    last = add_months(today, -1)
    _set_up(first, by=by)
    since = first
    for month in (add_months(first, n) for n in range(MONTHS_CLOSED + 1)):
        _invoice(add_months(month, 1), BillingTiming.ADVANCE, on=month, by=by)
        until = month.replace(day=20)
        _import(_transfers(until, first=first), since, until, by=by)
        since = until + _DAY
        if month > first:
            close_month(add_months(month, -1), by=by, today=until)
        if month < last:
            _invoice(month, BillingTiming.ARREARS, on=add_months(month, 1), by=by)
    _invoice(add_months(today, 1), BillingTiming.ADVANCE, on=add_months(today, 0), by=by)
    for letter in Letter.objects.select_related("document"):
        assert letter.document
        letter.status, letter.posted_by = Letter.Status.POSTED, by
        letter.posted_on = letter.document.issued_on + _DAY
        letter.save()
    _leave_statement(since, today - _DAY, first=first)


def _set_up(first: date, *, by: User) -> None:
    """The company moved in with two unpaid invoices, and has had a few one-off charges since."""
    Issuer.objects.update(transfer_receipts=False)
    Advertiser.objects.filter(name=_WANTS_RECEIPTS).update(transfer_receipts=True)
    AccountNames.objects.get_or_create()
    one, other = Advertiser.objects.all()[:2]
    dates = f"{first - _DAY},{_bank_days(first, add_months(first, 1) - _DAY)[-1]}"
    sheet = (
        "請求書番号,広告主コード,請求日,支払期限,残高\n"
        f"1041,{one.code},{dates},45833\n1042,{other.code},{dates},44000\n"
    )
    outcome = import_sheet(KINDS["balances"], io.BytesIO(sheet.encode()), by=by)
    assert not outcome.errors, outcome.errors
    for advertiser, description, yen, months in (
        (other, "紹介割引", -5_000, 1),
        (one, "広告素材の制作費", 30_000, MONTHS_CLOSED),
    ):
        day = add_months(first, months).replace(day=10)
        Charge.objects.create(
            advertiser=advertiser, description=description, yen=yen, charged_on=day, created_by=by
        )


def _invoice(month: date, timing: str, *, on: date, by: User) -> None:
    issuer = Issuer.objects.get()
    bills = preview_month(month, issuer=issuer, scope=Scope(timing=timing))
    for result in issue_bills(bills, issuer=issuer, by=by, today=on):
        assert result.invoice, result.problems


def _transfers(until: date, *, first: date, is_sample: bool = False) -> list[_Line]:
    """Each invoice is paid on the day that it falls due, but for some customers' habits."""
    paid = Q(due_on__lte=until)
    if not is_sample:
        paid |= Q(advertiser__name=_TOO_MUCH)  # Early, or its next invoice would take the excess.
    owed = with_balance(Invoice.objects.filter(paid)).filter(outstanding__gt=0)
    invoices: list[Any] = list(owed.select_related("advertiser").order_by("due_on", "number"))
    lines = []
    for invoice in invoices:
        name, payer = invoice.advertiser.name, invoice.advertiser.payer_name
        yen, is_first = invoice.outstanding, invoice.month == first
        if name == _LATE and not is_first:
            continue
        if name == _TWO_AT_ONCE:
            if is_first:
                continue
            yen += sum(
                each.outstanding
                for each in invoices
                if each.advertiser == invoice.advertiser and each.month == first
            )
        if name == _ALWAYS_SHORT or (name == _NEWLY_SHORT and is_sample):
            yen -= _BANK_FEE
        if name == _UNDER_ANOTHER_NAME and (is_first or is_sample):
            payer = "ｶ)ｻﾝﾌﾟﾙﾎｰﾙﾃﾞｲﾝｸﾞｽ" if is_sample else "ﾐﾎﾝﾃﾞﾝｿｳ ｹｲﾘﾌﾞ"
        if name == _TOO_MUCH and not is_sample:
            yen += 9_000
        on = min(invoice.due_on, _bank_days(until - 14 * _DAY, until)[-1])
        lines.append(_Line(on, f"振込 {payer}", yen))
    return lines


def _bank_days(since: date, until: date) -> list[date]:
    return [day for day in each_day(since, until) if not is_bank_holiday(day)]


def _statement(transfers: list[_Line], since: date, until: date) -> bytes:
    """In 三井住友's layout. A statement is known to cover only the days between its lines."""
    days = _bank_days(since, until)
    lines = [_Line(days[0], "ﾂｳｼﾝﾋ", -86_400), *transfers, _Line(days[-1], "ﾘｰｽﾘﾖｳ", -198_000)]
    previous = BankStatement.objects.order_by("ends_on").last()
    balance = (previous and previous.closing_yen) or _FIRST_BALANCE
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["年月日", "お引出し", "お預入れ", "お取り扱い内容", "残高"])
    for line in lines:
        balance += line.yen
        amounts = ("", line.yen) if line.yen > 0 else (-line.yen, "")
        writer.writerow([f"{line.on:%Y/%m/%d}", *amounts, line.words, balance])
    return text.getvalue().encode("cp932")


def _import(transfers: list[_Line], since: date, until: date, *, by: User) -> None:
    """The accountant takes the first suggestion for what is not certain, and returns any excess."""
    file = io.BytesIO(_statement(transfers, since, until))
    import_statement(file, name=f"meisai-{until:%Y%m%d}.csv", by=by, today=until)
    for deposit in Deposit.objects.filter(status=Deposit.Status.WAITING):
        match = Matcher().suggestions(deposit)[0]
        choose(deposit, match.customer, seen=match.seen, by=by, today=until)
    for payment in with_unallocated(Payment.objects.all()).filter(unallocated__gt=0):
        rest = payment.unallocated
        refund_transfer(payment, yen=rest, refunded_on=until, reason="過入金の返金", by=by)


def _leave_statement(since: date, until: date, *, first: date) -> None:
    """Stored, so that it stays the same file whatever the visitor has booked."""
    transfers = _transfers(until, first=first, is_sample=True)
    default_storage.delete(SAMPLE_STATEMENT)
    default_storage.save(SAMPLE_STATEMENT, ContentFile(_statement(transfers, since, until)))
