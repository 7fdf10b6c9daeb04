"""The contracts that end in a period, and how the renewal of each stands."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef, TextChoices
from django.utils.translation import gettext, pgettext_lazy

from billing.invoicing.schedule import schedules
from billing.models import Quote
from billing.quotes.mail import mails_of
from billing.quotes.offer import QuoteState, states_of, worth
from delivery.models import OutboxItem
from portal.models import Advertiser, Contract


class Answer(TextChoices):
    NOT_OFFERED = "not_offered", pgettext_lazy("renewal", "Not offered")
    UNANSWERED = "unanswered", pgettext_lazy("renewal", "No answer yet")
    AGREED = "agreed", pgettext_lazy("renewal", "Agreed")
    DECLINED = "declined", pgettext_lazy("renewal", "Declined")


@dataclass(frozen=True)
class Row:
    contract: Contract
    # What is billed for the whole period, before tax. For the renewal, once there is one.
    yen: int
    renewal: Contract | None
    quote: Quote | None
    state: QuoteState | None
    mails: list[OutboxItem]

    @property
    def answer(self) -> Answer:
        if self.renewal is None:
            return Answer.NOT_OFFERED
        if self.renewal.status != Contract.Status.DRAFT:
            return Answer.AGREED
        return Answer.DECLINED if self.state == QuoteState.DECLINED else Answer.UNANSWERED

    @property
    def doubt(self) -> str:
        """Why it is not ticked unasked."""
        contract: Any = self.contract
        is_paused = contract.advertiser.status == Advertiser.Status.PAUSED
        if is_paused or contract.status != Contract.Status.ACTIVE or contract.priced_through:
            return gettext("Ended or paused")
        return gettext("Has a later contract") if contract.is_followed else ""


def renewal_board(first: date, last: date, *, today: date) -> list[Row]:
    ending = Contract.objects.filter(ends_on__range=(first, last))
    ending = ending.exclude(status=Contract.Status.DRAFT).select_related("advertiser")
    following = Contract.objects.filter(renews__in=ending)
    renewals = {
        each.contract.renews_id: each
        for each in schedules(following.select_related("advertiser"), drafts=True)
    }
    quotes = Quote.objects.filter(contract__in=following).select_related("contract")
    latest = {each.contract_id: each for each in quotes.defer("offer").order_by("serial")}
    states, mails = states_of(latest.values(), today=today), mails_of(latest.values())
    rows = []
    later = Contract.objects.filter(
        advertiser=OuterRef("advertiser"), starts_on__gt=OuterRef("ends_on"), renews=None
    )
    for own in schedules(ending.annotate(is_followed=Exists(later))):
        renewal = renewals.get(own.contract.pk)
        quote = latest.get(renewal.contract.pk) if renewal else None
        yen, _commission = worth(renewal or own)
        rows.append(
            Row(
                contract=own.contract,
                yen=yen,
                renewal=renewal.contract if renewal else None,
                quote=quote,
                state=states[quote.pk] if quote else None,
                mails=mails[quote.pk] if quote else [],
            )
        )
    return sorted(rows, key=lambda row: list(Answer).index(row.answer))
