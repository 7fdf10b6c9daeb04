"""Customers who owe, and lines of a statement that pay them."""

import uuid
from datetime import date

from billing.ledger.transfers import enter_transfer
from billing.mail.reminding import due_reminders
from billing.models import (
    Deposit,
)
from tests.helpers.billing_factories import BillableAdvertiserFactory, issued_invoice

DUE, LATE = date(2026, 5, 29), date(2026, 6, 8)
WAITING, IMPORT = "/admin/billing/deposit/waiting/", "/admin/billing/deposit/import/"


def owing(name="カ）ミホン", **invoice):
    return issued_invoice(advertiser=BillableAdvertiserFactory(payer_name=name), **invoice)


def paid(*amounts, name="ｶ)ﾐﾎﾝ", on=DUE):
    return [(on, yen, name) for yen in amounts]


def statuses():
    return list(Deposit.objects.order_by("received_on", "pk").values_list("status", flat=True))


def typed(invoice, yen, **more):
    facts = {"advertiser": invoice.advertiser, "yen": yen, "received_on": DUE} | more
    return enter_transfer(payment_id=uuid.uuid4(), by=None, today=DUE, **facts)[0]


def holds():
    return [each.hold for each in due_reminders(today=LATE)]
