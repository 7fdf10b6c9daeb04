"""The outbox's handlers for documents: store the PDF, mail it, remind of it."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext_lazy as _

from billing import findings
from billing.documents.pdf import store
from billing.ledger.balances import outstanding
from billing.mail import letters, queueing
from billing.models import Document, Invoice
from delivery.mail.sending import Attachment, Mail, MailHandler
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.causes import ADMINISTRATOR, Cause
from delivery.outbox.dispatch import probe
from delivery.outbox.handlers import Handler, Settled, Subject
from delivery.outbox.outcomes import Outcome, RequestFailedError
from portal.models import User

STORAGE_WAIT_SECONDS = 60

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
        return _mail(document, *letters.covering_letter(document))

    def discarding(self, items: Sequence[OutboxItem], *, by: User | None, reason: str) -> None:
        findings.open_findings(findings.discarded_mails(items))


class ReminderHandler(DocumentHandler, MailHandler):
    kind = queueing.REMINDER_MAIL
    label = _("Reminder")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        invoice = Invoice.objects.select_related("advertiser").get(pk=queueing.document_id(item))
        if outstanding(invoice) <= 0:
            return outcomes.needless(str(_("Not sent: nothing is owed on the invoice any more.")))
        if queueing.items_about(invoice, kinds=[self.kind]).filter(pk__gt=item.pk).exists():
            return outcomes.needless(str(_("Not sent: a later reminder takes its place.")))
        return _mail(invoice, *letters.reminder_letter(invoice))


def _mail(document: Document, subject: str, body: str) -> Mail | Outcome:
    """To today's address, not the frozen one, so that correcting it and replaying works."""
    try:
        pdf = _pdf_of(document)
    except RequestFailedError as failure:
        # Storage that is down is neither the item's fault nor the mail server's.
        if not probe(PdfHandler()):
            raise
        return outcomes.postpone(failure.reason, failure.detail, wait=STORAGE_WAIT_SECONDS)
    if isinstance(pdf, Outcome):
        return pdf
    return Mail(to=document.advertiser.billing_email, subject=subject, body=body, attachments=[pdf])


def _pdf_of(document: Document) -> Attachment | Outcome:
    try:
        return Attachment(store.file_name(document), store.stored_pdf(document), "application/pdf")
    except store.NoPdfError as error:
        if error.reason == store.STORAGE_FAILED:
            raise RequestFailedError(error.reason, str(error)) from error
        return outcomes.dead(error.reason, str(error))
