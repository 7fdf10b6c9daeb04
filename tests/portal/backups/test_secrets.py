"""A backup signs nobody in, and a restore under another key says whose apps will not work."""

from django.contrib.sessions.models import Session

from portal.access import codes
from portal.models import Backup, Restore
from tests.helpers.delivering import command
from tests.helpers.factories import UserFactory
from tests.helpers.signing_in import SECRET, app_code, device_of


def test_a_restore_on_a_new_machine_names_who_must_act(back_up, lose_everything, settings):
    user = UserFactory(username="sample-staff")
    recovery = codes.turn_on(user, secret=SECRET)
    device_of(user)
    path = back_up()
    lose_everything()
    old, settings.SECRET_KEY = settings.SECRET_KEY, "n" * 50

    status, report = command("restore", path)

    (warning,) = report["warnings"]
    assert status == 3
    assert "will not work: sample-staff. Set SECRET_KEY_FALLBACK" in warning
    assert not Session.objects.exists()
    assert Restore.objects.get().backup_made_at == Backup.objects.get().made_at
    assert not codes.spend_code(user, app_code())
    assert codes.spend_code(user, recovery[0])
    settings.SECRET_KEY_FALLBACKS = [old]
    assert codes.spend_code(user, app_code())
