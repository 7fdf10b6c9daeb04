import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("delivery", "0001_initial"),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name="publication",
            name="enqueue_revision",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="publishedadvertiser",
            name="publish_updates",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="publishedbooking",
            name="publish_inserts",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="publishedbooking",
            name="publish_updates",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="publishedcontract",
            name="publish_updates",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="publishedcreative",
            name="publish_updates",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="publishedplacement",
            name="publish_inserts",
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name="publishedplacement",
            name="publish_updates",
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="publication",
            trigger=pgtrigger.compiler.Trigger(
                name="enqueue_revision",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n        INSERT INTO delivery_outboxitem AS item (kind, key, revision, priority)\n        VALUES ('ad', NEW.placement_id, NEW.revision, (NOT NEW.urgent)::int)\n        ON CONFLICT ON CONSTRAINT outbox_item_once\n        DO UPDATE SET priority = LEAST(item.priority, EXCLUDED.priority);\n        PERFORM pg_notify('keiji_outbox', '');\n        RETURN NULL;\n    ",
                    hash="f390fb0258517fcbfa9d9c56f255eed92a7669c8",
                    operation="INSERT OR UPDATE",
                    pgid="pgtrigger_enqueue_revision_acbc4",
                    table="delivery_publication",
                    when="AFTER",
                ),
            ),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name="publishedadvertiser",
            trigger=pgtrigger.compiler.Trigger(
                name="publish_updates",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT placement.id, changed.status = 'paused' AND was.status <> 'paused', 0 FROM old_rows was JOIN new_rows changed USING (id) \n                    JOIN portal_contract contract ON contract.advertiser_id = changed.id\n                    JOIN portal_placement placement ON placement.contract_id = contract.id\n                \n        WHERE was.version IS DISTINCT FROM changed.version\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed' AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                    hash="0b3b485c4472dac932be5f29f51e4558200e4580",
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
            model_name="publishedbooking",
            trigger=pgtrigger.compiler.Trigger(
                name="publish_inserts",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (SELECT placement_id, false, 0 FROM new_rows) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed' AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                    hash="54721ae7cc314eb5a01e544bc150455f758e232a",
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
                    func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT changed.placement_id, changed.withdrawn_on IS NOT NULL, 0 FROM old_rows was JOIN new_rows changed USING (id) \n        WHERE was.signage_id IS DISTINCT FROM changed.signage_id OR was.withdrawn_on IS DISTINCT FROM changed.withdrawn_on\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed' AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                    hash="8ae5125b6e9c94ae3936688e59c71fcee134911d",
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
            model_name="publishedcontract",
            trigger=pgtrigger.compiler.Trigger(
                name="publish_updates",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT placement.id, false, 0 FROM old_rows was JOIN new_rows changed USING (id) JOIN portal_placement placement ON placement.contract_id = changed.id\n        WHERE was.version IS DISTINCT FROM changed.version\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed' AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                    hash="9c51fcb61b187ef4832ca2db0dd56a6648b248d3",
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
            model_name="publishedcreative",
            trigger=pgtrigger.compiler.Trigger(
                name="publish_updates",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT placement.id, false, 0 FROM old_rows was JOIN new_rows changed USING (id) JOIN portal_placement placement ON placement.creative_id = changed.id\n        WHERE was.status IS DISTINCT FROM changed.status\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed' AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                    hash="9b204779a3e7f64991569774128668a1108a3e0c",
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
            model_name="publishedplacement",
            trigger=pgtrigger.compiler.Trigger(
                name="publish_inserts",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (SELECT id, false, 0 FROM new_rows) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed' AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                    hash="a048a8f10b12b0c48a23e72e5ccb118986e3e15a",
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
                    func="\n    INSERT INTO delivery_publication AS stored\n        (placement_id, revision, on_air, urgent, raised_at, raised_in)\n    SELECT change.placement_id, change.past + 1, state.on_air, change.urgent OR NOT state.on_air,\n           now(), pg_current_xact_id()::text::bigint\n    FROM (\n        SELECT placement_id, bool_or(urgent) AS urgent, max(past) AS past\n        FROM (\n        SELECT id, COALESCE(changed.ends_on < COALESCE(was.ends_on, 'infinity'), false), 0 FROM old_rows was JOIN new_rows changed USING (id) \n        WHERE was.contract_id IS DISTINCT FROM changed.contract_id OR was.creative_id IS DISTINCT FROM changed.creative_id OR was.status IS DISTINCT FROM changed.status OR was.starts_on IS DISTINCT FROM changed.starts_on OR was.ends_on IS DISTINCT FROM changed.ends_on OR was.seconds IS DISTINCT FROM changed.seconds OR was.display_order IS DISTINCT FROM changed.display_order\n    ) listed (placement_id, urgent, past) GROUP BY placement_id\n    ) change\n    CROSS JOIN LATERAL (\n        SELECT count(*) > 0 AS on_air FROM portal_placement placement\n        JOIN portal_contract contract ON contract.id = placement.contract_id\n        JOIN portal_creative creative ON creative.id = placement.creative_id\n        WHERE placement.id = change.placement_id AND placement.status = 'confirmed' AND contract.status = 'active' AND creative.status = 'approved'\n    ) state\n    LEFT JOIN delivery_publication last ON last.placement_id = change.placement_id\n    WHERE state.on_air OR last.on_air\n    ON CONFLICT (placement_id) DO UPDATE SET\n        revision = GREATEST(EXCLUDED.revision, stored.revision + (NOT ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)))::int),\n        urgent = EXCLUDED.urgent OR stored.urgent AND ((stored.raised_in, stored.raised_at) = (EXCLUDED.raised_in, EXCLUDED.raised_at)),\n        on_air = EXCLUDED.on_air, raised_at = EXCLUDED.raised_at, raised_in = EXCLUDED.raised_in\n; RETURN NULL;",
                    hash="5f0faf860382c35a75d05c603e9f9ff1f4e27213",
                    level="STATEMENT",
                    operation="UPDATE",
                    pgid="pgtrigger_publish_updates_dba9b",
                    referencing="REFERENCING OLD TABLE AS old_rows  NEW TABLE AS new_rows ",
                    table="portal_placement",
                    when="AFTER",
                ),
            ),
        ),
    ]
