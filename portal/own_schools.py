"""The schools that we deal with, among the ministry's 60,000."""

from django.db.models import QuerySet

from portal.models import LoopSchool, Placement, School


def only_ours(schools: QuerySet[School]) -> QuerySet[School]:
    """Connected, in a loop, or some placement's primary school."""
    # A union, because conditions joined by OR would be tried on every school in the country.
    connected = School.objects.filter(signage_id__isnull=False).order_by().values("pk")
    looped = LoopSchool.objects.values("school_id")
    primary = Placement.objects.order_by().values("primary_school_id")
    return schools.filter(pk__in=connected.union(looped, primary))
