"""A host with RECEIVE_ONLY is quiet about a back office, and still watches what it has."""

from datetime import datetime

import pytest

from delivery.models import AlertRecipient, Heartbeat
from delivery.operations.checks import run_checks
from delivery.receiver.models import Screen
from portal.models import Calendar
from tests.helpers.delivering import command
from tests.helpers.factories import PlacementFactory
from tests.helpers.monitoring_faults import failing
from tests.released.environment import settings_changed_by


@pytest.fixture(autouse=True)
def _receive_only(settings):
    changed = settings_changed_by("RECEIVE_ONLY", "1")
    for name in changed:
        setattr(settings, name, changed[name])


def test_a_host_that_is_set_up_has_nothing_to_say(their_portal, placement, admin_client, smtp):
    assert "Import the schools under their ids" in admin_client.get("/admin/").text
    their_portal.deliver(placement)
    Screen.objects.update(last_seen_at=datetime.now().astimezone())
    AlertRecipient.objects.create(email="on-call@example.com")
    Heartbeat.objects.create(host="sample", seen_at=datetime.now().astimezone())

    status, daily = command("daily")
    assert status == 0
    assert "reconcile_received" in (steps := [step["name"] for step in daily["steps"]])
    assert not {"reconcile_ads", "reminders", "reconcile_payments"} & set(steps)
    assert failing().keys() <= {"disk_free_megabytes"}
    checks = {each["name"] for each in command("status")[1]["checks"]}
    assert {"silent_screens", "open_findings", "backup_age_seconds"} <= checks
    assert not {"overdue_invoices", "waiting_bookings"} & checks

    for path in ("/admin/", "/admin/pages/", "/admin/delivery/run/"):
        page = admin_client.get(path).text
        assert "/admin/receiver/screen/" in page
        assert not any(each in page for each in ("/billing/", "portal/placement", "latest-ads"))
    assert "見本の広告" in admin_client.get("/admin/search/?q=見本の広告", follow=True).text


def test_a_silent_screen_is_shown_and_alerts_after_a_whole_school_day(
    their_portal, placement, time_machine
):
    def concerns(moment):
        time_machine.move_to(datetime.fromisoformat(f"2027-{moment}+09:00").timestamp())
        [result] = run_checks(lambda check: check.name == "silent_screens")
        return [(each.count, each.alerts) for each in result.concerns]

    concerns("05-14T16:00")  # A Friday.
    placement.schools.pop()
    their_portal.deliver(placement)
    Screen.objects.update(last_seen_at="2027-05-14T16:00+09:00")
    assert concerns("05-17T09:30") == []
    assert concerns("05-17T12:30") == [(2, False)]
    assert concerns("05-17T15:30") == [(2, True)]

    standard = Calendar.objects.get_or_create(is_standard=True, defaults={"name": "標準"})[0]
    standard.breaks.create(starts_on="2027-05-17", ends_on="2027-05-17")
    assert concerns("05-17T15:30") == []


def test_the_daily_run_objects_if_the_host_does_sell(transactional_db):
    PlacementFactory()
    status, daily = command("daily")
    assert (status, "Unset RECEIVE_ONLY" in str(daily)) == (3, True)
