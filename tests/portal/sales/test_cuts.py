from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from portal.models import Creative, Placement
from portal.sales.cuts import cut_warning, cuts_of_creatives, placements_cut
from portal.sales.offers import doubts_about
from tests.helpers.factories import CreativeFactory, PlacementFactory
from tests.helpers.pages import choose, confirm, messages_of, submit, url_of
from tests.helpers.sample_media import upload, video
from tests.helpers.team_sheets import load

pytestmark = pytest.mark.django_db
CUT = "“Film” lasts 30 seconds, so a 7-second slot cuts it off."
FILM = {"title": "Film", "media_type": "video", "duration_ms": 30_000}


def film_for(placement, **fields):
    return CreativeFactory(advertiser=placement.contract.advertiser, **FILM | fields)


def showing_film(**fields):
    placement = PlacementFactory(**fields)
    Placement.objects.filter(pk=placement.pk).update(creative=film_for(placement))
    return Placement.objects.get(pk=placement.pk)


@pytest.mark.parametrize(
    ("media_type", "duration_ms", "words"),
    [
        ("image", None, ""),
        ("video", 15_040, ""),
        ("video", 15_600, "lasts 15.6 seconds"),
        ("image", 20_000, "lasts 20 seconds"),
        ("video", None, "is not known"),
    ],
)
def test_only_what_may_outlast_its_slot_is_warned_of(media_type, duration_ms, words):
    warning = cut_warning(Creative(media_type=media_type, duration_ms=duration_ms), seconds=15)
    assert words in warning
    assert bool(warning) == bool(words)


def test_every_page_on_which_they_meet_says_so(admin_client):
    placement = showing_film()
    showing_film(seconds=300, primary_school__rotation_seconds=300)
    for record in (placement, placement.creative, placement.contract):
        assert CUT in admin_client.get(url_of(record)).text
    assert CUT in messages_of(submit(admin_client, url_of(placement)))
    assert f"{CUT} ({placement.code})" in doubts_about(placement.contract)
    listed = admin_client.get(url_of(Placement), {"length": "cut"})
    assert list(listed.context["cl"].result_list) == [placement]
    assert 'badge-warning">Ad cut off' in listed.text
    assert "Placements that cut their ad off" in admin_client.get(reverse("admin:index")).text


def test_a_placement_that_will_play_no_more_raises_no_alarm(admin_client):
    placement = showing_film(status="cancelled")
    for record in (placement, placement.creative):
        assert CUT not in admin_client.get(url_of(record)).text
    assert not placements_cut(today=timezone.localdate())


def test_a_new_creative_is_held_against_its_advertisers_slots(admin_client):
    placement = PlacementFactory()
    fields = {"advertiser": placement.contract.advertiser_id, "title": "Film"}
    page = submit(
        admin_client, url_of(Creative, "add"), upload=upload(video("thirty.mp4")), **fields
    )
    assert f"{CUT} ({placement.code})" in messages_of(page)
    Creative.objects.filter(title="Film").update(status="submitted")
    assert CUT in admin_client.get(reverse("admin:portal_creative_queue")).text
    assert CUT in choose(admin_client, "approve", [Creative.objects.get(title="Film")]).text


def test_a_creative_in_a_slot_that_fits_is_not_held_against_another_ads():
    placement = showing_film(seconds=30)
    PlacementFactory(contract=placement.contract)
    assert cuts_of_creatives([placement.creative]) == {placement.creative_id: []}


@pytest.mark.parametrize("days_ahead", [0, 3])
def test_a_swap_warns_before_and_after(admin_client, days_ahead):
    placement, today = PlacementFactory(), timezone.localdate()
    film = film_for(placement)
    page = choose(admin_client, "swap_creative", [placement])
    assert "Film (Approved, 30 seconds, cut off at 7 seconds)" in page.text
    page = confirm(admin_client, page, creative=film.pk, day=today + timedelta(days_ahead))
    assert f"{CUT} ({placement.code})" in messages_of(page)
    assert CUT in admin_client.get(url_of(placement)).text
    assert list(placements_cut(today=today)) == [placement]


def test_a_sheet_warns_of_the_cut_that_it_makes():
    placed = showing_film(seconds=30)
    header = ["Code", "Contract", "First day", "Seconds"]
    row = [placed.code, placed.contract.code, placed.starts_on, 7]
    assert [each.cause for each in load("placements", [header, row]).warnings] == [CUT]
