"""A signed event is refused or stored, and a stored one never fails for an unknown reason."""

import copy
import json
from contextlib import suppress

from django.db import transaction
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from billing.models import Payment
from billing.stripe.events import EventHandler
from delivery.models import OutboxItem
from delivery.outbox.outcomes import RequestFailedError
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.damage import damage, quick, texts
from tests.helpers.paying import TOTAL, hear, open_session, subject
from tests.helpers.stripe_stand_in import signature


def signed(stripe, body):
    return stripe.post(body, {"Stripe-Signature": signature(body)})


def test_any_value_in_any_field_of_any_event(stripe, db):
    paid = stripe.pay(open_session(issued_invoice()))
    hear(stripe, paid)
    stripe.refund(subject(paid)["payment_intent"], 1_000)
    stripe.dispute(subject(paid)["payment_intent"])
    stripe.pay(open_session(issued_invoice()))
    events = [event for event in stripe.events.values() if event["id"] != paid["id"]]

    @seed(1)
    @settings(quick, max_examples=100)
    @given(data=st.data())
    def check(data):
        event = damage(copy.deepcopy(events[data.draw(st.integers(0, len(events) - 1))]), data)
        with transaction.atomic():
            assert signed(stripe, json.dumps(event).encode()).status_code in {200, 400}
            handler = EventHandler()
            # Not through a worker, which would catch what the handler lets escape.
            items = OutboxItem.objects.in_flight().filter(kind=handler.kind)
            with suppress(RequestFailedError):
                list(handler.send(list(items)))
            assert set(Payment.objects.values_list("yen", flat=True)) == {TOTAL}
            transaction.set_rollback(True)

    check()


def test_any_body_or_signature_is_refused(stripe, db):
    @seed(2)
    @settings(quick, max_examples=60)
    @given(body=st.binary(), at=texts, digest=texts)
    def check(body, at, digest):
        assert signed(stripe, body).status_code == 400
        assert stripe.post(b"{}", {"Stripe-Signature": f"t={at},v1={digest}"}).status_code == 400

    check()
