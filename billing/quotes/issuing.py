"""Issuing a quote with its holds, and recording the answer. All of it takes the sales lock."""

from collections.abc import Iterable
from datetime import date, datetime

from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.documents.issuing import (
    IssuerError,
    NewLine,
    printing_problems,
    sound_issuer,
    unprintable,
)
from billing.documents.tax import taxes_for
from billing.documents.wording import issuer_party, recipient_party
from billing.models import Quote
from billing.quotes.offer import QuoteState, fingerprints, offer_of, state_of, unanswered_quotes
from delivery.advertisers.mail import ask_for_creatives
from portal.booking import rebooking
from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.db.locks import selling
from portal.formats.dates import day_text
from portal.models import Contract, Creative, Placement, User
from portal.sales.offers import CannotOfferError, hold_until
from portal.sales.placements import activate, obstacle_of_overlap, release


def issue_quote(
    contract: Contract,
    *,
    valid_until: date,
    today: date,
    by: User | None,
    note: str = "",
    with_report: bool = False,
) -> Quote:
    """Holds the draft's seconds through that day, and replaces its open quote.

    Raises CannotOfferError. If the seconds are gone, the commit is refused.
    """
    with selling():
        contract = Contract.objects.select_related("advertiser", "billed_to").get(pk=contract.pk)
        payer = contract.billed_to or contract.advertiser
        _refuse_if_cannot_offer(contract, valid_until=valid_until, today=today)
        try:
            issuer = sound_issuer()
        except IssuerError as error:
            raise CannotOfferError(str(error)) from error
        if problems := printing_problems(payer) + unprintable(note, where=_("Note on the quote")):
            raise CannotOfferError(" ".join(problems))
        hold_until(contract, valid_until)
        offer = offer_of(contract, note=note)
        if not offer.lines:
            raise CannotOfferError(_("It is booked at no school, so there is nothing to quote."))
        if contract.total_yen is None and not offer.fees:
            raise CannotOfferError(_("It has no price yet. Give it a total price or a fee."))
        (taxed,) = taxes_for(
            [NewLine("", offer.gross - offer.commission)], rounding=issuer.rounding
        )
        contract.quotes.filter(status=Quote.Status.OPEN).update(status=Quote.Status.REPLACED)
        serial = Quote.objects.aggregate(highest=Max("serial", default=0))["highest"] + 1
        return Quote.objects.create(
            serial=serial,
            number=f"QUO-{issuer.series}{serial:06}",
            contract=contract,
            advertiser=payer,
            issued_on=today,
            valid_until=valid_until,
            issuer=issuer_party(issuer),
            recipient=recipient_party(payer),
            offer=offer.model_dump(mode="json"),
            fingerprint=fingerprints([contract.pk])[contract.pk],
            subtotal=taxed["subtotal"],
            tax=taxed["tax"],
            with_report=with_report,
            created_by=by,
        )


def _refuse_if_cannot_offer(contract: Contract, *, valid_until: date, today: date) -> None:
    if contract.status != Contract.Status.DRAFT:
        raise CannotOfferError(_("Only a draft contract can be quoted."))
    if overlap := obstacle_of_overlap(contract):
        raise CannotOfferError(overlap)
    if valid_until < today:
        raise CannotOfferError(_("A quote cannot be valid until a day that has passed."))
    if contract.ends_on and contract.ends_on < valid_until:
        raise CannotOfferError(_("A quote cannot be valid after its contract's last day."))


def accept(quotes: Iterable[Quote], *, answered_by: str, now: datetime) -> BulkResult[Quote]:
    """Makes each contract active and confirms its holds, or says why not."""
    result, today = BulkResult[Quote](), timezone.localdate(now)
    with rebooking():
        for quote in _read_again(quotes):
            obstacle = _obstacle(quote, state_of(quote, today=today))
            if not obstacle:
                outcome = activate(Contract.objects.filter(pk=quote.contract_id), today=today)
                obstacle = str(outcome.skipped[0][1]) if outcome.skipped else ""
            result.add(quote, obstacle=obstacle)
        _record(result.done, Quote.Status.ACCEPTED, answered_by=answered_by, answered_at=now)
        _ask_for_missing_creatives(result.done)
    result.warning = late_start(result.done)
    return result


def late_start(accepted: Iterable[Quote]) -> str:
    """A warning for staff, if any of these contracts has begun before it was agreed."""
    begun = [each.contract for each in accepted if each.contract.starts_on < timezone.localdate()]
    warning = _(
        "These are billed from a first day that has passed: %(codes)s. Move it if they "
        "should not pay for those days."
    )
    return warning % {"codes": name_some(begun)} if begun else ""


def decline(
    quotes: Iterable[Quote], *, answered_by: str, reason: str, now: datetime
) -> BulkResult[Quote]:
    """Frees the seconds. The draft stays, and a new quote books them again."""
    result, today = BulkResult[Quote](), timezone.localdate(now)
    with rebooking():
        for quote in _read_again(quotes):
            if unanswered_quotes().contains(quote):
                result.add(quote, obstacle=None)
            else:
                result.add(quote, obstacle=_obstacle(quote, state_of(quote, today=today)))
        release(Placement.objects.filter(contract__in=[each.contract_id for each in result.done]))
        answer = {"answered_by": answered_by, "answered_at": now, "reason": reason}
        _record(result.done, Quote.Status.DECLINED, **answer)
    return result


def _read_again(quotes: Iterable[Quote]) -> list[Quote]:
    current = Quote.objects.filter(pk__in=[each.pk for each in quotes])
    return list(current.select_related("contract__advertiser"))


def _obstacle(quote: Quote, state: QuoteState) -> str:
    return {
        QuoteState.WAITING: "",
        QuoteState.LAPSED: _("It lapsed after %(day)s. Send a new quote.")
        % {"day": day_text(quote.valid_until)},
        QuoteState.OUTDATED: _("The contract was changed after it was issued. Send a new quote."),
        QuoteState.OVERTAKEN: _("Its contract has been made active already."),
        QuoteState.ACCEPTED: _("It has been accepted already."),
        QuoteState.DECLINED: _("It has been declined. Send a new quote to offer it again."),
        QuoteState.REPLACED: _("A newer quote has replaced it."),
    }[state]


def _record(quotes: list[Quote], status: str, **answer: object) -> None:
    Quote.objects.filter(pk__in=[each.pk for each in quotes]).update(status=status, **answer)


def _ask_for_missing_creatives(accepted: list[Quote]) -> None:
    usable = (Creative.Status.SUBMITTED, Creative.Status.APPROVED)
    advertisers = {quote.contract.advertiser for quote in accepted}
    ask_for_creatives(
        [each for each in advertisers if not each.creatives.filter(status__in=usable).exists()]
    )
