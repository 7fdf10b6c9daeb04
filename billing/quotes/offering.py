"""The three ways to a quote: a sale, a draft offered again, and a year's renewals."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial

from django.utils.translation import gettext as _

from billing.bank.names import read_name
from billing.documents.wording import yen
from billing.models import Quote
from billing.quotes.issuing import issue_quote
from billing.quotes.mail import mail_quotes, order_contact
from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.db.locks import selling
from portal.db_errors import DATABASE_ERRORS, classify
from portal.formats.dates import day_text
from portal.models import Advertiser, Contract, Placement, User
from portal.sales import renewals
from portal.sales.offers import (
    CannotOfferError,
    Place,
    Slot,
    draft_offer,
    free_advertiser_code,
    list_total,
)
from portal.sales.prices import months_in


@dataclass(frozen=True, kw_only=True)
class Sale:
    # Unsaved for a new one, and then with no code.
    advertiser: Advertiser
    # Someone to add as a contact for orders.
    contact_name: str = ""
    contact_email: str = ""
    # The contract whose agency and commission a new one takes over.
    billed_like: Contract | None = None
    slot: Slot
    places: Collection[Place]
    yen: int
    monthly: bool
    billing_cycle: int
    billing_timing: str
    valid_until: date
    note: str = ""


def doubts_before(sale: Sale, *, today: date) -> Iterator[str]:
    """What is allowed, but is more often a slip. A mailed quote cannot be called back."""
    if sale.slot.starts_on < today:
        begun = _("Its first day, %(day)s, has passed. It would be billed from that day.")
        yield begun % {"day": day_text(sale.slot.starts_on)}
    listed = list_total(sale.places, sale.slot, monthly=sale.monthly)
    if listed and not listed / 2 <= sale.yen <= listed * 2:
        far = _("The price, %(yen)s, is far from the list price of %(listed)s.")
        yield far % {"yen": yen(sale.yen), "listed": yen(listed)}
    if sale.advertiser._state.adding:
        own, known = _bare_name(sale.advertiser.name), Advertiser.objects.only("code", "name")
        if alike := [each for each in known if _bare_name(each.name) == own]:
            yield _("It may be one that you have already: %(names)s.") % {"names": name_some(alike)}


def _bare_name(text: str) -> object:
    """Without its legal form, spaces and width."""
    name = read_name(text)
    return name.voiced, name.numbers


def sell(
    sale: Sale, *, mail: bool, today: date, by: User | None, revises: Contract | None = None
) -> tuple[Quote, str]:
    """Makes the advertiser, the draft, its holds and its quote, or none of them.

    Returns the quote, and why it was not mailed if it was to be. Raises CannotOfferError.
    """
    with selling():
        if revises:
            contract = Contract.objects.get(pk=revises.pk)
        else:
            contract = Contract(advertiser=_saved_advertiser(sale, by=by))
            if like := sale.billed_like:
                contract.billed_to, contract.commission = like.billed_to, like.commission
        if sale.contact_email:
            payer = contract.billed_to or contract.advertiser
            order_contact(payer, name=sale.contact_name, email=sale.contact_email, by=by)
        contract.billing_cycle, contract.billing_timing = sale.billing_cycle, sale.billing_timing
        draft_offer(
            contract,
            slot=sale.slot,
            places=sale.places,
            yen=sale.yen,
            monthly=sale.monthly,
            held_until=sale.valid_until,
            by=by,
        )
        quote = issue_quote(
            contract, valid_until=sale.valid_until, note=sale.note, today=today, by=by
        )
        skipped = mail_quotes([quote], by=by).skipped if mail else []
    return quote, str(skipped[0][1]) if skipped else ""


def _saved_advertiser(sale: Sale, *, by: User | None) -> Advertiser:
    """A new advertiser's one contact gets everything, until someone says otherwise."""
    if not sale.advertiser._state.adding:
        return sale.advertiser
    advertiser = Advertiser.objects.create(
        code=free_advertiser_code(),
        name=sale.advertiser.name,
        category=sale.advertiser.category,
        billing_email=sale.contact_email,
        account_owner=by,
        created_by=by,
    )
    if sale.contact_email:
        contact = order_contact(advertiser, name=sale.contact_name, email=sale.contact_email, by=by)
        contact.sends_creatives = contact.gets_reports = True
        contact.save()
    return advertiser


def quote_again(
    contracts: Iterable[Contract], *, valid_until: date, mail: bool, today: date, by: User | None
) -> BulkResult[Contract]:
    """A new quote for each draft as it stands, with its seconds held anew."""

    def quote(contract: Contract) -> Quote:
        last = contract.quotes.first()
        kept = {"note": last.offer["note"], "with_report": last.with_report} if last else {}
        return issue_quote(contract, valid_until=valid_until, today=today, by=by, **kept)

    return _offer_each(contracts, quote, mail=mail, by=by)


@dataclass(frozen=True, kw_only=True)
class RenewalOffer:
    """What all of a year's renewals share."""

    percent: Decimal
    # At the latest. An answer after a renewal's first day would be billed for days with no ad.
    valid_until: date
    # None for as long again.
    ends_on: date | None = None
    with_report: bool = False

    def terms_for(self, contract: Contract) -> renewals.Terms:
        usual = renewals.usual_terms(contract)
        assert usual.ends_on
        ends_on = self.ends_on or usual.ends_on
        if ends_on < usual.starts_on:
            raise CannotOfferError(_("It runs past the last day that was given for renewals."))
        factor = 1 + Fraction(self.percent) / 100
        longer = months_in(usual.starts_on, ends_on) / months_in(usual.starts_on, usual.ends_on)
        return replace(
            usual,
            ends_on=ends_on,
            monthly_yen=int(usual.monthly_yen * factor),
            total_yen=None if usual.total_yen is None else int(usual.total_yen * factor * longer),
            held_until=min(self.valid_until, usual.starts_on - timedelta(days=1)),
        )


def obstacle_to_offering(contract: Contract, *, today: date) -> str:
    """Unseen, only the same ads at the same price may be offered for the whole next period."""
    if obstacle := renewals.obstacle_to_renewing(contract):
        return obstacle
    if contract.ends_on and contract.ends_on < today:
        return _("Its last day has passed. Renew it on its own page, from a day to come.")
    own = renewals.renewable_placements(contract).values_list("status", "ends_on", "starts_on")
    kinds = list(set(own))
    if len(kinds) != 1 or kinds[0][:2] != (Placement.Status.CONFIRMED, contract.ends_on):
        return _(
            "Its placements are not all confirmed for the same days, up to its last. Renew it on "
            "its own page, where you choose which go on."
        )
    return ""


def offer_renewals(
    contracts: Iterable[Contract], offer: RenewalOffer, *, today: date, by: User | None
) -> BulkResult[Contract]:
    return _offer_each(
        contracts, partial(_renew, offer=offer, today=today, by=by), mail=True, by=by
    )


def _renew(contract: Contract, *, offer: RenewalOffer, today: date, by: User | None) -> Quote:
    contract = Contract.objects.get(pk=contract.pk)
    if obstacle := obstacle_to_offering(contract, today=today):
        raise CannotOfferError(obstacle)
    terms, placements = offer.terms_for(contract), renewals.placements_to_the_end(contract)
    renewal = renewals.renew(contract, terms=terms, placements=placements, by=by)
    assert terms.held_until
    return issue_quote(
        renewal, valid_until=terms.held_until, with_report=offer.with_report, today=today, by=by
    )


def _offer_each(
    contracts: Iterable[Contract],
    issue: Callable[[Contract], Quote],
    *,
    mail: bool,
    by: User | None,
) -> BulkResult[Contract]:
    """Each in a transaction of its own, so one that is refused stops no other."""
    result, made, unmailed = BulkResult[Contract](), [], []
    for contract in contracts:
        try:
            with selling():
                quote = issue(contract)
                is_unmailed = mail and bool(mail_quotes([quote], by=by).skipped)
        except CannotOfferError as error:
            result.add(contract, obstacle=str(error))
        except DATABASE_ERRORS as error:
            result.add(contract, obstacle=classify(error).message)
        else:
            result.add(contract, obstacle=None)
            made.append(quote)
            unmailed += [f"{quote} ({quote.advertiser.name})"] if is_unmailed else []
    if made:
        result.next_step = _("New quotes: %(quotes)s.") % {"quotes": name_some(made)}
    if unmailed:
        result.warning = _(
            "Not mailed, since they want paper or have no contact for orders: %(quotes)s. Print "
            "them, or add a contact and choose “Mail it”."
        ) % {"quotes": name_some(unmailed)}
    return result
