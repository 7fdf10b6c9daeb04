"""A journal entry, and the entries of money: payments, refunds, disputes and Stripe's own."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

from django.db.models import QuerySet

from billing.documents.tax import split_inclusive
from billing.models import DisputeMovement, Payment, Refund, StripeMovement
from billing.models.documents import STANDARD_TAX_RATE
from billing.models.issuer import Rounding
from billing.models.payments import MONEY_HAS_LEFT
from portal.models import Advertiser

# Before it, Stripe charged no tax on its fees for Visa and Mastercard.
CARD_FEES_TAXED_FROM = date(2026, 4, 1)


class Role(StrEnum):
    """An account. All but the last are fields of `AccountNames`."""

    RECEIVABLE = "receivable"
    DEFERRED = "deferred"
    ACCRUED = "accrued"
    SALES = "sales"
    RETURNS = "returns"
    COMMISSION = "commission"
    FEES = "fees"
    BANK = "bank"
    STRIPE = "stripe"
    # The accountant's books have these balances already, so they are never exported.
    BROUGHT_IN = "brought_in"


class Tax(StrEnum):
    NONE = ""
    SALE = "sale"
    RETURN = "return"
    PURCHASE = "purchase"
    EXEMPT = "exempt"


class Posting(NamedTuple):
    """A debit is positive. `yen` includes `tax`."""

    role: str
    yen: int
    category: str = Tax.NONE
    tax: int = 0
    rate: int = 0

    def __neg__(self) -> "Posting":
        return self._replace(yen=-self.yen, tax=-self.tax)


@dataclass(frozen=True)
class Entry:
    # What it is about, such as "payment:<id>". A correction has the key of what it corrects.
    key: str
    on: date
    memo: str
    code: str
    customer: str
    postings: tuple[Posting, ...]

    @property
    def event(self) -> str:
        return self.key.partition(":")[0]

    @property
    def is_exported(self) -> bool:
        return all(each.role != Role.BROUGHT_IN for each in self.postings)

    def total(self, role: str) -> int:
        return sum(each.yen for each in self.postings if each.role == role)

    def stored(self) -> dict[str, Any]:
        return asdict(self) | {"on": self.on.isoformat()}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Entry":
        postings = tuple(Posting(*each) for each in stored["postings"])
        typed: dict[str, Any] = {"on": date.fromisoformat(stored["on"]), "postings": postings}
        return cls(**stored | typed)


def merged(postings: Iterable[Posting]) -> tuple[Posting, ...]:
    """One for each account and tax category, in a fixed order, and none that comes to nothing."""
    sums: dict[tuple[str, str, int], tuple[int, int]] = {}
    for role, yen, category, tax, rate in postings:
        key = (str(role), str(category), rate)
        yen_so_far, tax_so_far = sums.get(key, (0, 0))
        sums[key] = (yen_so_far + yen, tax_so_far + tax)
    return tuple(
        Posting(role, yen, category, tax, rate)
        for (role, category, rate), (yen, tax) in sorted(sums.items())
        if yen
    )


def entry(
    key: str, on: date, memo: str, customer: Advertiser | None, postings: Iterable[Posting]
) -> Entry:
    code, name = (customer.code, customer.name) if customer else ("", "")
    return Entry(key, on, memo, code, name, merged(postings))


def _moved(yen: int, *, to: Role, out_of: Role) -> list[Posting]:
    return [Posting(to, yen), Posting(out_of, -yen)]


def _fee(yen: int | None, *, on: date, always_taxed: bool = False) -> list[Posting]:
    """As Stripe reported it. Its tax is within it."""
    if not yen:
        return []
    if on < CARD_FEES_TAXED_FROM and not always_taxed:
        return [Posting(Role.FEES, yen, Tax.EXEMPT), Posting(Role.STRIPE, -yen)]
    tax = split_inclusive(yen, rate=STANDARD_TAX_RATE, rounding=Rounding.DOWN)["tax"]
    return [
        Posting(Role.FEES, yen, Tax.PURCHASE, tax, STANDARD_TAX_RATE),
        Posting(Role.STRIPE, -yen),
    ]


def money_entries(payments: QuerySet[Payment]) -> Iterator[Entry]:
    """A fee is an entry of its own, since Stripe may report it after the month is closed."""
    for payment in payments.filter(withdrawal=None).select_related("advertiser").iterator():
        payer, on, by_card = payment.advertiser, payment.received_on, bool(payment.payment_intent)
        came = _moved(payment.yen, to=Role.STRIPE if by_card else Role.BANK, out_of=Role.RECEIVABLE)
        yield entry(
            f"payment:{payment.pk}", on, "カード入金" if by_card else "振込入金", payer, came
        )
        yield entry(f"fee:{payment.pk}", on, "Stripe手数料", payer, _fee(payment.fee_yen, on=on))
    for refund in Refund.objects.select_related("payment__advertiser"):
        payer, on = refund.payment.advertiser, refund.refunded_on
        source = Role.STRIPE if refund.payment.payment_intent else Role.BANK
        if refund.status in MONEY_HAS_LEFT:
            yield entry(
                f"refund:{refund.pk}",
                on,
                "返金",
                payer,
                _moved(refund.yen, to=Role.RECEIVABLE, out_of=source),
            )
        yield entry(f"fee:{refund.pk}", on, "Stripe手数料", payer, _fee(refund.fee_yen, on=on))
    for moved in DisputeMovement.objects.select_related("dispute__payment__advertiser"):
        postings = [
            *_moved(moved.yen, to=Role.STRIPE, out_of=Role.RECEIVABLE),
            *_fee(moved.fee_yen, on=moved.moved_on, always_taxed=True),
        ]
        memo = "チャージバック" if moved.yen <= 0 else "チャージバック戻り"
        yield entry(
            f"dispute:{moved}", moved.moved_on, memo, moved.dispute.payment.advertiser, postings
        )
    for line in StripeMovement.objects.all():
        if line.kind == StripeMovement.Kind.PAYOUT:
            postings = [
                *_moved(line.yen, to=Role.STRIPE, out_of=Role.BANK),
                *_fee(line.fee_yen, on=line.moved_on),
            ]
            yield entry(f"payout:{line}", line.moved_on, "Stripeからの入金", None, postings)
        else:
            yield entry(
                f"fee:{line}",
                line.moved_on,
                "Stripe手数料",
                None,
                _fee(line.fee_yen - line.yen, on=line.moved_on),
            )
