"""The scale of the chart by day, which the page and the PDF share."""

from collections.abc import Sequence
from itertools import count

from billing.ad_reports.figures import Day


def ceiling(days: Sequence[Day]) -> int:
    """The least round number that holds every bar, and whose half is whole too."""
    most = max((day.plays for day in days), default=0)
    steps = (int(step * 10**power) for power in count() for step in (2, 4, 6, 8, 10))
    return next(step for step in steps if step >= most)
