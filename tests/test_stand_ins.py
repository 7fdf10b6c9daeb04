"""The stand-ins for the platform and its portal, run against each other with no Keiji between."""

from threading import Event

import httpx
import pytest

from tests.helpers.stand_in_platform import HANG_UP, Platform
from tests.helpers.stand_in_portal import (
    Placement,
    Portal,
    an_advertiser,
    new_id,
    read_delivery,
    read_error,
    read_schools,
)


@pytest.fixture
def platform():
    with Platform() as platform:
        yield platform


@pytest.fixture
def portal(platform):
    with Portal(platform.url, platform.KEY) as portal:
        yield portal


@pytest.fixture
def loop(platform):
    return Placement([platform.add_school(f"見本第{number}高校") for number in (1, 2, 3)])


def test_a_failed_lookup_deletes_two_schools_and_looks_like_success(platform, portal, loop):
    other = Placement(loop.schools, {"title": "社内用"})
    assert read_delivery(portal.deliver(loop, other).response)["applied"]["ads"] == 6
    assert len(portal.fetches) == 2

    portal.loop_lookup_fails = True
    assert portal.deliver(loop).state == "sent"

    assert platform.schools_playing(loop.id) == {loop.schools[0]}
    assert len(platform.contracts[loop.contract["portalContractId"]]["schools"]) == 3
    [ad] = platform.playing(loop.schools[1]).values()
    assert (ad.file, ad.caption) == (other.file, "社内用")


def test_a_refusal_stores_nothing_and_is_never_tried_again(platform, portal, loop):
    platform.most_bytes = portal.too_large_bytes = 10_000
    portal.too_large_bytes += 1
    for files, fields, refusal in [
        ("well", {"v2SchoolId": new_id()}, (409, "conflict")),
        ("well", {"scope": "grade", "scopeRef": "1年"}, (409, "conflict")),
        ("well", {"caption": "𠮷" * 31}, (400, "invalid_payload")),
        ("well", {"startsAt": "2027-04-01"}, (400, "invalid_payload")),
        ("well", {"assetFetchUrl": platform.url}, (400, "invalid_payload")),
        ("well", {"assetFetchUrl": portal.origin.replace("127.0.0.1", "localhost")}, None),
        ("redirect", {}, None),
        ("too_large", {}, None),
        ("too_large_unannounced", {}, None),
    ]:
        portal.files = files
        item = portal.deliver(loop, Placement(loop.schools[:1], fields))
        assert read_error(item.response) == (refusal or (400, "asset_rejected"))
    portal.run()

    assert {(item.state, len(item.statuses)) for item in portal.queue} == {("dead", 1)}
    assert platform.ads == platform.advertisers == platform.contracts == {}


def test_what_may_succeed_later_is_tried_until_it_does(platform, portal, loop):
    portal.files = "expired"
    item = portal.deliver(loop)
    portal.files, platform.fetch_seconds = "drip", 0.15
    portal.run()
    portal.files, platform.fetch_seconds = "well", 15
    platform.around = lambda body, store: HANG_UP
    portal.run()
    assert (item.state, platform.ads) == ("failed", {})

    platform.behave()
    portal.run()

    assert (item.state, item.statuses) == ("sent", [502, 502, None, 200])


def test_a_request_that_was_given_up_on_can_land_over_a_later_one(platform, portal, loop):
    arrived, go, landed = Event(), Event(), Event()

    def hold(body, store):
        arrived.set()
        go.wait(10)
        store()
        landed.set()
        return HANG_UP

    platform.around, portal.timeout = hold, 0.1
    assert portal.deliver(loop).statuses == [None]
    assert arrived.wait(10)
    platform.behave()
    portal.timeout, loop.advertiser = 8, an_advertiser(status="paused")
    assert portal.deliver(loop).state == "sent"
    assert platform.schools_playing(loop.id) == set()

    go.set()

    assert landed.wait(10)
    assert platform.schools_playing(loop.id) == set(loop.schools)
    assert platform.overlaps == {loop.id}


def test_the_readers_accept_the_platform(platform, portal, loop):
    school, portal.bearer = loop.schools[0], True
    platform.add_monitor(school, status="never")
    advertiser = read_delivery(portal.deliver(loop).response)["advertiserId"]
    platform.count(loop.id, school, "2027-04", impressions=7, taps=1)

    assert len(portal.schools()["schools"]) == 3
    assert len(portal.hierarchy(school)["monitors"]) == 1
    assert portal.metrics(advertiser, "2027-04", by_school=True)["by_school"][0]["taps"] == 1
    for route, refusal in {
        "schools/1/hierarchy": (400, "invalid_school_id"),
        f"advertisers/{advertiser}/metrics?ym=2027-13": (422, "invalid_ym"),
        f"advertisers/{loop.advertiser['portalCompanyId']}/metrics?ym=2027-04": (404, "not_found"),
    }.items():
        assert read_error(portal.call("GET", route)) == refusal
    assert read_error(portal.call("GET", "schools", headers={})) == (401, "unauthorized")
    assert read_error(portal.post(b"{")) == (400, "invalid_json")

    loop.advertiser = an_advertiser()
    moved_to = read_delivery(portal.deliver(loop).response)["advertiserId"]
    totals = [portal.metrics(each, "2027-04")["totals"] for each in (advertiser, moved_to)]
    assert [each["impressions"] for each in totals] == [0, 7]


def test_the_readers_refuse_a_missing_field_and_a_code_under_the_wrong_status():
    with pytest.raises(AssertionError, match="generated_at is missing"):
        read_schools(httpx.Response(200, json={"schools": [], "source": "live"}))
    with pytest.raises(AssertionError, match="conflict"):
        read_error(httpx.Response(400, json={"error": "conflict"}))
