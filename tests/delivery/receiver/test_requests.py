"""What the receiver says of a request as a whole: the key, the limits and the envelope."""

import io
import json

import pytest
from django.db import connection
from django.test import Client

from delivery.receiver.models import Ad
from tests.helpers.wire import KEY, get, make_batch, make_item, new_id, post, shown_at

pytestmark = pytest.mark.django_db

MIB = 2**20


def problem_detail(response, status):
    assert response.status_code == status
    assert response["Content-Type"] == "application/problem+json"
    problem = response.json()
    assert (problem["type"], problem["status"]) == ("about:blank", status)
    assert problem["title"]
    return problem["detail"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": f"Bearer {KEY}"},
        {"Authorization": f"bearer {KEY}"},
        {"X-Partner-Key": KEY},
        {"X-Partner-Key": KEY, "Authorization": "Basic Zm9yOmEtcHJveHk="},
    ],
)
def test_either_header_carries_the_key_and_no_csrf_token_is_needed(headers):
    client = Client(enforce_csrf_checks=True)
    assert post(client, "deliveries", make_batch(), headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer"},
        {"Authorization": f"Bearer {KEY}x"},
        {"Authorization": f"Basic {KEY}"},
        {"Authorization": KEY},
        {"X-Partner-Key": KEY[:-1]},
        {"X-Partner-Key": "鍵é"},
    ],
)
def test_a_missing_or_wrong_key_changes_nothing(client, schools, headers):
    response = post(client, "deliveries", make_batch(make_item(schools)), headers=headers)
    assert "key" in problem_detail(response, 401)
    assert response["WWW-Authenticate"] == "Bearer"
    assert not Ad.objects.exists()


@pytest.mark.parametrize("endpoint", ["deliveries", "ledger", "schools", "mistyped"])
def test_an_admin_login_is_no_key(admin_client, endpoint):
    problem_detail(admin_client.get(f"/api/partner/{endpoint}"), 401)


@pytest.mark.parametrize("keys", [[], [""]])
@pytest.mark.parametrize("offered", ["", KEY])
def test_everyone_is_refused_when_no_key_is_configured(client, settings, keys, offered):
    settings.PARTNER_API_KEYS = keys
    response = post(client, "deliveries", make_batch(), headers={"X-Partner-Key": offered})
    problem_detail(response, 401)


def test_both_keys_work_during_a_rotation(client, settings):
    settings.PARTNER_API_KEYS = ["the-next-key", KEY]
    for key in settings.PARTNER_API_KEYS:
        response = post(client, "deliveries", make_batch(), headers={"X-Partner-Key": key})
        assert response.status_code == 200


def test_a_wrong_method_is_told_the_right_one(client):
    response = get(client, "deliveries")
    assert "POST" in problem_detail(response, 405)
    assert response["Allow"] == "POST"


@pytest.mark.parametrize("address", ["", "ledger/", "delivery"])
def test_a_mistyped_address_is_told_the_endpoints(client, address):
    assert "deliveries" in problem_detail(get(client, address), 404)


def test_a_probe_is_answered_like_any_batch(client):
    batch = make_batch()
    assert post(client, "deliveries", batch).json() == {
        "batch_id": batch["batch_id"],
        "accepted": 0,
        "duplicate": 0,
        "rejected": 0,
        "results": [],
    }


def test_the_answer_counts_each_status(client, schools):
    new, repeat, bad = make_item(schools), make_item(schools), make_item([new_id()], revision=2)
    answer = post(client, "deliveries", make_batch(new, repeat, bad)).json()
    assert [answer[status] for status in ("accepted", "duplicate", "rejected")] == [1, 1, 1]
    assert answer["results"][:2] == [
        {"item_id": new["item_id"], "status": "accepted", "revision": 1, "ads": 3},
        {"item_id": repeat["item_id"], "status": "duplicate", "revision": 1},
    ]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff\xfe\xfd", b"<html>", b"[" * 200_000],
    ids=["empty", "cut short", "not text", "a page", "nested without end"],
)
@pytest.mark.parametrize("endpoint", ["deliveries", "schools"])
def test_a_body_that_is_not_json_gets_400(client, endpoint, body):
    assert "JSON" in problem_detail(post(client, endpoint, body), 400)


@pytest.mark.parametrize(
    ("document", "named"),
    [
        ([], "object"),
        ({"items": []}, "batch_id"),
        ({"batch_id": "seven", "items": []}, "batch_id"),
        ({"batch_id": "6f1d0c52-83b7-4e0a-9a55-2c7be1d4f903"}, "items"),
        ({"batch_id": "6f1d0c52-83b7-4e0a-9a55-2c7be1d4f903", "items": {}}, "items"),
    ],
)
def test_a_bad_envelope_names_its_fault(client, document, named):
    assert named in problem_detail(post(client, "deliveries", document), 422)


def test_500_items_are_taken_and_501_change_nothing(client, schools):
    items = [make_item(schools[:1], placement=new_id()) for _ in range(501)]
    assert "500" in problem_detail(post(client, "deliveries", make_batch(*items)), 413)
    assert not Ad.objects.exists()
    assert post(client, "deliveries", make_batch(*items[:500])).json()["accepted"] == 500


def test_5000_ads_in_an_item_are_read_and_5001_are_not(client, schools):
    at_limit = post(client, "deliveries", make_batch(make_item(schools[:1] * 5000)))
    assert at_limit.json()["results"][0]["reason"] == "duplicate_ad"
    over = post(client, "deliveries", make_batch(make_item(schools[:1] * 5001)))
    assert "5000" in problem_detail(over, 413)


def test_16_mib_are_taken_and_one_byte_more_is_not(client):
    body = json.dumps(make_batch()).encode().ljust(16 * MIB)
    assert post(client, "deliveries", body).status_code == 200
    assert "16 MiB" in problem_detail(post(client, "deliveries", body + b" "), 413)


def test_a_length_that_is_no_number_gets_400(client):
    problem_detail(post(client, "deliveries", make_batch(), CONTENT_LENGTH="many"), 400)


def post_chunked(client, body, *, server_joins_chunks=True):
    environ = {"wsgi.input": io.BytesIO(body), "wsgi.input_terminated": server_joins_chunks}
    return post(client, "deliveries", b"", HTTP_TRANSFER_ENCODING="chunked", **environ)


def test_a_chunked_body_is_read_within_the_same_limit(client, schools):
    body = json.dumps(make_batch(make_item(schools))).encode()
    problem_detail(post_chunked(client, body, server_joins_chunks=False), 411)
    problem_detail(post_chunked(client, body.ljust(17 * MIB)), 413)
    assert post_chunked(client, body).status_code == 200
    assert shown_at() == schools


def test_a_lost_connection_fails_the_request_and_blames_no_item(client, transactional_db):
    requests = [
        lambda: post(client, "deliveries", make_batch()),
        lambda: post(client, "deliveries", make_batch(make_item([new_id()]))),
        lambda: post(client, "schools", {"schools": [{"code": "S1", "name": "見本"}]}),
        lambda: get(client, "ledger"),
    ]
    for request in requests:
        connection.ensure_connection()
        connection.connection.close()
        assert "not available" in problem_detail(request(), 503)
        connection.close()


def test_a_read_only_database_fails_the_probe_as_well_as_the_batch(client, schools):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL transaction_read_only = on")
    problem_detail(post(client, "deliveries", make_batch(make_item(schools))), 503)
    problem_detail(post(client, "deliveries", make_batch()), 503)
