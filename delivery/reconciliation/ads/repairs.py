"""Mends by sending a new revision: the receiver would call the old one a duplicate."""

from collections.abc import Sequence
from functools import cached_property
from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from delivery.models import Finding, OutboxItem
from delivery.models.publications import AD
from delivery.outbox.replay import stop
from delivery.protocol import MAX_LEDGER_PLACEMENTS
from delivery.publishing.results import RECEIVER_AHEAD
from delivery.publishing.revisions import republish
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.compare import (
    BothSides,
    read_both_sides,
    reading_receiver,
    stood_still,
)
from delivery.reconciliation.ads.differences import differences, extra_rows
from delivery.reconciliation.ads.ours import read_booked
from delivery.reconciliation.base import NotRepairedError, UnreadableError
from portal.db.locks import selling
from portal.models import Placement


class Resender:
    """Looks afresh, once for all its findings, so that a stale one sends nothing."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.placements = _placements_of({UUID(finding.key) for finding in findings})

    def send_again(self, finding: Finding) -> str:
        if isinstance(read := self._both_sides, UnreadableError):
            raise read
        about = UUID(finding.key)
        ids = self.placements[about]
        with selling():  # So that of two repairs at once, the second sees the first's revision.
            now = read_booked(ids)
            at_rest = [
                sides
                for sides in map(read.get, ids)
                if sides
                and not sides.booked.in_flight
                and stood_still(sides.booked, now[sides.booked.id])
            ]
            ready = _ready(finding, at_rest)
            republish({sides.booked.id: 0 for sides in ready})
            if not _is_ahead(ready[0]):
                return _("A new revision is queued.")
            _stop_for_a_person(ready[0])
        raise NotRepairedError(_ahead())

    @cached_property
    def _both_sides(self) -> dict[UUID, BothSides] | UnreadableError:
        """A failure is kept too, or a receiver that is down would be waited for each time."""
        ids = sorted({each for placements in self.placements.values() for each in placements})
        read: dict[UUID, BothSides] = {}
        try:
            with reading_receiver() as transport:
                for start in range(0, len(ids), MAX_LEDGER_PLACEMENTS):
                    read |= read_both_sides(transport, ids[start : start + MAX_LEDGER_PLACEMENTS])
        except UnreadableError as error:
            return error
        return read


def _placements_of(records: set[UUID]) -> dict[UUID, list[UUID]]:
    """A contract or an advertiser is sent with its placements. Any other id is a placement's."""
    wanted = Q(contract__in=records) | Q(contract__advertiser__in=records)
    rows = Placement.objects.on_air().filter(wanted).order_by("pk")
    carriers: dict[UUID, list[UUID]] = {record: [] for record in records}
    for placement, *owners in rows.values_list("pk", "contract", "contract__advertiser"):
        for owner in records.intersection(owners):
            carriers[owner].append(placement)
    return {record: placements or [record] for record, placements in carriers.items()}


def _ready(finding: Finding, at_rest: Sequence[BothSides]) -> list[BothSides]:
    """The placements to send, of which there is at least one."""
    about = UUID(finding.key)
    if not at_rest:
        raise NotRepairedError(_("A new revision is already waiting in the outbox."))
    found = {(each.kind, each.about) for sides in at_rest for each in differences(*sides)}
    if (finding.kind, about) not in found:
        raise NotRepairedError(_("It is no longer so. The next run closes the finding."))
    obstacles = [_obstacle(sides, finding) for sides in at_rest]
    ready = [sides for sides, obstacle in zip(at_rest, obstacles, strict=True) if not obstacle]
    if not ready:
        raise NotRepairedError(obstacles[0])
    # Any one of an advertiser's placements carries its record.
    return ready[:1] if finding.kind == kinds.DIFFERENT else ready


def _obstacle(sides: BothSides, finding: Finding) -> str | None:
    # The revision would either be refused for leaving that ad out, or remove it unseen.
    if extra_rows(*sides):
        return _(
            "The receiver also has extra ads of this placement. Removing them sends it again too."
        )
    is_only_a_carrier = finding.key != str(sides.booked.id)
    if sides.booked.item_reason == RECEIVER_AHEAD or (is_only_a_carrier and _is_ahead(sides)):
        return _ahead()
    # Or a daily repair would send a refused placement for ever, and leave a dead item each time.
    if sides.booked.item_state == "dead" and (finding.repaired_at or is_only_a_carrier):
        return _("Its delivery has stopped. Mend the cause, and replay its outbox item.")
    return None


def _is_ahead(sides: BothSides) -> bool:
    return any(row.revision > sides.booked.revision for row in sides.rows)


def _stop_for_a_person(sides: BothSides) -> None:
    """Sent, it would pass for a duplicate at a receiver that is just one revision ahead."""
    held = max(row.revision for row in sides.rows)
    detail = _("The receiver holds revision %(theirs)s, and our latest is %(ours)s.")
    queued = OutboxItem.objects.filter(
        kind=AD, key=str(sides.booked.id), revision__gt=sides.booked.revision
    )
    stop(
        queued,
        reason=RECEIVER_AHEAD,
        detail=detail % {"theirs": held, "ours": sides.booked.revision},
        facts={"receiver_revision": held},
    )


def _ahead() -> str:
    return _(
        "The receiver holds a later revision than ours. Check that the placement is right, "
        "and replay its outbox item."
    )
