"""A screen needs attention within hours of falling silent on a school day, and never else."""

from datetime import datetime

import pytest
from django.urls import reverse
from django.utils import timezone

from delivery.receiver.models import Screen
from delivery.schools.screens import note_screens
from portal.booking import rebooking
from portal.models import School
from tests.helpers.delivering import edit
from tests.helpers.factories import SchoolFactory
from tests.helpers.monitoring_faults import failing
from tests.helpers.pages import url_of


def at(text):
    """1 May 2026 is a Friday, and Golden Week then lasts through the 6th."""
    return datetime.fromisoformat(f"2026-{text}+09:00")


def heard_at(text):
    school = SchoolFactory()
    times = {"created_at": at("04-01 09:00"), "last_seen_at": at(text)}
    Screen.objects.create(school_id=school.signage_id, name="昇降口", **times)
    return school


@pytest.mark.parametrize(
    ("heard", "now", "is_silent"),
    [
        ("05-01 17:00", "05-06 14:00", False),
        ("05-01 17:00", "05-07 11:59", False),
        ("05-01 17:00", "05-07 12:01", True),
        ("05-01 17:00", "05-08 03:00", True),
        ("05-07 10:00", "05-07 13:01", True),
        ("05-07 12:30", "05-07 23:00", False),
    ],
)
def test_only_school_hours_count(db, time_machine, heard, now, is_silent):
    heard_at(heard)
    time_machine.move_to(at(now))
    assert ("silent_screens" in failing()) == is_silent


def test_home_names_the_school_and_its_page_the_screen(db, time_machine, role_client):
    time_machine.move_to(at("05-07 13:00"))
    school, _sound, left = heard_at("05-01 17:00"), heard_at("05-07 12:59"), heard_at("04-10 17:00")
    with rebooking():
        edit(left, agreement_ends_on="2026-04-30")
    client = role_client("sales")

    assert f"during school hours, at {school.name}<" in client.get(reverse("admin:index")).text
    assert list(client.get(url_of(School), {"needs": "screens"}).context["cl"].result_list) == [
        school
    ]
    assert "Silent during school hours" in client.get(url_of(school)).text


def test_a_remote_screen_is_judged_as_of_the_last_reading(partner, time_machine):
    heard_at("05-01 17:00")
    time_machine.move_to(at("05-07 08:00"))
    note_screens(today=timezone.localdate())
    time_machine.move_to(at("05-07 13:00"))
    assert "silent_screens" not in failing()

    note_screens(today=timezone.localdate())
    assert "silent_screens" in failing()
    Screen.objects.update(revoked_at=timezone.now())
    note_screens(today=timezone.localdate())
    assert "silent_screens" not in failing()
