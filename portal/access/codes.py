"""One-time codes: an authenticator app for every day, and recovery codes for when it is lost."""

import re
import secrets
from base64 import b32encode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone
from django_otp.oath import TOTP

from portal.access.lockout import end_sessions
from portal.access.sealing import UnreadableError, digest, seal, unseal
from portal.models import Authenticator, RecoveryCode, User
from portal.sheets.cells import key

RECOVERY_CODES = 10
_APP_CODE = re.compile(r"[0-9]{6}")


def is_app_code(typed: str) -> bool:
    return bool(_APP_CODE.fullmatch(key(typed)))


def matches(secret: str, typed: str) -> bool:
    """Whether an app that was given this secret shows this code about now."""
    totp = TOTP(bytes.fromhex(secret))
    return is_app_code(typed) and bool(totp.verify(int(key(typed)), tolerance=1))


@transaction.atomic
def spend_code(user: User, typed: str) -> bool:
    """Whether the code is right. The lock makes it work once, even if sent twice at once."""
    app = Authenticator.objects.select_for_update().filter(user=user).first()
    if app is None or not (code := key(typed)):
        return False
    if is_app_code(code):
        is_right = _spend_app_code(app, int(code))
    else:
        deleted, _kinds = app.recovery_codes.filter(digest=digest(code, salt=app.salt)).delete()
        is_right = deleted > 0
    app.wrong_code_at = None if is_right else timezone.now()
    app.save()
    return is_right


def _spend_app_code(app: Authenticator, code: int) -> bool:
    try:
        totp = TOTP(bytes.fromhex(unseal(app.sealed_seed)), drift=app.drift)
    except UnreadableError:  # The sign-in page and a status check say so.
        return False
    totp.time = timezone.now().timestamp()  # Or a step could end between the next two lines.
    if not totp.verify(code, tolerance=1, min_t=app.last_step + 1):
        return False
    app.last_step, app.drift = totp.t(), totp.drift
    return True


@transaction.atomic
def turn_on(user: User, *, secret: str, keep_session: str | None = None) -> list[str]:
    """Returns the recovery codes, which cannot be read back. Earlier codes and sessions end."""
    _switch(user, uses_codes=True, keep_session=keep_session)
    Authenticator.objects.create(user=user, sealed_seed=seal(secret), salt=secrets.token_hex(16))
    return [add_recovery_code(user) for _each in range(RECOVERY_CODES)]


@transaction.atomic
def turn_on_if_off(
    user: User, *, secret: str, first_code: str, keep_session: str | None
) -> list[str] | None:
    """Of two requests at once, the second gets None, and the first one's codes stand."""
    if User.objects.select_for_update(no_key=True).get(pk=user.pk).uses_codes:
        return None
    recovery_codes = turn_on(user, secret=secret, keep_session=keep_session)
    spend_code(user, first_code)  # Or whoever saw it could sign in with it.
    return recovery_codes


@transaction.atomic
def turn_off(user: User, *, keep_session: str | None = None) -> None:
    """Ends the user's sessions too, since a lost phone may hold one."""
    _switch(user, uses_codes=False, keep_session=keep_session)


def _switch(user: User, *, uses_codes: bool, keep_session: str | None) -> None:
    User.objects.filter(pk=user.pk).update(uses_codes=uses_codes)
    Authenticator.objects.filter(user=user).delete()
    end_sessions(user, keep_session=keep_session)


def add_recovery_code(user: User, code: str = "") -> str:
    """A new one has 60 bits, written as abcd-efgh-ijkl."""
    letters = b32encode(secrets.token_bytes(10)).decode().lower()
    code = code or f"{letters[:4]}-{letters[4:8]}-{letters[8:12]}"
    app = Authenticator.objects.get(user=user)
    app.recovery_codes.create(digest=digest(key(code), salt=app.salt))
    return code


def recovery_codes_left(user: User) -> int:
    return RecoveryCode.objects.filter(authenticator__user=user).count()


def still_stored(user: User, recovery_codes: Sequence[str]) -> list[str]:
    """Those of these that would sign the user in now."""
    rows = RecoveryCode.objects.filter(authenticator__user=user)
    salts = dict(rows.values_list("digest", "authenticator__salt"))
    return [
        code
        for salt in set(salts.values())
        for code in recovery_codes
        if digest(key(code), salt=salt) in salts
    ]


def with_unreadable_seeds() -> list[User]:
    """The active users whose app cannot sign them in, because SECRET_KEY has changed."""
    apps = Authenticator.objects.filter(user__is_active=True).select_related("user")
    return [app.user for app in apps.order_by("user__username") if not _is_readable(app)]


def _is_readable(app: Authenticator) -> bool:
    try:
        unseal(app.sealed_seed)
    except UnreadableError:
        return False
    return True


def reseal_seeds(**_signal: Any) -> None:
    """Moves seeds to today's key at each migrate, so that SECRET_KEY_FALLBACK can be dropped."""
    if not settings.SECRET_KEY_FALLBACKS:
        return
    if Authenticator._meta.db_table not in connection.introspection.table_names():
        return  # Migrated to a point before there are any.
    with transaction.atomic():
        for app in Authenticator.objects.select_for_update():
            with suppress(UnreadableError):  # Kept as it is: its key may yet be found.
                app.sealed_seed = seal(unseal(app.sealed_seed))
                app.save(update_fields=["sealed_seed"])
