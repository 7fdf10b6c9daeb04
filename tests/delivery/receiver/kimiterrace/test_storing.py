"""What a request of the kimiterrace portal stores, and what it is answered."""

import json
from datetime import UTC, datetime

import pytest

from delivery.receiver import deliveries
from delivery.receiver.kimiterrace import storing, wire
from delivery.receiver.kimiterrace.dates import read_date
from delivery.receiver.kimiterrace.files import copy_files
from delivery.receiver.kimiterrace.receiving import next_arrival
from delivery.receiver.models import Ad, AdvertiserRecord, ContractRecord, PlacementRecord
from delivery.reconciliation.runs import reconcile
from tests.helpers import wire as own
from tests.helpers.concurrency import in_background, uncommitted, wait_until_blocked
from tests.helpers.from_portal import file_played, open_findings, playing
from tests.helpers.pages import url_of
from tests.helpers.play_counts import played
from tests.helpers.refused_writes import side_effect
from tests.helpers.stand_in_portal import (
    Placement,
    a_contract,
    an_advertiser,
    new_id,
    picture,
    read_delivery,
    read_error,
)


def test_an_ad_plays_at_once_with_its_title_as_caption(their_portal, placement, client):
    answer = read_delivery(their_portal.deliver(placement).response)
    assert answer["applied"] == {"advertisers": 1, "contracts": 1, "ads": 3}
    [first] = playing(client, placement.schools[0])
    assert (first["caption"], first["ends_at"]) == ("見本の広告", None)

    their_portal.deliver(placement)
    assert playing(client, placement.schools[0]) == [first]
    placement.fields["caption"] = " 説明会 "
    their_portal.deliver(placement)
    assert playing(client, placement.schools[0])[0]["caption"] == "説明会"
    assert open_findings() == {}


def test_what_the_portal_may_leave_out_is_not_made_up(
    their_portal, placement, client, admin_client
):
    placement.advertiser |= {"status": "prospect", "contactEmail": "a@example.com"}
    for contract in (None, {"monthlyFeeJpy": 5}):
        placement.contract = contract
        answer = read_delivery(their_portal.deliver(placement).response)
        assert answer["applied"]["contracts"] == 0
        assert their_portal.metrics(answer["advertiserId"], "2027-04")["contracts"] == []
        assert playing(client, placement.schools[0])
    advertiser = url_of(AdvertiserRecord.objects.get())
    assert "a@example.com" in admin_client.get(advertiser).text
    assert admin_client.get(url_of(PlacementRecord.objects.get())).status_code == 200

    del placement.advertiser["contactEmail"]
    placement.contract = a_contract(monthlyFeeJpy=None, startedAt=None, endedAt="2020/3/31")
    their_portal.deliver(placement)
    [contract] = their_portal.metrics(answer["advertiserId"], "2027-04")["contracts"]
    assert (contract["monthly_fee_jpy"], contract["target_school_count"]) == (None, 3)
    assert "a@example.com" not in admin_client.get(advertiser).text
    listed = admin_client.get(url_of(ContractRecord))
    assert (listed.context["cl"].result_count, "1, 1900" in listed.text) == (1, False)

    for first, last in (("2027-04-01", "2027-04-01"), ("0001-01-01", "9999-12-31T23:59:59Z")):
        placement.contract |= {"startedAt": first, "endedAt": last}
        assert their_portal.deliver(placement).state == "sent"
        assert admin_client.get(url_of(ContractRecord)).status_code == 200


@pytest.mark.parametrize(
    ("text", "in_utc"),
    [
        ("2027-04-01", "2027-04-01T00:00"),
        ("2027-04", "2027-04-01T00:00"),
        ("2027-02-30", "2027-03-02T00:00"),
        ("2027-04-01T00:00:00.000Z", "2027-04-01T00:00"),
        ("2027-04-01T00:00:00+09:00", "2027-03-31T15:00"),
        ("2027-04-01 00:00:00+09", "2027-03-31T15:00"),
        ("9999-12-31T23:59:59Z", "9999-12-31T00:00"),
        ("2027/4/1 9:05", "2027-04-01T09:05"),
        ("4/2/2027 1:00 PM EST", "2027-04-02T18:00"),
        ("August 2, 2027", "2027-08-02T00:00"),
        ("Fri, 02 Apr 2027 03:00:00 GMT", "2027-04-02T03:00"),
        ("Thu Apr 01 2027 00:00:00 GMT+0930 (日本標準時)", "2027-03-31T14:30"),
    ],
)
def test_a_date_is_read_as_javascript_reads_it(text, in_utc):
    assert read_date(text) == datetime.fromisoformat(in_utc).replace(tzinfo=UTC)


def test_a_takedown_moves_one_ad_and_leaves_its_plays_and_its_neighbour(
    their_portal, placement, client
):
    school, advertiser = placement.schools[0], placement.advertiser
    neighbour = Placement([school], advertiser=advertiser, contract=placement.contract)
    assert read_delivery(their_portal.deliver(placement, neighbour).response)["applied"]["ads"] == 4
    played(placement.id, school, "2027-04-01", 5)

    for contract in (placement.contract, None):
        placement.advertiser, placement.contract = an_advertiser(status="paused"), contract
        assert their_portal.deliver(placement).state == "sent"
        assert [ad["placement_id"] for ad in playing(client, school)] == [neighbour.id]

    metrics = their_portal.metrics(advertiser["portalCompanyId"], "2027-04", by_school=True)
    unmeasured = dict.fromkeys(["taps", "asks", "dwell_seconds", "presence"])
    assert metrics["totals"] == {"plays": 5, "seconds": 35, "impressions": 5} | unmeasured
    [row] = metrics["by_school"]
    assert (row["school_name"], row["impressions"], row["taps"]) == ("東高校", 5, None)

    placement.advertiser = advertiser
    their_portal.deliver(placement)
    assert len(playing(client, school)) == 2


def test_what_can_never_succeed_gets_a_4xx_stores_nothing_and_reaches_a_person(
    their_portal, placement, admin_user
):
    sound = Placement(placement.schools)
    faults = [
        ({"scope": "grade", "scopeRef": "1年"}, 409, "narrower than a school"),
        ({"scope": "monitor", "targetMonitorIds": [new_id()]}, 409, "narrower than a school"),
        ({"v2SchoolId": (unknown := new_id())}, 409, unknown),
        ({"durationSec": 0}, 400, "durationSec"),
        ({"caption": "a\0"}, 400, "caption"),
        ({"linkUrl": "http://ads.example"}, 400, "https"),
        ({"assetFetchUrl": "http://127.0.0.1:9/a.png"}, 400, "https"),
    ]
    for fault, status, named in faults:
        request = their_portal.request(sound, placement)
        request["ads"][-1] |= fault
        response = their_portal.post(request)
        assert (read_error(response)[0], named in response.json()["detail"]) == (status, True)
        assert named in open_findings()["refused"]
    assert (their_portal.fetches, AdvertiserRecord.objects.exists()) == ([], False)
    assert admin_user.findings.open().count() == 2

    their_portal.deliver(sound, placement)
    assert open_findings() == {}


def test_a_body_that_makes_no_sense_is_refused_and_one_cut_short_is_not(
    their_portal, placement, client
):
    request = their_portal.request(placement)
    assert read_error(their_portal.post(b"{")) == (400, "invalid_json")
    for body in (
        [],
        request | {"ads": []},
        request | {"ads": request["ads"] * 67},
        request | {"contract": a_contract(startedAt="soon")},
        request | {"advertiser": an_advertiser(companyName=" ")},
        request | {"advertiser": an_advertiser(companyName="\ud800")},
    ):
        assert read_error(their_portal.post(json.dumps(body).encode())) == (400, "invalid_payload")
    assert read_error(own.post(client, "delivery", b"{", CONTENT_LENGTH="x"))[0] == 500


def test_a_wrong_key_reaches_a_person_and_a_missing_setting_loses_nothing(
    their_portal, placement, settings
):
    their_portal.key = "another"
    assert read_error(their_portal.deliver(Placement([new_id()])).response) == (401, "unauthorized")
    assert open_findings() == {}
    assert their_portal.deliver(placement).state == "dead"
    assert list(open_findings()) == ["wrong_key"]

    settings.PARTNER_API_KEYS = []
    item = their_portal.deliver(placement)
    settings.PARTNER_API_KEYS = ["another"]
    their_portal.run()
    assert item.statuses == [500, 200]


def test_a_full_database_or_a_busy_lock_is_retried_and_nothing_is_half_stored(
    their_portal, placement, monkeypatch
):
    monkeypatch.setattr(deliveries, "LOCK_WAIT", "50ms")
    with side_effect("receiver_ad", "RAISE SQLSTATE '53100'", at_commit=True):
        item = their_portal.deliver(placement)
    with uncommitted(lambda: deliveries.lock_for_portal([])):
        their_portal.run()
    assert not AdvertiserRecord.objects.exists()
    assert list(open_findings()) == ["held_up"]
    their_portal.run()
    assert (item.statuses, open_findings()) == ([500, 500, 200], {})


def slow_request(portal, placement):
    """One that has arrived, and has copied its file. Call the result to let it finish."""
    request = wire.Request.model_validate(portal.request(placement))
    arrival, copies = next_arrival(), copy_files(request.ads)
    return lambda: storing.store(request, copies, arrival=arrival)


def test_a_slow_request_never_overwrites_the_one_that_overtook_it(their_portal, placement, client):
    school = placement.schools[0]
    same = slow_request(their_portal, placement)
    their_portal.deliver(placement)
    assert same() == 3

    placement.file = picture((1, 2, 3))
    their_portal.deliver(placement)
    with pytest.raises(wire.NotStoredError, match="later request"):
        same()
    assert file_played(client, school) == placement.file

    other = Placement([school], advertiser=placement.advertiser)
    their_portal.deliver(other)
    while_active = slow_request(their_portal, other)
    placement.advertiser["status"] = "paused"
    their_portal.deliver(placement)
    while_active()
    assert playing(client, school) == []


def test_a_placement_belongs_to_the_protocol_that_first_delivered_it(their_portal, placement):
    schools = placement.schools
    their_portal.deliver(placement)
    items = [
        own.make_item(schools, placement=placement.id, revision=1),
        own.make_takedown(schools, placement=placement.id, revision=2**50),
    ]
    assert own.outcomes(*items) == ["rule_broken"] * 2

    with uncommitted(lambda: own.deliver(own.make_item(schools))):
        racing = in_background(lambda: their_portal.deliver(Placement(schools, id=own.PLACEMENT)))
        wait_until_blocked()
    assert read_error(racing.result().response) == (409, "conflict")

    pausing = an_advertiser(portalCompanyId=own.COMPANY, status="paused")
    taking = a_contract(portalContractId=own.CONTRACT)
    for other in (Placement(schools, advertiser=pausing), Placement(schools, contract=taking)):
        assert their_portal.deliver(other).statuses == [409]
    ledger = own.read_ledger()
    assert ledger["total"]["count"] == 3
    assert {row["advertiserStatus"] for row in ledger["rows"]} == {"active"}


def test_a_back_office_on_the_same_host_sees_no_extra_ad(their_portal, placement):
    their_portal.deliver(placement)
    played(placement.id, placement.schools[0], datetime.now(UTC).date().isoformat(), 5)
    runs = [reconcile(subject, repair=True) for subject in ("ads", "plays", "received")]
    assert [run.status for run in runs] == ["clean", "clean", "partial"]
    assert Ad.objects.count() == 3
