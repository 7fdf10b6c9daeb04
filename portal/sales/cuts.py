"""Where a slot is too short for its video or animation. A screen moves on when the time is up."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from django.db.models import F, IntegerField, Q
from django.db.models.functions import Cast
from django.template.defaultfilters import floatformat
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.console.display import name_some
from portal.models import Creative, Placement, Swap, Upload
from portal.models.placements import RUNNING, PlacementQuerySet

# A 15-second spot is 15.015 seconds at television's frame rate, and its sound is padded further.
GRACE_MS = 500


def is_cut(ad: Creative | Upload, *, seconds: int) -> bool:
    return ad.duration_ms is not None and ad.duration_ms > seconds * 1000 + GRACE_MS


def length_text(ad: Creative | Upload) -> str:
    """Empty for a still picture."""
    if ad.duration_ms is None:
        return _("length not known") if ad.media_type == "video" else ""
    return _("%(seconds)s seconds") % {"seconds": _seconds(ad.duration_ms)}


def cut_warning(ad: Creative | Upload | None, *, seconds: int) -> str:
    """What to tell whoever puts this in a slot of so many seconds. Empty if it fits."""
    if ad is None:
        return ""
    words = {"title": ad.title, "slot": seconds}
    if ad.duration_ms is None and ad.media_type == "video":
        unknown = _("The length of “%(title)s” is not known. A %(slot)d-second slot may cut it.")
        return unknown % words
    if ad.duration_ms and is_cut(ad, seconds=seconds):
        cut = _("“%(title)s” lasts %(length)s seconds, so a %(slot)d-second slot cuts it off.")
        return cut % {**words, "length": _seconds(ad.duration_ms)}
    return ""


def cut_warnings(
    placements: Iterable[Placement], *, creative: Creative | Upload | None = None
) -> list[str]:
    """One for each ad and length of slot, naming its placements. `creative` replaces their own."""
    codes: dict[str, dict[str, None]] = defaultdict(dict)
    for placement in placements:
        if warning := cut_warning(creative or placement.creative, seconds=placement.seconds):
            codes[warning][placement.code] = None
    return [f"{warning} ({name_some(list(named))})" for warning, named in codes.items()]


def placements_cut(*, today: date) -> PlacementQuerySet:
    """Those still to play whose ad, or one that is to be swapped in, is known to be cut off."""

    def too_long(seconds: str) -> Q:
        return Q(creative__duration_ms__gt=Cast(F(seconds), IntegerField()) * 1000 + GRACE_MS)

    swaps = Swap.objects.filter(too_long("placement__seconds"))
    return _still_to_play(today).filter(too_long("seconds") | Q(pk__in=swaps.values("placement")))


def cuts_of_creatives(creatives: Sequence[Creative]) -> dict[int, list[str]]:
    """By creative, the warnings for the slots that it is in or is likely to go to.

    Those are its own, its planned swaps' and its advertiser's empty ones. One that has no slot of
    its own yet may go to any of its advertiser's.
    """
    moving = [
        each for each in creatives if length_text(each) and each.status != Creative.Status.REVOKED
    ]
    slots = _slots_by_advertiser({each.advertiser_id for each in moving})
    swaps = set(Swap.objects.filter(creative__in=moving).values_list("creative", "placement"))
    warnings: dict[int, list[str]] = {each.pk: [] for each in creatives}
    for creative in moving:
        theirs = slots[creative.advertiser_id]
        own = [p for p in theirs if p.creative_id == creative.pk or (creative.pk, p.pk) in swaps]
        likely = [p for p in theirs if not own or p in own or p.creative_id is None]
        warnings[creative.pk] = cut_warnings(likely, creative=creative)
    return warnings


def cuts_of_new(ads: Sequence[Creative | Upload]) -> list[list[str]]:
    """For each ad that is not saved yet, a warning for each length of its advertiser's slots."""
    slots = _slots_by_advertiser({ad.advertiser_id for ad in ads if length_text(ad)})
    lengths = [sorted({each.seconds for each in slots[ad.advertiser_id]}) for ad in ads]
    return [
        [warning for seconds in own if (warning := cut_warning(ad, seconds=seconds))]
        for ad, own in zip(ads, lengths, strict=True)
    ]


def _slots_by_advertiser(advertisers: Iterable[object]) -> dict[object, list[Placement]]:
    placements = _still_to_play(timezone.localdate()).filter(contract__advertiser__in=advertisers)
    slots: dict[object, list[Placement]] = defaultdict(list)
    for placement in placements.select_related("contract"):
        slots[placement.contract.advertiser_id].append(placement)
    return slots


def is_still_to_play(placement: Placement, *, today: date) -> bool:
    return placement.status in RUNNING and (placement.ends_on or today) >= today


def _still_to_play(today: date) -> PlacementQuerySet:
    return Placement.objects.filter(status__in=RUNNING).exclude(ends_on__lt=today)


def _seconds(duration_ms: int) -> str:
    return str(floatformat(round(duration_ms / 1000, 1), -1))
