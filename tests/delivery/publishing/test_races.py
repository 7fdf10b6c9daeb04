"""Edits that overlap with each other, or with a send."""

import pytest
from django.db import transaction

from delivery.models import OutboxItem
from delivery.outbox.enqueue import enqueue
from delivery.receiver.models import AdvertiserRecord
from portal.booking import rebooking
from portal.models import Category
from tests.helpers.concurrency import in_background, run_together, uncommitted, wait_until_blocked
from tests.helpers.delivering import (
    command,
    drain,
    edit,
    ids_of,
    seconds_shown,
    shown_at,
    states_of,
)
from tests.helpers.factories import ContractFactory, LoopFactory, PlacementFactory, SchoolFactory
from tests.helpers.partner import receive
from tests.helpers.sample_kind import CATEGORY_WRITER

pytestmark = pytest.mark.django_db(transaction=True)


def overlap(first, second):
    """The second starts while the first has written, and not yet committed."""
    with uncommitted(first) as first_result:
        second_result = in_background(second)
        wait_until_blocked()
    return first_result.result(), second_result.result()


def test_an_edit_made_while_its_item_is_being_sent_is_delivered_too(partner):
    placement = PlacementFactory()

    def edit_meanwhile(batch):
        edit(placement, seconds=20)
        return receive(batch)

    partner.script = edit_meanwhile
    drain()
    assert (seconds_shown(placement), states_of(placement)) == ({20}, ["sent", "sent"])


def test_a_lower_id_that_commits_after_a_higher_one_is_delivered(settings):
    # Ads cannot overtake each other, as they share the sales lock. Other kinds can.
    settings.OUTBOX_HANDLERS = [CATEGORY_WRITER]

    def queue(name):
        return enqueue(kind="category", key=name, payload={"name": name})

    with uncommitted(lambda: queue("lower")) as lower:
        with transaction.atomic():
            higher = queue("higher")
        assert drain().sent == 1
    assert drain().sent == 1
    assert lower.result().pk < higher.pk
    assert Category.objects.count() == 2


def test_a_worker_never_waits_for_an_editor():
    placement = PlacementFactory()
    with uncommitted(lambda: edit(placement, seconds=20)):
        assert drain().sent == 1
        assert seconds_shown(placement) == {7}
    drain()
    assert seconds_shown(placement) == {20}


@pytest.mark.parametrize("order", [1, -1], ids=["placement first", "school first"])
def test_a_school_joins_a_loop_while_a_placement_on_it_is_made(order):
    schools = SchoolFactory.create_batch(2)
    loop = LoopFactory(schools=schools[:1])

    def join():
        with rebooking():
            loop.schools.add(schools[1])

    steps = [lambda: PlacementFactory(primary_school=schools[0], loop=loop), join]
    placement, _joined = overlap(*steps[::order])[::order]
    drain()
    assert shown_at(placement) == ids_of(schools)


@pytest.mark.parametrize("order", [1, -1], ids=["placement first", "pause first"])
def test_an_advertiser_is_paused_while_its_placement_is_made(order):
    contract = ContractFactory()
    steps = [
        lambda: PlacementFactory(contract=contract),
        lambda: edit(contract.advertiser, status="paused"),
    ]
    placement, _paused = overlap(*steps[::order])[::order]
    drain()
    assert len(shown_at(placement)) == 1
    assert AdvertiserRecord.objects.get().status == "paused"


def test_workers_side_by_side_send_each_item_once(partner):
    command("seed_demo", "--placements", "30")
    totals = run_together(drain, drain, drain)
    assert sum(each.sent for each in totals) == len(partner.items) == 30
    assert not OutboxItem.objects.unfinished().exists()
