from datetime import date
from types import SimpleNamespace

import pytest

from delivery.schools.asking import ask_schools
from tests.helpers.april import noon
from tests.helpers.delivering import drain
from tests.helpers.factories import ContactFactory, SchoolFactory, placement_on_loop
from tests.helpers.links import link_in

MONDAY = date(2026, 6, 1)


@pytest.fixture
def asked(transactional_db, smtp, time_machine):
    """An ad is on air at two schools. The one that sees ads first has just been mailed its link."""
    time_machine.move_to(noon(MONDAY))
    school, other = SchoolFactory(asks_first=True, rotation_seconds=30), SchoolFactory()
    contact = ContactFactory(school=school)
    placement = placement_on_loop([school, other], contract__ends_on=date(2099, 3, 31))
    ask_schools(today=MONDAY)
    drain()
    [mail] = smtp.messages
    return SimpleNamespace(
        school=school,
        other=other,
        contact=contact,
        placement=placement,
        creative=placement.creative,
        link=link_in(mail),
    )
