"""What needs a person now. Checks are listed in settings.STATUS_CHECKS.

The home page, `status`, the metrics and the alerts all read this one list, so they cannot disagree.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from delivery.operations.runbook import ADVICE, url_of_check
from delivery.outbox.causes import ADMINISTRATOR, Cause
from portal.console.display import Tone
from portal.db_errors import classify
from portal.troubles import troubles

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

UNREADABLE = "unreadable"


@dataclass(frozen=True, kw_only=True)
class Concern:
    """One cause, however many items it affects. `key` stays the same for as long as it lasts."""

    cause: Cause
    url: str
    key: str = ""
    count: int | None = None
    since: datetime | None = None
    tone: Tone = Tone.BAD
    # False while it is worth showing, but not worth a message.
    alerts: bool = True

    @property
    def headline(self) -> str:
        summary = str(self.cause.summary)
        return summary if self.count is None else f"{summary} ({self.count:,})"


@dataclass(frozen=True)
class Moment:
    """A time that is worth showing even when all is well."""

    label: "StrOrPromise"
    at: datetime
    url: str


@dataclass(frozen=True)
class Reading:
    count: int
    concerns: Sequence[Concern] = ()
    moment: Moment | None = None

    @classmethod
    def of(cls, concerns: Iterable[Concern]) -> "Reading":
        """Those that count nothing are left out."""
        found = [concern for concern in concerns if concern.count != 0]
        return cls(sum(concern.count or 1 for concern in found), found)


@dataclass(frozen=True)
class Check:
    name: str
    read: Callable[[], Reading]
    # Who sees it on the home page.
    permissions: Sequence[str]
    # False for everyday office work, which is shown but sends no alert.
    alerts: bool


@dataclass(frozen=True)
class Result:
    check: Check
    # None if the check itself failed.
    count: int | None
    concerns: Sequence[Concern]
    moment: Moment | None = None

    @property
    def ok(self) -> bool:
        return not self.concerns

    def as_json(self) -> dict[str, Any]:
        return {"name": self.check.name, "count": self.count, "ok": self.ok}


def status_check(
    *permissions: str, alerts: bool = True
) -> Callable[[Callable[[], Reading]], Check]:
    """Make a check of a function, under the function's name."""
    return lambda read: Check(read.__name__, read, permissions, alerts)


def noted_trouble(name: str) -> Reading:
    """For what `note_trouble` keeps under this name."""
    found = list(troubles(name))
    if not found:
        return Reading(0)
    advice = ADVICE[name]
    latest = max(found, key=lambda each: each.last_at)
    concern = Concern(
        cause=Cause(advice.summary, f"{advice.next_step} ({latest.detail})", advice.who),
        url=url_of_check(name),
        count=len(found),
        since=found[0].first_at,
    )
    return Reading.of([concern])


def run_checks(wanted: Callable[[Check], bool] = lambda check: True) -> list[Result]:
    checks: list[Check] = [import_string(path) for path in settings.STATUS_CHECKS]
    return [_run(check) for check in checks if wanted(check)]


def _run(check: Check) -> Result:
    try:
        with transaction.atomic():
            reading = check.read()
    except Exception as error:  # noqa: BLE001 (a broken check is a concern, and hides no other)
        summary = _("The check “%(name)s” could not be made.") % {"name": check.name}
        cause = Cause(summary, classify(error).message, ADMINISTRATOR)
        concern = Concern(key=UNREADABLE, cause=cause, url=reverse("admin:index"))
        return Result(check, None, [concern])
    return Result(check, reading.count, reading.concerns, reading.moment)
