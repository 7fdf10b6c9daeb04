"""A report's pictures and pupils, and the version for a whole contract."""

import io
from datetime import date, datetime
from uuid import uuid4

import pytest
from django.core.files.storage import default_storage
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from pypdf import PdfReader

from billing.mail.queueing import queue_mails
from billing.plays.reports.contract import read_contract_report
from billing.plays.reports.figures import read_report
from billing.plays.reports.mail import contract_report_attachment, mail_report
from delivery.models import OutboxItem
from delivery.outbox.outcomes import RequestFailedError
from delivery.receiver.models import PlayCount, Screen
from portal.booking import rebooking
from portal.models import Contact
from tests.helpers.billing_factories import billable_contract
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import CreativeFactory, PlacementFactory, SchoolFactory
from tests.helpers.papers import text_of
from tests.helpers.partner import Reply
from tests.helpers.play_counts import played, screen_at
from tests.helpers.sample_media import stored_creative
from tests.helpers.smtp import body_of, pdf_of

APRIL, MAY, JUNE = (date(2026, month, 1) for month in (4, 5, 6))


def at(month, day, hour=12, year=2026):
    return datetime(year, month, day, hour, tzinfo=timezone.get_default_timezone())


NOW = at(6, 20)


@pytest.fixture
def contract(transactional_db):
    return billable_contract()


def book(contract, title="春の見本", *, plays=100, creative=None, **school):
    creative = creative or stored_creative(advertiser=contract.advertiser, title=title)
    placement = PlacementFactory(
        contract=contract, creative=creative, primary_school=SchoolFactory(**school)
    )
    placement.bookings.update(booked_on=APRIL)
    drain()
    if plays:
        play(placement, "2026-04-02", plays)
    return placement


def play(placement, day, plays=100):
    played(placement.pk, placement.primary_school.signage_id, day, plays)


def swap(placement, title, *, when):
    """History goes by the database's clock, so its entries are dated afterwards."""
    events = placement.pgh_event_model.objects.filter(pgh_obj_id=placement.pk)
    creative = CreativeFactory(advertiser=placement.contract.advertiser, title=title)
    events.filter(pgh_created_at__gt=NOW).update(pgh_created_at=at(3, 1))
    with rebooking():
        edit(placement, creative=creative)
    events.filter(creative=creative).update(pgh_created_at=when)
    return creative


def titles(contract, month):
    return [ad.title for ad in read_report(contract.advertiser, month=month, now=NOW).ads]


def april_page(client, contract, page="report"):
    url = reverse(f"admin:portal_advertiser_{page}", args=[contract.advertiser_id])
    return client.get(url, {"month": "2026-04"})


def pictures_in(pdf):
    return sum(len(page.images) for page in PdfReader(io.BytesIO(pdf)).pages)


def test_each_month_shows_the_ads_that_ran_in_it(contract):
    placement = book(contract, "四月")
    swap(placement, "五月", when=at(5, 1, hour=0))
    withdrawn = swap(placement, "五月の後半", when=at(5, 15))
    swap(placement, "六月", when=at(6, 1, hour=0))
    for day in ("2026-05-01", "2026-05-15", "2026-06-01"):
        play(placement, day)
    assert titles(contract, APRIL) == ["四月"]
    assert titles(contract, MAY) == ["五月", "五月の後半"]
    assert titles(contract, JUNE) == ["六月"]

    edit(withdrawn, status="revoked", review_reason="見本")
    assert [ad.title for ad in read_contract_report(contract, now=NOW).ads] == [
        "四月",
        "五月",
        "六月",
    ]


def test_where_nothing_counts_plays_an_ad_on_air_ran(contract):
    book(contract, "未計測", plays=None)
    screen_at(book(contract, "消灯", plays=None).primary_school.signage_id)
    unreviewed = CreativeFactory(advertiser=contract.advertiser, status="submitted")
    book(contract, creative=unreviewed, plays=None)
    assert titles(contract, APRIL) == ["未計測"]


def test_a_picture_is_shown_and_the_lack_of_one_is_said(contract, role_client, media_root):
    book(contract, "<b>見本</b>")
    for title, fields in {"動く": {"media_type": "video"}, "無い": {}, "壊れた": {}}.items():
        creative = CreativeFactory(advertiser=contract.advertiser, title=title, **fields)
        book(contract, creative=creative)
    (media_root / creative.file.name).write_bytes(b"Not a picture.")

    page = april_page(role_client("sales"), contract).text
    assert page.count("data:image/jpeg") == 1
    for words in ("&lt;b&gt;見本", "<div>Video</div>", "file is missing", "could not be read"):
        assert words in page
    assert "damaged" in page
    pdf = april_page(role_client("sales"), contract, "report_pdf").content
    assert pictures_in(pdf) == 1
    said = "<b>見本</b>動画動く画像ファイルが見つかりません無い画像を読み込めませんでした壊れた"
    assert said in text_of(pdf)


def test_a_mail_says_one_bad_file_but_waits_for_storage_that_is_down(contract, role_user, smtp):
    creative = book(contract).creative
    default_storage.delete(creative.file.name)
    default_storage.save(creative.file.name, io.BytesIO(b"Not a picture."))
    default_storage.save("documents", io.BytesIO(b"A file where the folder should be."))
    report = read_report(contract.advertiser, month=APRIL, now=NOW)
    mail_report(report, contract.advertiser, mails_seen=0, by=role_user("sales"))
    drain()
    item = OutboxItem.objects.get(kind="report_mail")
    assert (item.state, item.reason, item.attempts_used) == ("pending", "storage_failed", 0)

    default_storage.delete("documents")
    edit(item, due_at=item.created_at)
    drain()
    assert "画像を読み込めませんでした" in text_of(pdf_of(smtp.messages[0]))


def test_pupils_are_added_up_and_unknown_is_not_zero(contract, role_client):
    sales = role_client("sales")
    book(contract, name="不詳高校", plays=1)
    assert "Pupils in all: <b>Not known</b>" in april_page(sales, contract).text
    assert "生徒数" not in text_of(april_page(sales, contract, "report_pdf").content)

    book(contract, name="大規模高校", pupils=1200, plays=3)
    book(contract, name="小規模高校", pupils=80, plays=2)
    assert "Pupils in all: <b>1,280</b>" in april_page(sales, contract).text
    text = text_of(april_page(sales, contract, "report_pdf").content)
    assert "大規模高校1,2001321小規模高校801214不詳高校不明117" in text
    assert "生徒数の合計1,280人（生徒数が不明の1校を除く）" in text


def test_months_from_before_moving_in_are_not_measured_and_no_renewal_says_0(contract):
    placement = book(contract, plays=None)
    placement.bookings.update(booked_on=JUNE)
    screen_at(placement.primary_school.signage_id)

    april = read_report(contract.advertiser, month=APRIL, now=NOW)
    assert (april.totals, "in Keiji afterwards" in april.unmeasured_because) == (None, True)
    whole = read_contract_report(contract, now=NOW)
    assert [(each.was_booked, each.played) for each in whole.months[:2]] == [(True, None)] * 2
    assert whole.totals.plays == 0
    assert contract_report_attachment(contract, now=NOW) is None

    play(placement, "2026-06-02")
    paper = text_of(contract_report_attachment(contract, now=NOW).content)
    assert ("2026年4月未計測" in paper, "掲載なし" in paper) == (True, False)


def test_a_school_that_was_connected_anew_is_one_line(contract):
    placement = book(contract, name="見本高校", pupils=500)
    with rebooking():
        edit(placement.primary_school, signage_id=uuid4())
    placement.bookings.update(booked_on=APRIL)
    report = read_report(contract.advertiser, month=APRIL, now=NOW)
    assert [(each.name, each.played.plays) for each in report.schools] == [("見本高校", 100)]
    assert report.pupils == 500


def test_a_mail_that_the_last_release_queued_is_still_sent(contract, smtp):
    figures = {"plays": 1200, "seconds": 8400}
    school = {"name": "見本高校", "played": figures | {"school_id": str(uuid4()), "days_played": 1}}
    old = {
        "month": "2026-04-01",
        "read_at": NOW.isoformat(),
        "totals": figures,
        "schools": [school],
    }
    advertiser = contract.advertiser
    with transaction.atomic():
        queue_mails(advertiser, kind="report_mail", key=f"{advertiser.pk}.2026-04.1", report=old)
    Contact.objects.create(
        advertiser=advertiser, name="見本", email="pr@example.com", gets_reports=True
    )
    drain()
    (message,) = smtp.messages
    assert message["To"] == "pr@example.com"
    assert "1,200回" in body_of(message)
    assert "見本高校11,2008,400" in text_of(pdf_of(message))


def test_a_contract_counts_only_its_own_placements_over_more_than_a_year(contract):
    placement = book(contract, "本契約", plays=1000, pupils=300)
    book(billable_contract(advertiser=contract.advertiser), "別契約", plays=7777)
    book(billable_contract(), "他社", plays=8888)
    for day in ("2027-04-01", "2027-04-02", "2027-05-11"):  # The first two straddle day 366.
        play(placement, day, 10)
    now = at(5, 10, year=2027)

    report = read_contract_report(contract, now=now)
    assert [each.played.plays for each in report.months] == [1000, *[0] * 11, 20, 0]
    assert (report.totals.plays, report.pupils) == (1020, 300)
    attachment = contract_report_attachment(contract, now=now)
    text = text_of(attachment.content)
    assert attachment.name == "report-2026-04-to-2027-05.pdf"
    assert "2026年4月11,0007,0002026年5月000" in text
    assert ("本契約" in text, "別契約" in text, "他社" in text) == (True, False, False)
    assert pictures_in(attachment.content) == 1


def test_a_month_without_a_screen_or_a_booking_is_not_zero(contract, role_client):
    placement = book(contract, plays=None)
    with rebooking():
        edit(placement, primary_school=None, ends_on=date(2026, 5, 31))
    play(placement, "2026-05-12")
    Screen.objects.update(created_at=at(5, 10))
    text = text_of(contract_report_attachment(contract, now=NOW).content)
    assert f"2026年4月{'未計測' * 3}2026年5月11007002026年6月{'掲載なし' * 3}" in text
    page = role_client("read_only").get(reverse("admin:portal_contract_report", args=[contract.pk]))
    assert "Nothing was booked" in page.text


def test_no_attachment_means_not_measured_and_never_a_failure(partner, contract, role_client):
    assert contract_report_attachment(contract, now=NOW) is None
    book(contract)
    assert contract_report_attachment(contract, now=at(3, 1)) is None
    PlayCount.objects.all().delete()
    assert "再生回数0回" in text_of(contract_report_attachment(contract, now=NOW).content)
    Screen.objects.all().delete()
    assert contract_report_attachment(contract, now=NOW) is None

    page, pdf = (
        reverse(f"admin:portal_contract_{name}", args=[contract.pk])
        for name in ("report", "report_pdf")
    )
    sales = role_client("sales")
    partner.other = lambda *request: Reply(404)
    assert contract_report_attachment(contract, now=NOW) is None
    assert "再生回数未計測" in text_of(sales.get(pdf).content)

    partner.other = lambda *request: Reply(429, {"detail": "A sample pause."})
    with pytest.raises(RequestFailedError, match="A sample pause") as raised:
        contract_report_attachment(contract, now=NOW)
    assert not raised.value.throttled
    assert [sales.get(each).status_code for each in (page, pdf)] == [502, 502]
