"""The schools that the receiver knows."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from delivery.protocol import NewSchool, School, Schools, site_id_for
from delivery.receiver.locks import lock_registration
from delivery.receiver.models import Site


@transaction.atomic
def register(schools: Sequence[NewSchool]) -> Schools:
    """Add the schools, or rename those whose code is known. An id never changes."""
    names = {school.code: school.name for school in schools}
    # ON CONFLICT watches the code alone; two requests at once could still collide on the id.
    lock_registration()
    Site.objects.bulk_create(
        [Site(id=site_id_for(code), code=code, name=name) for code, name in names.items()],
        update_conflicts=True,
        unique_fields=["code"],
        update_fields=["name"],
    )
    stored = {school.code: school for school in _schools(Site.objects.filter(code__in=names))}
    return Schools(schools=[stored[code] for code in names])


def registered() -> Schools:
    return Schools(schools=_schools(Site.objects.order_by("code")))


def _schools(sites: QuerySet[Site]) -> list[School]:
    return [School(**row) for row in sites.values("id", "code", "name")]
