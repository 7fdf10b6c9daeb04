"""Making a receipt with no ledger behind it, and reading a PDF back."""

import io

from pypdf import PdfReader

from billing.documents.issuing import NewLine, issue_document
from billing.models import Payment, Receipt
from tests.helpers.billing_factories import BillableAdvertiserFactory, IssuerFactory
from tests.helpers.factories import FIRST_DAY


def issued_receipt(*, advertiser=None, method="bank"):
    IssuerFactory()
    payment = Payment.objects.create(
        advertiser=advertiser or BillableAdvertiserFactory(),
        method=method,
        yen=33_000,
        received_on=FIRST_DAY,
        payment_intent="pi_sample" if method == "card" else "",
    )
    return issue_document(
        Receipt(payment=payment),
        advertiser=payment.advertiser,
        lines=[NewLine("広告掲載料として", 30_000)],
        issued_on=FIRST_DAY,
        by=None,
    )


def pages_of(pdf):
    """Each page's text with no white space, so that where a line wraps does not matter."""
    return ["".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]


def text_of(pdf):
    return "".join(pages_of(pdf))
