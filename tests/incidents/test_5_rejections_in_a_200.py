"""An answer of 200 must not hide the items that it rejects."""

import pytest
from django.db.models import Sum

from delivery.models import Attempt, Confirmation, OutboxItem, Run
from delivery.publishing.transport import open_transport
from delivery.receiver.models import Ad
from delivery.reconciliation.runs import headline
from tests.helpers.delivering import command, drain, items_of
from tests.helpers.drill import run_drill
from tests.helpers.factories import PlacementFactory, UserFactory
from tests.helpers.partner import answer_with, rejected, rejecting


def test_the_drill(partner, settings):
    said, rejected_for_good = run_drill(partner, settings)

    assert said == (3, {"sent": 112, "failed": 0, "dead": 8})
    assert {item.key for item in OutboxItem.objects.dead()} == rejected_for_good
    assert len(partner.items) == Attempt.objects.count() == 132
    assert Ad.objects.values("portal_placement").distinct().count() == 112
    with open_transport() as transport:
        theirs = transport.read_ledger().total.model_dump()
    ours = Confirmation.objects.aggregate(count=Sum("ads"), seconds=Sum("seconds"))
    assert ours == theirs == {"count": 336, "seconds": 336 * 7}

    owner = UserFactory(is_superuser=True)
    status, report = command("reconcile_ads")
    assert (status, report["status"]) == (3, "findings")
    assert report["ours"] == report["theirs"] == {"count": 336, "total": 336 * 7}
    assert report["findings"] == [
        {"kind": "dead_item", "key": key, "owner": owner.username}
        for key in sorted(rejected_for_good)
    ]
    assert headline(Run.objects.get()) == (
        "120 placements: 112 confirmed (336 ads), 8 to fix; the partner holds 336 ads"
    )


def test_an_item_is_not_retried_for_ever(partner, settings):
    settings.OUTBOX_RETRY_SECONDS = [0, 0]
    placement = PlacementFactory()
    partner.script = rejecting(lambda item: rejected(item, "never_seen_before", retryable=True))

    assert drain().dead == 1
    item = items_of(placement).get()
    assert item.reason == "never_seen_before"
    assert [attempt.result for attempt in item.attempts.all()] == ["failed", "failed", "dead"]


ACCEPTED = {"status": "accepted", "revision": 1, "ads": 1}


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        ([], "no_result"),
        ([ACCEPTED | {"item_id": "another"}], "no_result"),
        ([ACCEPTED, {"status": "rejected", "retryable": False}], "unclear_result"),
        ([{"status": "queued"}], "unclear_result"),
        ([{"status": 7}], "unclear_result"),
        ([{"status": "accepted"}], "unclear_result"),
        ([ACCEPTED | {"ads": 0}], "wrong_ad_count"),
        ([ACCEPTED | {"revision": 2}], "unclear_result"),
        ([{"status": "duplicate"}], "unclear_result"),
        ([{"status": "rejected", "reason": "vague"}], "vague"),
    ],
)
def test_only_its_own_matching_result_marks_an_item_sent(partner, results, reason):
    placement = PlacementFactory()
    partner.script = lambda batch: answer_with(
        batch, [{"item_id": batch["items"][0]["item_id"]} | result for result in results]
    )
    drain()
    item = items_of(placement).get()
    assert (item.state, item.reason) == ("failed", reason)
    assert not Confirmation.objects.exists()
