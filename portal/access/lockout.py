"""Keeping a user out: the lock that django-axes puts on a username, and ending sessions."""

from datetime import datetime

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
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


def end_sessions(user: User, *, keep_session: str | None = None) -> None:
    """Signs them out everywhere. For a new password, Django does that by itself.

    The kept session keeps its key too: after a double tap, the browser drops the new cookie.
    """
    others = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=keep_session or "")
    theirs = [each.pk for each in others if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()
