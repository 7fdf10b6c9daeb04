"""Changing which creative a placement shows, now or from a later day."""

from datetime import date

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.db.locks import selling
from portal.models import Creative, Placement, Swap, User
from portal.models.placements import RUNNING
from portal.review import too_much_for_receiver
from portal.sales.renewals import creatives_carried_on, renewals_of


def swap_now(placements: QuerySet[Placement], *, creative: Creative) -> BulkResult[Placement]:
    with selling():
        result = _sort(placements, creative=creative, day=None)
        Placement.objects.filter(pk__in=[each.pk for each in result.done]).update(creative=creative)
    return result


def plan_swap(
    placements: QuerySet[Placement], *, creative: Creative, day: date, by: User | None
) -> BulkResult[Placement]:
    """Takes the place of a swap planned for the same day. The creative may still be in review."""
    with selling():
        result = _sort(placements, creative=creative, day=day)
        Swap.objects.filter(placement__in=result.done, due_on=day).delete()
        Swap.objects.bulk_create(
            Swap(placement=each, creative=creative, due_on=day, created_by=by)
            for each in result.done
        )
    return result


def cancel_swaps(placements: QuerySet[Placement]) -> BulkResult[Placement]:
    with selling():
        planned = set(placements.exclude(swaps=None))
        result = BulkResult.among(placements, done=planned, otherwise=_("It has no swap planned."))
        swaps = list(Swap.objects.filter(placement__in=planned).select_related("placement"))
        Swap.objects.filter(placement__in=planned).delete()
        if renewals := [each for swap in swaps for each in _undo_in_renewals(swap)]:
            also = _("The swap was also taken out of the renewal: %(codes)s.")
            result.next_step = also % {"codes": name_some(list(dict.fromkeys(renewals)))}
    return result


def _undo_in_renewals(swap: Swap) -> list[Placement]:
    """A renewal was given the same swap, or if that was approved, its creative to start with."""
    renewals = renewals_of([swap.placement])
    same = Swap.objects.filter(
        placement__in=renewals, creative=swap.creative_id, due_on=swap.due_on
    )
    starting = renewals.filter(creative=swap.creative_id, starts_on__gt=timezone.localdate())
    undone = [*(each.placement for each in same), *starting]
    same.delete()
    starting.update(creative=creatives_carried_on(swap.placement)[0])
    return undone


def make_due_swaps(*, today: date) -> BulkResult[Placement]:
    """Of several that are due, the latest wins. One that cannot be made stays for the next run.

    Its placement keeps the creative that it has, since an unapproved one would take the ad down.
    """
    result = BulkResult[Placement]()
    due = Swap.objects.filter(due_on__lte=today)
    with selling():
        due.exclude(placement__status__in=RUNNING).exclude(_may_be_booked_again(today)).delete()
        latest = due.order_by("placement_id", "-due_on").distinct("placement_id")
        for swap in latest.select_related("placement__contract", "placement__creative", "creative"):
            obstacle = _obstacle(swap.placement, creative=swap.creative, day=None)
            result.add(swap.placement, obstacle=obstacle)
            if not obstacle:
                Placement.objects.filter(pk=swap.placement_id).update(creative=swap.creative)
                due.filter(placement=swap.placement).delete()
    return result


def _may_be_booked_again(today: date) -> Q:
    return Q(placement__was_released=True, placement__starts_on__gte=today)


def _sort(
    placements: QuerySet[Placement], *, creative: Creative, day: date | None
) -> BulkResult[Placement]:
    creative = Creative.objects.get(pk=creative.pk)
    result = BulkResult[Placement]()
    for placement in dict.fromkeys(placements.select_related("contract", "creative")):
        obstacle = _obstacle(placement, creative=creative, day=day)
        if not (obstacle or day) and placement.creative == creative:
            obstacle = _("It has this creative already.")
        result.add(placement, obstacle=obstacle)
    return result


def _obstacle(placement: Placement, *, creative: Creative, day: date | None) -> str:
    if placement.status not in RUNNING and not placement.was_released:
        return _("It has ended or was cancelled.")
    if creative.advertiser_id != placement.contract.advertiser_id:
        return _("The creative belongs to another advertiser.")
    if creative.status == Creative.Status.REVOKED:
        return _("The creative has been revoked.")
    if day is None and _is_approved(placement.creative) and not _is_approved(creative):
        return _("The creative is not approved yet, so the placement keeps the one it has.")
    if day and placement.ends_on and placement.ends_on < day:
        return _("It ends before that day.")
    return " ".join(too_much_for_receiver(creative))


def _is_approved(creative: Creative | None) -> bool:
    return creative is not None and creative.status == Creative.Status.APPROVED
