"""The outbox's handlers for documents: store the PDF, mail it, remind of it."""

from collections.abc import Iterator, Sequence

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from billing import findings
from billing.documents.pdf import store
from billing.ledger.balances import outstanding
from billing.mail import letters, queueing
from billing.mail.notices import NOTICE_MAIL
from billing.mail.reminding import MAIL_HELD, is_off_for, perhaps_paid, stage_of
from billing.models import Document, Invoice
from delivery.mail.sending import Attachment, Mail, MailHandler
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.causes import ADMINISTRATOR, Cause
from delivery.outbox.dispatch import probe
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.outcomes import Outcome, RequestFailedError
from portal.models import Advertiser, User

STORAGE_WAIT_SECONDS = 60
HELD_WAIT_SECONDS = 3600

_CAUSES = {
    store.MISSING_GLYPH: Cause(
        _("The document holds a character that the font cannot print."),
        _(
            "Open the document and choose “Print missing characters as codes”. "
            "Then correct the advertiser's details, for the documents to come."
        ),
    ),
    store.DAMAGED: Cause(
        _("The stored PDF is missing, or is not the file that was issued."),
        _("Restore the file that the detail names from a backup, then replay."),
        ADMINISTRATOR,
    ),
    store.STORAGE_FAILED: Cause(
        _("The file storage could not be used."),
        _("Check the disk, or MEDIA_STORAGE_URL. It is retried by itself."),
        ADMINISTRATOR,
    ),
}
_REMINDER_HELD = Cause(
    _("The reminder was delayed, and the money may have come meanwhile."),
    _(
        "Import the bank's statement, or set the date on Reminders if nothing has moved. Match "
        "or allocate what waits. It then goes by itself, if anything is still owed."
    ),
    _("An accountant"),
)


class DocumentHandler(Handler):
    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        ids = {item.pk: queueing.document_id(item) for item in items}
        documents = Document.objects.filter(pk__in=ids.values()).select_related("advertiser")
        about = {str(each.pk): Subject(each, [each.advertiser]) for each in documents}
        return {item_id: about[key] for item_id, key in ids.items() if key in about}

    def causes(self) -> dict[str, Cause]:
        return super().causes() | _CAUSES


class PdfHandler(DocumentHandler):
    kind = queueing.PDF
    label = _("PDF")
    destination = "storage"
    destination_label = _("The file storage")

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        for item in items:
            pdf = _pdf_of(Document.objects.get(pk=queueing.document_id(item)))
            yield item, pdf if isinstance(pdf, Outcome) else outcomes.sent(detail=pdf.name)

    def probe(self) -> None:
        try:
            store.probe_storage()
        except store.NoPdfError as error:
            raise RequestFailedError(error.reason, str(error)) from error


class DocumentMailHandler(DocumentHandler, MailHandler):
    kind = queueing.DOCUMENT_MAIL
    label = _("Document mail")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        document = Document.objects.select_related("advertiser").get(pk=queueing.document_id(item))
        if document.is_withdrawn:
            return outcomes.needless(str(_("Not sent: it was entered by mistake.")))
        if document.advertiser.by_post:
            queueing.queue_letter(document)
            return outcomes.needless(str(_("Not sent: it goes by post instead.")))
        return _mail(item, document, *letters.covering_letter(document))

    def discarding(self, items: Sequence[OutboxItem], *, by: User | None, reason: str) -> None:
        findings.open_findings(findings.discarded_mails(items))


class ReminderHandler(DocumentHandler, MailHandler):
    kind = queueing.REMINDER_MAIL
    label = _("Reminder")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        invoice = Invoice.objects.select_related("advertiser").get(pk=queueing.document_id(item))
        if outstanding(invoice) <= 0:
            return outcomes.needless(str(_("Not sent: nothing is owed on the invoice any more.")))
        if invoice.advertiser.by_post:
            return outcomes.needless(str(_("Not sent: the next reminder goes by post.")))
        if is_off_for(invoice.advertiser):
            return outcomes.needless(str(_("Not sent: this customer's reminders were turned off.")))
        today, days = timezone.localdate(), item.payload["days"]
        # What was known when it was queued is then no longer enough.
        is_late = timezone.localdate(item.created_at) < today
        later = queueing.items_about(invoice, kinds=[self.kind]).filter(payload__days__gt=days)
        if later.exists() or (is_late and stage_of(invoice, today=today) > days):
            return outcomes.needless(str(_("Not sent: a later reminder takes its place.")))
        if is_late and (hold := perhaps_paid([invoice], today=today).get(invoice)):
            return outcomes.postpone(MAIL_HELD, hold.why, wait=HELD_WAIT_SECONDS)
        return _mail(item, invoice, *letters.reminder_letter(invoice))

    def causes(self) -> dict[str, Cause]:
        return super().causes() | {MAIL_HELD: _REMINDER_HELD}


class CustomerHandler(Handler):
    """For an item with no document. Its key starts with the advertiser's id."""

    def advertiser_of(self, item: OutboxItem) -> Advertiser:
        return Advertiser.objects.get(pk=item.key.partition(".")[0])

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        ids = {item.pk: item.key.partition(".")[0] for item in items}
        found = {str(each.pk): each for each in Advertiser.objects.filter(pk__in=ids.values())}
        return {item_id: Subject(found[key]) for item_id, key in ids.items() if key in found}


class CustomerMailHandler(CustomerHandler, MailHandler):
    """For mail with no document."""


class NoticeHandler(CustomerMailHandler):
    kind = NOTICE_MAIL
    label = _("Notice")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        advertiser = self.advertiser_of(item)
        letter = letters.letter_to(
            advertiser, subject=item.payload["subject"], template="notice", facts=item.payload
        )
        return addressed(item, advertiser, *letter)


def addressed(
    item: OutboxItem,
    advertiser: Advertiser,
    subject: str,
    body: str,
    *attachments: Attachment,
    addresses: Sequence[str] | None = None,
) -> Mail | Outcome:
    """`addresses` is today's form of those that `queue_mails` was given, if it was given any."""
    if (to := queueing.address_for(item, advertiser, addresses=addresses)) is None:
        return outcomes.needless(str(_("Not sent: this address has been removed.")))
    return Mail(to=to, subject=subject, body=body, attachments=attachments)


def _mail(item: OutboxItem, document: Document, subject: str, body: str) -> Mail | Outcome:
    try:
        pdf = _pdf_of(document)
    except RequestFailedError as failure:
        # Storage that is down is neither the item's fault nor the mail server's.
        if not probe(PdfHandler()):
            raise
        return outcomes.postpone(failure.reason, failure.detail, wait=STORAGE_WAIT_SECONDS)
    if isinstance(pdf, Outcome):
        return pdf
    return addressed(item, document.advertiser, subject, body, pdf)


def _pdf_of(document: Document) -> Attachment | Outcome:
    try:
        return Attachment(store.file_name(document), store.stored_pdf(document), "application/pdf")
    except store.NoPdfError as error:
        if error.reason == store.STORAGE_FAILED:
            raise RequestFailedError(error.reason, str(error)) from error
        return outcomes.dead(error.reason, str(error))
