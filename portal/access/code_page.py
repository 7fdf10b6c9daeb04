"""Where staff turn their own one-time codes on and off.

What a form does follows from its own fields, so sending one again never does the opposite. The
session holds the seed on offer, and then the new recovery codes, only sealed.
"""

from base64 import b32encode
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.auth import authenticate
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters
from django_otp.plugins.otp_totp.models import TOTPDevice
from django_otp.util import random_hex

from portal.access import codes
from portal.access.sealing import UnreadableError, seal, unseal
from portal.access.sign_in import code_field
from portal.models import User

# Long enough to print them, and a reload or a double tap does not lose them.
SHOWN_FOR = timedelta(minutes=10)
_PENDING = "sealed_seed"
_NEW_CODES = "sealed_recovery_codes"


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
        if not codes.matches(_seed_on_offer(self.request), self.cleaned_data["code"]):
            raise forms.ValidationError(
                _("This is not the code that the app should show now. Check the phone's clock.")
            )


@sensitive_post_parameters()
def code_page(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    if request.method != "POST":
        return _show_codes_on(request, user) if user.uses_codes else _turn_on(request, user)
    if "code" in request.POST:
        return _already_on(request) if user.uses_codes else _turn_on(request, user)
    if "kept" in request.POST:
        request.session.pop(_NEW_CODES, None)
    elif user.uses_codes:
        return _turn_off(request, user)
    else:
        messages.info(request, _("One-time codes were off already, so nothing was changed."))
    return redirect("one_time_codes")


def _turn_on(request: HttpRequest, user: User) -> HttpResponse:
    import segno

    secret = _seed_on_offer(request)
    form = TurnOnForm(request)
    if not form.is_valid():
        device = TOTPDevice(user=user, key=secret)  # Never saved: it writes the app's address.
        picture = segno.make(device.config_url).svg_data_uri(scale=4, light="#fff")
        return _show(request, form=form, picture=picture, secret=b32encode(device.bin_key).decode())
    session = request.session
    with transaction.atomic():  # Codes are never on without the page that shows them.
        recovery_codes = codes.turn_on_if_off(
            user, secret=secret, first_code=form.data["code"], keep_session=session.session_key
        )
        if recovery_codes is None:
            return _already_on(request)
        del session[_PENDING]
        session[_NEW_CODES] = seal(" ".join(recovery_codes))
        session.save()
    messages.success(request, _("One-time codes are on, and your other devices are signed out."))
    return redirect("one_time_codes")


def _already_on(request: HttpRequest) -> HttpResponse:
    messages.info(request, _("One-time codes were on already, so nothing was changed."))
    return redirect("one_time_codes")


def _show_codes_on(request: HttpRequest, user: User) -> HttpResponse:
    new_codes = _read_sealed(request, _NEW_CODES, within=SHOWN_FOR).split()
    if shown := codes.still_stored(user, new_codes):
        return _show(request, recovery_codes=shown, minutes=SHOWN_FOR.seconds // 60)
    request.session.pop(_NEW_CODES, None)
    return _turn_off(request, user)


def _turn_off(request: HttpRequest, user: User) -> HttpResponse:
    form = PasswordForm(request)
    if not form.is_valid():
        is_unreadable = user in codes.with_unreadable_seeds()
        left = codes.recovery_codes_left(user)
        return _show(request, form=form, left=left, is_unreadable=is_unreadable)
    codes.turn_off(user, keep_session=request.session.session_key)
    done = _(
        "One-time codes are off, and your other devices are signed out. "
        "If a lost phone knows your password, change that too."
    )
    messages.success(request, done)
    return redirect("one_time_codes")


def _seed_on_offer(request: HttpRequest) -> str:
    """The same after a reload, since the app may have scanned it by then."""
    if not (secret := _read_sealed(request, _PENDING)):
        secret = random_hex(20)
        request.session[_PENDING] = seal(secret)
    return secret


def _read_sealed(request: HttpRequest, name: str, *, within: timedelta | None = None) -> str:
    """Empty if the session has none, or it has lapsed."""
    try:
        return unseal(request.session[name], within=within)
    except (KeyError, UnreadableError):
        return ""


def _show(request: HttpRequest, **context: Any) -> HttpResponse:
    page = {**admin.site.each_context(request), "title": _("One-time codes"), **context}
    return render(request, "admin/access/codes.html", page)
