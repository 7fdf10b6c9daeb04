"""Linking our schools to the platform's, which cannot be registered. A person confirms each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet, TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from delivery.publishing.connect import keep_ids, refused_as_unknown
from delivery.publishing.kimiterrace import answers
from delivery.publishing.transport import open_platform
from portal.booking import rebooking
from portal.console.bulk import BulkResult
from portal.db.spellings import fold, in_one_spelling
from portal.models import Booking, Placement, School, User
from portal.schools.prefectures import PREFECTURES


class Match(TextChoices):
    CODE = "code", _("Same school code")
    REFUSED = "refused", _("Connected, and known to the receiver again")
    NAME = "name", _("Same name only: check it")
    NONE = "none", _("No suggestion")


@dataclass(frozen=True)
class Suggestion:
    theirs: answers.School
    ours: School | None
    match: Match

    @property
    def is_sure(self) -> bool:
        return self.match in {Match.CODE, Match.REFUSED}


@dataclass(frozen=True)
class Links:
    suggestions: list[Suggestion]
    linked: list[tuple[answers.School, School]]
    # Ours, under an id that the platform does not list.
    unlisted: list[School]


class NoSecondsError(Exception):
    def __init__(self, schools: list[School]) -> None:
        self.schools = schools


def read_links() -> Links:
    """Raises RequestFailedError."""
    with open_platform() as platform:
        listed = platform.read_schools()
    connected = School.objects.filter(signage_id__isnull=False)
    by_id = {each.signage_id: each for each in connected.annotate(refused=refused_as_unknown())}
    pairs = [(theirs, by_id.pop(theirs.id)) for theirs in listed if theirs.id in by_id]
    taken = {theirs.id for theirs, _ours in pairs}
    suggestions = [
        *(Suggestion(theirs, ours, Match.REFUSED) for theirs, ours in pairs if ours.refused),
        *_suggest([theirs for theirs in listed if theirs.id not in taken], taken=taken),
    ]
    return Links(
        suggestions=sorted(suggestions, key=lambda each: list(Match).index(each.match)),
        linked=[(theirs, ours) for theirs, ours in pairs if not ours.refused],
        unlisted=list(by_id.values()),
    )


def _suggest(listed: Sequence[answers.School], *, taken: set[UUID]) -> list[Suggestion]:
    """Nothing is suggested where either side has two that fit."""
    free = School.objects.exclude(signage_id__in=taken)
    codes = {each.id: fold(each.code or "").strip().upper() for each in listed}
    single = [code for code, times in Counter(codes.values()).items() if times == 1]
    by_code = {school.code: school for school in free.filter(code__in=single)}
    rest = [each for each in listed if codes[each.id] not in by_code]
    named = _by_name(rest, free.exclude(code__in=by_code))
    return [
        Suggestion(each, ours, Match.CODE)
        if (ours := by_code.get(codes[each.id]))
        else Suggestion(each, named.get(each.id), Match.NAME if each.id in named else Match.NONE)
        for each in listed
    ]


def _by_name(listed: Sequence[answers.School], free: QuerySet[School]) -> dict[UUID, School]:
    numbers = {name: number for number, name in PREFECTURES.items()}
    keys = {each.id: (numbers.get(each.prefecture or "", 0), _plain(each.name)) for each in listed}
    near = free.filter(prefecture__in={number for number, _name in keys.values()})
    near = near.exclude(closed_on__lte=timezone.localdate()).exclude(listed_as_closed=True)
    ours = defaultdict(list)
    for pk, prefecture, name in near.values_list("pk", "prefecture", "name"):
        ours[prefecture, _plain(name)].append(pk)
    times = Counter(keys.values())
    found = {id_: ours[key][0] for id_, key in keys.items() if len(ours[key]) == times[key] == 1}
    schools = School.objects.in_bulk(found.values())
    return {id_: schools[pk] for id_, pk in found.items()}


def _plain(name: str) -> str:
    """岐阜県立 岐南工業高等学校 is 岐南工業高校."""
    words = "".join(fold(name).split()).replace("高等学校", "高校")
    return in_one_spelling(re.sub(r"^.{0,6}?[都道府県市区町村]立", "", words))


def link_schools(
    chosen: Mapping[UUID, School], *, rotation_seconds: int | None, by: User
) -> BulkResult[School]:
    """By the platform's id. It reads the list again, since the page may be old.

    Raises RequestFailedError and NoSecondsError, with nothing changed.
    """
    with open_platform() as platform:
        listed = {each.id for each in platform.read_schools()}
    result, ids = BulkResult[School](), {}
    times = Counter(school.pk for school in chosen.values())
    with rebooking():
        current = School.objects.annotate(refused=refused_as_unknown()).in_bulk(times)
        taken = set(
            School.objects.filter(signage_id__in=chosen).values_list("signage_id", flat=True)
        )
        for id_, school in chosen.items():
            now = current[school.pk]
            obstacles = (
                (id_ not in listed, _("The receiver no longer lists the school chosen for it.")),
                (times[school.pk] > 1, _("It was chosen for more than one of the receiver's.")),
                (now.signage_id == id_ and not now.refused, _("It is connected already.")),
                (
                    now.signage_id != id_ and id_ in taken,
                    _("Another school is already connected under this ID."),
                ),
                (
                    now.signage_id != id_ and now.signage_id in listed,
                    _("It is connected to another of the receiver's. Clear its ID first."),
                ),
            )
            obstacle = next((str(why) for applies, why in obstacles if applies), "")
            result.add(now, obstacle=obstacle)
            if not obstacle:
                ids[now.code] = id_
        unmeasured = [school for school in result.done if school.rotation_seconds is None]
        if unmeasured and rotation_seconds is None:
            raise NoSecondsError(unmeasured)
        keep_ids(ids, lacking=_refused_at(ids.values()), rotation_seconds=rotation_seconds, by=by)
    return result


def _refused_at(ids: Iterable[UUID]) -> set[UUID]:
    """Only a school that keeps its id has bookings under it."""
    booked = Booking.objects.live().filter(
        signage_id__in=list(ids), placement__in=Placement.objects.on_air()
    )
    return set(booked.values_list("placement", flat=True))
