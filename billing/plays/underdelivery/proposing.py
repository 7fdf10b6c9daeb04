"""Keeping the proposed credits in step with the days that were missed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.invoicing.schedule import Schedule, schedules
from billing.models import CreditNote, CreditProposal, MissedDay
from billing.plays.underdelivery.compare import PlayedMonth, SchoolDay
from billing.plays.underdelivery.sold import Sold
from portal.db.locks import bookkeeping
from portal.models import Contract

Status = CreditProposal.Status


@dataclass(frozen=True)
class Owed:
    fee: int
    booked: int
    yen: int
    days: set[SchoolDay]


def propose_credits(compared: PlayedMonth, *, contract_id: UUID | None = None) -> None:
    """`contract_id` is for a comparison of that contract alone."""
    proposals = CreditProposal.objects.filter(month=compared.month)
    if contract_id:
        proposals = proposals.filter(contract=contract_id)
    with bookkeeping():
        for proposal in undone_by_voiding(proposals):
            _withdraw(proposal, _("Its invoice was voided, and the credit with it."))
        owed = _owed_by_contract(compared)
        for proposal in proposals.filter(status=Status.PROPOSED):
            days = days_of(proposal.days.all())
            if Owed(proposal.fee, proposal.booked, proposal.yen, days) == owed.get(
                proposal.contract_id
            ):
                del owed[proposal.contract_id]
            elif days & compared.played:
                _withdraw(proposal, _("Counts came late for days that it took for missed."))
            else:
                _withdraw(proposal, _("The days missed, the days booked or the fee have changed."))
        for contract, credit in owed.items():
            _propose(contract, compared.month, credit)


def undone_by_voiding(proposals: QuerySet[CreditProposal]) -> QuerySet[CreditProposal]:
    """The month is billed again in full, so its days are owed again."""
    return proposals.filter(
        status=Status.APPROVED, credit_note__original__credit_notes__purpose=CreditNote.Purpose.VOID
    )


def decided_days(month: date, *statuses: str) -> set[SchoolDay]:
    proposals = CreditProposal.objects.filter(month=month)
    days = MissedDay.objects.filter(proposal__in=proposals.filter(status__in=statuses))
    return days_of(days.exclude(proposal__in=undone_by_voiding(proposals)))


def days_of(rows: QuerySet[MissedDay]) -> set[SchoolDay]:
    return {SchoolDay(*row) for row in rows.values_list("placement_id", "school_id", "day")}


def _owed_by_contract(compared: PlayedMonth) -> dict[UUID, Owed]:
    undecided = compared.missed - decided_days(compared.month, Status.APPROVED, Status.DECLINED)
    short = {each.placement_id for each in undecided}
    sold = defaultdict(list)
    for each in compared.sold:
        sold[each.booking.placement.contract_id].append(each)
    ids = [pk for pk, own in sold.items() if any(one.booking.placement_id in short for one in own)]
    owed = {
        schedule.contract.pk: _owed(schedule, compared.month, sold[schedule.contract.pk], undecided)
        for schedule in schedules(Contract.objects.filter(pk__in=ids))
    }
    return {pk: credit for pk, credit in owed.items() if credit.yen > 0}


def _owed(schedule: Schedule, month: date, sold: Iterable[Sold], missed: set[SchoolDay]) -> Owed:
    """The month's fee times missed over booked, rounded down once however many credits it takes."""
    due = schedule.price(month)
    fee = min(due.yen, schedule.billed.get(month, due.yen))
    booked = {
        SchoolDay(each.booking.placement_id, each.booking.school_id, day)
        for each in sold
        for day in each.booked
        if due.starts_on <= day <= due.ends_on
    }
    if not (days := booked & missed):
        return Owed(fee, len(booked), 0, days)
    given = schedule.contract.credit_proposals.filter(
        month=month, status=Status.APPROVED
    ).aggregate(days_given=Sum("missed", default=0), yen_given=Sum("yen", default=0))
    in_all = fee * (given["days_given"] + len(days)) // len(booked)
    return Owed(fee, len(booked), min(in_all, fee) - int(given["yen_given"]), days)


def _propose(contract_id: UUID, month: date, owed: Owed) -> None:
    proposal = CreditProposal.objects.create(
        contract_id=contract_id,
        month=month,
        fee=owed.fee,
        booked=owed.booked,
        missed=len(owed.days),
        yen=owed.yen,
    )
    MissedDay.objects.bulk_create(
        (MissedDay(proposal=proposal, **day._asdict()) for day in owed.days), batch_size=2000
    )


def _withdraw(proposal: CreditProposal, reason: str) -> None:
    proposal.status, proposal.reason = Status.WITHDRAWN, reason
    proposal.decided_at, proposal.decided_by = timezone.now(), None
    proposal.save()
    proposal.days.all().delete()
