import pytest

from tests.helpers.screens import NOON, add_screen
from tests.helpers.wire import KEY, deliver, make_item, register


@pytest.fixture(autouse=True)
def _partner_key(settings):
    settings.PARTNER_API_KEYS = [KEY]


@pytest.fixture
def schools(db):
    return register(3)


@pytest.fixture
def screen(schools, time_machine):
    """At the first school, which has one ad, at noon on 10 April 2027."""
    time_machine.move_to(NOON.timestamp(), tick=False)
    deliver(make_item(schools[:1]))
    return add_screen(schools[0])
