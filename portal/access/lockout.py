"""The lock that django-axes puts on a username: whether it holds, and what lifts it."""

from datetime import datetime

from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import OuterRef, QuerySet, Subquery, Sum
from django.utils import timezone

from portal.models import Authenticator, User


def recent_failures() -> QuerySet[AccessAttempt]:
    """Those that count towards a lock. There is a row for each username, address and browser."""
    since = timezone.now() - settings.AXES_COOLOFF_TIME
    recent: QuerySet[AccessAttempt] = AccessAttempt.objects.filter(attempt_time__gte=since)
    return recent


def failures_of_username() -> Subquery:
    """For a query of any model that has a `username`. Null if there are none."""
    same_name = recent_failures().filter(username=OuterRef("username")).order_by()
    return Subquery(
        same_name.values("username").annotate(total=Sum("failures_since_start")).values("total")
    )


def locked_until(username: str) -> datetime | None:
    failures = 0
    for row in recent_failures().filter(username=username).order_by("-attempt_time"):
        failures += row.failures_since_start
        if failures >= settings.AXES_FAILURE_LIMIT:
            until: datetime = row.attempt_time + settings.AXES_COOLOFF_TIME
            return until
    return None


def unlock(username: str) -> bool:
    """Forgets its failed sign-ins. Returns whether they had locked it."""
    was_locked = locked_until(username) is not None
    AccessAttempt.objects.filter(username=username).delete()
    return was_locked


def unlock_after_reset(user: User) -> None:
    """Not after a wrong code, or whoever reads the mailbox gets five more guesses each time."""
    since = timezone.now() - settings.AXES_COOLOFF_TIME
    if not Authenticator.objects.filter(user=user, wrong_code_at__gte=since).exists():
        unlock(user.username)
