"""One-time codes: an authenticator app for every day, and recovery codes for when it is lost."""

import re

from django.db import transaction
from django_otp.oath import TOTP
from django_otp.plugins.otp_static.models import StaticDevice, StaticToken
from django_otp.plugins.otp_totp.models import TOTPDevice

from portal.models import User
from portal.sheets.cells import key

RECOVERY_CODES = 10
_APP_CODE = re.compile(r"[0-9]{6}")


def recovery_codes_left(user: User) -> int:
    return int(StaticToken.objects.filter(device__user=user).count())


@transaction.atomic
def spend_code(user: User, typed: str) -> bool:
    """Whether the code is right. The lock makes it work once, even if sent twice at once."""
    code = key(typed)
    kind = TOTPDevice if _APP_CODE.fullmatch(code) else StaticDevice
    devices = kind.objects.select_for_update().filter(user=user)
    return any(device.verify_token(code) for device in devices)


def matches(secret: str, typed: str) -> bool:
    """Whether an app that was given this secret shows this code about now."""
    code = key(typed)
    totp = TOTP(bytes.fromhex(secret))
    return bool(_APP_CODE.fullmatch(code) and totp.verify(int(code), tolerance=1))


@transaction.atomic
def turn_on(user: User, *, secret: str) -> list[str]:
    """Returns the recovery codes, which no page shows again."""
    turn_off(user)
    TOTPDevice.objects.create(user=user, name="app", key=secret)
    recovery = StaticDevice.objects.create(user=user, name="recovery")
    codes = [StaticToken.random_token() for _each in range(RECOVERY_CODES)]
    StaticToken.objects.bulk_create(StaticToken(device=recovery, token=code) for code in codes)
    User.objects.filter(pk=user.pk).update(uses_codes=True)
    return codes


@transaction.atomic
def turn_off(user: User) -> None:
    User.objects.filter(pk=user.pk).update(uses_codes=False)
    TOTPDevice.objects.filter(user=user).delete()
    StaticDevice.objects.filter(user=user).delete()
