"""Changing which creative a placement shows, now or from a later day."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.db.locks import selling
from portal.models import Creative, Placement, Swap, User
from portal.models.placements import RUNNING


@dataclass
class Swapped:
    done: int = 0
    skipped: list[tuple[Placement, str]] = field(default_factory=list)


def swap_now(placements: QuerySet[Placement], *, creative: Creative) -> Swapped:
    with selling():
        able, skipped = _sort(placements, creative=creative, day=None)
        return Swapped(Placement.objects.filter(pk__in=able).update(creative=creative), skipped)


def plan_swap(
    placements: QuerySet[Placement], *, creative: Creative, day: date, by: User | None
) -> Swapped:
    """Takes the place of a swap planned for the same day. The creative may still be in review."""
    with selling():
        able, skipped = _sort(placements, creative=creative, day=day)
        Swap.objects.filter(placement__in=able, due_on=day).delete()
        Swap.objects.bulk_create(
            Swap(placement_id=pk, creative=creative, due_on=day, created_by=by) for pk in able
        )
    return Swapped(len(able), skipped)


def cancel_swaps(placements: QuerySet[Placement]) -> Swapped:
    with selling():
        skipped = [(each, _("It has no swap planned.")) for each in placements.filter(swaps=None)]
        done = placements.count() - len(skipped)
        Swap.objects.filter(placement__in=placements).delete()
    return Swapped(done, skipped)


def make_due_swaps(*, today: date) -> Swapped:
    """Of several that are due, the latest wins. One that cannot be made stays for the next run.

    Its placement keeps the creative that it has, since an unapproved one would take the ad down.
    """
    result = Swapped()
    due = Swap.objects.filter(due_on__lte=today)
    with selling():
        due.exclude(placement__status__in=RUNNING).delete()
        latest = due.order_by("placement_id", "-due_on").distinct("placement_id")
        for swap in latest.select_related("placement__contract", "placement__creative", "creative"):
            if obstacle := _obstacle(swap.placement, creative=swap.creative, day=None):
                result.skipped.append((swap.placement, obstacle))
                continue
            result.done += Placement.objects.filter(pk=swap.placement_id).update(
                creative=swap.creative
            )
            due.filter(placement=swap.placement).delete()
    return result


def _sort(
    placements: QuerySet[Placement], *, creative: Creative, day: date | None
) -> tuple[list[UUID], list[tuple[Placement, str]]]:
    creative = Creative.objects.get(pk=creative.pk)
    rows: Iterable[Placement] = placements.select_related("contract", "creative")
    obstacles = {each: _obstacle(each, creative=creative, day=day) for each in rows}
    return (
        [each.pk for each, obstacle in obstacles.items() if not obstacle],
        [(each, obstacle) for each, obstacle in obstacles.items() if obstacle],
    )


def _obstacle(placement: Placement, *, creative: Creative, day: date | None) -> str:
    if placement.status not in RUNNING:
        return _("It has ended or was cancelled.")
    if creative.advertiser_id != placement.contract.advertiser_id:
        return _("The creative belongs to another advertiser.")
    if creative.status == Creative.Status.REVOKED:
        return _("The creative has been revoked.")
    if day is None and _is_approved(placement.creative) and not _is_approved(creative):
        return _("The creative is not approved yet, so the placement keeps the one it has.")
    if day and placement.ends_on and placement.ends_on < day:
        return _("It ends before that day.")
    return ""


def _is_approved(creative: Creative | None) -> bool:
    return creative is not None and creative.status == Creative.Status.APPROVED
