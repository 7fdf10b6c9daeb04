from django.db import migrations

# Its name is stored once for all readers, so it carries both languages.
ADD_STANDARD_CALENDAR = """
    INSERT INTO portal_calendar (
        name, is_standard, monday, tuesday, wednesday, thursday, friday, saturday, sunday,
        keeps_public_holidays, keeps_new_year
    )
    VALUES ('標準 / Standard', true, true, true, true, true, true, false, false, true, true)
    ON CONFLICT DO NOTHING
"""
# A placement that starts after a school has closed is not booked there. Left in place, such a
# booking would have the database refuse the placement's next change.
WITHDRAW_BOOKINGS_AFTER_CLOSING = """
    UPDATE portal_booking booking
    SET withdrawn_on = (now() AT TIME ZONE 'Asia/Tokyo')::date, withdrawn_because = 'school_closed'
    FROM portal_placement placement, portal_school school
    WHERE placement.id = booking.placement_id AND school.id = booking.school_id
    AND booking.withdrawn_on IS NULL AND school.closed_on <= placement.starts_on
"""


class Migration(migrations.Migration):
    dependencies = [("portal", "0003_schools_as_partners")]

    operations = [
        migrations.RunSQL(ADD_STANDARD_CALENDAR, migrations.RunSQL.noop),
        migrations.RunSQL(WITHDRAW_BOOKINGS_AFTER_CLOSING, migrations.RunSQL.noop),
    ]
