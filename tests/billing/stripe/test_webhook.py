import json
import time

import pytest

from billing.models import StripeEvent
from billing.stripe.webhook import MAX_BODY_BYTES
from delivery.models import OutboxItem
from portal.project.environment import stripe_key
from tests.helpers.paying import hear, item_of
from tests.helpers.stripe_stand_in import WEBHOOK_PATH, signature

pytestmark = pytest.mark.django_db

EVENT = {"id": "evt_1", "type": "customer.created", "livemode": False, "data": {"object": {}}}
BODY = json.dumps(EVENT).encode()


def post(stripe, body, header):
    return stripe.post(body, {"Stripe-Signature": header})


def stored():
    return StripeEvent.objects.count(), OutboxItem.objects.count()


@pytest.mark.parametrize(
    "header",
    [
        lambda: "",
        lambda: "nonsense",
        lambda: f"t={int(time.time())},v1=é",
        lambda: signature(BODY, secret="whsec_another") + ",secret=whsec_***other",
        lambda: signature(BODY + b" "),
        lambda: signature(BODY, at=time.time() - 301),
    ],
    ids=["missing", "malformed", "not ASCII", "another secret", "another body", "stale"],
)
def test_a_bad_signature_stores_nothing_and_gives_no_secret_away(stripe, caplog, header):
    response = post(stripe, BODY, header())
    assert (response.status_code, response.json()["error"]) == (400, "bad_signature")
    assert stored() == (0, 0)
    assert "mple" not in response.text + caplog.text


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"{}",
        b"\xff\xfe",
        b"[" * 100_000,
        json.dumps(EVENT | {"id": "evt_\0"}).encode(),
        json.dumps(EVENT | {"id": "e" * 256}).encode(),
        json.dumps(EVENT | {"data": {"object": []}}).encode(),
        json.dumps(EVENT | {"created": 10**30}).encode(),
    ],
    ids=range(10),
)
def test_a_signed_body_that_is_no_event_stores_nothing(stripe, body):
    assert post(stripe, body, signature(body)).status_code == 400
    assert stored() == (0, 0)


def test_an_oversized_body_stores_nothing(stripe):
    body = BODY.ljust(MAX_BODY_BYTES + 1)
    assert post(stripe, body, signature(body)).status_code == 413
    assert stored() == (0, 0)


def test_without_secrets_no_signature_is_good(stripe, settings):
    settings.STRIPE_WEBHOOK_SECRETS = []
    assert post(stripe, BODY, signature(BODY, secret="")).status_code == 400


def test_only_post_is_answered(client):
    assert client.get(WEBHOOK_PATH).status_code == 405


def test_a_secret_can_be_rolled_without_a_gap(stripe, settings):
    settings.STRIPE_WEBHOOK_SECRETS = ["whsec_first", "whsec_second"]
    header = signature(BODY, secret="whsec_second").replace(",", f",v1={'0' * 64},")
    assert post(stripe, BODY, header).status_code == 200


def test_an_event_is_stored_once_and_as_it_came(stripe):
    body = json.dumps(EVENT | {"data": {"object": {"name": "髙\0橋"}}}).encode()
    answers = [post(stripe, body, signature(body)).json()["status"] for _ in range(2)]
    assert answers == ["stored", "duplicate"]
    assert stored() == (1, 1)
    assert StripeEvent.objects.get().body.encode() == body


def test_the_webhook_needs_a_few_queries_and_nothing_outside(stripe, django_assert_max_num_queries):
    stripe.down = True
    with django_assert_max_num_queries(7):
        assert stripe.deliver(EVENT) == 200


def test_a_type_that_we_do_not_use_is_kept_and_needs_no_one(stripe):
    hear(stripe, EVENT)
    assert (item_of(EVENT).state, StripeEvent.objects.get().result) == ("sent", "unused")


@pytest.mark.parametrize(
    "odd", ["春の 割引", "", "a\0", "x" * 256, 7, {"id": "pi_1"}], ids=range(6)
)
def test_an_event_about_an_object_with_an_odd_id_is_kept(stripe, odd):
    about = {"data": {"object": {"id": odd, "payment_intent": odd}}}
    unused, refund = EVENT | about, EVENT | about | {"id": "evt_2", "type": "refund.created"}
    hear(stripe, unused, refund)
    assert (item_of(unused).state, item_of(refund).reason) == ("sent", "unreadable_event")


def test_events_wait_while_there_is_no_key_to_tell_their_mode_by(stripe, settings):
    settings.STRIPE_SECRET_KEY = ""
    hear(stripe, EVENT)
    assert item_of(EVENT).state == "pending"


def test_a_publishable_key_is_a_bad_setting():
    with pytest.raises(ValueError, match="sk_ or rk_"):
        stripe_key("pk_test_sample")
