"""Closing a month: what is left to do, the three ties, and fixing its journal."""

import hashlib
from collections import Counter
from datetime import date
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.bank.coverage import Coverage
from billing.books.entries import Entry, Role
from billing.books.journal import Journal, account_names
from billing.invoicing.calendar import add_months, last_day
from billing.invoicing.schedule import due_months
from billing.ledger.as_of import owed_in_all
from billing.models import ClosedMonth, CreditProposal, Deposit, Payment, StripeMovement
from billing.models.bank import SET_ASIDE
from delivery.models import Finding
from portal.db.locks import bookkeeping
from portal.formats.dates import month_text
from portal.models import User


class ClosingRefusedError(Exception):
    """Nothing was changed. The message says why."""


class Tie(NamedTuple):
    """Rows that should add up to `expected`, which is worked out another way."""

    name: str
    rows: list[tuple[str, int]]
    expected: int

    @property
    def total(self) -> int:
        return sum(yen for _name, yen in self.rows)

    @property
    def difference(self) -> int:
        return self.total - self.expected


def ties_of(journal: Journal, month: date) -> list[Tie]:
    if (closing := journal.closing_of(month)) and closing.month == month:
        return [Tie(*each) for each in closing.ties]
    entries, end = journal.of_month(month), last_day(month)

    def rolled(role: Role, sign: int) -> list[tuple[str, int]]:
        moved: Counter[str] = Counter()
        for each in entries:
            moved[each.event] += sign * each.total(role)
        start = sign * journal.balance(role, before=month)
        return [("forward", start), *((event, yen) for event, yen in moved.items() if yen)]

    deposits = Deposit.objects.filter(received_on__range=(month, end))
    transfers = Payment.objects.filter(method=Payment.Method.BANK, withdrawal=None)
    in_month = transfers.filter(received_on__range=(month, end))
    matched = _sum(in_month.filter(deposit__isnull=False))
    bank = [
        ("matched", matched),
        ("dated_apart", _sum(transfers.filter(deposit__in=deposits)) - matched),
        ("typed", _sum(in_month.filter(deposit=None))),
        ("aside", _sum(deposits.filter(status__in=SET_ASIDE))),
    ]
    return [
        Tie("receivable", rolled(Role.RECEIVABLE, 1), owed_in_all(on=end)),
        Tie("deferred", rolled(Role.DEFERRED, -1), journal.deferred_on(end)),
        Tie("bank", [row for row in bank if row[1] or row[0] == "matched"], _sum(deposits)),
    ]


def left_to_do(month: date) -> dict[str, int]:
    end, bank = last_day(month), Coverage()
    findings = Finding.objects.needing_someone()
    banked = Deposit.objects.filter(status=Deposit.Status.PAYOUT, received_on__range=(month, end))
    paid_out = StripeMovement.objects.filter(
        kind=StripeMovement.Kind.PAYOUT, moved_on__range=(month, end)
    )
    left = {
        "unbilled": len({due.contract for due in due_months(month)}),
        "deposits": Deposit.objects.filter(
            status=Deposit.Status.WAITING, received_on__lte=end
        ).count(),
        "statement": int(not bank.covers(month, end)),
        "payouts": int(_sum(banked) != -_sum(paid_out)),
        "credits": CreditProposal.objects.filter(
            status=CreditProposal.Status.PROPOSED, month__lte=month
        ).count(),
        "payments": findings.filter(subject="payments").count(),
        "plays": findings.filter(subject="plays").count(),
    }
    return {name: count for name, count in left.items() if count}


def obstacle_to_closing(journal: Journal, month: date, *, today: date) -> str:
    if month < journal.first_open:
        return _("This month is closed already.")
    if last_day(month) >= today:
        return _("This month is not over.")
    if journal.closings and month > journal.first_open:
        return _("Close %(month)s first.") % {"month": month_text(journal.first_open)}
    return ""


def as_seen(journal: Journal, month: date, ties: list[Tie]) -> str:
    shown = (_to_fix(journal, month), ties)
    return hashlib.sha256(repr(shown).encode()).hexdigest()


def close_month(
    month: date, *, by: User | None, today: date, seen: str | None = None
) -> ClosedMonth:
    """The first closing also closes every month before it."""
    with bookkeeping():
        journal = Journal()
        if obstacle := obstacle_to_closing(journal, month, today=today):
            raise ClosingRefusedError(obstacle)
        ties = ties_of(journal, month)
        if seen not in (None, as_seen(journal, month, ties)):
            raise ClosingRefusedError(_("It changed after you were shown it. Look at it again."))
        return ClosedMonth.objects.create(
            month=month,
            entries=[each.stored() for each in _to_fix(journal, month)],
            names=account_names(),
            ties=ties,
            created_by=by,
        )


def reopen_month(month: date, *, reason: str, by: User | None) -> None:
    with bookkeeping():
        latest = ClosedMonth.objects.filter(reopened_at=None).first()
        if latest is None or latest.month != month:
            raise ClosingRefusedError(_("Only the latest closed month can be reopened."))
        latest.reopened_at, latest.reopened_by, latest.reason = timezone.now(), by, reason
        latest.save(update_fields=["reopened_at", "reopened_by", "reason"])


def _to_fix(journal: Journal, month: date) -> list[Entry]:
    return [each for each in journal.open if each.on < add_months(month, 1)]


def _sum(rows: QuerySet[Any]) -> int:
    return int(rows.aggregate(in_all=Sum("yen", default=0))["in_all"])
