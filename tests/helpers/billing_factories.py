"""An issuer, advertisers that can be billed, and invoices that went through the real issuing."""

import factory
from factory.django import DjangoModelFactory

from billing.documents.issuing import NewLine, issue_document
from billing.invoicing.calendar import due_date
from billing.models import Invoice, Issuer
from tests.helpers.factories import FIRST_DAY, AdvertiserFactory, ContractFactory

REGISTRATION_NUMBER = "T5835678256246"


class IssuerFactory(DjangoModelFactory):
    """There is one issuer, so a second call returns the first one unchanged."""

    class Meta:
        model = Issuer
        django_get_or_create = ("id",)

    id = 1
    name = "サンプル掲示株式会社"
    registration_number = REGISTRATION_NUMBER
    postal_code = "100-0001"
    address = "東京都千代田区見本町1-2-3"
    phone = "03-0000-0000"
    email = "billing@example.com"
    bank_account = "サンプル銀行 見本支店 普通 0000000 サンプルケイジ(カ"


class BillableAdvertiserFactory(AdvertiserFactory):
    billing_contact = "経理部"
    billing_postal_code = "500-0001"
    billing_address = "岐阜県見本市見本町4-5-6"
    billing_email = factory.LazyAttribute(lambda each: f"{each.code.lower()}@example.com")


def billable_contract(*, advertiser=None, **fields):
    """An active contract from April 2026 at ¥30,000 a month, with an issuer to bill it."""
    IssuerFactory()
    return ContractFactory(advertiser=advertiser or BillableAdvertiserFactory(), **fields)


def issued_invoice(
    *,
    yen=30_000,
    advertiser=None,
    lines=None,
    issued_on=FIRST_DAY,
    due_on=None,
):
    """`yen` is before tax, so the default invoice's total is ¥33,000."""
    issuer = IssuerFactory()
    due_on = due_on or due_date(issued_on, issuer=issuer)
    return issue_document(
        Invoice(month=issued_on.replace(day=1), due_on=due_on),
        advertiser=advertiser or BillableAdvertiserFactory(),
        lines=lines or [NewLine("広告掲載料", yen, starts_on=issued_on, ends_on=issued_on)],
        issued_on=issued_on,
        by=None,
    )
