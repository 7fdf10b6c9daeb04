import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
import pgtrigger.compiler
import pgtrigger.migrations
from django.conf import settings
from django.db import migrations, models

import portal.project.operations


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("pghistory", "0007_auto_20250421_0444"),
    ]

    operations = [
        portal.project.operations.Together(
            operations=[
                migrations.CreateModel(
                    name="Recheck",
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
                        ("placement_id", models.UUIDField(null=True)),
                        ("school_id", models.BigIntegerField(null=True)),
                    ],
                    options={
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="User",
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
                                error_messages={
                                    "unique": "A user with that username already exists."
                                },
                                help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                                max_length=150,
                                unique=True,
                                validators=[
                                    django.contrib.auth.validators.UnicodeUsernameValidator()
                                ],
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
                            models.EmailField(
                                blank=True, max_length=254, verbose_name="email address"
                            ),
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
                            "uses_codes",
                            models.BooleanField(
                                db_default=False,
                                default=False,
                                editable=False,
                                verbose_name="uses one-time codes",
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
                                    func='INSERT INTO "portal_userevent" ("date_joined", "email", "first_name", "id", "is_active", "is_staff", "is_superuser", "last_name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "username", "uses_codes") VALUES (NEW."date_joined", NEW."email", NEW."first_name", NEW."id", NEW."is_active", NEW."is_staff", NEW."is_superuser", NEW."last_name", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."username", NEW."uses_codes"); RETURN NULL;',
                                    hash="9e164e8c6fe475fde188e0d07114b93cc6c07b8d",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_e5b90",
                                    table="portal_user",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition='WHEN (OLD."date_joined" IS DISTINCT FROM (NEW."date_joined") OR OLD."email" IS DISTINCT FROM (NEW."email") OR OLD."first_name" IS DISTINCT FROM (NEW."first_name") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."is_active" IS DISTINCT FROM (NEW."is_active") OR OLD."is_staff" IS DISTINCT FROM (NEW."is_staff") OR OLD."is_superuser" IS DISTINCT FROM (NEW."is_superuser") OR OLD."last_name" IS DISTINCT FROM (NEW."last_name") OR OLD."username" IS DISTINCT FROM (NEW."username") OR OLD."uses_codes" IS DISTINCT FROM (NEW."uses_codes"))',
                                    func='INSERT INTO "portal_userevent" ("date_joined", "email", "first_name", "id", "is_active", "is_staff", "is_superuser", "last_name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "username", "uses_codes") VALUES (NEW."date_joined", NEW."email", NEW."first_name", NEW."id", NEW."is_active", NEW."is_staff", NEW."is_superuser", NEW."last_name", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."username", NEW."uses_codes"); RETURN NULL;',
                                    hash="312c3bea8696510ab94cba1ac27322cd523ce539",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_1fedc",
                                    table="portal_user",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_userevent" ("date_joined", "email", "first_name", "id", "is_active", "is_staff", "is_superuser", "last_name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "username", "uses_codes") VALUES (OLD."date_joined", OLD."email", OLD."first_name", OLD."id", OLD."is_active", OLD."is_staff", OLD."is_superuser", OLD."last_name", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."username", OLD."uses_codes"); RETURN NULL;',
                                    hash="aea7e20791d30bcb29dc19f4f495b683d816b82b",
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
                    name="RotationCheck",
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
                        ("school_id", models.BigIntegerField(null=True)),
                        ("placement_id", models.UUIDField(null=True)),
                    ],
                    options={
                        "default_permissions": (),
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="never_oversold",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text; touched bigint[]; nestloop text; jit text;",
                                    func="\n                \n                IF current_setting('keiji.rotation_check_due') <> 'yes' THEN RETURN NULL; END IF;\n                nestloop := current_setting('enable_nestloop');\n                jit := current_setting('jit');\n                PERFORM set_config('keiji.rotation_check_due', 'no', true),\n                    set_config('enable_nestloop', 'off', true), set_config('jit', 'off', true);\n                EXECUTE $query$\n                    WITH noted AS (DELETE FROM portal_rotationcheck RETURNING *)\n                    SELECT array_agg(school_id) FROM (\n                        SELECT school_id FROM noted WHERE school_id IS NOT NULL\n                        UNION\n                        SELECT booking.school_id\n                        FROM noted JOIN portal_booking booking USING (placement_id)\n                        WHERE withdrawn_on IS NULL\n                    ) touched\n                $query$ INTO touched;\n            FOR subject IN EXECUTE $query$\n                SELECT json_build_object(\n                    'count', count(*),\n                    'first', (array_agg(facts ORDER BY code))[:3]\n                )::text\n                FROM (\n    WITH booked AS MATERIALIZED (\n        SELECT school_id, placement_id, withdrawn_on FROM portal_booking\n        WHERE school_id = ANY($1)\n    ), claim AS (\n        SELECT school_id, code, seconds, GREATEST(starts_on, (statement_timestamp() AT TIME ZONE 'Asia/Tokyo')::date) AS starts_on,\n               COALESCE(ends_on + 1, 'infinity') AS stops_on,\n               CASE WHEN status = 'held' THEN held_until END AS held_until\n        FROM booked JOIN portal_placement placement ON placement.id = booked.placement_id\n        WHERE withdrawn_on IS NULL AND COALESCE(ends_on, 'infinity') >= (statement_timestamp() AT TIME ZONE 'Asia/Tokyo')::date\n        AND (status = 'confirmed' OR status = 'held' AND (held_until < (statement_timestamp() AT TIME ZONE 'Asia/Tokyo')::date) IS NOT TRUE)\n    ), stretch AS (\n        SELECT school_id, day AS starts_on, lead(day) OVER days AS stops_on,\n               (sum(sum(change)) OVER days)::int AS used\n        FROM (\n            SELECT school_id, starts_on AS day, seconds AS change FROM claim\n            UNION ALL SELECT school_id, stops_on, -seconds FROM claim\n        ) step\n        GROUP BY school_id, day WINDOW days AS (PARTITION BY school_id ORDER BY day)\n    )\n\n    , school AS (\n        SELECT id, code, name, rotation_seconds FROM portal_school WHERE id = ANY($1)\n    ), judged AS (\n        SELECT stretch.*, used > rotation_seconds AS oversold,\n               count(*) FILTER (WHERE used <= rotation_seconds)\n                   OVER (PARTITION BY school_id ORDER BY starts_on) AS run\n        FROM stretch JOIN school ON school.id = stretch.school_id\n    ), shortage AS (\n        SELECT DISTINCT ON (school_id) school_id, min(starts_on) AS starts_on,\n               max(stops_on) AS stops_on, max(used) AS used,\n               count(*) OVER (PARTITION BY school_id) - 1 AS later_runs\n        FROM judged WHERE oversold GROUP BY school_id, run ORDER BY school_id, run\n    )\n    SELECT school.code, json_build_object(\n        'code', school.code, 'name', name, 'limit', rotation_seconds, 'needed', used,\n        'first_day', shortage.starts_on, 'last_day', NULLIF(shortage.stops_on, 'infinity') - 1,\n        'later_runs', later_runs,\n        'claims', json_agg(\n            json_build_array(claim.code, seconds, held_until) ORDER BY seconds DESC, claim.code\n        )\n    ) AS facts\n    FROM shortage JOIN school ON school.id = shortage.school_id\n    JOIN claim ON claim.school_id = shortage.school_id\n        AND claim.starts_on < shortage.stops_on AND claim.stops_on > shortage.starts_on\n    GROUP BY school.code, name, rotation_seconds, used, shortage.starts_on, shortage.stops_on,\n             later_runs\n) found HAVING count(*) > 0\n            $query$ USING touched LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'never_oversold', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule never_oversold is broken', HINT = subject;\n                END LOOP;\n                PERFORM set_config('enable_nestloop', nestloop, true), set_config('jit', jit, true);\n            \n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="fffcf1f90b993af760bca3f88ca4faa4c4dec33f",
                                    operation="INSERT",
                                    pgid="pgtrigger_never_oversold_1445d",
                                    table="portal_rotationcheck",
                                    timing="DEFERRABLE INITIALLY DEFERRED",
                                    when="AFTER",
                                ),
                            )
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="TrackedGroup",
                    fields=[],
                    options={
                        "verbose_name": "group",
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("auth.group",),
                    managers=[
                        ("objects", django.contrib.auth.models.GroupManager()),
                    ],
                ),
                migrations.CreateModel(
                    name="GroupPermission",
                    fields=[],
                    options={
                        "verbose_name": "permission",
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("auth.group_permissions",),
                ),
                migrations.CreateModel(
                    name="GroupPermissionEvent",
                    fields=[
                        ("pgh_id", models.AutoField(primary_key=True, serialize=False)),
                        ("pgh_created_at", models.DateTimeField(auto_now_add=True)),
                        ("pgh_label", models.TextField(help_text="The event label.")),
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
                        ("id", models.IntegerField()),
                        (
                            "group",
                            models.ForeignKey(
                                db_constraint=False,
                                db_tablespace="",
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="auth.group",
                            ),
                        ),
                        (
                            "permission",
                            models.ForeignKey(
                                db_constraint=False,
                                db_tablespace="",
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="auth.permission",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="Category",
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
                        (
                            "address",
                            models.CharField(blank=True, max_length=300, verbose_name="address"),
                        ),
                        (
                            "listed_as_closed",
                            models.BooleanField(
                                db_default=False, default=False, verbose_name="listed as closed"
                            ),
                        ),
                        (
                            "closed_on",
                            models.DateField(
                                blank=True,
                                help_text="The school shows no ads from this day on. It may be in the future.",
                                null=True,
                                verbose_name="closed on",
                            ),
                        ),
                        (
                            "signage_id",
                            models.UUIDField(
                                blank=True,
                                help_text="Empty until the school is connected. Its ads wait until then.",
                                null=True,
                                verbose_name="ID at the receiver",
                            ),
                        ),
                        (
                            "rotation_seconds",
                            models.SmallIntegerField(
                                blank=True,
                                help_text="How many seconds of ads one turn of this school's rotation can hold.",
                                null=True,
                                verbose_name="seconds for sale",
                            ),
                        ),
                        (
                            "folded_code",
                            models.GeneratedField(
                                db_persist=True,
                                expression=models.Func(
                                    "code",
                                    output_field=models.TextField(),
                                    template="upper(normalize(%(expressions)s, NFKC))",
                                ),
                                output_field=models.TextField(),
                            ),
                        ),
                        (
                            "folded_name",
                            models.GeneratedField(
                                db_persist=True,
                                expression=models.Func(
                                    "name",
                                    output_field=models.TextField(),
                                    template="upper(normalize(%(expressions)s, NFKC))",
                                ),
                                output_field=models.TextField(),
                            ),
                        ),
                        (
                            "folded_address",
                            models.GeneratedField(
                                db_persist=True,
                                expression=models.Func(
                                    "address",
                                    output_field=models.TextField(),
                                    template="upper(normalize(%(expressions)s, NFKC))",
                                ),
                                output_field=models.TextField(),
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
                                condition=models.Q(("rotation_seconds__range", (0, 3600))),
                                name="school_rotation_in_range",
                                violation_error_message="A school has from 0 to 3,600 seconds for sale.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("signage_id__isnull", True),
                                    ("rotation_seconds__isnull", False),
                                    _connector="OR",
                                ),
                                name="school_connected_with_seconds",
                                violation_error_message="A connected school needs its seconds for sale.",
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
                                name="note_rotation_check",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (NEW.rotation_seconds IS NOT NULL AND (NEW.rotation_seconds >= OLD.rotation_seconds) IS NOT TRUE)",
                                    func="\n            PERFORM set_config('keiji.rotation_check_due', 'yes', true);\n            INSERT INTO portal_rotationcheck (school_id) VALUES (NEW.id);\n            RETURN NULL;\n        ",
                                    hash="1d7808001e0f0baac244e7d529bccb88432f9261",
                                    operation="UPDATE",
                                    pgid="pgtrigger_note_rotation_check_dfaa3",
                                    table="portal_school",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="note_recheck",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.signage_id IS DISTINCT FROM NEW.signage_id OR OLD.listed_as_closed IS DISTINCT FROM NEW.listed_as_closed OR OLD.closed_on IS DISTINCT FROM NEW.closed_on)",
                                    func="\n            INSERT INTO portal_recheck (school_id)\n            SELECT DISTINCT id FROM unnest(ARRAY[NEW.id]) id WHERE id IS NOT NULL;\n            RETURN NULL;\n        ",
                                    hash="96f46e526b6409c44622da98e439a94e9990fa51",
                                    operation="UPDATE",
                                    pgid="pgtrigger_note_recheck_283d7",
                                    table="portal_school",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="bookings_match_targets",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.signage_id IS DISTINCT FROM NEW.signage_id OR OLD.listed_as_closed IS DISTINCT FROM NEW.listed_as_closed OR OLD.closed_on IS DISTINCT FROM NEW.closed_on)",
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE school_id = ANY (ARRAY[NEW.id])\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="ce62e579f4d4bb8c3e18a1fd8d2ef114762ecc41",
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
                                    func='INSERT INTO "portal_schoolevent" ("address", "closed_on", "code", "created_at", "created_by_id", "id", "kind", "listed_as_closed", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "postal_code", "prefecture", "rotation_seconds", "signage_id") VALUES (NEW."address", NEW."closed_on", NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."kind", NEW."listed_as_closed", NEW."name", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."postal_code", NEW."prefecture", NEW."rotation_seconds", NEW."signage_id"); RETURN NULL;',
                                    hash="08d649c3957a7af54e4038bf37141f293848c517",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_fa2ef",
                                    table="portal_school",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition='WHEN (OLD."address" IS DISTINCT FROM (NEW."address") OR OLD."closed_on" IS DISTINCT FROM (NEW."closed_on") OR OLD."code" IS DISTINCT FROM (NEW."code") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."created_by_id" IS DISTINCT FROM (NEW."created_by_id") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."kind" IS DISTINCT FROM (NEW."kind") OR OLD."listed_as_closed" IS DISTINCT FROM (NEW."listed_as_closed") OR OLD."name" IS DISTINCT FROM (NEW."name") OR OLD."postal_code" IS DISTINCT FROM (NEW."postal_code") OR OLD."prefecture" IS DISTINCT FROM (NEW."prefecture") OR OLD."rotation_seconds" IS DISTINCT FROM (NEW."rotation_seconds") OR OLD."signage_id" IS DISTINCT FROM (NEW."signage_id"))',
                                    func='INSERT INTO "portal_schoolevent" ("address", "closed_on", "code", "created_at", "created_by_id", "id", "kind", "listed_as_closed", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "postal_code", "prefecture", "rotation_seconds", "signage_id") VALUES (NEW."address", NEW."closed_on", NEW."code", NEW."created_at", NEW."created_by_id", NEW."id", NEW."kind", NEW."listed_as_closed", NEW."name", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."postal_code", NEW."prefecture", NEW."rotation_seconds", NEW."signage_id"); RETURN NULL;',
                                    hash="4151b42d14911e8b15f1368e42a0e07ed849e250",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_a1df4",
                                    table="portal_school",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_schoolevent" ("address", "closed_on", "code", "created_at", "created_by_id", "id", "kind", "listed_as_closed", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "postal_code", "prefecture", "rotation_seconds", "signage_id") VALUES (OLD."address", OLD."closed_on", OLD."code", OLD."created_at", OLD."created_by_id", OLD."id", OLD."kind", OLD."listed_as_closed", OLD."name", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."postal_code", OLD."prefecture", OLD."rotation_seconds", OLD."signage_id"); RETURN NULL;',
                                    hash="8975983130bf98a3b61711418f13b9d5fb5c85f9",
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
                                error_messages={
                                    "unique": "A user with that username already exists."
                                },
                                help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                                max_length=150,
                                validators=[
                                    django.contrib.auth.validators.UnicodeUsernameValidator()
                                ],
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
                            models.EmailField(
                                blank=True, max_length=254, verbose_name="email address"
                            ),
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
                            "uses_codes",
                            models.BooleanField(
                                db_default=False,
                                default=False,
                                editable=False,
                                verbose_name="uses one-time codes",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="Membership",
                    fields=[],
                    options={
                        "verbose_name": "group membership",
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.user_groups",),
                ),
                migrations.CreateModel(
                    name="MembershipEvent",
                    fields=[
                        ("pgh_id", models.AutoField(primary_key=True, serialize=False)),
                        ("pgh_created_at", models.DateTimeField(auto_now_add=True)),
                        ("pgh_label", models.TextField(help_text="The event label.")),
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
                            "user",
                            models.ForeignKey(
                                db_constraint=False,
                                db_tablespace="",
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "group",
                            models.ForeignKey(
                                db_constraint=False,
                                db_tablespace="",
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="auth.group",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="UserPermission",
                    fields=[],
                    options={
                        "verbose_name": "permission",
                        "proxy": True,
                        "default_permissions": (),
                    },
                    bases=("portal.user_user_permissions",),
                ),
                migrations.CreateModel(
                    name="UserPermissionEvent",
                    fields=[
                        ("pgh_id", models.AutoField(primary_key=True, serialize=False)),
                        ("pgh_created_at", models.DateTimeField(auto_now_add=True)),
                        ("pgh_label", models.TextField(help_text="The event label.")),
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
                            "user",
                            models.ForeignKey(
                                db_constraint=False,
                                db_tablespace="",
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to=settings.AUTH_USER_MODEL,
                            ),
                        ),
                        (
                            "permission",
                            models.ForeignKey(
                                db_constraint=False,
                                db_tablespace="",
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="auth.permission",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="TrackedGroupEvent",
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
                                to="portal.trackedgroup",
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
                        ("id", models.IntegerField()),
                        ("name", models.CharField(max_length=150, verbose_name="name")),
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
                        (
                            "folded_name",
                            models.GeneratedField(
                                db_persist=True,
                                expression=models.Func(
                                    "name",
                                    output_field=models.TextField(),
                                    template="upper(normalize(%(expressions)s, NFKC))",
                                ),
                                output_field=models.TextField(),
                            ),
                        ),
                        (
                            "folded_billing_name",
                            models.GeneratedField(
                                db_persist=True,
                                expression=models.Func(
                                    "billing_name",
                                    output_field=models.TextField(),
                                    template="upper(normalize(%(expressions)s, NFKC))",
                                ),
                                output_field=models.TextField(),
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
                                name="note_recheck",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.category_id IS DISTINCT FROM NEW.category_id)",
                                    func="\n            INSERT INTO portal_recheck (placement_id)\n            SELECT DISTINCT id FROM unnest(ARRAY(\n                    SELECT own.id FROM portal_placement own\n                    JOIN portal_contract contract ON contract.id = own.contract_id\n                    WHERE contract.advertiser_id = NEW.id\n                )) id WHERE id IS NOT NULL;\n            RETURN NULL;\n        ",
                                    hash="387b6b7c2fcdb434b9e26f4af946f3534b4ef2fa",
                                    operation="UPDATE",
                                    pgid="pgtrigger_note_recheck_d235f",
                                    table="portal_advertiser",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="bookings_match_targets",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.category_id IS DISTINCT FROM NEW.category_id)",
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE placement_id = ANY (ARRAY(\n                    SELECT own.id FROM portal_placement own\n                    JOIN portal_contract contract ON contract.id = own.contract_id\n                    WHERE contract.advertiser_id = NEW.id\n                ))\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="a003826ae7dad4c172a5c321f04e349e01f76e45",
                                    operation="UPDATE",
                                    pgid="pgtrigger_bookings_match_targets_95ed2",
                                    table="portal_advertiser",
                                    timing="DEFERRABLE INITIALLY DEFERRED",
                                    when="AFTER",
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
                        (
                            "address",
                            models.CharField(blank=True, max_length=300, verbose_name="address"),
                        ),
                        (
                            "listed_as_closed",
                            models.BooleanField(
                                db_default=False, default=False, verbose_name="listed as closed"
                            ),
                        ),
                        (
                            "closed_on",
                            models.DateField(
                                blank=True,
                                help_text="The school shows no ads from this day on. It may be in the future.",
                                null=True,
                                verbose_name="closed on",
                            ),
                        ),
                        (
                            "signage_id",
                            models.UUIDField(
                                blank=True,
                                help_text="Empty until the school is connected. Its ads wait until then.",
                                null=True,
                                verbose_name="ID at the receiver",
                            ),
                        ),
                        (
                            "rotation_seconds",
                            models.SmallIntegerField(
                                blank=True,
                                help_text="How many seconds of ads one turn of this school's rotation can hold.",
                                null=True,
                                verbose_name="seconds for sale",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="CategoryBan",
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
                            "school",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="bans",
                                to="portal.school",
                                verbose_name="school",
                            ),
                        ),
                        (
                            "category",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="bans",
                                to="portal.category",
                                verbose_name="category",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "banned category",
                        "verbose_name_plural": "banned categories",
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("school", "category"),
                                name="category_ban_once",
                                violation_error_message="The school already bans this category.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="take_sales_lock",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                                    hash="b09aa75744f7ed7700de8d8e0df4212f88161ad8",
                                    level="STATEMENT",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_take_sales_lock_6179b",
                                    table="portal_categoryban",
                                    when="BEFORE",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="note_recheck",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="\n            INSERT INTO portal_recheck (school_id)\n            SELECT DISTINCT id FROM unnest(ARRAY[NEW.school_id, OLD.school_id]) id WHERE id IS NOT NULL;\n            RETURN NULL;\n        ",
                                    hash="2f21d9197dc874602e7d54829729ae7f11ec597c",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_note_recheck_6c7fc",
                                    table="portal_categoryban",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="bookings_match_targets",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE school_id = ANY (ARRAY[NEW.school_id, OLD.school_id])\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="5e8b8ac8f0773d2ec9321f9e6f661df196b91ed0",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_bookings_match_targets_15d03",
                                    table="portal_categoryban",
                                    timing="DEFERRABLE INITIALLY DEFERRED",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_categorybanevent" ("category_id", "created_at", "created_by_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id") VALUES (NEW."category_id", NEW."created_at", NEW."created_by_id", NEW."id", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."school_id"); RETURN NULL;',
                                    hash="f266293de45217c36796740ce163a180f098a61a",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_ac849",
                                    table="portal_categoryban",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "portal_categorybanevent" ("category_id", "created_at", "created_by_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id") VALUES (NEW."category_id", NEW."created_at", NEW."created_by_id", NEW."id", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."school_id"); RETURN NULL;',
                                    hash="e19b4e8ec4d32fd76db6d379ee734fff73420c14",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_4fb38",
                                    table="portal_categoryban",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_categorybanevent" ("category_id", "created_at", "created_by_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id") VALUES (OLD."category_id", OLD."created_at", OLD."created_by_id", OLD."id", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."school_id"); RETURN NULL;',
                                    hash="e7376c335a01cec40b030b888e807d7c4bb513ef",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_90f5b",
                                    table="portal_categoryban",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="ClosedPeriod",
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
                            "school",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="closed_periods",
                                to="portal.school",
                                verbose_name="school",
                            ),
                        ),
                        ("name", models.CharField(blank=True, max_length=60, verbose_name="name")),
                        ("starts_on", models.DateField(verbose_name="first day")),
                        ("ends_on", models.DateField(verbose_name="last day")),
                    ],
                    options={
                        "verbose_name": "closed period",
                        "verbose_name_plural": "closed periods",
                        "ordering": ("starts_on",),
                        "constraints": [
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("ends_on__isnull", True),
                                    ("ends_on__gte", models.F("starts_on")),
                                    _connector="OR",
                                ),
                                name="closed_period_period_in_order",
                                violation_error_message="The last day cannot be before the first day.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    ("ends_on__lte", "2099-12-31"), ("starts_on__gte", "2000-01-01")
                                ),
                                name="closed_period_years_plausible",
                                violation_error_message="Dates must be between 2000 and 2099.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="take_sales_lock",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                                    hash="d075174ed73d2793c85da4b3c08dd9c521d437cc",
                                    level="STATEMENT",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_take_sales_lock_7a632",
                                    table="portal_closedperiod",
                                    when="BEFORE",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_closedperiodevent" ("created_at", "created_by_id", "ends_on", "id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id", "starts_on") VALUES (NEW."created_at", NEW."created_by_id", NEW."ends_on", NEW."id", NEW."name", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."school_id", NEW."starts_on"); RETURN NULL;',
                                    hash="709bfe1b1d3c087e5210f91759863962cbcd8a33",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_6ad14",
                                    table="portal_closedperiod",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "portal_closedperiodevent" ("created_at", "created_by_id", "ends_on", "id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id", "starts_on") VALUES (NEW."created_at", NEW."created_by_id", NEW."ends_on", NEW."id", NEW."name", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."school_id", NEW."starts_on"); RETURN NULL;',
                                    hash="5d9506db4481c7bd278475820cd08ccf24088595",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_f6654",
                                    table="portal_closedperiod",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_closedperiodevent" ("created_at", "created_by_id", "ends_on", "id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "school_id", "starts_on") VALUES (OLD."created_at", OLD."created_by_id", OLD."ends_on", OLD."id", OLD."name", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."school_id", OLD."starts_on"); RETURN NULL;',
                                    hash="fb420e1e4ed2a7b6b39a8e2da5a45889a1f46747",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_6c2c4",
                                    table="portal_closedperiod",
                                    when="AFTER",
                                ),
                            ),
                        ],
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
                                default=uuid.uuid4,
                                editable=False,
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
                                name="note_recheck",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="\n            INSERT INTO portal_recheck (school_id)\n            SELECT DISTINCT id FROM unnest(ARRAY[NEW.school_id, OLD.school_id]) id WHERE id IS NOT NULL;\n            RETURN NULL;\n        ",
                                    hash="0153c3f40c0a766ccb7f6f9661172ffe31f760f2",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_note_recheck_4b026",
                                    table="portal_loopschool",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="bookings_match_targets",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE school_id = ANY (ARRAY[NEW.school_id, OLD.school_id])\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="c911fea942e9ae27c69ad7834d34dcabb6fe1539",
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
                                default=uuid.uuid4,
                                editable=False,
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
                                choices=[
                                    ("draft", "Draft"),
                                    ("active", "Active"),
                                    ("ended", "Ended"),
                                ],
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
                                verbose_name="billing timing",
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
                            "renews",
                            models.OneToOneField(
                                blank=True,
                                editable=False,
                                null=True,
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="renewal",
                                to="portal.contract",
                                verbose_name="renewal of",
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
                                name="note_recheck",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.advertiser_id IS DISTINCT FROM NEW.advertiser_id)",
                                    func="\n            INSERT INTO portal_recheck (placement_id)\n            SELECT DISTINCT id FROM unnest(ARRAY(SELECT id FROM portal_placement WHERE contract_id = NEW.id)) id WHERE id IS NOT NULL;\n            RETURN NULL;\n        ",
                                    hash="d1f048bb20a78f755dd438063f777980e49008ac",
                                    operation="UPDATE",
                                    pgid="pgtrigger_note_recheck_a7296",
                                    table="portal_contract",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="bookings_match_targets",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.advertiser_id IS DISTINCT FROM NEW.advertiser_id)",
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE placement_id = ANY (ARRAY(SELECT id FROM portal_placement WHERE contract_id = NEW.id))\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="56daaeb171a8d46d1d0bda17527dbc97e3c6eb3b",
                                    operation="UPDATE",
                                    pgid="pgtrigger_bookings_match_targets_a45c1",
                                    table="portal_contract",
                                    timing="DEFERRABLE INITIALLY DEFERRED",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_contractevent" ("advertiser_id", "billed_through", "billing_cycle", "billing_timing", "code", "created_at", "created_by_id", "ends_on", "id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "renews_id", "starts_on", "status") VALUES (NEW."advertiser_id", NEW."billed_through", NEW."billing_cycle", NEW."billing_timing", NEW."code", NEW."created_at", NEW."created_by_id", NEW."ends_on", NEW."id", NEW."note", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."renews_id", NEW."starts_on", NEW."status"); RETURN NULL;',
                                    hash="f5aaa02d68a8b16621031c4117e2151a421f259e",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_b2499",
                                    table="portal_contract",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition='WHEN (OLD."advertiser_id" IS DISTINCT FROM (NEW."advertiser_id") OR OLD."billed_through" IS DISTINCT FROM (NEW."billed_through") OR OLD."billing_cycle" IS DISTINCT FROM (NEW."billing_cycle") OR OLD."billing_timing" IS DISTINCT FROM (NEW."billing_timing") OR OLD."code" IS DISTINCT FROM (NEW."code") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."created_by_id" IS DISTINCT FROM (NEW."created_by_id") OR OLD."ends_on" IS DISTINCT FROM (NEW."ends_on") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."note" IS DISTINCT FROM (NEW."note") OR OLD."renews_id" IS DISTINCT FROM (NEW."renews_id") OR OLD."starts_on" IS DISTINCT FROM (NEW."starts_on") OR OLD."status" IS DISTINCT FROM (NEW."status"))',
                                    func='INSERT INTO "portal_contractevent" ("advertiser_id", "billed_through", "billing_cycle", "billing_timing", "code", "created_at", "created_by_id", "ends_on", "id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "renews_id", "starts_on", "status") VALUES (NEW."advertiser_id", NEW."billed_through", NEW."billing_cycle", NEW."billing_timing", NEW."code", NEW."created_at", NEW."created_by_id", NEW."ends_on", NEW."id", NEW."note", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."renews_id", NEW."starts_on", NEW."status"); RETURN NULL;',
                                    hash="99ebdc832caa5fbc09c38d476d3fb7db0158875e",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_ddd1d",
                                    table="portal_contract",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_contractevent" ("advertiser_id", "billed_through", "billing_cycle", "billing_timing", "code", "created_at", "created_by_id", "ends_on", "id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "renews_id", "starts_on", "status") VALUES (OLD."advertiser_id", OLD."billed_through", OLD."billing_cycle", OLD."billing_timing", OLD."code", OLD."created_at", OLD."created_by_id", OLD."ends_on", OLD."id", OLD."note", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."renews_id", OLD."starts_on", OLD."status"); RETURN NULL;',
                                    hash="4a29fad1a08bfa5914270291690b6fa3eb642469",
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
                                related_name="creatives",
                                to="portal.advertiser",
                                verbose_name="advertiser",
                            ),
                        ),
                        ("title", models.CharField(max_length=60, verbose_name="title")),
                        (
                            "caption",
                            models.CharField(blank=True, max_length=60, verbose_name="caption"),
                        ),
                        (
                            "link_url",
                            models.CharField(
                                blank=True,
                                max_length=2000,
                                validators=[django.core.validators.URLValidator(["http", "https"])],
                                verbose_name="link",
                            ),
                        ),
                        (
                            "file",
                            models.FileField(db_index=True, upload_to="", verbose_name="file"),
                        ),
                        (
                            "media_type",
                            models.CharField(
                                choices=[("image", "Image"), ("video", "Video")],
                                editable=False,
                                max_length=5,
                                verbose_name="media type",
                            ),
                        ),
                        (
                            "byte_size",
                            models.IntegerField(editable=False, verbose_name="size in bytes"),
                        ),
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
                            models.DateTimeField(
                                editable=False, null=True, verbose_name="reviewed at"
                            ),
                        ),
                        (
                            "review_reason",
                            models.TextField(blank=True, editable=False, verbose_name="reason"),
                        ),
                        (
                            "folded_title",
                            models.GeneratedField(
                                db_persist=True,
                                expression=models.Func(
                                    "title",
                                    output_field=models.TextField(),
                                    template="upper(normalize(%(expressions)s, NFKC))",
                                ),
                                output_field=models.TextField(),
                            ),
                        ),
                        (
                            "folded_caption",
                            models.GeneratedField(
                                db_persist=True,
                                expression=models.Func(
                                    "caption",
                                    output_field=models.TextField(),
                                    template="upper(normalize(%(expressions)s, NFKC))",
                                ),
                                output_field=models.TextField(),
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "creative",
                        "verbose_name_plural": "creatives",
                        "ordering": ("-id",),
                        "permissions": (
                            ("review_creative", "Can approve, reject and revoke creatives"),
                        ),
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
                                    condition='WHEN (OLD."advertiser_id" IS DISTINCT FROM (NEW."advertiser_id") OR OLD."byte_size" IS DISTINCT FROM (NEW."byte_size") OR OLD."caption" IS DISTINCT FROM (NEW."caption") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."created_by_id" IS DISTINCT FROM (NEW."created_by_id") OR OLD."file" IS DISTINCT FROM (NEW."file") OR OLD."height" IS DISTINCT FROM (NEW."height") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."link_url" IS DISTINCT FROM (NEW."link_url") OR OLD."media_type" IS DISTINCT FROM (NEW."media_type") OR OLD."review_reason" IS DISTINCT FROM (NEW."review_reason") OR OLD."reviewed_at" IS DISTINCT FROM (NEW."reviewed_at") OR OLD."reviewed_by_id" IS DISTINCT FROM (NEW."reviewed_by_id") OR OLD."status" IS DISTINCT FROM (NEW."status") OR OLD."submitted_by_id" IS DISTINCT FROM (NEW."submitted_by_id") OR OLD."title" IS DISTINCT FROM (NEW."title") OR OLD."width" IS DISTINCT FROM (NEW."width"))',
                                    func='INSERT INTO "portal_creativeevent" ("advertiser_id", "byte_size", "caption", "created_at", "created_by_id", "file", "height", "id", "link_url", "media_type", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "review_reason", "reviewed_at", "reviewed_by_id", "status", "submitted_by_id", "title", "width") VALUES (NEW."advertiser_id", NEW."byte_size", NEW."caption", NEW."created_at", NEW."created_by_id", NEW."file", NEW."height", NEW."id", NEW."link_url", NEW."media_type", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."review_reason", NEW."reviewed_at", NEW."reviewed_by_id", NEW."status", NEW."submitted_by_id", NEW."title", NEW."width"); RETURN NULL;',
                                    hash="9e5ec82263a4a66eea808256df10a48151ad10e6",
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
                    name="CategoryBanEvent",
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
                                to="portal.categoryban",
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
                        (
                            "category",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="portal.category",
                                verbose_name="category",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="ClosedPeriodEvent",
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
                                to="portal.closedperiod",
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
                        ("name", models.CharField(blank=True, max_length=60, verbose_name="name")),
                        ("starts_on", models.DateField(verbose_name="first day")),
                        ("ends_on", models.DateField(verbose_name="last day")),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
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
                                default=uuid.uuid4,
                                editable=False,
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
                                choices=[
                                    ("draft", "Draft"),
                                    ("active", "Active"),
                                    ("ended", "Ended"),
                                ],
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
                                verbose_name="billing timing",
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
                            "renews",
                            models.ForeignKey(
                                blank=True,
                                db_constraint=False,
                                editable=False,
                                null=True,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="portal.contract",
                                verbose_name="renewal of",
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
                            "contract",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="fees",
                                to="portal.contract",
                                verbose_name="contract",
                            ),
                        ),
                        ("starts_on", models.DateField(verbose_name="applies from")),
                        (
                            "monthly_yen",
                            models.IntegerField(verbose_name="monthly fee before tax (yen)"),
                        ),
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
                        (
                            "caption",
                            models.CharField(blank=True, max_length=60, verbose_name="caption"),
                        ),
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
                        (
                            "byte_size",
                            models.IntegerField(editable=False, verbose_name="size in bytes"),
                        ),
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
                            models.DateTimeField(
                                editable=False, null=True, verbose_name="reviewed at"
                            ),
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
                                help_text="Shows the ad whether or not it is in the loop.",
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
                        (
                            "held_until",
                            models.DateField(
                                blank=True,
                                help_text="The last day on which a hold keeps its seconds. Leave empty for 14 days.",
                                null=True,
                                verbose_name="held until",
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
                            models.SmallIntegerField(
                                default=0, verbose_name="order in the rotation"
                            ),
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
                                name="every_hold_expires",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="\n            NEW.held_until := CASE WHEN NEW.status = 'held'\n                THEN COALESCE(NEW.held_until, (statement_timestamp() AT TIME ZONE 'Asia/Tokyo')::date + 14) END;\n            RETURN NEW;\n        ",
                                    hash="71eac3575dd85c942d3705688bc88b5b0e06b63d",
                                    operation="INSERT OR UPDATE",
                                    pgid="pgtrigger_every_hold_expires_8a7b4",
                                    table="portal_placement",
                                    when="BEFORE",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="note_rotation_check",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (NEW.status IN ('held', 'confirmed') AND ( NEW.status <> OLD.status AND OLD.status <> 'confirmed' OR NEW.seconds > OLD.seconds OR NEW.starts_on < OLD.starts_on OR COALESCE(NEW.ends_on, 'infinity') > COALESCE(OLD.ends_on, 'infinity') OR NEW.held_until > OLD.held_until))",
                                    func="\n            PERFORM set_config('keiji.rotation_check_due', 'yes', true);\n            INSERT INTO portal_rotationcheck (placement_id) VALUES (NEW.id);\n            RETURN NULL;\n        ",
                                    hash="7b049224d6f54215728c47e022c4457d1f1ea318",
                                    operation="UPDATE",
                                    pgid="pgtrigger_note_rotation_check_1adaf",
                                    table="portal_placement",
                                    when="AFTER",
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
                                name="note_recheck",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="\n            INSERT INTO portal_recheck (placement_id)\n            SELECT DISTINCT id FROM unnest(ARRAY[NEW.id]) id WHERE id IS NOT NULL;\n            RETURN NULL;\n        ",
                                    hash="0e42b988cec81e3e8b2ec4cb3080b12e39da1d82",
                                    operation="INSERT OR UPDATE",
                                    pgid="pgtrigger_note_recheck_d80de",
                                    table="portal_placement",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="bookings_match_targets",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE placement_id = ANY (ARRAY[NEW.id])\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="e1d137a00d2b429bab7338db1a14014ba11ce91f",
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
                                    func='INSERT INTO "portal_placementevent" ("code", "contract_id", "created_at", "created_by_id", "creative_id", "display_order", "ends_on", "held_until", "id", "loop_id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "primary_school_id", "seconds", "starts_on", "status") VALUES (NEW."code", NEW."contract_id", NEW."created_at", NEW."created_by_id", NEW."creative_id", NEW."display_order", NEW."ends_on", NEW."held_until", NEW."id", NEW."loop_id", NEW."note", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."primary_school_id", NEW."seconds", NEW."starts_on", NEW."status"); RETURN NULL;',
                                    hash="a618c2a64196383685b3080c8aeaa22321829c24",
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
                                    func='INSERT INTO "portal_placementevent" ("code", "contract_id", "created_at", "created_by_id", "creative_id", "display_order", "ends_on", "held_until", "id", "loop_id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "primary_school_id", "seconds", "starts_on", "status") VALUES (NEW."code", NEW."contract_id", NEW."created_at", NEW."created_by_id", NEW."creative_id", NEW."display_order", NEW."ends_on", NEW."held_until", NEW."id", NEW."loop_id", NEW."note", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."primary_school_id", NEW."seconds", NEW."starts_on", NEW."status"); RETURN NULL;',
                                    hash="e70a15da5cdd8a0e52fe6285ae795552bf409200",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_c475a",
                                    table="portal_placement",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_placementevent" ("code", "contract_id", "created_at", "created_by_id", "creative_id", "display_order", "ends_on", "held_until", "id", "loop_id", "note", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "primary_school_id", "seconds", "starts_on", "status") VALUES (OLD."code", OLD."contract_id", OLD."created_at", OLD."created_by_id", OLD."creative_id", OLD."display_order", OLD."ends_on", OLD."held_until", OLD."id", OLD."loop_id", OLD."note", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."primary_school_id", OLD."seconds", OLD."starts_on", OLD."status"); RETURN NULL;',
                                    hash="d1496a179ba381413d5a55e47520e22828dfb034",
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
                        (
                            "monthly_yen",
                            models.IntegerField(verbose_name="monthly fee before tax (yen)"),
                        ),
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
                                default=uuid.uuid4,
                                editable=False,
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
                                help_text="Shows the ad whether or not it is in the loop.",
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
                        (
                            "held_until",
                            models.DateField(
                                blank=True,
                                help_text="The last day on which a hold keeps its seconds. Leave empty for 14 days.",
                                null=True,
                                verbose_name="held until",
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
                            models.SmallIntegerField(
                                default=0, verbose_name="order in the rotation"
                            ),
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
                                auto_created=True,
                                primary_key=True,
                                serialize=False,
                                verbose_name="ID",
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
                            models.UUIDField(
                                blank=True, null=True, verbose_name="ID at the receiver"
                            ),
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
                                    ("school_closed", "The school has closed"),
                                    ("vetoed", "The school vetoed this placement"),
                                    (
                                        "category_banned",
                                        "The school bans the advertiser's category",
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
                        "indexes": [
                            models.Index(
                                condition=models.Q(("withdrawn_on__isnull", False)),
                                fields=["withdrawn_on"],
                                name="booking_withdrawn_on",
                            )
                        ],
                        "constraints": [
                            models.UniqueConstraint(
                                condition=models.Q(("withdrawn_on__isnull", True)),
                                fields=("placement", "school"),
                                name="booking_one_live_per_school",
                                violation_error_message="The placement is already booked at this school.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(
                                    models.Q(
                                        ("withdrawn_because", ""), ("withdrawn_on__isnull", True)
                                    ),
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
                                name="note_rotation_check",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="\n            PERFORM set_config('keiji.rotation_check_due', 'yes', true);\n            INSERT INTO portal_rotationcheck (school_id) SELECT DISTINCT school_id FROM new_rows WHERE withdrawn_on IS NULL;\n            RETURN NULL;\n        ",
                                    hash="52bf5ba9f56eda9c002342ea8260f87121e54a96",
                                    level="STATEMENT",
                                    operation="INSERT",
                                    pgid="pgtrigger_note_rotation_check_bb298",
                                    referencing="REFERENCING NEW TABLE AS new_rows ",
                                    table="portal_booking",
                                    when="AFTER",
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
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE placement_id = COALESCE(NEW.placement_id, OLD.placement_id) AND school_id = COALESCE(NEW.school_id, OLD.school_id)\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="a776cd49fdfb40cea04368cb336ff85ebcb92c0f",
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
                migrations.CreateModel(
                    name="Veto",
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
                            "school",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="vetoes",
                                to="portal.school",
                                verbose_name="school",
                            ),
                        ),
                        (
                            "placement",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="vetoes",
                                to="portal.placement",
                                verbose_name="placement",
                            ),
                        ),
                        (
                            "reason",
                            models.CharField(
                                help_text="Only staff see this.",
                                max_length=200,
                                verbose_name="reason",
                            ),
                        ),
                    ],
                    options={
                        "verbose_name": "veto",
                        "verbose_name_plural": "vetoes",
                        "ordering": ("-id",),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("placement", "school"),
                                name="veto_once",
                                violation_error_message="The school has already vetoed this placement.",
                            ),
                            models.CheckConstraint(
                                condition=models.Q(("reason", ""), _negated=True),
                                name="veto_reason_given",
                                violation_error_message="A veto needs a reason.",
                            ),
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="take_sales_lock",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                                    hash="8e0b78483fc4c74e2544ed5d87d34e26cc052e8f",
                                    level="STATEMENT",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_take_sales_lock_2faff",
                                    table="portal_veto",
                                    when="BEFORE",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="note_recheck",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="\n            INSERT INTO portal_recheck (placement_id)\n            SELECT DISTINCT id FROM unnest(ARRAY[NEW.placement_id, OLD.placement_id]) id WHERE id IS NOT NULL;\n            RETURN NULL;\n        ",
                                    hash="03d94d843c7c7019404daec8cc3e69ffb95277cd",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_note_recheck_3c7c3",
                                    table="portal_veto",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="bookings_match_targets",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    constraint="CONSTRAINT",
                                    declare="DECLARE subject text;",
                                    func="\n                FOR subject IN \n            SELECT code FROM (\n        SELECT * FROM (\n    SELECT placement.id AS placement_id, placement.code, placement.status,\n           school.id AS school_id, school.signage_id, school.closed_on,\n           booking.id AS booking_id, booking.signage_id AS booked_signage_id,\n           CASE WHEN placement.status IN ('cancelled', 'ended') THEN placement.status\n                WHEN NOT pair.targeted THEN 'not_targeted'\n                WHEN COALESCE(school.closed_on <= '-infinity'::date, school.listed_as_closed)\n                    THEN 'school_closed'\n                WHEN EXISTS (\n                    SELECT FROM portal_veto veto\n                    WHERE veto.placement_id = placement.id AND veto.school_id = school.id\n                ) THEN 'vetoed'\n                WHEN EXISTS (\n                    SELECT FROM portal_categoryban ban\n                    WHERE ban.school_id = school.id AND ban.category_id = (\n                        SELECT advertiser.category_id FROM portal_contract contract\n                        JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id\n                        WHERE contract.id = placement.contract_id\n                    )\n                ) THEN 'category_banned'\n           END AS left_out_because\n    FROM (\n        SELECT placement_id, school_id, bool_or(targeted) AS targeted\n        FROM (\n            SELECT id AS placement_id, primary_school_id AS school_id, true AS targeted\n            FROM portal_placement WHERE status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT looped.id, member.school_id, true\n            FROM portal_placement looped JOIN portal_loopschool member USING (loop_id)\n            WHERE looped.status IN ('held', 'confirmed')\n            UNION ALL\n            SELECT placement_id, school_id, false\n            FROM portal_booking WHERE withdrawn_on IS NULL\n        ) candidate\n        WHERE placement_id = ANY (ARRAY[NEW.placement_id, OLD.placement_id])\n        GROUP BY placement_id, school_id\n    ) pair\n    CROSS JOIN LATERAL (\n        SELECT * FROM portal_placement WHERE id = pair.placement_id OFFSET 0\n    ) placement\n    CROSS JOIN LATERAL (SELECT * FROM portal_school WHERE id = pair.school_id OFFSET 0) school\n    LEFT JOIN LATERAL (\n        SELECT * FROM portal_booking\n        WHERE placement_id = pair.placement_id AND school_id = pair.school_id\n        AND withdrawn_on IS NULL OFFSET 0\n    ) booking ON true\n    OFFSET 0\n) compared\n        WHERE CASE\n            WHEN booking_id IS NULL THEN left_out_because IS NULL\n            ELSE left_out_because IS NOT NULL OR booked_signage_id IS DISTINCT FROM signage_id\n        END\n    ) mismatch\n            WHERE status IN ('held', 'confirmed') AND (booking_id IS NOT NULL OR closed_on IS NULL)\n         LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'bookings_match_targets', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule bookings_match_targets is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                                    hash="9ae2c76a63482440c6754aebba1fbaeaf4004881",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_bookings_match_targets_7682f",
                                    table="portal_veto",
                                    timing="DEFERRABLE INITIALLY DEFERRED",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_vetoevent" ("created_at", "created_by_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "placement_id", "reason", "school_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."id", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."placement_id", NEW."reason", NEW."school_id"); RETURN NULL;',
                                    hash="94914463d8791755f279b74d76fc6e3d09edd8e9",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_2057e",
                                    table="portal_veto",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "portal_vetoevent" ("created_at", "created_by_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "placement_id", "reason", "school_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."id", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."placement_id", NEW."reason", NEW."school_id"); RETURN NULL;',
                                    hash="820238b5a8aff08dbe12b1dc533a2acc291459fa",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_e58eb",
                                    table="portal_veto",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_vetoevent" ("created_at", "created_by_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "placement_id", "reason", "school_id") VALUES (OLD."created_at", OLD."created_by_id", OLD."id", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."placement_id", OLD."reason", OLD."school_id"); RETURN NULL;',
                                    hash="8571a99dea4951f559c102fd00b4ab7417c0144e",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_3b9fc",
                                    table="portal_veto",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="Swap",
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
                            "placement",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.CASCADE,
                                related_name="swaps",
                                to="portal.placement",
                                verbose_name="placement",
                            ),
                        ),
                        (
                            "creative",
                            models.ForeignKey(
                                on_delete=django.db.models.deletion.PROTECT,
                                related_name="swaps",
                                to="portal.creative",
                                verbose_name="creative",
                            ),
                        ),
                        ("due_on", models.DateField(verbose_name="shown from")),
                    ],
                    options={
                        "verbose_name": "planned swap",
                        "verbose_name_plural": "planned swaps",
                        "ordering": ("due_on",),
                        "default_permissions": (),
                        "constraints": [
                            models.UniqueConstraint(
                                fields=("placement", "due_on"),
                                name="swap_one_per_day",
                                violation_error_message="The placement already has a swap planned for this day.",
                            )
                        ],
                        "triggers": [
                            pgtrigger.compiler.Trigger(
                                name="take_sales_lock",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func="PERFORM pg_advisory_xact_lock(461262908009); RETURN NULL;",
                                    hash="8243ea52a79e4ae7e547241aa93a8c2090d8a052",
                                    level="STATEMENT",
                                    operation="INSERT OR UPDATE OR DELETE",
                                    pgid="pgtrigger_take_sales_lock_bd30a",
                                    table="portal_swap",
                                    when="BEFORE",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="insert_insert",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_swapevent" ("created_at", "created_by_id", "creative_id", "due_on", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "placement_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."creative_id", NEW."due_on", NEW."id", _pgh_attach_context(), NOW(), \'insert\', NEW."id", NEW."placement_id"); RETURN NULL;',
                                    hash="0bf06af362cf78847564d4957876145864d89983",
                                    operation="INSERT",
                                    pgid="pgtrigger_insert_insert_7499f",
                                    table="portal_swap",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="update_update",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                                    func='INSERT INTO "portal_swapevent" ("created_at", "created_by_id", "creative_id", "due_on", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "placement_id") VALUES (NEW."created_at", NEW."created_by_id", NEW."creative_id", NEW."due_on", NEW."id", _pgh_attach_context(), NOW(), \'update\', NEW."id", NEW."placement_id"); RETURN NULL;',
                                    hash="2c37d38956e19fb236f168616e4952c66cfc267c",
                                    operation="UPDATE",
                                    pgid="pgtrigger_update_update_c2be7",
                                    table="portal_swap",
                                    when="AFTER",
                                ),
                            ),
                            pgtrigger.compiler.Trigger(
                                name="delete_delete",
                                sql=pgtrigger.compiler.UpsertTriggerSql(
                                    func='INSERT INTO "portal_swapevent" ("created_at", "created_by_id", "creative_id", "due_on", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id", "placement_id") VALUES (OLD."created_at", OLD."created_by_id", OLD."creative_id", OLD."due_on", OLD."id", _pgh_attach_context(), NOW(), \'delete\', OLD."id", OLD."placement_id"); RETURN NULL;',
                                    hash="0c08b54ce4f747e38a95a95042dd11451cc13fa8",
                                    operation="DELETE",
                                    pgid="pgtrigger_delete_delete_bba3b",
                                    table="portal_swap",
                                    when="AFTER",
                                ),
                            ),
                        ],
                    },
                ),
                migrations.CreateModel(
                    name="VetoEvent",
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
                                to="portal.veto",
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
                        (
                            "placement",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="portal.placement",
                                verbose_name="placement",
                            ),
                        ),
                        (
                            "reason",
                            models.CharField(
                                help_text="Only staff see this.",
                                max_length=200,
                                verbose_name="reason",
                            ),
                        ),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
                    },
                ),
                migrations.CreateModel(
                    name="SwapEvent",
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
                                to="portal.swap",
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
                            "placement",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="portal.placement",
                                verbose_name="placement",
                            ),
                        ),
                        (
                            "creative",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="+",
                                related_query_name="+",
                                to="portal.creative",
                                verbose_name="creative",
                            ),
                        ),
                        ("due_on", models.DateField(verbose_name="shown from")),
                    ],
                    options={
                        "abstract": False,
                        "default_permissions": (),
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
                pgtrigger.migrations.AddTrigger(
                    model_name="trackedgroup",
                    trigger=pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_trackedgroupevent" ("id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."id", NEW."name", _pgh_attach_context(), NOW(), \'insert\', NEW."id"); RETURN NULL;',
                            hash="7d9f1cf4809091566356c37e14556e178e62052b",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_771c9",
                            table="auth_group",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="trackedgroup",
                    trigger=pgtrigger.compiler.Trigger(
                        name="update_update",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            condition="WHEN (OLD.* IS DISTINCT FROM NEW.*)",
                            func='INSERT INTO "portal_trackedgroupevent" ("id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (NEW."id", NEW."name", _pgh_attach_context(), NOW(), \'update\', NEW."id"); RETURN NULL;',
                            hash="c672fc22b96c60baffced537b2ddcd1a24a43376",
                            operation="UPDATE",
                            pgid="pgtrigger_update_update_5f4d0",
                            table="auth_group",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="trackedgroup",
                    trigger=pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_trackedgroupevent" ("id", "name", "pgh_context_id", "pgh_created_at", "pgh_label", "pgh_obj_id") VALUES (OLD."id", OLD."name", _pgh_attach_context(), NOW(), \'delete\', OLD."id"); RETURN NULL;',
                            hash="d4f9fd3da7a1026aaf57a4bcc1c5051fa129c924",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_16331",
                            table="auth_group",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="grouppermission",
                    trigger=pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_grouppermissionevent" ("group_id", "id", "permission_id", "pgh_context_id", "pgh_created_at", "pgh_label") VALUES (NEW."group_id", NEW."id", NEW."permission_id", _pgh_attach_context(), NOW(), \'insert\'); RETURN NULL;',
                            hash="1c2dbb8202e39c2739535c3f47620ef8de451bf2",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_611e7",
                            table="auth_group_permissions",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="grouppermission",
                    trigger=pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_grouppermissionevent" ("group_id", "id", "permission_id", "pgh_context_id", "pgh_created_at", "pgh_label") VALUES (OLD."group_id", OLD."id", OLD."permission_id", _pgh_attach_context(), NOW(), \'delete\'); RETURN NULL;',
                            hash="15b27d26f1e3f2885206954ee5b83dae497ff493",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_366bd",
                            table="auth_group_permissions",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="membership",
                    trigger=pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_membershipevent" ("group_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "user_id") VALUES (NEW."group_id", NEW."id", _pgh_attach_context(), NOW(), \'insert\', NEW."user_id"); RETURN NULL;',
                            hash="7821283ee6b08d6a7c3116fe662ab3714f88cf3d",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_49698",
                            table="portal_user_groups",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="membership",
                    trigger=pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_membershipevent" ("group_id", "id", "pgh_context_id", "pgh_created_at", "pgh_label", "user_id") VALUES (OLD."group_id", OLD."id", _pgh_attach_context(), NOW(), \'delete\', OLD."user_id"); RETURN NULL;',
                            hash="c64e091ec25a38eb3b02e08882928b39309277ba",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_15c5f",
                            table="portal_user_groups",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="userpermission",
                    trigger=pgtrigger.compiler.Trigger(
                        name="insert_insert",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_userpermissionevent" ("id", "permission_id", "pgh_context_id", "pgh_created_at", "pgh_label", "user_id") VALUES (NEW."id", NEW."permission_id", _pgh_attach_context(), NOW(), \'insert\', NEW."user_id"); RETURN NULL;',
                            hash="a309bef0d1d64b5634635c6a11213e7f3745cdd8",
                            operation="INSERT",
                            pgid="pgtrigger_insert_insert_5ec7a",
                            table="portal_user_user_permissions",
                            when="AFTER",
                        ),
                    ),
                ),
                pgtrigger.migrations.AddTrigger(
                    model_name="userpermission",
                    trigger=pgtrigger.compiler.Trigger(
                        name="delete_delete",
                        sql=pgtrigger.compiler.UpsertTriggerSql(
                            func='INSERT INTO "portal_userpermissionevent" ("id", "permission_id", "pgh_context_id", "pgh_created_at", "pgh_label", "user_id") VALUES (OLD."id", OLD."permission_id", _pgh_attach_context(), NOW(), \'delete\', OLD."user_id"); RETURN NULL;',
                            hash="25340dd00ee48684fd04c289484f391720f05634",
                            operation="DELETE",
                            pgid="pgtrigger_delete_delete_10892",
                            table="portal_user_user_permissions",
                            when="AFTER",
                        ),
                    ),
                ),
            ],
        ),
    ]
