"""A failed lookup must not take two schools' ads down."""

import pytest
from django.db import connection

from delivery.publishing.revisions import republish
from portal.booking import rebooking
from tests.helpers.delivering import (
    drain,
    edit,
    ids_of,
    items_of,
    let_time_pass,
    seconds_shown,
    shown_at,
)
from tests.helpers.factories import SchoolFactory, placement_on_loop
from tests.helpers.partner import receive

pytestmark = pytest.mark.django_db(transaction=True)

LOOKUPS = ["snapshot", "placements", "revisions", "schools", "fees"]


class FailingQuery:
    """Has the server end one statement of the payload's transaction, counted from its start."""

    def __init__(self, position, *, fault):
        self.position, self.fault, self.seen = position, fault, 0

    def __call__(self, execute, sql, params, many, context):
        if "REPEATABLE READ" in sql or (self.seen and sql.lstrip("(").startswith("SELECT")):
            self.seen += 1
            if self.seen == self.position + 1:
                return execute(self.fault, None, many, context)
        return execute(sql, params, many, context)


@pytest.fixture
def schools():
    return SchoolFactory.create_batch(3)


def test_three_schools_give_three_ads_however_often_they_are_sent(schools):
    placement = placement_on_loop(schools)
    for _time in range(3):
        assert drain().sent == 1
        assert shown_at(placement) == ids_of(schools)
        republish({placement.pk: 0})


@pytest.mark.parametrize("lookup", LOOKUPS)
@pytest.mark.parametrize(
    "fault",
    [
        pytest.param("SET LOCAL statement_timeout = 1; SELECT pg_sleep(5)", id="timeout"),
        pytest.param("SELECT pg_terminate_backend(pg_backend_pid())", id="lost connection"),
    ],
)
def test_a_failed_lookup_sends_nothing_and_is_retried(partner, schools, lookup, fault):
    placement = placement_on_loop(schools)
    drain()
    edit(placement, seconds=20)
    partner.batches.clear()

    with connection.execute_wrapper(FailingQuery(LOOKUPS.index(lookup), fault=fault)):
        drain()

    item = items_of(placement).last()
    assert (item.state, item.reason) == ("failed", f"{lookup}_lookup_failed")
    assert partner.batches == []
    assert shown_at(placement) == ids_of(schools)

    let_time_pass()
    assert drain().sent == 1
    assert (shown_at(placement), seconds_shown(placement)) == (ids_of(schools), {20})


def test_the_lookups_tried_above_are_all_that_build_a_payload(partner, schools):
    placement_on_loop(schools)
    counter = FailingQuery(99, fault=None)
    seen_before_sending = []
    partner.script = lambda batch: seen_before_sending.append(counter.seen) or receive(batch)
    with connection.execute_wrapper(counter):
        drain()
    assert seen_before_sending == [len(LOOKUPS)]


def test_a_payload_that_comes_up_short_is_rejected_and_deletes_nothing(partner, schools):
    placement = placement_on_loop(schools)
    drain()
    edit(placement, seconds=20)

    def lose_two_schools(batch):
        del batch["items"][0]["delivery"]["ads"][1:]
        return receive(batch)

    partner.script = lose_two_schools
    assert drain().dead == 1
    assert items_of(placement).last().reason == "incomplete_targets"
    assert (shown_at(placement), seconds_shown(placement)) == (ids_of(schools), {7})


def test_a_school_that_really_leaves_the_loop_loses_its_ad(schools):
    placement = placement_on_loop(schools)
    drain()
    with rebooking():
        placement.loop.schools.remove(schools[2])
    drain()
    assert shown_at(placement) == ids_of(schools[:2])
