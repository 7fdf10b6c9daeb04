"""Django's reset pages, with the mail sent through the outbox.

The link is made as the mail is sent, so the outbox never holds one.
"""

import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from axes.utils import reset as unlock
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import views
from django.contrib.auth.forms import PasswordResetForm
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.http import HttpResponse
from django.urls import path, reverse
from django.utils import timezone, translation
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.generic.base import ContextMixin

from delivery.mail.sending import Mail, MailHandler, enqueue_mail
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.handlers import Subject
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


class ResetForm(PasswordResetForm):
    def clean(self) -> None:
        if ResetMailHandler().missing_setting():
            reason = _("Mail is not set up here. Ask an administrator to set a new password.")
            self.add_error("email", reason)

    def save(self, *_args: Any, **_options: Any) -> None:
        for user in self.get_users(self.cleaned_data["email"]):
            queue_reset(user)


class InAdmin(ContextMixin):
    request: Any

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return admin.site.each_context(self.request) | super().get_context_data(**context)


class Ask(InAdmin, views.PasswordResetView):
    form_class = ResetForm


class Asked(InAdmin, views.PasswordResetDoneView):
    pass


class Choose(InAdmin, views.PasswordResetConfirmView):
    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        # Otherwise whoever reads the mailbox could buy five more guesses at the code each time.
        if not form.user.uses_codes:
            unlock(username=form.user.username)
        return response


class Chosen(InAdmin, views.PasswordResetCompleteView):
    pass


urlpatterns = [
    path("", Ask.as_view(), name="admin_password_reset"),
    path("sent/", Asked.as_view(), name="password_reset_done"),
    path("done/", Chosen.as_view(), name="password_reset_complete"),
    path("<uidb64>/<token>/", Choose.as_view(), name="password_reset_confirm"),
]
