from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from delivery.receiver.models import UnplayableFile
from tests.helpers.screens import add_screen, counted, failure, post, send, tally
from tests.helpers.wire import deliver, make_item, make_takedown, new_id


def test_totals_that_are_repeated_or_late_are_counted_once(client, screen):
    answers = [send(client, screen, tally(plays)) for plays in (10, 10, 25, 12)]

    assert answers == [["accepted"], ["duplicate"], ["accepted"], ["duplicate"]]
    assert counted() == [(25, 175)]


def test_tallies_add_up_within_an_ad_screen_and_day(client, screen, schools):
    send(client, screen, tally(1), tally(2, tally_id="b"), tally(4, day="2027-04-09"))
    send(client, add_screen(schools[0]), tally(8))

    assert counted() == [(4, 28), (3, 21), (8, 56)]


def test_batches_at_once_lose_nothing_and_double_nothing(transactional_db, screen):
    def from_a_tab(number):
        try:
            send(Client(), screen, tally(1, tally_id=str(number // 2)))
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(from_a_tab, range(16)))

    assert counted() == [(8, 56)]


def test_counts_outlive_the_ad_and_may_arrive_after_its_takedown(client, screen, schools):
    send(client, screen, tally(1, day="2027-04-09"))
    deliver(make_takedown(schools[:1], revision=2))

    assert send(client, screen, tally(2)) == ["accepted"]
    assert counted() == [(1, 7), (2, 14)]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (tally(day="2027-04-11"), "future_day"),
        (tally(day="2020-04-10"), "too_old"),
        (tally(20_000), "impossible_seconds"),
        (tally(2**40), "impossible_seconds"),
        (tally(1, seconds=301), "impossible_seconds"),
        (tally(10, seconds=9), "impossible_seconds"),
        (tally(placement_id="00000000-0000-0000-0000-000000000009"), "unknown_ad"),
        (tally(-1), "invalid"),
        (tally(day=0), "invalid"),
        (tally(tally_id="a\x00"), "invalid"),
        (None, "invalid"),
    ],
)
def test_an_impossible_count_is_rejected_alone(client, screen, caplog, bad, reason):
    assert send(client, screen, bad, tally(3, tally_id="b")) == [reason, "accepted"]
    assert counted() == [(3, 21)]
    assert reason in caplog.text


def test_a_screens_ads_share_the_seconds_of_one_day(client, screen, schools):
    other = new_id()
    deliver(make_item(schools[:1], placement=other))
    send(client, screen, tally(10_000, seconds=86_393))

    answers = send(client, screen, tally(2, placement_id=other), tally(1, placement_id=other))

    assert answers == ["impossible_seconds", "accepted"]


def test_a_screen_cannot_speak_for_another_schools_ad(client, screen, schools):
    answers = send(client, add_screen(schools[1]), tally(), failures=[failure()])

    assert answers == ["unknown_ad", "unknown_ad"]
    assert counted() == []


@pytest.mark.parametrize(
    ("body", "status"),
    [("{", 400), ("[" * 10**5, 400), ({}, 422), ({"counts": [0] * 501}, 422), (" " * 2**21, 413)],
    ids=["cut short", "nested", "no counts", "too many", "too big"],
)
def test_a_body_that_is_no_batch_is_refused_whole(client, screen, body, status):
    assert post(client, screen, body).status_code == status


def test_a_malformed_failure_costs_no_count(client, screen):
    bad = [failure(detail="\ud800"), failure(detail="\x00"), failure(url="https://a/\ud800")]

    assert send(client, screen, tally(), failures=bad) == ["accepted"] + ["invalid"] * 3


def test_a_failure_stands_until_the_ad_plays_again(client, screen):
    send(client, screen, tally(1), failures=[failure(), failure()])
    send(client, screen, tally(1))
    assert UnplayableFile.objects.current().get().detail == "MEDIA_ERR_DECODE"

    send(client, screen, tally(2))

    assert not UnplayableFile.objects.exists()


def test_a_failure_ends_when_the_file_is_replaced(client, screen, schools):
    send(client, screen, failures=[failure()])
    deliver(make_item(schools[:1], revision=2, ad={"assetFetchUrl": "https://ads.example/2.png"}))

    assert not UnplayableFile.objects.current().exists()
