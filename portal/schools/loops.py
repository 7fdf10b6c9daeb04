"""The schools that we deal with among the ministry's 60,000, and which loops they are in."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.console.display import name_some
from portal.models import Loop, LoopSchool, Placement, PlacementSchool, School
from portal.models.placements import RUNNING


def only_ours(schools: QuerySet[School]) -> QuerySet[School]:
    """Connected, in a loop, or named by some placement."""
    # A union, because conditions joined by OR would be tried on every school in the country.
    connected = School.objects.filter(signage_id__isnull=False).order_by().values("pk")
    looped = LoopSchool.objects.values("school_id")
    primary = Placement.objects.exclude(primary_school=None).order_by().values("primary_school_id")
    chosen = PlacementSchool.objects.values("school_id")
    return schools.filter(pk__in=connected.union(looped, primary, chosen))


def add_to_loop(*, loop: Loop, schools: Iterable[School], user_id: int | None) -> set[School]:
    """Returns the schools that were not in the loop before."""
    with rebooking():
        members = set(loop.members.values_list("school_id", flat=True))
        joining = {school for school in schools if school.pk not in members}
        LoopSchool.objects.bulk_create(
            LoopSchool(loop=loop, school=school, created_by_id=user_id) for school in joining
        )
    return joining


def take_out_of_loop(*, loop: Loop, schools: Iterable[School]) -> set[School]:
    """Returns the schools that were in the loop before."""
    with rebooking():
        members = set(loop.members.values_list("school_id", flat=True))
        leaving = {school for school in schools if school.pk in members}
        loop.members.filter(school__in=leaving).delete()
    return leaving


def still_booked_as_primary(*, loop: Loop, schools: Iterable[School]) -> list[Placement]:
    """The loop's placements that these schools keep although they have left it."""
    placements = loop.placements.filter(primary_school__in=schools, status__in=RUNNING)
    return list(placements.select_related("primary_school"))


def doubt_about_joining(schools: Iterable[School]) -> str:
    """A mistyped code is likely to be some other school's on the ministry's list."""
    if not (strangers := sorted(str(each) for each in schools if not each.rotation_seconds)):
        return ""
    return _(
        "These have no seconds for sale, so no ad reaches them yet: %(schools)s. "
        "If they are not the schools that you meant, take them out of the loop."
    ) % {"schools": name_some(strangers)}
