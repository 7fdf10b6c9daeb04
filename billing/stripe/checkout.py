"""Opens Checkout for what an invoice still owes. No transaction is open while Stripe is asked."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from billing.ledger.balances import outstanding
from billing.models import CheckoutSession, Invoice
from billing.models.stripe import SessionStatus
from billing.stripe import mode, posting, sdk
from billing.stripe.mode import pay_url
from delivery.outbox.outcomes import RequestFailedError
from portal.db.locks import Lock, holding_by_connection

SMALLEST_YEN = 50
LARGEST_YEN = 99_999_999
# Short, since a session stays payable even after a transfer has settled its invoice.
SESSION_LIFE = timedelta(hours=1)
TIME_TO_PAY = timedelta(minutes=15)


def card_can_pay(yen: int) -> bool:
    return mode.card_is_on() and SMALLEST_YEN <= yen <= LARGEST_YEN


def open_checkout(invoice: Invoice, *, now: datetime) -> str | None:
    """Where to pay, or None if a card cannot pay what is owed, or nothing is.

    Earlier sessions are looked at first, so that no one pays twice because a webhook is late.
    """
    if not mode.card_is_on():
        return None
    # A second press waits here, and is then offered the first one's session.
    with holding_by_connection(Lock.CHECKOUT, part=str(invoice.pk)):
        return _usable_session(invoice, now=now)


def _usable_session(invoice: Invoice, *, now: datetime) -> str | None:
    earlier = invoice.checkout_sessions.filter(status=SessionStatus.OPEN)
    still_open = [(row, url) for row in earlier if (url := refresh_session(row, now=now))]
    owed = outstanding(invoice)
    address = None
    for row, url in still_open:
        if address is None and row.yen == owed and row.expires_at >= now + TIME_TO_PAY:
            address = url
        else:
            expire(row, now=now)
    # A session may have been paid just before it could be expired.
    if outstanding(invoice) != owed or not card_can_pay(owed):
        return None
    return address or _open_session(invoice, yen=owed, now=now)


def refresh_session(row: CheckoutSession, *, now: datetime) -> str | None:
    """Post whatever has become of a session. Returns its address if it can still be paid."""
    try:
        session = sdk.fetch_session(row.stripe_id)
    except RequestFailedError as failure:
        if not failure.permanent:
            raise
        # Stripe knows no such session under this key: it was another account's, or mode's.
        posting.advance_session(row.stripe_id, SessionStatus.CLOSED)
        return None
    # The session names no time of payment, but it cannot have been paid after it expired.
    posting.post_session(session, paid_on=timezone.localdate(min(now, row.expires_at)))
    return session.url if session.status == "open" else None


def expire(row: CheckoutSession, *, now: datetime) -> None:
    try:
        sdk.expire_session(row.stripe_id)
    except RequestFailedError:
        # Stripe refuses if it has just been paid. One that is still payable must get no twin.
        if refresh_session(row, now=now):
            raise
    else:
        refresh_session(row, now=now)


def _open_session(invoice: Invoice, *, yen: int, now: datetime) -> str:
    session = sdk.create_session(
        invoice_id=str(invoice.pk),
        title=f"請求書 {invoice.number}",
        yen=yen,
        success_url=f"{pay_url(invoice)}/done?session={{CHECKOUT_SESSION_ID}}",
        cancel_url=pay_url(invoice),
        expires_at=now + SESSION_LIFE,
    )
    if not session.url:
        raise RequestFailedError("unreadable_answer", _("The new session has no address."))
    CheckoutSession.objects.create(
        stripe_id=session.id, invoice=invoice, yen=yen, opened_at=now, expires_at=now + SESSION_LIFE
    )
    return session.url
