"""The platform has no periods and no revisions, so Keiji keeps both time and order."""

from datetime import date, timedelta
from threading import Event

import pytest
import time_machine
from django.db.models.functions import Now
from django.utils import timezone

from delivery.models import Confirmation, OutboxItem, PlatformAd
from delivery.operations.daily import Day
from delivery.operations.daily_steps import send_again
from delivery.outbox.replay import discard
from delivery.outbox.worker import Worker
from delivery.protocol import start_of
from delivery.publishing.standing import late_removals
from portal.booking import rebooking
from tests.helpers.concurrency import in_background
from tests.helpers.delivering import drain, edit, items_of, shown_at
from tests.helpers.factories import placement_on_loop
from tests.helpers.kimiterrace import catch_up, ids, linked_schools, standings
from tests.helpers.stand_in_rules import HANG_UP

FIRST, LAST = date(2040, 4, 1), date(2040, 4, 30)
DAY, SECOND = timedelta(days=1), timedelta(seconds=1)


@pytest.fixture
def schools(platform):
    return linked_schools(platform)


def timers(kind="ad_midnight"):
    return list(OutboxItem.objects.in_flight().filter(kind=kind).values_list("due_at", flat=True))


def at(moment):
    return time_machine.travel(moment, tick=False)


def test_an_ad_goes_up_and_comes_down_at_its_midnights(platform, schools, admin_client):
    placement = placement_on_loop(schools, starts_on=FIRST, ends_on=LAST)
    drain()
    assert (platform.requests, standings(placement)) == ([], {"starts_later"})
    assert timers() == [start_of(FIRST)]
    page = admin_client.get(f"/admin/portal/placement/{placement.pk}/change/").text
    assert "Nothing has been sent yet" in page

    with at(start_of(FIRST) - SECOND):  # The database's clock is ahead.
        catch_up()
    assert platform.requests == []

    with at(start_of(FIRST)):
        assert standings(placement) == {"on_its_way"}
        catch_up()
        assert standings(placement) == {"at_receiver"}
    assert platform.schools_playing(placement.pk) == ids(*schools)

    with at(start_of(LAST + DAY) - SECOND):
        catch_up()
    assert platform.schools_playing(placement.pk) == ids(*schools)

    with at(start_of(LAST + DAY)):
        assert standings(placement) == {"still_shown"}
        catch_up()
        assert standings(placement) == {"period_over"}
    assert (platform.schools_playing(placement.pk), timers()) == (set(), [])


def test_a_changed_period_moves_the_one_timer(platform, schools):
    placement = placement_on_loop(schools, ends_on=LAST)
    for change, due in (
        ({"seconds": 9}, [start_of(LAST + DAY)]),
        ({"ends_on": FIRST}, [start_of(FIRST + DAY)]),
        ({"ends_on": None}, []),
        ({"starts_on": FIRST}, [start_of(FIRST)]),
    ):
        edit(placement, **change)
        drain()
        assert timers() == due
    assert platform.schools_playing(placement.pk) == set()


def test_an_end_that_the_platform_is_away_for_is_said_to_be_still_on_screens(platform, schools):
    placement = placement_on_loop(schools, ends_on=LAST)
    drain()
    platform.around = platform.around_read = lambda *request: HANG_UP
    edit(placement, seconds=9)
    drain()
    with at(start_of(LAST + DAY)):
        catch_up()
        assert [each.placement for each in late_removals(today=LAST + DAY)] == [placement]


@pytest.mark.parametrize("paused", [False, True])
def test_an_ad_that_a_restore_has_forgotten_putting_up_still_comes_down(platform, schools, paused):
    placement = placement_on_loop(schools)
    drain()
    PlatformAd.objects.all().delete()
    Confirmation.objects.all().delete()
    if paused:
        edit(placement.contract.advertiser, status="paused")
    else:
        edit(placement, status="cancelled")
    drain()
    assert platform.schools_playing(placement.pk) == set()


def test_a_second_request_waits_for_the_answer_to_the_first(platform, schools):
    placement = placement_on_loop(schools)
    arrived, answer = Event(), Event()

    def slowly(body, store):
        arrived.set()
        assert answer.wait(30)
        return store()

    platform.around = slowly
    first = in_background(drain)
    assert arrived.wait(30)
    edit(placement, status="cancelled")
    with Worker() as second:
        second.send_now(kind="ad", keys=[str(placement.pk)])
    assert (len(platform.requests), items_of(placement).last().attempts_used) == (1, 0)

    answer.set()
    first.result()
    catch_up()
    assert (platform.schools_playing(placement.pk), platform.overlaps) == (set(), set())


def test_a_request_that_lands_after_the_takedown_is_followed_by_another(platform, schools):
    placement = placement_on_loop(schools)
    late = []
    platform.around = lambda body, store: store() if late else late.append(store) or HANG_UP
    drain()
    edit(placement, status="cancelled")
    drain()

    for waited in (timedelta(minutes=1), timedelta(minutes=10)):
        late[0]()
        assert platform.schools_playing(placement.pk) == ids(*schools)
        assert timers("ad_follow_up") == [PlatformAd.objects.get().unanswered_at + waited]
        PlatformAd.objects.update(unanswered_at=Now() - waited)
        catch_up()
        assert platform.schools_playing(placement.pk) == set()
    assert not OutboxItem.objects.unfinished().exists()


def test_the_request_of_a_worker_that_died_is_waited_for_and_then_followed(platform, schools):
    placement = placement_on_loop(schools)
    PlatformAd.objects.create(pk=placement.pk, busy_until=timezone.now() + DAY)
    drain()
    assert platform.requests == []

    PlatformAd.objects.update(busy_until=Now())
    catch_up()
    assert (len(platform.requests), len(timers("ad_follow_up"))) == (1, 1)


def test_everything_is_sent_again_daily_which_mends_what_the_platform_lost(platform, schools):
    kept, cancelled = placement_on_loop(schools), placement_on_loop(schools)
    placement_on_loop(schools, starts_on=FIRST)
    drain()
    restored = {key: ad for key, ad in platform.ads.items() if key[0] == str(cancelled.pk)}
    edit(cancelled, status="cancelled")
    drain()
    platform.ads = restored
    Confirmation.objects.update(confirmed_at=Now() - DAY)
    today = Day(today=timezone.localdate())

    assert [send_again(today).count, send_again(today).count] == [2, 0]
    drain()

    assert set(platform.playing(schools[0].signage_id)) == {str(kept.pk)}
    assert send_again(today).count == 0


def test_a_start_that_was_discarded_is_set_again_by_the_daily_run(platform, schools):
    placement_on_loop(schools, starts_on=FIRST)
    drain()
    discard(OutboxItem.objects.in_flight().values_list("pk", flat=True), by=None, reason="整理")
    assert send_again(Day(today=timezone.localdate())).count == 1
    drain()
    assert timers() == [start_of(FIRST)]


def test_an_ad_whose_first_answer_was_lost_is_said_to_be_still_on_screens(platform, schools):
    placement = placement_on_loop(schools)
    platform.around = lambda body, store: (body["contract"] and store(), HANG_UP)[1]
    drain()
    edit(placement, status="cancelled")
    drain()
    assert platform.schools_playing(placement.pk) == ids(*schools)
    assert [each.placement for each in late_removals(today=timezone.localdate())] == [placement]


def test_what_the_last_receiver_confirmed_counts_for_nothing(platform, settings):
    settings.SIGNAGE_PROTOCOL, settings.SIGNAGE_URL = "keiji", ""
    placement = placement_on_loop(2)
    drain()
    settings.SIGNAGE_PROTOCOL, settings.SIGNAGE_URL = "kimiterrace", platform.url
    assert standings(placement) == {"missing"}

    with rebooking():
        edit(placement.primary_school, signage_id=platform.add_school("見本高校"))
    assert drain().dead == 1
    assert late_removals(today=timezone.localdate()) == []


def test_an_ad_that_was_kept_back_reaches_the_next_receiver_on_its_first_day(platform, settings):
    placement = placement_on_loop(2, starts_on=FIRST)
    drain()
    settings.SIGNAGE_PROTOCOL, settings.SIGNAGE_URL = "keiji", ""
    with at(start_of(FIRST)):
        catch_up()
    assert len(shown_at(placement)) == 2
