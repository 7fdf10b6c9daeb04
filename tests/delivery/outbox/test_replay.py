import pytest
from django.db import IntegrityError

from delivery.models import Intervention, OutboxItem
from delivery.outbox.enqueue import NoTransactionError, enqueue
from delivery.outbox.replay import discard, replay
from delivery.publishing.connect import connect_schools
from delivery.receiver.models import PlacementRecord, Site
from tests.helpers.delivering import (
    command,
    drain,
    edit,
    items_of,
    seconds_shown,
    shown_at,
    states_of,
)
from tests.helpers.factories import PlacementFactory, SchoolFactory, UserFactory
from tests.helpers.partner import rejected, rejecting

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def dead():
    """A placement whose one item is dead, because the receiver does not know its school."""
    placement = PlacementFactory(primary_school=SchoolFactory(registered=False))
    assert drain().dead == 1
    return placement


def test_mending_the_cause_and_replaying_delivers(dead):
    operator = UserFactory()
    Site.objects.create(id=dead.primary_school.signage_id, code="S1", name="見本")
    item = items_of(dead).get()
    assert replay([item.pk], by=operator).done == [item]
    drain()
    assert shown_at(dead) == {dead.primary_school.signage_id}
    assert [attempt.result for attempt in item.attempts.all()] == ["dead", "sent"]
    assert Intervention.objects.values_list("action", "made_by").get() == ("replayed", operator.pk)


def test_a_replay_beside_a_newer_item_sends_the_latest_data_once(partner, dead):
    connect_schools([dead.primary_school])
    replay([items_of(dead).get().pk], by=None)
    edit(dead, seconds=20)
    edit(dead, seconds=25)
    partner.batches.clear()
    assert drain().sent == len(partner.items) == 1
    assert (seconds_shown(dead), states_of(dead)) == ({25}, ["superseded", "superseded", "sent"])


def test_a_later_revision_closes_a_dead_item(dead):
    connect_schools([dead.primary_school])
    edit(dead, seconds=20)
    drain()
    assert states_of(dead) == ["superseded", "sent"]
    ((_item, why),) = replay([items_of(dead).first().pk], by=None).skipped
    assert why == "A later revision has been delivered."


def test_a_receiver_that_is_ahead_stops_the_item_until_it_is_replayed():
    placement = PlacementFactory()
    drain()
    PlacementRecord.objects.update(revision=40)
    edit(placement, seconds=20)
    assert drain().dead == 1
    assert seconds_shown(placement) == {7}

    assert command("replay_outbox", "--reason", "receiver_ahead")[1]["replayed"] == 1
    drain()
    assert (seconds_shown(placement), PlacementRecord.objects.get().revision) == ({20}, 41)
    assert not OutboxItem.objects.unfinished().exists()


def test_the_command_picks_by_reason_and_by_day(partner, dead):
    other = PlacementFactory()
    partner.script = rejecting(lambda item: rejected(item, "Their Own-Reason", retryable=False))
    drain()
    items_of(dead).update(finished_at="2026-04-01T23:59+09:00")

    assert command("replay_outbox", "--reason", "their own-reason")[1]["replayed"] == 0
    assert command("replay_outbox", "--reason", "Their Own-Reason")[1]["replayed"] == 1
    assert states_of(other) == ["pending"]
    assert command("replay_outbox", "--since", "2026-04-02")[1]["replayed"] == 0
    assert command("replay_outbox", "--since", "2026-04-01") == (0, {"replayed": 1, "skipped": 0})


def test_discarding_needs_a_reason_and_stops_the_item(dead):
    item = items_of(dead).get()
    with pytest.raises(IntegrityError, match="discard_has_reason"):
        discard([item.pk], by=None, reason="  ")
    assert states_of(dead) == ["dead"]
    discard([item.pk], by=None, reason="The school closed.")
    assert command("replay_outbox")[1]["replayed"] == 0
    assert states_of(dead) == ["discarded"]


def test_an_item_cannot_be_added_outside_a_transaction():
    with pytest.raises(NoTransactionError):
        enqueue(kind="ad", key="loose")
