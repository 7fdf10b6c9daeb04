"""Runs the steps in settings.DAILY_STEPS.

A step works from how things stand, never from "yesterday". So one run catches up any number of
missed days, and a second run, even at the same time, repeats nothing.
"""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import date
from enum import StrEnum

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from delivery.models import DailyRun
from portal.db_errors import classify

# Not in the settings' list, since it reports on the finished run.
LAST_STEP = ("alerts", "delivery.operations.daily_steps.send_alerts")


# What people call the steps. Commands and stored runs use the names in the settings.
TITLES = {
    "end_expired": _("End what has run out"),
    "close_schools": _("Withdraw ads from schools that have closed or left"),
    "expire_holds": _("Cancel expired holds"),
    "swap_creatives": _("Make planned swaps"),
    "ask_schools": _("Ask schools about waiting ads"),
    "publish_fees": _("Send new fees"),
    "deliver": _("Work through the outbox"),
    "reconcile_ads": _("Reconcile the ads"),
    "send_again": _("Send every ad again, to a receiver that has no ledger"),
    "reconcile_payments": _("Reconcile the payments"),
    "reconcile_plays": _("Reconcile the plays"),
    "reconcile_received": _("Review what the receiver was sent"),
    "ask_outside": _("Ask the receiver for plays, and Stripe for undelivered events"),
    "reminders": _("Send payment reminders"),
    "digests": _("Send digests of findings"),
    "clear_uploads": _("Clear away advertisers' old uploads"),
    "measure_creatives": _("Measure creatives that have no length yet"),
    "prune": _("Delete old attempts"),
    "alerts": _("Send alerts"),
}


class StepStatus(StrEnum):
    OK = "ok"
    ATTENTION = "attention"
    FAILED = "failed"


@dataclass(frozen=True, kw_only=True)
class Day:
    today: date
    repair: bool = False


@dataclass(frozen=True)
class Done:
    """What a step returns."""

    count: int | None
    detail: str
    status: StepStatus = StepStatus.OK


@dataclass(frozen=True)
class StepResult:
    name: str
    status: StepStatus
    count: int | None
    detail: str
    seconds: float


def run_daily(day: Day, *, on_step: Callable[[], object] = lambda: None) -> list[StepResult]:
    run = DailyRun.objects.filter(pk=DailyRun.objects.create().pk)
    results: list[StepResult] = []

    def take(name: str, path: str) -> None:
        results.append(_run_step(name, path, day))
        run.update(steps=[asdict(result) for result in results])
        on_step()

    for name, path in settings.DAILY_STEPS.items():
        take(name, path)
    run.update(finished_at=Now())
    take(*LAST_STEP)
    return results


def _run_step(name: str, path: str, day: Day) -> StepResult:
    started = time.monotonic()
    try:
        done: Done = import_string(path)(day)
        status, count, detail = done.status, done.count, done.detail
    except Exception as error:  # noqa: BLE001 (it is logged and reported, and the next step runs)
        status, count, detail = StepStatus.FAILED, None, classify(error).message
    if connection.errors_occurred:  # The step may have lost the connection.
        connection.close_if_unusable_or_obsolete()
    return StepResult(name, status, count, detail, round(time.monotonic() - started, 2))


def title_of(name: str) -> str:
    """An old run may hold a step that no longer exists."""
    return str(TITLES.get(name, name))
