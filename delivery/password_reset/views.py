"""Django's reset pages, with the mail sent through the outbox."""

from typing import Any

from axes.utils import reset as unlock
from django.contrib import admin
from django.contrib.auth import views
from django.contrib.auth.forms import PasswordResetForm
from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.generic.base import ContextMixin

from delivery.password_reset.mail import ResetMailHandler, queue_reset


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
