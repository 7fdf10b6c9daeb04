"""Compares Stripe's balance with our card payments, refunds and disputes. Nothing here writes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from uuid import UUID

from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from billing import findings
from billing.findings import DISPUTE_NOT_BOOKED, PAYMENT_NOT_BOOKED, REFUND_NOT_BOOKED
from billing.models import Invoice, Payment, Refund, StripeEvent, StripeMovement
from billing.reconciliation import entries, stripe_side
from billing.reconciliation.entries import Entry, Sort
from billing.reconciliation.stripe_side import NotSettledError, StripeEntry
from billing.stripe import posting
from billing.stripe.events import PAYING
from billing.stripe.inbox import EVENT_KIND
from billing.stripe.sdk import NoSuchObjectError
from delivery.models import OutboxItem
from delivery.reconciliation.base import FindingKind, Observation, Progress, UnreadableError, Values
from portal.console.display import record_url

# For this long, an event that waits in the outbox explains a difference.
TIME_TO_POST = timedelta(hours=1)
# Allows for Stripe's clock, and for a transaction that is dated a little before it is listed.
TIME_TO_LIST = timedelta(minutes=5)

NOT_BOOKED = {
    Sort.PAYMENT: PAYMENT_NOT_BOOKED,
    Sort.REFUND: REFUND_NOT_BOOKED,
    Sort.DISPUTE: DISPUTE_NOT_BOOKED,
}


@dataclass
class Sums:
    count: int = 0
    gross: int = 0
    fee: int = 0

    def add(self, entry: Entry | None) -> None:
        if entry:
            self.count += 1
            self.gross += entry.gross
            self.fee += entry.fee or 0


@dataclass(frozen=True)
class Payer:
    advertiser_id: UUID | None = None
    link: str = ""


class CardComparison:
    """Whatever does not match at first is read again from both sides before it is reported."""

    def __init__(self, *, since: datetime) -> None:
        self.since, self.started_at = since, timezone.now()
        self.ours, self.theirs, self.other_sales = Sums(), Sums(), Sums()
        self.observations: list[Observation] = []
        self.in_flight: set[str] = set()
        self.new_fees: list[Entry] = []
        self.movements: list[StripeMovement] = []

    def run(self, *, reported: Iterable[Values], progress: Progress) -> None:
        """`reported` are unresolved findings, which are looked at however old they are."""
        listed = stripe_side.read_since(self.since, others=self.movements)
        posted = entries.posted_since(timezone.localdate(self.since))
        wanted: dict[str, Entry] = {each["stripe_id"]: entry_named(each) for each in reported}
        for stripe_id, entry in (wanted | posted | listed).items():
            ours, theirs = posted.get(stripe_id), listed.get(stripe_id)
            if ours and theirs and _difference(ours, theirs) is None:
                self._count(ours, theirs)
            else:
                self._look_again(entry, listed=theirs is not None)
            progress(1)

    def _look_again(self, entry: Entry, *, listed: bool) -> None:
        payer = _payer_of(entry.payment_intent)
        if payer is None and listed:
            self.other_sales.add(entry)
            return
        try:
            theirs = stripe_side.look_up(entry)
        except NotSettledError:
            self.in_flight.add(entry.stripe_id)
            return
        if not listed and theirs:
            self._require_unlisted(theirs)
        # In this order, so that an event posted meanwhile is seen in one place or the other.
        being_posted = _is_being_posted(entry)
        ours = entries.posted(entry.sort, entry.stripe_id)
        kind = _difference(ours, theirs)
        if kind and being_posted:
            self.in_flight.add(entry.stripe_id)
            return
        self._count(ours, theirs)
        if kind:
            values = _values(kind, theirs or ours or entry, ours=ours, theirs=theirs)
            payer = payer or Payer()
            self.observations.append(
                Observation(kind.name, entry.stripe_id, values, payer.advertiser_id, payer.link)
            )

    def _count(self, ours: Entry | None, theirs: StripeEntry | None) -> None:
        if theirs and (other := {each.currency for each in theirs.transactions} - {"jpy"}):
            message = _("Stripe settled %(id)s in “%(currency)s”, and Keiji's books are in yen.")
            raise UnreadableError(message % {"id": theirs.stripe_id, "currency": other.pop()})
        if ours and theirs and ours.fee is None:
            ours = replace(ours, fee=theirs.fee)
            self.new_fees.append(ours)
        self.ours.add(ours)
        self.theirs.add(theirs)

    def _require_unlisted(self, theirs: StripeEntry) -> None:
        """Stripe's lists give no total, so this is how a short one shows."""
        for line in theirs.transactions:
            if self.since <= line.created < self.started_at - TIME_TO_LIST:
                message = _("Stripe's list of transactions came short: it left out %(id)s.")
                raise UnreadableError(message % {"id": line.id})


def entry_named(values: Values) -> Entry:
    """Enough of what a finding is about to look it up on both sides."""
    return Entry(
        sort=Sort(values["sort"]),
        stripe_id=values["stripe_id"],
        payment_intent=values["payment_intent"],
        on=date.fromisoformat(values["on"]),
        gross=0,
        fee=None,
    )


def _difference(ours: Entry | None, theirs: Entry | None) -> FindingKind | None:
    if theirs is None:
        return findings.NOT_AT_STRIPE if ours else None
    if ours is None:
        return NOT_BOOKED[theirs.sort]
    # A dispute's amounts are sums of movements, so a difference means that one is missing.
    moved = ours.sort is Sort.DISPUTE and (ours.gross, ours.fee) != (theirs.gross, theirs.fee)
    if moved or ours.status != theirs.status:
        return findings.OUT_OF_DATE
    if ours.gross != theirs.gross:
        return findings.AMOUNT_DIFFERS
    return None if ours.fee in {None, theirs.fee} else findings.FEE_DIFFERS


def _values(kind: FindingKind, about: Entry, *, ours: Entry | None, theirs: Entry | None) -> Values:
    amount = "fee" if kind is findings.FEE_DIFFERS else "gross"
    values = {
        "sort": about.sort.value,
        "stripe_id": about.stripe_id,
        "payment_intent": about.payment_intent,
        "on": about.on.isoformat(),
    }
    if ours:
        values |= {"ours": getattr(ours, amount), "our_status": ours.status}
    if theirs:
        values |= {"theirs": getattr(theirs, amount), "their_status": theirs.status}
    return values


def _payer_of(payment_intent: str) -> Payer | None:
    """None for a sale that something other than Keiji made through the same Stripe account."""
    if not payment_intent:
        return None
    if payment := Payment.objects.filter(payment_intent=payment_intent).first():
        return Payer(payment.advertiser_id, record_url(Payment, payment.pk))
    try:
        session = stripe_side.find_session(payment_intent)
        if session is None:
            return None
        invoice = posting.invoice_of(session)
    except (posting.NotOursError, NoSuchObjectError):
        return None
    return Payer(invoice.advertiser_id, record_url(Invoice, invoice.pk)) if invoice else Payer()


def _is_being_posted(entry: Entry) -> bool:
    """Only its own events count: a refund that waits for a lost payment must not hide the loss."""
    asked = Refund.objects.filter(
        payment__payment_intent=entry.payment_intent,
        status=Refund.Status.REQUESTED,
        yen=-entry.gross,
        created_at__gt=Now() - TIME_TO_POST,
    )
    if entry.sort is Sort.REFUND and asked.exists():
        return True
    about = Q(type__in=PAYING) if entry.sort is Sort.PAYMENT else Q(object_id=entry.stripe_id)
    events = StripeEvent.objects.filter(
        about, payment_intent=entry.payment_intent, received_at__gt=Now() - TIME_TO_POST
    )
    waiting = OutboxItem.objects.in_flight().filter(kind=EVENT_KIND)
    return waiting.filter(key__in=events.values("stripe_id")).exists()
