"""No input gives a 500, and none harms the item beside it."""

import pytest
from django.db import transaction
from django.test import Client
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from tests.receiver.wire import KEY, make_batch, make_item, new_id, post, read_ledger, shown_at

pytestmark = pytest.mark.django_db

quick = settings(
    max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
texts = st.text(st.sampled_from("aZ9 \x00\n'\"\\%{}学𠮷\ud83d\uffff"), max_size=70)
times = st.builds(
    "{}{}".format,
    st.datetimes().map(lambda moment: moment.isoformat()),
    st.sampled_from(["", "Z", "+23:59", "-23:59", "+09:00:01.5"]),
)
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    texts,
    times,
    texts.map("https://{}".format),
    st.uuids().map(str),
)
values = scalars | st.lists(scalars, max_size=3) | st.dictionaries(texts, scalars, max_size=2)


def slots_in(node):
    """Every (container, key) in a document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from slots_in(node[key])


def damage(document, data):
    slots = list(slots_in(document))
    container, key = slots[data.draw(st.integers(0, len(slots) - 1))]
    container[key] = data.draw(values)
    return document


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
