"""Whose a deposit is and what it pays: for certain, or as suggestions with their reasons."""

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.bank.names import Names, read_name
from billing.documents.wording import yen
from billing.ledger.unsettled import owed_invoices
from billing.models import CreditNote, Deposit, Invoice, Issuer, Payment
from portal.models import Advertiser

# Their combinations are all tried.
MOST_INVOICES = 12
MOST_SUGGESTIONS = 3
# No bank charges less, so such a shortfall points to another invoice.
_LEAST_FEE = 100
# Of two equal invoices, a deposit is for the one that is due within this.
_ABOUT_DUE = timedelta(days=10)
# A transfer that was typed in may carry the day of typing.
_TYPED_NEAR, _TYPED_WITHIN = timedelta(days=7), timedelta(days=31)

_INTEREST = re.compile("^(オ|受取|決算|普通|預金|貯金|ケツサン|フツウ|ヨキン)*(利息|利子|リソク)$")
_STRIPE = re.compile("ストライフシヤハン|STRIPE(JAPAN|$)")


@dataclass
class Match:
    customer: Advertiser
    # All that each invoice is owed. The last bears the fee.
    invoices: list[Any] = field(default_factory=list)
    fee: int = 0
    typed: Payment | None = None
    reasons: list[str] = field(default_factory=list)

    @property
    def shares(self) -> dict[Invoice, int]:
        shares = {invoice: invoice.outstanding for invoice in self.invoices}
        if self.fee:
            shares[self.invoices[-1]] -= self.fee
        return shares

    @property
    def seen(self) -> str:
        """Stands for exactly this, in a form."""
        shown = (self.shares, self.fee, self.typed and self.typed.pk)
        return f"{self.customer.pk}.{hashlib.sha256(repr(shown).encode()).hexdigest()[:16]}"


class Matcher:
    """Reads the books once. `take` keeps it in step with what is about to be booked.

    Given `only`, it reads those customers' books, and serves only to ask what may be theirs.
    """

    def __init__(self, *, only: Collection[UUID] | None = None) -> None:
        theirs = Q() if only is None else Q(advertiser__in=only)
        self.names = Names()
        self._customers = Advertiser.objects.in_bulk(only)
        self._largest_fee = (
            Issuer.objects.values_list("largest_bank_fee_yen", flat=True).first() or 0
        )
        self._open: dict[UUID, list[Any]] = defaultdict(list)
        self._billed: dict[str, set[UUID]] = defaultdict(set)
        for invoice in owed_invoices().filter(theirs).order_by("due_on", "number"):
            self._open[invoice.advertiser_id].append(invoice)
            if invoice.kind == Invoice.Kind.INVOICE:
                self._billed[str(invoice.serial)].add(invoice.advertiser_id)
        self._fees: dict[UUID, set[int]] = defaultdict(set)
        allowed = CreditNote.objects.filter(
            theirs,
            kind=CreditNote.Kind.CREDIT_NOTE,
            purpose=CreditNote.Purpose.WRITE_OFF,
            total__lte=self._largest_fee,
            withdrawal=None,
        )
        for customer, fee in allowed.values_list("advertiser", "total").order_by().distinct():
            self._fees[customer].add(fee)
        self._typed: dict[int, list[Payment]] = defaultdict(list)
        self._typed_for: dict[UUID, list[Payment]] = defaultdict(list)
        linked = Exists(Deposit.objects.filter(payment=OuterRef("pk")))
        unlinked = Payment.objects.filter(~linked, method=Payment.Method.BANK, withdrawal=None)
        for payment in unlinked.filter(theirs).order_by("received_on", "created_at"):
            self._typed[payment.yen].append(payment)
            self._typed_for[payment.advertiser_id].append(payment)

    def rule_for(self, deposit: Deposit) -> str | None:
        """The status of what is no customer's money."""
        if deposit.is_correction or self.names.owners(deposit.payer):
            return None
        keys = [read_name(text).key for text in (deposit.payer, deposit.remark)]
        if any(map(_INTEREST.search, keys)):
            return Deposit.Status.INTEREST
        return Deposit.Status.PAYOUT if _STRIPE.match(keys[0]) else None

    def certain(self, deposit: Deposit, *, is_alone: bool = False) -> Match | None:
        """`is_alone` says that no other new deposit has its amount."""
        if deposit.is_correction or deposit.is_doubtful:
            return None
        owners, typed = self.names.owners(deposit.payer), self._typed_like(deposit)
        if not owners:
            return self._typed_under_its_name(deposit, typed, is_alone=is_alone)
        if len(owners) > 1:
            return None
        customer = self._customers[owners.pop()]
        day = deposit.received_on
        own = [each for each in typed if each.advertiser_id == customer.pk]
        if own and abs(own[0].received_on - day) <= _TYPED_NEAR:
            return Match(customer, typed=own[0])
        # It may have been typed in parts, or under another day.
        if any(_is_about(each, day) for each in self._typed_for[customer.pk]):
            return None
        sent = [each for each in self._open[customer.pk] if _sent_on(each) <= day]
        for fees in ({0}, self._fees[customer.pk]):
            if found := self._settling(deposit, customer, fees, among=sent):
                return self._only_one(deposit, found)
        return None

    def is_new_fee(self, match: Match) -> bool:
        return bool(match.fee) and match.fee not in self._fees[match.customer.pk]

    def take(self, match: Match) -> None:
        if match.typed:
            self._typed[match.typed.yen].remove(match.typed)
            self._typed_for[match.customer.pk].remove(match.typed)
        for invoice in match.invoices:
            self._open[match.customer.pk].remove(invoice)
        vars(self).pop("_sums_owed", None)

    def suggestions(self, deposit: Deposit) -> list[Match]:
        """The likeliest first."""
        if deposit.is_correction:
            return []
        by_name, owners = self._by_name(deposit), self.names.owners(deposit.payer)
        found = []
        for customer, reason in by_name.items():
            for match in self.options(deposit, self._customers[customer])[:2]:
                match.reasons.insert(0, reason)
                # A likeness alone is worth showing only with an amount that fits.
                if customer in owners or (not owners and (match.invoices or match.typed)):
                    found.append(match)
        if not owners:
            by_amount = self._by_amount(deposit, but=set(by_name))
            found += sorted(by_amount, key=lambda match: _distance(match, deposit))
        found.sort(
            key=lambda match: (not (match.invoices or match.typed), 0 < match.fee < _LEAST_FEE)
        )
        return found[:MOST_SUGGESTIONS]

    def may_be_from(self, deposit: Deposit) -> set[UUID]:
        """Everyone whom it would be wrong to remind while it waits."""
        if owners := self.names.owners(deposit.payer):
            return owners
        return {*self._by_name(deposit), *self._fitting(deposit)}

    def might_have_paid(self, deposit: Deposit) -> set[Invoice]:
        """Anyone's invoices that had been sent by its day, and that its amount fits."""
        fitting = (each for match in self._by_amount(deposit, but=set()) for each in match.invoices)
        return {each for each in fitting if _sent_on(each) <= deposit.received_on}

    def options(self, deposit: Deposit, customer: Advertiser) -> list[Match]:
        """All that it could be for this customer. The last takes it whatever is owed."""
        typed = [
            Match(customer, typed=each, reasons=[_("A transfer of this amount was typed in.")])
            for each in self._typed_like(deposit)
            if each.advertiser_id == customer.pk
        ]
        exact = self._settling(deposit, customer, {0})
        short = self._settling(deposit, customer, range(1, self._largest_fee + 1))
        short.sort(key=self.is_new_fee)
        for match in exact:
            match.reasons.append(_("The amount is exactly what is owed."))
        for match in short:
            match.reasons.append(
                _("%(fee)s short, which is written off as a bank fee.") % {"fee": yen(match.fee)}
            )
        for match in (*exact, *short):
            if any(_sent_on(each) > deposit.received_on for each in match.invoices):
                match.reasons.append(_("It came before the invoice."))
        owed = sum(each.outstanding for each in self._open[customer.pk])
        reason = _(
            "%(owed)s is owed in all. It goes to the longest due first, and any rest is held."
        )
        return [*typed, *exact, *short, Match(customer, reasons=[reason % {"owed": yen(owed)}])]

    def _by_name(self, deposit: Deposit) -> dict[UUID, str]:
        numbers = read_name(deposit.payer).numbers
        sources = (
            (sorted(self.names.owners(deposit.payer)), _("The name is theirs.")),
            (self.names.resembling(deposit.payer), _("The name is like theirs.")),
            (
                [pk for n in numbers for pk in self._billed.get(n, ())],
                _("The number is their invoice's."),
            ),
        )
        found: dict[UUID, str] = {}
        for customers, reason in sources:
            found |= {pk: reason for pk in customers if pk not in found}
        return found

    def _by_amount(self, deposit: Deposit, *, but: set[UUID]) -> Iterator[Match]:
        for pk in sorted(self._fitting(deposit) - but):
            best = self.options(deposit, self._customers[pk])[0]
            best.reasons.insert(0, _("Only the amount fits."))
            yield best

    def _fitting(self, deposit: Deposit) -> set[UUID]:
        """Who has a typed transfer of its amount, or invoices that it pays but for a fee."""
        fees, sums = range(self._largest_fee + 1), self._sums_owed
        first, last = (bisect_left(sums, (deposit.yen + fee,)) for fee in (fees.start, fees.stop))
        near = {pk for _yen, pk in sums[first:last]}
        return {
            *(each.advertiser_id for each in self._typed_like(deposit)),
            *(pk for pk in near if self._settling(deposit, self._customers[pk], fees)),
        }

    @cached_property
    def _sums_owed(self) -> list[tuple[int, UUID]]:
        """In order, all that `_settling` could add up to, so that it is not tried on everyone."""
        found = []
        for pk, invoices in self._open.items():
            sums = {0}
            for invoice in invoices[:MOST_INVOICES]:
                sums |= {owed + invoice.outstanding for owed in sums}
            sums.update(each.outstanding for each in invoices[MOST_INVOICES:])
            found += [(owed, pk) for owed in sums if owed]
        return sorted(found, key=itemgetter(0))

    def _typed_like(self, deposit: Deposit) -> list[Payment]:
        """The nearest first."""
        day = deposit.received_on
        near = (each for each in self._typed[deposit.yen] if _is_about(each, day))
        return sorted(near, key=lambda payment: abs(payment.received_on - day))

    def _typed_under_its_name(
        self, deposit: Deposit, typed: list[Payment], *, is_alone: bool
    ) -> Match | None:
        """Or under none, where no other deposit could be it."""
        same_day = [each for each in typed if each.received_on == deposit.received_on]
        key = read_name(deposit.payer).key
        named = [each for each in same_day if key and read_name(each.reference).key == key]
        if not named and not (is_alone and len(same_day) == 1):
            return None
        payment = (named or same_day)[0]
        return Match(self._customers[payment.advertiser_id], typed=payment)

    def _settling(
        self, deposit: Deposit, customer: Advertiser, fees: Any, *, among: list[Any] | None = None
    ) -> list[Match]:
        """Sets of invoices that it pays but for one of these fees, the longest due first."""
        sent = self._open[customer.pk] if among is None else among
        most = deposit.yen + self._largest_fee
        sets: list[tuple[int, list[Any]]] = [(0, [])]
        for invoice in sent[:MOST_INVOICES]:
            grown = ((owed + invoice.outstanding, [*some, invoice]) for owed, some in sets)
            sets += [each for each in grown if each[0] <= most]
        sets += [(each.outstanding, [each]) for each in sent[MOST_INVOICES:]]
        return [
            Match(customer, some, fee)
            for owed, some in sets[1:]
            if (fee := owed - deposit.yen) in fees and fee < some[-1].outstanding
        ]

    def _only_one(self, deposit: Deposit, found: list[Match]) -> Match | None:
        if len(self._open[found[0].customer.pk]) > MOST_INVOICES:
            return None
        by = deposit.received_on + _ABOUT_DUE
        due = [match for match in found if all(each.due_on <= by for each in match.invoices)]
        return next((some[0] for some in (found, due) if len(some) == 1), None)


def _is_about(typed: Payment, day: date) -> bool:
    return day - 2 * _TYPED_NEAR <= typed.received_on <= day + _TYPED_WITHIN


def _sent_on(invoice: Invoice) -> date:
    """It may be dated ahead. One that was brought in has only its date."""
    return min(invoice.issued_on, timezone.localdate(invoice.created_at))


def _distance(match: Match, deposit: Deposit) -> tuple[bool, int, timedelta]:
    day = match.typed.received_on if match.typed else match.invoices[0].due_on
    return not match.typed, match.fee, abs(day - deposit.received_on)


def cancelled_by(lines: Iterable[Deposit]) -> Callable[[Deposit], bool]:
    """Tells whether a correction among these has a deposit's amount, and its name or none."""
    taken_back = {
        (abs(each.yen), read_name(each.payer).key) for each in lines if each.is_correction
    }
    return lambda deposit: any(
        (deposit.yen, name) in taken_back for name in (read_name(deposit.payer).key, "")
    )
