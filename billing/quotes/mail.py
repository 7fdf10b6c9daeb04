"""Mails a quote to the contacts who place orders, and tells its author of their answer."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.documents.pdf.store import DAMAGED, STORAGE_FAILED, NoPdfError
from billing.mail.handlers import STORAGE_WAIT_SECONDS, PdfHandler
from billing.models import Quote
from billing.plays.reports.mail import contract_report_attachment
from billing.quotes import pdf
from billing.quotes.issuing import late_start
from billing.quotes.offer import QuoteState, offer_in, state_of
from delivery.mail.links import ContactMailHandler
from delivery.mail.sending import Attachment, Mail, current_sender, enqueue_mail, queue_mail
from delivery.models import OutboxItem
from delivery.models.outbox import CLAIMABLE
from delivery.outbox import outcomes
from delivery.outbox.causes import Cause
from delivery.outbox.handlers import Subject
from delivery.outbox.outcomes import Outcome, RequestFailedError
from delivery.outbox.replay import replay
from portal.access.links import LIFETIME
from portal.console.bulk import BulkResult
from portal.console.display import Tone, badge, record_url
from portal.db.locks import selling
from portal.models import Advertiser, Contact, Contract, User
from portal.models.advertisers import addresses_in
from portal.models.contacts import Role

QUOTE_MAIL = "quote_mail"
NO_REPORT = "report_unread"
# Letters to advertisers are in Japanese.
UNNAMED_CONTACT = "ご担当者"

_CAUSES = {
    NO_REPORT: Cause(
        _("The report that goes with the quote could not be made."),
        _("It is retried by itself. If it has stopped, mend what the detail says and replay."),
    )
}


def order_addresses(advertiser: Advertiser) -> list[str]:
    """With no contact for orders, its first address for invoices, unless it wants paper.

    Never one that is a contact's: staff have said what that contact may do.
    """
    contacts = advertiser.contacts.all()
    if (ordering := [each.email for each in contacts if each.places_orders]) or advertiser.by_post:
        return ordering
    known = {each.email.lower() for each in contacts}
    return [
        each for each in addresses_in(advertiser.billing_email)[:1] if each.lower() not in known
    ]


def order_contact(advertiser: Advertiser, *, name: str, email: str, by: User | None) -> Contact:
    """The contact with this address, who is added if need be, and now places orders."""
    contact = advertiser.contacts.filter(email__iexact=email).first() or Contact(
        advertiser=advertiser, name=name or UNNAMED_CONTACT, email=email, created_by=by
    )
    contact.places_orders = True
    contact.save()
    return contact


def mail_quotes(quotes: Collection[Quote], *, by: User | None) -> BulkResult[Quote]:
    result = BulkResult[Quote]()
    with selling():
        current = Quote.objects.filter(pk__in=[each.pk for each in quotes])
        earlier = mails_of(quotes)
        for quote in current.select_related("contract", "advertiser"):
            result.add(quote, obstacle=_mail(quote, earlier[quote.pk], by=by))
    return result


def _mail(quote: Quote, earlier: list[OutboxItem], *, by: User | None) -> str:
    payer = quote.advertiser
    if state_of(quote, today=timezone.localdate()) != QuoteState.WAITING:
        return gettext("It no longer waits for an answer.")
    if any(each.state in CLAIMABLE for each in earlier):
        return gettext("Its mail is already waiting to go out.")
    if not (addresses := order_addresses(payer)):
        return gettext("It has no contact for orders. Add one, or print the PDF and hand it over.")
    stuck = {each.key.partition(".")[0]: each.pk for each in earlier if each.state == "dead"}
    for address in addresses:
        contact = order_contact(
            payer,
            name=f"{payer.billing_contact} {UNNAMED_CONTACT}".strip()[-100:],
            email=address,
            by=by,
        )
        if dead := stuck.get(str(contact.pk)):
            # A new item would leave that one to be replayed later, as a second copy.
            replay([dead], by=by, states=[OutboxItem.State.DEAD])
        else:
            key = f"{contact.pk}.{quote.pk}.{len(earlier) + 1}"
            enqueue_mail(kind=QUOTE_MAIL, key=key, payload={"quote": str(quote.pk)})
    return ""


def mails_of(quotes: Collection[Quote]) -> dict[UUID, list[OutboxItem]]:
    """Oldest first."""
    ids, mails = [str(each.pk) for each in quotes], defaultdict(list)
    for item in OutboxItem.objects.filter(kind=QUOTE_MAIL, payload__quote__in=ids).order_by("pk"):
        mails[UUID(item.payload["quote"])].append(item)
    return mails


def mail_badge(mails: Sequence[OutboxItem]) -> str:
    """Mailed only once the server took it. One that is stuck counts before the others."""
    if any(each.state == OutboxItem.State.DEAD for each in mails):
        return badge(gettext("Mail stuck"), Tone.BAD)
    if any(each.finished_at is None for each in mails):
        return badge(gettext("Mail queued"), Tone.BUSY)
    if any(each.state == OutboxItem.State.SENT for each in mails):
        return badge(gettext("Mailed"), Tone.GOOD)
    return badge(gettext("Not mailed"), Tone.WARNING)


class QuoteMailHandler(ContactMailHandler):
    kind = QUOTE_MAIL
    label = _("Quote mail")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        if not (contact := self.contact_of(item, role=Role.ORDERS)):
            return self.gone()
        quote = Quote.objects.select_related("contract__renews").get(pk=item.payload["quote"])
        if state_of(quote, today=timezone.localdate()) != QuoteState.WAITING:
            return outcomes.needless(gettext("Not sent: the quote no longer waits for an answer."))
        try:
            papers = [Attachment(pdf.file_name(quote), pdf.stored_pdf(quote), "application/pdf")]
            if before := _to_report_on(quote):
                papers += filter(None, [contract_report_attachment(before, now=timezone.now())])
        except NoPdfError as error:
            if error.reason == STORAGE_FAILED:  # Neither the item's fault nor the mail server's.
                return outcomes.postpone(error.reason, str(error), wait=STORAGE_WAIT_SECONDS)
            return outcomes.dead(error.reason, str(error))
        except RequestFailedError as failure:  # Not the mail server's, so it must not pause mail.
            return outcomes.retry(NO_REPORT, failure.detail)
        words = {"sender": current_sender().name, "number": quote.number}
        subject = (
            gettext("[%(sender)s] Renewing your contract: quote %(number)s")
            if quote.contract.renews_id
            else gettext("[%(sender)s] Quote %(number)s")
        )
        body = self.letter(
            contact,
            "link/mail/quote.txt",
            role=Role.ORDERS,
            page=f"quote/{quote.pk}/",
            lasts=max(LIFETIME, quote.valid_until - timezone.localdate() + timedelta(days=1)),
            quote=quote,
            offer=offer_in(quote),
            has_report=len(papers) > 1,
            replaces=quote.advertiser.quotes.filter(
                contract=quote.contract, serial__lt=quote.serial
            ).first(),
        )
        return Mail(to=contact.email, subject=subject % words, body=body, attachments=papers)

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        quotes = Quote.objects.filter(pk__in=[item.payload["quote"] for item in items])
        about = {str(q.pk): Subject(q, [q.advertiser]) for q in quotes.select_related("advertiser")}
        return {item.pk: about[item.payload["quote"]] for item in items}

    def causes(self) -> dict[str, Cause]:
        of_storage = {reason: PdfHandler().cause(reason) for reason in (DAMAGED, STORAGE_FAILED)}
        return super().causes() | of_storage | _CAUSES


def _to_report_on(quote: Quote) -> Contract | None:
    """The contract that it would renew, unless that has since been made another party's."""
    before, parties = quote.contract.renews, (quote.contract.advertiser_id, quote.advertiser_id)
    is_theirs = before and (before.advertiser_id, before.payer_id) == parties
    return before if quote.with_report and is_theirs else None


def confirm_order(quote: Quote, contact: Contact) -> None:
    """To whoever accepted by link, in the transaction that records it."""
    sender = current_sender()
    facts = {"quote": quote, "offer": offer_in(quote), "contact": contact, "sender": sender}
    with translation.override(settings.LANGUAGE_CODE):
        subject = gettext("[%(sender)s] We have your order: quote %(number)s")
        body = render_to_string("link/mail/order.txt", facts).strip() + "\n"
    words = {"sender": sender.name, "number": quote.number}
    queue_mail(key=f"order.{quote.pk}", to=contact.email, subject=subject % words, body=body)


def tell_its_author(quote: Quote) -> None:
    """Of an answer by link, in the transaction that records it."""
    if not ((author := quote.created_by) and author.is_active and author.email):
        return
    with translation.override(settings.LANGUAGE_CODE):
        words = {"number": quote.number, "advertiser": quote.advertiser.name}
        subject = (
            gettext("%(advertiser)s accepted quote %(number)s")
            if quote.status == Quote.Status.ACCEPTED
            else gettext("%(advertiser)s declined quote %(number)s")
        ) % words
        late = late_start([quote]) if quote.status == Quote.Status.ACCEPTED else ""
    url = settings.BASE_URL + record_url(Quote, quote.pk)
    body = "\n\n".join(filter(None, [subject, quote.answered_by, quote.reason, late, url]))
    queue_mail(key=f"answer.{quote.pk}", to=author.email, subject=subject, body=body + "\n")
