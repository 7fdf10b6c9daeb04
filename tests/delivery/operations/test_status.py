from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.db.models.functions import Now
from prometheus_client.parser import text_string_to_metric_families

from delivery.models import DailyRun, Finding, Heartbeat, OutboxItem, Run
from delivery.operations.alerts import beat
from delivery.operations.checks import run_checks
from tests.helpers.delivering import command
from tests.helpers.factories import PlacementFactory, SchoolFactory
from tests.helpers.monitoring_faults import dead_mail, failing

pytestmark = pytest.mark.django_db

KEY = {"Authorization": "Bearer sample-key"}


@pytest.fixture
def well(slack, settings):
    settings.METRICS_KEYS = ["older-key", "sample-key"]
    beat()
    DailyRun.objects.create(finished_at=Now())


def ago(**span):
    return Now() - timedelta(**span)


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics", headers=KEY).text)
    return {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}


def test_a_new_installation_says_what_is_not_set_up():
    assert failing().keys() == {"worker_silent_seconds", "daily_age_seconds", "nobody_to_alert"}


def test_recipients_are_nobody_until_mail_can_go(recipient):
    assert "nobody_to_alert" in failing()


def test_all_is_well(well, admin_client):
    assert command("status")[0] == 0
    assert "All clear" in admin_client.get("/admin/").text
    assert admin_client.get("/health/checks", headers=KEY).status_code == 200


FAULTS = {
    "dead_items": lambda: dead_mail("a"),
    "oldest_due_seconds": lambda: OutboxItem.objects.create(
        kind="ad", key=uuid4(), due_at=ago(minutes=16)
    ),
    "waiting_for_settings": lambda: OutboxItem.objects.create(kind="mail", due_at=ago(days=1)),
    "worker_silent_seconds": lambda: Heartbeat.objects.update(seen_at=ago(minutes=6)),
    "daily_age_seconds": lambda: DailyRun.objects.update(finished_at=ago(hours=27)),
    "open_findings": lambda: Finding.objects.create(subject="ads", kind="sample", key="a"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_command_the_home_page_and_the_endpoints_agree(well, admin_client, name):
    FAULTS[name]()
    status, report = command("status")
    assert (status, [each["name"] for each in report["checks"] if not each["ok"]]) == (3, [name])

    (concern,) = [concern for result in run_checks() for concern in result.concerns]
    assert str(concern.cause.summary) in admin_client.get("/admin/").text
    assert admin_client.get(concern.url).status_code == 200

    values = metrics(admin_client)
    assert values["keiji_check_ok", name] == 0
    assert values[(f"keiji_{name}",)] >= 1
    assert admin_client.get("/health/checks", headers=KEY).status_code == 503
    assert admin_client.get("/health").status_code == 200


def test_a_failed_reconciliation_shows_until_one_succeeds(well):
    Run.objects.create(subject="ads", status="failed", error="A page came short.")
    assert failing() == {"failed_reconciliations": 1}
    Run.objects.create(subject="ads", status="clean")
    assert failing() == {}


def test_office_work_does_not_trip_an_uptime_monitor(well, client):
    PlacementFactory(primary_school=SchoolFactory(signage_id=None))
    assert failing() == {"waiting_bookings": 1}
    assert client.get("/health/checks", headers=KEY).status_code == 200


def test_a_broken_check_is_no_zero_and_hides_no_other(well, settings, client):
    settings.STATUS_CHECKS = [
        "tests.helpers.monitoring_faults.dead_items",
        settings.STATUS_CHECKS[0],
    ]
    status, report = command("status")
    assert (status, [each["ok"] for each in report["checks"]]) == (1, [False, True])
    assert ("keiji_dead_items",) not in metrics(client)


@pytest.mark.parametrize("url", ["/metrics", "/health/checks"])
@pytest.mark.parametrize("keys", [[], ["sample-key"]])
def test_details_need_a_key(admin_client, settings, url, keys):
    settings.METRICS_KEYS = keys
    for header in ["", "Bearer ", "Bearer wrong", "Bearer é", "Basic sample-key"]:
        assert admin_client.get(url, headers={"Authorization": header}).status_code == 401


@pytest.mark.django_db(transaction=True)
def test_health_fails_without_the_database(client):
    connection.ensure_connection()
    connection.connection.close()
    answer = client.get("/health")
    connection.close()
    assert (answer.status_code, answer.json()) == (503, {"status": "unavailable"})
