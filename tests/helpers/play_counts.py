"""Puts screens and their counts in the receiver."""

from datetime import UTC, datetime

from delivery.receiver.models import PlayCount, Screen


def screen_at(school_id, name="昇降口"):
    added = {"created_at": datetime(2026, 1, 1, tzinfo=UTC)}
    return Screen.objects.get_or_create(school_id=school_id, name=name, defaults=added)[0]


def played(placement_id, school_id, day, plays, **screen):
    PlayCount.objects.create(
        screen=screen_at(school_id, **screen),
        placement_id=placement_id,
        day=day,
        plays=plays,
        seconds=7 * plays,
    )
