"""An advertiser's steps in paying by card, and what came of them."""

import copy
from urllib.parse import urlsplit

from django.test import Client

from billing.models import Payment, Receipt
from billing.stripe.mode import pay_url
from delivery.models import OutboxItem
from tests.helpers.delivering import drain

TOTAL = 33_000


def pay_path(invoice):
    return urlsplit(pay_url(invoice)).path


def open_session(invoice):
    """Press the pay page's button. Returns the id of the session that it leads to."""
    response = Client().post(pay_path(invoice))
    assert response.status_code == 303
    return response["Location"].rpartition("/")[2]


def come_back(invoice, session_id):
    return Client().get(f"{pay_path(invoice)}/done", {"session": session_id})


def paid_by_card(stripe, invoice):
    event = stripe.pay(open_session(invoice))
    hear(stripe, event)
    return Payment.objects.get(payment_intent=subject(event)["payment_intent"])


def hear(stripe, *events):
    for event in events:
        assert stripe.deliver(event) == 200
        drain()


def subject(event):
    return event["data"]["object"]


def altered(event, *, envelope=None, **fields):
    """Another event, like this one but for these fields."""
    other = copy.deepcopy(event) | {"id": f"{event['id']}b"} | (envelope or {})
    subject(other).update(fields)
    return other


def item_of(event):
    return OutboxItem.objects.get(kind="stripe_event", key=event["id"])


def payments_and_receipts():
    return Payment.objects.count(), Receipt.objects.count()
