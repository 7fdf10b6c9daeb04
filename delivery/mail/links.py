"""What every page behind a contact's link shares, and the mail that replaces an expired link."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import wraps
from http import HTTPStatus
from typing import Any

import pghistory
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from delivery.mail.sending import Mail, MailHandler, current_sender, enqueue_mail
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.handlers import Subject
from delivery.outbox.outcomes import Outcome
from portal.access import links
from portal.db_errors import DATABASE_ERRORS, classify
from portal.formats.dates import day_text
from portal.models import Contact, Link
from portal.models.contacts import Role
from portal.project.logs import hide_secrets

NEW_LINK = "link_mail"

_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex, nofollow, noarchive",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; form-action 'self'",
}

View = Callable[..., HttpResponseBase]


def behind_link(role: Role) -> Callable[[View], View]:
    """Call `view(request, contact, ...)` for an address `/link/<token>/...` that grants the role.

    There is no CSRF token: no cookie counts here, and whoever knows the address needs no forgery.
    """

    def decorate(view: View) -> View:
        @csrf_exempt
        @require_http_methods(["GET", "HEAD", "POST"])
        @wraps(view)
        def guarded(request: HttpRequest, token: str, **arguments: Any) -> HttpResponseBase:
            asked = request.GET.get("lang", "")
            language = asked if asked in dict(settings.LANGUAGES) else translation.get_language()
            # History keeps the address of each change, and this one holds the token.
            with translation.override(language), pghistory.context(url=hide_secrets(request.path)):
                try:
                    response = _open(request, token, role, view, arguments)
                except DATABASE_ERRORS as error:
                    classify(error)  # Logs the cause, which is not for outsiders.
                    response = _notice(request, "unavailable", HTTPStatus.SERVICE_UNAVAILABLE)
            add_never_cache_headers(response)
            for name, value in (_HEADERS | {"Content-Language": language}).items():
                response[name] = value
            return response

        return guarded

    return decorate


def _open(
    request: HttpRequest, token: str, role: Role, view: View, arguments: dict[str, Any]
) -> HttpResponseBase:
    now = timezone.now()
    try:
        link = links.find_link(token, role=role, visitor=links.visitor_of(request), now=now)
    except links.UnknownLinkError:
        return _notice(request, "unknown", HTTPStatus.NOT_FOUND)
    except links.TooManyGuessesError:
        response = _notice(request, "too_many", HTTPStatus.TOO_MANY_REQUESTS)
        response["Retry-After"] = links.MISSES_COUNT_FOR.seconds
        return response
    if not links.still_granted().filter(pk=link.pk).exists():
        return _notice(request, "revoked", HTTPStatus.GONE, sender=current_sender())
    if link.expires_at > now:
        return view(request, link.contact, **arguments)
    if "renew" not in request.POST:
        return _notice(request, "expired", HTTPStatus.GONE, sender=current_sender())
    _queue_new_link(link, page=request.path.partition(f"/{token}/")[2])
    return _notice(request, "renewed", HTTPStatus.OK, sender=current_sender())


def _notice(request: HttpRequest, what: str, status: HTTPStatus, **context: Any) -> HttpResponse:
    return render(request, "link/notice.html", {"what": what, **context}, status=status)


@transaction.atomic
def _queue_new_link(expired: Link, *, page: str) -> None:
    """At most one an hour, so that whoever holds an old link cannot flood the contact."""
    Contact.objects.select_for_update(no_key=True).get(pk=expired.contact_id)
    key = f"{expired.contact_id}.{expired.role}.{timezone.now():%Y%m%d%H}"
    if not OutboxItem.objects.filter(kind=NEW_LINK, key=key).exists():
        enqueue_mail(kind=NEW_LINK, key=key, payload={"link": expired.pk, "page": page})


class ContactMailHandler(MailHandler):
    """For mail with a link. Its key starts with the contact's id, and no link is ever stored."""

    def contact_of(self, item: OutboxItem, *, role: str) -> Contact | None:
        contacts = Contact.objects.select_related("school", "advertiser")
        return contacts.filter(pk=_contact_id(item), **{role: True}).first()

    def gone(self) -> Outcome:
        return outcomes.needless(
            gettext("Not sent: the contact is gone, or no longer has the role.")
        )

    def letter(
        self,
        contact: Contact,
        template: str,
        *,
        role: Role,
        page: str,
        lasts: timedelta = links.LIFETIME,
        **more: Any,
    ) -> str:
        now = timezone.now()
        context = {
            "contact": contact,
            "sender": current_sender(),
            "url": links.make_link(contact, role=role, page=page, now=now, lasts=lasts),
            "expires_on": day_text(now + lasts),
        }
        return render_to_string(template, context | more).strip() + "\n"

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        contacts = Contact.objects.select_related("school", "advertiser")
        found = contacts.in_bulk({_contact_id(item) for item in items})
        return {
            item.pk: Subject(contact.party, [contact])
            for item in items
            if (contact := found.get(_contact_id(item)))
        }


class NewLinkHandler(ContactMailHandler):
    kind = NEW_LINK
    label = _("New link")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        expired = links.still_granted().filter(pk=item.payload["link"]).first()
        if expired is None:
            return self.gone()
        contact, role = expired.contact, Role(expired.role)
        return Mail(
            to=contact.email,
            subject=gettext("[%(sender)s] Your new link") % {"sender": current_sender().name},
            body=self.letter(
                contact, "link/mail/new_link.txt", role=role, page=item.payload["page"]
            ),
        )


def _contact_id(item: OutboxItem) -> int:
    return int(item.key.partition(".")[0])
