import pytest
from django.db.models.functions import Now

from delivery.models import Alert, AlertRecipient, Destination, OutboxItem
from delivery.operations.alerts import REVIEW_SECONDS, Housekeeping, review_alerts
from delivery.outbox.replay import discard
from tests.helpers.concurrency import run_together
from tests.helpers.delivering import command, drain, let_time_pass
from tests.helpers.factories import PlacementFactory
from tests.helpers.monitoring_faults import dead_mail, failing
from tests.helpers.pages import submit, url_of
from tests.helpers.partner import Reply
from tests.helpers.slack import SLACK_SECRET
from tests.helpers.smtp import body_of

pytestmark = pytest.mark.django_db


def tell():
    review_alerts()
    drain()


def test_a_cause_is_told_once_however_many_items_and_once_when_it_clears(smtp, slack, recipient):
    items = [dead_mail("a"), dead_mail("b")]
    tell()
    items.append(dead_mail("c"))
    tell()
    (mail,) = smtp.messages
    assert mail["To"] == recipient.email
    assert mail["Subject"].endswith("no usable mail address to send it to. (2)")
    assert "Enter or correct the address" in body_of(mail)
    assert "cause=no_address" in body_of(mail)

    discard([item.pk for item in items], by=None, reason="Sample")
    tell()
    tell()
    dead_mail("d")
    tell()
    for texts in ([each["Subject"] for each in smtp.messages], slack.texts):
        assert ["Cleared" in text for text in texts] == [False, True, False]


@pytest.mark.django_db(transaction=True)
def test_an_outage_is_one_alert_even_with_an_old_backlog(partner, slack):
    PlacementFactory.create_batch(2)
    partner.script = lambda batch: Reply(503)
    command("process_outbox")
    OutboxItem.objects.filter(kind="ad").update(due_at="2020-01-01T00:00Z")
    command("process_outbox")
    assert ["is paused" in text for text in slack.texts] == [True]

    partner.behave()
    let_time_pass()
    command("process_outbox")
    assert ["Cleared" in text for text in slack.texts] == [False, True]


@pytest.mark.django_db(transaction=True)
def test_reviews_at_once_queue_one_message(recipient):
    dead_mail("a")
    run_together(review_alerts, review_alerts, review_alerts)
    assert Alert.objects.filter(check_name="dead_items").count() == 1
    alert = Alert.objects.get(check_name="dead_items")
    assert OutboxItem.objects.filter(key__startswith=f"{alert.pk}.").count() == 1


def test_someone_added_later_hears_of_what_is_still_wrong(smtp, admin_client):
    dead_mail("a")
    tell()
    for address in ("late@example.com", "LATE@example.com"):
        page = submit(admin_client, url_of(AlertRecipient, "add"), email=address)
    AlertRecipient.objects.create(email="away@example.com", is_active=False)
    tell()

    assert "already a recipient" in page.text
    assert [mail["To"] for mail in smtp.messages] == ["late@example.com"]
    assert "late@example.com" in admin_client.get(url_of(Alert.objects.get())).text


@pytest.mark.django_db(transaction=True)
def test_a_check_that_breaks_clears_nothing(slack, settings):
    dead_mail("a")
    tell()
    settings.STATUS_CHECKS = ["tests.helpers.monitoring_faults.dead_items"]
    tell()
    assert "could not be made" in slack.texts[1]
    assert Alert.objects.filter(cleared_at=None).count() == len(slack.texts) == 2


@pytest.mark.parametrize(
    "answer", [(404, f"no_service at {SLACK_SECRET}"), (200, "<html>Sign in</html>"), (429, "")]
)
def test_alerts_wait_for_a_broken_slack_and_status_says_so(slack, answer):
    slack.answer = answer
    dead_mail("a")
    tell()
    assert failing()["undelivered_alerts"] == 1
    assert SLACK_SECRET not in Destination.objects.get(name="slack").detail

    slack.answer = None
    let_time_pass()
    drain()
    assert len(slack.texts) == 1
    assert "undelivered_alerts" not in failing()


def test_mail_tells_of_slack_being_down(slack, smtp, recipient):
    slack.answer = (410, "channel_is_archived")
    dead_mail("a")
    tell()
    tell()
    assert len(smtp.with_subject("Slack is paused")) == 1


def test_a_short_request_to_slow_down_wakes_nobody(slack):
    Destination.objects.create(name="signage", paused_at=Now(), probe_at=Now(), reason="http_429")
    assert review_alerts() == 0
    Destination.objects.update(paused_at="2020-01-01T00:00Z")
    assert review_alerts() == 1


def test_text_cannot_mention_a_slack_channel(slack):
    OutboxItem.objects.create(kind="<!channel>", key="a", state="dead")
    tell()
    assert slack.texts[0].startswith("[Keiji] &lt;!channel&gt;")


def test_a_running_worker_reviews_the_alerts_every_minute(slack):
    dead_mail("a")
    housekeeping = Housekeeping()
    housekeeping.tick()
    assert not Alert.objects.exists()
    housekeeping._review_at -= REVIEW_SECONDS
    housekeeping.tick()
    assert Alert.objects.get().check_name == "dead_items"
