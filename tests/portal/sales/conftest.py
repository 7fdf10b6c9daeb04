from datetime import datetime
from zoneinfo import ZoneInfo

import pytest


@pytest.fixture(autouse=True)
def in_mid_june(db, time_machine):
    time_machine.move_to(datetime(2026, 6, 15, 12, tzinfo=ZoneInfo("Asia/Tokyo")))
