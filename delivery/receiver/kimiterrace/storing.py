"""Stores a request in the receiver's tables, whole or not at all.

This protocol's writers go in single file, so each can read, decide and write. Requests come at
human speed, and the slow part, copying files, is over before the lock is taken.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID, uuid5

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.receiver import upserts
from delivery.receiver.deliveries import lock_for_portal
from delivery.receiver.kimiterrace import left_out, refusals, wire
from delivery.receiver.kimiterrace.files import path_of
from delivery.receiver.kimiterrace.left_out import Shown
from delivery.receiver.kimiterrace.wire import Code, NotStoredError, refusal_of
from delivery.receiver.models import (
    UNVERSIONED,
    AdvertiserRecord,
    ContractRecord,
    CopiedFile,
    PlacementRecord,
    PortalAdvertiser,
    PortalContract,
    PortalPlacement,
    Site,
)
from delivery.receiver.verdicts import listed
from portal.db_errors import Kind, Problem
from portal.media.storage import StoredMedia

logger = logging.getLogger(__name__)

_PLACEHOLDERS = UUID("0b0f6a7e-51c4-4d0b-8a53-7f3e2c9d1a64")
# For the record of a contract that came with no start. Nothing plays by it.
_NO_START = datetime(1900, 1, 1, tzinfo=UTC)


def check(request: wire.Request) -> None:
    """Refuse what can be seen to fail, so that no file is copied for it."""
    if narrow := sorted({ad.scope for ad in request.ads} - {"school"}):
        detail = _(
            "The scope “%(scope)s” is narrower than a school. Keiji shows an ad on all of a "
            "school's screens or on none, and does not widen one."
        )
        raise NotStoredError(Code.CONFLICT, detail % {"scope": narrow[0]})
    known = Site.objects.filter(pk__in=request.school_ids).values_list("pk", flat=True)
    if unknown := request.school_ids.difference(known):
        detail = _("The receiver has no school with the id %(ids)s. Import it under that id.")
        raise _foreseen(Kind.MISSING_REFERENCE, detail % {"ids": listed(unknown)})
    _check_placements_are_the_portals(request)


def _check_placements_are_the_portals(request: wire.Request) -> None:
    others = PlacementRecord.objects.filter(pk__in=request.placement_ids, from_portal=None)
    if taken := list(others.values_list("pk", flat=True)):
        raise _not_the_portals(taken)


def _not_the_portals(ids: Sequence[UUID]) -> NotStoredError:
    detail = _("%(ids)s was delivered by Keiji's own protocol, and only that can change it.")
    return NotStoredError(Code.CONFLICT, detail % {"ids": listed(ids)})


def _foreseen(kind: Kind, message: str) -> NotStoredError:
    error = refusal_of(Problem(kind, message))
    logger.error("Refused before writing: %s", error)
    return error


@transaction.atomic
def store(request: wire.Request, copies: Sequence[StoredMedia], *, arrival: int) -> int:
    """Returns how many ads the request's placements now have."""
    sent = _by_placement(request.ads, copies)
    lock_for_portal(sent)
    _check_placements_are_the_portals(request)  # Again: the other protocol may have come since.
    held = left_out.ads_of(sent)
    _refuse_if_overtaken(request, sent, held, arrival=arrival)
    CopiedFile.objects.bulk_create(
        (CopiedFile(file=copy["file"], byte_size=copy["byte_size"]) for copy in copies),
        ignore_conflicts=True,
    )
    _store_advertiser(request.advertiser, arrival=arrival)
    contract_id = _store_contract(request, arrival=arrival)
    _store_placements(request, contract_id=contract_id, arrival=arrival)
    left_out.put_up(sent, now=timezone.now())
    changed = left_out.take_down_the_rest(sent, held, arrival=arrival, now=timezone.now())
    answered_for = left_out.shown_or_kept(sent)
    refusals.tell_staff(changed | refusals.forget(answered_for, before=arrival))
    return sum(map(len, sent.values()))


def _by_placement(ads: Sequence[wire.Ad], copies: Sequence[StoredMedia]) -> left_out.Ads:
    sent: left_out.Ads = defaultdict(dict)
    for ad, copy in zip(ads, copies, strict=True):
        shown = Shown(
            media_type=copy["media_type"],  # What the file is, whatever it was called.
            asset_fetch_url=path_of(copy),
            duration_sec=ad.duration_sec,
            display_order=ad.display_order,
            title=ad.title,
            caption=ad.caption or ad.title,
            link_url=ad.link_url,
        )
        if sent[ad.portal_placement_id].setdefault(ad.v2_school_id, shown) != shown:
            detail = _("The placement has two different ads for the school %(id)s.")
            raise _foreseen(Kind.DUPLICATE, detail % {"id": ad.v2_school_id})
    return dict(sent)


def _refuse_if_overtaken(
    request: wire.Request, sent: left_out.Ads, held: left_out.Ads, *, arrival: int
) -> None:
    """The portal gives up after 8 seconds, so its next request can finish before a slow one."""
    newer = PlacementRecord.objects.filter(pk__in=sent, revision__gt=arrival)
    for pk, advertiser_id in newer.values_list("pk", "contract__advertiser"):
        if sent[pk] != held[pk] or advertiser_id != request.advertiser.portal_company_id:
            raise _overtaken()


def _overtaken() -> NotStoredError:
    detail = _("A later request was stored first, and it stands.")
    return NotStoredError(Code.INTERNAL_ERROR, detail)


def _store_advertiser(sent: wire.Advertiser, *, arrival: int) -> None:
    pk = sent.portal_company_id
    if PortalAdvertiser.objects.filter(pk=pk, arrival__gt=arrival).exists():
        return  # A later request has spoken for it: one that was paused stays paused.
    status = "paused" if sent.status == "paused" else "active"
    row = sent.model_dump() | {"version": UNVERSIONED, "status": status}
    upserts.execute(upserts.UPSERT_ADVERTISERS, [row])
    stored = AdvertiserRecord.objects.get(pk=pk)
    if (stored.name, stored.industry, stored.status) != (sent.company_name, sent.industry, status):
        raise _not_the_portals([pk])
    PortalAdvertiser(
        record=stored,
        arrival=arrival,
        is_prospect=sent.status == "prospect",
        contact_email=sent.contact_email or "",
    ).save()


def _store_contract(request: wire.Request, *, arrival: int) -> UUID:
    """Returns the record that leads from the request's ads to its advertiser."""
    advertiser_id = request.advertiser.portal_company_id
    sent, pk = request.contract, request.contract_id
    if sent is None or pk is None:
        return _placeholder_of(advertiser_id)
    former = ContractRecord.objects.filter(pk=pk).values_list("advertiser", flat=True).first()
    if not PortalContract.objects.filter(pk=pk, arrival__gt=arrival).exists():
        terms = PortalContract(
            record_id=pk,
            arrival=arrival,
            monthly_fee=sent.monthly_fee_jpy,
            started_at=sent.started_at,
            ended_at=sent.ended_at,
        )
        _write_contract(terms, advertiser_id=advertiser_id)
        if former and former != advertiser_id:
            # Only the ads that are sent move. The contract's others stay with their advertiser.
            PlacementRecord.objects.filter(contract=pk).update(contract=_placeholder_of(former))
    elif former != advertiser_id:
        raise _overtaken()
    union = {"contract_id": pk, "school_ids": request.school_ids}
    upserts.execute(upserts.ADD_CONTRACT_SCHOOLS, [union])
    return pk


def _placeholder_of(advertiser_id: UUID) -> UUID:
    pk = uuid5(_PLACEHOLDERS, str(advertiser_id))
    terms = PortalContract(record_id=pk, arrival=0, is_placeholder=True)
    _write_contract(terms, advertiser_id=advertiser_id)
    return pk


def _write_contract(terms: PortalContract, *, advertiser_id: UUID) -> None:
    started_at = terms.started_at or _NO_START
    row = {
        "portal_contract_id": terms.record_id,
        "version": UNVERSIONED,
        "advertiser_id": advertiser_id,
        "monthly_fee_jpy": terms.monthly_fee or 0,
        "started_at": started_at,
        "ended_at": terms.ended_at if terms.ended_at and terms.ended_at > started_at else None,
    }
    upserts.execute(upserts.UPSERT_CONTRACTS, [row])
    if not ContractRecord.objects.filter(pk=terms.record_id, version=UNVERSIONED).exists():
        raise _not_the_portals([terms.record_id])
    terms.save()


def _store_placements(request: wire.Request, *, contract_id: UUID, arrival: int) -> None:
    titles = {ad.portal_placement_id: ad.title or ad.caption for ad in request.ads}
    rows = (
        {"id": pk, "revision": arrival, "contract_id": contract_id, "title": title}
        for pk, title in titles.items()
    )
    upserts.execute(upserts.UPSERT_PLACEMENTS, rows)
    advertiser_id = request.advertiser.portal_company_id
    PortalPlacement.objects.bulk_create(
        (PortalPlacement(record_id=pk, played_for_id=advertiser_id) for pk in titles),
        ignore_conflicts=True,
    )
    if request.advertiser.status != "paused":
        PortalPlacement.objects.filter(pk__in=titles).update(played_for=advertiser_id)
