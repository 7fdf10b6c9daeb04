import secrets
from typing import Any

import django.db.models.deletion
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

from portal.access.sealing import digest, seal
from portal.project.operations import Together

# TRUNCATE, since deleted rows would stay readable on the disk. Sessions held seeds on offer, earlier
# backups hold their keys, and one may be that of a phone whose codes were turned off.
FORGET = """
    TRUNCATE otp_totp_totpdevice, otp_static_statictoken, otp_static_staticdevice, django_session
"""


def seal_codes(apps: Any, schema_editor: Any) -> None:
    devices = apps.get_model("otp_totp", "TOTPDevice").objects
    tokens = apps.get_model("otp_static", "StaticToken").objects
    for user in apps.get_model("portal", "User").objects.filter(uses_codes=True):
        # With no device, a seed that nobody has leaves them their recovery codes, as before.
        device = devices.filter(user=user).last() or devices.model()
        app = apps.get_model("portal", "Authenticator").objects.create(
            user=user,
            sealed_seed=seal(device.key),
            last_step=device.last_t,
            drift=device.drift,
            salt=secrets.token_hex(16),
        )
        for token in tokens.filter(device__user=user):
            app.recovery_codes.create(digest=digest(token.token, salt=app.salt))
    schema_editor.execute(FORGET)


def refuse_if_sealed(apps: Any, schema_editor: Any) -> None:
    if apps.get_model("portal", "Authenticator").objects.exists():
        raise RuntimeError("Hashed recovery codes cannot be put back. Restore a backup instead.")


class Migration(migrations.Migration):
    dependencies = [
        ("otp_static", "0003_add_timestamps"),
        ("otp_totp", "0003_add_timestamps"),
        ("sessions", "0001_initial"),
        ("portal", "0008_link_renewed_placements"),
    ]

    operations = [
        Together(
            [
                migrations.CreateModel(
                    name="Authenticator",
                    fields=[
                        (
                            "user",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.CASCADE,
                                primary_key=True,
                                related_name="+",
                                serialize=False,
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        ("sealed_seed", models.TextField()),
                        ("last_step", models.BigIntegerField(default=-1)),
                        ("drift", models.SmallIntegerField(default=0)),
                        ("salt", models.CharField(max_length=32)),
                        ("wrong_code_at", models.DateTimeField(null=True)),
                    ],
                    options={
                        "verbose_name": "authenticator app",
                        "verbose_name_plural": "authenticator apps",
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="RecoveryCode",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        ("digest", models.CharField(max_length=128)),
                        (
                            "authenticator",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="recovery_codes",
                                to="portal.authenticator",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "recovery code",
                        "verbose_name_plural": "recovery codes",
                        "default_permissions": (),
                    },
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="user",
                    trigger=pgtrigger.compiler.Trigger(
                        name="a_superuser_remains",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition='WHEN (OLD."is_active" AND OLD."is_staff" AND OLD."is_superuser")',
                            declare="DECLARE subject text;",
                            func="\n                PERFORM pg_advisory_xact_lock(504447201907);FOR subject IN \n        SELECT OLD.username WHERE NOT EXISTS (\n            SELECT FROM portal_user WHERE is_superuser AND is_active AND is_staff\n                AND (NOT starts_with(password, '!') OR starts_with(OLD.password, '!'))\n        )\n     LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'a_superuser_remains', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule a_superuser_remains is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="8c1bebbdac1fd49221586daa8cfade0939be966f",
                            operation='UPDATE OF "is_superuser", "is_active", "is_staff", "password" OR DELETE',
                            pgid="pgtrigger_a_superuser_remains_ed138",
                            table="portal_user",
                            when="AFTER",
                        ),
                    ),
                ),
            ]
        ),
        migrations.RunPython(seal_codes, refuse_if_sealed),
    ]
