import json
from datetime import date
from uuid import UUID

import pytest

from delivery.outbox.outcomes import RequestFailedError
from delivery.protocol import MAX_LEDGER_PLACEMENTS, Metrics
from delivery.publishing.transport import NotMeasuredError, open_transport
from delivery.publishing.transport.base import UnknownAdvertiserError
from delivery.receiver import api
from delivery.receiver.models import Ad, UnplayableFile
from tests.helpers import wire
from tests.helpers.partner import Reply
from tests.helpers.play_counts import played, screen_at
from tests.helpers.wire import COMPANY, CONTRACT, PLACEMENT, deliver, get, make_item, new_id

APRIL = {"first_day": date(2027, 4, 1), "last_day": date(2027, 4, 30)}
DAYS = "first_day=2027-04-01&last_day=2027-04-30"
OTHERS = str(UUID(int=302))


@pytest.fixture
def counted(schools):
    a, b, _c = schools
    other = {
        "advertiser": {"portalCompanyId": new_id()},
        "contract": {"portalContractId": new_id()},
    }
    deliver(make_item([a, b]), make_item([a], placement=OTHERS, **other))
    for day, plays in {"03-31": 1000, "04-01": 1, "04-30": 2, "05-01": 1000}.items():
        played(PLACEMENT, a, f"2027-{day}", plays)
    played(PLACEMENT, a, "2027-04-01", 4, name="食堂")
    played(PLACEMENT, b, "2027-04-01", 8)
    played(OTHERS, a, "2027-04-01", 16)
    return a, b


def test_a_months_metrics_outlive_an_ad_that_came_down(client, counted):
    a, b = counted
    deliver(make_item([a], revision=2, removed=[b]))
    answer = get(client, f"advertisers/{COMPANY}/metrics?ym=2027-04").content
    assert Metrics.model_validate_json(answer).model_dump(mode="json") == {
        "period": "2027-04",
        "tz": "Asia/Tokyo",
        "contracts": [{"contract_id": CONTRACT, "target_school_count": 2, "live_school_count": 1}],
        "totals": {"plays": 15, "seconds": 105},
        "by_school": [
            {"school_id": a, "plays": 7, "seconds": 49, "days_played": 2},
            {"school_id": b, "plays": 8, "seconds": 56, "days_played": 1},
        ],
    }


@pytest.mark.parametrize(
    ("address", "named"),
    [
        *[(f"advertisers/{COMPANY}/metrics?ym={ym}", "ym") for ym in ("", "2027-13", "0000-01")],
        ("advertisers/nobody/metrics?ym=2027-04", "advertiser_id"),
        ("plays", "first_day"),
        ("plays?first_day=2027-04-02&last_day=2027-04-01", "366"),
        ("plays?first_day=2027-04-01&last_day=2029-04-01", "366"),
        (f"plays?{DAYS}&after=2027-04-01", "after"),
        (f"plays?{DAYS}&merged=true&after={PLACEMENT}", "after"),
        ("screens?after=x", "after"),
        ("screens?limit=5001", "limit"),
    ],
)
def test_a_bad_parameter_is_named(client, db, address, named):
    response = get(client, address)
    assert response.status_code == 422
    assert named in response.json()["detail"]


@pytest.mark.parametrize("address", [f"advertisers/{COMPANY}/metrics", "plays", "screens"])
def test_figures_need_the_key_and_a_get(client, db, address):
    assert client.get(f"/api/partner/{address}").status_code == 401
    assert wire.post(client, address, {})["Allow"] == "GET"


def test_an_unknown_advertiser_is_told_from_a_receiver_that_measures_nothing(client, db):
    assert get(client, f"advertisers/{COMPANY}/metrics?ym=2027-04").status_code == 404
    with open_transport() as transport, pytest.raises(UnknownAdvertiserError):
        transport.read_metrics(COMPANY, month=date(2027, 4, 1))


@pytest.mark.parametrize("limit", [1, 2, 5000])
def test_plays_add_up_a_schools_screens_whatever_the_page_size(counted, limit):
    a, b = counted
    with open_transport() as transport:
        rows = transport.read_plays(**APRIL, limit=limit)
        assert [each.plays for each in transport.read_plays(**APRIL, placement_ids=[OTHERS])] == [
            16
        ]
        assert transport.read_plays(**APRIL, advertiser_id=COMPANY) == [*rows[:2], rows[3]]
    found = [(each.day.day, str(each.school_id), each.plays) for each in rows]
    assert found == [(1, a, 5), (1, b, 8), (1, a, 16), (30, a, 2)]


def test_a_merged_row_adds_up_its_days_and_lists_each_once(client, counted):
    page = get(client, f"plays?{DAYS}&merged=true").json()

    assert page["total"] == {"count": 3}
    assert [(row["day"], row["later_days"], row["plays"]) for row in page["rows"]] == [
        ("2027-04-01", ["2027-04-30"], 7),
        ("2027-04-01", [], 8),
        ("2027-04-01", [], 16),
    ]


@pytest.mark.parametrize("limit", [1, 5000])
@pytest.mark.parametrize("heard", [b"merged", b"unknown"])
def test_the_days_played_are_the_same_from_a_receiver_that_merges_none(
    partner, counted, heard, limit
):
    a, b, ours, others = map(UUID, (*counted, PLACEMENT, OTHERS))
    partner.other = lambda method, name, content: json.loads(
        api.answer(method, name, content=content.replace(b"merged", heard))
    )
    with open_transport() as transport:
        days = transport.read_days_played(**APRIL, placement_ids=[ours, others], limit=limit)

    first, last = APRIL.values()
    assert days == {(ours, a): {first, last}, (ours, b): {first}, (others, a): {first}}


def test_plays_are_read_for_more_placements_than_a_request_may_name(counted):
    ids = [UUID(PLACEMENT), *(UUID(new_id()) for _ in range(MAX_LEDGER_PLACEMENTS)), UUID(OTHERS)]
    with open_transport() as transport:
        assert [row.plays for row in transport.read_plays(**APRIL, placement_ids=ids)] == [
            5,
            8,
            2,
            16,
        ]
        assert len(transport.read_days_played(**APRIL, placement_ids=ids)) == 3
        assert transport.read_days_played(**APRIL, placement_ids=[]) == {}


def test_screens_come_with_their_faults_and_without_their_addresses(client, counted):
    screen = screen_at(counted[1])
    url = Ad.objects.first().asset_fetch_url
    UnplayableFile.objects.create(screen=screen, placement_id=PLACEMENT, url=url, detail="Sample")
    with open_transport() as transport:
        screens = transport.read_screens(limit=2)
    assert len(screens) == 3
    assert [(s.id, f.detail) for s in screens for f in s.faults] == [(screen.pk, "Sample")]
    assert screen.token not in get(client, "screens").text


def test_a_schools_rows_are_the_same_from_a_receiver_that_ignores_the_question(
    client, partner, counted
):
    school = UUID(counted[1])

    def read():
        with open_transport() as transport:
            plays = transport.read_plays(**APRIL, school_ids={school})
            screens = transport.read_screens(school_ids={school})
        return [each.plays for each in plays], [each.school_id for each in screens]

    for address in (f"plays?{DAYS}&", "screens?"):
        assert get(client, f"{address}school_id={school}").json()["total"]["count"] == 1
    assert read() == ([8], [school])
    partner.other = lambda method, name, content: json.loads(
        api.answer(method, name, content=content.replace(b"school_id", b"unknown"))
    )
    assert read() == ([8], [school])


def test_over_http_only_a_first_404_means_not_measured(partner, counted):
    def changing(change):
        partner.other = lambda method, name, content: change(
            json.loads(api.answer(method, name, content=content))
        )

    with open_transport() as transport:
        assert transport.read_metrics(COMPANY, month=date(2027, 4, 1)).totals.plays == 15
        assert len(transport.read_plays(**APRIL, limit=3)) == 4

        changing(lambda page: Reply(404, b"<h1>Not Found</h1>"))
        with pytest.raises(NotMeasuredError, match="does not report"):
            transport.read_screens()

        for cause, change in {
            "404": lambda page: page if "total" in page else Reply(404),
            "leave out": lambda page: page | {"next": None},
            "repeat": lambda page: page | {"rows": page["rows"] * 2},
            "no total": lambda page: page | {"total": None},
            "never end": lambda page: page | {"next": f"2027-04-01.{PLACEMENT}.{PLACEMENT}"},
        }.items():
            changing(change)
            with pytest.raises(RequestFailedError, match=cause):
                transport.read_plays(**APRIL, limit=3)
