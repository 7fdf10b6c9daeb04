"""What the home page shows besides the status checks. Its parts are in settings.HOME_PARTS.

A part takes the user and today's date, and yields only what that user may see. A task goes only to
those who can do it.
"""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from portal.models import User


@dataclass(frozen=True)
class Task:
    """Office work that waits. Unlike a status check, it never makes the system look unwell."""

    label: str
    count: int
    url: str


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    url: str


@dataclass(frozen=True)
class Start:
    """A piece of work that this user begins often."""

    label: str
    url: str


@dataclass(frozen=True)
class Bar:
    month: date
    firm: int
    # On top of that, and not agreed yet.
    hoped_for: int
    # Short enough to stand over the bar, and then in full.
    short: str
    exact: str


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    url: str
    bars: list[Bar]
    # What a bar of full height stands for, at least.
    top: int = 1

    @property
    def heights(self) -> list[tuple[Bar, int, int]]:
        """In per cent."""
        top = max(1, self.top, *(bar.firm + bar.hoped_for for bar in self.bars))
        return [(bar, bar.firm * 100 // top, bar.hoped_for * 100 // top) for bar in self.bars]


@dataclass(frozen=True)
class FirstStep:
    label: str
    done: bool
    url: str


def home_of(user: User, *, today: date) -> dict[str, Any]:
    shown = [each for path in settings.HOME_PARTS for each in import_string(path)(user, today)]
    steps = [each for each in shown if isinstance(each, FirstStep)]
    return {
        "tasks": [each for each in shown if isinstance(each, Task) and each.count],
        "starts": [each for each in shown if isinstance(each, Start)],
        "charts": [each for each in shown if isinstance(each, Chart)],
        "figures": [each for each in shown if isinstance(each, Figure)],
        "steps": [] if all(step.done for step in steps) else steps,
    }
