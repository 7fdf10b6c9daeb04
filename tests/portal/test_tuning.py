import pytest
from django.db import connection

from portal.booking import rebooking
from portal.tuning import MANY_ROWS
from tests.helpers.factories import SchoolFactory, placement_on_loop


@pytest.mark.django_db
def test_the_planner_knows_of_a_large_booking_before_its_rules_are_checked():
    placement = placement_on_loop(SchoolFactory.create_batch(25))
    copies = MANY_ROWS // 25
    with rebooking():
        for number in range(copies):
            placement.pk, placement.code = None, f"copy-{number}"
            placement.save()
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'portal_booking'")
        assert cursor.fetchone() == (25 * (copies + 1),)
