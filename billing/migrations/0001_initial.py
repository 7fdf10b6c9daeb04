import uuid

import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import django.utils.timezone
import pgtrigger.compiler
from django.conf import settings
from django.db import migrations, models

import billing.models.invoices
import billing.models.issuer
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
                    name="Account",
                    fields=[],
                    options={
                        "verbose_name": "statement",
                        "verbose_name_plural": "ageing and statements",
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.advertiser",),
                ),
                migrations.CreateModel(
                    name="Document",
                    fields=[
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
                        (
                            "id",
                            models.UUIDField(
                                default=uuid.uuid4,
                                editable=False,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "kind",
                            models.CharField(
                                choices=[
                                    ("invoice", "Invoice"),
                                    ("credit_note", "Return invoice"),
                                    ("receipt", "Receipt"),
                                ],
                                max_length=12,
                                verbose_name="kind",
                            ),
                        ),
                        (
                            "series",
                            models.CharField(
                                blank=True, max_length=4, verbose_name="number series"
                            ),
                        ),
                        ("serial", models.IntegerField(verbose_name="serial number")),
                        ("number", models.CharField(max_length=24, verbose_name="number")),
                        ("issued_on", models.DateField(db_index=True, verbose_name="issued on")),
                        (
                            "advertiser",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="documents",
                                to="portal.advertiser",
                                verbose_name="advertiser",
                            ),
                        ),
                        ("issuer", models.JSONField(verbose_name="issuer")),
                        ("recipient", models.JSONField(verbose_name="recipient")),
                        ("line_count", models.IntegerField(verbose_name="number of lines")),
                        ("taxes", models.JSONField(verbose_name="tax by rate")),
                        ("subtotal", models.BigIntegerField(verbose_name="before tax")),
                        ("tax", models.BigIntegerField(verbose_name="tax")),
                        ("total", models.BigIntegerField(verbose_name="total")),
                    ],
                    options={
                        "verbose_name": "document",
                        "verbose_name_plural": "documents",
                        "ordering": ("-issued_on", "-number"),
                        "permissions": (("send_document", "Can send documents again"),),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("number",),
                                name="document_number_unique",
                                violation_error_code="unique",
                                violation_error_message="This number has been issued.",
                            ),
                            models.UniqueConstraint(
                                fields=("kind", "series", "serial"),
                                name="document_serial_unique",
                                violation_error_message="This number has been issued.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    (
                                        "total",
                                        django.db.models.expressions.CombinedExpression(
                                            models.F("subtotal"), "+", models.F("tax")
                                        ),
                                    ),
                                    ("total__gt", 0),
                                ),
                                name="document_total_adds_up",
                                violation_error_message="A document's total is its subtotal plus tax, and more than ¥0.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="7b3feaed8c1947628d2d4af4984b71886267d74a",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_30177",
                                    table="billing_document",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="bc6521f29f9717e627f2759abbb237c191ee875f",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_6976e",
                                    table="billing_document",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="numbered_without_gaps",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n                    SELECT NEW.number WHERE NEW.serial <> 1 AND NOT EXISTS (\n                        SELECT FROM billing_document\n                        WHERE (kind, series, serial) = (NEW.kind, NEW.series, NEW.serial - 1)\n                    )\n                 LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'numbered_without_gaps', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule numbered_without_gaps is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="c5bd8201734be7a4c70439f10faffe4082482be9",
                                    operation="INSERT",
                                    pgid="pgtrigger_numbered_without_gaps_6ba3d",
                                    table="billing_document",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="lines_add_up",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n                    SELECT NEW.number FROM billing_line WHERE document_id = NEW.id\n                    HAVING count(*) <> NEW.line_count OR COALESCE(sum(yen), 0) <> NEW.subtotal\n                 LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'lines_add_up', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule lines_add_up is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="6d365a363ecca38c063611054cc65da2fc8cf769",
                                    operation="INSERT",
                                    pgid="pgtrigger_lines_add_up_55ce4",
                                    table="billing_document",
                                    timing="DEFERRABLE INITIALLY DEFERRED",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Issuer",
                    fields=[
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
                        (
                            "id",
                            models.SmallIntegerField(
                                default=1, editable=False, primary_key=True, serialize=False
                            ),
                        ),
                        ("name", models.CharField(max_length=200, verbose_name="company name")),
                        (
                            "registration_number",
                            models.CharField(
                                blank=True,
                                help_text="T and 13 digits. Without one, documents are not qualified invoices.",
                                max_length=14,
                                validators=[billing.models.issuer.validate_registration_number],
                                verbose_name="registration number",
                            ),
                        ),
                        (
                            "postal_code",
                            models.CharField(blank=True, max_length=8, verbose_name="postal code"),
                        ),
                        ("address", models.CharField(max_length=300, verbose_name="address")),
                        (
                            "phone",
                            models.CharField(blank=True, max_length=30, verbose_name="phone"),
                        ),
                        (
                            "email",
                            models.EmailField(
                                help_text="Documents are mailed from it.",
                                max_length=254,
                                verbose_name="mail address",
                            ),
                        ),
                        (
                            "bank_account",
                            models.CharField(
                                help_text="Bank, branch, kind of account, number and holder, as invoices show them.",
                                max_length=300,
                                verbose_name="bank account",
                            ),
                        ),
                        (
                            "rounding",
                            models.CharField(
                                choices=[
                                    ("down", "Round down"),
                                    ("nearest", "Round half up"),
                                    ("up", "Round up"),
                                ],
                                default="down",
                                max_length=10,
                                verbose_name="rounding of tax",
                            ),
                        ),
                        (
                            "months_to_pay",
                            models.SmallIntegerField(
                                default=1,
                                help_text="1 makes an invoice due at the end of the month after it is issued.",
                                verbose_name="months to pay",
                            ),
                        ),
                        (
                            "holiday_shift",
                            models.CharField(
                                choices=[
                                    ("earlier", "The business day before"),
                                    ("later", "The business day after"),
                                ],
                                default="earlier",
                                max_length=10,
                                verbose_name="a due date on a bank holiday moves to",
                            ),
                        ),
                        (
                            "series",
                            models.CharField(
                                blank=True,
                                help_text="Capital letters put before the serial number. A new series starts from 1.",
                                max_length=4,
                                verbose_name="number series",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "issuer",
                        "verbose_name_plural": "issuer",
                        "default_permissions": ("view", "add", "change"),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(("id", 1)),
                                name="issuer_is_single",
                                violation_error_message="There is only one issuer.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("name", ""), _negated=True),
                                name="issuer_name_given",
                                violation_error_message="The issuer needs a name.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("registration_number__regex", "^(T[0-9]{13})?$")
                                ),
                                name="issuer_registration_number_shape",
                                violation_error_message="A registration number is T and 13 digits.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("months_to_pay__range", (0, 6))),
                                name="issuer_months_to_pay_in_range",
                                violation_error_message="The months to pay are from 0 to 6.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("series__regex", "^[A-Z]*$")),
                                name="issuer_series_in_capitals",
                                violation_error_message="A number series is made of the capital letters A to Z.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_issuerevent" ("address", "bank_account", "created_at", "created_by_id", "email", "holiday_shift", "id", "months_to_pay", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "phone", "postal_code", "registration_number", "rounding", "series") VALUES (NEW."address", NEW."bank_account", NEW."created_at", NEW."created_by_id", NEW."email", NEW."holiday_shift", NEW."id", NEW."months_to_pay", NEW."name", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."phone", NEW."postal_code", NEW."registration_number", NEW."rounding", NEW."series"); RETURN NULL;',
                                    hash="6cea3734d77eb65bd30af3e708d44c3e9a0a0556",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_487cb",
                                    table="billing_issuer",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "billing_issuerevent" ("address", "bank_account", "created_at", "created_by_id", "email", "holiday_shift", "id", "months_to_pay", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "phone", "postal_code", "registration_number", "rounding", "series") VALUES (NEW."address", NEW."bank_account", NEW."created_at", NEW."created_by_id", NEW."email", NEW."holiday_shift", NEW."id", NEW."months_to_pay", NEW."name", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."phone", NEW."postal_code", NEW."registration_number", NEW."rounding", NEW."series"); RETURN NULL;',
                                    hash="d93bb5acd1a9781d54afb83abe5a5491af968a11",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_843e6",
                                    table="billing_issuer",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_issuerevent" ("address", "bank_account", "created_at", "created_by_id", "email", "holiday_shift", "id", "months_to_pay", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "phone", "postal_code", "registration_number", "rounding", "series") VALUES (OLD."address", OLD."bank_account", OLD."created_at", OLD."created_by_id", OLD."email", OLD."holiday_shift", OLD."id", OLD."months_to_pay", OLD."name", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."phone", OLD."postal_code", OLD."registration_number", OLD."rounding", OLD."series"); RETURN NULL;',
                                    hash="57fd30179663ff5988ec5d0b301570a2c4f834bd",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_f7b13",
                                    table="billing_issuer",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="StripeEvent",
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
                            "stripe_id",
                            models.CharField(max_length=255, verbose_name="Stripe event"),
                        ),
                        ("type", models.CharField(max_length=255, verbose_name="type")),
                        ("livemode", models.BooleanField(verbose_name="live mode")),
                        (
                            "object_id",
                            models.CharField(blank=True, max_length=255, verbose_name="about"),
                        ),
                        (
                            "payment_intent",
                            models.CharField(
                                blank=True,
                                db_index=True,
                                max_length=255,
                                verbose_name="Stripe payment",
                            ),
                        ),
                        ("occurred_at", models.DateTimeField(verbose_name="occurred at")),
                        (
                            "received_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="received at",
                            ),
                        ),
                        ("body", models.TextField(verbose_name="body")),
                        (
                            "result",
                            models.CharField(
                                choices=[
                                    ("waiting", "Not booked yet"),
                                    ("applied", "Applied"),
                                    ("not_ours", "Not about our invoices"),
                                    ("unused", "A type that Keiji does not use"),
                                ],
                                default="waiting",
                                max_length=10,
                                verbose_name="result",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "Stripe event",
                        "verbose_name_plural": "Stripe events",
                        "ordering": ("-id",),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("stripe_id",),
                                name="stripe_event_stored_once",
                                violation_error_code="unique",
                                violation_error_message="This Stripe event is already stored.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.stripe_id IS DISTINCT FROM NEW.stripe_id OR OLD.body IS DISTINCT FROM NEW.body)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="e73f3a1537d8653a7ae8503fca451fba42c7cff5",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_69fd2",
                                    table="billing_stripeevent",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="9ad34195ed4f6f72cfc368959f398a6f15f8a18e",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_d14f5",
                                    table="billing_stripeevent",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Line",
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
                            "document",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="lines",
                                to="billing.document",
                                verbose_name="document",
                            ),
                        ),
                        ("position", models.IntegerField(verbose_name="position")),
                        (
                            "description",
                            models.CharField(max_length=300, verbose_name="description"),
                        ),
                        (
                            "starts_on",
                            models.DateField(blank=True, null=True, verbose_name="first day"),
                        ),
                        (
                            "ends_on",
                            models.DateField(blank=True, null=True, verbose_name="last day"),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount before tax (yen)")),
                        (
                            "tax_rate",
                            models.SmallIntegerField(default=10, verbose_name="tax rate (%)"),
                        ),
                        (
                            "contract",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="document_lines",
                                to="portal.contract",
                                verbose_name="contract",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "line",
                        "verbose_name_plural": "lines",
                        "ordering": ("position",),
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("document", "position"),
                                name="line_position_unique",
                                violation_error_message="The document already has a line in this position.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="85259c7cbcfde8e3c43fb9309a185f91e33a932c",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_af5a6",
                                    table="billing_line",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="bfaf7441234f0864efcf3cc8bbf811ff359dd143",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_4fc67",
                                    table="billing_line",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="no_line_after_issue",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n                    SELECT number FROM billing_document\n                    WHERE id = NEW.document_id AND NEW.position NOT BETWEEN 1 AND line_count\n                 LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'no_line_after_issue', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule no_line_after_issue is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="3740dc13138513e970ca66e8db80d95ab00e4369",
                                    operation="INSERT",
                                    pgid="pgtrigger_no_line_after_issue_38857",
                                    table="billing_line",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="DocumentFile",
                    fields=[
                        (
                            "document",
                            models.OneToOneField(
                                on_delete=django.db.models.deletion.PROTECT,
                                primary_key=True,
                                related_name="pdf",
                                serialize=False,
                                to="billing.document",
                                verbose_name="document",
                            ),
                        ),
                        (
                            "file",
                            models.FileField(max_length=200, upload_to="", verbose_name="file"),
                        ),
                        ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                        (
                            "stored_at",
                            models.DateTimeField(
                                db_default=django.db.models.functions.datetime.Now(),
                                verbose_name="stored at",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "PDF",
                        "verbose_name_plural": "PDFs",
                        "default_permissions": (),
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="8fc0a424b9704e5917d72e0fe8ac738b58b3c72e",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_26699",
                                    table="billing_documentfile",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="0b5e27fc32a6de37f1c84ec52a0acd6ec7bbfe95",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_5061d",
                                    table="billing_documentfile",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Invoice",
                    fields=[
                        (
                            "document_ptr",
                            models.OneToOneField(
                                auto_created=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                parent_link=True,
                                primary_key=True,
                                serialize=False,
                                to="billing.document",
                            ),
                        ),
                        ("month", models.DateField(db_index=True, verbose_name="billing month")),
                        ("due_on", models.DateField(verbose_name="due on")),
                        (
                            "pay_token",
                            models.CharField(
                                default=billing.models.invoices.new_pay_token,
                                max_length=40,
                                verbose_name="pay link",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "invoice",
                        "verbose_name_plural": "invoices",
                        "permissions": (
                            ("issue_invoice", "Can issue invoices"),
                            ("credit_invoice", "Can void and correct invoices"),
                        ),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("pay_token",),
                                name="invoice_pay_token_unique",
                                violation_error_code="unique",
                                violation_error_message="This pay link is in use.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="6373160d7229186a074fd81de5df1235390ac77e",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_fe46c",
                                    table="billing_invoice",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="6797bc1c5e464fd2b0562c4362309b750167676d",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_e3f48",
                                    table="billing_invoice",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                    bases=("billing.document",),
                ),
                migrations.CreateModel(
                    name="IssuerEvent",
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
                                to="billing.issuer",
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
                        (
                            "id",
                            models.SmallIntegerField(default=1, editable=False, serialize=False),
                        ),
                        ("name", models.CharField(max_length=200, verbose_name="company name")),
                        (
                            "registration_number",
                            models.CharField(
                                blank=True,
                                help_text="T and 13 digits. Without one, documents are not qualified invoices.",
                                max_length=14,
                                validators=[billing.models.issuer.validate_registration_number],
                                verbose_name="registration number",
                            ),
                        ),
                        (
                            "postal_code",
                            models.CharField(blank=True, max_length=8, verbose_name="postal code"),
                        ),
                        ("address", models.CharField(max_length=300, verbose_name="address")),
                        (
                            "phone",
                            models.CharField(blank=True, max_length=30, verbose_name="phone"),
                        ),
                        (
                            "email",
                            models.EmailField(
                                help_text="Documents are mailed from it.",
                                max_length=254,
                                verbose_name="mail address",
                            ),
                        ),
                        (
                            "bank_account",
                            models.CharField(
                                help_text="Bank, branch, kind of account, number and holder, as invoices show them.",
                                max_length=300,
                                verbose_name="bank account",
                            ),
                        ),
                        (
                            "rounding",
                            models.CharField(
                                choices=[
                                    ("down", "Round down"),
                                    ("nearest", "Round half up"),
                                    ("up", "Round up"),
                                ],
                                default="down",
                                max_length=10,
                                verbose_name="rounding of tax",
                            ),
                        ),
                        (
                            "months_to_pay",
                            models.SmallIntegerField(
                                default=1,
                                help_text="1 makes an invoice due at the end of the month after it is issued.",
                                verbose_name="months to pay",
                            ),
                        ),
                        (
                            "holiday_shift",
                            models.CharField(
                                choices=[
                                    ("earlier", "The business day before"),
                                    ("later", "The business day after"),
                                ],
                                default="earlier",
                                max_length=10,
                                verbose_name="a due date on a bank holiday moves to",
                            ),
                        ),
                        (
                            "series",
                            models.CharField(
                                blank=True,
                                help_text="Capital letters put before the serial number. A new series starts from 1.",
                                max_length=4,
                                verbose_name="number series",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="CreditNote",
                    fields=[
                        (
                            "document_ptr",
                            models.OneToOneField(
                                auto_created=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                parent_link=True,
                                primary_key=True,
                                serialize=False,
                                to="billing.document",
                            ),
                        ),
                        (
                            "original",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="credit_notes",
                                to="billing.invoice",
                                verbose_name="original invoice",
                            ),
                        ),
                        (
                            "purpose",
                            models.CharField(
                                choices=[
                                    ("void", "Void"),
                                    ("correction", "Correction"),
                                    ("write_off", "Shortfall written off"),
                                ],
                                max_length=12,
                                verbose_name="purpose",
                            ),
                        ),
                        ("reason", models.CharField(max_length=200, verbose_name="reason")),
                    ],
                    options={
                        "verbose_name": "return invoice",
                        "verbose_name_plural": "return invoices",
                        "default_permissions": ("view",),
                        "constraints": [
                            models.UniqueConstraint(
                                condition=models.Q(("purpose", "void")),
                                fields=("original",),
                                name="invoice_voided_once",
                                violation_error_code="unique",
                                violation_error_message="This invoice is already void.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("reason", ""), _negated=True),
                                name="credit_note_has_reason",
                                violation_error_message="A return invoice needs a reason.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="45f15dd39c66ce854b6b2d009255af0691f6262f",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_4b0b5",
                                    table="billing_creditnote",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="d9a29836089c410c312a3d9ac80422c721c9f12a",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_be151",
                                    table="billing_creditnote",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                    bases=("billing.document",),
                ),
                migrations.CreateModel(
                    name="Charge",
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
                        (
                            "advertiser",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="charges",
                                to="portal.advertiser",
                                verbose_name="advertiser",
                            ),
                        ),
                        (
                            "description",
                            models.CharField(max_length=200, verbose_name="description"),
                        ),
                        (
                            "yen",
                            models.IntegerField(
                                help_text="A discount is a negative amount.",
                                verbose_name="amount before tax (yen)",
                            ),
                        ),
                        (
                            "charged_on",
                            models.DateField(
                                help_text="It goes on the invoice for this date's month, or the next one.",
                                verbose_name="date",
                            ),
                        ),
                        (
                            "invoice",
                            models.ForeignKey(
                                blank=True,
                                editable=False,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="charges",
                                to="billing.invoice",
                                verbose_name="invoice",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "one-off charge or discount",
                        "verbose_name_plural": "one-off charges and discounts",
                        "ordering": ("-charged_on", "-id"),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(("yen", 0), _negated=True),
                                name="charge_not_zero",
                                violation_error_message="The amount cannot be ¥0.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("description", ""), _negated=True),
                                name="charge_described",
                                violation_error_message="Say what it is for.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="charge_kept_once_billed",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n                    SELECT number FROM billing_document\n                    WHERE id = OLD.invoice_id AND OLD IS DISTINCT FROM NEW AND NOT EXISTS (\n                        SELECT FROM billing_creditnote\n                        WHERE original_id = OLD.invoice_id AND purpose = 'void'\n                    )\n                 LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'charge_kept_once_billed', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule charge_kept_once_billed is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="bb90efec26f57122b65dbadb18a5f15b7ccd2f21",
                                    operation="UPDATE OR DELETE",
                                    pgid="pgtrigger_charge_kept_once_billed_586ff",
                                    table="billing_charge",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_chargeevent" ("advertiser_id", "charged_on", "created_at", "created_by_id", "description", "id", "invoice_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "yen") VALUES (NEW."advertiser_id", NEW."charged_on", NEW."created_at", NEW."created_by_id", NEW."description", NEW."id", NEW."invoice_id", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."yen"); RETURN NULL;',
                                    hash="8ba71e456375fe29e8c6de3867239b63876c37bb",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_d5c5e",
                                    table="billing_charge",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "billing_chargeevent" ("advertiser_id", "charged_on", "created_at", "created_by_id", "description", "id", "invoice_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "yen") VALUES (NEW."advertiser_id", NEW."charged_on", NEW."created_at", NEW."created_by_id", NEW."description", NEW."id", NEW."invoice_id", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."yen"); RETURN NULL;',
                                    hash="415b63b0da6b7c38bf3e7c27dda60d3870c886c1",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_8d336",
                                    table="billing_charge",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_chargeevent" ("advertiser_id", "charged_on", "created_at", "created_by_id", "description", "id", "invoice_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "yen") VALUES (OLD."advertiser_id", OLD."charged_on", OLD."created_at", OLD."created_by_id", OLD."description", OLD."id", OLD."invoice_id", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."yen"); RETURN NULL;',
                                    hash="1c23b65909e574225e3289adaccb7c28070da946",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_b1c5d",
                                    table="billing_charge",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Payment",
                    fields=[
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
                        (
                            "id",
                            models.UUIDField(
                                default=uuid.uuid4,
                                editable=False,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "advertiser",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="payments",
                                to="portal.advertiser",
                                verbose_name="advertiser",
                            ),
                        ),
                        (
                            "method",
                            models.CharField(
                                choices=[("card", "Card"), ("bank", "Bank transfer")],
                                max_length=10,
                                verbose_name="method",
                            ),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount (yen)")),
                        (
                            "received_on",
                            models.DateField(db_index=True, verbose_name="received on"),
                        ),
                        (
                            "reference",
                            models.CharField(
                                blank=True, max_length=200, verbose_name="payer's name or reference"
                            ),
                        ),
                        (
                            "meant_for",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="intended_payments",
                                to="billing.invoice",
                                verbose_name="meant for",
                            ),
                        ),
                        (
                            "payment_intent",
                            models.CharField(
                                blank=True, max_length=255, verbose_name="Stripe payment"
                            ),
                        ),
                        (
                            "fee_yen",
                            models.BigIntegerField(
                                blank=True, null=True, verbose_name="Stripe's fee (yen)"
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "payment",
                        "verbose_name_plural": "payments",
                        "ordering": ("-received_on", "-created_at"),
                        "permissions": (
                            ("allocate_payment", "Can allocate payments"),
                            ("refund_payment", "Can refund payments"),
                        ),
                        "default_permissions": ("view", "add"),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(("yen__gt", 0)),
                                name="payment_positive",
                                violation_error_message="A payment is at least ¥1.",
                            ),
                            models.UniqueConstraint(
                                condition=models.Q(("payment_intent", ""), _negated=True),
                                fields=("payment_intent",),
                                name="payment_booked_once",
                                violation_error_code="unique",
                                violation_error_message="This Stripe payment has already been booked.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    models.Q(("method", "bank"), ("payment_intent", "")),
                                    models.Q(
                                        ("method", "card"),
                                        models.Q(("payment_intent", ""), _negated=True),
                                    ),
                                    _connector="OR",
                                ),
                                name="payment_names_stripe_if_card",
                                violation_error_message="A card payment names its Stripe payment, and a bank transfer does not.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.advertiser_id IS DISTINCT FROM NEW.advertiser_id OR OLD.method IS DISTINCT FROM NEW.method OR OLD.yen IS DISTINCT FROM NEW.yen OR OLD.received_on IS DISTINCT FROM NEW.received_on OR OLD.payment_intent IS DISTINCT FROM NEW.payment_intent)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="bd2f65377e49e34001cd475f4b463f84d5e41af6",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_dbd44",
                                    table="billing_payment",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="2605bc7d6b296aafcbcdac03098437d205a4d587",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_5ad14",
                                    table="billing_payment",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_paymentevent" ("advertiser_id", "created_at", "created_by_id", "fee_yen", "id", "meant_for_id", "method", "payment_intent", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "received_on", "reference", "yen") VALUES (NEW."advertiser_id", NEW."created_at", NEW."created_by_id", NEW."fee_yen", NEW."id", NEW."meant_for_id", NEW."method", NEW."payment_intent", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."received_on", NEW."reference", NEW."yen"); RETURN NULL;',
                                    hash="a5cded37ddd7efd5217e1739ebdc12c92c4a86b1",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_70a39",
                                    table="billing_payment",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "billing_paymentevent" ("advertiser_id", "created_at", "created_by_id", "fee_yen", "id", "meant_for_id", "method", "payment_intent", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "received_on", "reference", "yen") VALUES (NEW."advertiser_id", NEW."created_at", NEW."created_by_id", NEW."fee_yen", NEW."id", NEW."meant_for_id", NEW."method", NEW."payment_intent", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."received_on", NEW."reference", NEW."yen"); RETURN NULL;',
                                    hash="2d4ff610b05807acb8e1e9b6d1e8fd266a71ab90",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_5f754",
                                    table="billing_payment",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_paymentevent" ("advertiser_id", "created_at", "created_by_id", "fee_yen", "id", "meant_for_id", "method", "payment_intent", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "received_on", "reference", "yen") VALUES (OLD."advertiser_id", OLD."created_at", OLD."created_by_id", OLD."fee_yen", OLD."id", OLD."meant_for_id", OLD."method", OLD."payment_intent", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."received_on", OLD."reference", OLD."yen"); RETURN NULL;',
                                    hash="a35811e0d9a5302be47441978a031bf918d6c151",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_a41dd",
                                    table="billing_payment",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="CheckoutSession",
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
                            "stripe_id",
                            models.CharField(max_length=255, verbose_name="Stripe session"),
                        ),
                        (
                            "invoice",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="checkout_sessions",
                                to="billing.invoice",
                                verbose_name="invoice",
                            ),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount (yen)")),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("open", "Open"),
                                    ("processing", "Completed, not yet paid"),
                                    ("closed", "Expired or failed"),
                                    ("paid", "Paid"),
                                ],
                                default="open",
                                max_length=10,
                                verbose_name="status",
                            ),
                        ),
                        ("opened_at", models.DateTimeField(verbose_name="opened at")),
                        ("expires_at", models.DateTimeField(verbose_name="expires at")),
                    ],
                    options={
                        "verbose_name": "Checkout session",
                        "verbose_name_plural": "Checkout sessions",
                        "ordering": ("-id",),
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("stripe_id",),
                                name="checkout_session_once",
                                violation_error_code="unique",
                                violation_error_message="This session is already recorded.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("status__in", ["open", "processing", "closed", "paid"])
                                ),
                                name="checkout_session_status_known",
                                violation_error_message="The status is not one of the known ones.",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="BilledMonth",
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
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="billed_months",
                                to="portal.contract",
                                verbose_name="contract",
                            ),
                        ),
                        ("month", models.DateField(verbose_name="month")),
                        ("yen", models.BigIntegerField(verbose_name="amount before tax (yen)")),
                        (
                            "invoice",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="billed_months",
                                to="billing.invoice",
                                verbose_name="invoice",
                            ),
                        ),
                        (
                            "voided_by",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="billing.creditnote",
                                verbose_name="voided by",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "billed month",
                        "verbose_name_plural": "billed months",
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                condition=models.Q(("voided_by__isnull", True)),
                                fields=("contract", "month"),
                                name="month_billed_once",
                                violation_error_message="This month of the contract has already been billed.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("month__day", 1)),
                                name="billed_month_is_first_day",
                                violation_error_message="A month is stored as its first day.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.contract_id IS DISTINCT FROM NEW.contract_id OR OLD.month IS DISTINCT FROM NEW.month OR OLD.yen IS DISTINCT FROM NEW.yen OR OLD.invoice_id IS DISTINCT FROM NEW.invoice_id)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="56e12b8e5a76c6bdc1d9a6b9453e3c205372ec97",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_6fbd0",
                                    table="billing_billedmonth",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="de905e8a46822b20d23c5df6704e16502223c1f0",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_952e0",
                                    table="billing_billedmonth",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="CreditProposal",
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
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="credit_proposals",
                                to="portal.contract",
                                verbose_name="contract",
                            ),
                        ),
                        ("month", models.DateField(verbose_name="month")),
                        ("fee", models.BigIntegerField(verbose_name="the month's fee (yen)")),
                        ("booked", models.IntegerField(verbose_name="school-days booked")),
                        ("missed", models.IntegerField(verbose_name="school-days missed")),
                        ("yen", models.BigIntegerField(verbose_name="amount before tax (yen)")),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("proposed", "Proposed"),
                                    ("approved", "Approved"),
                                    ("declined", "Declined"),
                                    ("withdrawn", "Withdrawn"),
                                ],
                                default="proposed",
                                max_length=10,
                                verbose_name="status",
                            ),
                        ),
                        (
                            "proposed_at",
                            models.DateTimeField(auto_now_add=True, verbose_name="proposed at"),
                        ),
                        (
                            "decided_at",
                            models.DateTimeField(blank=True, null=True, verbose_name="decided at"),
                        ),
                        (
                            "decided_by",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to=settings.AUTH_USER_MODEL,
                                verbose_name="decided by",
                            ),
                        ),
                        ("reason", models.TextField(blank=True, verbose_name="reason")),
                        (
                            "credit_note",
                            models.ForeignKey(
                                blank=True,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="billing.creditnote",
                                verbose_name="return invoice",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "proposed credit",
                        "verbose_name_plural": "proposed credits",
                        "ordering": ("-id",),
                        "permissions": (
                            ("decide_creditproposal", "Can approve and decline proposed credits"),
                        ),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    (
                                        "status__in",
                                        ["proposed", "approved", "declined", "withdrawn"],
                                    )
                                ),
                                name="proposal_status_known",
                                violation_error_message="The status is not one of the known ones.",
                            ),
                            models.UniqueConstraint(
                                condition=models.Q(("status", "proposed")),
                                fields=("contract", "month"),
                                name="proposal_one_waiting",
                                violation_error_message="A credit is already proposed for this month of the contract.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("yen__gt", 0), ("yen__lte", models.F("fee"))),
                                name="proposal_within_fee",
                                violation_error_message="A credit is at least ¥1, and at most the month's fee.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("credit_note__isnull", True),
                                    ("status", "approved"),
                                    _negated=True,
                                ),
                                name="proposal_approved_with_document",
                                violation_error_message="An approved credit has a return invoice.",
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="ChargeEvent",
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
                                to="billing.charge",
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
                        (
                            "advertiser",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="portal.advertiser",
                                verbose_name="advertiser",
                            ),
                        ),
                        (
                            "description",
                            models.CharField(max_length=200, verbose_name="description"),
                        ),
                        (
                            "yen",
                            models.IntegerField(
                                help_text="A discount is a negative amount.",
                                verbose_name="amount before tax (yen)",
                            ),
                        ),
                        (
                            "charged_on",
                            models.DateField(
                                help_text="It goes on the invoice for this date's month, or the next one.",
                                verbose_name="date",
                            ),
                        ),
                        (
                            "invoice",
                            models.ForeignKey(
                                blank=True,
                                db_constraint=False,
                                editable=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="billing.invoice",
                                verbose_name="invoice",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="PaymentEvent",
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
                                to="billing.payment",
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
                        (
                            "id",
                            models.UUIDField(
                                default=uuid.uuid4,
                                editable=False,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "advertiser",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="portal.advertiser",
                                verbose_name="advertiser",
                            ),
                        ),
                        (
                            "method",
                            models.CharField(
                                choices=[("card", "Card"), ("bank", "Bank transfer")],
                                max_length=10,
                                verbose_name="method",
                            ),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount (yen)")),
                        ("received_on", models.DateField(verbose_name="received on")),
                        (
                            "reference",
                            models.CharField(
                                blank=True, max_length=200, verbose_name="payer's name or reference"
                            ),
                        ),
                        (
                            "meant_for",
                            models.ForeignKey(
                                blank=True,
                                db_constraint=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="billing.invoice",
                                verbose_name="meant for",
                            ),
                        ),
                        (
                            "payment_intent",
                            models.CharField(
                                blank=True, max_length=255, verbose_name="Stripe payment"
                            ),
                        ),
                        (
                            "fee_yen",
                            models.BigIntegerField(
                                blank=True, null=True, verbose_name="Stripe's fee (yen)"
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="Allocation",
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
                        (
                            "payment",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="allocations",
                                to="billing.payment",
                                verbose_name="payment",
                            ),
                        ),
                        (
                            "invoice",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="allocations",
                                to="billing.invoice",
                                verbose_name="invoice",
                            ),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount (yen)")),
                    ],
                    options={
                        "verbose_name": "allocation",
                        "verbose_name_plural": "allocations",
                        "ordering": ("id",),
                        "default_permissions": (),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(("yen", 0), _negated=True),
                                name="allocation_not_zero",
                                violation_error_message="The amount cannot be ¥0.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="db20a25c38609ae8adbe9300a8e77b8e129d0dcb",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_4723e",
                                    table="billing_allocation",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="33fa196b9e7c7bf0ddaee5997ddc128b4884d8e1",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_2f232",
                                    table="billing_allocation",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Receipt",
                    fields=[
                        (
                            "document_ptr",
                            models.OneToOneField(
                                auto_created=True,
                                on_delete=django.db.models.deletion.CASCADE,
                                parent_link=True,
                                primary_key=True,
                                serialize=False,
                                to="billing.document",
                            ),
                        ),
                        (
                            "payment",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="receipts",
                                to="billing.payment",
                                verbose_name="payment",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "receipt",
                        "verbose_name_plural": "receipts",
                        "default_permissions": ("view",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("payment",),
                                name="one_receipt_per_payment",
                                violation_error_code="unique",
                                violation_error_message="This payment has its receipt.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="0906094532bbb8dd7d08b2dde5fe83c48f1b6b63",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_0480b",
                                    table="billing_receipt",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="b55f3357da7fa2adcca7bb1257b1ead1b5b571c3",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_7490a",
                                    table="billing_receipt",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                    bases=("billing.document",),
                ),
                migrations.CreateModel(
                    name="Refund",
                    fields=[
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
                        (
                            "id",
                            models.UUIDField(
                                default=uuid.uuid4,
                                editable=False,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "payment",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="refunds",
                                to="billing.payment",
                                verbose_name="payment",
                            ),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount (yen)")),
                        ("refunded_on", models.DateField(verbose_name="refunded on")),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("requested", "To be sent to Stripe"),
                                    ("pending", "On its way"),
                                    ("succeeded", "Refunded"),
                                    ("failed", "Failed"),
                                ],
                                max_length=10,
                                verbose_name="status",
                            ),
                        ),
                        (
                            "reason",
                            models.CharField(blank=True, max_length=200, verbose_name="reason"),
                        ),
                        (
                            "stripe_id",
                            models.CharField(
                                blank=True, max_length=255, verbose_name="Stripe refund"
                            ),
                        ),
                        (
                            "fee_yen",
                            models.BigIntegerField(
                                blank=True, null=True, verbose_name="Stripe's fee (yen)"
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "refund",
                        "verbose_name_plural": "refunds",
                        "ordering": ("-refunded_on", "-created_at"),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(("yen__gt", 0)),
                                name="refund_positive",
                                violation_error_message="A refund is at least ¥1.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("status__in", ["requested", "pending", "succeeded", "failed"])
                                ),
                                name="refund_status_known",
                                violation_error_message="The status is not one of the known ones.",
                            ),
                            models.UniqueConstraint(
                                condition=models.Q(("stripe_id", ""), _negated=True),
                                fields=("stripe_id",),
                                name="refund_booked_once",
                                violation_error_code="unique",
                                violation_error_message="This Stripe refund has already been booked.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.payment_id IS DISTINCT FROM NEW.payment_id OR OLD.yen IS DISTINCT FROM NEW.yen)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="b944ca88fcd52afb77a5413286e3aafcbbf26c88",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_ab256",
                                    table="billing_refund",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="a3bbf5d69db878c165c0da499d0220c071b0175b",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_1347b",
                                    table="billing_refund",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_refundevent" ("created_at", "created_by_id", "fee_yen", "id", "payment_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "reason", "refunded_on", "status", "stripe_id", "yen") VALUES (NEW."created_at", NEW."created_by_id", NEW."fee_yen", NEW."id", NEW."payment_id", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."reason", NEW."refunded_on", NEW."status", NEW."stripe_id", NEW."yen"); RETURN NULL;',
                                    hash="fa5d8c7372a386875a54a21082ecc41edaf931f7",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_5eb55",
                                    table="billing_refund",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "billing_refundevent" ("created_at", "created_by_id", "fee_yen", "id", "payment_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "reason", "refunded_on", "status", "stripe_id", "yen") VALUES (NEW."created_at", NEW."created_by_id", NEW."fee_yen", NEW."id", NEW."payment_id", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."reason", NEW."refunded_on", NEW."status", NEW."stripe_id", NEW."yen"); RETURN NULL;',
                                    hash="41ec50e758c076c05ed53e3aa0f65e88d48030f3",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_94aaa",
                                    table="billing_refund",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_refundevent" ("created_at", "created_by_id", "fee_yen", "id", "payment_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "reason", "refunded_on", "status", "stripe_id", "yen") VALUES (OLD."created_at", OLD."created_by_id", OLD."fee_yen", OLD."id", OLD."payment_id", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."reason", OLD."refunded_on", OLD."status", OLD."stripe_id", OLD."yen"); RETURN NULL;',
                                    hash="6245647b4409cea4e6fbaa22abfb66008096d562",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_e8bf4",
                                    table="billing_refund",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Dispute",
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
                        (
                            "payment",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="disputes",
                                to="billing.payment",
                                verbose_name="payment",
                            ),
                        ),
                        (
                            "stripe_id",
                            models.CharField(max_length=255, verbose_name="Stripe dispute"),
                        ),
                        ("status", models.CharField(max_length=40, verbose_name="status")),
                        ("status_at", models.DateTimeField(verbose_name="status as of")),
                        (
                            "evidence_due_at",
                            models.DateTimeField(
                                blank=True, null=True, verbose_name="evidence due at"
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "dispute",
                        "verbose_name_plural": "disputes",
                        "ordering": ("-id",),
                        "default_permissions": ("view",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("stripe_id",),
                                name="dispute_booked_once",
                                violation_error_code="unique",
                                violation_error_message="This dispute is already recorded.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_disputeevent" ("created_at", "created_by_id", "evidence_due_at", "id", "payment_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "status", "status_at", "stripe_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."evidence_due_at", NEW."id", NEW."payment_id", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."status", NEW."status_at", NEW."stripe_id"); RETURN NULL;',
                                    hash="15ee237aec790bde5d64c6384f3f9f581d5d1434",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_719b9",
                                    table="billing_dispute",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "billing_disputeevent" ("created_at", "created_by_id", "evidence_due_at", "id", "payment_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "status", "status_at", "stripe_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."evidence_due_at", NEW."id", NEW."payment_id", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."status", NEW."status_at", NEW."stripe_id"); RETURN NULL;',
                                    hash="2917502f38d949fe67957c3258cd4a760cc62c89",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_1b52c",
                                    table="billing_dispute",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "billing_disputeevent" ("created_at", "created_by_id", "evidence_due_at", "id", "payment_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "status", "status_at", "stripe_id") VALUES (OLD."created_at", OLD."created_by_id", OLD."evidence_due_at", OLD."id", OLD."payment_id", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."status", OLD."status_at", OLD."stripe_id"); RETURN NULL;',
                                    hash="ba29386c94ef041233a749f39a093164e66c0808",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_bbf1c",
                                    table="billing_dispute",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="MissedDay",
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
                            "proposal",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="days",
                                to="billing.creditproposal",
                                verbose_name="proposed credit",
                            ),
                        ),
                        (
                            "placement",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="portal.placement",
                                verbose_name="placement",
                            ),
                        ),
                        (
                            "school",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="+",
                                to="portal.school",
                                verbose_name="school",
                            ),
                        ),
                        ("day", models.DateField(verbose_name="date")),
                    ],
                    options={
                        "verbose_name": "missed school-day",
                        "verbose_name_plural": "school-days missed",
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("placement", "school", "day"),
                                name="school_day_credited_once",
                                violation_error_message="This school-day is already part of a credit.",
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="RefundEvent",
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
                                to="billing.refund",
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
                        (
                            "id",
                            models.UUIDField(
                                default=uuid.uuid4,
                                editable=False,
                                serialize=False,
                                verbose_name="ID",
                            ),
                        ),
                        (
                            "payment",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="billing.payment",
                                verbose_name="payment",
                            ),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount (yen)")),
                        ("refunded_on", models.DateField(verbose_name="refunded on")),
                        (
                            "status",
                            models.CharField(
                                choices=[
                                    ("requested", "To be sent to Stripe"),
                                    ("pending", "On its way"),
                                    ("succeeded", "Refunded"),
                                    ("failed", "Failed"),
                                ],
                                max_length=10,
                                verbose_name="status",
                            ),
                        ),
                        (
                            "reason",
                            models.CharField(blank=True, max_length=200, verbose_name="reason"),
                        ),
                        (
                            "stripe_id",
                            models.CharField(
                                blank=True, max_length=255, verbose_name="Stripe refund"
                            ),
                        ),
                        (
                            "fee_yen",
                            models.BigIntegerField(
                                blank=True, null=True, verbose_name="Stripe's fee (yen)"
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="DisputeEvent",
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
                                to="billing.dispute",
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
                        (
                            "payment",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="billing.payment",
                                verbose_name="payment",
                            ),
                        ),
                        (
                            "stripe_id",
                            models.CharField(max_length=255, verbose_name="Stripe dispute"),
                        ),
                        ("status", models.CharField(max_length=40, verbose_name="status")),
                        ("status_at", models.DateTimeField(verbose_name="status as of")),
                        (
                            "evidence_due_at",
                            models.DateTimeField(
                                blank=True, null=True, verbose_name="evidence due at"
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="DisputeMovement",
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
                            "dispute",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="movements",
                                to="billing.dispute",
                                verbose_name="dispute",
                            ),
                        ),
                        (
                            "balance_transaction",
                            models.CharField(max_length=255, verbose_name="Stripe transaction"),
                        ),
                        ("yen", models.BigIntegerField(verbose_name="amount (yen)")),
                        ("fee_yen", models.BigIntegerField(verbose_name="Stripe's fee (yen)")),
                        ("moved_on", models.DateField(verbose_name="date")),
                    ],
                    options={
                        "verbose_name": "disputed money",
                        "verbose_name_plural": "disputed money",
                        "ordering": ("id",),
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("balance_transaction",),
                                name="dispute_movement_booked_once",
                                violation_error_code="unique",
                                violation_error_message="This Stripe transaction has already been booked.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="frozen",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD IS DISTINCT FROM NEW)",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'frozen', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule frozen is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="6c2b8d55ca8e6bd3e7e222d4ce86ac1af33cf02c",
                                    operation="UPDATE",
                                    pgid="pgtrigger_frozen_0d8c5",
                                    table="billing_disputemovement",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="kept",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN SELECT '' LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'kept', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule kept is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="652dd1b5ffb9e295c92884472b0f5eb40c904698",
                                    operation="DELETE",
                                    pgid="pgtrigger_kept_9d5f1",
                                    table="billing_disputemovement",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
            ],
        ),
    ]
