"""Puts documents and reminders in the outbox. `handlers` writes and sends them."""

from collections.abc import Iterable
from datetime import date, timedelta

from django.db.models import CharField, OuterRef, Subquery, Value
from django.db.models.functions import Cast, Concat
from django.utils.translation import gettext as _

from billing.ledger.balances import with_balance
from billing.models import Document, Invoice, Issuer
from delivery.mail.sending import Sender, enqueue_mail
from delivery.models import OutboxItem
from delivery.models.outbox import OutboxItemQuerySet
from delivery.outbox.enqueue import enqueue
from delivery.outbox.replay import replay
from portal.console.bulk import BulkResult
from portal.db.locks import bookkeeping
from portal.models import User

PDF = "document_pdf"
DOCUMENT_MAIL = "document_mail"
REMINDER_MAIL = "reminder_mail"

# A key is the document's id, with ".2", ".3"… for further mails. Every such key sorts between the
# id and the id followed by this letter, so the outbox's own index finds a document's items.
_AFTER_ANY_NUMBER = "z"


# The first leaves time to enter a transfer that was made on the due date.
DAYS_OVERDUE = (3, 14, 30, 60)


def queue_document(document: Document) -> None:
    """In the transaction that issues it. The PDF has its own item, so it never waits for mail."""
    enqueue(kind=PDF, key=str(document.pk))
    enqueue_mail(kind=DOCUMENT_MAIL, key=str(document.pk))


def send_again(documents: Iterable[Document], *, by: User | None) -> BulkResult[Document]:
    """Mail the same files once more."""
    result = BulkResult[Document]()
    with bookkeeping():
        for document in documents:
            items = mail_items(document)
            if items.in_flight().exists():
                result.skipped.append((document, _("Its mail is already waiting to go out.")))
                continue
            if dead := items.dead().last():
                # A new item would leave this one to be replayed later, as a second copy.
                replay([dead.pk], by=by, states=[OutboxItem.State.DEAD])
            else:
                key = f"{document.pk}.{items.count() + 1}"
                enqueue_mail(kind=DOCUMENT_MAIL, key=key, payload={"by": by.pk if by else None})
            result.done.append(document)
    return result


def mail_items(document: Document) -> OutboxItemQuerySet:
    """The document's own mails, oldest first."""
    return items_about(document, kinds=[DOCUMENT_MAIL])


def items_about(
    document: Document, *, kinds: Iterable[str] = (PDF, DOCUMENT_MAIL, REMINDER_MAIL)
) -> OutboxItemQuerySet:
    keys = (str(document.pk), f"{document.pk}{_AFTER_ANY_NUMBER}")
    return OutboxItem.objects.filter(kind__in=kinds, key__range=keys).order_by("pk")


def latest_mail_state() -> Subquery:
    """For annotating documents."""
    return Subquery(mails_of_outer_document().order_by("-pk").values("state")[:1])


def mails_of_outer_document() -> OutboxItemQuerySet:
    first = Cast(OuterRef("pk"), CharField())
    return OutboxItem.objects.filter(
        kind=DOCUMENT_MAIL, key__gte=first, key__lte=Concat(first, Value(_AFTER_ANY_NUMBER))
    )


def document_id(item: OutboxItem) -> str:
    return item.key.partition(".")[0]


def issuer_as_sender() -> Sender | None:
    """Named by settings.MAIL_SENDER."""
    issuer = Issuer.objects.first()
    return Sender(issuer.name, issuer.email) if issuer else None


def send_reminders(*, today: date) -> int:
    """Queue the reminders that have fallen due, and return how many. Safe to repeat.

    After days without a run, an invoice gets only the latest of the reminders that it missed.
    """
    late = Invoice.objects.filter(due_on__lte=today - timedelta(days=DAYS_OVERDUE[0]))
    owed = with_balance(late).filter(outstanding__gt=0).only("due_on")
    return sum(_remind(invoice, today=today) for invoice in owed.iterator())


def _remind(invoice: Invoice, *, today: date) -> bool:
    days = max(days for days in DAYS_OVERDUE if days <= (today - invoice.due_on).days)
    with bookkeeping():
        if items_about(invoice, kinds=[REMINDER_MAIL]).filter(payload__days__gte=days).exists():
            return False
        enqueue_mail(kind=REMINDER_MAIL, key=f"{invoice.pk}.{days}", payload={"days": days})
    return True
