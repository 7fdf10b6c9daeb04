"""No table holds a seed or a recovery code, and a changed key neither hides nor lets anyone in."""

import pkgutil
from base64 import b32decode
from importlib import import_module

import pytest
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.test import Client
from django_otp.oath import TOTP
from django_otp.plugins.otp_static.models import StaticDevice
from django_otp.plugins.otp_totp.models import TOTPDevice

from portal import migrations
from portal.access import codes
from portal.models import User
from tests.helpers.delivering import command
from tests.helpers.monitoring_faults import failing
from tests.helpers.pages import url_of
from tests.helpers.signing_in import PASSWORD, SECRET, app_code, attempt, device_of, gets_in

KEY_CHANGED = "secret key has changed"


def everything_stored():
    with connection.cursor() as cursor:
        tables = connection.introspection.table_names()
        cursor.execute(" UNION ALL ".join(f"SELECT t::text FROM {table} t" for table in tables))
        rows = cursor.fetchall()
    return str([rows, [session.get_decoded() for session in Session.objects.all()]]).lower()


def test_no_table_or_session_holds_a_seed_or_a_recovery_code(user):
    client = device_of(user)
    shown = client.get("/admin/codes/").context["secret"]
    seed = b32decode(shown).hex()
    stored = everything_stored()
    typed = {"password": PASSWORD, "code": app_code(seed)}
    recovery = client.post("/admin/codes/", typed, follow=True).context["recovery_codes"]
    attempt(Client(), password="wrong", code=recovery[0])
    stored += everything_stored()

    assert user.email in stored
    secrets = [seed, shown.lower(), *recovery, *(code.replace("-", "") for code in recovery)]
    assert [secret for secret in secrets if secret in stored] == []


@pytest.mark.parametrize("has_device", [True, False])
def test_the_first_releases_seeds_and_codes_are_sealed_and_still_work(user, has_device):
    (name,) = (m.name for m in pkgutil.iter_modules(migrations.__path__) if "seal" in m.name)
    User.objects.filter(pk=user.pk).update(uses_codes=True)
    fast_phone = TOTP(bytes.fromhex(SECRET), drift=3)
    spent, fast_phone.time = fast_phone.token(), fast_phone.time
    if has_device:
        TOTPDevice.objects.create(user=user, key=SECRET, drift=3, last_t=fast_phone.t())
    StaticDevice.objects.create(user=user).token_set.create(token="abcd2345")
    device_of(user)
    connection.check_constraints()

    with connection.schema_editor() as editor:
        import_module(f"portal.migrations.{name}").seal_codes(apps, editor)

    stored = everything_stored()
    assert (SECRET in stored, "abcd2345" in stored, Session.objects.count()) == (False, False, 0)
    assert not gets_in()
    assert not gets_in(code=f"{spent:06}")
    fast_phone.drift += 1
    assert gets_in(code=f"{fast_phone.token():06}") == has_device
    assert gets_in(code="abcd2345")
    assert not gets_in(code="abcd2345")


def test_a_lost_key_lets_nobody_in_says_so_everywhere_and_leaves_recovery_codes(
    user, admin_user, settings
):
    recovery = codes.turn_on(user, secret=SECRET)
    assert "unreadable_seeds" not in failing()
    assert KEY_CHANGED not in attempt(Client(), code="000000").text

    settings.SECRET_KEY = "n" * 50

    assert not gets_in()
    for password in (PASSWORD, "wrong"):  # Alike, so that it confirms no guess.
        assert KEY_CHANGED in attempt(Client(), password=password, code=app_code()).text
    assert "unreadable_seeds" in failing()
    assert KEY_CHANGED in device_of(admin_user).get(url_of(user)).text
    client = Client()
    attempt(client, code=recovery[0])
    assert KEY_CHANGED in client.get("/admin/codes/").text
    client.post("/admin/codes/", {"password": PASSWORD})
    assert "unreadable_seeds" not in failing()


def test_a_migrate_with_the_old_key_as_fallback_lets_it_be_dropped(user, settings):
    codes.turn_on(user, secret=SECRET)
    old, settings.SECRET_KEY = settings.SECRET_KEY, "n" * 50

    for fallback in ("a wrong guess", old):
        settings.SECRET_KEY_FALLBACKS = [fallback]
        emit_post_migrate_signal(verbosity=0, interactive=False, db="default")
    settings.SECRET_KEY_FALLBACKS = []

    assert gets_in(code=app_code())


def test_a_command_makes_one_more_recovery_code(user):
    assert command("addstatictoken", "sales")[0] == 1
    codes.turn_on(user, secret=SECRET)
    assert command("addstatictoken", "sales", "-t", "123456")[0] == 1

    assert gets_in(code=command("addstatictoken", "sales")[1]["code"])
    assert not gets_in()
