from django.db import migrations

# Only where one original fits. Nothing that is booked or sent changes, so no trigger need run.
LINK = """
    ALTER TABLE portal_placement DISABLE TRIGGER USER;
    UPDATE portal_placement SET renews_id = pair.original_id FROM (
        SELECT copy.id, (array_agg(original.id))[1] AS original_id
        FROM portal_placement copy
        JOIN portal_contract renewal ON renewal.id = copy.contract_id
        JOIN portal_placement original ON original.contract_id = renewal.renews_id
            AND original.primary_school_id = copy.primary_school_id
            AND original.loop_id IS NOT DISTINCT FROM copy.loop_id
            AND original.status <> 'cancelled'
        GROUP BY copy.id HAVING count(*) = 1
    ) pair WHERE portal_placement.id = pair.id;
    SET CONSTRAINTS ALL IMMEDIATE;
    ALTER TABLE portal_placement ENABLE TRIGGER USER;
"""


class Migration(migrations.Migration):
    dependencies = [("portal", "0007_sell_on_one_page")]

    operations = [migrations.RunSQL(LINK, migrations.RunSQL.noop)]
