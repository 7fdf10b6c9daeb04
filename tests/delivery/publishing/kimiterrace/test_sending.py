"""What is sent to the kimiterrace platform, and what its answers are taken to mean."""

from contextlib import closing

import pytest
from django.utils import timezone

from delivery.models import Destination, OutboxItem, PlatformAd
from delivery.outbox import leases
from delivery.outbox.replay import replay
from delivery.publishing.kimiterrace.handler import PlatformAdHandler
from delivery.publishing.kimiterrace.requests import TAKEN_DOWN
from delivery.publishing.standing import late_removals
from portal import review
from portal.booking import rebooking
from portal.models import Veto
from tests.helpers.delivering import drain, edit, items_of
from tests.helpers.factories import (
    ContractFactory,
    CreativeFactory,
    PlacementFactory,
    placement_on_loop,
)
from tests.helpers.kimiterrace import catch_up, ids, linked_schools, standings
from tests.helpers.stand_in_rules import Reply


@pytest.fixture
def schools(platform):
    return linked_schools(platform)


@pytest.fixture
def placement(schools):
    placement = placement_on_loop(schools)
    drain()
    return placement


def veto(placement, school):
    with rebooking():
        Veto.objects.create(placement=placement, school=school, reason="見本")


def refusing_to_put_up(platform, status, word):
    refusal = Reply(status, {"error": word})
    platform.around = lambda body, store: refusal if body["contract"] else store()


def test_each_placement_goes_in_a_request_of_its_own_and_no_title_is_shown(platform, schools):
    plain = placement_on_loop(schools, creative__title="社内用：値引き交渉中")
    captioned = placement_on_loop(
        schools[:2], creative__caption="採用のご案内", creative__link_url="https://example.com/"
    )

    assert drain().sent == 2

    assert sorted(len(request["ads"]) for request in platform.requests) == [2, 3]
    playing = platform.playing(schools[0].signage_id)
    assert {key: (ad.caption, ad.link, ad.seconds) for key, ad in playing.items()} == {
        str(plain.pk): (None, None, 7),
        str(captioned.pk): ("採用のご案内", "https://example.com/", 7),
    }
    assert standings(plain) == {"at_receiver"}


def test_a_name_too_long_as_javascript_counts_is_cut_and_holds_nothing_up(platform, schools):
    placement_on_loop(schools, contract__advertiser__name="𠮷" * 150)
    assert drain().sent == 1
    assert platform.requests[0]["advertiser"]["companyName"] == "𠮷" * 100


@pytest.mark.parametrize(
    "take_down",
    [
        lambda placement: edit(placement, status="cancelled"),
        lambda placement: edit(placement.contract.advertiser, status="paused"),
        lambda placement: review.revoke([placement.creative], by=None, reason="見本"),
    ],
    ids=["cancelled", "paused", "revoked"],
)
def test_a_takedown_moves_the_ad_to_the_paused_advertiser_with_a_blank(
    platform, schools, placement, take_down, client
):
    other = PlacementFactory(primary_school=schools[0])
    take_down(placement)
    assert late_removals(today=timezone.localdate())
    drain()

    assert set(platform.playing(schools[0].signage_id)) == {str(other.pk)}
    held = [ad for key, ad in platform.ads.items() if key[0] == str(placement.pk)]
    assert {(ad.company_id, ad.file) for ad in held} == {
        (str(TAKEN_DOWN), b"https://127.0.0.1:9/media/blank.png")
    }
    assert not late_removals(today=timezone.localdate())
    assert client.get("/media/blank.png").content.startswith(b"\x89PNG")


def test_an_advertiser_who_is_resumed_gets_the_ad_back(platform, schools, placement):
    for status, playing in (("paused", set()), ("active", ids(*schools))):
        edit(placement.contract.advertiser, status=status)
        drain()
        assert platform.schools_playing(placement.pk) == playing
    assert standings(placement) == {"at_receiver"}


def test_a_veto_takes_it_off_that_school_and_the_last_one_takes_it_down(
    platform, schools, placement
):
    while schools:
        veto(placement, schools.pop())
        drain()
        assert platform.schools_playing(placement.pk) == ids(*schools)


def test_an_unknown_school_is_named_and_the_ad_stays_as_it_was(platform, schools, placement):
    platform.remove_school(schools[2].signage_id)
    edit(placement, seconds=20)

    assert drain().dead == 1

    item = items_of(placement).last()
    assert item.reason == "unknown_school"
    assert [str(school.signage_id) in item.detail for school in schools] == [False, False, True]
    assert [ad.seconds for ad in platform.ads.values()] == [7, 7]


def test_a_veto_gets_past_an_unknown_school(platform, schools, placement):
    platform.remove_school(schools[2].signage_id)
    veto(placement, schools[1])

    assert drain().dead == 1
    assert platform.schools_playing(placement.pk) == ids(schools[0])
    assert not late_removals(today=timezone.localdate())


def test_a_takedown_gets_past_an_unknown_school(platform, schools, placement):
    platform.remove_school(schools[0].signage_id)
    edit(placement, status="cancelled")
    assert drain().sent == 1
    assert platform.schools_playing(placement.pk) == set()


def test_another_placements_unknown_school_does_not_stop_this_one(platform, schools):
    contract = ContractFactory()
    PlacementFactory(contract=contract, primary_school=schools[0])
    drain()
    platform.remove_school(schools[0].signage_id)
    placement = PlacementFactory(contract=contract, primary_school=schools[1])
    assert drain().sent == 1
    assert platform.schools_playing(placement.pk) == ids(schools[1])


def test_a_veto_that_is_stored_but_not_yet_recorded_is_no_reason_for_a_takedown(
    platform, schools, placement
):
    veto(placement, schools[2])
    edit(placement, seconds=9)
    with closing(PlatformAdHandler()) as slow:
        settled = list(slow.send(leases.claim(slow, worker="slow")))
        refusing_to_put_up(platform, 400, "asset_rejected")
        drain()
        leases.record(slow, settled)
    catch_up()

    assert platform.schools_playing(placement.pk) == ids(*schools[:2])
    assert PlatformAd.objects.get().busy_until is None


def test_a_veto_is_honoured_when_the_rest_is_refused_and_a_replay_brings_the_rest_back(
    platform, schools, placement
):
    refusing_to_put_up(platform, 400, "asset_rejected")
    veto(placement, schools[2])

    assert drain().dead == 1
    assert platform.schools_playing(placement.pk) == set()
    item = items_of(placement).last()
    assert (item.reason, "down at all its schools" in item.detail) == ("asset_rejected", True)
    assert standings(placement) == {"stopped", "withdrawn"}

    platform.around = lambda body, store: store()
    replay([item.pk], by=None)
    drain()
    assert platform.schools_playing(placement.pk) == ids(*schools[:2])


def test_a_passing_failure_takes_the_whole_ad_down_only_when_it_comes_again(
    platform, schools, placement
):
    refusing_to_put_up(platform, 502, "asset_unavailable")
    veto(placement, schools[2])
    drain()
    assert platform.schools_playing(placement.pk) == ids(*schools)
    catch_up()
    assert platform.schools_playing(placement.pk) == set()
    catch_up()
    item = items_of(placement).last()
    assert (item.state, "down at all its schools" in item.detail) == ("failed", True)
    assert standings(placement) == {"stopped", "withdrawn"}


def test_a_refused_edit_that_removes_nothing_leaves_the_ad_up(platform, schools, placement):
    refusing_to_put_up(platform, 400, "invalid_payload")
    edit(placement, seconds=20)
    assert drain().dead == 1
    assert platform.schools_playing(placement.pk) == ids(*schools)


def test_a_creative_from_before_the_move_that_is_beyond_the_limits_is_not_sent(platform, schools):
    placement = placement_on_loop(schools)
    advertiser = placement.contract.advertiser
    old = CreativeFactory(advertiser=advertiser, link_url="http://example.com/", byte_size=2**26)
    edit(placement, creative=old)

    drain()

    item = OutboxItem.objects.dead().last()
    assert (item.reason, platform.requests) == ("over_limit", [])
    assert "https://" in item.detail
    assert "50 MB" in item.detail


@pytest.mark.parametrize(
    ("wrong", "reason"), [("SIGNAGE_KEY", "http_401"), ("SIGNAGE_URL", "http_404")]
)
def test_a_wrong_key_or_address_pauses_and_stops_no_item(
    platform, schools, settings, wrong, reason
):
    setattr(settings, wrong, getattr(settings, wrong) + "/other")
    placement = placement_on_loop(schools)
    drain()
    assert Destination.objects.get(name="signage").reason == reason
    assert items_of(placement).get().attempts_used == 0
