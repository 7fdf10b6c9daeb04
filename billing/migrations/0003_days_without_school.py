"""Takes back what was found only because weekends and holidays counted as school days.

What also has a school day in it is left for the next reconciliation, which works it out anew.
"""

from datetime import date, timedelta
from functools import cache
from typing import Any

from django.db import migrations
from django.utils import timezone

# Stored once for all readers, so it carries both languages.
REASON = "対象の日がすべて休校日でした。 / None of its days was a school day."
NEW_YEAR = {(12, 29), (12, 30), (12, 31), (1, 1), (1, 2), (1, 3)}


@cache
def public_holidays(year: int) -> set[date]:
    import holidays

    return set(holidays.country_holidays("JP", years=year))


def is_school_day(day: date) -> bool:
    is_holiday = (day.month, day.day) in NEW_YEAR or day in public_holidays(day.year)
    return day.weekday() < 5 and not is_holiday


def days_of(finding: Any) -> list[date]:
    values = finding.values
    if finding.kind == "not_played":
        return [
            date.fromisoformat(f"{values['month']}-{int(n):02}") for n in values["days"].split(",")
        ]
    heard, seen = (
        date.fromisoformat(values["last_heard"][:10]),
        timezone.localdate(finding.last_seen_at),
    )
    return [heard + timedelta(n) for n in range(1, (seen - heard).days)]


def take_back(apps: Any, _schema_editor: object) -> None:
    now = timezone.now()
    waiting = apps.get_model("billing", "CreditProposal").objects.filter(status="proposed")
    missed = apps.get_model("billing", "MissedDay").objects.filter(proposal__in=waiting)
    school_days = filter(is_school_day, missed.values_list("day", flat=True).distinct())
    sound = missed.filter(day__in=list(school_days)).values("proposal")
    unfounded = list(waiting.exclude(pk__in=sound).values_list("pk", flat=True))
    missed.filter(proposal__in=unfounded).delete()
    waiting.filter(pk__in=unfounded).update(status="withdrawn", reason=REASON, decided_at=now)

    findings = (
        apps.get_model("delivery", "Finding")
        .objects.filter(subject="plays")
        .exclude(state="closed")
    )
    dated = findings.filter(kind="not_played") | findings.filter(
        kind="silent_screen", values__last_heard__regex=r"^\d"
    )
    gone = [each.pk for each in dated.iterator() if not any(map(is_school_day, days_of(each)))]
    findings.filter(pk__in=gone).update(state="closed", closed_at=now)


class Migration(migrations.Migration):
    dependencies = [("billing", "0002_dark_days"), ("delivery", "0001_initial")]

    operations = [migrations.RunPython(take_back, migrations.RunPython.noop)]
