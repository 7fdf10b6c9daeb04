"""A server that hangs or drips is given up on, and holds up no takedown meanwhile."""

from contextlib import ExitStack, contextmanager, nullcontext
from datetime import timedelta
from threading import Event

import pytest
from django.db import transaction
from django.db.models.functions import Now

from billing.stripe import sdk
from delivery.mail import smtp
from delivery.mail.sending import queue_mail
from delivery.models import Destination, OutboxItem
from delivery.outbox import destinations, lanes
from delivery.outbox.enqueue import enqueue
from delivery.outbox.outcomes import RequestFailedError
from delivery.outbox.worker import Worker, watch
from delivery.publishing.handler import AdHandler
from portal.outside import DeadlineError, deadline
from portal.project.environment import mail_server
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.concurrency import PATIENCE_SECONDS, in_background, wait_until
from tests.helpers.delivering import drain, edit, shown_at
from tests.helpers.factories import PlacementFactory
from tests.helpers.neighbours import HTTP, SMTP, never_finishing, store_files_at
from tests.helpers.partner import HANG_UP, receive
from tests.helpers.smtp import SmtpServer


def to_mail(server, settings):
    settings.MAIL_SERVER = mail_server(f"smtp://127.0.0.1:{server.port}")
    queue_mail(key="sample", to="to@example.com", subject="Sample", body="Sample")


def to_slack(server, settings):
    settings.SLACK_WEBHOOK_URL = f"{server.url}/sample-webhook-secret"
    enqueue(kind="alert_slack", key="0.raised.0", payload={"text": "Sample"})


def to_storage(server, settings):
    store_files_at(server.url, settings)
    issued_invoice()


def to_signage(server, settings):
    settings.SIGNAGE_URL, settings.SIGNAGE_KEY = server.url, "sample-key"
    PlacementFactory()


NEIGHBOURS = {
    "mail": (to_mail, SMTP),
    "slack": (to_slack, HTTP),
    "storage": (to_storage, HTTP[:-4]),
}


@contextmanager
def watching():
    with Worker() as worker:
        running = in_background(lambda: watch(worker, between_batches=lambda: None))
        try:
            yield
        finally:
            worker.stop()
            running.result(PATIENCE_SECONDS)


@pytest.mark.parametrize("drip", [True, False], ids=["drips", "hangs"])
@pytest.mark.parametrize("name", [*NEIGHBOURS, "signage"])
def test_a_call_is_given_up_within_its_lease_and_is_not_the_items_fault(
    transactional_db, settings, name, drip
):
    settings.OUTBOX_LEASE_SECONDS = 1 if name == "storage" else 0.4
    queue, start = NEIGHBOURS.get(name, (to_signage, HTTP))
    with never_finishing(start, drip=drip) as server:
        with transaction.atomic():
            queue(server, settings)
        drain()

    paused = destinations.paused().get()
    assert (paused.name, "within" in paused.detail) == (name, True)
    assert set(OutboxItem.objects.values_list("state", "attempts_used")) == {("pending", 0)}


def test_a_dripping_stripe_is_given_up_on(settings, monkeypatch):
    monkeypatch.setattr(sdk, "TIMEOUT_SECONDS", 0.3)
    with never_finishing(HTTP) as server:
        settings.STRIPE_API_BASE, settings.STRIPE_SECRET_KEY = server.url, "sk_test_sample"
        with pytest.raises(RequestFailedError) as raised:
            sdk.fetch_session("cs_sample")
    assert raised.value.reason == "timeout"


def test_a_deadline_inside_another_ends_with_it(settings):
    with never_finishing(SMTP) as server, deadline(0.2):
        settings.MAIL_SERVER = mail_server(f"smtp://127.0.0.1:{server.port}")
        with pytest.raises(RequestFailedError) as raised:
            smtp.probe(sender="from@example.com")
    assert isinstance(raised.value.__cause__, DeadlineError)


def test_a_call_without_a_deadline_is_noticed(settings, monkeypatch, calls_without_deadline):
    monkeypatch.setattr(smtp, "deadline", nullcontext)
    with SmtpServer() as server:
        settings.MAIL_SERVER = mail_server(server.url)
        smtp.probe(sender="from@example.com")
    assert "delivery/mail/smtp.py" in calls_without_deadline.pop()


@pytest.mark.parametrize("watch_mode", [True, False], ids=["watching", "draining"])
@pytest.mark.parametrize("name", NEIGHBOURS)
def test_a_takedown_arrives_while_a_neighbour_hangs(transactional_db, settings, name, watch_mode):
    placement = PlacementFactory()
    drain()
    queue, start = NEIGHBOURS[name]
    with never_finishing(start) as server, ExitStack() as stack:
        with transaction.atomic():
            queue(server, settings)
        if watch_mode:
            stack.enter_context(watching())
        else:
            stack.callback(in_background(drain).result, PATIENCE_SECONDS)
        stack.callback(server.hang_up)
        wait_until(server.called.is_set)

        edit(placement, creative=None)
        wait_until(lambda: not shown_at(placement))

        assert OutboxItem.objects.exclude(kind="ad").filter(state="sending").exists()


def test_a_takedown_passes_a_batch_that_the_receiver_is_slow_with(partner):
    slow, urgent = PlacementFactory.create_batch(2)
    drain()
    stuck, go_on = Event(), Event()

    def script(batch):
        if batch["items"][0]["placement_id"] == str(slow.pk):
            stuck.set()
            go_on.wait(PATIENCE_SECONDS)
        return receive(batch)

    partner.script = script
    edit(slow, seconds=9)
    with watching():
        wait_until(stuck.is_set)
        edit(urgent, creative=None)
        wait_until(lambda: not shown_at(urgent))
        assert OutboxItem.objects.filter(key=slow.pk, state="sending").exists()
        go_on.set()


def test_a_takedown_does_not_wait_for_the_next_probe_after_an_outage(partner, monkeypatch):
    monkeypatch.setattr(lanes, "HURRIED_PROBE_SECONDS", 0)
    placement = PlacementFactory()
    drain()
    partner.script = lambda batch: HANG_UP
    edit(placement, creative=None)
    drain()
    Destination.objects.filter(name="signage").update(probe_at=Now() + timedelta(minutes=15))
    partner.behave()

    with watching():
        wait_until(lambda: not shown_at(placement))

    assert not destinations.paused().exists()


def test_a_backlog_sent_in_two_lanes_arrives_once(partner, monkeypatch):
    monkeypatch.setattr(AdHandler, "batch_size", 2)
    placements = PlacementFactory.create_batch(9)

    assert drain().sent == len(partner.items) == 9
    assert all(shown_at(each) for each in placements)
