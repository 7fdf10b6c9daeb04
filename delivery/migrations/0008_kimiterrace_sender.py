import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("delivery", "0007_too_old_browsers"),
    ]

    operations = [
        migrations.CreateModel(
            name="PlatformAd",
            fields=[
                (
                    "placement_id",
                    models.UUIDField(primary_key=True, serialize=False, verbose_name="placement"),
                ),
                (
                    "schools",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(),
                        db_default=[],
                        size=None,
                        verbose_name="schools",
                    ),
                ),
                ("may_play", models.BooleanField(db_default=False)),
                ("put_up_on", models.DateField(null=True)),
                ("busy_until", models.DateTimeField(null=True)),
                ("unanswered_at", models.DateTimeField(null=True)),
            ],
            options={
                "verbose_name": "ad",
                "verbose_name_plural": "ads",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PlatformContract",
            fields=[
                (
                    "contract_id",
                    models.UUIDField(primary_key=True, serialize=False, verbose_name="contract"),
                ),
                ("advertiser_id", models.UUIDField(db_index=True, verbose_name="advertiser")),
                ("their_advertiser_id", models.UUIDField(verbose_name="ID at the receiver")),
                ("school_count", models.IntegerField(verbose_name="schools")),
                ("stored_at", models.DateTimeField(verbose_name="confirmed at")),
            ],
            options={
                "verbose_name": "contract",
                "verbose_name_plural": "contracts",
                "default_permissions": (),
            },
        ),
        migrations.RemoveConstraint(
            model_name="run",
            name="run_status_known",
        ),
        migrations.AlterField(
            model_name="run",
            name="status",
            field=models.CharField(
                choices=[
                    ("running", "Running"),
                    ("clean", "Clean"),
                    ("partial", "Not fully compared"),
                    ("findings", "Has findings"),
                    ("failed", "Failed"),
                ],
                default="running",
                max_length=10,
                verbose_name="status",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("status__in", ["running", "clean", "partial", "findings", "failed"])
                ),
                name="run_status_known",
                violation_error_message="The status is not one of the known ones.",
            ),
        ),
    ]
