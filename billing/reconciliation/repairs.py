"""Each repair asks Stripe again and posts as the event would have, so a repeat changes nothing."""

from contextlib import suppress
from typing import TypeVar

from django.utils import timezone
from django.utils.translation import gettext as _

from billing.ledger.payments import issue_receipt
from billing.mail import queueing
from billing.models import Payment
from billing.reconciliation import entries, stripe_side
from billing.reconciliation.entries import Entry, Sort
from billing.stripe import posting, sdk
from delivery.models import OutboxItem
from delivery.reconciliation.base import NotRepairedError
from portal.db.locks import bookkeeping

T = TypeVar("T")


def catch_up(entry: Entry) -> str:
    """A refund or dispute needs its payment, so that is posted first if it is missing too."""
    payment = Payment.objects.filter(payment_intent=entry.payment_intent).first()
    payment = payment or _post_payment(entry.payment_intent)
    if entry.sort is Sort.REFUND:
        refund = stripe_side.find_refund(entry.payment_intent, entry.stripe_id)
        posting.post_refund(_found(refund, entry.stripe_id))
    elif entry.sort is Sort.DISPUTE:
        # Stripe dates events in whole seconds, and one from this second must still count.
        asked_at = timezone.now().replace(microsecond=0)
        posting.post_dispute(sdk.fetch_dispute(entry.stripe_id), as_of=asked_at)
    with suppress(stripe_side.NotSettledError):  # A later run reads the fee.
        entries.record_fee(_found(stripe_side.look_up(entry), entry.stripe_id))
    message = _("Booked %(id)s as Stripe has it, under the payment of %(payment)s.")
    return message % {"id": entry.stripe_id, "payment": payment}


def queue_receipt(payment_id: str) -> str:
    with bookkeeping():
        payment = Payment.objects.get(pk=payment_id)
        if payment.is_withdrawn:
            return _("This transfer was entered by mistake, and has been withdrawn.")
        had_receipt = payment.receipts.exists()
        receipt = issue_receipt(payment)  # A new one is queued as it is issued.
        words = {"number": receipt.number}
        if queueing.mail_items(receipt).filter(state=OutboxItem.State.SENT).exists():
            return _("Receipt %(number)s has been sent meanwhile.") % words
        if queueing.own_letters(receipt).exists():
            raise NotRepairedError(_("Receipt %(number)s is among the letters to post.") % words)
        if had_receipt and queueing.send_again([receipt], by=None).skipped:
            message = _("Receipt %(number)s is in the outbox already. Its item says why it waits.")
            raise NotRepairedError(message % words)
    return _("Queued receipt %(number)s.") % words


def _post_payment(payment_intent: str) -> Payment:
    """Dated the day of the charge, not the day on which it was found."""
    session = _found(stripe_side.find_session(payment_intent), payment_intent)
    charge = _found(stripe_side.find_charge(payment_intent), payment_intent)
    payment = posting.post_session(session, paid_on=timezone.localdate(charge.created))
    if payment is None:
        message = _("Stripe does not show session %(id)s as paid.")
        raise NotRepairedError(message % {"id": session.id})
    return payment


def _found(answer: T | None, stripe_id: str) -> T:
    if answer is None:
        raise NotRepairedError(_("Stripe does not have %(id)s.") % {"id": stripe_id})
    return answer
