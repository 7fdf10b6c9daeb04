import json
from datetime import UTC, date, datetime

import pytest
from django.urls import reverse

from billing.plays.reports import pdf
from billing.plays.reports.figures import read_report
from delivery.models import OutboxItem
from delivery.receiver import api
from delivery.receiver.models import PlayCount, Screen
from tests.helpers.billing_factories import IssuerFactory, billable_contract
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import PlacementFactory, SchoolFactory
from tests.helpers.papers import text_of
from tests.helpers.partner import Reply
from tests.helpers.play_counts import played, screen_at
from tests.helpers.smtp import body_of, pdf_of

APRIL = date(2026, 4, 1)


@pytest.fixture
def advertiser(transactional_db):
    """Booked at three schools. One played, one stayed dark, and one has no screen."""
    IssuerFactory()
    contract = billable_contract()
    bright, dark, _bare = (
        PlacementFactory(contract=contract, primary_school=SchoolFactory(name=name))
        for name in ("見本<b>高校😀", "消灯高校", "未設置高校")
    )
    for placement in contract.placements.all():
        placement.bookings.update(booked_on=APRIL)
    drain()
    played(bright.pk, bright.primary_school.signage_id, "2026-04-02", 1200)
    screen_at(dark.primary_school.signage_id)
    return contract.advertiser


def address(advertiser, page="report", month="2026-04"):
    return reverse(f"admin:portal_advertiser_{page}", args=[advertiser.pk]) + f"?month={month}"


def test_a_dark_school_has_zero_and_one_without_screens_is_not_measured(advertiser, role_client):
    sales = role_client("sales")
    page = sales.get(address(advertiser))
    assert "見本&lt;b&gt;高校" in page.text
    assert [day.plays for day in page.context["report"].days] == [0, 1200] + [0] * 28

    text = text_of(sales.get(address(advertiser, "report_pdf")).content)
    assert "見本<b>高校〓[U+1F600]11,2008,400消灯高校000未設置高校未計測未計測未計測" in text
    assert "途中経過" not in text
    for month, error in {"April": "is not a month", "2099-01": "Check the year"}.items():
        assert error in sales.get(address(advertiser, month=month)).text

    so_far = read_report(advertiser, month=APRIL, now=datetime(2026, 4, 9, 15, tzinfo=UTC))
    assert len(so_far.days) == 10
    assert "途中経過" in text_of(pdf.render(so_far, advertiser))

    PlayCount.objects.all().delete()
    Screen.objects.all().delete()
    assert sales.get(address(advertiser)).context["report"].totals is None


def test_a_screen_belongs_to_the_months_it_stood_in_japan(advertiser):
    dark = Screen.objects.filter(counts=None)

    def is_measured():
        report = read_report(advertiser, month=APRIL, now=datetime(2026, 5, 9, tzinfo=UTC))
        return next(each.played for each in report.schools if each.name == "消灯高校") is not None

    dark.update(created_at=datetime(2026, 4, 30, 23, tzinfo=UTC))
    assert not is_measured()
    dark.update(
        created_at=datetime(2026, 3, 1, tzinfo=UTC),
        revoked_at=datetime(2026, 3, 31, 23, tzinfo=UTC),
    )
    assert is_measured()


def test_it_is_mailed_once_with_the_figures_it_was_queued_with(advertiser, role_client, smtp):
    sales = role_client("sales")
    for _click in range(2):
        sales.post(address(advertiser), {"mails_seen": 0})
    PlayCount.objects.update(plays=1300)
    edit(advertiser, billing_email="corrected@example.com")
    drain()
    (message,) = smtp.with_subject("広告放映レポート")
    assert message["To"] == "corrected@example.com"
    assert "再生回数：1,200回" in body_of(message)
    assert "1,200回" in text_of(pdf_of(message))

    sales.post(address(advertiser), {"mails_seen": 1}, follow=True)
    drain()
    assert "1,300回" in body_of(smtp.with_subject("広告放映レポート")[1])


def test_a_404_is_not_measured_and_a_failure_is_an_error(partner, advertiser, role_client):
    sales = role_client("sales")
    partner.other = lambda method, name, content: (
        json.loads(api.answer(method, name, content=content)) if "metrics" in name else Reply(404)
    )
    report = sales.get(address(advertiser)).context["report"]
    assert (report.totals.plays, report.days) == (1200, None)

    partner.other = lambda *request: Reply(404)
    page = sales.post(address(advertiser), {"mails_seen": 0}, follow=True)
    assert "Not measured" in page.text
    assert "再生回数未計測" in text_of(sales.get(address(advertiser, "report_pdf")).content)

    partner.other = lambda *request: Reply(503, {"detail": "A sample outage."})
    page = sales.post(address(advertiser), {"mails_seen": 0})
    assert page.status_code == 502
    assert "A sample outage." in page.text
    assert "Not measured" not in page.text
    assert not OutboxItem.objects.filter(kind="report_mail").exists()
