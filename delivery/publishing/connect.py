"""Registering our schools with the receiver, and keeping the ids that it has for them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, TextField
from django.db.models.functions import Cast

from delivery.models import OutboxItem
from delivery.models.publications import AD
from delivery.outbox.replay import replay
from delivery.protocol import Reason
from delivery.publishing.revisions import republish
from delivery.publishing.transport import Transport, open_transport
from portal.booking import rebooking
from portal.models import Booking, Placement, School, User
from portal.models.consents import may_show

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class Connected:
    changed: list[School]
    # Registered again under the id that they had, which mends a receiver that had lost them.
    unchanged: list[School]
    # How many placements the receiver lacked at those.
    sent_again: int = 0


def connect_schools(
    schools: Iterable[School], *, rotation_seconds: int | None = None, by: User | None = None
) -> Connected:
    """Register the schools and keep their ids, which publishes the ads that waited for them.

    A school that the receiver had lost gets all its ads again.
    `rotation_seconds` goes to the schools that have none yet.
    Raises RequestFailedError, with nothing changed here. Registering again is safe.
    """
    names = {school.code: school.name for school in schools}
    with open_transport() as transport:
        ids = transport.register_schools(list(names.items()))
        lacking = _lacking_ads(transport, schools=ids.values())
    return keep_ids(ids, lacking=lacking, rotation_seconds=rotation_seconds, by=by)


def keep_ids(
    ids: Mapping[str, UUID], *, lacking: set[UUID], rotation_seconds: int | None, by: User | None
) -> Connected:
    """`ids` is by school code. The placements that the receiver is `lacking` go again."""
    connected = Connected(changed=[], unchanged=[], sent_again=len(lacking))
    with rebooking():
        for school in School.objects.filter(code__in=ids):
            same = school.signage_id == ids[school.code]
            (connected.unchanged if same else connected.changed).append(school)
            school.signage_id = ids[school.code]
            if school.rotation_seconds is None:
                school.rotation_seconds = rotation_seconds
        School.objects.bulk_update(
            connected.changed, ["signage_id", "rotation_seconds"], batch_size=1000
        )
        _send_again(lacking, by=by)
    return connected


def _lacking_ads(transport: Transport, *, schools: Iterable[UUID]) -> set[UUID]:
    """The placements that belong at one of these schools, and are not there."""
    booked = Booking.objects.live().filter(
        signage_id__in=list(schools), placement__in=Placement.objects.on_air()
    )
    booked = booked.filter(may_show(creative="placement__creative"))
    wanted = set(booked.values_list("placement", "signage_id"))
    placements = {placement for placement, _school in wanted}
    held = transport.read_ads(sorted(placements))
    there = {(placement, row.ad.v2_school_id) for placement in held for row in held[placement]}
    return {placement for placement, _school in wanted - there}


def _send_again(placements: set[UUID], *, by: User | None) -> None:
    items = OutboxItem.objects.filter(kind=AD, key__in=map(str, placements))
    refused = items.filter(reason=Reason.UNKNOWN_SCHOOL).values_list("pk", flat=True)
    replay(refused, by=by, states=[OutboxItem.State.DEAD])
    queued = items.filter(state=OutboxItem.State.PENDING).values_list("key", flat=True)
    if lost := placements - set(map(UUID, queued)):
        republish(dict.fromkeys(lost, 0))


def refused_as_unknown() -> Exists:
    """Of a school. An item that a later revision has followed says nothing of today."""
    later = OutboxItem.objects.filter(
        kind=OuterRef("kind"), key=OuterRef("key"), revision__gt=OuterRef("revision")
    )
    refusals = OutboxItem.objects.dead().filter(~Exists(later), reason=Reason.UNKNOWN_SCHOOL)
    return Exists(refusals.filter(detail__contains=Cast(OuterRef("signage_id"), TextField())))


def schools_named_in(texts: Sequence[str]) -> list[list[School]]:
    """For each of the receiver's messages, our schools whose ids it quotes."""
    quoted = [[UUID(found) for found in dict.fromkeys(_UUID.findall(text))] for text in texts]
    known = School.objects.filter(signage_id__in={each for ids in quoted for each in ids})
    schools = {school.signage_id: school for school in known}
    return [[schools[each] for each in ids if each in schools] for ids in quoted]
