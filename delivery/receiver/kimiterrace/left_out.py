"""Removal by absence: honoured, kept, and undone.

The portal removes a school by leaving it out, and a lookup that failed there looks just the same.
"""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.receiver import upserts
from delivery.receiver.deliveries import lock_for_portal
from delivery.receiver.models import Ad, AdvertiserRecord, LeftOutAd, PlacementRecord


@dataclass(frozen=True, kw_only=True)
class Shown:
    """An ad row without its placement, school and period."""

    media_type: str
    asset_fetch_url: str
    duration_sec: int
    display_order: int
    title: str | None
    caption: str | None
    link_url: str | None

    @property
    def creative(self) -> "Shown":
        """Without its turn, which may well differ from school to school."""
        return replace(self, display_order=0)


# By placement, and then by school.
Ads = dict[UUID, dict[UUID, Shown]]


def ads_of(placement_ids: Collection[UUID]) -> Ads:
    held: Ads = {pk: {} for pk in placement_ids}
    rows = Ad.objects.filter(portal_placement__in=held)
    for row in rows.values("portal_placement", "school", *(each.name for each in fields(Shown))):
        placement_id, school_id = row.pop("portal_placement"), row.pop("school")
        held[placement_id][school_id] = Shown(**row)
    return held


def put_up(ads: Ads, *, now: datetime) -> None:
    """An ad has no period here. It plays from when it was first stored."""
    held = Ad.objects.filter(portal_placement__in=ads)
    starts = {
        row[:2]: row[2] for row in held.values_list("portal_placement", "school", "starts_at")
    }
    rows = (
        asdict(shown)
        | {"portal_placement_id": placement_id, "v2_school_id": school_id}
        | {"starts_at": min(now, starts.get((placement_id, school_id), now))}
        for placement_id, by_school in ads.items()
        for school_id, shown in by_school.items()
    )
    upserts.execute(upserts.UPSERT_ADS, rows)
    schools = ({"placement_id": pk, "school_ids": list(each)} for pk, each in ads.items())
    upserts.execute(upserts.ADD_PLACEMENT_SCHOOLS, schools)


def take_down_the_rest(sent: Ads, held: Ads, *, arrival: int, now: datetime) -> set[UUID]:
    """Remove and keep what `sent` leaves out. Returns the placements whose kept ads changed."""
    kept = LeftOutAd.objects.filter(placement__in=sent)
    back = [each for each in kept.all() if each.school_id in sent[each.placement_id]]
    kept.filter(pk__in=[each.pk for each in back]).delete()
    gone = LeftOutAd.objects.bulk_create(
        LeftOutAd(
            placement_id=pk,
            school_id=school,
            arrival=arrival,
            removed_at=now,
            ad=asdict(ad),
            was_its_own=len({each.creative for each in by_school.values()}) > 1,
        )
        for pk, by_school in held.items()
        for school, ad in by_school.items()
        if school not in sent[pk]
    )
    removals = ({"placement_id": ad.placement_id, "school_ids": [ad.school_id]} for ad in gone)
    upserts.execute(upserts.REMOVE_ADS, removals)
    edited = [pk for pk in sent if _is_edited(sent[pk], held[pk])]
    kept.filter(placement__in=edited).update(is_outdated=True)
    return {each.placement_id for each in (*back, *gone)}


def shown_or_kept(shown: Ads) -> dict[UUID, set[UUID]]:
    schools = {pk: set(by_school) for pk, by_school in shown.items()}
    kept = LeftOutAd.objects.filter(placement__in=shown)
    for pk, school in kept.values_list("placement", "school"):
        schools[pk].add(school)
    return schools


def _is_edited(sent: dict[UUID, Shown], held: dict[UUID, Shown]) -> bool:
    known = {ad.creative for ad in held.values()}
    return any(
        ad.creative != held[school].creative if school in held else ad.creative not in known
        for school, ad in sent.items()
    )


class NotRestoredError(Exception):
    """The message says why."""


@dataclass(frozen=True)
class Restored:
    schools: list[str]
    # They got the placement's ad as it is now, and not the one that they had.
    is_newer: bool


@transaction.atomic
def restore(placement_id: UUID, *, arrival: int) -> Restored:
    """Put back the ads that one request removed, where they are still missing."""
    lock_for_portal([placement_id])
    kept = LeftOutAd.objects.filter(placement=placement_id, arrival=arrival)
    missing = list(kept.select_related("school").order_by("school__code"))
    if not missing:
        raise NotRestoredError(_("These schools have the ad again already."))
    contract = PlacementRecord.objects.get(pk=placement_id).contract
    if contract is None or contract.advertiser.status == AdvertiserRecord.Status.PAUSED:
        raise NotRestoredError(
            _("The portal has paused this ad or taken it down, so it would not play.")
        )
    current = {ad.creative for ad in ads_of([placement_id])[placement_id].values()}
    ads = {each.school_id: _to_show(each, current) for each in missing}
    put_up({placement_id: ads}, now=timezone.now())
    union = {"contract_id": contract.pk, "school_ids": list(ads)}
    upserts.execute(upserts.ADD_CONTRACT_SCHOOLS, [union])
    kept.delete()
    is_newer = any(asdict(ads[each.school_id]) != each.ad for each in missing)
    return Restored([each.school.name for each in missing], is_newer)


def _to_show(kept: LeftOutAd, current: set[Shown]) -> Shown:
    own = Shown(**kept.ad)
    if not kept.is_outdated:
        return own
    if kept.was_its_own or len(current) != 1:
        raise NotRestoredError(
            _(
                "The ad has changed since, and differs from school to school. "
                "Have the portal send it again with these schools."
            )
        )
    return replace(next(iter(current)), display_order=own.display_order)
