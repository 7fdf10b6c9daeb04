"""Requests that fail as a whole."""

import datetime

import pytest
from django.db import transaction
from django.utils import timezone

from delivery.models import Destination, OutboxItem
from delivery.outbox.enqueue import enqueue
from tests.helpers.delivering import command, drain, items_of, let_time_pass, shown_at, states_of
from tests.helpers.factories import PlacementFactory
from tests.helpers.partner import HANG_UP, Reply, answer_with, receive, rejected, rejecting
from tests.helpers.sample_kind import CATEGORY_WRITER


def minutes_until(moment):
    return round((moment - timezone.now()) / datetime.timedelta(minutes=1))


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (HANG_UP, "no_connection"),
        (Reply(503), "http_503"),
        (Reply(401), "http_401"),
        (Reply(302, headers={"Location": "/login"}), "http_302"),
        (Reply(200, b"<html>Please sign in</html>"), "unreadable_answer"),
    ],
)
def test_a_long_outage_kills_nothing_and_the_backlog_drains(partner, settings, reply, reason):
    settings.OUTBOX_RETRY_SECONDS = [60]
    PlacementFactory.create_batch(2)
    partner.script = lambda batch: reply
    partner.other = lambda *request: Reply(200, b"<html>Please sign in</html>")
    for _hour in range(4):
        assert command("process_outbox") == (3, {"sent": 0, "failed": 0, "dead": 0})
        let_time_pass()
    assert set(OutboxItem.objects.values_list("state", "attempts_used")) == {("pending", 0)}
    assert Destination.objects.get(name="signage").reason == reason
    assert len(partner.items) == 2, "After the first failure, only probes go out"

    partner.behave()
    assert command("process_outbox") == (0, {"sent": 2, "failed": 0, "dead": 0})


def test_a_paused_destination_is_left_alone_and_others_carry_on(partner, settings):
    settings.OUTBOX_HANDLERS = [*settings.OUTBOX_HANDLERS, CATEGORY_WRITER]
    PlacementFactory()
    partner.script = lambda batch: Reply(503)
    drain()
    partner.batches.clear()
    with transaction.atomic():
        enqueue(kind="category", key="1", payload={"name": "食品"})
    assert (drain().sent, partner.batches) == (1, [])


def test_retry_after_pauses_for_that_long_without_a_probe(partner):
    placement = PlacementFactory()
    partner.script = lambda batch: Reply(429, headers={"Retry-After": "3600"})
    drain()
    assert minutes_until(Destination.objects.get(name="signage").probe_at) == 60
    assert (items_of(placement).get().attempts_used, len(partner.batches)) == (0, 1)


def test_results_that_come_with_retry_after_still_count(partner):
    accepted, refused = PlacementFactory.create_batch(2)
    script = rejecting(
        lambda item: (
            item["placement_id"] == str(refused.pk) and rejected(item, "busy", retryable=True)
        )
    )
    partner.script = lambda batch: Reply(200, script(batch), {"Retry-After": "600"})
    drain()
    assert (states_of(accepted), items_of(refused).get().attempts_used) == (["sent"], 0)
    assert minutes_until(Destination.objects.get(name="signage").probe_at) == 10


@pytest.mark.parametrize(("status", "state"), [(500, "failed"), (400, "dead")])
def test_one_item_that_breaks_its_batch_is_isolated(partner, status, state):
    *others, culprit = PlacementFactory.create_batch(5)

    def choke(batch):
        guilty = any(item["placement_id"] == str(culprit.pk) for item in batch["items"])
        return Reply(status) if guilty else receive(batch)

    partner.script = choke
    assert drain().sent == 4
    assert all(shown_at(placement) for placement in others)
    item = items_of(culprit).get()
    assert (item.state, item.reason, item.attempts_used) == (state, f"http_{status}", 1)


def test_an_outage_in_the_middle_of_splitting_spends_no_attempts(partner):
    PlacementFactory.create_batch(4)
    partner.script = lambda batch: receive(batch) if len(partner.batches) == 2 else Reply(500)
    drain()
    assert set(OutboxItem.objects.values_list("state", "attempts_used")) == {("pending", 0)}


def test_a_lost_answer_is_made_good_by_a_duplicate(partner):
    placement = PlacementFactory()
    partner.script = lambda batch: receive(batch) and HANG_UP
    drain()
    partner.behave()
    let_time_pass()
    drain()
    assert states_of(placement) == ["sent"]


@pytest.mark.parametrize("text", ["nul \x00 inside", "x" * 2**20, "\ud800"], ids=len)
def test_any_error_text_is_recorded(partner, text):
    placement = PlacementFactory()
    partner.script = lambda batch: answer_with(
        batch, [rejected(batch["items"][0], text, retryable=False, detail=text)]
    )
    drain()
    item = items_of(placement).get()
    assert item.state in {"dead", "failed"}
    assert 0 < len(item.detail) <= 4000
    assert item.attempts.get().detail == item.detail


def test_retries_back_off_with_jitter(partner, settings):
    settings.OUTBOX_RETRY_SECONDS = [6000, 60_000]
    PlacementFactory.create_batch(2)
    partner.script = rejecting(lambda item: rejected(item, "busy", retryable=True))
    for minutes in (100, 1000):
        let_time_pass()
        assert drain().failed == 2
        first, second = OutboxItem.objects.values_list("due_at", flat=True)
        assert first != second
        assert minutes <= minutes_until(first) <= minutes * 1.2


def test_a_probe_that_succeeds_with_retry_after_keeps_the_pause(partner):
    placement = PlacementFactory()
    partner.script = lambda batch: Reply(503)
    drain()
    partner.script = lambda batch: Reply(200, receive(batch), {"Retry-After": "600"})
    let_time_pass()
    assert drain().sent == 0
    assert minutes_until(Destination.objects.get(name="signage").probe_at) == 10

    partner.behave()
    let_time_pass()
    drain()
    assert states_of(placement) == ["sent"]
