import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import delivery.receiver.models.screens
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
                    name="Screen",
                    fields=[
                        (
                            "id",
                            models.UUIDField(
                                default=uuid.uuid4,
                                editable=False,
                                primary_key=True,
                                serialize=False,
                                verbose_name="id",
                            ),
                        ),
                        (
                            "school",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="screens",
                                to="receiver.site",
                                verbose_name="school",
                            ),
                        ),
                        (
                            "name",
                            models.CharField(
                                help_text="Where it hangs, such as “Entrance hall”.",
                                max_length=100,
                                verbose_name="name",
                            ),
                        ),
                        (
                            "token",
                            models.CharField(
                                default=delivery.receiver.models.screens.new_token,
                                editable=False,
                                max_length=32,
                                verbose_name="address",
                            ),
                        ),
                        (
                            "created_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now,
                                editable=False,
                                verbose_name="added",
                            ),
                        ),
                        (
                            "revoked_at",
                            models.DateTimeField(editable=False, null=True, verbose_name="revoked"),
                        ),
                        (
                            "last_seen_at",
                            models.DateTimeField(
                                editable=False, null=True, verbose_name="last heard from"
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "screen",
                        "verbose_name_plural": "screens",
                        "default_permissions": ("view", "add", "change"),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("token",),
                                name="receiver_screen_token_unique",
                                violation_error_message="Another screen has this address.",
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
                migrations.CreateModel(
                    name="PlacementSchool",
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
                            "placement",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                to="receiver.placementrecord",
                                verbose_name="placement",
                            ),
                        ),
                        (
                            "school",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                to="receiver.site",
                                verbose_name="school",
                            ),
                        ),
                    ],
                    options={
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("placement", "school"),
                                name="receiver_placement_school_once",
                                violation_error_message="This placement already has an ad at this school.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="PlayCount",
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
                            "screen",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="counts",
                                to="receiver.screen",
                                verbose_name="screen",
                            ),
                        ),
                        (
                            "placement",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="counts",
                                to="receiver.placementrecord",
                                verbose_name="placement",
                            ),
                        ),
                        ("day", models.DateField(verbose_name="day")),
                        ("plays", models.IntegerField(verbose_name="plays")),
                        ("seconds", models.IntegerField(verbose_name="seconds")),
                        ("tallies", models.JSONField(default=dict, editable=False)),
                    ],
                    options={
                        "verbose_name": "play count",
                        "verbose_name_plural": "play counts",
                        "default_permissions": ("view",),
                        "indexes": [
                            models.Index(
                                fields=["placement", "day"], name="receiver_plays_for_reports"
                            ),
                            models.Index(fields=["day"], name="receiver_plays_for_reconciling"),
                        ],
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("screen", "day", "placement"),
                                name="receiver_play_count_once_a_day",
                                violation_error_message="This screen already has a count for this ad and day.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("plays__gt", 0),
                                    ("seconds__gte", models.F("plays")),
                                    ("seconds__lte", 86400),
                                ),
                                name="receiver_play_count_possible",
                                violation_error_message="A count has at least one play, of a second or more, and fits in a day.",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="UnplayableFile",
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
                            "screen",
                            models.ForeignKey(
                                db_index=False,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="unplayable",
                                to="receiver.screen",
                                verbose_name="screen",
                            ),
                        ),
                        (
                            "placement",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                to="receiver.placementrecord",
                                verbose_name="placement",
                            ),
                        ),
                        ("url", models.TextField(verbose_name="file address")),
                        ("detail", models.CharField(max_length=200, verbose_name="cause")),
                        (
                            "reported_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now, verbose_name="reported"
                            ),
                        ),
                    ],
                    options={
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("screen", "placement"),
                                name="receiver_unplayable_file_once",
                                violation_error_message="This screen has already reported this ad.",
                            )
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
