"""Keeps a screen's counts. Each entry is judged alone, and a batch is stored in one commit."""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from typing import TypeVar
from uuid import UUID

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import ValidationError

from delivery.protocol import describe
from delivery.receiver.kimiterrace.files import as_stored
from delivery.receiver.models import PlacementSchool, PlayCount, Screen, UnplayableFile
from delivery.receiver.models.screens import DAY_SECONDS
from delivery.receiver.screens.reports import Answer, Batch, Failure, Reason, Result, Tally
from portal.troubles import clear_trouble, note_trouble

logger = logging.getLogger(__name__)

LONGEST_AD_SECONDS = 300
OLDEST_DAYS = 400
MAX_TALLIES = 2000  # Of one ad, screen and day.

ACCEPTED = Result(status="accepted")
DUPLICATE = Result(status="duplicate")

Entry = TypeVar("Entry", Tally, Failure)


def receive(screen: Screen, batch: Batch, *, today: date) -> Answer:
    with transaction.atomic():
        # One batch of a screen at a time, since its ads share the seconds of a day.
        Screen.objects.select_for_update(no_key=True).get(pk=screen.pk)
        tallies = _read(Tally, batch.counts, screen=screen)
        failures = _read(Failure, batch.failures, screen=screen)
        days = _Days(screen, {each.day for each in tallies if isinstance(each, Tally)})
        answer = Answer(
            counts=[
                (_impossible(each, today=today) or days.add(each))
                if isinstance(each, Tally)
                else each
                for each in tallies
            ],
            failures=[ACCEPTED if isinstance(each, Failure) else each for each in failures],
        )
        days.save()
        _note_failures(
            screen,
            [each for each in failures if isinstance(each, Failure)],
            played={placement for day, placement in days.changed if day == today},
        )
    _report_rejections(screen, answer)
    return answer


class _Days:
    """A screen's counts on some days, as a batch changes them."""

    def __init__(self, screen: Screen, days: set[date]) -> None:
        self.screen = screen
        self.held = {(row.day, row.placement_id): row for row in screen.counts.filter(day__in=days)}
        self.changed: dict[tuple[date, UUID], PlayCount] = {}
        self.seconds: Counter[date] = Counter()
        for row in self.held.values():
            self.seconds[row.day] += row.seconds

    def add(self, tally: Tally) -> Result:
        key = (tally.day, tally.placement_id)
        row = self.held.get(key) or PlayCount(
            screen=self.screen, placement_id=tally.placement_id, day=tally.day, plays=0, seconds=0
        )
        plays, seconds = row.tallies.get(tally.tally_id, (0, 0))
        more_plays, more_seconds = max(tally.plays - plays, 0), max(tally.seconds - seconds, 0)
        if not (more_plays or more_seconds):
            return DUPLICATE
        if self.seconds[tally.day] + more_seconds > DAY_SECONDS:
            detail = _("With this count, the screen played more seconds than the day has.")
            return _rejected(Reason.IMPOSSIBLE_SECONDS, detail)
        if not plays and len(row.tallies) >= MAX_TALLIES:
            detail = _("An ad has at most %(limit)d tallies on one screen and day.")
            return _rejected(Reason.TOO_MANY_TALLIES, detail % {"limit": MAX_TALLIES})
        row.tallies[tally.tally_id] = [plays + more_plays, seconds + more_seconds]
        row.plays += more_plays
        row.seconds += more_seconds
        self.seconds[tally.day] += more_seconds
        self.held[key] = self.changed[key] = row
        return ACCEPTED

    def save(self) -> None:
        for row in self.changed.values():
            row.pk = None  # Old and new rows then go in one statement.
        PlayCount.objects.bulk_create(
            self.changed.values(),
            update_conflicts=True,
            unique_fields=["screen", "day", "placement"],
            update_fields=["plays", "seconds", "tallies"],
        )


def _read(kind: type[Entry], raw: Sequence[object], *, screen: Screen) -> list[Entry | Result]:
    """Each entry, or its rejection if it is malformed or names an ad the school never had."""
    entries = [_parse(kind, each) for each in raw]
    named = {each.placement_id for each in entries if not isinstance(each, Result)}
    ever_had = PlacementSchool.objects.filter(school=screen.school_id, placement__in=named)
    known = set(ever_had.values_list("placement", flat=True))
    unknown = _rejected(Reason.UNKNOWN_AD, _("This screen's school never had this ad."))
    return [
        each if isinstance(each, Result) or each.placement_id in known else unknown
        for each in entries
    ]


def _parse(kind: type[Entry], raw: object) -> Entry | Result:
    try:
        return kind.model_validate(raw)
    except ValidationError as error:
        return _rejected(Reason.INVALID, describe(error))


def _impossible(tally: Tally, *, today: date) -> Result | None:
    if tally.day > today:
        return _rejected(Reason.FUTURE_DAY, _("This day has not begun in Japan."))
    if (today - tally.day).days > OLDEST_DAYS:
        detail = _("This day is more than %(days)d days ago.") % {"days": OLDEST_DAYS}
        return _rejected(Reason.TOO_OLD, detail)
    if not tally.plays <= tally.seconds <= tally.plays * LONGEST_AD_SECONDS:
        return _rejected(Reason.IMPOSSIBLE_SECONDS, _("An ad plays for 1 to 300 seconds."))
    return None


def _note_failures(screen: Screen, failures: Sequence[Failure], *, played: set[UUID]) -> None:
    latest = {failure.placement_id: failure for failure in failures}
    screen.unplayable.filter(placement__in=played).delete()
    UnplayableFile.objects.bulk_create(
        (
            UnplayableFile(screen=screen, placement_id=pk, url=as_stored(f.url), detail=f.detail)
            for pk, f in latest.items()
        ),
        update_conflicts=True,
        unique_fields=["screen", "placement"],
        update_fields=["url", "detail", "reported_at"],
    )


def _rejected(reason: Reason, detail: str) -> Result:
    return Result(status="rejected", reason=reason, detail=detail)


def _report_rejections(screen: Screen, answer: Answer) -> None:
    results = (*answer.counts, *answer.failures)
    if reasons := Counter(str(result.reason) for result in results if result.reason):
        logger.warning("Rejected from screen %s: %s", screen.pk, dict(reasons))
        detail = f"{screen.school.name} {screen.name}: {', '.join(reasons)}"
        note_trouble("rejected_counts", detail, key=str(screen.pk), lasts=timedelta(days=3))
    elif results:
        clear_trouble("rejected_counts", key=str(screen.pk))
