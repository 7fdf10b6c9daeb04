"""Asks an advertiser's contacts for a creative, and tells them the verdict on one they sent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from delivery.mail.links import ContactMailHandler
from delivery.mail.sending import Mail, current_sender, enqueue_mail
from delivery.models import OutboxItem
from delivery.models.outbox import CLAIMABLE, OutboxItemQuerySet
from delivery.outbox import outcomes
from delivery.outbox.outcomes import Outcome
from portal import review
from portal.console.bulk import BulkResult
from portal.models import Advertiser, Contact, Creative
from portal.models.contacts import Role

REQUEST_MAIL = "creative_request"
VERDICT_MAIL = "creative_verdict"
PAGE = "creatives/"


def ask_for_creatives(advertisers: Iterable[Advertiser]) -> BulkResult[Advertiser]:
    """Queue the link for each contact who sends creatives, in the caller's transaction if any."""
    chosen, result = list(dict.fromkeys(advertisers)), BulkResult[Advertiser]()
    with transaction.atomic():
        senders = Contact.objects.filter(advertiser__in=chosen, sends_creatives=True)
        contacts = list(senders.select_for_update(no_key=True))
        states = defaultdict(list)
        for contact_id, state in _requests_to(contacts).values_list("payload__contact", "state"):
            states[contact_id].append(state)
        for advertiser in chosen:
            own = [contact for contact in contacts if contact.advertiser_id == advertiser.pk]
            due = [contact for contact in own if set(states[contact.pk]).isdisjoint(CLAIMABLE)]
            for contact in due:
                key = f"{contact.pk}.{len(states[contact.pk]) + 1}"
                enqueue_mail(kind=REQUEST_MAIL, key=key, payload={"contact": contact.pk})
            if not own:
                result.add(advertiser, obstacle=gettext("It has no contact who sends creatives."))
            else:
                repeat = gettext("A mail that asks for a creative is on its way already.")
                result.add(advertiser, obstacle=None if due else repeat)
    return result


def last_asked_at(advertiser: Advertiser) -> datetime | None:
    """When the latest request was mailed, unless a creative has come since."""
    sent = _requests_to(advertiser.contacts.all()).filter(state=OutboxItem.State.SENT)
    asked_at: datetime | None = sent.aggregate(at=Max("finished_at"))["at"]
    if asked_at and advertiser.creatives.filter(created_at__gt=asked_at).exists():
        return None
    return asked_at


def _requests_to(contacts: Iterable[Contact]) -> OutboxItemQuerySet:
    ids = [contact.pk for contact in contacts]
    return OutboxItem.objects.filter(kind=REQUEST_MAIL, payload__contact__in=ids)


class RequestMailHandler(ContactMailHandler):
    kind = REQUEST_MAIL
    label = _("Request for a creative")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        contact = self.contact_of(item, role=Role.CREATIVES)
        if contact is None:
            return self.gone()
        if _requests_to([contact]).filter(pk__gt=item.pk).exists():
            return outcomes.needless(gettext("Not sent: a later mail takes its place."))
        subject = gettext("[%(sender)s] Please send us your creative")
        return Mail(
            to=contact.email,
            subject=subject % {"sender": current_sender().name},
            body=self.letter(
                contact, "link/mail/creative_request.txt", role=Role.CREATIVES, page=PAGE
            ),
        )


def tell_verdicts(creatives: Sequence[Creative]) -> None:
    """For settings.CREATIVES_REVIEWED, which is called in the verdict's own transaction."""
    told = review.told_of_verdict(creatives)
    for creative in creatives:
        verdict = {"creative": creative.pk, "reviewed_at": _reviewed_at(creative)}
        for contact in told[creative.pk]:
            key = f"{contact.pk}.{creative.pk}.{verdict['reviewed_at']}"
            enqueue_mail(kind=VERDICT_MAIL, key=key, payload=verdict)


def _reviewed_at(creative: Creative) -> str:
    """Tells one verdict from the next, since a creative may be rejected, edited and judged anew."""
    return creative.reviewed_at.isoformat() if creative.reviewed_at else ""


class VerdictMailHandler(ContactMailHandler):
    kind = VERDICT_MAIL
    label = _("Verdict on a creative")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        contact = self.contact_of(item, role=Role.CREATIVES)
        if not (contact and contact.advertiser):
            return self.gone()
        creative = contact.advertiser.creatives.filter(pk=item.payload["creative"]).first()
        if creative is None or _reviewed_at(creative) != item.payload["reviewed_at"]:
            return outcomes.needless(gettext("Not sent: the verdict no longer stands."))
        if creative.status == Creative.Status.APPROVED:
            subject = gettext("[%(sender)s] Your creative is approved: %(title)s")
        else:
            subject = gettext("[%(sender)s] Your creative needs a change: %(title)s")
        template = "link/mail/creative_verdict.txt"
        return Mail(
            to=contact.email,
            subject=subject % {"sender": current_sender().name, "title": creative.title},
            body=self.letter(contact, template, role=Role.CREATIVES, page=PAGE, creative=creative),
        )
