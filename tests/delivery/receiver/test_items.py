"""What becomes of each item in a batch."""

from functools import reduce
from operator import getitem

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from delivery.receiver.models import Ad, AdvertiserRecord, ContractRecord, PlacementRecord
from tests.helpers.wire import (
    APRIL,
    MAY,
    contract_schools,
    deliver,
    make_batch,
    make_item,
    make_takedown,
    new_id,
    outcomes,
    post,
    read_ledger,
    shown_at,
)

pytestmark = pytest.mark.django_db

MISSING = object()


def with_value(item, path, value):
    *parents, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    parent = reduce(getitem, parents, item)
    if value is MISSING:
        del parent[last]
    else:
        parent[last] = value
    return item


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("placement_id", "seven"),
        *[("revision", value) for value in (0, -1, 2**53, 10**200, 1.5, "1", True, None, MISSING)],
        ("removed_school_ids", ["seven"]),
        ("delivery", MISSING),
        ("delivery.ads", []),
        ("delivery.advertiser.version", 0),
        ("delivery.advertiser.status", "closed"),
        ("delivery.advertiser.companyName", "社" * 201),
        ("delivery.advertiser.industry", "a\x00b"),
        ("delivery.contract.monthlyFeeJpy", -1),
        ("delivery.contract.monthlyFeeJpy", float("nan")),
        ("delivery.contract.startedAt", "2027-04-01T00:00:00"),
        ("delivery.contract.targetV2SchoolIds", None),
        ("delivery.ads.0.portalPlacementId", "6f1d0c52-83b7-4e0a-9a55-2c7be1d4f903"),
        ("delivery.ads.0.scope", "class"),
        ("delivery.ads.0.mediaType", "html"),
        ("delivery.ads.0.assetFetchUrl", "ftp://ads.example/sample.png"),
        ("delivery.ads.0.assetFetchUrl", "https://"),
        ("delivery.ads.0.linkUrl", "javascript:void(0)"),
        ("delivery.ads.0.durationSec", 0),
        ("delivery.ads.0.durationSec", 301),
        ("delivery.ads.0.displayOrder", -1),
        ("delivery.ads.0.displayOrder", 32768),
        ("delivery.ads.0.startsAt", 1806505200),
        ("delivery.ads.0.startsAt", "0001-01-01T00:00:00+09:00"),
        ("delivery.ads.0.endsAt", "9999-12-31T23:59:59-12:00"),
        ("delivery.ads.0.title", "題" * 61),
        ("delivery.ads.0.title", "\ud83d"),
        ("delivery.ads.0.caption", "\x00"),
    ],
    ids=lambda value: "missing" if value is MISSING else ascii(value)[:32],
)
def test_an_invalid_item_names_its_field_and_spares_its_neighbour(schools, path, value):
    neighbour = new_id()
    bad, good = deliver(
        with_value(make_item(schools), path, value), make_item(schools, placement=neighbour)
    )
    assert (bad["status"], bad["reason"], bad["retryable"]) == ("rejected", "invalid_item", False)
    assert path in bad["detail"]
    assert good["status"] == "accepted"
    assert (shown_at(), shown_at(neighbour)) == ([], schools)


@pytest.mark.parametrize(
    "ad",
    [
        {"durationSec": 1, "displayOrder": 0, "title": "", "caption": None},
        {"durationSec": 300, "displayOrder": 32767, "title": "𠮷" * 60, "mediaType": "video"},
        {"caption": "'\"\\ %s {} \\u0000", "linkUrl": "http://見本.example/採用?a=1&b=%20"},
        {"startsAt": "1900-01-01T00:00:00+09:00", "endsAt": "9999-12-31T23:59:59.999999+09:00"},
    ],
)
def test_values_at_their_limits_come_back_as_they_were_sent(schools, ad):
    item = make_item(schools[:1], revision=2**53 - 1, ad=ad)
    assert outcomes(item) == ["accepted"]
    [row] = read_ledger()["rows"]
    assert (row["revision"], [row["ad"]]) == (2**53 - 1, item["delivery"]["ads"])


def test_unknown_fields_are_ignored_at_every_level(client, schools):
    extra = {"addedLater": {"any": ["thing"]}}
    item = make_item(schools, advertiser=extra, contract=extra, ad=extra) | extra
    assert post(client, "deliveries", make_batch(item) | extra).json()["accepted"] == 1


@pytest.mark.parametrize("item_id", ["", "項目", "a\x00b", "\ud83d", "x" * 10_000], ids=len)
def test_any_string_is_an_item_id(schools, item_id):
    assert outcomes(make_item(schools) | {"item_id": item_id}) == ["accepted"]


def test_items_that_cannot_be_told_apart_are_all_rejected(client, schools):
    twins = [make_item(schools, placement=new_id()) | {"item_id": "twin"} for _ in range(2)]
    response = post(client, "deliveries", make_batch(*twins, None, 7, {"item_id": 7}))
    assert response.status_code == 200
    assert [result["reason"] for result in response.json()["results"]] == ["invalid_item"] * 5
    assert not Ad.objects.exists()


@pytest.mark.parametrize("field", ["ads.1.v2SchoolId", "contract.targetV2SchoolIds.1"])
def test_an_unknown_school_is_named_and_nothing_of_the_item_is_kept(schools, field):
    stranger = new_id()
    [result] = deliver(with_value(make_item(schools), f"delivery.{field}", stranger))
    assert (result["reason"], result["retryable"]) == ("unknown_school", False)
    assert stranger in result["detail"]
    for model in (Ad, PlacementRecord, ContractRecord, AdvertiserRecord):
        assert not model.objects.exists()


@pytest.mark.parametrize(
    ("parts", "field"),
    [({"ad": {"endsAt": APRIL}}, "endsAt"), ({"contract": {"endedAt": APRIL}}, "endedAt")],
)
def test_an_empty_period_breaks_a_rule(schools, parts, field):
    [result] = deliver(make_item(schools, **parts))
    assert result["reason"] == "rule_broken"
    assert field in result["detail"]


def test_a_rejected_revision_can_be_corrected_and_sent_again(schools):
    assert outcomes(make_item([*schools, new_id()])) == ["unknown_school"]
    assert outcomes(make_item(schools)) == ["accepted"]


def test_three_schools_give_three_rows_however_often_they_are_sent(schools):
    sent = [outcomes(make_item(schools, revision=revision)) for revision in (1, 1, 2, 3)]
    assert sent == [["accepted"], ["duplicate"], ["accepted"], ["accepted"]]
    assert shown_at() == schools


def test_a_later_revision_rewrites_every_field_of_the_ad(schools):
    deliver(make_item(schools))
    change = {
        "mediaType": "video",
        "assetFetchUrl": "https://ads.example/new.mp4",
        "durationSec": 15,
        "displayOrder": 9,
        "startsAt": "2027-04-10T00:00:00+09:00",
        "endsAt": MAY,
        "title": None,
        "caption": "新しい説明",
        "linkUrl": "https://ads.example/",
    }
    item = make_item(schools, revision=2, ad=change)
    deliver(item)
    assert [row["ad"] for row in read_ledger()["rows"]] == item["delivery"]["ads"]


def test_an_item_that_comes_up_short_is_rejected_and_deletes_nothing(schools):
    first, second, third = schools
    deliver(make_item(schools))
    before = read_ledger()
    short = make_item([first], revision=2, removed=[second], ad={"title": "新"})
    [result] = deliver(short)
    assert (result["reason"], result["retryable"]) == ("incomplete_targets", False)
    assert third in result["detail"]
    assert second not in result["detail"]
    assert outcomes(make_takedown([first, second], revision=3)) == ["incomplete_targets"]
    assert read_ledger() == before


def test_a_school_that_is_named_as_removed_loses_this_ad_alone(schools):
    other = new_id()
    deliver(make_item(schools), make_item(schools, placement=other))
    [result] = deliver(make_item(schools[:2], revision=2, removed=schools[2:]))
    assert result["ads"] == 2
    assert (shown_at(), shown_at(other)) == (schools[:2], schools)


def test_a_removed_school_may_be_unknown_not_shown_or_also_in_ads(schools):
    deliver(make_item(schools[:1]))
    assert outcomes(make_item(schools[:1], revision=2, removed=[*schools, new_id()])) == [
        "accepted"
    ]
    assert shown_at() == schools[:1]


@pytest.mark.parametrize("was_shown", [True, False])
def test_a_late_item_cannot_undo_a_takedown(schools, was_shown):
    if was_shown:
        deliver(make_item(schools))
    [takedown] = deliver(make_takedown(schools, revision=5))
    [late] = deliver(make_item(schools, revision=4))
    assert (takedown["status"], takedown["ads"]) == ("accepted", 0)
    assert (late["status"], late["revision"]) == ("duplicate", 5)
    assert shown_at() == []
    assert outcomes(make_item(schools, revision=6)) == ["accepted"]
    assert read_ledger()["total"]["count"] == 3


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1), (2, 3, 1), (1, 3, 2)])
def test_the_highest_revision_of_a_placement_in_a_batch_wins(schools, order):
    deliver(*[make_item([schools[n - 1]], revision=n, removed=schools) for n in order])
    [row] = read_ledger()["rows"]
    assert (row["revision"], row["ad"]["v2SchoolId"]) == (3, schools[2])


def test_a_placement_can_go_up_and_come_down_in_one_batch(schools):
    assert outcomes(make_item(schools), make_takedown(schools, revision=2)) == ["accepted"] * 2
    assert (shown_at(), contract_schools()) == ([], schools)


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_a_late_item_does_not_rewind_its_advertiser_or_contract(schools, in_one_batch):
    newer = make_item(
        schools,
        advertiser={"version": 2, "status": "paused"},
        contract={"version": 2, "monthlyFeeJpy": 50000},
    )
    late = make_item(schools, placement=new_id())
    results = outcomes(newer, late) if in_one_batch else outcomes(newer) + outcomes(late)
    assert results == ["accepted"] * 2
    assert [row["advertiserStatus"] for row in read_ledger()["rows"]] == ["paused"] * 6
    assert ContractRecord.objects.get().monthly_fee == 50000


def test_a_new_revision_restores_what_the_receiver_lost(schools):
    deliver(make_item(schools))
    Ad.objects.filter(school=schools[0]).delete()
    AdvertiserRecord.objects.update(status="paused")
    deliver(make_item(schools, revision=2))
    assert shown_at() == schools
    assert AdvertiserRecord.objects.get().status == "active"


def test_the_number_of_queries_does_not_grow_with_the_batch(schools):
    def queries_for(size):
        items = []
        for _ in range(size):
            parts = {
                "advertiser": {"portalCompanyId": new_id()},
                "contract": {"portalContractId": new_id()},
            }
            items += [
                make_item(schools[:2], placement=new_id(), removed=schools[2:], **parts),
                make_takedown(schools, placement=new_id(), revision=1),
                make_item([new_id()], placement=new_id()),
                make_item(schools * 2, placement=new_id()),
                make_item(schools, placement=new_id(), ad={"endsAt": APRIL}),
            ]
        with CaptureQueriesContext(connection) as queries:
            assert outcomes(*items).count("accepted") == 2 * size
        return len(queries)

    assert queries_for(1) == queries_for(60)
