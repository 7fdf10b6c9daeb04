"""Edits, approvals, lost answers, repeats and reordering, mixed at random."""

import hypothesis
from hypothesis import HealthCheck, strategies
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from delivery.models import Destination, OutboxItem
from delivery.receiver.models import Ad
from portal import review
from portal.booking import rebooking
from tests.helpers.delivering import drain, edit, let_time_pass
from tests.helpers.factories import (
    ContractFactory,
    CreativeFactory,
    LoopFactory,
    PlacementFactory,
    SchoolFactory,
)
from tests.helpers.partner import HANG_UP, receive

which_placement = strategies.integers(0, 1)


class Sales(RuleBasedStateMachine):
    """Keeps its own account of what was sold, in plain Python, and never reads the bookings."""

    def __init__(self, partner):
        super().__init__()
        self.partner = partner
        self.overheard = []
        self.schools = SchoolFactory.create_batch(4)
        self.members = {1, 2}
        self.loop = LoopFactory(schools=self.schools[1:3])
        self.contract = ContractFactory()
        self.placements = [
            PlacementFactory(contract=self.contract, loop=self.loop, primary_school=school)
            for school in self.schools[:2]
        ]
        self.paused = False
        self.last_shown = set()
        self.removed_by_someone = set()

    def sold(self):
        return {
            (placement.pk, self.schools[school].signage_id): placement.seconds
            for index, placement in enumerate(self.placements)
            if placement.status == "confirmed" and placement.creative.status == "approved"
            for school in self.members | {index}
        }

    def shown(self):
        return Ad.objects.filter(portal_placement__in=[each.pk for each in self.placements])

    def change(self, index, **values):
        with rebooking():
            for name, value in values.items():
                setattr(self.placements[index], name, value)
            self.placements[index].save()

    @rule(index=which_placement, seconds=strategies.integers(1, 300))
    def set_seconds(self, index, seconds):
        self.change(index, seconds=seconds)

    @rule(index=which_placement, status=strategies.sampled_from(["confirmed", "held", "cancelled"]))
    def set_status(self, index, status):
        self.change(index, status=status)

    @rule(school=strategies.integers(0, 3))
    def join_or_leave_the_loop(self, school):
        self.members ^= {school}
        with rebooking():
            self.loop.schools.set([self.schools[member] for member in self.members])

    @rule(index=which_placement)
    def swap_the_creative(self, index):
        creative = CreativeFactory(advertiser=self.contract.advertiser, status="submitted")
        self.change(index, creative=creative)

    @rule(index=which_placement)
    def approve_or_revoke(self, index):
        creative = self.placements[index].creative
        if creative.status == "submitted":
            review.approve([creative], by=None)
        else:
            review.revoke([creative], by=None, reason="Sample")
        creative.refresh_from_db()

    @rule()
    def pause_or_resume(self):
        self.paused = not self.paused
        edit(self.contract.advertiser, status="paused" if self.paused else "active")

    @rule(arrives=strategies.booleans(), is_answered=strategies.booleans())
    def send(self, arrives, is_answered):
        def network(batch):
            if not batch["items"]:
                return receive(batch)
            self.overheard.append(batch)
            answer = receive(batch) if arrives else HANG_UP
            return answer if is_answered else HANG_UP

        self.partner.script = network
        let_time_pass()
        drain()

    @rule(pick=strategies.integers(0, 20))
    def an_old_batch_turns_up(self, pick):
        if self.overheard:
            receive(self.overheard[pick % len(self.overheard)])

    @rule()
    def settle(self):
        self.partner.behave()
        let_time_pass()
        drain()
        assert not OutboxItem.objects.unfinished().exists()
        ads = self.shown().values_list(
            "portal_placement",
            "school",
            "duration_sec",
            "portal_placement__contract__advertiser__status",
        )
        assert {ad[:2]: ad[2] for ad in ads} == self.sold()
        assert {ad[3] for ad in ads} <= {"paused" if self.paused else "active"}
        self.last_shown = set(self.sold())
        self.removed_by_someone.clear()

    @invariant()
    def no_school_loses_an_ad_that_no_one_removed(self):
        everywhere = {(p.pk, s.signage_id) for p in self.placements for s in self.schools}
        self.removed_by_someone |= everywhere - set(self.sold())
        now_shown = set(self.shown().values_list("portal_placement", "school"))
        assert self.last_shown - now_shown <= self.removed_by_someone
        self.last_shown = now_shown

    def teardown(self):
        try:
            self.settle()
        finally:
            OutboxItem.objects.all().delete()
            Destination.objects.all().delete()


def test_the_receiver_ends_up_with_what_was_sold(partner, settings):
    settings.OUTBOX_RETRY_SECONDS = [3600] * 30  # More tries than steps, so that nothing dies.
    run_state_machine_as_test(
        lambda: Sales(partner),
        settings=hypothesis.settings(
            max_examples=12,
            stateful_step_count=25,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
