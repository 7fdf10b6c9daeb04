"""Reports from the kimiterrace platform, whose figures are not plays."""

from datetime import date

import pytest
from django.utils import timezone

from billing.plays.reports.contract import read_contract_report
from billing.plays.reports.everyone import mail_reports, rows_of
from billing.plays.reports.figures import read_report
from tests.helpers.billing_factories import billable_contract
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import UserFactory, placement_on_loop
from tests.helpers.kimiterrace import linked_schools
from tests.helpers.papers import text_of
from tests.helpers.smtp import body_of, pdf_of

APRIL = date(2026, 4, 1)


@pytest.fixture
def placement(platform):
    schools = linked_schools(platform, 2)
    placement = placement_on_loop(schools, contract=billable_contract())
    placement.bookings.update(booked_on=APRIL)
    drain()
    platform.count(placement.pk, schools[0].signage_id, "2026-04", impressions=1234, presence=56)
    return placement


def report_of(placement):
    return read_report(placement.contract.advertiser, month=APRIL, now=timezone.now())


def test_the_page_the_mail_and_the_pdf_use_the_platforms_names(placement, admin_client, smtp):
    address = f"/admin/portal/advertiser/{placement.contract.advertiser_id}/report/?month=2026-04"
    page = admin_client.get(address).text
    assert "<dt>Impressions</dt><dd>1,234" in page
    assert ("Times played" in page, page.count(">Not measured<")) == (False, 3)

    mail_reports(APRIL, ticks=[row.seen for row in rows_of(APRIL)], by=UserFactory())
    drain()

    [mail] = smtp.with_subject("広告放映レポート")
    assert "表示回数：1,234\nタップ数：0\n接触機会：56\n" in body_of(mail).replace("\r", "")
    paper = text_of(pdf_of(mail))
    assert "表示回数1,234タップ数0接触機会56" in paper
    assert "再生" not in paper + body_of(mail)


def test_figures_that_left_with_an_ad_are_never_shown_as_zero(placement):
    assert not report_of(placement).platform.may_be_short
    other = placement_on_loop([placement.primary_school], contract=placement.contract)
    other.bookings.update(booked_on=APRIL)
    drain()

    edit(other, status="ended")
    drain()
    assert report_of(placement).platform.may_be_short

    edit(placement, status="ended")
    drain()
    report = report_of(placement)
    assert (report.is_measured, "have come down" in report.unmeasured_because) == (False, True)


def test_a_whole_contract_says_where_the_figures_are(placement):
    report = read_contract_report(placement.contract, now=timezone.now())
    assert (report.totals, "monthly reports" in report.unmeasured_because) == (None, True)
