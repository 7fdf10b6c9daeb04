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

from portal.access.codes import spend_code


def code_field(**options: Any) -> forms.CharField:
    attrs = {"autocomplete": "one-time-code", "autocapitalize": "none"}
    return forms.CharField(
        label=_("One-time code"), max_length=32, widget=forms.TextInput(attrs), **options
    )


class SignInForm(AdminAuthenticationForm):
    """One step and one message, so that a refusal does not confirm a guessed password."""

    code = code_field(required=False, help_text=_("Only if you have turned codes on."))
    error_messages = {
        **AdminAuthenticationForm.error_messages,
        "invalid_login": _("The username, the password or the one-time code is wrong."),
    }

    def confirm_login_allowed(self, user: Any) -> None:
        super().confirm_login_allowed(user)
        if user.uses_codes and not spend_code(user, self.cleaned_data.get("code", "")):
            user_login_failed.send(
                sender=__name__, credentials={"username": user.username}, request=self.request
            )
            raise self.get_invalid_login_error()


def locked_out(request: HttpRequest, *_refusal: Any) -> HttpResponse:
    context = {
        **admin.site.each_context(request),
        "title": _("Too many failed sign-ins"),
        "minutes": settings.AXES_COOLOFF_TIME.seconds // 60,
    }
    return render(request, "admin/access/locked_out.html", context, status=429)
