"""Posts what Stripe reports, from an event, the return page or a look-up alike.

Each function may be called any number of times, in any order and at once: an effect is known by
its own Stripe id, and a status never moves back.
"""

from contextlib import suppress
from datetime import date, datetime
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from billing.ledger.balances import outstanding
from billing.ledger.payments import post_payment, settle
from billing.mail.notices import tell_of_refund
from billing.models import CheckoutSession, Dispute, Invoice, Payment, Refund
from billing.models.payments import MONEY_HAS_LEFT, RefundStatus
from billing.models.stripe import SessionStatus
from billing.stripe import causes, mode, objects
from billing.stripe.inbox import wake_early_events
from portal.db.locks import bookkeeping
from portal.models import User

REFUND_STATUSES = {
    "pending": RefundStatus.PENDING,
    "requires_action": RefundStatus.PENDING,
    "succeeded": RefundStatus.SUCCEEDED,
    "failed": RefundStatus.FAILED,
    "canceled": RefundStatus.FAILED,
}
# Orders a dispute's statuses within one second, which is as fine as Stripe's times go.
_DISPUTE_STAGES = (
    "warning_needs_response",
    "warning_under_review",
    "warning_closed",
    "needs_response",
    "under_review",
    "prevented",
    "lost",
    "appeal_needs_response",
    "appeal_under_review",
    "won",
)


class NotOursError(Exception):
    """Something else uses the same Stripe account."""


class PaymentNotPostedError(Exception):
    """A refund or dispute names a payment that we do not have, or not yet."""


class CannotPostError(Exception):
    """Posting this could make the books wrong, so a person must look."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


def post_session(
    session: objects.Session, *, paid_on: date, accepted_by: User | None = None
) -> Payment | None:
    """The session's payment, posted with its receipt, or None while it is not paid.

    `accepted_by` is a person who takes an amount other than the one we asked for.
    """
    with bookkeeping():
        if session.payment_status != "paid":
            ended = {"complete": SessionStatus.PROCESSING, "expired": SessionStatus.CLOSED}
            note_session(session, ended.get(session.status or "", SessionStatus.OPEN))
            return None
        invoice, asked = _what_was_asked(session)
        payment_intent, yen = _money_taken(session)
        payment = Payment.objects.filter(payment_intent=payment_intent).first()
        if payment:
            _require_amount(yen, expected=payment.yen, about=invoice)
        else:
            if accepted_by is None:
                _require_amount(yen, expected=asked, about=invoice)
            payment = post_payment(
                advertiser=invoice.advertiser,
                method=Payment.Method.CARD,
                yen=yen,
                received_on=paid_on,
                by=accepted_by,
                meant_for=invoice,
                payment_intent=payment_intent,
            )
            wake_early_events()
        advance_session(session.id, SessionStatus.PAID)
        return payment


def invoice_of(session: objects.Session) -> Invoice | None:
    """None if it is marked as Keiji's, for an invoice that is not here. Raises NotOursError."""
    try:
        return _what_was_asked(session)[0]
    except CannotPostError:
        return None


def note_session(session: objects.Session, status: SessionStatus) -> None:
    """Record how a session without money ended. It touches that session only."""
    known = CheckoutSession.objects.filter(stripe_id=session.id).exists()
    if not known and objects.INVOICE_KEY not in session.metadata:
        raise NotOursError
    advance_session(session.id, status)


def advance_session(stripe_id: str, status: SessionStatus) -> None:
    earlier = SessionStatus.values[: SessionStatus.values.index(status)]
    CheckoutSession.objects.filter(stripe_id=stripe_id, status__in=earlier).update(status=status)


def post_refund(reported: objects.Refund) -> Refund:
    """Post a refund, ours or made at Stripe, or post its money back if it has failed."""
    status = REFUND_STATUSES[reported.status]
    with bookkeeping():
        payment = payment_named(reported.payment_intent)
        _require_yen(reported.currency)
        refund = _known_refund(reported, payment) or Refund(payment=payment, yen=reported.amount)
        _require_amount(reported.amount, expected=refund.yen, about=reported.id)
        order = RefundStatus.values
        if not refund.stripe_id or order.index(status) > order.index(refund.status):
            had_left = refund.status in MONEY_HAS_LEFT
            if not refund.stripe_id:
                refund.refunded_on = timezone.localdate(reported.created)
            refund.stripe_id, refund.status = reported.id, status
            refund.save()
            settle(payment.advertiser)
            if had_left != (status in MONEY_HAS_LEFT):
                tell_of_refund(refund)
        if status == refund.status:
            refund.lacks_funds = (
                status == RefundStatus.PENDING and reported.pending_reason == "insufficient_funds"
            )
            Refund.objects.filter(pk=refund.pk).exclude(lacks_funds=refund.lacks_funds).update(
                lacks_funds=refund.lacks_funds
            )
        return refund


def post_dispute(reported: objects.Dispute, *, as_of: datetime) -> Dispute:
    """Money follows the dispute's balance transactions, never its status."""
    due_at = reported.evidence_details.due_by if reported.evidence_details else None
    state = {"status": reported.status, "status_at": as_of, "evidence_due_at": due_at}
    with bookkeeping():
        payment = payment_named(reported.payment_intent)
        dispute, _created = payment.disputes.get_or_create(stripe_id=reported.id, defaults=state)
        if (as_of, _stage(reported.status)) > (dispute.status_at, _stage(dispute.status)):
            Dispute.objects.filter(pk=dispute.pk).update(**state)
            dispute.refresh_from_db()
        for moved in reported.balance_transactions:
            _require_yen(moved.currency)
            dispute.movements.get_or_create(
                balance_transaction=moved.id,
                defaults={
                    "yen": moved.amount,
                    "fee_yen": moved.fee,
                    "moved_on": timezone.localdate(moved.created),
                },
            )
        settle(payment.advertiser)
        return dispute


def payment_named(payment_intent: str | None) -> Payment:
    if not payment_intent:  # Every payment through Checkout has one.
        raise NotOursError
    payment = Payment.objects.filter(payment_intent=payment_intent).first()
    if payment is None:
        raise PaymentNotPostedError(payment_intent)
    return payment


def require_our_mode(*, livemode: bool) -> None:
    if livemode != mode.is_live():
        raise CannotPostError(
            causes.WRONG_LIVEMODE,
            _("This is from live mode, and STRIPE_SECRET_KEY is a test key.")
            if livemode
            else _("This is from test mode, and STRIPE_SECRET_KEY is a live key."),
        )


def _what_was_asked(session: objects.Session) -> tuple[Invoice, int]:
    """From our record of the session or, if a restore lost that, from what we wrote on it."""
    if ours := CheckoutSession.objects.filter(stripe_id=session.id).first():
        return ours.invoice, ours.yen
    marked = session.metadata.get(objects.INVOICE_KEY)
    named = _as_uuid(marked or session.client_reference_id)
    if invoice := Invoice.objects.filter(pk=named).first() if named else None:
        asked = str(session.metadata.get(objects.AMOUNT_KEY))
        return invoice, int(asked) if asked.isdecimal() else outstanding(invoice)
    if not marked:
        raise NotOursError
    detail = _("Session %(session)s paid invoice %(invoice)s, which is not here.")
    raise CannotPostError(
        causes.UNKNOWN_INVOICE, detail % {"session": session.id, "invoice": marked}
    )


def _money_taken(session: objects.Session) -> tuple[str, int]:
    if session.livemode is not None:
        require_our_mode(livemode=session.livemode)
    if session.mode != "payment":
        detail = _("The session's mode is “%(mode)s”.") % {"mode": session.mode}
        raise CannotPostError(causes.WRONG_SESSION_MODE, detail)
    _require_yen(session.currency)
    if not session.payment_intent or session.amount_total is None:
        detail = _("The session is paid, but names no payment or no amount.")
        raise CannotPostError(causes.UNREADABLE_EVENT, detail)
    return session.payment_intent, session.amount_total


def _require_yen(currency: str | None) -> None:
    if currency != "jpy":
        detail = _("The currency is “%(currency)s”.") % {"currency": currency}
        raise CannotPostError(causes.WRONG_CURRENCY, detail)


def _require_amount(yen: int, *, expected: int, about: object) -> None:
    if yen != expected:
        detail = _("Stripe reports ¥%(yen)s for %(about)s, where we expected ¥%(expected)s.")
        words = {"yen": f"{yen:,}", "about": about, "expected": f"{expected:,}"}
        raise CannotPostError(causes.WRONG_AMOUNT, detail % words)


def _known_refund(reported: objects.Refund, payment: Payment) -> Refund | None:
    """A refund's event can beat the answer to our request, so ours are known by metadata too."""
    if posted := payment.refunds.filter(stripe_id=reported.id).first():
        return posted
    requested = _as_uuid(reported.metadata.get(objects.REFUND_KEY))
    return payment.refunds.filter(pk=requested, stripe_id="").first() if requested else None


def _stage(status: str) -> int:
    return _DISPUTE_STAGES.index(status) if status in _DISPUTE_STAGES else -1


def _as_uuid(text: object) -> UUID | None:
    with suppress(ValueError):
        return UUID(str(text))
    return None
