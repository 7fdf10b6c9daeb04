"""Links that let a contact open a page without a login. The token in the address is the key."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import BooleanField, Case, F, QuerySet, When
from django.http import HttpRequest

from portal.models import Contact, Link
from portal.models.contacts import LinkMiss, Role

LIFETIME = timedelta(days=60)
MOST_MISSES = 20
MISSES_COUNT_FOR = timedelta(minutes=10)


class UnknownLinkError(Exception):
    pass


class TooManyGuessesError(Exception):
    pass


def make_link(
    contact: Contact, *, role: Role, page: str, now: datetime, lasts: timedelta = LIFETIME
) -> str:
    """The whole address. It cannot be read back, so make it where it is put into a mail."""
    token = secrets.token_urlsafe(24)
    Link.objects.create(
        contact=contact,
        role=role,
        email=contact.email,
        digest=_digest(token),
        made_at=now,
        expires_at=now + lasts,
    )
    return f"{settings.BASE_URL}/link/{token}/{page}"


def find_link(token: str, *, role: Role, visitor: str, now: datetime) -> Link:
    """It may have expired or been revoked. Past the limit, a right guess is refused as well."""
    misses = LinkMiss.objects.filter(address=visitor, missed_at__gt=now - MISSES_COUNT_FOR)
    if misses.count() >= MOST_MISSES:
        raise TooManyGuessesError
    links = Link.objects.select_related("contact__school", "contact__advertiser")
    if link := links.filter(digest=_digest(token), role=role).first():
        return link
    LinkMiss.objects.filter(missed_at__lte=now - MISSES_COUNT_FOR).delete()
    LinkMiss.objects.create(address=visitor, missed_at=now)
    raise UnknownLinkError


def still_granted() -> QuerySet[Link]:
    """Not revoked, and its contact still has the role and the address that it went to."""
    has_role = Case(
        *(When(role=role, then=F(f"contact__{role}")) for role in Role), output_field=BooleanField()
    )
    return Link.objects.filter(has_role, revoked_at=None, email__iexact=F("contact__email"))


def revoke_links(contacts: QuerySet[Contact], *, now: datetime) -> set[int]:
    """Expired ones too, since they could ask for another. Returns the contacts that had any."""
    links = Link.objects.filter(contact__in=contacts, revoked_at=None)
    had = set(links.values_list("contact", flat=True))
    links.update(revoked_at=now)
    return had


def visitor_of(request: HttpRequest) -> str:
    """Behind our proxy, the last address of its header is the one that a visitor cannot forge."""
    forwarded = request.headers.get("X-Forwarded-For") if settings.SECURE_PROXY_SSL_HEADER else ""
    return str(forwarded or request.META["REMOTE_ADDR"]).rpartition(",")[2].strip()[:64]


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
