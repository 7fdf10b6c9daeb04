import pytest

from delivery.receiver.models import Site
from tests.helpers.wire import get, new_id, post, register

pytestmark = pytest.mark.django_db


def send(client, *pairs):
    return post(client, "schools", {"schools": [{"code": c, "name": n} for c, n in pairs]})


def test_registering_again_keeps_the_id_and_takes_the_new_name(client):
    [first] = send(client, ("S1", "見本高校")).json()["schools"]
    [again] = send(client, ("S1", "見本学園")).json()["schools"]
    assert again == {"id": first["id"], "code": "S1", "name": "見本学園"}
    [listed] = get(client, "schools").json()["schools"]
    assert listed.items() >= again.items()


def test_schools_are_told_apart_by_code_and_never_by_name(client):
    answer = send(client, ("S2", "見本高校"), ("S1", "見本高校"), ("S2", "見本高校")).json()
    assert [school["code"] for school in answer["schools"]] == ["S2", "S1"]
    assert Site.objects.count() == 2


def test_a_school_that_is_already_here_keeps_its_own_id(client):
    site = Site.objects.create(id=new_id(), code="S1", name="見本高校")
    assert send(client, ("S1", "見本高校")).json()["schools"][0]["id"] == site.id


def test_a_lost_school_gets_its_old_id_back():
    before = register(2)
    Site.objects.all().delete()
    assert register(2) == before


def test_no_schools_is_no_error(client):
    assert send(client).json() == {"schools": []}


def test_1000_schools_cost_no_more_queries_than_one(django_assert_num_queries):
    for count in (1, 1000):
        with django_assert_num_queries(6):
            assert len(register(count)) == count


def test_1001_schools_get_413(client):
    assert send(client, *[(f"S{n}", "見本") for n in range(1001)]).status_code == 413
    assert not Site.objects.exists()


@pytest.mark.parametrize(
    ("pair", "field"),
    [
        (("", "見本"), "code"),
        (("S" * 65, "見本"), "code"),
        ((7, "見本"), "code"),
        (("S2", None), "name"),
        (("S2", "a\x00"), "name"),
    ],
)
def test_one_bad_school_is_named_and_none_is_registered(client, pair, field):
    response = send(client, ("S1", "見本"), pair)
    assert response.status_code == 422
    assert f"schools.1.{field}" in response.json()["detail"]
    assert not Site.objects.exists()
