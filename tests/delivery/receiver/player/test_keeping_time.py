"""What airs, and the day that each play lands on, whatever the device's clock does."""

import json
from datetime import timedelta

import pytest
from django.conf import settings

from delivery.protocol import start_of
from delivery.receiver.models import Ad, Screen, Site
from tests.helpers.delivering import drain
from tests.helpers.simulated_time import simulated
from tests.helpers.watching import booked, from_store, today, wait_until_kept

EVE, MORROW = str(today()), str(today(1))
MIDNIGHT = start_of(today(1))


@pytest.fixture
def ads(transactional_db, settings, live_server):
    """One that ends at midnight, one that then starts, and one that starts two days later."""
    settings.BASE_URL = live_server.url
    ending = booked(seconds=15)
    coming, later = (booked(seconds=15, primary_school=ending.primary_school) for _ in range(2))
    drain()
    Ad.objects.filter(portal_placement=ending.pk).update(ends_at=MIDNIGHT)
    Ad.objects.filter(portal_placement=coming.pk).update(starts_at=MIDNIGHT)
    Ad.objects.filter(portal_placement=later.pk).update(starts_at=MIDNIGHT + timedelta(days=2))
    return [str(each.pk) for each in (ending, coming, later)]


@pytest.fixture
def device(page, ads):
    """A portrait screen, 100 seconds before midnight."""
    page.set_viewport_size({"width": 360, "height": 640})
    screen = Screen.objects.create(school=Site.objects.get(), name="Stairs")
    with simulated(page, screen, start=MIDNIGHT - timedelta(seconds=100)) as device:
        wait_until_kept(page, files=1)
        yield device


def test_correcting_the_clock_either_way_changes_neither_what_airs_nor_the_days(device, ads):
    for is_offline in (False, True):
        device.page.context.set_offline(is_offline)
        for days in (3, -3, -3, 3):
            device.move_its_clock(days=days)
            device.run(seconds=26)
    device.finish()

    assert device.aired() == set(ads[:2])
    expected = {(EVE, ads[0]): 6, (MORROW, ads[1]): 7}
    assert device.counted() == device.witnessed() == expected


def test_a_device_that_wakes_offline_plays_the_ads_of_the_day_it_wakes_on(device, ads):
    device.run(seconds=20)
    device.page.context.set_offline(True)
    device.hide()
    device.stand_still(days=3)
    device.hide(False)
    device.run(seconds=35)
    device.finish()

    assert device.counted() == device.witnessed()
    assert sorted(placement for _day, placement in device.counted()) == sorted(ads)


def test_a_clock_put_right_in_the_devices_settings_is_not_taken_for_a_sleep(device, ads):
    device.page.context.set_offline(True)
    device.move_its_clock(days=-3)
    device.hide()
    device.move_its_clock(days=3)
    device.hide(False)
    device.run(seconds=20)

    assert device.aired() == {ads[0]}


def test_a_restart_offline_goes_by_how_wrong_the_clock_was_and_never_goes_back(device, ads):
    device.page.context.set_offline(True)
    device.move_its_clock(days=3)
    device.run(seconds=2)
    device.stand_still(hours=8)
    device.restart()
    device.run(seconds=35)
    for years in (-50, 120):
        device.move_its_clock(days=365 * years)
        device.restart()
        device.run(seconds=35)
    device.finish()

    assert device.aired() == {ads[1]}
    assert device.counted() == device.witnessed() == {(MORROW, ads[1]): 6}


@pytest.mark.parametrize("night", ["off, and its clock reset", "asleep with the page in view"])
def test_plays_after_a_night_that_it_missed_are_dated_once_the_server_answers(device, ads, night):
    device.run(seconds=16)
    device.page.context.set_offline(True)
    device.hide()
    if night.startswith("off"):
        device.stand_still(hours=8)
        device.move_its_clock(days=-4000)
        device.restart()
    else:
        device.page.evaluate("simulation.hide(false)")
        device.stand_still(hours=8)
    device.run(seconds=35)
    device.finish()

    expected = {(EVE, ads[0]): 1, (MORROW, ads[0]): 2}
    assert device.counted() == device.witnessed() == expected


def test_slides_that_were_shown_or_failed_are_freed(device, ads, page):
    def nodes():
        tools = page.context.new_cdp_session(page)
        tools.send("HeapProfiler.collectGarbage")
        return tools.send("Memory.getDOMCounters")["nodes"]

    broken = {"starts_at": MIDNIGHT, "asset_fetch_url": f"{settings.BASE_URL}/media/gone.png"}
    Ad.objects.filter(portal_placement=ads[2]).update(**broken)
    device.run(seconds=118)
    before = nodes()
    device.run(minutes=4)
    assert nodes() - before < 10  # Readings vary by a few. Sixteen kept slides would add 160.


def test_counts_that_the_first_release_left_on_the_disk_are_sent_and_added_to(device, ads):
    device.hide()
    tally = {"tally_id": "1-2", "placement_id": ads[0], "day": EVE}
    tallies = {f"{EVE} {ads[0]}": tally | {"plays": 40, "seconds": 600, "sent": 0}}
    left = {"tallies": tallies, "failures": {}, "last": {"from": 1, "until": 2}}
    from_store(device.page, f"state.put('counts', {json.dumps(left)})")
    device.restart()
    device.run(seconds=20)
    device.finish()

    assert device.counted() == {(EVE, ads[0]): 41}
