"""Keeps what was not stored, for a person to see: that portal tells nobody."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from delivery.receiver.kimiterrace.wire import MAX_ADS, NotStoredError, Outlook
from delivery.receiver.models import PlacementRecord, Refusal
from portal.db.locks import changing_findings
from portal.db.queries import storable_text

# Stand for the placement where none could be read, or none is to be believed.
UNREADABLE, WRONG_KEY = UUID(int=0), UUID(int=2**128 - 1)


def tell_staff(placement_ids: Collection[UUID]) -> None:
    """In the caller's transaction, so that no removal is committed without its finding."""
    if placement_ids:
        import_string(settings.RECEIVED_CHANGED)(placement_ids)


def note(document: object, error: NotStoredError, *, arrival: int) -> None:
    """Called while answering. A database that fails here is a reason to answer 5xx."""
    about = _named_in(document) or {UNREADABLE: ""}
    with changing_findings():
        earlier = dict(Refusal.objects.filter(pk__in=about).values_list("pk", "arrival"))
        for pk in (pk for pk in about if earlier.get(pk, 0) <= arrival):
            Refusal(
                placement_id=pk,
                arrival=arrival,
                outlook=error.outlook,
                about=about[pk],
                detail=storable_text(str(error), limit=1000),
                is_repeat=pk in earlier,
                refused_at=timezone.now(),
            ).save()
        tell_staff(about)


def note_wrong_key() -> None:
    """Anyone can cause this, so it keeps nothing of the request, and writes once a day."""
    if not Refusal.objects.filter(pk=WRONG_KEY, refused_at__date=timezone.localdate()).exists():
        with changing_findings():
            Refusal(
                pk=WRONG_KEY, arrival=0, outlook=Outlook.NEVER, refused_at=timezone.now()
            ).save()
            tell_staff([WRONG_KEY])


def forget(placement_ids: Collection[UUID], *, before: int) -> set[UUID]:
    """These have been stored. Returns those that had been refused."""
    ended = Refusal.objects.filter(pk__in=placement_ids, arrival__lt=before)
    if found := set(ended.values_list("pk", flat=True)):
        with changing_findings():  # Before the rows, as `note` does.
            ended.delete()
    return found


def standing() -> QuerySet[Refusal]:
    """Without those of slow requests, which failed after a later one had been stored."""
    later = PlacementRecord.objects.filter(
        pk=OuterRef("pk"), from_portal__isnull=False, revision__gt=OuterRef("arrival")
    )
    return Refusal.objects.filter(~Exists(later))


def _named_in(document: Any) -> dict[UUID, str]:
    """Each placement with words to know it by, from a request that may be wrong in any way."""
    ads = _part(document, "ads")
    company = _part(_part(document, "advertiser"), "companyName")
    named = {}
    for ad in ads[:MAX_ADS] if isinstance(ads, list) else ():
        words = (company, _part(ad, "title") or _part(ad, "caption"))
        about = " / ".join(each for each in words if each and isinstance(each, str))
        with suppress(ValueError):
            named[UUID(str(_part(ad, "portalPlacementId")))] = storable_text(about, limit=200)
    return named


def _part(parent: object, name: str) -> Any:
    return parent.get(name) if isinstance(parent, dict) else None
