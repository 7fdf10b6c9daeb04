"""One cause gives one finding, on a twentieth of the usual company: 6 schools and 10 ads."""

from datetime import date, timedelta

import pytest
from django.utils import timezone

from benchmarks.company import build
from billing.invoicing.run import issue_month
from billing.models import CreditNote, CreditProposal, DarkDay, MissedDay
from delivery.models import Finding, Run
from delivery.receiver.models import Ad, PlayCount, Screen, UnplayableFile
from delivery.reconciliation.base import describe
from delivery.reconciliation.resolving import accept
from delivery.reconciliation.runs import reconcile
from delivery.schools.screens import silent_screens
from portal.models import Break, ClosedPeriod, OpenDay, Restore
from tests.helpers.april import APRIL, april, noon, open_kinds
from tests.helpers.factories import UserFactory
from tests.helpers.pages import messages_of, run_action, url_of


@pytest.fixture
def company(transactional_db, time_machine):
    time_machine.move_to(noon(date(2026, 3, 20)))
    return build(year=2026, times=0.05)


@pytest.fixture
def look_on(time_machine):
    def look(day):
        time_machine.move_to(noon(day))
        assert reconcile("plays").error == ""
        return open_kinds()

    return look


def dark(schools, days):
    return {(school.pk, day) for school in schools for day in days}


def waiting():
    return CreditProposal.objects.filter(status="proposed")


def answer(client, label, days=None):
    """One click, on the finding's own page."""
    page = client.get(url_of(Finding.objects.open().get()))
    [(url, rows)] = [(url, rows) for url, text, rows in page.context["answers"] if text == label]
    sent = {"_confirmed_rows": rows, "days": days or page.context["dark_days"]}
    return lambda: messages_of(client.post(url, sent, follow=True))


def test_april_golden_week_and_summer_give_no_finding_and_no_credit(company, look_on):
    played_to = date(2026, 3, 31)
    for day in (date(2026, 5, 1), date(2026, 5, 7), date(2026, 8, 20), date(2026, 9, 1)):
        company.play(played_to, played_to := date.fromordinal(day.toordinal() - 1))
        assert look_on(day) == []
    assert not CreditProposal.objects.exists()
    assert not PlayCount.objects.filter(day__month=8).exists()


def test_a_school_dark_for_three_days_is_one_finding_with_credits_for_those_days(
    company, look_on, role_client
):
    school, days = company.schools[1], [april(28), april(30), date(2026, 5, 1)]
    company.play(APRIL, date(2026, 5, 6), dark=dark([school], days))

    assert look_on(date(2026, 5, 7)) == ["dark_school"]
    assert describe(Finding.objects.get()) == (
        f"{school.name} played nothing on 4/28 (Tue), 4/30 (Thu), 5/1 (Fri). Ads affected: 10."
    )
    assert set(MissedDay.objects.values_list("school", "day")) == dark([school], days)
    assert MissedDay.objects.count() == 30

    company.play(date(2026, 5, 7), date(2026, 5, 7))
    issue_month(date(2026, 5, 1), by=None, today=timezone.localdate())
    page = run_action(role_client("accounting"), "approve", list(waiting()))
    assert "Done: 20. Skipped: 0." in messages_of(page)
    assert len(messages_of(page)) == 2
    assert CreditNote.objects.count() == 20
    assert look_on(date(2026, 5, 8)) == []


def test_a_dark_school_can_have_had_no_school(company, look_on, role_client):
    company.play(APRIL, april(30), dark=dark(company.schools[:1], [april(10), april(13)]))
    look_on(date(2026, 5, 1))
    answer(role_client("sales"), "There was no school")()
    assert (open_kinds(), waiting().count(), ClosedPeriod.objects.count()) == ([], 0, 2)


def test_most_schools_dark_asks_once_and_one_click_says_holiday(company, look_on, role_client):
    company.play(APRIL, april(14), dark=dark(company.schools[:5], [april(13), april(14)]))
    assert look_on(april(15)) == ["most_schools_dark"]
    assert describe(Finding.objects.get()).endswith("4/13 (Mon), 4/14 (Tue). Was it a holiday?")
    assert not CreditProposal.objects.exists()

    click = answer(role_client("accounting"), "There was no school")

    assert "Done: 1. Skipped: 0." in click()
    assert "It is closed" in click()[1]
    assert open_kinds() == []
    assert set(ClosedPeriod.objects.values_list("school", "starts_on", "ends_on")) == {
        (school.pk, april(13), april(14)) for school in company.schools[:5]
    }
    assert not CreditProposal.objects.exists()
    ClosedPeriod.objects.all().delete()
    assert look_on(april(15)) == ["most_schools_dark"]


def test_an_outage_earns_its_credits_however_late_the_answer(company, look_on, role_client):
    company.play(APRIL, date(2026, 7, 2), dark=dark(company.schools, [april(13)]))
    for day in (april(14), date(2026, 7, 1), date(2026, 7, 2)):
        assert look_on(day) == ["most_schools_dark"]

    answer(role_client("operations"), "There was school: propose credits")()

    assert look_on(date(2026, 7, 3)) == []
    assert set(waiting().values_list("missed", "booked", "yen")) == {(6, 126, 1984), (6, 126, 2175)}
    assert waiting().count() == 10


def test_a_summer_that_nobody_entered_is_one_finding(company, look_on):
    company.play(APRIL, date(2026, 8, 31), dark=dark(company.schools, [date(2026, 7, 1)]))
    Break.objects.all().delete()
    assert look_on(date(2026, 8, 25)) == ["most_schools_dark"] * 2
    assert sorted(Finding.objects.values_list("key", flat=True)) == ["2026-07-01", "2026-07-21"]


def test_an_answer_to_days_that_have_since_grown_is_refused(company, look_on, role_client):
    company.play(APRIL, april(12))
    look_on(april(14))
    click = answer(role_client("sales"), "There was no school")
    look_on(april(15))
    assert "Look at it again" in click()[1]
    assert not ClosedPeriod.objects.exists()


def test_an_ad_missing_at_every_school_is_one_finding_and_so_is_its_bad_file(company, look_on):
    placement = company.placements[0]
    company.play(APRIL, april(15))
    PlayCount.objects.filter(placement=placement.pk, day__in=[april(13), april(14)]).delete()
    assert look_on(april(15)) == ["not_played"]

    url = Ad.objects.filter(portal_placement=placement.pk)[0].asset_fetch_url
    for screen in Screen.objects.all():
        UnplayableFile.objects.create(screen=screen, placement_id=placement.pk, url=url, detail="x")
    assert look_on(april(16)) == ["will_not_play"]
    assert waiting().get().missed == 12


def test_one_of_two_screens_silent_is_a_finding_but_no_credit(company, look_on):
    company.play(APRIL, april(14))
    Screen.objects.filter(pk=Screen.objects.first().pk).update(last_seen_at=noon(april(10)))
    assert look_on(april(13)) == []
    assert look_on(april(15)) == ["silent_screen"]
    assert not CreditProposal.objects.exists()


def test_an_accepted_finding_reopens_for_a_new_day_and_not_for_one_fewer(company, look_on):
    school = company.schools[0]
    company.play(APRIL, april(14), dark=dark([school], [april(8), april(9)]))
    look_on(april(15))
    accept(Finding.objects.all(), by=UserFactory(), reason="見本")
    company.play(april(8), april(14), dark=dark([school], [april(9)]))
    assert look_on(april(15)) == []
    company.play(april(15), april(16), dark=dark([school], [april(15)]))
    assert look_on(april(17)) == ["dark_school"]


def test_an_old_proposal_reads_only_its_own_contract(company, look_on, partner):
    placement = company.placements[0]
    company.play(APRIL, date(2026, 7, 2))
    PlayCount.objects.filter(placement=placement.pk, day=april(13)).delete()
    look_on(april(14))
    look_on(date(2026, 7, 1))
    asked, receiver = [], partner.other
    partner.other = lambda *request: asked.append(str(request)) or receiver(*request)

    assert look_on(date(2026, 7, 2)) == ["not_played"]

    [of_april] = [each for each in asked if "first_day=2026-04-01" in each]
    assert (of_april.count("placement_id"), str(placement.pk) in of_april) == (1, True)
    assert not [each for each in asked if "first_day=2026-05-01" in each]
    assert waiting().count() == 1


def test_the_holiday_question_cannot_be_accepted_away(company, look_on):
    company.play(APRIL, april(14), dark=dark(company.schools, [april(13)]))
    look_on(april(15))
    [(_finding, why)] = accept(Finding.objects.all(), by=UserFactory(), reason="Known").skipped
    assert "whether there was school" in why


def test_deleting_a_break_in_an_old_month_brings_its_credits_back(company, look_on):
    school = company.schools[0]
    company.play(APRIL, date(2026, 6, 3), dark=dark([school], [april(28)]))
    ClosedPeriod.objects.create(school=school, starts_on=april(28), ends_on=april(28))
    assert look_on(date(2026, 5, 1)) == look_on(date(2026, 6, 2)) == []
    ClosedPeriod.objects.all().delete()
    assert (look_on(date(2026, 6, 4)), waiting().count()) == (["dark_school"], 10)


def test_no_school_says_how_to_undo_exactly_what_it_did(company, look_on, role_client):
    school = company.schools[0]
    ClosedPeriod.objects.create(school=school, name="No school", starts_on=APRIL, ends_on=APRIL)
    OpenDay.objects.create(school=school, name="Sports day", day=april(11))
    company.play(APRIL, april(14), dark=dark([school], [april(11)]))
    look_on(april(15))
    sales = role_client("sales")
    said = answer(sales, "There was no school")()[-1]
    new = ClosedPeriod.objects.get(starts_on=april(11))
    assert "Sports day 2026-04-11" in said
    listed = sales.get(f"/admin/portal/closedperiod/?id__gte={new.pk}&id__lte={new.pk}")
    assert f"id__gte={new.pk}" in said
    assert list(listed.context["cl"].result_list) == [new]


def test_the_first_run_after_an_upgrade_groups_the_old_months_too(company, look_on):
    company.play(APRIL, date(2026, 6, 1), dark=dark(company.schools[:1], [april(13)]))
    look_on(date(2026, 5, 1))
    look_on(date(2026, 6, 1))
    DarkDay.objects.all().delete()
    Run.objects.update(figures={"measured": True})
    assert look_on(date(2026, 6, 2)) == ["dark_school"]


def test_only_the_ticked_days_had_no_school(company, look_on, role_client):
    company.play(APRIL, april(14), dark=dark(company.schools[:1], [april(10), april(13)]))
    look_on(april(15))
    answer(role_client("sales"), "There was no school", [april(10)])()
    assert open_kinds() == ["dark_school"]
    assert set(MissedDay.objects.values_list("day", flat=True)) == {april(13)}


def test_days_whose_counts_a_restore_lost_are_neither_dark_nor_silent(company, look_on):
    company.play(APRIL, april(14), dark=dark(company.schools[:1], [april(14)]))
    Screen.objects.update(last_seen_at=noon(april(14)) + timedelta(hours=3))
    evening = timedelta(hours=8)
    Restore.objects.create(
        backup_made_at=noon(april(14)) + evening, made_at=noon(april(16)) + evening
    )
    assert look_on(april(17)) == ["dark_school"]
    assert set(MissedDay.objects.values_list("day", flat=True)) == {april(14)}
    assert silent_screens(now=noon(april(17)) - timedelta(hours=2)) == []
    assert len(silent_screens(now=noon(april(17)) + evening)) == 12
