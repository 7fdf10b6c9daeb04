"""Mends by sending a new revision: the receiver would call the old one a duplicate."""

from uuid import UUID

from django.db.models import Q
from django.utils.translation import gettext as _

from delivery.models import Finding
from delivery.protocol import MAX_LEDGER_PLACEMENTS
from delivery.publishing.results import RECEIVER_AHEAD
from delivery.publishing.revisions import republish
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.differences import differences, extra_rows
from delivery.reconciliation.ads.looks import Look, look_at, reading_receiver
from delivery.reconciliation.base import NotRepairedError
from portal.models import Placement


def send_again(finding: Finding) -> str:
    """Looks afresh first, so that a stale finding or a second click sends nothing."""
    about = UUID(finding.key)
    looks = _look_at_all(_placements_of(about))
    at_rest = [look for look in looks if not look.booked.in_flight]
    if not at_rest:
        raise NotRepairedError(_("A new revision is already waiting in the outbox."))
    found = {(each.kind, each.about) for look in at_rest for each in differences(*look)}
    if (finding.kind, about) not in found:
        raise NotRepairedError(_("It is no longer so. The next run closes the finding."))
    obstacles = {look.booked.id: _obstacle(look) for look in at_rest}
    ready = [look for look in at_rest if not obstacles[look.booked.id]]
    if not ready:
        raise NotRepairedError(obstacles[at_rest[0].booked.id])
    if finding.kind == kinds.DIFFERENT:
        ready = ready[:1]  # Any one of an advertiser's placements carries its record.
    republish({look.booked.id: 0 for look in ready})
    if any(row.revision > look.booked.revision for look in ready for row in look.rows):
        return _(
            "A new revision is queued, but the receiver holds a later one than ours. If the item "
            "stops, check that the placement is right, and replay it."
        )
    return _("A new revision is queued.")


def _placements_of(about: UUID) -> list[UUID]:
    of_record = Placement.objects.on_air().filter(Q(contract=about) | Q(contract__advertiser=about))
    if Placement.objects.filter(pk=about).exists():
        return [about]
    return list(of_record.values_list("pk", flat=True)) or [about]


def _look_at_all(ids: list[UUID]) -> list[Look]:
    looks: list[Look] = []
    with reading_receiver() as transport:
        for start in range(0, len(ids), MAX_LEDGER_PLACEMENTS):
            looks += look_at(transport, ids[start : start + MAX_LEDGER_PLACEMENTS]).values()
    return looks


def _obstacle(look: Look) -> str | None:
    # The revision would either be refused for leaving that ad out, or remove it unseen.
    if extra_rows(*look):
        return _(
            "The receiver also has extra ads of this placement. Removing them sends it again too."
        )
    if look.booked.item_reason == RECEIVER_AHEAD:
        return _(
            "The receiver holds a later revision than ours. Check that the placement is right, "
            "and replay its outbox item."
        )
    return None
