"""No input gives a 500, and none harms the item beside it."""

import json

import pytest
from django.db import transaction
from django.test import Client
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from tests.helpers.damage import damage, quick
from tests.helpers.screens import failure, tally
from tests.helpers.wire import KEY, make_batch, make_item, new_id, post, read_ledger, shown_at

pytestmark = pytest.mark.django_db


@seed(1)
@quick
@given(data=st.data())
def test_any_value_in_any_field_gets_a_final_result(schools, data):
    neighbour = new_id()
    batch = make_batch(
        damage(make_item(schools[:1]), data), make_item(schools, placement=neighbour)
    )
    with transaction.atomic():
        response = post(Client(), "deliveries", batch)
        assert response.status_code == 200
        results = response.json()["results"]
        assert len(results) == 2
        assert not any(result.get("retryable") for result in results)
        assert shown_at(neighbour) == schools
        assert read_ledger()["total"]["count"] == sum(each.get("ads", 0) for each in results)
        transaction.set_rollback(True)


@seed(2)
@quick
@given(data=st.data(), endpoint=st.sampled_from(["deliveries", "schools"]))
def test_any_body_is_answered_or_refused(data, endpoint):
    envelope = make_batch() | {"schools": [{"code": "S1", "name": "見本"}]}
    body = data.draw(st.binary()) if data.draw(st.booleans()) else damage(envelope, data)
    assert post(Client(), endpoint, body).status_code in {200, 400, 422}


@seed(3)
@quick
@given(
    name=st.sampled_from(["after", "limit", "placement_id", "other"]),
    value=st.binary().map(lambda raw: raw.decode("latin-1"))
    | st.text("0aF-{}_+ %", min_size=60, max_size=68),
)
def test_any_ledger_query_is_answered_or_refused(name, value):
    response = Client().get(
        "/api/partner/ledger", QUERY_STRING=f"{name}={value}", headers={"X-Partner-Key": KEY}
    )
    assert response.status_code in {200, 422}


@seed(4)
@settings(quick, max_examples=80)
@given(data=st.data())
def test_any_play_count_gets_a_result_and_harms_no_other(screen, data):
    entries = damage({"count": tally(tally_id="b"), "failure": failure()}, data)
    batch = {"counts": [entries["count"], tally()], "failures": [entries["failure"]]}
    with transaction.atomic():
        response = post_plays(screen, json.dumps(batch))
        assert response.status_code == 200
        assert response.json()["counts"][1]["status"] == "accepted"
        transaction.set_rollback(True)


@seed(5)
@settings(quick, max_examples=50)
@given(data=st.data())
def test_any_body_of_play_counts_is_answered_or_refused(screen, data):
    envelope = json.dumps(damage({"counts": [], "failures": []}, data))
    body = data.draw(st.binary() | st.just(envelope))
    assert post_plays(screen, body).status_code in {200, 400, 422}


def post_plays(screen, body):
    return Client().post(f"/screen/{screen.token}/plays", body, "application/json")
