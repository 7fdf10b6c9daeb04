"""Keiji as the sender, with the stand-in for the kimiterrace platform as its receiver."""

import pytest
from django.utils import timezone

from portal.sales.standing import with_standing
from tests.helpers.delivering import drain, let_time_pass
from tests.helpers.factories import SchoolFactory
from tests.helpers.stand_in_platform import Platform


@pytest.fixture
def platform(settings, transactional_db):
    """It takes a file's address for its content, so that no web server is needed."""
    settings.BASE_URL = "https://127.0.0.1:9"
    with Platform() as server:
        server.fetch = str.encode
        for name, value in server.env.items():
            setattr(settings, name, value)
        yield server


def linked_schools(platform, count=3):
    schools = SchoolFactory.create_batch(count, registered=False)
    for school in schools:
        platform.add_school(school.name, school.code, id=school.signage_id)
    return schools


def ids(*schools):
    return {str(school.signage_id) for school in schools}


def catch_up():
    let_time_pass()
    return drain()


def standings(placement):
    bookings = with_standing(placement.bookings.all(), today=timezone.localdate())
    return set(bookings.values_list("standing", flat=True))
