"""A browser too old for the player says so, and nobody is sent to check the network."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from billing.plays.underdelivery.findings import observe_screens
from delivery.publishing.transport import open_transport
from delivery.receiver.models import Screen
from delivery.schools.screens import note_screens
from tests.helpers.delivering import edit
from tests.helpers.factories import SchoolFactory
from tests.helpers.monitoring_faults import failing
from tests.helpers.pages import url_of
from tests.helpers.screens import poll
from tests.helpers.watching import screen_at, until

WEDNESDAY = "2026-05-13T13:00:00+09:00"


@pytest.fixture
def school(db, time_machine):
    time_machine.move_to(WEDNESDAY)
    return SchoolFactory()


@pytest.fixture
def screen(school):
    """Put up a week ago, and never heard from."""
    screen = screen_at(school)
    edit(screen, created_at=timezone.now() - timedelta(days=7))
    return screen


def say_too_old(client, screen):
    return client.post(f"/screen/{screen.token}/too-old").status_code


def about_screens():
    return failing().keys() & {"old_browsers", "silent_screens"}


def test_it_says_so_on_the_screen_in_both_languages_and_tells_the_server(page):
    screen = screen_at(SchoolFactory())
    page.add_init_script("CSS.supports = () => false")
    page.goto(f"/screen/{screen.token}/")

    for words in ("browser is too old", "Chromium 79 or later", "ブラウザーが古い"):
        expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_text("cannot be reached")).to_be_hidden()
    until(page, Screen.objects.filter(too_old_at__isnull=False, last_seen_at=None).exists)


def test_the_admin_names_the_browser_until_a_player_is_heard(school, screen, client, admin_client):
    assert about_screens() == {"silent_screens"}
    assert say_too_old(client, screen) == 204

    assert about_screens() == {"old_browsers"}
    home = admin_client.get("/admin/").text
    assert f"too old to play ads, at {school.name}" in home
    assert "power and the network" not in home
    for url in (url_of(screen), url_of(school)):
        assert "update the device" in admin_client.get(url).text
    for record, query in ((screen, {"state": "too_old"}), (school, {"needs": "browsers"})):
        listed = admin_client.get(url_of(type(record)), query).context["cl"].result_list
        assert list(listed) == [record]

    poll(client, screen)
    assert about_screens() == set()
    assert "too old" not in admin_client.get(url_of(screen)).text


def test_trying_a_working_screens_address_elsewhere_is_no_alarm(screen, client, time_machine):
    poll(client, screen)
    say_too_old(client, screen)
    assert about_screens() == set()

    time_machine.shift(timedelta(minutes=16))  # It was replaced by the old one after all.
    say_too_old(client, screen)
    assert about_screens() == {"old_browsers"}


def test_a_revoked_screen_is_nobodys_concern(screen, client):
    say_too_old(client, screen)
    edit(screen, revoked_at=timezone.now())

    assert say_too_old(client, screen) == 410
    assert about_screens() == set()


def test_a_finding_tells_it_from_a_silent_screen_at_the_same_school(school, screen, client):
    edit(screen_at(school), name="Stairs", created_at=timezone.now() - timedelta(days=7))
    say_too_old(client, screen)

    with open_transport() as transport:
        found = observe_screens(transport.read_screens(), today=timezone.localdate())

    named = {each.kind: each.values["screen"] for each in found}
    assert named == {"old_browser": screen.name, "silent_screen": "Stairs"}


def test_it_is_learnt_from_a_receiver_on_another_host(partner, screen, client):
    note_screens(today=timezone.localdate())
    say_too_old(client, screen)
    note_screens(today=timezone.localdate())

    assert about_screens() == {"old_browsers"}
