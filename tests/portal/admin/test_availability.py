from datetime import date

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from tests.helpers.factories import (
    LoopFactory,
    PlacementFactory,
    SchoolFactory,
    UserFactory,
    placement_on_loop,
)

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def mid_april():
    with time_machine.travel("2040-04-10 12:00+09:00"):
        yield


def grid(client, **query):
    return client.get(reverse("admin:portal_loop_availability"), query)


def free(page, rows, record):
    return [cell.room and cell.room.free for cell in dict(page.context[rows])[record][:4]]


def test_a_month_shows_its_fullest_day_and_a_loop_its_tightest_open_school(admin_client):
    busy = SchoolFactory(rotation_seconds=60)
    closing = SchoolFactory(rotation_seconds=35, closed_on=date(2040, 7, 1))
    loop = LoopFactory(
        schools=[busy, closing, SchoolFactory(signage_id=None, rotation_seconds=None)]
    )
    for seconds, first, last, more in [
        (60, "2040-04-01", "2040-04-09", {}),
        (30, "2040-05-01", "2040-05-15", {}),
        (20, "2040-05-16", "2040-06-01", {}),
        (5, "2040-05-15", None, {"status": "held", "held_until": "2040-04-10"}),
        (7, "2040-05-01", None, {"status": "held", "held_until": "2040-04-09"}),
    ]:
        PlacementFactory(
            primary_school=busy, seconds=seconds, starts_on=first, ends_on=last, **more
        )

    page = grid(admin_client)

    assert free(page, "school_rows", busy) == [60, 25, 35, 55]
    assert free(page, "school_rows", closing) == [35, 35, 35, None]
    assert free(page, "loop_rows", loop) == [35, 25, 35, 55]
    assert "starts_on=2040-04-10&amp;ends_on=2040-04-30" in page.text


def test_the_grid_leaves_out_the_ministrys_schools_and_can_be_searched(admin_client):
    north, south = SchoolFactory(name="北高校"), SchoolFactory(name="南高校")
    SchoolFactory(name="北中学校", signage_id=None)

    assert list(grid(admin_client).context["schools"]) == [north, south]
    assert list(grid(admin_client, q="北").context["schools"]) == [north]


@pytest.mark.parametrize(
    ("start", "first"),
    [
        ("2041-04", date(2041, 4, 1)),
        ("２０４１年４月", date(2041, 4, 1)),
        ("2001-01", date(2040, 4, 1)),
        ("9999-12", date(2099, 1, 1)),
    ],
)
def test_the_grid_shows_only_months_that_can_be_sold(admin_client, start, first):
    assert grid(admin_client, start=start).context["months"][0] == first


def test_a_month_that_cannot_be_read_is_named(admin_client):
    assert "Give the month as year and month" in grid(admin_client, start="soon", q="\0").text


def test_only_those_who_may_book_get_links(client, role_client):
    SchoolFactory()
    client.force_login(UserFactory(permissions=["portal.view_school"]))

    assert grid(client).status_code == 403
    assert "primary_school=" in grid(role_client("sales")).text
    assert "primary_school=" not in grid(role_client("review")).text


def test_the_grid_takes_a_fixed_number_of_queries(admin_client):
    counts = []
    for _ in range(2):
        placement_on_loop()
        with CaptureQueriesContext(connection) as queries:
            grid(admin_client)
        counts.append(len(queries))

    assert counts[0] == counts[1]
