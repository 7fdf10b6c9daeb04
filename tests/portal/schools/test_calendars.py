"""Which days have school, and how staff say so."""

from datetime import date

import pytest
from django.db import IntegrityError

from portal.models import Calendar, ClosedPeriod, School
from portal.schools.days import open_days, timetables
from tests.helpers.factories import SchoolFactory
from tests.helpers.pages import messages_of, run_action, submit, url_of

pytestmark = pytest.mark.django_db

SUMMER = {"name": "夏休み", "starts_on": "2026/7/21", "ends_on": "2026/8/31"}


@pytest.fixture
def standard():
    return Calendar.objects.get_or_create(is_standard=True, defaults={"name": "標準"})[0]


def days(school, first, last):
    span = {"starts_on": date.fromisoformat(first), "ends_on": date.fromisoformat(last)}
    return [day.day for day in open_days(School.objects.get(pk=school.pk), **span)]


def test_the_standard_is_weekdays_without_public_holidays_and_the_new_year():
    school = SchoolFactory()
    assert days(school, "2026-04-27", "2026-05-10") == [27, 28, 30, 1, 7, 8]
    assert days(school, "2026-09-18", "2026-09-24") == [18, 24]
    assert days(school, "2025-12-26", "2026-01-05") == [26, 5]


def test_a_schools_own_exceptions_win_over_its_calendar_and_extra_days_over_breaks(standard):
    own, other = SchoolFactory.create_batch(2)
    standard.breaks.create(name="夏休み", starts_on="2026-08-01", ends_on="2026-08-31")
    standard.extra_days.create(day="2026-08-20")
    standard.extra_days.create(day="2026-08-21")
    own.closed_periods.create(starts_on="2026-08-21", ends_on="2026-09-01")
    own.extra_days.create(day="2026-08-29")

    assert days(other, "2026-08-01", "2026-09-02") == [20, 21, 1, 2]
    assert days(own, "2026-08-01", "2026-09-02") == [20, 29, 2]


def test_another_calendar_shares_nothing_with_the_standard(standard, role_client):
    standard.breaks.create(name="休み", starts_on="2026-05-07", ends_on="2026-05-08")
    six_days = Calendar.objects.create(name="土曜あり", saturday=True, keeps_public_holidays=False)
    school, client = SchoolFactory(), role_client("sales")

    run_action(client, "set_calendar", [school], calendar=six_days.pk)
    assert days(school, "2026-05-02", "2026-05-08") == [2, 4, 5, 6, 7, 8]
    run_action(client, "set_calendar", [school], calendar=standard.pk)
    assert days(school, "2026-05-02", "2026-05-08") == []


def test_many_schools_get_a_break_in_one_step_and_a_wrong_one_is_corrected(role_client):
    schools, client = SchoolFactory.create_batch(3), role_client("operations")
    assert (
        "cannot be before"
        in run_action(client, "add_break", schools, **SUMMER | {"ends_on": "2025/8/31"}).text
    )
    wrong_year = SUMMER | {"ends_on": "2027/8/31"}
    assert "check the year" in run_action(client, "add_break", schools, **wrong_year).text
    run_action(client, "add_break", schools[:2], **SUMMER | {"ends_on": "2026/8/13"})

    done, again = (messages_of(run_action(client, "add_break", schools, **SUMMER))[0] for _ in "12")

    assert (done, again) == ("Done: 3. Skipped: 0.", "Done: 0. Skipped: 3.")
    assert list(ClosedPeriod.objects.values_list("ends_on", flat=True)) == [date(2026, 8, 31)] * 3


def test_a_calendars_page_shows_its_year(standard, role_client):
    client = role_client("sales")
    submit(
        client, url_of(standard), **{f"breaks-0-{name}": value for name, value in SUMMER.items()}
    )

    page = client.get(url_of(standard), {"year": "2026"})

    counts = [month["school_days"] for month in page.context["year"]["months"]]
    assert counts == [21, 18, 22, 13, 0, 19, 21, 19, 20, 19, 18, 22]
    assert 'title="夏休み"' in page.text
    assert client.get(url_of(standard), {"year": "99999"}).status_code == 200


def test_the_standard_calendar_cannot_be_deleted(standard, admin_client):
    assert admin_client.get(url_of(standard, "delete")).status_code == 403
    with pytest.raises(IntegrityError, match="standard_calendar_kept"):
        standard.delete()


def test_many_schools_take_no_more_queries_than_one(standard, django_assert_num_queries):
    schools = SchoolFactory.create_batch(5)
    with django_assert_num_queries(5):
        assert all(each.is_open(date(2026, 4, 1)) for each in timetables(schools).values())
