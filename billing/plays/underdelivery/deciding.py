"""Approving or declining a proposed credit, whole or for some of its days."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import date
from functools import cache

from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from billing.documents import wording
from billing.documents.issuing import IssuerError, NewLine
from billing.documents.pdf.font import spelled_out
from billing.invoicing.credit_notes import CreditRefusedError, credit_invoice
from billing.invoicing.settling import line_that_billed
from billing.models import BilledMonth, CreditNote, CreditProposal, Invoice
from billing.plays.underdelivery import proposing
from billing.plays.underdelivery.compare import (
    Watched,
    days_of,
    find_shortfall,
    reading_plays,
    watched_spans,
)
from delivery.publishing.transport import NotMeasuredError
from delivery.reconciliation.base import UnreadableError
from portal.console.bulk import BulkResult
from portal.db.locks import bookkeeping
from portal.models import School, User

Status = CreditProposal.Status


def approve(proposal: CreditProposal, *, by: User | None, today: date) -> CreditNote:
    """Read the plays once more, since counts may have come since, and issue the return invoice."""
    return _approve(proposal, _read_screens, by=by, today=today)


def approve_each(
    proposals: Iterable[CreditProposal], *, by: User | None, today: date
) -> BulkResult[CreditProposal]:
    screens = cache(_read_screens)
    return decide_each(proposals, lambda each: _approve(each, screens, by=by, today=today))


def decide_each(
    proposals: Iterable[CreditProposal], decide: Callable[[CreditProposal], object]
) -> BulkResult[CreditProposal]:
    """Each in its own commit, so that one refusal stops no other."""
    result = BulkResult[CreditProposal]()
    for proposal in proposals:
        try:
            decide(proposal)
        except (CreditRefusedError, IssuerError) as refusal:
            result.skipped.append((proposal, str(refusal)))
        else:
            result.done.append(proposal)
    return result


def decline(proposal: CreditProposal, *, reason: str, by: User | None) -> None:
    """Its days are not proposed again."""
    with bookkeeping():
        _refuse_unless_waiting(proposal)
        proposal.reason = reason
        _decide(proposal, Status.DECLINED, by=by)


def leave_out(
    proposal: CreditProposal, days: Collection[tuple[int, date]], *, reason: str, by: User | None
) -> None:
    """Decline these schools' days, and propose the rest anew."""
    with bookkeeping():
        _refuse_unless_waiting(proposal)
        own = days_of(proposal.days.all())
        if not (left_out := {each for each in own if (each.school_id, each.day) in days}):
            raise CreditRefusedError(_("It has none of these days."))
        if left_out == own:
            decline(proposal, reason=reason, by=by)
            return
        contract, month = proposal.contract_id, proposal.month
        proposing.withdraw(proposal, _("Some of its days were left out."), by=by)
        given = proposing.given_in(month, [contract])[contract]
        declined, rest = (
            proposing.owed_for(some, proposal.fee, proposal.booked, given)
            for some in (left_out, own - left_out)
        )
        decision = {"reason": reason, "decided_by": by, "decided_at": timezone.now()}
        proposing.propose(contract, month, declined, status=Status.DECLINED, **decision)
        if rest.yen >= proposing.smallest_credit():
            proposing.propose(contract, month, rest)


def take_back_decline(proposal: CreditProposal, *, by: User | None) -> None:
    """The next run proposes whatever its days are still worth."""
    with bookkeeping():
        proposal.refresh_from_db()
        if proposal.status != Status.DECLINED:
            raise CreditRefusedError(_("It is not declined."))
        reason = _("It was declined (%(reason)s), and that was taken back.")
        proposing.withdraw(proposal, reason % {"reason": proposal.reason}, by=by)


def days_by_school(proposal: CreditProposal) -> dict[School, list[date]]:
    """A day is there once for each placement that missed it."""
    days = defaultdict(list)
    for each in proposal.days.select_related("school").order_by("school__code", "day"):
        days[each.school].append(each.day)
    return days


def _approve(
    proposal: CreditProposal, screens: Callable[[], Watched], *, by: User | None, today: date
) -> CreditNote:
    _refuse_unless_waiting(proposal)
    _look_again(proposal, screens, today=today)
    with bookkeeping():
        _refuse_unless_waiting(proposal)
        billed = BilledMonth.objects.filter(
            contract=proposal.contract_id, month=proposal.month, voided_by=None
        ).first()
        if billed is None:
            raise CreditRefusedError(
                _("This month has not been invoiced yet. Approve the credit once it has.")
            )
        reason = (
            f"{wording.month(proposal.month)}の未放映分の減額"
            f" (契約 {proposal.contract.code}、延べ{proposal.booked}日のうち{proposal.missed}日)"
        )
        note = credit_invoice(
            billed.invoice,
            lines=_lines(proposal, billed.invoice),
            reason=reason,
            by=by,
            today=today,
        )
        proposal.credit_note = note
        _decide(proposal, Status.APPROVED, by=by)
    return note


def _read_screens() -> Watched:
    with reading_plays() as transport:
        return watched_spans(transport.read_screens())


def _look_again(proposal: CreditProposal, screens: Callable[[], Watched], *, today: date) -> None:
    """At its own days only. Whether a newer one was a holiday takes all the contracts to tell."""
    contract = proposal.contract_id
    try:
        with reading_plays() as transport:
            shortfall = find_shortfall(
                transport, proposal.month, watched=screens(), today=today, contracts=[contract]
            )
    except (UnreadableError, NotMeasuredError) as error:
        raise CreditRefusedError(str(error)) from error
    with bookkeeping():
        _refuse_unless_waiting(proposal)
        if contract in shortfall.missed:
            shortfall.missed[contract] &= days_of(proposal.days.all())
        proposing.propose_credits(shortfall)


def _refuse_unless_waiting(proposal: CreditProposal) -> None:
    proposal.refresh_from_db()
    if proposal.status == Status.WITHDRAWN:
        message = _("It has been withdrawn. %(reason)s Whatever is still owed is proposed anew.")
        raise CreditRefusedError(message % {"reason": proposal.reason})
    if proposal.status != Status.PROPOSED:
        raise CreditRefusedError(_("It has already been decided."))


def _lines(proposal: CreditProposal, invoice: Invoice) -> list[NewLine]:
    """One for each school. The shares are rounded as a running total, so they add up."""
    lines, counted, shared = [], 0, 0
    sold = line_that_billed(invoice, proposal.contract, proposal.month)
    for school, days in days_by_school(proposal).items():
        counted += len(days)
        yen = proposal.yen * counted // proposal.missed - shared
        shared += yen
        name = Truncator(spelled_out(school.name)).chars(150)
        description = f"広告掲載料 未放映分 {name} ({wording.days_of_a_month(days)})"
        line = NewLine.like(sold, yen=yen)
        lines.append(replace(line, description=description, starts_on=days[0], ends_on=days[-1]))
    return lines


def _decide(proposal: CreditProposal, status: str, *, by: User | None) -> None:
    proposal.status, proposal.decided_by, proposal.decided_at = status, by, timezone.now()
    proposal.save()
