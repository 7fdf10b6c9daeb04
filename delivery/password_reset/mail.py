"""The reset mail. Its link is made as it is sent, so the outbox never holds one."""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.handlers import Subject
from delivery.outbox.mail import Mail, MailHandler, enqueue_mail
from delivery.outbox.outcomes import Outcome
from portal.models import User

KIND = "password_reset"
SHORTEST_GAP = timedelta(minutes=5)


@transaction.atomic
def queue_reset(user: User) -> None:
    """Anyone may ask, so requests in quick succession share one mail."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    recent = OutboxItem.objects.filter(kind=KIND, created_at__gt=timezone.now() - SHORTEST_GAP)
    if not recent.filter(payload__user=user.pk).exists():
        payload = {"user": user.pk, "language": translation.get_language()}
        enqueue_mail(kind=KIND, key=str(uuid.uuid4()), payload=payload)


class ResetMailHandler(MailHandler):
    kind = KIND
    label = gettext_lazy("Password reset")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        user = User.objects.filter(pk=item.payload["user"], is_active=True).first()
        if user is None:
            return outcomes.needless(_("The user can no longer sign in."))
        if user.last_login and user.last_login > item.created_at:
            return outcomes.needless(_("The user has signed in since asking."))
        with translation.override(item.payload["language"]):
            return Mail(to=user.email, subject=_("Reset your Keiji password"), body=_body(user))

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        wanted = {item.pk: item.payload["user"] for item in items}
        users = User.objects.in_bulk(wanted.values())
        return {item: Subject(users[user]) for item, user in wanted.items() if user in users}


def _body(user: User) -> str:
    who = urlsafe_base64_encode(str(user.pk).encode())
    path = reverse("password_reset_confirm", args=[who, default_token_generator.make_token(user)])
    return _(
        "To choose a new password for %(username)s, open this link within %(minutes)d minutes:\n\n"
        "%(link)s\n\n"
        "If you did not ask for this, ignore this mail. Your password stays as it is."
    ) % {
        "username": user.username,
        "minutes": settings.PASSWORD_RESET_TIMEOUT // 60,
        "link": settings.BASE_URL + path,
    }
