import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("portal", "0011_search_indexes"),
    ]

    operations = [
        pgtrigger.migrations.AddTrigger(
            model_name="booking",
            trigger=pgtrigger.compiler.Trigger(
                name="placement_fits_one_request",
                sql=pgtrigger.compiler.UpsertTriggerSql(
                    declare="DECLARE subject text;",
                    func="\n                FOR subject IN \n                    SELECT (SELECT code FROM portal_placement WHERE id = placement_id)\n                    FROM (SELECT DISTINCT placement_id FROM new_rows) grown\n                    WHERE current_setting('keiji.signage_protocol', true) = 'kimiterrace' AND (\n                        SELECT count(*) FROM portal_booking\n                        WHERE placement_id = grown.placement_id AND withdrawn_on IS NULL\n                    ) > 200\n                 LOOP\n                    RAISE EXCEPTION USING\n                        ERRCODE = '23514', CONSTRAINT = 'placement_fits_one_request', TABLE = TG_TABLE_NAME,\n                        MESSAGE = 'rule placement_fits_one_request is broken', HINT = subject;\n                END LOOP;\n                RETURN COALESCE(NEW, OLD);\n            ",
                    hash="24990120ddc8a36febf9a37adb4011d3a0a72488",
                    level="STATEMENT",
                    operation="INSERT",
                    pgid="pgtrigger_placement_fits_one_request_bcc55",
                    referencing="REFERENCING NEW TABLE AS new_rows ",
                    table="portal_booking",
                    when="AFTER",
                ),
            ),
        ),
    ]
