"""The 30 days up to a run, measured out for templates/admin/delivery/run/chart.html."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Run, Sighting
from portal.db.queries import count_of

DAYS = 30
LEFT, DAY_WIDTH = 48, 28
BASELINE, HEIGHT = 130, 100
LEAST_HEIGHT = 3  # One finding beside thousands must still show.
LABEL_EVERY = 5


@dataclass(frozen=True, kw_only=True)
class Day:
    on: date
    x: int
    labelled: bool
    run: Run | None = None  # Its worst, so that a repair on the same day hides nothing.
    open_count: int = 0
    new_count: int = 0
    scale: int = 1

    @property
    def height(self) -> int:
        return self._height_of(self.open_count)

    @property
    def new_height(self) -> int:
        return self._height_of(self.new_count)

    @property
    def top(self) -> int:
        return BASELINE - self.height

    @property
    def summary(self) -> str:
        if self.run is None:
            return _("No run")
        if not self.open_count:
            return self.run.get_status_display()
        return _("Open: %(open)d. New: %(new)d.") % {"open": self.open_count, "new": self.new_count}

    def _height_of(self, count: int) -> int:
        return count and max(LEAST_HEIGHT, HEIGHT * count // self.scale)


@dataclass(frozen=True, kw_only=True)
class Chart:
    days: list[Day]
    scale: int
    drift_began: Run | None

    @property
    def has_partial_day(self) -> bool:
        return any(day.run and day.run.status == Run.Status.PARTIAL for day in self.days)

    @property
    def drift_day(self) -> Day | None:
        began_on = self.drift_began and timezone.localdate(self.drift_began.started_at)
        return next((day for day in self.days if day.on == began_on), None)


def chart_up_to(run: Run, *, last_day: date | None = None) -> Chart:
    history = Run.objects.filter(subject=run.subject, started_at__lte=run.started_at)
    first_day = (last_day or timezone.localdate(run.started_at)) - timedelta(days=DAYS - 1)
    arrivals = Sighting.objects.filter(change__in=[Sighting.Change.NEW, Sighting.Change.REOPENED])
    shown = history.filter(started_at__date__gte=first_day).exclude(status=Run.Status.RUNNING)
    by_day = defaultdict(list)
    for each in shown.annotate(new_count=count_of(arrivals, per="run")):
        by_day[timezone.localdate(each.started_at)].append(each)
    scale = max([1, *(each.open_count or 0 for runs in by_day.values() for each in runs)])
    dates = (first_day + timedelta(days=index) for index in range(DAYS))
    days = [_day(index, on, by_day[on], scale=scale) for index, on in enumerate(dates)]
    return Chart(days=days, scale=scale, drift_began=_drift_began(history))


def _day(index: int, on: date, runs: Sequence[Any], *, scale: int) -> Day:
    worst = max(runs, key=_severity, default=None)
    open_count = (worst.open_count or 0) if worst else 0
    return Day(
        on=on,
        x=LEFT + index * DAY_WIDTH,
        labelled=(index + 1) % LABEL_EVERY == 0 or index == 0,
        run=worst,
        open_count=open_count,
        new_count=min(open_count, sum(run.new_count for run in runs)),
        scale=scale,
    )


def _severity(run: Run) -> int:
    """A day counts as failed only if no run got through."""
    return -1 if run.open_count is None else run.open_count


def _drift_began(history: QuerySet[Run]) -> Run | None:
    """The first run with findings since the last that had none."""
    if clean := history.filter(open_count=0).first():
        history = history.filter(started_at__gt=clean.started_at)
    return history.filter(status=Run.Status.FINDINGS).last()
