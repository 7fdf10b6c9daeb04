from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("portal", "0012_kimiterrace_sender"),
    ]

    operations = [
        migrations.CreateModel(
            name="Restore",
            fields=[
                ("backup_made_at", models.DateTimeField(verbose_name="backup")),
                (
                    "made_at",
                    models.DateTimeField(primary_key=True, serialize=False, verbose_name="made at"),
                ),
            ],
            options={
                "verbose_name": "restore",
                "verbose_name_plural": "restore",
                "default_permissions": (),
            },
        ),
    ]
