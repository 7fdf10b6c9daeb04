"""Puts documents in the outbox, or among the letters to post.

Each address gets its own item, so that a server that refuses one is seen to.
"""

from collections.abc import Iterable, Sequence

from django.db.models import Case, CharField, OuterRef, Q, QuerySet, Subquery, Value, When
from django.db.models.functions import Cast, Concat
from django.utils.translation import gettext as _

from billing.models import CreditNote, Document, Issuer, Letter, Withdrawal
from delivery.mail.sending import Sender, enqueue_mail
from delivery.models import OutboxItem
from delivery.models.outbox import OutboxItemQuerySet
from delivery.outbox.enqueue import enqueue
from delivery.outbox.replay import replay
from portal.console.bulk import BulkResult
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User

PDF = "document_pdf"
DOCUMENT_MAIL = "document_mail"
REMINDER_MAIL = "reminder_mail"

# With tax. Below it, the law asks for no return invoice.
SMALL_RETURN_YEN = 10_000

# A key is the document's id, with ".2", ".3"… for further mails. Every such key sorts between the
# id and the id followed by this letter, so the outbox's own index finds a document's items.
_AFTER_ANY_NUMBER = "z"


def queue_document(document: Document) -> None:
    """In the transaction that issues it. The PDF has its own item, so it never waits for mail."""
    enqueue(kind=PDF, key=str(document.pk))
    if not is_sent_unasked(document):
        return
    if document.advertiser.by_post:
        queue_letter(document)
    else:
        queue_mails(document.advertiser, kind=DOCUMENT_MAIL, key=str(document.pk))


def is_sent_unasked(document: Document) -> bool:
    if document.kind == Document.Kind.CREDIT_NOTE and document.creditnote.takes_back_an_import:
        return False
    if document.kind != Document.Kind.CREDIT_NOTE or document.total >= SMALL_RETURN_YEN:
        return True
    if document.creditnote.purpose == CreditNote.Purpose.VOID:  # Or the customer would still pay.
        return True
    own = document.advertiser.small_returns_sent
    return Issuer.objects.get().small_returns_sent if own is None else own


def queue_mails(
    advertiser: Advertiser,
    *,
    kind: str,
    key: str,
    addresses: Sequence[str] | None = None,
    **payload: object,
) -> None:
    """To where invoices go, or to `addresses`. With none, one item goes dead and says so."""
    addresses = advertiser.addresses if addresses is None else addresses
    if len(addresses) < 2:
        enqueue_mail(kind=kind, key=key, payload=payload)
        return
    for nth, address in enumerate(addresses):
        own = payload | {"to": address, "among": addresses}
        enqueue_mail(kind=kind, key=f"{key}.to{nth}" if nth else key, payload=own)


def address_for(
    item: OutboxItem, advertiser: Advertiser, *, addresses: Sequence[str] | None = None
) -> str | None:
    """As it is today, so that correcting it and replaying works. None if it has been removed."""
    now = (advertiser.addresses if addresses is None else addresses) or [""]
    if (queued_for := item.payload.get("to")) is None:
        return now[0]
    then = item.payload["among"]
    gone, new = (
        [a for a in these if a not in those] for these, those in ((then, now), (now, then))
    )
    return queued_for if queued_for in now else dict(zip(gone, new, strict=False)).get(queued_for)


def may_have_gone(document: Document) -> bool:
    tried = mail_items(document).exclude(state=OutboxItem.State.PENDING, attempts=None)
    return tried.exists() or document.letters.filter(printed_at__isnull=False).exists()


def keep_back_if_unposted(void: CreditNote) -> None:
    """A customer who never got the invoice needs neither it nor its return invoice."""
    invoice = void.original
    if not (may_have_gone(invoice) or mail_items(invoice).exists()):
        unsent = Letter.objects.filter(document__in=[invoice.pk, void.pk])
        unsent.update(status=Letter.Status.NEEDLESS)


def queue_letter(document: Document) -> bool:
    """False if it waits already."""
    _letter, is_new = document.letters.get_or_create(
        advertiser_id=document.advertiser_id, status=Letter.Status.WAITING, days_overdue=None
    )
    return is_new


def own_letters(document: Document) -> QuerySet[Letter]:
    return document.letters.filter(days_overdue=None).exclude(status=Letter.Status.NEEDLESS)


def send_again(documents: Iterable[Document], *, by: User | None) -> BulkResult[Document]:
    """Mail or post the same files once more."""
    result = BulkResult[Document]()
    with bookkeeping():
        for document in documents:
            result.add(document, obstacle=_send_again(document, by=by))
    return result


def _send_again(document: Document, *, by: User | None) -> str:
    if Withdrawal.objects.filter(document=document.pk).exists():
        return _("It was entered by mistake, and has been withdrawn.")
    if document.kind == Document.Kind.OPENING:
        return _("It was brought in from the old system, so there is nothing to send.")
    items = mail_items(document)
    if items.in_flight().exists():
        return _("Its mail is already waiting to go out.")
    if dead := list(items.dead().values_list("pk", flat=True)):
        # A new item would leave these to be replayed later, as second copies.
        replay(dead, by=by, states=[OutboxItem.State.DEAD])
    elif document.advertiser.by_post:
        return "" if queue_letter(document) else _("It is already waiting to be posted.")
    else:
        key = f"{document.pk}.{items.count() + 1}"
        queue_mails(document.advertiser, kind=DOCUMENT_MAIL, key=key, by=by.pk if by else None)
    return ""


def mail_items(document: Document) -> OutboxItemQuerySet:
    """The document's own mails, oldest first."""
    return items_about(document, kinds=[DOCUMENT_MAIL])


def items_about(
    document: Document, *, kinds: Iterable[str] = (PDF, DOCUMENT_MAIL, REMINDER_MAIL)
) -> OutboxItemQuerySet:
    keys = (str(document.pk), f"{document.pk}{_AFTER_ANY_NUMBER}")
    return OutboxItem.objects.filter(kind__in=kinds, key__range=keys).order_by("pk")


def latest_mail_state() -> Subquery:
    """For annotating documents. One address that it has not reached counts before the others."""
    is_dead = Q(state=OutboxItem.State.DEAD)
    mails = mails_of_outer_document().order_by(Case(When(is_dead, then=0), default=1), "-pk")
    return Subquery(mails.values("state")[:1])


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
