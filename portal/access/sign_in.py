"""Signing in. django-axes counts the failures, by username."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.admin.forms import AdminAuthenticationForm
from django.contrib.auth.signals import user_login_failed
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from portal.access import codes


def code_field(**options: Any) -> forms.CharField:
    attrs = {"autocomplete": "one-time-code", "autocapitalize": "none"}
    return forms.CharField(
        label=_("One-time code"), max_length=32, widget=forms.TextInput(attrs), **options
    )


class SignInForm(AdminAuthenticationForm):
    """One step and one message, so that a refusal does not confirm a guessed password."""

    code = code_field(
        required=False,
        help_text=_("Only if you have turned codes on. Without your phone, type a recovery code."),
    )
    error_messages = {
        **AdminAuthenticationForm.error_messages,
        "invalid_login": _("The username, the password or the one-time code is wrong."),
    }

    def confirm_login_allowed(self, user: Any) -> None:
        super().confirm_login_allowed(user)
        user.refresh_from_db(fields=["uses_codes"])  # Checking the password took a while.
        if user.uses_codes and not codes.spend_code(user, self.cleaned_data.get("code", "")):
            user_login_failed.send(
                sender=__name__, credentials={"username": user.username}, request=self.request
            )
            raise self.get_invalid_login_error()

    def get_invalid_login_error(self) -> forms.ValidationError:
        """A changed key is told to whoever types an app's code, so it gives no password away."""
        error = super().get_invalid_login_error()
        if codes.is_app_code(self.cleaned_data.get("code", "")) and codes.with_unreadable_seeds():
            key_changed = _(
                "The server's secret key has changed, so apps that were set up before that give "
                "codes that do not work. If yours is one, enter a recovery code instead, or ask "
                "a superuser to turn off your one-time codes."
            )
            return forms.ValidationError([error, key_changed])
        return error


def locked_out(request: HttpRequest, *_refusal: Any) -> HttpResponse:
    context = {
        **admin.site.each_context(request),
        "title": _("Too many failed sign-ins"),
        "minutes": settings.AXES_COOLOFF_TIME.seconds // 60,
    }
    return render(request, "admin/access/locked_out.html", context, status=429)
