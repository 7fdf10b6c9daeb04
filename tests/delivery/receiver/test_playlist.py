from datetime import datetime, timedelta

import pytest
from django.db import connection

from delivery.receiver.models import Screen
from tests.helpers.screens import NOON, add_screen, poll, post, tally
from tests.helpers.wire import MAY, PLACEMENT, deliver, make_item, make_takedown, new_id


def titles(response):
    return [ad["title"] for ad in response.json()["ads"]]


def test_a_playlist_has_its_own_schools_current_and_coming_ads_in_order(client, screen, schools):
    ads = [
        {"title": "coming", "displayOrder": 2, "startsAt": MAY},
        {"title": "first", "displayOrder": 0},
        {"title": "ended", "endsAt": NOON.isoformat()},
        {"title": "far off", "startsAt": "2027-09-01T00:00:00+09:00"},
    ]
    deliver(*(make_item(schools[:1], placement=new_id(), ad=ad) for ad in ads))

    response = poll(client, screen)

    assert titles(response) == ["first", "見本の広告", "coming"]
    assert datetime.fromisoformat(response.json()["now"]) == NOON
    assert titles(poll(client, add_screen(schools[1]))) == []


def test_pausing_an_advertiser_by_another_placement_empties_the_playlist(client, screen, schools):
    etag = poll(client, screen)["ETag"]
    paused = {"status": "paused", "version": 2}
    deliver(make_item(schools[1:], placement=new_id(), advertiser=paused))

    assert titles(poll(client, screen, etag)) == []


def test_a_takedown_changes_only_that_schools_playlist(client, screen, schools):
    deliver(make_item(schools[1:], placement=new_id()))
    screens = [screen, add_screen(schools[1])]
    etags = [poll(client, each)["ETag"] for each in screens]
    deliver(make_takedown(schools[:1], placement=PLACEMENT, revision=2))

    answers = [poll(client, each, etag) for each, etag in zip(screens, etags, strict=True)]

    assert [answer.status_code for answer in answers] == [200, 304]


@pytest.mark.parametrize(("minutes", "queries", "heard"), [(1, 2, 0), (5, 3, 5)])
def test_an_unchanged_playlist_costs_two_reads_and_a_rare_write(
    client, screen, schools, time_machine, django_assert_num_queries, minutes, queries, heard
):
    deliver(*(make_item(schools, placement=new_id()) for _ in range(10)))
    etag = poll(client, screen)["ETag"]
    time_machine.shift(timedelta(minutes=minutes))

    with django_assert_num_queries(queries):
        response = poll(client, screen, etag)

    assert response.status_code == 304
    assert datetime.fromisoformat(response["Keiji-Time"]) == NOON + timedelta(minutes=minutes)
    assert Screen.objects.get().last_seen_at == NOON + timedelta(minutes=heard)


@pytest.mark.parametrize(
    ("link", "has_code"),
    [("https://ads.example/採用", True), (None, False), ("https://a.example/" + "x" * 4000, False)],
    ids=["link", "none", "too long"],
)
def test_an_ad_has_a_qr_code_where_its_link_fits_one(client, screen, schools, link, has_code):
    deliver(make_item(schools[:1], revision=2, ad={"linkUrl": link}))

    (ad,) = poll(client, screen).json()["ads"]

    assert (ad["qr"] or "").startswith("data:image/svg+xml") == has_code


def test_a_revoked_address_is_told_apart_from_an_unknown_one(client, screen):
    Screen.objects.update(revoked_at=NOON)

    assert poll(client, screen).status_code == 410
    assert post(client, screen, {"counts": [tally()]}).status_code == 410
    assert poll(client, Screen()).status_code == 404


def test_a_failed_read_is_never_an_empty_playlist(client, screen):
    connection.check_constraints()
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE receiver_ad RENAME TO gone")

    response = poll(client, screen)

    assert (response.status_code, response["Content-Type"]) == (503, "application/problem+json")
