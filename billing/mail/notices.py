"""Tells a customer of a change that no document shows: a refund, or an entry that was withdrawn."""

import uuid
from collections.abc import Sequence

from django.template.loader import render_to_string

from billing.documents import wording
from billing.ledger.balances import open_invoices
from billing.mail.queueing import may_have_gone, queue_mails
from billing.models import Document, Letter, Payment, Refund
from portal.models import Advertiser

NOTICE_MAIL = "billing_notice"


def tell_of_refund(refund: Refund) -> None:
    payment, failed = refund.payment, refund.status == Refund.Status.FAILED
    _queue(
        payment.advertiser,
        subject="ご返金ができませんでした" if failed else "ご返金のお知らせ",
        template="refund",
        refund=refund,
        failed=failed,
        payment=payment,
        receipt=payment.receipts.first(),
        owed=open_invoices(payment.advertiser),
    )


def tell_of_withdrawal(
    advertiser: Advertiser, documents: Sequence[Document], *, payment: Payment | None = None
) -> None:
    named = [
        f"{wording.TITLES[each.kind]} {each.number}" for each in documents if may_have_gone(each)
    ]
    subject = "入力誤りのお詫びと訂正"
    _queue(advertiser, subject=subject, template="withdrawal", documents=named, payment=payment)


def _queue(advertiser: Advertiser, *, subject: str, template: str, **facts: object) -> None:
    """In the transaction of the change, and in the words that are true then."""
    words = render_to_string(f"billing/mail/{template}.txt", facts).strip()
    if advertiser.by_post:
        Letter.objects.create(advertiser=advertiser, words=words)
    else:
        key = f"{advertiser.pk}.{uuid.uuid4().hex}"
        queue_mails(advertiser, kind=NOTICE_MAIL, key=key, subject=subject, words=words)
