"""A failure that needs a person reaches a check, and leaves it once it has passed."""

import ast
import shutil
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from django.conf import settings as django_settings
from django.db import connection, transaction
from django.utils import timezone

from billing.stripe.undelivered import note_undelivered_events
from delivery.operations.runbook import ADVICE
from portal.admin.creative_form import receive
from portal.db_errors import DATABASE_ERRORS, classify
from portal.media.storage import asset_path
from portal.models import Backup, Category
from tests.conftest import run_keiji
from tests.helpers import screens
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import command
from tests.helpers.factories import CreativeFactory, SchoolFactory
from tests.helpers.monitoring_faults import failing
from tests.helpers.paying import open_session, pay_path
from tests.helpers.refused_writes import side_effect
from tests.helpers.sample_media import image, upload

pytestmark = pytest.mark.django_db

ROOT = Path(__file__).resolve().parents[3]
# For each warning or error that a file logs, the check that tells a person, or why none need.
HEARD_THROUGH = {
    "billing/stripe/pay_page.py": ["refused_checkouts", "dead_items", "dead_items"],
    "billing/stripe/webhook.py": ["undelivered_stripe_events"],
    "delivery/advertisers/creatives_page.py": ["failed_uploads"],
    "delivery/outbox/destinations.py": ["paused_destinations"],
    "delivery/receiver/kimiterrace/files.py": ["open_findings"],
    "delivery/receiver/kimiterrace/storing.py": ["open_findings"],
    "delivery/receiver/screens/counting.py": ["rejected_counts"],
    "delivery/receiver/verdicts.py": ["dead_items", "dead_items"],
    "delivery/reconciliation/ads/reconciler.py": ["failed_reconciliations"],
    "delivery/reconciliation/runs.py": ["failed_reconciliations"],
    "portal/admin/creative_form.py": ["failed_uploads"],
    "portal/db/locks.py": ["daily_age_seconds"],
    "portal/db_errors.py": ["unexpected_errors", "disk_free_megabytes"],
    "portal/project/logs.py": ["worker_silent_seconds"],
    "portal/project/supervisor.py": ["worker_silent_seconds"],
}


def test_every_logged_failure_has_a_check_with_a_runbook_entry():
    loud = {f"logger.{level}" for level in ("warning", "error", "exception", "critical", "log")}
    logged = Counter(
        path.relative_to(ROOT).as_posix()
        for package in ("portal", "delivery", "billing")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in loud
    )
    assert logged == {name: len(checks) for name, checks in HEARD_THROUGH.items()}
    running = {path.rpartition(".")[2] for path in django_settings.STATUS_CHECKS}
    assert set().union(*HEARD_THROUGH.values()) <= running & set(ADVICE)


@pytest.fixture
def monitor(client, settings):
    settings.METRICS_KEYS = ["sample-metrics-key"]

    def not_ok():
        answer = client.get(
            "/health/checks", headers={"Authorization": "Bearer sample-metrics-key"}
        )
        return answer.status_code, {c["name"] for c in answer.json()["checks"] if not c["ok"]}

    return not_ok


def refusal():
    with pytest.raises(DATABASE_ERRORS) as raised, transaction.atomic():
        Category.objects.create(name="見本")
    return classify(raised.value).message


def test_a_full_database_is_named_and_reaches_the_monitor(monitor, time_machine):
    with side_effect("portal_category", "RAISE SQLSTATE '53100'"):
        assert "The disk is full" in refusal()
    status, checks = monitor()
    assert (status, "disk_free_megabytes" in checks) == (503, True)

    time_machine.move_to(timezone.now() + timedelta(minutes=11))
    assert "disk_free_megabytes" not in failing()


@pytest.mark.parametrize(
    ("total", "free", "low"), [(20, 1, True), (20, 3, False), (1000, 4, True), (1000, 50, False)]
)
def test_a_disk_is_reported_before_it_is_full(monkeypatch, total, free, low):
    usage = [gigabytes * 2**30 for gigabytes in (total, total - free, free)]
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert ("disk_free_megabytes" in failing()) == low


def test_a_read_only_database_is_named_is_unhealthy_and_still_feeds_screens(
    transactional_db, monitor, client
):
    screen = screens.add_screen(SchoolFactory().signage_id)
    connection.cursor().execute("SET default_transaction_read_only = on")
    try:
        assert "read-only" in refusal()
        status, checks = monitor()
        assert (status, "read_only_database" in checks) == (503, True)
        assert client.get("/health").json() == {"status": "read_only"}
        assert screens.poll(client, screen).status_code == 200
    finally:
        connection.close()


def test_a_missing_backup_is_reported_once_backups_have_begun(
    transactional_db, tmp_path, settings, time_machine
):
    assert "backup_age_seconds" not in failing()
    assert command("backup", str(tmp_path))[0] == 0
    assert (Backup.objects.count(), "backup_age_seconds" in failing()) == (1, False)

    time_machine.move_to(timezone.now() + timedelta(hours=27))
    assert "backup_age_seconds" in failing()
    settings.BACKUP_LATE_AFTER_HOURS = 0
    assert "backup_age_seconds" not in failing()


def test_a_refused_checkout_is_reported_until_one_opens(
    transactional_db, stripe, client, time_machine
):
    invoice = issued_invoice()
    stripe.faults.append(400)

    assert client.post(pay_path(invoice)).status_code == 503
    time_machine.move_to(timezone.now() + timedelta(days=30))
    assert "refused_checkouts" in failing()

    open_session(invoice)
    assert "refused_checkouts" not in failing()


def test_webhooks_are_judged_by_stripes_own_undelivered_events(
    transactional_db, stripe, client, settings, time_machine
):
    def is_reported():
        note_undelivered_events(today=timezone.localdate())
        return "undelivered_stripe_events" in failing()

    assert client.post("/billing/stripe/webhook", b"{}", "application/json").status_code == 400
    assert not is_reported()

    right, settings.STRIPE_WEBHOOK_SECRETS = settings.STRIPE_WEBHOOK_SECRETS, ["whsec_wrong"]
    event = stripe.pay(open_session(issued_invoice()))
    assert (stripe.deliver(event), is_reported()) == (400, False)
    time_machine.move_to(timezone.now() + timedelta(minutes=6))
    assert is_reported()

    settings.STRIPE_WEBHOOK_SECRETS = right
    stripe.deliver(event)
    assert "undelivered_stripe_events" not in failing()


def test_uploads_that_cannot_be_stored_are_reported_until_one_is(media_root):
    media_root.write_text("A file where the folder should be")
    assert receive(upload(image()))["upload_problem"]
    assert "failed_uploads" in failing()

    media_root.unlink()
    receive(upload(image()))
    assert "failed_uploads" not in failing()


def test_a_file_that_screens_cannot_fetch_is_reported(client):
    with pytest.raises(FileNotFoundError):
        client.get(asset_path(CreativeFactory().file.name)).getvalue()
    assert "unreadable_files" in failing()


def test_refused_counts_are_reported(client):
    screen = screens.add_screen(SchoolFactory().signage_id)
    screens.send(client, screen, screens.tally(day="2099-01-01"))
    assert "rejected_counts" in failing()


def test_a_page_that_fails_unexpectedly_is_reported(transactional_db, client, settings):
    invoice = issued_invoice()
    client.raise_request_exception = False
    settings.TEMPLATES = [
        settings.TEMPLATES[0]
        | {
            "OPTIONS": {
                **settings.TEMPLATES[0]["OPTIONS"],
                "context_processors": ["no_such.processor"],
            }
        }
    ]

    assert client.get(pay_path(invoice)).status_code == 500
    assert "unexpected_errors" in failing()


def test_an_uncaught_error_in_a_command_shows_no_secret(keiji_env):
    secret = "sample-signage-key-0123456789"
    program = "from django.conf import settings; raise RuntimeError(settings.SIGNAGE_KEY)"

    ran = run_keiji("shell", "-c", program, env=keiji_env | {"SIGNAGE_KEY": secret})

    assert (ran.returncode, secret in ran.stderr) == (1, False)
    assert "RuntimeError: [hidden]" in ran.stderr
