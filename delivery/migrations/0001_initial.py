import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import portal.project.operations


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("pghistory", "0007_auto_20250421_0444"),
        ("portal", "0001_initial"),
    ]

    operations = [
        portal.project.operations.Together(
            operations=[
                migrations.CreateModel(
                    name="Heartbeat",
                    fields=[
                        (
                            "host",
                            models.CharField(
                                max_length=255,
                                primary_key=True,
                                serialize=False,
                                verbose_name="host",
                            ),
                        ),
                        (
                            "seen_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="last seen",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "heartbeat",
                        "verbose_name_plural": "heartbeats",
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="DailyRun",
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
                            "started_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="started at",
                            ),
                        ),
                        (
                            "finished_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="finished at"),
                        ),
                        ("steps", models.JSONField(default=list, verbose_name="steps")),
                    ],
                    options={
                        "verbose_name": "daily run",
                        "verbose_name_plural": "daily runs",
                        "ordering": ("-id",),
                        "default_permissions": ("view",),
                    },
                ),
                migrations.CreateModel(
                    name="AlertRecipient",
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
                            "created_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                default=django.utils.timezone.now,
                                editable=False,
                                verbose_name="created at",
                            ),
                        ),
                        (
                            "created_by",
                            models.ForeignKey(
                                blank=True,
                                editable=False,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="created by",
                            ),
                        ),
                        ("email", models.EmailField(max_length=254, verbose_name="mail address")),
                        (
                            "is_active",
                            models.BooleanField(default=True, verbose_name="receives alerts"),
                        ),
                    ],
                    options={
                        "verbose_name": "alert recipient",
                        "verbose_name_plural": "alert recipients",
                        "ordering": ("email",),
                        "constraints": [
                            models.UniqueConstraint(
                                django.db.models.functions.text.Lower("email"),
                                name="alert_recipient_once",
                                violation_error_message="This address is already a recipient.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "delivery_alertrecipientevent" ("created_at", "created_by_id", "email", "id", "is_active", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."email", NEW."id", NEW."is_active", _pgh_attach_context(), NOW(), \'insert\', NEW."id"); RETURN NULL;',
                                    hash="a7e4c03dfdbc7aaf4e68c7f8245a44167eee2686",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_2978e",
                                    table="delivery_alertrecipient",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "delivery_alertrecipientevent" ("created_at", "created_by_id", "email", "id", "is_active", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."email", NEW."id", NEW."is_active", _pgh_attach_context(), NOW(), \'update\', NEW."id"); RETURN NULL;',
                                    hash="e0c2d124544bd25eb7e8889f95cef6de102ce4fe",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_06f33",
                                    table="delivery_alertrecipient",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "delivery_alertrecipientevent" ("created_at", "created_by_id", "email", "id", "is_active", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (OLD."created_at", OLD."created_by_id", OLD."email", OLD."id", OLD."is_active", _pgh_attach_context(), NOW(), \'delete\', OLD."id"); RETURN NULL;',
                                    hash="2399677c54c8c47788254ed090310266c4faf5bd",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_012ca",
                                    table="delivery_alertrecipient",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Alert",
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
                        ("check_name", models.CharField(max_length=40, verbose_name="check")),
                        (
                            "cause",
                            models.CharField(blank=True, max_length=255, verbose_name="cause"),
                        ),
                        ("summary", models.TextField(verbose_name="summary")),
                        (
                            "raised_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="raised at",
                            ),
                        ),
                        (
                            "cleared_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="cleared at"),
                        ),
                        (
                            "addressed_to",
                            models.JSONField(default=list, verbose_name="addressed to"),
                        ),
                    ],
                    options={
                        "verbose_name": "alert",
                        "verbose_name_plural": "alerts",
                        "ordering": ("-id",),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.UniqueConstraint(
                                condition=models.Q(("cleared_at", None)),
                                fields=("check_name", "cause"),
                                name="alert_once_per_cause",
                                violation_error_message="This cause already has an alert.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="OutboxItem",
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
                        ("kind", models.CharField(max_length=40, verbose_name="kind")),
                        ("key", models.CharField(max_length=255, verbose_name="key")),
                        ("revision", models.BigIntegerField(db_default=1, verbose_name="revision")),
                        (
                            "payload",
                            models.JSONField(
                                db_default=models.Value({}, models.JSONField()),
                                verbose_name="payload",
                            ),
                        ),
                        (
                            "priority",
                            models.SmallIntegerField(
                                choices=[(0, "Urgent"), (1, "Normal")],
                                db_default=1,
                                verbose_name="priority",
                            ),
                        ),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("pending", "Pending"),
                                    ("sending", "Sending"),
                                    ("sent", "Sent"),
                                    ("failed", "Will be retried"),
                                    ("dead", "Needs a person"),
                                    ("superseded", "Superseded"),
                                    ("discarded", "Discarded"),
                                ],
                                db_default="pending",
                                max_length=10,
                                verbose_name="state",
                            ),
                        ),
                        (
                            "created_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="created at",
                            ),
                        ),
                        (
                            "due_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="next try",
                            ),
                        ),
                        (
                            "finished_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="finished at"),
                        ),
                        (
                            "attempts_used",
                            models.IntegerField(db_default=0, verbose_name="attempts used"),
                        ),
                        (
                            "interruptions",
                            models.IntegerField(db_default=0, verbose_name="interruptions"),
                        ),
                        (
                            "lease_token",
                            models.UUIDField(blank=True, null=True, verbose_name="lease token"),
                        ),
                        (
                            "worker",
                            models.CharField(
                                blank=True,
                                db_default="",
                                max_length=100,
                                verbose_name="last worker",
                            ),
                        ),
                        (
                            "reason",
                            models.CharField(
                                blank=True, db_default="", max_length=200, verbose_name="reason"
                            ),
                        ),
                        (
                            "detail",
                            models.TextField(blank=True, db_default="", verbose_name="detail"),
                        ),
                        ("facts", models.JSONField(blank=True, null=True, verbose_name="facts")),
                    ],
                    options={
                        "verbose_name": "outbox item",
                        "verbose_name_plural": "outbox",
                        "permissions": (
                            ("replay_outboxitem", "Can replay outbox items"),
                            ("discard_outboxitem", "Can discard outbox items"),
                        ),
                        "default_permissions": ("view",),
                        "indexes": [
                            models.Index(
                                condition=models.Q(("state__in", ["pending", "sending", "failed"])),
                                fields=["kind", "priority", "due_at", "id"],
                                name="outbox_claim_order",
                            ),
                            models.Index(
                                condition=models.Q(("state", "dead")),
                                fields=["kind", "reason"],
                                name="outbox_dead_by_cause",
                            ),
                        ],
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("kind", "key", "revision"),
                                name="outbox_item_once",
                                violation_error_message="This is already in the outbox.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    (
                                        "state__in",
                                        [
                                            "pending",
                                            "sending",
                                            "sent",
                                            "failed",
                                            "dead",
                                            "superseded",
                                            "discarded",
                                        ],
                                    )
                                ),
                                name="outbox_state_known",
                                violation_error_message="The status is not one of the known ones.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    models.Q(("lease_token__isnull", False), ("state", "sending")),
                                    models.Q(
                                        models.Q(("state", "sending"), _negated=True),
                                        ("lease_token__isnull", True),
                                    ),
                                    _connector="OR",
                                ),
                                name="outbox_leased_while_sending",
                                violation_error_message="An item has a lease exactly while it is being sent.",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Destination",
                    fields=[
                        (
                            "name",
                            models.CharField(
                                max_length=40,
                                primary_key=True,
                                serialize=False,
                                verbose_name="name",
                            ),
                        ),
                        (
                            "paused_at",
                            models.DateTimeField(
                                blank=True, null=True, verbose_name="paused since"
                            ),
                        ),
                        (
                            "probe_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="next probe"),
                        ),
                        (
                            "failures",
                            models.IntegerField(default=0, verbose_name="failures in a row"),
                        ),
                        (
                            "reason",
                            models.CharField(blank=True, max_length=200, verbose_name="reason"),
                        ),
                        ("detail", models.TextField(blank=True, verbose_name="detail")),
                    ],
                    options={
                        "verbose_name": "destination",
                        "verbose_name_plural": "destinations",
                        "ordering": ("name",),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    models.Q(
                                        ("paused_at__isnull", True), ("probe_at__isnull", True)
                                    ),
                                    models.Q(
                                        ("paused_at__isnull", False), ("probe_at__isnull", False)
                                    ),
                                    _connector="OR",
                                ),
                                name="destination_probed_while_paused",
                                violation_error_message="A paused destination has a time for its next probe.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Publication",
                    fields=[
                        (
                            "placement",
                            models.OneToOneField(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                primary_key=True,
                                related_name="publication",
                                serialize=False,
                                to="portal.placement",
                                verbose_name="placement",
                            ),
                        ),
                        ("revision", models.BigIntegerField(verbose_name="revision")),
                        ("on_air", models.BooleanField(verbose_name="on air")),
                        (
                            "urgent",
                            models.BooleanField(verbose_name="takes something off a screen"),
                        ),
                        ("raised_at", models.DateTimeField(verbose_name="changed at")),
                        ("raised_in", models.BigIntegerField(verbose_name="transaction")),
                    ],
                    options={
                        "verbose_name": "publication",
                        "verbose_name_plural": "publications",
                        "default_permissions": (),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("revision__gt", 0), ("revision__lt", 9007199254740992)
                                ),
                                name="publication_revision_in_range",
                                violation_error_message="A revision is a positive number below 2^53.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="take_sales_lock",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                                    hash="ce92f2da4289d784f53d0493f99ffa7c5a56bbe5",
                                    level="STATEMENT",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_take_sales_lock_af41c",
                                    table="delivery_publication",
                                    when="BEFORE",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="enqueue_revision",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="\n                    INSERT INTO delivery_outboxitem AS item (kind, key, revision, priority)\n                    VALUES ('ad', NEW.placement_id, NEW.revision, (NOT NEW.urgent)::int)\n                    ON CONFLICT ON CONSTRAINT outbox_item_once\n                    DO UPDATE SET priority = LEAST(item.priority, EXCLUDED.priority);\n                    PERFORM pg_notify('keiji_outbox', '');\n                    RETURN NULL;\n                ",
                                    hash="3ba93a6a6dc0e355fd0b7992310e59a8383b46b8",
                                    operation="INSERT OR UPDATE",
                                    pgid="pgtrigger_enqueue_revision_acbc4",
                                    table="delivery_publication",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Confirmation",
                    fields=[
                        (
                            "placement",
                            models.OneToOneField(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                primary_key=True,
                                related_name="confirmation",
                                serialize=False,
                                to="portal.placement",
                                verbose_name="placement",
                            ),
                        ),
                        ("revision", models.BigIntegerField(verbose_name="revision")),
                        ("ads", models.IntegerField(verbose_name="ads")),
                        ("seconds", models.IntegerField(verbose_name="seconds of all its ads")),
                        (
                            "confirmed_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="confirmed at",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "confirmation",
                        "verbose_name_plural": "confirmations",
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="Run",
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
                        ("subject", models.CharField(max_length=20, verbose_name="subject")),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("running", "Running"),
                                    ("clean", "Clean"),
                                    ("findings", "Has findings"),
                                    ("failed", "Failed"),
                                ],
                                default="running",
                                max_length=10,
                                verbose_name="status",
                            ),
                        ),
                        (
                            "started_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now, verbose_name="started at"
                            ),
                        ),
                        (
                            "finished_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="finished at"),
                        ),
                        (
                            "started_by",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="started by",
                            ),
                        ),
                        (
                            "ours_count",
                            models.BigIntegerField(blank=True, null=True, verbose_name="our count"),
                        ),
                        (
                            "ours_total",
                            models.BigIntegerField(blank=True, null=True, verbose_name="our total"),
                        ),
                        (
                            "theirs_count",
                            models.BigIntegerField(
                                blank=True, null=True, verbose_name="their count"
                            ),
                        ),
                        (
                            "theirs_total",
                            models.BigIntegerField(
                                blank=True, null=True, verbose_name="their total"
                            ),
                        ),
                        (
                            "figures",
                            models.JSONField(blank=True, default=dict, verbose_name="figures"),
                        ),
                        (
                            "open_count",
                            models.IntegerField(
                                blank=True, null=True, verbose_name="open findings"
                            ),
                        ),
                        ("error", models.TextField(blank=True, verbose_name="error")),
                    ],
                    options={
                        "verbose_name": "reconciliation report",
                        "verbose_name_plural": "reconciliation reports",
                        "ordering": ("-started_at", "-id"),
                        "permissions": (("start_run", "Can start a reconciliation"),),
                        "default_permissions": ("view",),
                        "indexes": [
                            models.Index(fields=["subject", "-started_at"], name="run_latest")
                        ],
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("status__in", ["running", "clean", "findings", "failed"])
                                ),
                                name="run_status_known",
                                violation_error_message="The status is not one of the known ones.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("error", ""), ("status", "failed"), _negated=True
                                ),
                                name="failed_run_says_why",
                                violation_error_message="A failed run says what went wrong.",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Finding",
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
                        ("subject", models.CharField(max_length=20, verbose_name="subject")),
                        ("kind", models.CharField(max_length=40, verbose_name="cause")),
                        ("key", models.CharField(max_length=255, verbose_name="key")),
                        (
                            "values",
                            models.JSONField(blank=True, default=dict, verbose_name="values"),
                        ),
                        ("link", models.CharField(blank=True, max_length=500, verbose_name="link")),
                        (
                            "advertiser",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.SET_NULL,
                                related_name="+",
                                to="portal.advertiser",
                                verbose_name="advertiser",
                            ),
                        ),
                        (
                            "state",
                            models.CharField(
                                choices=[
                                    ("open", "Open"),
                                    ("accepted", "Accepted"),
                                    ("closed", "Closed"),
                                ],
                                default="open",
                                max_length=10,
                                verbose_name="state",
                            ),
                        ),
                        (
                            "first_seen_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now, verbose_name="first seen"
                            ),
                        ),
                        (
                            "last_seen_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now, verbose_name="last seen"
                            ),
                        ),
                        (
                            "opened_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now, verbose_name="open since"
                            ),
                        ),
                        (
                            "closed_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="closed at"),
                        ),
                        (
                            "repaired_at",
                            models.DateTimeField(
                                blank=True, null=True, verbose_name="last repaired"
                            ),
                        ),
                        (
                            "owner",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="findings",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="owner",
                            ),
                        ),
                        (
                            "owner_chosen",
                            models.BooleanField(
                                default=False, verbose_name="owner was chosen by a person"
                            ),
                        ),
                        (
                            "accept_reason",
                            models.TextField(blank=True, verbose_name="reason for accepting"),
                        ),
                    ],
                    options={
                        "verbose_name": "finding",
                        "verbose_name_plural": "findings",
                        "permissions": (
                            ("repair_finding", "Can repair findings"),
                            ("accept_finding", "Can accept findings"),
                            ("manage_finding", "Can assign findings and add notes"),
                        ),
                        "default_permissions": ("view",),
                        "indexes": [
                            models.Index(fields=["state", "subject"], name="finding_by_state")
                        ],
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("subject", "kind", "key"),
                                name="finding_once",
                                violation_error_message="This finding is already recorded.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("state__in", ["open", "accepted", "closed"])),
                                name="finding_state_known",
                                violation_error_message="The status is not one of the known ones.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("accept_reason", ""), ("state", "accepted"), _negated=True
                                ),
                                name="accepted_finding_has_reason",
                                violation_error_message="Accepting a finding needs a reason.",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="DefaultOwner",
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
                        ("kind", models.CharField(max_length=61, verbose_name="cause")),
                        (
                            "owner",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="owner",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "default owner",
                        "verbose_name_plural": "default owners",
                        "ordering": ("kind",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("kind",),
                                name="default_owner_once",
                                violation_error_code="unique",
                                violation_error_message="This cause already has a default owner.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "delivery_defaultownerevent" ("id", "kind", "owner_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."id", NEW."kind", NEW."owner_id", _pgh_attach_context(), NOW(), \'insert\', NEW."id"); RETURN NULL;',
                                    hash="05a46228d4c81069f3a9ba89c2e63a2e2af3fab6",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_b7ce7",
                                    table="delivery_defaultowner",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "delivery_defaultownerevent" ("id", "kind", "owner_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."id", NEW."kind", NEW."owner_id", _pgh_attach_context(), NOW(), \'update\', NEW."id"); RETURN NULL;',
                                    hash="955c8ab9f3bd1699d0fe8e1e77f260c347cc082a",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_462fd",
                                    table="delivery_defaultowner",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "delivery_defaultownerevent" ("id", "kind", "owner_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (OLD."id", OLD."kind", OLD."owner_id", _pgh_attach_context(), NOW(), \'delete\', OLD."id"); RETURN NULL;',
                                    hash="fc1860997cb8773368b9fd88c76a92906fce2f56",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_f972a",
                                    table="delivery_defaultowner",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="AdRemoval",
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
                        ("placement_id", models.UUIDField(verbose_name="placement")),
                        ("signage_id", models.UUIDField(verbose_name="ID at the receiver")),
                        (
                            "made_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="made at",
                            ),
                        ),
                        (
                            "made_by",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="by",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "removal of an extra ad",
                        "verbose_name_plural": "removals of extra ads",
                        "default_permissions": ("add",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("placement_id", "signage_id"),
                                name="ad_removal_once",
                                violation_error_message="The removal of this ad has already been asked for.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="PublishedPlacement",
                    fields=[],
                    options={
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.placement",),
                ),
                migrations.CreateModel(
                    name="PublishedBooking",
                    fields=[],
                    options={
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.booking",),
                ),
                migrations.CreateModel(
                    name="PublishedCreative",
                    fields=[],
                    options={
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.creative",),
                ),
                migrations.CreateModel(
                    name="PublishedContract",
                    fields=[],
                    options={
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.contract",),
                ),
                migrations.CreateModel(
                    name="PublishedFee",
                    fields=[],
                    options={
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.fee",),
                ),
                migrations.CreateModel(
                    name="PublishedAdvertiser",
                    fields=[],
                    options={
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.advertiser",),
                ),
                migrations.CreateModel(
                    name="PublishedCategory",
                    fields=[],
                    options={
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.category",),
                ),
                migrations.CreateModel(
                    name="AlertRecipientEvent",
                    fields=[
                        ("pgh_id", models.AutoField(primary_key=True, serialize=False)),
                        ("pgh_created_at", models.DateTimeField(auto_now_add=True)),
                        ("pgh_label", models.TextField(help_text="The event label.")),
                        (
                            "pgh_obj",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="events",
                                to="delivery.alertrecipient",
                            ),
                        ),
                        (
                            "pgh_context",
                            models.ForeignKey(
                                db_constraint=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="pghistory.context",
                            ),
                        ),
                        ("id", models.BigIntegerField()),
                        (
                            "created_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                default=django.utils.timezone.now,
                                editable=False,
                                verbose_name="created at",
                            ),
                        ),
                        (
                            "created_by",
                            models.ForeignKey(
                                blank=True,
                                db_constraint=False,
                                editable=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="created by",
                            ),
                        ),
                        ("email", models.EmailField(max_length=254, verbose_name="mail address")),
                        (
                            "is_active",
                            models.BooleanField(default=True, verbose_name="receives alerts"),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="Attempt",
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
                            "item",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="attempts",
                                to="delivery.outboxitem",
                                verbose_name="outbox item",
                            ),
                        ),
                        (
                            "made_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="made at",
                            ),
                        ),
                        ("worker", models.CharField(max_length=100, verbose_name="worker")),
                        (
                            "result",
                            models.CharField(
                                choices=[
                                    ("sent", "Sent"),
                                    ("failed", "Failed"),
                                    ("dead", "Failed for good"),
                                    ("postponed", "Postponed"),
                                    ("interrupted", "Interrupted"),
                                    ("superseded", "Superseded"),
                                ],
                                max_length=12,
                                verbose_name="result",
                            ),
                        ),
                        (
                            "reason",
                            models.CharField(
                                blank=True, db_default="", max_length=200, verbose_name="reason"
                            ),
                        ),
                        (
                            "detail",
                            models.TextField(blank=True, db_default="", verbose_name="detail"),
                        ),
                        (
                            "request",
                            models.TextField(
                                blank=True, db_default="", verbose_name="what was sent"
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "attempt",
                        "verbose_name_plural": "attempts",
                        "ordering": ("id",),
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="Intervention",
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
                            "item",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="interventions",
                                to="delivery.outboxitem",
                                verbose_name="outbox item",
                            ),
                        ),
                        (
                            "action",
                            models.CharField(
                                choices=[("replayed", "Replayed"), ("discarded", "Discarded")],
                                max_length=10,
                                verbose_name="action",
                            ),
                        ),
                        (
                            "made_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="made at",
                            ),
                        ),
                        (
                            "made_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="by",
                            ),
                        ),
                        ("reason", models.TextField(blank=True, verbose_name="reason")),
                    ],
                    options={
                        "verbose_name": "intervention",
                        "verbose_name_plural": "interventions",
                        "ordering": ("id",),
                        "default_permissions": (),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("action", "discarded"), ("reason", ""), _negated=True
                                ),
                                name="discard_has_reason",
                                violation_error_message="Discarding an item needs a reason.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Sighting",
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
                            "run",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="sightings",
                                to="delivery.run",
                                verbose_name="report",
                            ),
                        ),
                        (
                            "finding",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="sightings",
                                to="delivery.finding",
                                verbose_name="finding",
                            ),
                        ),
                        (
                            "change",
                            models.CharField(
                                choices=[
                                    ("new", "New"),
                                    ("reopened", "Reopened"),
                                    ("still_open", "Still open"),
                                    ("accepted", "Accepted"),
                                    ("resolved", "Resolved"),
                                ],
                                max_length=10,
                                verbose_name="change",
                            ),
                        ),
                        (
                            "values",
                            models.JSONField(blank=True, default=dict, verbose_name="values"),
                        ),
                    ],
                    options={
                        "verbose_name": "sighting",
                        "verbose_name_plural": "sightings",
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("run", "finding"),
                                name="sighting_once",
                                violation_error_message="A report lists a finding once.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="FindingNote",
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
                            "finding",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="notes",
                                to="delivery.finding",
                                verbose_name="finding",
                            ),
                        ),
                        (
                            "action",
                            models.CharField(
                                choices=[
                                    ("noted", "Note"),
                                    ("accepted", "Accepted"),
                                    ("reopened", "Reopened"),
                                    ("assigned", "Assigned"),
                                    ("repaired", "Repaired"),
                                    ("not_repaired", "Could not be repaired"),
                                ],
                                default="noted",
                                max_length=12,
                                verbose_name="action",
                            ),
                        ),
                        ("text", models.TextField(blank=True, verbose_name="note")),
                        (
                            "made_at",
                            models.DateTimeField(
                                default=django.utils.timezone.now, verbose_name="made at"
                            ),
                        ),
                        (
                            "made_by",
                            models.ForeignKey(
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="by",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "note",
                        "verbose_name_plural": "notes",
                        "ordering": ("id",),
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="DefaultOwnerEvent",
                    fields=[
                        ("pgh_id", models.AutoField(primary_key=True, serialize=False)),
                        ("pgh_created_at", models.DateTimeField(auto_now_add=True)),
                        ("pgh_label", models.TextField(help_text="The event label.")),
                        (
                            "pgh_obj",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="events",
                                to="delivery.defaultowner",
                            ),
                        ),
                        (
                            "pgh_context",
                            models.ForeignKey(
                                db_constraint=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                to="pghistory.context",
                            ),
                        ),
                        ("id", models.BigIntegerField()),
                        ("kind", models.CharField(max_length=61, verbose_name="cause")),
                        (
                            "owner",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="owner",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedplacement",
                    trigger=pgtrigger.compiler.Trigger(
                        name="publish_inserts",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (SELECT id, false, 0 FROM new_rows) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed'\n        AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                            hash="a1061d25a2750fd8540008f07c1d7adb004b19e0",
                            level="STATEMENT",
                            operation="INSERT",
                            pgid="pgtrigger_publish_inserts_8bf9f",
                            referencing="REFERENCING NEW TABLE AS new_rows ",
                            table="portal_placement",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedplacement",
                    trigger=pgtrigger.compiler.Trigger(
                        name="publish_updates",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT id, COALESCE(changed.ends_on < COALESCE(was.ends_on, 'infinity'), false), 0 FROM old_rows was JOIN new_rows changed USING (id) \n        WHERE was.contract_id IS DISTINCT FROM changed.contract_id OR was.creative_id IS DISTINCT FROM changed.creative_id OR was.status IS DISTINCT FROM changed.status OR was.starts_on IS DISTINCT FROM changed.starts_on OR was.ends_on IS DISTINCT FROM changed.ends_on OR was.seconds IS DISTINCT FROM changed.seconds OR was.display_order IS DISTINCT FROM changed.display_order\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed'\n        AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                            hash="720bdff9d743b14e5f73cc5c93593d359a0c62f3",
                            level="STATEMENT",
                            operation="UPDATE",
                            pgid="pgtrigger_publish_updates_dba9b",
                            referencing="REFERENCING OLD TABLE AS old_rows  NEW TABLE AS new_rows ",
                            table="portal_placement",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedplacement",
                    trigger=pgtrigger.compiler.Trigger(
                        name="kept_once_on_air",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT code FROM portal_placement placement\n            JOIN delivery_publication ON placement_id = placement.id\n            WHERE placement.id = OLD.id\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23001', CONSTRAINT = 'kept_once_on_air', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept_once_on_air is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="a2e8373f902f2bee520c15dd35521d6c9c922b4c",
                            operation="DELETE",
                            pgid="pgtrigger_kept_once_on_air_15ef2",
                            table="portal_placement",
                            when="BEFORE",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedbooking",
                    trigger=pgtrigger.compiler.Trigger(
                        name="publish_inserts",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (SELECT placement_id, false, 0 FROM new_rows) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed'\n        AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                            hash="5b0e0142b804766620558dad371261e7f82a7956",
                            level="STATEMENT",
                            operation="INSERT",
                            pgid="pgtrigger_publish_inserts_9f1aa",
                            referencing="REFERENCING NEW TABLE AS new_rows ",
                            table="portal_booking",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedbooking",
                    trigger=pgtrigger.compiler.Trigger(
                        name="publish_updates",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT changed.placement_id, changed.withdrawn_on IS NOT NULL, 0 FROM old_rows was JOIN new_rows changed USING (id) \n        WHERE was.signage_id IS DISTINCT FROM changed.signage_id OR was.withdrawn_on IS DISTINCT FROM changed.withdrawn_on\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed'\n        AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                            hash="7eec738ff573cdb4528b4e940301eeda1fd1d16d",
                            level="STATEMENT",
                            operation="UPDATE",
                            pgid="pgtrigger_publish_updates_7a1ae",
                            referencing="REFERENCING OLD TABLE AS old_rows  NEW TABLE AS new_rows ",
                            table="portal_booking",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedbooking",
                    trigger=pgtrigger.compiler.Trigger(
                        name="kept_once_on_air",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT code FROM portal_placement placement\n            JOIN delivery_publication ON placement_id = placement.id\n            WHERE placement.id = OLD.placement_id\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23001', CONSTRAINT = 'kept_once_on_air', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept_once_on_air is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="f69201a966b8cca2a603abb5c3484f3d2bca862b",
                            operation="DELETE",
                            pgid="pgtrigger_kept_once_on_air_392c8",
                            table="portal_booking",
                            when="BEFORE",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedcreative",
                    trigger=pgtrigger.compiler.Trigger(
                        name="publish_updates",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT placement.id, false, 0 FROM old_rows was JOIN new_rows changed USING (id) JOIN portal_placement placement ON placement.creative_id = changed.id\n        WHERE was.status IS DISTINCT FROM changed.status\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed'\n        AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                            hash="b4be39a23a6e71a3d92385f59651d0780352b0df",
                            level="STATEMENT",
                            operation="UPDATE",
                            pgid="pgtrigger_publish_updates_2c89a",
                            referencing="REFERENCING OLD TABLE AS old_rows  NEW TABLE AS new_rows ",
                            table="portal_creative",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedcontract",
                    trigger=pgtrigger.compiler.Trigger(
                        name="keep_version",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n            IF TG_OP = 'INSERT' OR NEW.version > OLD.version\n                OR OLD.advertiser_id IS DISTINCT FROM NEW.advertiser_id OR OLD.status IS DISTINCT FROM NEW.status OR OLD.starts_on IS DISTINCT FROM NEW.starts_on OR OLD.ends_on IS DISTINCT FROM NEW.ends_on\n            THEN\n                NEW.version := GREATEST(\n                    OLD.version + 1, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint\n                );\n            ELSE\n                NEW.version := OLD.version;\n            END IF;\n            RETURN NEW;\n        ",
                            hash="c8a6d131a31dc5a5710cc511f66d7680358d9ff0",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_keep_version_020a2",
                            table="portal_contract",
                            when="BEFORE",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedcontract",
                    trigger=pgtrigger.compiler.Trigger(
                        name="publish_updates",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT placement.id, false, 0 FROM old_rows was JOIN new_rows changed USING (id) JOIN portal_placement placement ON placement.contract_id = changed.id\n        WHERE was.version IS DISTINCT FROM changed.version\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed'\n        AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                            hash="ca630d4ae86327ea3c1462ce58ae092de5396f7e",
                            level="STATEMENT",
                            operation="UPDATE",
                            pgid="pgtrigger_publish_updates_62ad5",
                            referencing="REFERENCING OLD TABLE AS old_rows  NEW TABLE AS new_rows ",
                            table="portal_contract",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedfee",
                    trigger=pgtrigger.compiler.Trigger(
                        name="raise_contract_version",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n                    UPDATE portal_contract SET version = version + 1\n                    WHERE id IN (OLD.contract_id, NEW.contract_id) AND (\n                        OLD.contract_id IS DISTINCT FROM NEW.contract_id OR OLD.starts_on IS DISTINCT FROM NEW.starts_on OR OLD.monthly_yen IS DISTINCT FROM NEW.monthly_yen\n                    );\n                    RETURN NULL;\n                ",
                            hash="e31532e03ca8c0aaf99650d61790e416fd885ed8",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_raise_contract_version_c7876",
                            table="portal_fee",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedadvertiser",
                    trigger=pgtrigger.compiler.Trigger(
                        name="keep_version",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n            IF TG_OP = 'INSERT' OR NEW.version > OLD.version\n                OR OLD.name IS DISTINCT FROM NEW.name OR OLD.category_id IS DISTINCT FROM NEW.category_id OR OLD.status IS DISTINCT FROM NEW.status\n            THEN\n                NEW.version := GREATEST(\n                    OLD.version + 1, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint\n                );\n            ELSE\n                NEW.version := OLD.version;\n            END IF;\n            RETURN NEW;\n        ",
                            hash="e54ee72c7174cbe13776bf8c5c88a2356be1285f",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_keep_version_42ed2",
                            table="portal_advertiser",
                            when="BEFORE",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedadvertiser",
                    trigger=pgtrigger.compiler.Trigger(
                        name="publish_updates",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT placement.id, changed.status = 'paused' AND was.status <> 'paused', 0 FROM old_rows was JOIN new_rows changed USING (id) \n                    JOIN portal_contract contract ON contract.advertiser_id = changed.id\n                    JOIN portal_placement placement ON placement.contract_id = contract.id\n                \n        WHERE was.version IS DISTINCT FROM changed.version\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed'\n        AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                            hash="282b3b0ec9c1d0a09aff011a49697616e7f5b27f",
                            level="STATEMENT",
                            operation="UPDATE",
                            pgid="pgtrigger_publish_updates_f20a6",
                            referencing="REFERENCING OLD TABLE AS old_rows  NEW TABLE AS new_rows ",
                            table="portal_advertiser",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="publishedcategory",
                    trigger=pgtrigger.compiler.Trigger(
                        name="raise_advertiser_versions",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.name IS DISTINCT FROM NEW.name)",
                            func="\n                    UPDATE portal_advertiser SET version = version + 1 WHERE category_id = NEW.id;\n                    RETURN NULL;\n                ",
                            hash="94cc5363bc7a6571304e873a2bf197a1dd681237",
                            operation="UPDATE",
                            pgid="pgtrigger_raise_advertiser_versions_8aabf",
                            table="portal_category",
                            when="AFTER",
                        ),
                    ),
                ),
            ],
        ),
    ]
