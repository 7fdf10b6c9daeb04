"""Keeps what was not stored, for a person to see: that portal tells nobody."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from delivery.receiver.kimiterrace.wire import MAX_ADS, NotStoredError, Outlook
from delivery.receiver.models import PlacementRecord, Refusal, Site
from portal.db.locks import changing_findings
from portal.db.queries import storable_text

# Stand for the placement where none could be read, or none is to be believed.
UNREADABLE, NO_KEYS, WRONG_KEY = UUID(int=0), UUID(int=2**128 - 2), UUID(int=2**128 - 1)


@dataclass
class Named:
    """What could be read of a placement: words to know it by, and its schools."""

    words: str = ""
    schools: set[UUID] = field(default_factory=set)


def tell_staff(placement_ids: Collection[UUID]) -> None:
    """In the caller's transaction, so that no removal is committed without its finding."""
    if placement_ids:
        import_string(settings.RECEIVED_CHANGED)(placement_ids)


def note(document: object, error: NotStoredError, *, arrival: int) -> None:
    """Called while answering. A database that fails here is a reason to answer 5xx."""
    about = _named_in(document) or {UNREADABLE: Named()}
    with changing_findings():
        earlier = standing().filter(pk__in=about).in_bulk()
        refusals = (
            Refusal(
                placement_id=pk,
                arrival=arrival,
                outlook=error.outlook,
                about=named.words,
                schools=sorted(named.schools),
                detail=storable_text(str(error), limit=1000),
                is_repeat=pk in earlier,
                refused_at=timezone.now(),
            )
            for pk, named in about.items()
            if pk not in earlier or earlier[pk].arrival <= arrival
        )
        Refusal.objects.bulk_create(
            refusals,
            update_conflicts=True,
            unique_fields=["placement_id"],
            update_fields=[each.name for each in Refusal._meta.fields if not each.primary_key],
        )
        tell_staff(about)


def note_wrong_key() -> None:
    _note_untrusted(Refusal(pk=WRONG_KEY, outlook=Outlook.NEVER))


def note_no_keys(error: NotStoredError) -> None:
    _note_untrusted(Refusal(pk=NO_KEYS, outlook=Outlook.ONCE_MENDED, detail=str(error)))


def _note_untrusted(refusal: Refusal) -> None:
    """Anyone can cause this, so it keeps nothing of the request, and writes once a minute."""
    refusal.arrival, refusal.refused_at = 0, timezone.now()
    lately = refusal.refused_at - timedelta(minutes=1)
    if not Refusal.objects.filter(pk=refusal.pk, refused_at__gt=lately).exists():
        with changing_findings():
            refusal.save()
            tell_staff([refusal.pk])


def forget(answered_for: Mapping[UUID, Collection[UUID]], *, before: int) -> set[UUID]:
    """These placements have been stored, and their schools are shown or kept as left out.

    A refused request's other schools have never had the ad, so no removal would ever name them.
    Returns the placements that had been refused.
    """
    with changing_findings():  # Before the rows are read, or one could be noted meanwhile.
        ended = list(Refusal.objects.filter(pk__in=[*answered_for, NO_KEYS], arrival__lt=before))
        found = {refusal.pk for refusal in ended}
        for refusal in ended:
            lacking = Site.objects.filter(pk__in=refusal.schools).order_by("code")
            if names := [
                site.name for site in lacking.exclude(pk__in=answered_for.get(refusal.pk, ()))
            ]:
                detail = _("A later request was stored, but it leaves out these schools: %(names)s")
                refusal.detail = detail % {"names": ", ".join(names)}
                refusal.outlook, refusal.is_outlived = Outlook.NEVER, True
                refusal.save()
            else:
                refusal.delete()
    return found


def standing() -> QuerySet[Refusal]:
    """Without those of slow requests, which failed after a later one had been stored."""
    later = PlacementRecord.objects.filter(
        pk=OuterRef("pk"), from_portal__isnull=False, revision__gt=OuterRef("arrival")
    )
    return Refusal.objects.filter(~Exists(later) | Q(is_outlived=True))


def _named_in(document: Any) -> dict[UUID, Named]:
    """By placement, from a request that may be wrong in any way."""
    ads = _part(document, "ads")
    company = _part(_part(document, "advertiser"), "companyName")
    named: dict[UUID, Named] = defaultdict(Named)
    for ad in ads[:MAX_ADS] if isinstance(ads, list) else ():
        words = (company, _part(ad, "title") or _part(ad, "caption"))
        about = " / ".join(each for each in words if each and isinstance(each, str))
        with suppress(ValueError):
            its = named[UUID(str(_part(ad, "portalPlacementId")))]
            its.words = storable_text(about, limit=200)
            its.schools.add(UUID(str(_part(ad, "v2SchoolId"))))
    return named


def _part(parent: object, name: str) -> Any:
    return parent.get(name) if isinstance(parent, dict) else None
