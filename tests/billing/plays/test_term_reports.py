"""A school's term report, on a twentieth of the usual company."""

from datetime import date, timedelta
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from benchmarks.company import build
from billing.plays.term_reports.figures import last_term, read_term_reports
from delivery.models import OutboxItem
from delivery.receiver.models import PlayCount
from portal.console import paging
from portal.models import Contact
from tests.helpers.april import APRIL, april, noon
from tests.helpers.delivering import drain
from tests.helpers.links import link_in, visitor
from tests.helpers.pages import messages_of, url_of
from tests.helpers.papers import text_of
from tests.helpers.partner import Reply
from tests.helpers.smtp import pdf_of

ALL = "admin:portal_school_term_reports"


@pytest.fixture
def company(transactional_db, time_machine):
    time_machine.move_to(noon(date(2026, 3, 20)))
    company = build(year=2026, times=0.05)
    company.play(APRIL, date(2026, 8, 31), dark={(company.schools[0].pk, april(13))})
    time_machine.move_to(noon(date(2026, 9, 1)))
    return company


@pytest.mark.parametrize(
    ("today", "term"),
    [
        ("2026-07-19", ("2026-01-01", "2026-03-31")),
        ("2026-07-20", ("2026-04-01", "2026-08-31")),
        ("2027-01-10", ("2026-09-01", "2026-12-31")),
    ],
)
def test_the_usual_term_is_the_last_that_was_taught(today, term):
    assert tuple(map(str, last_term(date.fromisoformat(today)))) == term


def test_it_says_what_ran_on_how_many_days_and_how_the_screens_did(company, role_client):
    page = role_client("read_only").get(url_of(company.schools[0], "term_report"))

    report = page.context["report"]
    assert (report.school_days, report.days_without_plays) == (74, [april(13)])
    assert {(ad.days, ad.plays) for ad in report.ads} == {(73, 73 * 2 * 55)}
    assert (len(report.ads), len(report.screens)) == (10, 2)
    assert "4/13 (Mon)" in page.text


def test_one_school_is_read_at_once_to_the_same_figures_as_among_all(company):
    read = partial(read_term_reports, term=last_term(timezone.localdate()), now=timezone.now())
    school = company.schools[1]
    with CaptureQueriesContext(connection) as queries:
        alone = read([school])[school]

    assert alone == read(company.schools)[school]
    assert (len(alone.ads), sum("playcount" in each["sql"] for each in queries)) == (10, 1)


def test_all_schools_are_mailed_in_one_step_and_once(
    company, role_client, smtp, time_machine, monkeypatch
):
    monkeypatch.setattr(paging, "ROWS_PER_PAGE", 2)
    Contact.objects.filter(school=company.schools[5]).update(gets_reports=False)
    client = role_client("sales")
    shown = client.get(reverse(ALL))
    assert ("to 5 schools" in shown.text, "1–2 / 6" in shown.text) == (True, True)
    assert shown.context["page"][0][0] == company.schools[5]

    first, second = (messages_of(client.post(reverse(ALL), follow=True)) for _twice in range(2))
    drain()

    assert (first[0], second[0]) == ("Done: 5. Skipped: 1.", "Done: 0. Skipped: 1.")
    assert "no contact who gets reports" in first[1]
    assert len(smtp.messages) == 5
    PlayCount.objects.all().delete()  # The figures stay as they were sent.
    for school in company.schools[:5]:
        [mail] = [each for each in smtp.messages if each["To"] == school.contacts.get().email]
        played = "73/74" if school == company.schools[0] else "74/74"
        linked = text_of(visitor().get(f"{link_in(mail)}pdf/").content)
        for text in (text_of(pdf_of(mail)), visitor().get(link_in(mail)).text, linked):
            assert school.name in text
            assert played in text.replace(" ", "")

    mine, theirs = (link_in(mail).split("/") for mail in smtp.messages[:2])
    assert visitor().get("/".join([*mine[:4], *theirs[4:]])).status_code == 404
    assert visitor().get("/".join([*mine[:3], "ads/"])).status_code == 404
    time_machine.shift(timedelta(days=61))
    visitor().post("/".join(mine), {"renew": "yes"})
    drain()
    assert "Term report" in visitor().get(link_in(smtp.messages[-1])).text


def test_one_school_can_be_mailed_again_but_not_by_a_second_click(company, role_client):
    client, url = role_client("sales"), url_of(company.schools[0], "term_report")
    for seen in (0, 0, 1, 1):
        client.post(url, {"mails_seen": seen})
    assert OutboxItem.objects.filter(kind="term_report_mail").count() == 2


@pytest.mark.parametrize("status", [404, 500])
def test_plays_that_cannot_be_read_mail_nothing(company, role_client, partner, status):
    partner.other = lambda *_request: Reply(status, {})
    client = role_client("sales")
    assert "Nothing was mailed" in messages_of(client.post(reverse(ALL), follow=True))[0]
    assert client.get(url_of(company.schools[0], "term_report")).status_code == (
        200 if status == 404 else 502
    )
    assert not OutboxItem.objects.filter(kind="term_report_mail").exists()


def test_a_mistyped_term_is_refused(db, role_client):
    term = "?starts_on=2026/4/1&ends_on=2062/8/31"
    assert "within a year" in role_client("sales").post(reverse(ALL) + term).text


def test_days_that_were_typed_and_not_shown_mail_nothing(company, admin_page):
    reports = OutboxItem.objects.filter(kind="term_report_mail")
    admin_page.goto(reverse(ALL))
    last_day = admin_page.get_by_label("Last day")
    last_day.fill("2026-07-17")

    admin_page.get_by_role("button", name="Mail the report").click()
    assert "Show this one first" in last_day.evaluate("field => field.validationMessage")
    assert not reports.exists()

    admin_page.get_by_role("button", name="Show", exact=True).click()
    admin_page.get_by_role("button", name="2026-07-17").click()
    admin_page.get_by_text("Done: 6.").wait_for()
    assert ["2026-07-17" in each.key for each in reports] == [True] * 6
