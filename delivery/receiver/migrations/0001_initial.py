import django.db.models.deletion
from django.db import migrations, models

import portal.project.operations


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        portal.project.operations.Together(
            operations=[
                migrations.CreateModel(
                    name="Site",
                    fields=[
                        (
                            "id",
                            models.UUIDField(primary_key=True, serialize=False, verbose_name="id"),
                        ),
                        ("code", models.CharField(max_length=64, verbose_name="school code")),
                        ("name", models.CharField(max_length=200, verbose_name="name")),
                    ],
                    options={
                        "verbose_name": "site",
                        "verbose_name_plural": "sites",
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("code",),
                                name="receiver_site_code_unique",
                                violation_error_message="A site with this school code already exists.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="AdvertiserRecord",
                    fields=[
                        (
                            "id",
                            models.UUIDField(primary_key=True, serialize=False, verbose_name="id"),
                        ),
                        ("version", models.BigIntegerField(verbose_name="version")),
                        ("name", models.CharField(max_length=200, verbose_name="name")),
                        (
                            "industry",
                            models.CharField(
                                blank=True, max_length=200, null=True, verbose_name="industry"
                            ),
                        ),
                        (
                            "status",
                            models.CharField(
                                choices=[("active", "Active"), ("paused", "Paused")],
                                max_length=10,
                                verbose_name="status",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "received advertiser",
                        "verbose_name_plural": "received advertisers",
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(("status__in", ["active", "paused"])),
                                name="receiver_advertiser_status_known",
                                violation_error_message="An advertiser is either active or paused.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="ContractRecord",
                    fields=[
                        (
                            "id",
                            models.UUIDField(primary_key=True, serialize=False, verbose_name="id"),
                        ),
                        ("version", models.BigIntegerField(verbose_name="version")),
                        (
                            "advertiser",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="contracts",
                                to="receiver.advertiserrecord",
                                verbose_name="advertiser",
                            ),
                        ),
                        ("monthly_fee", models.BigIntegerField(verbose_name="monthly fee (yen)")),
                        ("started_at", models.DateTimeField(verbose_name="starts")),
                        (
                            "ended_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="ends"),
                        ),
                    ],
                    options={
                        "verbose_name": "received contract",
                        "verbose_name_plural": "received contracts",
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("ended_at__isnull", True),
                                    ("ended_at__gt", models.F("started_at")),
                                    _connector="OR",
                                ),
                                name="receiver_contract_ends_after_start",
                                violation_error_message="A contract must end after it starts.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("monthly_fee__gte", 0)),
                                name="receiver_contract_fee_not_negative",
                                violation_error_message="A monthly fee cannot be negative.",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="ContractSchool",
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
                        (
                            "contract",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                to="receiver.contractrecord",
                                verbose_name="contract",
                            ),
                        ),
                        (
                            "school",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                to="receiver.site",
                                verbose_name="school",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "target school",
                        "verbose_name_plural": "target schools",
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("contract", "school"),
                                name="receiver_contract_school_once",
                                violation_error_message="This school is already one of the contract's.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="PlacementRecord",
                    fields=[
                        (
                            "id",
                            models.UUIDField(primary_key=True, serialize=False, verbose_name="id"),
                        ),
                        ("revision", models.BigIntegerField(verbose_name="revision")),
                        (
                            "contract",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="placements",
                                to="receiver.contractrecord",
                                verbose_name="contract",
                            ),
                        ),
                        ("received_at", models.DateTimeField(verbose_name="received")),
                    ],
                    options={
                        "verbose_name": "received placement",
                        "verbose_name_plural": "received placements",
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(("revision__gt", 0)),
                                name="receiver_placement_revision_positive",
                                violation_error_message="A revision must be 1 or more.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Ad",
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
                        (
                            "portal_placement",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="ads",
                                to="receiver.placementrecord",
                                verbose_name="placement",
                            ),
                        ),
                        (
                            "school",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="ads",
                                to="receiver.site",
                                verbose_name="school",
                            ),
                        ),
                        (
                            "media_type",
                            models.CharField(
                                choices=[("image", "Image"), ("video", "Video")],
                                max_length=10,
                                verbose_name="media type",
                            ),
                        ),
                        ("asset_fetch_url", models.TextField(verbose_name="file address")),
                        ("duration_sec", models.SmallIntegerField(verbose_name="seconds")),
                        ("display_order", models.SmallIntegerField(verbose_name="order")),
                        ("starts_at", models.DateTimeField(verbose_name="starts")),
                        (
                            "ends_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="ends"),
                        ),
                        (
                            "title",
                            models.CharField(
                                blank=True, max_length=60, null=True, verbose_name="title"
                            ),
                        ),
                        (
                            "caption",
                            models.CharField(
                                blank=True, max_length=60, null=True, verbose_name="caption"
                            ),
                        ),
                        ("link_url", models.TextField(blank=True, null=True, verbose_name="link")),
                    ],
                    options={
                        "verbose_name": "ad",
                        "verbose_name_plural": "ads",
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("portal_placement_id", "school"),
                                name="receiver_ad_once_per_school",
                                violation_error_message="This placement already has an ad at this school.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("ends_at__isnull", True),
                                    ("ends_at__gt", models.F("starts_at")),
                                    _connector="OR",
                                ),
                                name="receiver_ad_ends_after_start",
                                violation_error_message="An ad must end after it starts.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("duration_sec__range", (1, 300))),
                                name="receiver_ad_duration_in_range",
                                violation_error_message="An ad plays for 1 to 300 seconds.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("display_order__gte", 0)),
                                name="receiver_ad_order_not_negative",
                                violation_error_message="An ad's order cannot be negative.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("media_type__in", ["image", "video"])),
                                name="receiver_ad_media_type_known",
                                violation_error_message="An ad is either an image or a video.",
                            ),
                        ],
                    },
                ),
                migrations.AddField(
                    model_name="contractrecord",
                    name="target_schools",
                    field=models.ManyToManyField(
                        related_name="contracts",
                        through="receiver.ContractSchool",
                        to="receiver.site",
                        verbose_name="target schools",
                    ),
                ),
            ],
        ),
    ]
