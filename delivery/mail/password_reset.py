"""Django's reset pages, with the mail sent through the outbox.

The link is made as the mail is sent, so the outbox never holds one.
"""

import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import views
from django.contrib.auth.forms import PasswordResetForm
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils import timezone, translation
from django.utils.crypto import salted_hmac
from django.utils.http import urlsafe_base64_encode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.generic.base import ContextMixin

from delivery.mail.sending import Mail, MailHandler, enqueue_mail
from delivery.models import Destination, OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.handlers import Subject
from delivery.outbox.outcomes import Outcome
from portal.access import lockout
from portal.formats.dates import moment_text
from portal.models import User

KIND = "password_reset"
SHORTEST_GAP = timedelta(minutes=5)
# In that time. Anyone may ask, and each mail that is refused for good needs a person.
MOST_UNDELIVERED = 3


@transaction.atomic
def queue_reset(user: User) -> None:
    """Anyone may ask, so requests in quick succession share one mail while its link works."""
    user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    # A link is spent once any of these changes.
    account = salted_hmac(KIND, f"{user.password} {user.last_login} {user.email}").hexdigest()
    recent = OutboxItem.objects.filter(
        kind=KIND,
        created_at__gt=timezone.now() - SHORTEST_GAP,
        payload__user=user.pk,
        payload__account=account,
    )
    sent_or_coming = recent.filter(state=OutboxItem.State.SENT) | recent.in_flight()
    if not sent_or_coming.exists() and recent.count() < MOST_UNDELIVERED:
        payload = {"user": user.pk, "account": account, "language": translation.get_language()}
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
    """Reads the same whatever address was typed, so it says only what holds for all of them."""

    template_name = "admin/access/reset_asked.html"
    title = gettext_lazy("Password reset")  # Django's says that a mail was sent.

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        paused = Destination.objects.filter(name=MailHandler.destination, paused_at__isnull=False)
        return super().get_context_data(
            **context, minutes=SHORTEST_GAP.seconds // 60, mail_is_paused=paused.exists()
        )


class Choose(InAdmin, views.PasswordResetConfirmView):
    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        lockout.unlock_after_reset(form.user)
        if until := lockout.locked_until(form.user.username):
            still_locked = _(
                "Your password is changed. Because a wrong one-time code was entered, you stay "
                "locked out until %(time)s, or until someone in operations unlocks you."
            )
            messages.warning(self.request, still_locked % {"time": moment_text(until)})
            return redirect("admin:login")  # Django's last page says to sign in now.
        return response


class Chosen(InAdmin, views.PasswordResetCompleteView):
    pass


urlpatterns = [
    path("", Ask.as_view(), name="admin_password_reset"),
    path("sent/", Asked.as_view(), name="password_reset_done"),
    path("done/", Chosen.as_view(), name="password_reset_complete"),
    path("<uidb64>/<token>/", Choose.as_view(), name="password_reset_confirm"),
]
