"""Reads Stripe's balance transactions as entries. Nothing here writes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.utils import timezone

from billing.models import StripeMovement
from billing.reconciliation.entries import Entry, Sort
from billing.stripe import objects, posting, sdk

# By the kind of a transaction's source. Payouts, reserves and the like are not sales.
_SORTS = {"charge": Sort.PAYMENT, "refund": Sort.REFUND, "dispute": Sort.DISPUTE}
# By a transaction's reporting category, what else the journal takes.
_MOVEMENTS = {
    **dict.fromkeys(("payout", "payout_reversal"), StripeMovement.Kind.PAYOUT),
    **dict.fromkeys(("fee", "tax"), StripeMovement.Kind.FEE),
}

Lines = Sequence[objects.ListedTransaction]


class NotSettledError(Exception):
    """Stripe knows it, and has not yet made its balance transaction. That can take an hour."""


@dataclass(frozen=True, kw_only=True)
class StripeEntry(Entry):
    transactions: Sequence[objects.BalanceTransaction] = field(compare=False)


def read_since(
    moment: datetime, *, others: list[StripeMovement] | None = None
) -> dict[str, StripeEntry]:
    """A refund whose transactions straddle the moment comes out partial, until `look_up`.

    Payouts and fees on the account are added to `others`, unsaved.
    """
    by_source = defaultdict(list)
    for line in sdk.transactions_since(moment):
        if line.source and line.source.get("object") in _SORTS:
            by_source[line.source.get("id")].append(line)
        elif (
            others is not None and line.reporting_category in _MOVEMENTS and line.currency == "jpy"
        ):
            others.append(_movement(line))
    entries = map(_entry, by_source.values())
    return {entry.stripe_id: entry for entry in entries}


def _movement(line: objects.ListedTransaction) -> StripeMovement:
    """A payout is dated the day on which it reaches the bank."""
    arrives = (
        (line.source or {}).get("arrival_date") if line.reporting_category == "payout" else None
    )
    return StripeMovement(
        stripe_id=line.id,
        kind=_MOVEMENTS[line.reporting_category],
        yen=line.amount,
        fee_yen=line.fee,
        moved_on=timezone.localdate(
            datetime.fromtimestamp(arrives, UTC) if isinstance(arrives, int) else line.created
        ),
    )


def look_up(entry: Entry) -> StripeEntry | None:
    """All that Stripe has on it now, or None if Stripe does not know it."""
    with suppress(sdk.NoSuchObjectError):
        if entry.sort is Sort.DISPUTE:
            return _dispute(sdk.fetch_dispute(entry.stripe_id))
        if entry.sort is Sort.REFUND:
            refund = find_refund(entry.payment_intent, entry.stripe_id)
            return _look_up_refund(refund) if refund else None
        if charge := find_charge(entry.payment_intent):
            return _entry(_settled(charge.id))
    return None


def find_charge(payment_intent: str) -> objects.ListedCharge | None:
    """Declined attempts are charges too."""
    charges = sdk.list_charges(payment_intent)
    return next((each for each in charges if each.status == "succeeded"), None)


def find_refund(payment_intent: str, stripe_id: str) -> objects.Refund | None:
    return next((each for each in sdk.list_refunds(payment_intent) if each.id == stripe_id), None)


def find_session(payment_intent: str) -> objects.Session | None:
    return next(iter(sdk.list_sessions(payment_intent)), None)


def _look_up_refund(refund: objects.Refund) -> StripeEntry:
    """One that waited for funds may be cancelled without any money having moved."""
    if refund.status in {"failed", "canceled"}:
        return _refund(refund, list(sdk.transactions_of(refund.id)))
    return _refund(refund, _settled(refund.id))


def _settled(source: str) -> Lines:
    if lines := list(sdk.transactions_of(source)):
        return lines
    raise NotSettledError(source)


def _entry(lines: Lines) -> StripeEntry:
    source = lines[0].source or {}
    match _SORTS[source["object"]]:
        case Sort.PAYMENT:
            return _payment(objects.ListedCharge.model_validate(source), lines)
        case Sort.REFUND:
            return _refund(objects.Refund.model_validate(source), lines)
        case Sort.DISPUTE:
            return _dispute(objects.Dispute.model_validate(source))


def _payment(charge: objects.ListedCharge, lines: Lines) -> StripeEntry:
    return _summed(Sort.PAYMENT, charge.payment_intent or charge.id, charge, lines)


def _refund(refund: objects.Refund, lines: Lines) -> StripeEntry:
    return _summed(Sort.REFUND, refund.id, refund, lines, posting.REFUND_STATUSES[refund.status])


def _dispute(dispute: objects.Dispute) -> StripeEntry:
    return _summed(Sort.DISPUTE, dispute.id, dispute, dispute.balance_transactions, dispute.status)


def _summed(
    sort: Sort,
    stripe_id: str,
    source: objects.ListedCharge | objects.Refund | objects.Dispute,
    lines: Sequence[objects.BalanceTransaction],
    status: str = "",
) -> StripeEntry:
    return StripeEntry(
        sort=sort,
        stripe_id=stripe_id,
        payment_intent=source.payment_intent or "",
        on=timezone.localdate(max((line.created for line in lines), default=None)),
        gross=sum(line.amount for line in lines),
        fee=sum(line.fee for line in lines),
        status=str(status),
        transactions=lines,
    )
