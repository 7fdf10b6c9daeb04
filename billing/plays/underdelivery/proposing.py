"""Keeping the proposed credits in step with the days that were missed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.invoicing.charged import charged_for
from billing.invoicing.schedule import schedules
from billing.models import CreditNote, CreditProposal, Issuer, MissedDay
from billing.plays.underdelivery.compare import SchoolDay, Shortfall, days_of
from portal.db.locks import bookkeeping
from portal.models import Contract, User

Status = CreditProposal.Status


@dataclass(frozen=True)
class Owed:
    fee: int
    booked: int
    yen: int
    days: set[SchoolDay]


def propose_credits(shortfall: Shortfall) -> None:
    proposals = CreditProposal.objects.filter(month=shortfall.month)
    if shortfall.contracts is not None:
        proposals = proposals.filter(contract__in=shortfall.contracts)
    with bookkeeping():
        for proposal in undone_by_voiding(proposals):
            withdraw(proposal, _("Its invoice was voided, and the credit with it."))
        owed = owed_by_contract(shortfall)
        for proposal in proposals.filter(status=Status.PROPOSED):
            days = days_of(proposal.days.all())
            if Owed(proposal.fee, proposal.booked, proposal.yen, days) == owed.get(
                proposal.contract_id
            ):
                del owed[proposal.contract_id]
            elif days & shortfall.late:
                withdraw(proposal, _("Counts came late for days that it took for missed."))
            else:
                withdraw(proposal, _("The days missed, the days booked or the fee have changed."))
        for contract, credit in owed.items():
            propose(contract, shortfall.month, credit)


def undone_by_voiding(proposals: QuerySet[CreditProposal]) -> QuerySet[CreditProposal]:
    """The month is billed again in full, so its days are owed again."""
    return proposals.filter(
        status=Status.APPROVED, credit_note__original__credit_notes__purpose=CreditNote.Purpose.VOID
    )


def decided_days(
    month: date, *statuses: str, contracts: Iterable[UUID] | None = None
) -> set[SchoolDay]:
    proposals = CreditProposal.objects.filter(month=month)
    if contracts is not None:
        proposals = proposals.filter(contract__in=contracts)
    days = MissedDay.objects.filter(proposal__in=proposals.filter(status__in=statuses))
    return days_of(days.exclude(proposal__in=undone_by_voiding(proposals)))


def owed_by_contract(shortfall: Shortfall) -> dict[UUID, Owed]:
    """Each credit that is worth proposing."""
    month, short = shortfall.month, list(shortfall.missed)
    if not short:
        return {}
    decided = decided_days(month, Status.APPROVED, Status.DECLINED, contracts=short)
    in_doubt, given = shortfall.maybe_holidays(), given_in(month, short)
    terms = list(schedules(Contract.objects.filter(pk__in=short)))
    fees, least, owed = charged_for(month, terms), smallest_credit(), {}
    for schedule in terms:
        contract, due = schedule.contract.pk, schedule.price(month)
        booked = sum(
            count
            for day, count in shortfall.booked[contract].items()
            if due.starts_on <= day <= due.ends_on
        )
        days = {
            each
            for each in shortfall.missed[contract] - decided
            if due.starts_on <= each.day <= due.ends_on
            and (each.school_id, each.day) not in in_doubt
        }
        if (
            days
            and (credit := owed_for(days, fees[contract], booked, given[contract])).yen >= least
        ):
            owed[contract] = credit
    return owed


def owed_for(days: set[SchoolDay], fee: int, booked: int, given: list[CreditProposal]) -> Owed:
    """The fee times missed over booked. Credits on the same figures are rounded down together."""
    alike = [each for each in given if (each.fee, each.booked) == (fee, booked)]
    in_all = fee * (sum(each.missed for each in alike) + len(days)) // booked
    yen = min(in_all - sum(each.yen for each in alike), fee - sum(each.yen for each in given))
    return Owed(fee, booked, max(yen, 0), days)


def given_in(month: date, contracts: Iterable[UUID]) -> dict[UUID, list[CreditProposal]]:
    approved = CreditProposal.objects.filter(
        month=month, contract__in=contracts, status=Status.APPROVED
    )
    given = defaultdict(list)
    for proposal in approved.exclude(pk__in=undone_by_voiding(approved)):
        given[proposal.contract_id].append(proposal)
    return given


def smallest_credit() -> int:
    return max(Issuer.objects.values_list("smallest_credit_yen", flat=True).first() or 0, 1)


def propose(contract_id: UUID, month: date, owed: Owed, **decision: object) -> CreditProposal:
    proposal = CreditProposal.objects.create(
        contract_id=contract_id,
        month=month,
        fee=owed.fee,
        booked=owed.booked,
        missed=len(owed.days),
        yen=owed.yen,
        **decision,
    )
    MissedDay.objects.bulk_create(
        (MissedDay(proposal=proposal, **day._asdict()) for day in owed.days), batch_size=2000
    )
    return proposal


def withdraw(proposal: CreditProposal, reason: str, *, by: User | None = None) -> None:
    proposal.status, proposal.reason = Status.WITHDRAWN, reason
    proposal.decided_at, proposal.decided_by = timezone.now(), by
    proposal.save()
    proposal.days.all().delete()
