"""Where staff turn their own one-time codes on and off."""

from base64 import b32encode
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import authenticate
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters
from django_otp.plugins.otp_totp.models import TOTPDevice
from django_otp.util import random_hex

from portal.access import codes
from portal.access.sign_in import code_field
from portal.console.sent_twice import shown_once
from portal.models import User

_PENDING = "pending_code_secret"


class PasswordForm(forms.Form):
    """A browser left signed in is not enough. A wrong password counts towards the lockout."""

    password = forms.CharField(
        label=_("Your password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        self.request = request

    def clean_password(self) -> None:
        username, password = self.request.user.get_username(), self.cleaned_data["password"]
        if not authenticate(self.request, username=username, password=password):
            raise forms.ValidationError(_("This is not your password."))


class TurnOnForm(PasswordForm):
    code = code_field()

    def clean_code(self) -> None:
        if not codes.matches(self.request.session[_PENDING], self.cleaned_data["code"]):
            raise forms.ValidationError(
                _("This is not the code that the app should show now. Check the phone's clock.")
            )


@sensitive_post_parameters()
def code_page(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    page = _offer_turning_off if request.user.uses_codes else _offer_turning_on
    return page(request, request.user)


def _offer_turning_on(request: HttpRequest, user: User) -> HttpResponse:
    import segno

    secret = request.session.setdefault(_PENDING, random_hex(20))
    form = TurnOnForm(request)
    if form.is_valid():
        recovery_codes = codes.turn_on(user, secret=secret)
        codes.spend_code(user, form.data["code"])  # Or whoever saw it could sign in with it.
        del request.session[_PENDING]
        return shown_once(_show(request, recovery_codes=recovery_codes))
    device = TOTPDevice(user=user, key=secret)
    picture = segno.make(device.config_url).svg_data_uri(scale=4, light="#fff")
    return _show(request, form=form, picture=picture, secret=b32encode(device.bin_key).decode())


def _offer_turning_off(request: HttpRequest, user: User) -> HttpResponse:
    form = PasswordForm(request)
    if form.is_valid():
        codes.turn_off(user)
        messages.success(request, _("One-time codes are off."))
        return redirect("one_time_codes")
    return _show(request, form=form, left=codes.recovery_codes_left(user))


def _show(request: HttpRequest, **context: Any) -> HttpResponse:
    page = {**admin.site.each_context(request), "title": _("One-time codes"), **context}
    return render(request, "admin/access/codes.html", page)
