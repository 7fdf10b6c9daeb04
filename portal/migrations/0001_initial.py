import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
import pgtrigger.compiler
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("pghistory", "0007_auto_20250421_0444"),
    ]

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                (
                    "first_name",
                    models.CharField(blank=True, max_length=150, verbose_name="first name"),
                ),
                (
                    "last_name",
                    models.CharField(blank=True, max_length=150, verbose_name="last name"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="email address"),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="date joined"
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "ordering": ("username",),
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_userevent" ("date_joined", "email", "first_name", "id", "is_active", "is_staff", "is_superuser", "last_name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "username") VALUES (NEW."date_joined", NEW."email", NEW."first_name", NEW."id", NEW."is_active", NEW."is_staff", NEW."is_superuser", NEW."last_name", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."username"); RETURN NULL;',
                            hash="d418bda530a71a13fb724ddaae16911951c5a4cb",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_e5b90",
                            table="portal_user",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition='WHEN (OLD."date_joined" IS DISTINCT FROM (NEW."date_joined") OR OLD."email" IS DISTINCT FROM (NEW."email") OR OLD."first_name" IS DISTINCT FROM (NEW."first_name") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."is_active" IS DISTINCT FROM (NEW."is_active") OR OLD."is_staff" IS DISTINCT FROM (NEW."is_staff") OR OLD."is_superuser" IS DISTINCT FROM (NEW."is_superuser") OR OLD."last_name" IS DISTINCT FROM (NEW."last_name") OR OLD."username" IS DISTINCT FROM (NEW."username"))',
                            func='INSERT INTO "portal_userevent" ("date_joined", "email", "first_name", "id", "is_active", "is_staff", "is_superuser", "last_name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "username") VALUES (NEW."date_joined", NEW."email", NEW."first_name", NEW."id", NEW."is_active", NEW."is_staff", NEW."is_superuser", NEW."last_name", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."username"); RETURN NULL;',
                            hash="17a6975d5ee92f5dcd7ddb7191b96b7c055dba7c",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_1fedc",
                            table="portal_user",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_userevent" ("date_joined", "email", "first_name", "id", "is_active", "is_staff", "is_superuser", "last_name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "username") VALUES (OLD."date_joined", OLD."email", OLD."first_name", OLD."id", OLD."is_active", OLD."is_staff", OLD."is_superuser", OLD."last_name", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."username"); RETURN NULL;',
                            hash="6191bac962c76a087ae101bdc22703038215ff76",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_62b66",
                            table="portal_user",
                            when="AFTER",
                        ),
                    ),
                ],
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Category",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                ("name", models.CharField(max_length=60, verbose_name="name")),
            ],
            options={
                "verbose_name": "category",
                "verbose_name_plural": "categories",
                "ordering": ("name",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("name",),
                        name="category_name_unique",
                        violation_error_code="unique",
                        violation_error_message="This category already exists.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("name", ""), _negated=True),
                        name="category_name_given",
                        violation_error_message="A category needs a name.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="92654229502d4d26c16c3f48b854a657e15ce2fe",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_1db2a",
                            table="portal_category",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_categoryevent" ("created_at", "created_by_id", "id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."id", NEW."name", _pgh_attach_context(), NOW(), \'insert\', NEW."id"); RETURN NULL;',
                            hash="b2d5714d66fb47665fcb459a26d89ec352fd9ce2",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_522e6",
                            table="portal_category",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_categoryevent" ("created_at", "created_by_id", "id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."id", NEW."name", _pgh_attach_context(), NOW(), \'update\', NEW."id"); RETURN NULL;',
                            hash="fb8d8183d3be311926de2685865cffe7baf43b4a",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_dd91a",
                            table="portal_category",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_categoryevent" ("created_at", "created_by_id", "id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (OLD."created_at", OLD."created_by_id", OLD."id", OLD."name", _pgh_attach_context(), NOW(), \'delete\', OLD."id"); RETURN NULL;',
                            hash="7b4a426cbd652330098f7c564be073066143e109",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_b155d",
                            table="portal_category",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="School",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                    "code",
                    models.CharField(
                        help_text="The ministry's code of 13 characters.",
                        max_length=13,
                        verbose_name="school code",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="school name")),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("A1", "Kindergarten"),
                            ("A2", "Early childhood centre"),
                            ("B1", "Elementary school"),
                            ("C1", "Junior high school"),
                            ("C2", "Compulsory education school"),
                            ("D1", "High school"),
                            ("D2", "Secondary education school"),
                            ("E1", "Special needs school"),
                            ("F1", "University"),
                            ("F2", "Junior college"),
                            ("G1", "College of technology"),
                            ("H1", "Specialised training college"),
                            ("H2", "Miscellaneous school"),
                        ],
                        max_length=2,
                        verbose_name="kind of school",
                    ),
                ),
                (
                    "prefecture",
                    models.SmallIntegerField(
                        choices=[
                            (1, "北海道"),
                            (2, "青森県"),
                            (3, "岩手県"),
                            (4, "宮城県"),
                            (5, "秋田県"),
                            (6, "山形県"),
                            (7, "福島県"),
                            (8, "茨城県"),
                            (9, "栃木県"),
                            (10, "群馬県"),
                            (11, "埼玉県"),
                            (12, "千葉県"),
                            (13, "東京都"),
                            (14, "神奈川県"),
                            (15, "新潟県"),
                            (16, "富山県"),
                            (17, "石川県"),
                            (18, "福井県"),
                            (19, "山梨県"),
                            (20, "長野県"),
                            (21, "岐阜県"),
                            (22, "静岡県"),
                            (23, "愛知県"),
                            (24, "三重県"),
                            (25, "滋賀県"),
                            (26, "京都府"),
                            (27, "大阪府"),
                            (28, "兵庫県"),
                            (29, "奈良県"),
                            (30, "和歌山県"),
                            (31, "鳥取県"),
                            (32, "島根県"),
                            (33, "岡山県"),
                            (34, "広島県"),
                            (35, "山口県"),
                            (36, "徳島県"),
                            (37, "香川県"),
                            (38, "愛媛県"),
                            (39, "高知県"),
                            (40, "福岡県"),
                            (41, "佐賀県"),
                            (42, "長崎県"),
                            (43, "熊本県"),
                            (44, "大分県"),
                            (45, "宮崎県"),
                            (46, "鹿児島県"),
                            (47, "沖縄県"),
                        ],
                        verbose_name="prefecture",
                    ),
                ),
                (
                    "postal_code",
                    models.CharField(blank=True, max_length=16, verbose_name="postal code"),
                ),
                ("address", models.CharField(blank=True, max_length=300, verbose_name="address")),
                (
                    "listed_as_closed",
                    models.BooleanField(
                        db_default=False, default=False, verbose_name="listed as closed"
                    ),
                ),
                ("closed_on", models.DateField(blank=True, null=True, verbose_name="closed on")),
                (
                    "signage_id",
                    models.UUIDField(
                        blank=True,
                        help_text="Empty until the school is connected. Its ads wait until then.",
                        null=True,
                        verbose_name="ID at the receiver",
                    ),
                ),
            ],
            options={
                "verbose_name": "school",
                "verbose_name_plural": "schools",
                "ordering": ("code",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("code",),
                        name="school_code_unique",
                        violation_error_code="unique",
                        violation_error_message="A school with this code already exists.",
                    ),
                    models.UniqueConstraint(
                        fields=("signage_id",),
                        name="school_signage_id_unique",
                        violation_error_code="unique",
                        violation_error_message="Another school is already connected under this ID.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("code__regex", "^[A-Z0-9]{13}$")),
                        name="school_code_form",
                        violation_error_message="A school code is 13 capital letters and digits.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("name", ""), _negated=True),
                        name="school_name_given",
                        violation_error_message="A school needs a name.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("prefecture__range", (1, 47))),
                        name="school_prefecture_known",
                        violation_error_message="A prefecture's number is from 1 to 47.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="c7e5727f91cca61f7c2bdf3d5f57c016ac27337a",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_fe10b",
                            table="portal_school",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="bookings_match_targets",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.signage_id IS DISTINCT FROM NEW.signage_id)",
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN SELECT code FROM (\n    SELECT * FROM (\n        SELECT placement.id AS placement_id, placement.code, placement.status,\n               school.id AS school_id, school.signage_id,\n               booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n               CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                    WHEN NOT pair.targeted THEN 'not_targeted'\n               END AS left_out_because\n        FROM (\n            SELECT placement_id, school_id, bool_or(targeted) AS targeted\n            FROM (\n                SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n                FROM portal_placement WHERE status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT looped.id, member.school_id, true\n                FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n                WHERE looped.status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT placement_id, school_id, false\n                FROM portal_booking WHERE withdrawn_on IS NULL\n            ) candidate\n            WHERE school_id = NEW.id\n            GROUP BY placement_id, school_id\n        ) pair\n        JOIN portal_placement placement ON placement.id = pair.placement_id\n        JOIN portal_school school ON school.id = pair.school_id\n        LEFT JOIN portal_booking booking\n            ON booking.placement_id = pair.placement_id AND booking.school_id = pair.school_id\n            AND booking.withdrawn_on IS NULL\n    ) compared\n    WHERE CASE WHEN booking_id IS NULL THEN left_out_because IS NULL\n               ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n          END\n) mismatch WHERE status IN ('held', 'confirmed') LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="060fd54afe230e2cc4523ceed9e3b2191e917b5f",
                            operation="UPDATE",
                            pgid="pgtrigger_bookings_match_targets_f2c28",
                            table="portal_school",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_schoolevent" ("address", "closed_on", "code", "created_at", "created_by_id", "id", "kind", "listed_as_closed", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "postal_code", "prefecture", "signage_id") VALUES (NEW."address", NEW."closed_on", NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."kind", NEW."listed_as_closed", NEW."name", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."postal_code", NEW."prefecture", NEW."signage_id"); RETURN NULL;',
                            hash="50f835905979708ee840931fd123140a907e16f1",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_fa2ef",
                            table="portal_school",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_schoolevent" ("address", "closed_on", "code", "created_at", "created_by_id", "id", "kind", "listed_as_closed", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "postal_code", "prefecture", "signage_id") VALUES (NEW."address", NEW."closed_on", NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."kind", NEW."listed_as_closed", NEW."name", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."postal_code", NEW."prefecture", NEW."signage_id"); RETURN NULL;',
                            hash="8271adf6949404b6e72a39dc1df1ff8afd2691c9",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_a1df4",
                            table="portal_school",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_schoolevent" ("address", "closed_on", "code", "created_at", "created_by_id", "id", "kind", "listed_as_closed", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "postal_code", "prefecture", "signage_id") VALUES (OLD."address", OLD."closed_on", OLD."code", OLD."created_at", OLD."created_by_id", OLD."id", OLD."kind", OLD."listed_as_closed", OLD."name", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."postal_code", OLD."prefecture", OLD."signage_id"); RETURN NULL;',
                            hash="146f0e34e412c8cd00f3cc289e8a609268ffde84",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_6197c",
                            table="portal_school",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Loop",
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
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
            ],
            options={
                "verbose_name": "loop",
                "verbose_name_plural": "loops",
                "ordering": ("code",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("code",),
                        name="loop_code_unique",
                        violation_error_code="unique",
                        violation_error_message="This code is already in use.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("code", ""), _negated=True),
                        name="loop_code_given",
                        violation_error_message="The code cannot be empty.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="c0de9a83cd1c50cb577a40c16b70ab3f546ab382",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_84818",
                            table="portal_loop",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_loopevent" ("code", "created_at", "created_by_id", "id", "name", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."name", NEW."note", _pgh_attach_context(), NOW(), \'insert\', NEW."id"); RETURN NULL;',
                            hash="23b00a9847aa056b3d975b12752925000ed5a7a3",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_65beb",
                            table="portal_loop",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_loopevent" ("code", "created_at", "created_by_id", "id", "name", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."name", NEW."note", _pgh_attach_context(), NOW(), \'update\', NEW."id"); RETURN NULL;',
                            hash="339805be796f1f96c3ac1fd016361b1e182c509b",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_26e87",
                            table="portal_loop",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_loopevent" ("code", "created_at", "created_by_id", "id", "name", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (OLD."code", OLD."created_at", OLD."created_by_id", OLD."id", OLD."name", OLD."note", _pgh_attach_context(), NOW(), \'delete\', OLD."id"); RETURN NULL;',
                            hash="2981b3bd8a93f513237c6e403791b98a1ea5d461",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_3c218",
                            table="portal_loop",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="UserEvent",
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
                        to=settings.AUTH_USER_MODEL,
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
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                (
                    "first_name",
                    models.CharField(blank=True, max_length=150, verbose_name="first name"),
                ),
                (
                    "last_name",
                    models.CharField(blank=True, max_length=150, verbose_name="last name"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="email address"),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="date joined"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="CategoryEvent",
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
                        to="portal.category",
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
                ("name", models.CharField(max_length=60, verbose_name="name")),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Advertiser",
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
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="company name")),
                (
                    "category",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="advertisers",
                        to="portal.category",
                        verbose_name="category",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("active", "Active"), ("paused", "Paused")],
                        default="active",
                        help_text="A paused advertiser's ads are not played. They stay booked and billed.",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                (
                    "account_owner",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="accounts",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="account owner",
                    ),
                ),
                (
                    "billing_name",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Leave empty to use the company name.",
                        max_length=200,
                        verbose_name="name on invoices",
                    ),
                ),
                (
                    "billing_contact",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=100,
                        verbose_name="department or contact",
                    ),
                ),
                (
                    "billing_postal_code",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=8,
                        verbose_name="postal code",
                    ),
                ),
                (
                    "billing_address",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=300,
                        verbose_name="address",
                    ),
                ),
                (
                    "billing_email",
                    models.EmailField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=254,
                        verbose_name="mail address for invoices",
                    ),
                ),
                (
                    "version",
                    models.BigIntegerField(
                        db_default=1, default=1, editable=False, verbose_name="version"
                    ),
                ),
            ],
            options={
                "verbose_name": "advertiser",
                "verbose_name_plural": "advertisers",
                "ordering": ("code",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("code",),
                        name="advertiser_code_unique",
                        violation_error_code="unique",
                        violation_error_message="This code is already in use.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("code", ""), _negated=True),
                        name="advertiser_code_given",
                        violation_error_message="The code cannot be empty.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("status__in", ["active", "paused"])),
                        name="advertiser_status_known",
                        violation_error_message="The status is not one of the known ones.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("name", ""), _negated=True),
                        name="advertiser_name_given",
                        violation_error_message="An advertiser needs a name.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="b959789340d7b5850626f56741dbb28fbfef1fe9",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_82998",
                            table="portal_advertiser",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_advertiserevent" ("account_owner_id", "billing_address", "billing_contact", "billing_email", "billing_name", "billing_postal_code", "category_id", "code", "created_at", "created_by_id", "id", "name", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "status") VALUES (NEW."account_owner_id", NEW."billing_address", NEW."billing_contact", NEW."billing_email", NEW."billing_name", NEW."billing_postal_code", NEW."category_id", NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."name", NEW."note", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."status"); RETURN NULL;',
                            hash="2f579f70bdeba0d52d730490ee38ec4e7a267b6c",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_aa19b",
                            table="portal_advertiser",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition='WHEN (OLD."account_owner_id" IS DISTINCT FROM (NEW."account_owner_id") OR OLD."billing_address" IS DISTINCT FROM (NEW."billing_address") OR OLD."billing_contact" IS DISTINCT FROM (NEW."billing_contact") OR OLD."billing_email" IS DISTINCT FROM (NEW."billing_email") OR OLD."billing_name" IS DISTINCT FROM (NEW."billing_name") OR OLD."billing_postal_code" IS DISTINCT FROM (NEW."billing_postal_code") OR OLD."category_id" IS DISTINCT FROM (NEW."category_id") OR OLD."code" IS DISTINCT FROM (NEW."code") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."created_by_id" IS DISTINCT FROM (NEW."created_by_id") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."name" IS DISTINCT FROM (NEW."name") OR OLD."note" IS DISTINCT FROM (NEW."note") OR OLD."status" IS DISTINCT FROM (NEW."status"))',
                            func='INSERT INTO "portal_advertiserevent" ("account_owner_id", "billing_address", "billing_contact", "billing_email", "billing_name", "billing_postal_code", "category_id", "code", "created_at", "created_by_id", "id", "name", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "status") VALUES (NEW."account_owner_id", NEW."billing_address", NEW."billing_contact", NEW."billing_email", NEW."billing_name", NEW."billing_postal_code", NEW."category_id", NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."name", NEW."note", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."status"); RETURN NULL;',
                            hash="d095aa29a483c433af25960e6dd1d4f5a3f8c1a9",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_93bce",
                            table="portal_advertiser",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_advertiserevent" ("account_owner_id", "billing_address", "billing_contact", "billing_email", "billing_name", "billing_postal_code", "category_id", "code", "created_at", "created_by_id", "id", "name", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "status") VALUES (OLD."account_owner_id", OLD."billing_address", OLD."billing_contact", OLD."billing_email", OLD."billing_name", OLD."billing_postal_code", OLD."category_id", OLD."code", OLD."created_at", OLD."created_by_id", OLD."id", OLD."name", OLD."note", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."status"); RETURN NULL;',
                            hash="2e7ff82c75cb0f776eaece83e448fa2dcdc3d69c",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_ce842",
                            table="portal_advertiser",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="SchoolEvent",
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
                        to="portal.school",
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
                    "code",
                    models.CharField(
                        help_text="The ministry's code of 13 characters.",
                        max_length=13,
                        verbose_name="school code",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="school name")),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("A1", "Kindergarten"),
                            ("A2", "Early childhood centre"),
                            ("B1", "Elementary school"),
                            ("C1", "Junior high school"),
                            ("C2", "Compulsory education school"),
                            ("D1", "High school"),
                            ("D2", "Secondary education school"),
                            ("E1", "Special needs school"),
                            ("F1", "University"),
                            ("F2", "Junior college"),
                            ("G1", "College of technology"),
                            ("H1", "Specialised training college"),
                            ("H2", "Miscellaneous school"),
                        ],
                        max_length=2,
                        verbose_name="kind of school",
                    ),
                ),
                (
                    "prefecture",
                    models.SmallIntegerField(
                        choices=[
                            (1, "北海道"),
                            (2, "青森県"),
                            (3, "岩手県"),
                            (4, "宮城県"),
                            (5, "秋田県"),
                            (6, "山形県"),
                            (7, "福島県"),
                            (8, "茨城県"),
                            (9, "栃木県"),
                            (10, "群馬県"),
                            (11, "埼玉県"),
                            (12, "千葉県"),
                            (13, "東京都"),
                            (14, "神奈川県"),
                            (15, "新潟県"),
                            (16, "富山県"),
                            (17, "石川県"),
                            (18, "福井県"),
                            (19, "山梨県"),
                            (20, "長野県"),
                            (21, "岐阜県"),
                            (22, "静岡県"),
                            (23, "愛知県"),
                            (24, "三重県"),
                            (25, "滋賀県"),
                            (26, "京都府"),
                            (27, "大阪府"),
                            (28, "兵庫県"),
                            (29, "奈良県"),
                            (30, "和歌山県"),
                            (31, "鳥取県"),
                            (32, "島根県"),
                            (33, "岡山県"),
                            (34, "広島県"),
                            (35, "山口県"),
                            (36, "徳島県"),
                            (37, "香川県"),
                            (38, "愛媛県"),
                            (39, "高知県"),
                            (40, "福岡県"),
                            (41, "佐賀県"),
                            (42, "長崎県"),
                            (43, "熊本県"),
                            (44, "大分県"),
                            (45, "宮崎県"),
                            (46, "鹿児島県"),
                            (47, "沖縄県"),
                        ],
                        verbose_name="prefecture",
                    ),
                ),
                (
                    "postal_code",
                    models.CharField(blank=True, max_length=16, verbose_name="postal code"),
                ),
                ("address", models.CharField(blank=True, max_length=300, verbose_name="address")),
                (
                    "listed_as_closed",
                    models.BooleanField(
                        db_default=False, default=False, verbose_name="listed as closed"
                    ),
                ),
                ("closed_on", models.DateField(blank=True, null=True, verbose_name="closed on")),
                (
                    "signage_id",
                    models.UUIDField(
                        blank=True,
                        help_text="Empty until the school is connected. Its ads wait until then.",
                        null=True,
                        verbose_name="ID at the receiver",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LoopEvent",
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
                        to="portal.loop",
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
                        default=uuid.uuid4, editable=False, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LoopSchool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                    "loop",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="portal.loop",
                        verbose_name="loop",
                    ),
                ),
                (
                    "school",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to="portal.school",
                        verbose_name="school",
                    ),
                ),
            ],
            options={
                "verbose_name": "school in a loop",
                "verbose_name_plural": "schools in a loop",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("loop", "school"),
                        name="loop_school_once",
                        violation_error_message="This school is already in the loop.",
                    )
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="38d9839ea67442db718d53fac33840dbfdd198ce",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_a23a2",
                            table="portal_loopschool",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="bookings_match_targets",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN SELECT code FROM (\n    SELECT * FROM (\n        SELECT placement.id AS placement_id, placement.code, placement.status,\n               school.id AS school_id, school.signage_id,\n               booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n               CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                    WHEN NOT pair.targeted THEN 'not_targeted'\n               END AS left_out_because\n        FROM (\n            SELECT placement_id, school_id, bool_or(targeted) AS targeted\n            FROM (\n                SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n                FROM portal_placement WHERE status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT looped.id, member.school_id, true\n                FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n                WHERE looped.status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT placement_id, school_id, false\n                FROM portal_booking WHERE withdrawn_on IS NULL\n            ) candidate\n            WHERE school_id IN (NEW.school_id, OLD.school_id)\n            GROUP BY placement_id, school_id\n        ) pair\n        JOIN portal_placement placement ON placement.id = pair.placement_id\n        JOIN portal_school school ON school.id = pair.school_id\n        LEFT JOIN portal_booking booking\n            ON booking.placement_id = pair.placement_id AND booking.school_id = pair.school_id\n            AND booking.withdrawn_on IS NULL\n    ) compared\n    WHERE CASE WHEN booking_id IS NULL THEN left_out_because IS NULL\n               ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n          END\n) mismatch WHERE status IN ('held', 'confirmed') LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="3b30bd5544741eef4e279642b97bbb966ac9c3c6",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_bookings_match_targets_1b7c9",
                            table="portal_loopschool",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_loopschoolevent" ("created_at", "created_by_id", "id", "loop_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."id", NEW."loop_id", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."school_id"); RETURN NULL;',
                            hash="2dfd5ce44f83368d91a7c4a7eac692d95f97d403",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_7b7c2",
                            table="portal_loopschool",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_loopschoolevent" ("created_at", "created_by_id", "id", "loop_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."id", NEW."loop_id", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."school_id"); RETURN NULL;',
                            hash="6d951d1df5f2a433109f3dab8aa52dcd2adee003",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_9a041",
                            table="portal_loopschool",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_loopschoolevent" ("created_at", "created_by_id", "id", "loop_id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id") VALUES (OLD."created_at", OLD."created_by_id", OLD."id", OLD."loop_id", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."school_id"); RETURN NULL;',
                            hash="5c27430449e17bad5127451cf50b4a8f01efd2d4",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_9b4fe",
                            table="portal_loopschool",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="AdvertiserEvent",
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
                        to="portal.advertiser",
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
                        default=uuid.uuid4, editable=False, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="company name")),
                (
                    "category",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.category",
                        verbose_name="category",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("active", "Active"), ("paused", "Paused")],
                        default="active",
                        help_text="A paused advertiser's ads are not played. They stay booked and billed.",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                (
                    "account_owner",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="account owner",
                    ),
                ),
                (
                    "billing_name",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Leave empty to use the company name.",
                        max_length=200,
                        verbose_name="name on invoices",
                    ),
                ),
                (
                    "billing_contact",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=100,
                        verbose_name="department or contact",
                    ),
                ),
                (
                    "billing_postal_code",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=8,
                        verbose_name="postal code",
                    ),
                ),
                (
                    "billing_address",
                    models.CharField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=300,
                        verbose_name="address",
                    ),
                ),
                (
                    "billing_email",
                    models.EmailField(
                        blank=True,
                        db_default="",
                        default="",
                        max_length=254,
                        verbose_name="mail address for invoices",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Contract",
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
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
                    ),
                ),
                (
                    "advertiser",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="contracts",
                        to="portal.advertiser",
                        verbose_name="advertiser",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("draft", "Draft"), ("active", "Active"), ("ended", "Ended")],
                        default="draft",
                        help_text="Only an active contract's placements go on air.",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("starts_on", models.DateField(verbose_name="first day")),
                (
                    "ends_on",
                    models.DateField(
                        blank=True,
                        help_text="Leave empty for no end.",
                        null=True,
                        verbose_name="last day",
                    ),
                ),
                (
                    "billing_cycle",
                    models.SmallIntegerField(
                        choices=[
                            (1, "Every month"),
                            (3, "Every 3 months"),
                            (6, "Every 6 months"),
                            (12, "Every 12 months"),
                            (0, "Once, for the whole period"),
                        ],
                        db_default=1,
                        default=1,
                        verbose_name="billing cycle",
                    ),
                ),
                (
                    "billing_timing",
                    models.CharField(
                        choices=[("advance", "In advance"), ("arrears", "In arrears")],
                        db_default="advance",
                        default="advance",
                        max_length=10,
                        verbose_name="billed",
                    ),
                ),
                (
                    "billed_through",
                    models.DateField(
                        blank=True,
                        help_text="For a contract brought in from elsewhere: days up to this are not billed.",
                        null=True,
                        verbose_name="billed elsewhere through",
                    ),
                ),
                (
                    "version",
                    models.BigIntegerField(
                        db_default=1, default=1, editable=False, verbose_name="version"
                    ),
                ),
            ],
            options={
                "verbose_name": "contract",
                "verbose_name_plural": "contracts",
                "ordering": ("code",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("code",),
                        name="contract_code_unique",
                        violation_error_code="unique",
                        violation_error_message="This code is already in use.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("code", ""), _negated=True),
                        name="contract_code_given",
                        violation_error_message="The code cannot be empty.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("status__in", ["draft", "active", "ended"])),
                        name="contract_status_known",
                        violation_error_message="The status is not one of the known ones.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("ends_on__isnull", True),
                            ("ends_on__gte", models.F("starts_on")),
                            _connector="OR",
                        ),
                        name="contract_period_in_order",
                        violation_error_message="The last day cannot be before the first day.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("starts_on__range", ("2000-01-01", "2099-12-31")),
                            models.Q(
                                ("ends_on__isnull", True),
                                ("ends_on__range", ("2000-01-01", "2099-12-31")),
                                _connector="OR",
                            ),
                        ),
                        name="contract_years_plausible",
                        violation_error_message="Dates must be between 2000 and 2099. Leave the last day empty for no end.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("billing_cycle__in", [1, 3, 6, 12, 0]),
                            ("billing_timing__in", ["advance", "arrears"]),
                        ),
                        name="contract_billing_terms_known",
                        violation_error_message="The billing terms are not among the known ones.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("billing_cycle", 0), ("ends_on__isnull", True), _negated=True
                        ),
                        name="contract_billed_once_has_end",
                        violation_error_message="A contract that is billed once for its whole period needs a last day.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="6519f87e15d747db4d6cfeb4c06ad980af37aa13",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_a7a0f",
                            table="portal_contract",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="contract_has_fee",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT code FROM portal_contract contract\n            WHERE contract.id = NEW.id AND status <> 'draft' AND NOT EXISTS (\n                SELECT FROM portal_fee fee\n                WHERE fee.contract_id = contract.id AND fee.starts_on <= contract.starts_on\n            )\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'contract_has_fee', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule contract_has_fee is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="a3388d9663eab1aada1ab4abd006967fa86b609c",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_contract_has_fee_978d7",
                            table="portal_contract",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="placement_inside_contract",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.starts_on IS DISTINCT FROM NEW.starts_on OR OLD.ends_on IS DISTINCT FROM NEW.ends_on)",
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT placement.code FROM portal_placement placement\n            JOIN portal_contract contract ON contract.id = placement.contract_id\n            WHERE contract.id = NEW.id AND placement.status <> 'cancelled' AND (\n                placement.starts_on < contract.starts_on\n                OR COALESCE(placement.ends_on, 'infinity') > COALESCE(contract.ends_on, 'infinity')\n            )\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'placement_inside_contract', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule placement_inside_contract is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="b7bcf3d9dd25d68bde9b5212619ed892b0e2fe76",
                            operation="UPDATE",
                            pgid="pgtrigger_placement_inside_contract_6fe04",
                            table="portal_contract",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="creative_of_same_advertiser",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.advertiser_id IS DISTINCT FROM NEW.advertiser_id)",
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT placement.code FROM portal_placement placement\n            JOIN portal_contract contract ON contract.id = placement.contract_id\n            JOIN portal_creative creative ON creative.id = placement.creative_id\n            WHERE contract.id = NEW.id AND creative.advertiser_id <> contract.advertiser_id\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'creative_of_same_advertiser', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule creative_of_same_advertiser is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="c43c48b376f3b2fa12b8398f65055e44f58caf58",
                            operation="UPDATE",
                            pgid="pgtrigger_creative_of_same_advertiser_5f4b0",
                            table="portal_contract",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_contractevent" ("advertiser_id", "billed_through", "billing_cycle", "billing_timing", "code", "created_at", "created_by_id", "ends_on", "id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "starts_on", "status") VALUES (NEW."advertiser_id", NEW."billed_through", NEW."billing_cycle", NEW."billing_timing", NEW."code", NEW."created_at", NEW."created_by_id", NEW."ends_on", NEW."id", NEW."note", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."starts_on", NEW."status"); RETURN NULL;',
                            hash="e5e5dc2803a0ed79410551fa8517c58e25e9614a",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_b2499",
                            table="portal_contract",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition='WHEN (OLD."advertiser_id" IS DISTINCT FROM (NEW."advertiser_id") OR OLD."billed_through" IS DISTINCT FROM (NEW."billed_through") OR OLD."billing_cycle" IS DISTINCT FROM (NEW."billing_cycle") OR OLD."billing_timing" IS DISTINCT FROM (NEW."billing_timing") OR OLD."code" IS DISTINCT FROM (NEW."code") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."created_by_id" IS DISTINCT FROM (NEW."created_by_id") OR OLD."ends_on" IS DISTINCT FROM (NEW."ends_on") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."note" IS DISTINCT FROM (NEW."note") OR OLD."starts_on" IS DISTINCT FROM (NEW."starts_on") OR OLD."status" IS DISTINCT FROM (NEW."status"))',
                            func='INSERT INTO "portal_contractevent" ("advertiser_id", "billed_through", "billing_cycle", "billing_timing", "code", "created_at", "created_by_id", "ends_on", "id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "starts_on", "status") VALUES (NEW."advertiser_id", NEW."billed_through", NEW."billing_cycle", NEW."billing_timing", NEW."code", NEW."created_at", NEW."created_by_id", NEW."ends_on", NEW."id", NEW."note", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."starts_on", NEW."status"); RETURN NULL;',
                            hash="f0fa6f2fcbbff4f1d114341572f069b2bfbd75b5",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_ddd1d",
                            table="portal_contract",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_contractevent" ("advertiser_id", "billed_through", "billing_cycle", "billing_timing", "code", "created_at", "created_by_id", "ends_on", "id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "starts_on", "status") VALUES (OLD."advertiser_id", OLD."billed_through", OLD."billing_cycle", OLD."billing_timing", OLD."code", OLD."created_at", OLD."created_by_id", OLD."ends_on", OLD."id", OLD."note", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."starts_on", OLD."status"); RETURN NULL;',
                            hash="6c7a8719063e716755b88f46e0b2a363f58bd08a",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_7ff84",
                            table="portal_contract",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Creative",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                        related_name="creatives",
                        to="portal.advertiser",
                        verbose_name="advertiser",
                    ),
                ),
                ("title", models.CharField(max_length=60, verbose_name="title")),
                ("caption", models.CharField(blank=True, max_length=60, verbose_name="caption")),
                (
                    "link_url",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[django.core.validators.URLValidator(["http", "https"])],
                        verbose_name="link",
                    ),
                ),
                ("file", models.FileField(db_index=True, upload_to="", verbose_name="file")),
                (
                    "media_type",
                    models.CharField(
                        choices=[("image", "Image"), ("video", "Video")],
                        editable=False,
                        max_length=5,
                        verbose_name="media type",
                    ),
                ),
                ("byte_size", models.IntegerField(editable=False, verbose_name="size in bytes")),
                ("width", models.IntegerField(editable=False, verbose_name="width")),
                ("height", models.IntegerField(editable=False, verbose_name="height")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("submitted", "Submitted"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("revoked", "Revoked"),
                        ],
                        default="draft",
                        editable=False,
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                (
                    "submitted_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="submitted by",
                    ),
                ),
                (
                    "reviewed_by",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="reviewed by",
                    ),
                ),
                (
                    "reviewed_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="reviewed at"),
                ),
                (
                    "review_reason",
                    models.TextField(blank=True, editable=False, verbose_name="reason"),
                ),
            ],
            options={
                "verbose_name": "creative",
                "verbose_name_plural": "creatives",
                "ordering": ("-id",),
                "permissions": (("review_creative", "Can approve, reject and revoke creatives"),),
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            (
                                "status__in",
                                ["draft", "submitted", "approved", "rejected", "revoked"],
                            )
                        ),
                        name="creative_status_known",
                        violation_error_message="The status is not one of the known ones.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("title", ""), _negated=True),
                        name="creative_title_given",
                        violation_error_message="A creative needs a title.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("media_type__in", ["image", "video"])),
                        name="creative_media_type_known",
                        violation_error_message="A creative is an image or a video.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("link_url", ""),
                            ("link_url__iregex", "^https?://\\S+$"),
                            _connector="OR",
                        ),
                        name="creative_link_is_web",
                        violation_error_message="A link starts with http:// or https:// and has no spaces.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("review_reason", ""),
                            ("status__in", ["rejected", "revoked"]),
                            _negated=True,
                        ),
                        name="creative_refusal_has_reason",
                        violation_error_message="Rejecting or revoking a creative needs a reason.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="bae17158de2d97504e5cc28dca4e5ff0d731165d",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_256bd",
                            table="portal_creative",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="creative_frozen_once_approved",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n                    SELECT OLD.title WHERE OLD.status IN ('approved', 'revoked') AND (\n                        NEW.status NOT IN (OLD.status, 'revoked')\n                        OR (NEW.advertiser_id, NEW.title, NEW.caption, NEW.link_url, NEW.file,\n                            NEW.media_type)\n                        <> (OLD.advertiser_id, OLD.title, OLD.caption, OLD.link_url, OLD.file,\n                            OLD.media_type)\n                    )\n                 LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'creative_frozen_once_approved', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule creative_frozen_once_approved is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="ee7279d1dd2dc0492b823808ef1bd23bceb68afc",
                            operation="UPDATE",
                            pgid="pgtrigger_creative_frozen_once_approved_2ee23",
                            table="portal_creative",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="creative_of_same_advertiser",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.advertiser_id IS DISTINCT FROM NEW.advertiser_id)",
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT placement.code FROM portal_placement placement\n            JOIN portal_contract contract ON contract.id = placement.contract_id\n            JOIN portal_creative creative ON creative.id = placement.creative_id\n            WHERE creative.id = NEW.id AND creative.advertiser_id <> contract.advertiser_id\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'creative_of_same_advertiser', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule creative_of_same_advertiser is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="44effa2f02091432321414329268d044446d0970",
                            operation="UPDATE",
                            pgid="pgtrigger_creative_of_same_advertiser_d30fc",
                            table="portal_creative",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_creativeevent" ("advertiser_id", "byte_size", "caption", "created_at", "created_by_id", "file", "height", "id", "link_url", "media_type", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "review_reason", "reviewed_at", "reviewed_by_id", "status", "submitted_by_id", "title", "width") VALUES (NEW."advertiser_id", NEW."byte_size", NEW."caption", NEW."created_at", NEW."created_by_id", NEW."file", NEW."height", NEW."id", NEW."link_url", NEW."media_type", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."review_reason", NEW."reviewed_at", NEW."reviewed_by_id", NEW."status", NEW."submitted_by_id", NEW."title", NEW."width"); RETURN NULL;',
                            hash="c46294523a01df2e388dc3229174774974838729",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_acee3",
                            table="portal_creative",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_creativeevent" ("advertiser_id", "byte_size", "caption", "created_at", "created_by_id", "file", "height", "id", "link_url", "media_type", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "review_reason", "reviewed_at", "reviewed_by_id", "status", "submitted_by_id", "title", "width") VALUES (NEW."advertiser_id", NEW."byte_size", NEW."caption", NEW."created_at", NEW."created_by_id", NEW."file", NEW."height", NEW."id", NEW."link_url", NEW."media_type", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."review_reason", NEW."reviewed_at", NEW."reviewed_by_id", NEW."status", NEW."submitted_by_id", NEW."title", NEW."width"); RETURN NULL;',
                            hash="51ff99ea11d6dde2b729d8fd64469f6a4d433167",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_3f21c",
                            table="portal_creative",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_creativeevent" ("advertiser_id", "byte_size", "caption", "created_at", "created_by_id", "file", "height", "id", "link_url", "media_type", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "review_reason", "reviewed_at", "reviewed_by_id", "status", "submitted_by_id", "title", "width") VALUES (OLD."advertiser_id", OLD."byte_size", OLD."caption", OLD."created_at", OLD."created_by_id", OLD."file", OLD."height", OLD."id", OLD."link_url", OLD."media_type", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."review_reason", OLD."reviewed_at", OLD."reviewed_by_id", OLD."status", OLD."submitted_by_id", OLD."title", OLD."width"); RETURN NULL;',
                            hash="28ff4da199e4cc5b5361075f9fe4d462ba8d2071",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_09ade",
                            table="portal_creative",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="LoopSchoolEvent",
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
                        to="portal.loopschool",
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
                    "loop",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.loop",
                        verbose_name="loop",
                    ),
                ),
                (
                    "school",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.school",
                        verbose_name="school",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ContractEvent",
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
                        to="portal.contract",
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
                        default=uuid.uuid4, editable=False, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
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
                    "status",
                    models.CharField(
                        choices=[("draft", "Draft"), ("active", "Active"), ("ended", "Ended")],
                        default="draft",
                        help_text="Only an active contract's placements go on air.",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("starts_on", models.DateField(verbose_name="first day")),
                (
                    "ends_on",
                    models.DateField(
                        blank=True,
                        help_text="Leave empty for no end.",
                        null=True,
                        verbose_name="last day",
                    ),
                ),
                (
                    "billing_cycle",
                    models.SmallIntegerField(
                        choices=[
                            (1, "Every month"),
                            (3, "Every 3 months"),
                            (6, "Every 6 months"),
                            (12, "Every 12 months"),
                            (0, "Once, for the whole period"),
                        ],
                        db_default=1,
                        default=1,
                        verbose_name="billing cycle",
                    ),
                ),
                (
                    "billing_timing",
                    models.CharField(
                        choices=[("advance", "In advance"), ("arrears", "In arrears")],
                        db_default="advance",
                        default="advance",
                        max_length=10,
                        verbose_name="billed",
                    ),
                ),
                (
                    "billed_through",
                    models.DateField(
                        blank=True,
                        help_text="For a contract brought in from elsewhere: days up to this are not billed.",
                        null=True,
                        verbose_name="billed elsewhere through",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Fee",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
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
                    "contract",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="fees",
                        to="portal.contract",
                        verbose_name="contract",
                    ),
                ),
                ("starts_on", models.DateField(verbose_name="applies from")),
                ("monthly_yen", models.IntegerField(verbose_name="monthly fee before tax (yen)")),
            ],
            options={
                "verbose_name": "fee",
                "verbose_name_plural": "fees",
                "ordering": ("starts_on",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("contract", "starts_on"),
                        name="fee_one_per_day",
                        violation_error_message="The contract already has a fee from this day.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("monthly_yen__gte", 0)),
                        name="fee_not_negative",
                        violation_error_message="A fee cannot be negative.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="39bafa8bc37a13958e260ae7c74ce845c47cf5fb",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_e689c",
                            table="portal_fee",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="contract_has_fee",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT code FROM portal_contract contract\n            WHERE contract.id = OLD.contract_id AND status <> 'draft' AND NOT EXISTS (\n                SELECT FROM portal_fee fee\n                WHERE fee.contract_id = contract.id AND fee.starts_on <= contract.starts_on\n            )\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'contract_has_fee', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule contract_has_fee is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="cd3987a1cd26f451b1aa53ac30c36cbfadde2c50",
                            operation="UPDATE OR DELETE",
                            pgid="pgtrigger_contract_has_fee_d1978",
                            table="portal_fee",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_feeevent" ("contract_id", "created_at", "created_by_id", "id", "monthly_yen", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "starts_on") VALUES (NEW."contract_id", NEW."created_at", NEW."created_by_id", NEW."id", NEW."monthly_yen", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."starts_on"); RETURN NULL;',
                            hash="dd5ef1712821c37a4a04f7d0bcd968a2103f6642",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_5c3f0",
                            table="portal_fee",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_feeevent" ("contract_id", "created_at", "created_by_id", "id", "monthly_yen", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "starts_on") VALUES (NEW."contract_id", NEW."created_at", NEW."created_by_id", NEW."id", NEW."monthly_yen", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."starts_on"); RETURN NULL;',
                            hash="75ad5769934bbd71fec4da2a79b44bee1e5063ad",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_d2413",
                            table="portal_fee",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_feeevent" ("contract_id", "created_at", "created_by_id", "id", "monthly_yen", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "starts_on") VALUES (OLD."contract_id", OLD."created_at", OLD."created_by_id", OLD."id", OLD."monthly_yen", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."starts_on"); RETURN NULL;',
                            hash="dc53f15165e923e7ef204cd45575493140c69a60",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_901ac",
                            table="portal_fee",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="CreativeEvent",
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
                        to="portal.creative",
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
                ("title", models.CharField(max_length=60, verbose_name="title")),
                ("caption", models.CharField(blank=True, max_length=60, verbose_name="caption")),
                (
                    "link_url",
                    models.CharField(
                        blank=True,
                        max_length=2000,
                        validators=[django.core.validators.URLValidator(["http", "https"])],
                        verbose_name="link",
                    ),
                ),
                ("file", models.FileField(upload_to="", verbose_name="file")),
                (
                    "media_type",
                    models.CharField(
                        choices=[("image", "Image"), ("video", "Video")],
                        editable=False,
                        max_length=5,
                        verbose_name="media type",
                    ),
                ),
                ("byte_size", models.IntegerField(editable=False, verbose_name="size in bytes")),
                ("width", models.IntegerField(editable=False, verbose_name="width")),
                ("height", models.IntegerField(editable=False, verbose_name="height")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("submitted", "Submitted"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("revoked", "Revoked"),
                        ],
                        default="draft",
                        editable=False,
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                (
                    "submitted_by",
                    models.ForeignKey(
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="submitted by",
                    ),
                ),
                (
                    "reviewed_by",
                    models.ForeignKey(
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="reviewed by",
                    ),
                ),
                (
                    "reviewed_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="reviewed at"),
                ),
                (
                    "review_reason",
                    models.TextField(blank=True, editable=False, verbose_name="reason"),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Placement",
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
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
                    ),
                ),
                (
                    "contract",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="placements",
                        to="portal.contract",
                        verbose_name="contract",
                    ),
                ),
                (
                    "primary_school",
                    models.ForeignKey(
                        help_text="Always shows the ad, whether or not it is in the loop.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="primary_placements",
                        to="portal.school",
                        verbose_name="primary school",
                    ),
                ),
                (
                    "loop",
                    models.ForeignKey(
                        blank=True,
                        help_text="Every school in the loop shows the ad too.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="placements",
                        to="portal.loop",
                        verbose_name="loop",
                    ),
                ),
                (
                    "creative",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="placements",
                        to="portal.creative",
                        verbose_name="creative",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("confirmed", "Confirmed"),
                            ("cancelled", "Cancelled"),
                            ("ended", "Ended"),
                        ],
                        default="held",
                        help_text="It goes on air once confirmed, with an active contract and approved creative.",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("starts_on", models.DateField(verbose_name="first day")),
                (
                    "ends_on",
                    models.DateField(
                        blank=True,
                        help_text="Leave empty for no end.",
                        null=True,
                        verbose_name="last day",
                    ),
                ),
                ("seconds", models.SmallIntegerField(default=15, verbose_name="seconds")),
                (
                    "display_order",
                    models.SmallIntegerField(default=0, verbose_name="order in the rotation"),
                ),
            ],
            options={
                "verbose_name": "placement",
                "verbose_name_plural": "placements",
                "ordering": ("code",),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("code",),
                        name="placement_code_unique",
                        violation_error_code="unique",
                        violation_error_message="This code is already in use.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("code", ""), _negated=True),
                        name="placement_code_given",
                        violation_error_message="The code cannot be empty.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("status__in", ["held", "confirmed", "cancelled", "ended"])
                        ),
                        name="placement_status_known",
                        violation_error_message="The status is not one of the known ones.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("ends_on__isnull", True),
                            ("ends_on__gte", models.F("starts_on")),
                            _connector="OR",
                        ),
                        name="placement_period_in_order",
                        violation_error_message="The last day cannot be before the first day.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            ("starts_on__range", ("2000-01-01", "2099-12-31")),
                            models.Q(
                                ("ends_on__isnull", True),
                                ("ends_on__range", ("2000-01-01", "2099-12-31")),
                                _connector="OR",
                            ),
                        ),
                        name="placement_years_plausible",
                        violation_error_message="Dates must be between 2000 and 2099. Leave the last day empty for no end.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("seconds__range", (1, 300))),
                        name="placement_seconds_in_range",
                        violation_error_message="An ad lasts from 1 to 300 seconds.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("display_order__gte", 0)),
                        name="placement_order_not_negative",
                        violation_error_message="The order in the rotation cannot be negative.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="4678391c448899d8e116fe1b7c7002a17b9037cd",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_d4e0a",
                            table="portal_placement",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="placement_inside_contract",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT placement.code FROM portal_placement placement\n            JOIN portal_contract contract ON contract.id = placement.contract_id\n            WHERE placement.id = NEW.id AND placement.status <> 'cancelled' AND (\n                placement.starts_on < contract.starts_on\n                OR COALESCE(placement.ends_on, 'infinity') > COALESCE(contract.ends_on, 'infinity')\n            )\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'placement_inside_contract', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule placement_inside_contract is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="a7db43558dab79ce6b901ac28044489ca52c6d20",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_placement_inside_contract_e6d0a",
                            table="portal_placement",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="creative_of_same_advertiser",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n            SELECT placement.code FROM portal_placement placement\n            JOIN portal_contract contract ON contract.id = placement.contract_id\n            JOIN portal_creative creative ON creative.id = placement.creative_id\n            WHERE placement.id = NEW.id AND creative.advertiser_id <> contract.advertiser_id\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'creative_of_same_advertiser', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule creative_of_same_advertiser is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="1aa665fb54089adaa9aa4ef6b4f71eff8c826907",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_creative_of_same_advertiser_b67a5",
                            table="portal_placement",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="bookings_match_targets",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN SELECT code FROM (\n    SELECT * FROM (\n        SELECT placement.id AS placement_id, placement.code, placement.status,\n               school.id AS school_id, school.signage_id,\n               booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n               CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                    WHEN NOT pair.targeted THEN 'not_targeted'\n               END AS left_out_because\n        FROM (\n            SELECT placement_id, school_id, bool_or(targeted) AS targeted\n            FROM (\n                SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n                FROM portal_placement WHERE status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT looped.id, member.school_id, true\n                FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n                WHERE looped.status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT placement_id, school_id, false\n                FROM portal_booking WHERE withdrawn_on IS NULL\n            ) candidate\n            WHERE placement_id = NEW.id\n            GROUP BY placement_id, school_id\n        ) pair\n        JOIN portal_placement placement ON placement.id = pair.placement_id\n        JOIN portal_school school ON school.id = pair.school_id\n        LEFT JOIN portal_booking booking\n            ON booking.placement_id = pair.placement_id AND booking.school_id = pair.school_id\n            AND booking.withdrawn_on IS NULL\n    ) compared\n    WHERE CASE WHEN booking_id IS NULL THEN left_out_because IS NULL\n               ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n          END\n) mismatch WHERE status IN ('held', 'confirmed') LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="aaae004ec13ab0447cf995470ee07286c0c2da27",
                            operation="INSERT OR UPDATE",
                            pgid="pgtrigger_bookings_match_targets_d5412",
                            table="portal_placement",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_placementevent" ("code", "contract_id", "created_at", "created_by_id", "creative_id", "display_order", "ends_on", "id", "loop_id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "primary_school_id", "seconds", "starts_on", "status") VALUES (NEW."code", NEW."contract_id", NEW."created_at", NEW."created_by_id", NEW."creative_id", NEW."display_order", NEW."ends_on", NEW."id", NEW."loop_id", NEW."note", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."primary_school_id", NEW."seconds", NEW."starts_on", NEW."status"); RETURN NULL;',
                            hash="77ecc3645e33011d2da7269535531a7d99250cf9",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_01b0e",
                            table="portal_placement",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_placementevent" ("code", "contract_id", "created_at", "created_by_id", "creative_id", "display_order", "ends_on", "id", "loop_id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "primary_school_id", "seconds", "starts_on", "status") VALUES (NEW."code", NEW."contract_id", NEW."created_at", NEW."created_by_id", NEW."creative_id", NEW."display_order", NEW."ends_on", NEW."id", NEW."loop_id", NEW."note", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."primary_school_id", NEW."seconds", NEW."starts_on", NEW."status"); RETURN NULL;',
                            hash="0b84ff163232d49054bae4d6b8167ea8cc0d3cd7",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_c475a",
                            table="portal_placement",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_placementevent" ("code", "contract_id", "created_at", "created_by_id", "creative_id", "display_order", "ends_on", "id", "loop_id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "primary_school_id", "seconds", "starts_on", "status") VALUES (OLD."code", OLD."contract_id", OLD."created_at", OLD."created_by_id", OLD."creative_id", OLD."display_order", OLD."ends_on", OLD."id", OLD."loop_id", OLD."note", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."primary_school_id", OLD."seconds", OLD."starts_on", OLD."status"); RETURN NULL;',
                            hash="be5b7fca7fd50a5fbefeb2da189176394483c0c2",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_cddab",
                            table="portal_placement",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="FeeEvent",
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
                        to="portal.fee",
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
                    "contract",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.contract",
                        verbose_name="contract",
                    ),
                ),
                ("starts_on", models.DateField(verbose_name="applies from")),
                ("monthly_yen", models.IntegerField(verbose_name="monthly fee before tax (yen)")),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="PlacementEvent",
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
                        to="portal.placement",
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
                        default=uuid.uuid4, editable=False, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=40, verbose_name="code")),
                (
                    "note",
                    models.TextField(
                        blank=True,
                        db_default="",
                        default="",
                        help_text="Only staff see this.",
                        verbose_name="note",
                    ),
                ),
                (
                    "contract",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.contract",
                        verbose_name="contract",
                    ),
                ),
                (
                    "primary_school",
                    models.ForeignKey(
                        db_constraint=False,
                        help_text="Always shows the ad, whether or not it is in the loop.",
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.school",
                        verbose_name="primary school",
                    ),
                ),
                (
                    "loop",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        help_text="Every school in the loop shows the ad too.",
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.loop",
                        verbose_name="loop",
                    ),
                ),
                (
                    "creative",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        related_query_name="+",
                        to="portal.creative",
                        verbose_name="creative",
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("confirmed", "Confirmed"),
                            ("cancelled", "Cancelled"),
                            ("ended", "Ended"),
                        ],
                        default="held",
                        help_text="It goes on air once confirmed, with an active contract and approved creative.",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("starts_on", models.DateField(verbose_name="first day")),
                (
                    "ends_on",
                    models.DateField(
                        blank=True,
                        help_text="Leave empty for no end.",
                        null=True,
                        verbose_name="last day",
                    ),
                ),
                ("seconds", models.SmallIntegerField(default=15, verbose_name="seconds")),
                (
                    "display_order",
                    models.SmallIntegerField(default=0, verbose_name="order in the rotation"),
                ),
            ],
            options={
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Booking",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "placement",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bookings",
                        to="portal.placement",
                        verbose_name="placement",
                    ),
                ),
                (
                    "school",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="bookings",
                        to="portal.school",
                        verbose_name="school",
                    ),
                ),
                (
                    "signage_id",
                    models.UUIDField(blank=True, null=True, verbose_name="ID at the receiver"),
                ),
                ("booked_on", models.DateField(verbose_name="booked on")),
                (
                    "withdrawn_on",
                    models.DateField(blank=True, null=True, verbose_name="withdrawn on"),
                ),
                (
                    "withdrawn_because",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "not_targeted",
                                "The school is no longer in the loop or the primary school",
                            ),
                            ("cancelled", "The placement was cancelled"),
                            ("ended", "The placement ended"),
                            ("reconnected", "The school's ID at the receiver changed"),
                        ],
                        max_length=20,
                        verbose_name="why it was withdrawn",
                    ),
                ),
            ],
            options={
                "verbose_name": "booking",
                "verbose_name_plural": "bookings",
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("withdrawn_on__isnull", True)),
                        fields=("placement", "school"),
                        name="booking_one_live_per_school",
                        violation_error_message="The placement is already booked at this school.",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("withdrawn_because", ""), ("withdrawn_on__isnull", True)),
                            models.Q(
                                ("withdrawn_on__isnull", False),
                                models.Q(("withdrawn_because", ""), _negated=True),
                            ),
                            _connector="OR",
                        ),
                        name="booking_withdrawn_with_reason",
                        violation_error_message="A booking is withdrawn with both a day and a reason.",
                    ),
                ],
                "triggers": [
                    pgtrigger.compiler.Trigger(
                        name="take_sales_lock",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                            hash="c9a54246d9b86616a8add5598952b8a9f5d6b906",
                            level="STATEMENT",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_take_sales_lock_2e869",
                            table="portal_booking",
                            when="BEFORE",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="booking_keeps_its_address",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN \n                    SELECT OLD.id\n                    WHERE (NEW.placement_id, NEW.school_id) <> (OLD.placement_id, OLD.school_id)\n                    OR OLD.signage_id IS NOT NULL AND NEW.signage_id IS DISTINCT FROM OLD.signage_id\n                    OR OLD.withdrawn_on IS NOT NULL AND NEW.withdrawn_on IS NULL\n                 LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'booking_keeps_its_address', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule booking_keeps_its_address is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="a09233b242874d49ce7db0d94a068716d45e322b",
                            operation="UPDATE",
                            pgid="pgtrigger_booking_keeps_its_address_411a7",
                            table="portal_booking",
                            when="AFTER",
                        ),
                    ),
                    pgtrigger.compiler.Trigger(
                        name="bookings_match_targets",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            constraint="CONSTRAINT",
                            declare="DECLARE subject text;",
                            func="\n                FOR subject IN SELECT code FROM (\n    SELECT * FROM (\n        SELECT placement.id AS placement_id, placement.code, placement.status,\n               school.id AS school_id, school.signage_id,\n               booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n               CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                    WHEN NOT pair.targeted THEN 'not_targeted'\n               END AS left_out_because\n        FROM (\n            SELECT placement_id, school_id, bool_or(targeted) AS targeted\n            FROM (\n                SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n                FROM portal_placement WHERE status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT looped.id, member.school_id, true\n                FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n                WHERE looped.status IN ('held', 'confirmed')\n                UNION ALL\n                SELECT placement_id, school_id, false\n                FROM portal_booking WHERE withdrawn_on IS NULL\n            ) candidate\n            WHERE placement_id = COALESCE(NEW.placement_id, OLD.placement_id) AND school_id = COALESCE(NEW.school_id, OLD.school_id)\n            GROUP BY placement_id, school_id\n        ) pair\n        JOIN portal_placement placement ON placement.id = pair.placement_id\n        JOIN portal_school school ON school.id = pair.school_id\n        LEFT JOIN portal_booking booking\n            ON booking.placement_id = pair.placement_id AND booking.school_id = pair.school_id\n            AND booking.withdrawn_on IS NULL\n    ) compared\n    WHERE CASE WHEN booking_id IS NULL THEN left_out_because IS NULL\n               ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n          END\n) mismatch WHERE status IN ('held', 'confirmed') LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                            hash="607c5e3fe4919df7548d6a97a713ec8f54f4af6b",
                            operation="INSERT OR UPDATE OR DELETE",
                            pgid="pgtrigger_bookings_match_targets_e50e4",
                            table="portal_booking",
                            timing="DEFERRABLE INITIALLY DEFERRED",
                            when="AFTER",
                        ),
                    ),
                ],
            },
        ),
        migrations.AddField(
            model_name="loop",
            name="schools",
            field=models.ManyToManyField(
                related_name="loops",
                through="portal.LoopSchool",
                to="portal.school",
                verbose_name="schools",
            ),
        ),
    ]
