"""What the home page shows besides the status checks. Its parts are in settings.HOME_PARTS.

A part takes the user and today's date, and yields only what that user may see.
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
class FirstStep:
    label: str
    done: bool
    url: str


def home_of(user: User, *, today: date) -> dict[str, Any]:
    shown = [each for path in settings.HOME_PARTS for each in import_string(path)(user, today)]
    steps = [each for each in shown if isinstance(each, FirstStep)]
    return {
        "tasks": [each for each in shown if isinstance(each, Task) and each.count],
        "figures": [each for each in shown if isinstance(each, Figure)],
        "steps": [] if all(step.done for step in steps) else steps,
    }
