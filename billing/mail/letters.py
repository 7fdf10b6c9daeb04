"""The subject and body of each mail to an advertiser."""

from typing import Any

from django.template.loader import render_to_string

from billing.documents import wording
from billing.documents.wording import issuer_party, recipient_party
from billing.ledger.balances import outstanding
from billing.models import Document, Invoice, Issuer, Payment
from billing.stripe.checkout import card_can_pay
from billing.stripe.mode import pay_url
from portal.models import Advertiser


def covering_letter(document: Document) -> tuple[str, str]:
    facts: dict[str, Any]
    if document.kind == Document.Kind.INVOICE:
        facts = _how_to_pay(document.invoice)
    elif document.kind == Document.Kind.CREDIT_NOTE:
        facts = {"note": document.creditnote}
    else:
        payment = document.receipt.payment
        by_card = payment.method == Payment.Method.CARD
        facts = {"received_on": wording.day(payment.received_on), "by_card": by_card}
    subject = f"{wording.TITLES[document.kind]}のご送付（{document.number}）"
    return _letter(document, subject=subject, template=document.kind, facts=facts)


def reminder_letter(invoice: Invoice) -> tuple[str, str]:
    subject = f"お支払いのご確認：請求書 {invoice.number}"
    return _letter(invoice, subject=subject, template="reminder", facts=_how_to_pay(invoice))


def _how_to_pay(invoice: Invoice) -> dict[str, Any]:
    owed = outstanding(invoice)
    return {
        "month": wording.month(invoice.month),
        "about": invoice.subject,
        "settled": wording.yen(invoice.total - owed) if owed != invoice.total else "",
        "due_on": wording.day(invoice.due_on),
        "owed": wording.yen(owed) if owed > 0 else "",
        "pay_url": pay_url(invoice),
        "takes_cards": card_can_pay(owed),
    }


def _letter(
    document: Document, *, subject: str, template: str, facts: dict[str, Any]
) -> tuple[str, str]:
    facts = facts | {"number": document.number, "total": wording.yen(document.total)}
    issuer = document.issuer
    return letter_to(
        document.advertiser, subject=subject, template=template, facts=facts | {"issuer": issuer}
    )


def letter_to(
    advertiser: Advertiser,
    *,
    subject: str,
    template: str,
    facts: dict[str, Any],
    contact: str | None = None,
) -> tuple[str, str]:
    """Unlike a PDF, a letter names both parties as they are today.

    `contact` is who reads it, where that is not the department that gets the invoices.
    """
    current, recipient = Issuer.objects.first(), recipient_party(advertiser)
    issuer = issuer_party(current) if current else facts["issuer"]
    addressee = "\n".join(wording.addressee(recipient["name"], contact or recipient["contact"]))
    context = facts | {"issuer": issuer, "addressee": addressee}
    body = render_to_string(f"billing/mail/{template}.txt", context)
    return f"【{issuer['name']}】{subject}", body.strip() + "\n"
