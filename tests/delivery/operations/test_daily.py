from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models.functions import Now
from django.utils import timezone

from billing.models import Issuer
from delivery.models import Attempt, DailyRun, Finding, Heartbeat, OutboxItem, Run
from delivery.operations.daily_steps import prune_attempts
from delivery.publishing.results import WRONG_AD_COUNT
from delivery.publishing.revisions import publish_fees_in_force
from delivery.receiver.models import Ad
from portal.models import Contract
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import command, drain, shown_at, states_of
from tests.helpers.factories import PlacementFactory, UserFactory
from tests.helpers.monitoring_faults import failing
from tests.helpers.pages import url_of

pytestmark = pytest.mark.django_db(transaction=True)


def days_ago(days):
    return timezone.localdate() - timedelta(days=days)


def daily(*arguments):
    status, report = command("daily", *arguments)
    return status, {step["name"]: step for step in report["steps"]}


def house_ad(*, ends_on):
    return PlacementFactory(
        contract__starts_on=days_ago(30), contract__ends_on=ends_on, contract__monthly_yen=0
    )


def overdue_invoice():
    invoice = issued_invoice(issued_on=days_ago(40), due_on=days_ago(20))
    Issuer.objects.update(bank_known_through=days_ago(1))
    return invoice


def test_one_run_catches_up_missed_days_and_a_second_repeats_nothing(smtp):
    over, last_day = house_ad(ends_on=days_ago(5)), house_ad(ends_on=days_ago(0))
    overdue_invoice()
    drain()

    status, steps = daily()
    assert status == 0, steps
    assert (steps["end_expired"]["count"], steps["reminders"]["count"]) == (2, 1)
    assert (len(shown_at(over)), len(shown_at(last_day))) == (0, 1)
    assert Contract.objects.get(status="ended") == over.contract
    assert set(Run.objects.values_list("subject", "status")) >= {("ads", "clean")}
    assert not OutboxItem.objects.unfinished().exists(), "The reminder went out in the same run"
    assert not Heartbeat.objects.exists()

    items = OutboxItem.objects.count()
    assert daily()[0] == 0
    assert OutboxItem.objects.count() == items


@pytest.mark.parametrize("fault", ["broken_step", "step_that_loses_the_database", "misspelt"])
def test_a_failed_step_stops_no_other_and_is_alerted(settings, slack, admin_client, fault):
    placement = house_ad(ends_on=None)
    working = settings.DAILY_STEPS
    settings.DAILY_STEPS = {"faulty": f"tests.helpers.monitoring_faults.{fault}"} | working

    status, steps = daily()
    assert (status, [name for name in steps if steps[name]["status"] != "ok"]) == (1, ["faulty"])
    assert states_of(placement) == ["sent"]
    assert ["“faulty” failed" in text for text in slack.texts] == [True]
    assert "faulty" in admin_client.get(url_of(DailyRun.objects.get())).text

    settings.DAILY_STEPS = working
    daily()
    assert "Cleared" in slack.texts[1]


def lost_ad():
    UserFactory(is_superuser=True, email="owner@example.com")
    placement = house_ad(ends_on=None)
    drain()
    Ad.objects.all().delete()
    return placement


def test_a_repair_is_delivered_and_proved_in_the_same_run_and_calls_nobody(smtp, slack):
    placement = lost_ad()

    status, steps = daily("--repair")

    assert (status, len(shown_at(placement))) == (0, 1), steps
    runs = Run.objects.filter(subject="ads").order_by("pk")
    assert [run.status for run in runs] == ["findings", "clean"]
    assert (Finding.objects.get().state, smtp.messages, slack.texts) == ("closed", [], [])


def test_two_at_once_send_one_digest_one_reminder_and_one_alert(smtp, slack):
    placement = lost_ad()
    invoice = overdue_invoice()
    drain()
    smtp.messages.clear()

    def run(_number):
        try:
            return daily()
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(run, range(2)))

    assert [status for status, _steps in results] == [3, 3], results
    assert (Finding.objects.get().kind, shown_at(placement)) == ("missing", set())
    digests = [mail for mail in smtp.messages if mail["To"] == "owner@example.com"]
    [reminder] = [mail for mail in smtp.messages if mail not in digests]
    assert [placement.code in mail.get_content() for mail in digests] == [True]
    assert invoice.number in reminder["Subject"]
    assert sum("open findings" in text for text in slack.texts) == 1


def test_daily_reports_a_dead_worker_but_not_its_own_lateness(slack):
    DailyRun.objects.create(finished_at=Now() - timedelta(days=3))
    Heartbeat.objects.create(host="sample", seen_at=Now() - timedelta(hours=1))
    daily()
    assert ["No worker is running" in text for text in slack.texts] == [True]
    assert failing().keys() == {"worker_silent_seconds"}


def test_a_fee_is_published_once_when_its_day_has_come(partner):
    contract = house_ad(ends_on=None).contract
    contract.fees.create(starts_on=days_ago(2), monthly_yen=45_000)
    contract.fees.create(starts_on=days_ago(-9), monthly_yen=60_000)
    drain()
    assert publish_fees_in_force(today=days_ago(0)) == 0, "It was entered after its day"

    # As if it had been entered a week ago.
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")
        cursor.execute("UPDATE portal_contract SET version = version - 7 * 86400e6")
    assert [publish_fees_in_force(today=days_ago(days)) for days in (3, 0, 0)] == [0, 1, 0]
    assert drain().sent == 1
    assert partner.items[-1]["delivery"]["contract"]["monthlyFeeJpy"] == 45_000


@pytest.mark.django_db
def test_pruning_keeps_every_item_and_the_attempts_that_are_still_read():
    def tried(state, *, days, reason=""):
        item = OutboxItem.objects.create(
            kind="ad", key=f"{state}{days}{reason}", state=state, finished_at=Now() - days * day
        )
        return item.attempts.create(result="failed", reason=reason)

    day = timedelta(days=1)
    tried("sent", days=91), tried("superseded", days=91)
    kept = [
        tried("sent", days=89),
        tried("dead", days=400),
        tried("discarded", days=400),
        tried("superseded", days=400, reason=WRONG_AD_COUNT),
    ]
    assert prune_attempts(now=timezone.now()) == 2
    assert (list(Attempt.objects.all()), OutboxItem.objects.count()) == (kept, 6)
