"""Signing a user out everywhere. For a new password, Django does that by itself."""

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.utils import timezone

from portal.models import User


def end_sessions(user: User, *, keep_session: str | None = None) -> None:
    """The kept session keeps its key too: after a double tap, the browser drops the new cookie."""
    others = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=keep_session or "")
    theirs = [each.pk for each in others if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()
