"""What a quote says, and whether its contract still says the same."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from datetime import date
from uuid import UUID

from django.db.models import QuerySet, TextChoices
from django.utils.translation import pgettext_lazy
from pydantic import BaseModel

from billing.invoicing.calendar import add_months
from billing.invoicing.schedule import Schedule, schedules
from billing.models import Quote
from billing.models.quotes import QuoteStatus
from portal.console.display import Tone, badge
from portal.models import Booking, Contract, Fee, Placement, Veto
from portal.models.contracts import BillingCycle, BillingTiming
from portal.models.placements import OFFERED
from portal.sales.offers import offered_placements


class OfferLine(BaseModel):
    # Empty for schools that were chosen one by one.
    loop: str
    schools: list[str]
    seconds: int
    starts_on: date
    ends_on: date | None


class Offer(BaseModel):
    """Amounts are before tax."""

    contract: str
    # The advertiser, where an agency pays.
    client: str
    starts_on: date
    ends_on: date | None
    lines: list[OfferLine]
    school_count: int
    # Each monthly fee with its first day. Empty under a total price.
    fees: list[tuple[date, int]]
    # For the whole period, or for its last monthly fee if it has no end.
    gross: int
    commission: int
    billing_cycle: BillingCycle
    billing_timing: BillingTiming
    note: str = ""


def offer_in(quote: Quote) -> Offer:
    return Offer.model_validate(quote.offer)


def offer_of(contract: Contract, *, note: str) -> Offer:
    """It names the schools that are booked, and none that a veto or a ban leaves out."""
    (schedule,) = schedules(Contract.objects.filter(pk=contract.pk), drafts=True)
    booked = Booking.objects.live().filter(placement__contract=contract).order_by("school__code")
    schools = defaultdict(list)
    for placement_id, name in booked.values_list("placement", "school__name"):
        schools[placement_id].append(name)
    net, commission = worth(schedule)
    return Offer(
        contract=contract.code,
        client=contract.advertiser.name if contract.billed_to_id else "",
        starts_on=contract.starts_on,
        ends_on=contract.ends_on,
        lines=[
            OfferLine(
                loop=each.loop.name if each.loop else "",
                schools=schools[each.pk],
                seconds=each.seconds,
                starts_on=each.starts_on,
                ends_on=each.ends_on,
            )
            for each in offered_placements(contract).select_related("loop")
            if schools[each.pk]
        ],
        school_count=booked.order_by().values("school").distinct().count(),
        fees=list(schedule.fees.items()) if contract.total_yen is None else [],
        gross=net + commission,
        commission=commission,
        billing_cycle=BillingCycle(contract.billing_cycle),
        billing_timing=BillingTiming(contract.billing_timing),
        note=note,
    )


def worth(schedule: Schedule) -> tuple[int, int]:
    """What would be billed, and an agency's commission. With no last day, for one month."""
    contract = schedule.contract
    if contract.ends_on:
        months = schedule.as_sold().whole_period()
    else:
        whole_month = add_months(max([contract.starts_on, *schedule.fees]), 1)
        months = [schedule.as_sold().price(whole_month)]
    return sum(each.yen for each in months), sum(each.commission for each in months)


_TERMS = (
    *("advertiser", "billed_to", "commission", "starts_on", "ends_on", "total_yen"),
    *("billing_cycle", "billing_timing"),
)
_BOOKED = ("id", "loop", "primary_school", "chosen__school", "seconds", "starts_on", "ends_on")


def fingerprints(contracts: Collection[UUID]) -> dict[UUID, str]:
    """Of the terms and the vetoes. A loop's schools may come and go, as under a contract."""
    terms = defaultdict(list)
    placements = Placement.objects.filter(OFFERED, contract__in=contracts)
    for rows in (
        Contract.objects.filter(pk__in=contracts).values_list("pk", *_TERMS),
        Fee.objects.filter(contract__in=contracts).values_list(
            "contract", "starts_on", "monthly_yen"
        ),
        placements.values_list("contract", *_BOOKED),
        Veto.objects.filter(placement__in=placements).values_list("placement__contract", "school"),
    ):
        for contract, *facts in rows:
            terms[contract].append(" ".join(map(str, facts)))
    return {
        contract: hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()
        for contract, rows in terms.items()
    }


class QuoteState(TextChoices):
    """The status, and what has become of a quote that is still open."""

    WAITING = "waiting", pgettext_lazy("quote", "Waiting for an answer")
    LAPSED = "lapsed", pgettext_lazy("quote", "Lapsed")
    OUTDATED = "outdated", pgettext_lazy("quote", "The offer has changed")
    OVERTAKEN = "overtaken", pgettext_lazy("quote", "Contract made active")
    ACCEPTED = QuoteStatus.ACCEPTED.value, QuoteStatus.ACCEPTED.label
    DECLINED = QuoteStatus.DECLINED.value, QuoteStatus.DECLINED.label
    REPLACED = QuoteStatus.REPLACED.value, QuoteStatus.REPLACED.label


_TONES = {
    QuoteState.WAITING: Tone.BUSY,
    QuoteState.LAPSED: Tone.WARNING,
    QuoteState.OUTDATED: Tone.WARNING,
    QuoteState.OVERTAKEN: Tone.GOOD,
    QuoteState.ACCEPTED: Tone.GOOD,
    QuoteState.DECLINED: Tone.BAD,
}


def states_of(quotes: Collection[Quote], *, today: date) -> dict[UUID, QuoteState]:
    """Load the quotes with their contracts."""
    current = fingerprints([each.contract_id for each in quotes if each.status == QuoteStatus.OPEN])
    return {each.pk: _state(each, current.get(each.contract_id), today) for each in quotes}


def state_of(quote: Quote, *, today: date) -> QuoteState:
    return states_of([quote], today=today)[quote.pk]


def _state(quote: Quote, fingerprint: str | None, today: date) -> QuoteState:
    if quote.status != QuoteStatus.OPEN:
        return QuoteState(quote.status)
    if quote.fingerprint != fingerprint:
        return QuoteState.OUTDATED
    if quote.contract.status != Contract.Status.DRAFT:
        return QuoteState.OVERTAKEN
    return QuoteState.LAPSED if quote.valid_until < today else QuoteState.WAITING


def unanswered_quotes() -> QuerySet[Quote]:
    return Quote.objects.filter(status=QuoteStatus.OPEN, contract__status=Contract.Status.DRAFT)


def stalled_quotes(*, today: date) -> list[UUID]:
    """Unanswered, and no longer open to acceptance. Only staff can move them on."""
    needed = ("status", "fingerprint", "valid_until", "contract__status")
    quotes = list(unanswered_quotes().select_related("contract").only(*needed))
    return [
        pk for pk, state in states_of(quotes, today=today).items() if state != QuoteState.WAITING
    ]


def state_badge(state: QuoteState) -> str:
    return badge(state.label, _TONES.get(state, Tone.QUIET))
