"""Imports a statement: each deposit once, and those that are certain booked with it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import IO

from django.utils.translation import gettext as _

from billing.bank.booking import REFUSALS, book
from billing.bank.coverage import gaps_between
from billing.bank.layouts import Layout
from billing.bank.lines import Line, Statement
from billing.bank.matching import Match, Matcher, cancelled_by
from billing.bank.names import read_name
from billing.bank.reading import read_statements
from billing.models import BankLayout, BankStatement, Deposit
from portal.db.locks import bookkeeping
from portal.models import User

Status = Deposit.Status


@dataclass
class BankImport:
    # All in the file, new or not.
    deposits: int = 0
    yen: int = 0
    new: list[tuple[Deposit, Match | None]] = field(default_factory=list)
    # Of those that an earlier import had brought.
    still_waiting: int = 0
    # From other files.
    others_waiting: int = 0
    warnings: list[str] = field(default_factory=list)
    statements: list[BankStatement] = field(default_factory=list)
    differs_from_preview: bool = False

    @property
    def counts(self) -> dict[str, int]:
        by_status = Counter(deposit.status for deposit, _match in self.new)
        return {
            "deposits": self.deposits,
            "yen": self.yen,
            "new": len(self.new),
            "booked": by_status[Status.BOOKED],
            "linked": by_status[Status.LINKED],
            "set_aside": by_status[Status.INTEREST] + by_status[Status.PAYOUT],
            "waiting": by_status[Status.WAITING] + self.still_waiting,
        }

    @property
    def fingerprint(self) -> str:
        # Not by its name, which changes with the reader's language.
        plan = [
            (
                each.received_on,
                each.payer or each.remark,
                each.yen,
                each.status,
                match and match.seen,
            )
            for each, match in self.new
        ]
        return hashlib.sha256(repr(plan).encode()).hexdigest()


def summary(outcome: BankImport) -> str:
    return _(
        "Deposits in the file: %(deposits)s, for ¥%(yen)s. New: %(new)s. Booked: %(booked)s. "
        "Linked to typed transfers: %(linked)s. Set aside: %(set_aside)s. Waiting: %(waiting)s."
    ) % {name: f"{count:,}" for name, count in outcome.counts.items()}


def learnt_layouts() -> list[Layout]:
    return [Layout(name=each.name, **each.columns) for each in BankLayout.objects.all()]


def import_statement(
    file: IO[bytes],
    *,
    name: str,
    by: User | None,
    today: date,
    dry_run: bool = False,
    previewed: str | None = None,
    pointed: Layout | None = None,
) -> BankImport:
    """All of it or none of it. Raises UnreadableSheetError and IssuerError.

    Given a dry run's fingerprint as `previewed`, it saves only if it comes to the same. A layout
    that was `pointed` at is remembered with it.
    """
    layouts = [pointed, *learnt_layouts()] if pointed else learnt_layouts()
    statements = read_statements(file, today=today, learnt=layouts)
    with bookkeeping():
        matcher = Matcher()
        outcome = _plan(statements, matcher, name=name[-200:], by=by, today=today)
        outcome.others_waiting = (
            Deposit.objects.filter(status=Status.WAITING).count() - outcome.still_waiting
        )
        outcome.differs_from_preview = previewed not in (None, outcome.fingerprint)
        if dry_run or outcome.differs_from_preview:
            return outcome
        if pointed:
            columns = {field: getattr(pointed, field) for field in pointed.columns}
            BankLayout.objects.create(name=pointed.name, columns=columns, created_by=by)
        _carry_out(outcome, by=by, today=today)
    return outcome


def _plan(
    statements: Sequence[Statement], matcher: Matcher, *, name: str, by: User | None, today: date
) -> BankImport:
    outcome, earlier = BankImport(), list(BankStatement.objects.all())
    if not statements:
        outcome.warnings.append(_("The statement has no lines."))
    new: list[Deposit] = []
    for statement in statements:
        lines = [line for line in statement.lines if line.is_for_us]
        came = [line.yen for line in lines if line.yen > 0]
        outcome.deposits, outcome.yen = outcome.deposits + len(came), outcome.yen + sum(came)
        outcome.warnings += map(str, statement.warnings)
        record = _record_of(statement, earlier, name=name, by=by)
        outcome.statements.append(record)
        stored = Deposit.objects.filter(received_on__in={line.on for line in lines}).select_related(
            "statement"
        )
        fresh, known = _tell_apart(lines, record, [*stored.order_by("pk"), *new])
        outcome.still_waiting += sum(
            bool(each.pk) and each.status == Status.WAITING for each in known
        )
        new += fresh
    ends = {day for each in outcome.statements for day in (each.starts_on, each.ends_on)}
    gaps = gaps_between([*earlier, *outcome.statements])
    outcome.warnings += [str(gap) for gap in gaps if ends & set(gap)]
    corrections = Deposit.objects.filter(is_correction=True, status=Status.WAITING)
    is_cancelled = cancelled_by([*corrections, *new])
    alike = Counter(each.yen for each in new)
    for deposit in new:
        deposit.is_doubtful |= is_cancelled(deposit) or deposit.received_on > today
        deposit.created_by = by
        ruled = matcher.rule_for(deposit)
        match = None if ruled else matcher.certain(deposit, is_alone=alike[deposit.yen] == 1)
        if match:
            matcher.take(match)
            deposit.status = Status.LINKED if match.typed else Status.BOOKED
        else:
            deposit.status = ruled or Status.WAITING
        outcome.new.append((deposit, match))
    return outcome


def _record_of(
    statement: Statement, earlier: Sequence[BankStatement], *, name: str, by: User | None
) -> BankStatement:
    """The same download again is the same record."""
    facts = {
        "layout": statement.layout,
        "account": statement.account,
        "starts_on": statement.starts_on,
        "ends_on": statement.ends_on,
        "opening_yen": statement.opening,
        "closing_yen": statement.closing,
        "breaks": [[day.isoformat() for day in pair] for pair in statement.breaks],
    }
    same = (each for each in earlier if all(getattr(each, key) == facts[key] for key in facts))
    return next(same, None) or BankStatement(file_name=name, created_by=by, **facts)


def _tell_apart(
    lines: Sequence[Line], record: BankStatement, stored: Sequence[Deposit]
) -> tuple[list[Deposit], list[Deposit]]:
    """The new deposits, and the stored ones that the other lines repeat.

    No bank gives a lasting id. Each stored deposit answers for one line, so two alike stay two.
    """
    unclaimed: dict[tuple[object, ...], list[Deposit]] = defaultdict(list)
    own = [
        each
        for each in stored
        if "" in (record.account, each.statement.account)
        or record.account == each.statement.account
    ]
    for each in own:
        unclaimed[each.received_on, each.yen, "balance", each.balance_yen].append(each)
        unclaimed[each.received_on, each.yen, "name", read_name(each.payer).key].append(each)
    claimed: dict[int, Deposit] = {}

    def claim(line: Line, by: str, value: object, fits: Callable[[Deposit], bool]) -> bool:
        for each in unclaimed[line.on, line.yen, by, value]:
            if id(each) not in claimed and fits(each):
                claimed[id(each)] = each
                return True
        return False

    def may_be(line: Line) -> Callable[[Deposit], bool]:
        """Layouts may order a day differently, so only one's own balances tell two apart."""
        return lambda each: (
            None in (line.balance, each.balance_yen) or each.statement.layout != record.layout
        )

    def by_name(line: Line, fits: Callable[[Deposit], bool]) -> bool:
        return claim(line, "name", read_name(line.payer).key, fits)

    # The surest likeness first. The last is for a name that two downloads spell differently.
    passes: tuple[Callable[[Line], bool], ...] = (
        lambda line: by_name(line, lambda each: each.balance_yen == line.balance),
        lambda line: by_name(line, may_be(line)),
        lambda line: (
            line.balance is not None and claim(line, "balance", line.balance, lambda _each: True)
        ),
    )
    rest = list(lines)
    for is_known in passes:
        rest = [line for line in rest if not is_known(line)]
    # One that this file lacks, though it should not, may be in it under another spelling.
    missing = {
        (each.received_on, each.yen)
        for each in own
        if id(each) not in claimed and _should_have(record, each)
    }
    fresh = [
        Deposit(
            statement=record,
            received_on=line.on,
            yen=line.yen,
            payer=line.payer,
            remark=line.remark,
            balance_yen=line.balance,
            is_correction=line.is_correction,
            is_doubtful=(line.on, line.yen) in missing,
        )
        for line in rest
    ]
    return fresh, list(claimed.values())


def _should_have(record: BankStatement, deposit: Deposit) -> bool:
    """A download may begin or end in the middle of a day, which one layout's balances show."""
    is_inside = record.starts_on < deposit.received_on < record.ends_on
    return is_inside or deposit.statement.layout != record.layout


def _carry_out(outcome: BankImport, *, by: User | None, today: date) -> None:
    for record in outcome.statements:
        record.save()
    for deposit, match in outcome.new:
        if match:
            deposit.status = Status.WAITING
    Deposit.objects.bulk_create(deposit for deposit, _match in outcome.new)
    for deposit, match in outcome.new:
        if match is None:
            continue
        try:
            book(deposit, match, by=by, today=today)
        except REFUSALS as refusal:
            outcome.warnings.append(f"{deposit}: {refusal}")
