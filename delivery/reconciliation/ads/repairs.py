"""Mends by sending a new revision, then reads the receiver again to see what that did.

A receiver that is ahead of us may hold what a restored backup has lost. So only a person's repair
overrules it, and a command's leaves that to one.
"""

import time
from collections.abc import Sequence
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from delivery.models import Finding, OutboxItem
from delivery.models.outbox import OutboxItemQuerySet
from delivery.models.publications import AD
from delivery.outbox.explain import explain
from delivery.outbox.replay import replay
from delivery.outbox.worker import Worker
from delivery.protocol import MAX_LEDGER_PLACEMENTS
from delivery.publishing.results import RECEIVER_AHEAD
from delivery.publishing.revisions import outrank_advertiser, republish
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.compare import (
    BothSides,
    read_both_sides,
    reading_receiver,
    stood_still,
)
from delivery.reconciliation.ads.differences import differences, extra_rows
from delivery.reconciliation.ads.ours import Booked, read_booked
from delivery.reconciliation.base import Left, NotRepairedError, UnreadableError
from portal.db.locks import selling
from portal.models import Placement, User

# For a worker that took the new revision first.
PATIENCE_SECONDS = 10.0
_NOT_AS_SOLD = {kinds.MISSING, kinds.DIFFERENT}


class Resender:
    """Reads afresh, once for all its findings, so that a stale one sends nothing."""

    def __init__(self, findings: Sequence[Finding], *, by: User | None = None) -> None:
        self.findings = findings
        self.by = by
        self.placements = _placements_of({UUID(finding.key) for finding in findings})
        self._ids = sorted({each for ids in self.placements.values() for each in ids})
        self._sent: set[UUID] = set()

    def send_again(self, finding: Finding) -> str:
        if isinstance(read := self._both_sides, UnreadableError):
            raise read
        about = UUID(finding.key)
        ids = self.placements[about]
        if self._sent.issuperset(ids):  # For another of the findings.
            return ""
        with selling():  # So that of two repairs at once, the second sees the first's revision.
            now = read_booked(ids)
            at_rest = [
                sides
                for sides in map(read.get, ids)
                if sides
                and not sides.booked.in_flight
                and stood_still(sides.booked, now[sides.booked.id])
            ]
            ready = self._ready(finding, at_rest)
            republish({sides.booked.id: _held(sides) if self.by else 0 for sides in ready})
            if self.by and about == ready[0].booked.advertiser_id:
                versions = (row.advertiser_version or 0 for row in ready[0].rows)
                outrank_advertiser(about, held_version=max(versions, default=None))
        self._sent.update(sides.booked.id for sides in ready)
        return _("It was sent again as a new revision.")

    def what_is_left(self) -> dict[int, Left | None]:
        """Delivers what is queued, and reads the receiver."""
        self._deliver()
        # With no ad in the ledger, only the receiver's answer has told us its revision.
        ahead = self._items().dead().filter(reason=RECEIVER_AHEAD).values_list("pk", flat=True)
        if self.by and replay(ahead, by=self.by).done:
            self._deliver()
        if isinstance(read := self._both_sides, UnreadableError):
            raise read
        return {finding.pk: self._left_of(finding, read) for finding in self.findings}

    def _items(self) -> OutboxItemQuerySet:
        return OutboxItem.objects.filter(kind=AD, key__in=map(str, self._ids))

    def _deliver(self) -> None:
        until = time.monotonic() + PATIENCE_SECONDS
        under_way = self._items().due() | self._items().filter(state=OutboxItem.State.SENDING)
        with Worker() as worker:
            while True:
                worker.send_now(kind=AD, keys=[str(each) for each in self._ids])
                is_down = any(lane.is_down for lane in worker.lanes)
                if is_down or time.monotonic() > until or not under_way.exists():
                    return
                time.sleep(0.05)

    def _left_of(self, finding: Finding, read: dict[UUID, BothSides]) -> Left | None:
        about = UUID(finding.key)
        all_sides = [read.get(each) for each in self.placements[about]]
        at_rest = [sides for sides in all_sides if sides and not sides.booked.in_flight]
        found = {(each.kind, each.about) for sides in at_rest for each in differences(*sides)}
        settled = [sides for sides in at_rest if sides.booked.confirmed]
        # Any one of an advertiser's placements shows its record.
        needed = 1 if finding.kind == kinds.DIFFERENT else len(all_sides)
        if len(settled) < needed:
            return undelivered([each.booked for each in all_sides if each and each not in settled])
        wrong = {finding.kind} | (set() if finding.kind == kinds.EXTRA else _NOT_AS_SOLD)
        if not any((kind, about) in found for kind in wrong):
            return None
        if self.by is None and about == settled[0].booked.advertiser_id:
            return Left(
                _(
                    "Not mended: the receiver has a later version of the advertiser. If ours is "
                    "right, choose “Repair” in the admin, which overrules it."
                )
            )
        return Left(
            _(
                "Not mended: the receiver accepted the new revision, but its ledger still differs. "
                "Show this finding to whoever runs the receiver."
            )
        )

    @cached_property
    def _both_sides(self) -> dict[UUID, BothSides] | UnreadableError:
        """A failure is kept too, or a receiver that is down would be waited for each time."""
        ids = self._ids
        read: dict[UUID, BothSides] = {}
        try:
            with reading_receiver() as transport:
                for start in range(0, len(ids), MAX_LEDGER_PLACEMENTS):
                    read |= read_both_sides(transport, ids[start : start + MAX_LEDGER_PLACEMENTS])
        except UnreadableError as error:
            return error
        return read

    def _ready(self, finding: Finding, at_rest: Sequence[BothSides]) -> list[BothSides]:
        """The placements to send, of which there is at least one."""
        if not at_rest:
            raise NotRepairedError(_("A new revision is already waiting in the outbox."))
        found = {(each.kind, each.about) for sides in at_rest for each in differences(*sides)}
        if (finding.kind, UUID(finding.key)) not in found:
            raise NotRepairedError(_("It is no longer so. The next run closes the finding."))
        obstacles = [self._obstacle(sides, finding) for sides in at_rest]
        ready = [sides for sides, obstacle in zip(at_rest, obstacles, strict=True) if not obstacle]
        if not ready:
            raise NotRepairedError(obstacles[0])
        # Any one of an advertiser's placements carries its record.
        return ready[:1] if finding.kind == kinds.DIFFERENT else ready

    def _obstacle(self, sides: BothSides, finding: Finding) -> str | None:
        # The revision would either be refused for leaving that ad out, or remove it unseen.
        if extra_rows(*sides):
            return _(
                "The receiver also has extra ads of this placement. "
                "Removing them sends it again too."
            )
        if self.by:
            return None
        is_only_a_carrier = finding.key != str(sides.booked.id)
        is_ahead = _held(sides) > sides.booked.revision
        if sides.booked.item_reason == RECEIVER_AHEAD or (is_only_a_carrier and is_ahead):
            return _(
                "The receiver holds a later revision than ours. Check that the placement is right, "
                "and choose “Repair” in the admin, which overrules it."
            )
        # Or a daily repair would send a refused placement for ever.
        if sides.booked.item_state == "dead" and (finding.repaired_at or is_only_a_carrier):
            return _("Its delivery has stopped. Mend the cause, and replay its outbox item.")
        return None


def _placements_of(records: set[UUID]) -> dict[UUID, list[UUID]]:
    """A contract or an advertiser is sent with its placements. Any other id is a placement's."""
    wanted = Q(contract__in=records) | Q(contract__advertiser__in=records)
    rows = Placement.objects.on_air().filter(wanted).order_by("pk")
    carriers: dict[UUID, list[UUID]] = {record: [] for record in records}
    for placement, *owners in rows.values_list("pk", "contract", "contract__advertiser"):
        for owner in records.intersection(owners):
            carriers[owner].append(placement)
    return {record: placements or [record] for record, placements in carriers.items()}


def _held(sides: BothSides) -> int:
    return max((row.revision for row in sides.rows), default=0)


def undelivered(unsettled: Sequence[Booked]) -> Left:
    items = OutboxItem.objects.filter(pk__in=[each.item_id for each in unsettled])
    for each in explain(items.dead()[:1]):
        assert each.cause
        said = (_("Not mended."), each.cause.summary, each.item.detail, each.cause.next_step)
        return Left(" ".join(map(str, filter(None, said))))
    causes = [str(each.cause.summary) for each in explain(items[:1]) if each.cause]
    waiting = _("Not mended yet: the new revision has not arrived. It goes by itself.")
    return Left(" ".join([waiting, *causes]), pending=True)
