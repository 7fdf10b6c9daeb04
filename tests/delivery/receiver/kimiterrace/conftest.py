import pytest

from tests.helpers.from_portal import their_portal, their_schools  # noqa: F401
from tests.helpers.stand_in_portal import Placement


@pytest.fixture
def placement(their_schools):  # noqa: F811
    return Placement(list(their_schools), {"title": "見本の広告"})
