import pytest

from delivery.receiver.models import Ad
from tests.helpers.wire import (
    COMPANY,
    CONTRACT,
    deliver,
    get,
    make_item,
    make_takedown,
    new_id,
    read_ledger,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def placements(schools):
    ids = [new_id() for _ in range(4)]
    deliver(*[make_item(schools[::-1], placement=each) for each in ids])
    return sorted(ids)


def keys_of(page):
    return [(row["ad"]["portalPlacementId"], row["ad"]["v2SchoolId"]) for row in page["rows"]]


def test_an_empty_ledger_has_a_total_of_zero(client):
    empty = {"rows": [], "next": None, "total": {"count": 0, "seconds": 0}}
    assert get(client, "ledger").json() == empty


def test_a_row_holds_the_ad_and_whose_it_is(client, schools):
    item = make_item(schools[:1], revision=7, contract={"targetV2SchoolIds": schools})
    deliver(item)
    assert get(client, "ledger").json()["rows"] == [
        {
            "revision": 7,
            "portalCompanyId": COMPANY,
            "advertiserStatus": "active",
            "portalContractId": CONTRACT,
            "contractSchoolCount": 3,
            "ad": item["delivery"]["ads"][0],
        }
    ]


@pytest.mark.parametrize(("limit", "page_count"), [(1, 12), (4, 3), (5, 3), (12, 1), (5000, 1)])
def test_pages_give_every_row_once_in_order(schools, placements, limit, page_count):
    pages = [read_ledger(limit=limit)]
    while after := pages[-1]["next"]:
        pages.append(read_ledger(limit=limit, after=after))
    expected = [(placement, school) for placement in placements for school in schools]
    assert [key for page in pages for key in keys_of(page)] == expected
    assert len(pages) == page_count
    assert pages[0]["total"] == {"count": 12, "seconds": 84}
    assert not any("total" in page for page in pages[1:])


def test_a_takedown_between_pages_makes_the_reader_skip_nothing(schools, placements):
    first = read_ledger(limit=3)
    deliver(make_takedown(schools, placement=placements[0], revision=2))
    assert keys_of(read_ledger(limit=3, after=first["next"]))[0] == (placements[1], schools[0])


def test_chosen_placements_have_their_own_pages_and_total(placements):
    chosen = [placements[3], placements[1], placements[1], new_id()]
    first = read_ledger(placement_id=chosen, limit=4)
    rest = read_ledger(placement_id=chosen, after=first["next"])
    assert first["total"] == {"count": 6, "seconds": 42}
    read = [placement for placement, _school in keys_of(first) + keys_of(rest)]
    assert read == [placements[1]] * 3 + [placements[3]] * 3


def test_the_ledger_tells_what_is_stored_and_not_what_was_sent(schools):
    deliver(make_item(schools))
    Ad.objects.filter(school=schools[0]).delete()
    Ad.objects.filter(school=schools[1]).update(duration_sec=30)
    page = read_ledger()
    assert [row["ad"]["durationSec"] for row in page["rows"]] == [30, 7]
    assert page["total"] == {"count": 2, "seconds": 37}


def test_a_page_is_one_query(placements, django_assert_num_queries):
    with django_assert_num_queries(1):
        read_ledger()


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=5001", "limit=x", "after=x", "after=%00", "placement_id="]
)
def test_a_bad_parameter_is_named(client, query):
    response = get(client, f"ledger?{query}")
    assert response.status_code == 422
    assert query.partition("=")[0] in response.json()["detail"]


@pytest.mark.parametrize(("count", "status"), [(100, 200), (101, 422)])
def test_up_to_100_placements_may_be_chosen(client, count, status):
    query = "&".join(f"placement_id={new_id()}" for _ in range(count))
    assert get(client, f"ledger?{query}").status_code == status
