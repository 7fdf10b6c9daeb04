"""Approving or declining a proposed credit."""

from datetime import date

from django.utils import timezone
from django.utils.translation import gettext as _

from billing.documents import wording
from billing.documents.issuing import NewLine
from billing.invoicing.calendar import last_day
from billing.invoicing.credit_notes import CreditRefusedError, credit_invoice
from billing.models import BilledMonth, CreditNote, CreditProposal
from billing.plays.underdelivery.compare import compare_month, reading_plays
from billing.plays.underdelivery.proposing import propose_credits
from delivery.publishing.transport import NotMeasuredError
from delivery.reconciliation.base import UnreadableError
from portal.db.locks import bookkeeping
from portal.models import User

Status = CreditProposal.Status


def approve(proposal: CreditProposal, *, by: User | None, today: date) -> CreditNote:
    """Read the plays once more, since counts may have come since, and issue the return invoice."""
    _refuse_unless_waiting(proposal)
    _look_again(proposal, today=today)
    with bookkeeping():
        _refuse_unless_waiting(proposal)
        billed = BilledMonth.objects.filter(
            contract=proposal.contract_id, month=proposal.month, voided_by=None
        ).first()
        if billed is None:
            raise CreditRefusedError(
                _("This month has not been invoiced yet. Approve the credit once it has.")
            )
        reason = f"{wording.month(proposal.month)}の未放映分の減額"
        note = credit_invoice(
            billed.invoice, lines=[_line(proposal)], reason=reason, by=by, today=today
        )
        proposal.credit_note = note
        _decide(proposal, Status.APPROVED, by=by)
    return note


def decline(proposal: CreditProposal, *, reason: str, by: User | None) -> None:
    """Its days are not proposed again."""
    with bookkeeping():
        _refuse_unless_waiting(proposal)
        proposal.reason = reason
        _decide(proposal, Status.DECLINED, by=by)


def _look_again(proposal: CreditProposal, *, today: date) -> None:
    try:
        with reading_plays() as transport:
            screens = transport.read_screens()
            compared = compare_month(
                transport, proposal.month, screens=screens, today=today, contract=proposal.contract
            )
    except (UnreadableError, NotMeasuredError) as error:
        raise CreditRefusedError(str(error)) from error
    propose_credits(compared, contract_id=proposal.contract_id)


def _refuse_unless_waiting(proposal: CreditProposal) -> None:
    proposal.refresh_from_db()
    if proposal.status == Status.WITHDRAWN:
        message = _("It has been withdrawn. %(reason)s Whatever is still owed is proposed anew.")
        raise CreditRefusedError(message % {"reason": proposal.reason})
    if proposal.status != Status.PROPOSED:
        raise CreditRefusedError(_("It has already been decided."))


def _line(proposal: CreditProposal) -> NewLine:
    contract = proposal.contract
    return NewLine(
        f"広告掲載料 未放映分 (延べ{proposal.booked}日のうち{proposal.missed}日)",
        proposal.yen,
        starts_on=max(proposal.month, contract.starts_on),
        ends_on=min(last_day(proposal.month), contract.ends_on or date.max),
        contract=contract,
    )


def _decide(proposal: CreditProposal, status: str, *, by: User | None) -> None:
    proposal.status, proposal.decided_by, proposal.decided_at = status, by, timezone.now()
    proposal.save()
