import json
from datetime import UTC, date, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from billing.plays.reports.everyone import mail_reports, rows_of
from billing.plays.reports.figures import read_report
from billing.plays.reports.mail import NotMailedError, mail_report
from delivery.models import Destination, OutboxItem
from delivery.outbox.lanes import in_thread
from delivery.outbox.replay import replay
from delivery.receiver import api
from delivery.receiver.models import PlayCount
from portal.booking import rebooking
from portal.models import Advertiser, Booking, Contact, Contract, Fee, Placement
from tests.helpers.billing_factories import BillableAdvertiserFactory, billable_contract
from tests.helpers.delivering import drain, edit, let_time_pass
from tests.helpers.factories import PlacementFactory, SchoolFactory
from tests.helpers.papers import text_of
from tests.helpers.partner import Reply
from tests.helpers.play_counts import played
from tests.helpers.smtp import body_of, pdf_of

pytestmark = pytest.mark.usefixtures("transactional_db")

APRIL = date(2026, 4, 1)
PAGE = reverse("admin:billing_reports") + "?month=2026-04"


def customer(name, *, plays=100, readers=(), **fields):
    """Booked in April at a school of its own. With no `plays`, that school has no screen."""
    fields = {"billing_email": f"{name}@example.com"} | fields
    advertiser = BillableAdvertiserFactory(name=f"見本{name}", **fields)
    for address in readers:
        Contact.objects.create(
            advertiser=advertiser, name="広報（見本）", email=address, gets_reports=True
        )
    school = SchoolFactory(name=f"{name}高校")
    placement = PlacementFactory(
        contract=billable_contract(advertiser=advertiser), primary_school=school
    )
    placement.bookings.update(booked_on=APRIL)
    drain()
    if plays:
        played(placement.pk, school.signage_id, "2026-04-02", plays)
    return advertiser


def standings():
    return {row.advertiser.name.removeprefix("見本"): row.standing for row in rows_of(APRIL)}


def ticks(client):
    return [row.seen for row in client.get(PAGE).context["rows"] if row.is_ticked]


def press(client, chosen=None):
    return client.post(PAGE, {"ticks": chosen or ticks(client)}, follow=True)


def recipients(smtp):
    return sorted(message["To"] for message in smtp.with_subject("広告放映レポート"))


def test_each_gets_its_own_report_and_nobody_elses(role_client, smtp):
    readers = ["pr@example.com", "head@example.com"]
    customer("ume", plays=1111, readers=readers, billing_contact="経理部")
    customer("take", plays=2222)
    sales = role_client("sales")
    assert "Done: 2. Skipped: 0." in press(sales).text
    assert standings() == {"ume": "under_way", "take": "under_way"}

    drain()
    assert recipients(smtp) == ["head@example.com", "pr@example.com", "take@example.com"]
    for message in smtp.messages:
        ume, take = ("見本ume", "ume高校", "1,111"), ("見本take", "take高校", "2,222")
        own, others = (ume, take) if message["To"] in readers else (take, ume)
        words = body_of(message) + text_of(pdf_of(message))
        assert all(each in words for each in own)
        assert not any(each in words for each in others)
        assert ("ご担当：広報（見本）" in words) == (message["To"] in readers)
    assert standings() == {"ume": "sent", "take": "sent"}
    assert ticks(sales) == []


def test_a_tick_mails_once_however_and_whenever_it_is_sent_again(role_client, role_user, smtp):
    advertiser, sales, user = customer("ume"), role_client("sales"), role_user("sales")
    stale = ticks(sales)
    at_once = [in_thread(lambda: mail_reports(APRIL, ticks=stale, by=user)) for _ in range(2)]
    assert sorted(each.result().count for each in at_once) == [0, 1]
    report = read_report(advertiser, month=APRIL, now=datetime(2026, 5, 1, tzinfo=UTC))
    with pytest.raises(NotMailedError, match="queued already"):
        mail_report(report, advertiser, mails_seen=0, by=user)
    drain()
    assert "queued already" in press(sales, stale).text
    drain()
    assert len(recipients(smtp)) == 1

    press(sales, [rows_of(APRIL)[0].seen])
    drain()
    mail_report(report, advertiser, mails_seen=2, by=user)
    drain()
    assert len(recipients(smtp)) == 3


def test_one_that_cannot_be_mailed_is_named_and_stops_no_other(role_client, smtp):
    customer("fine")
    customer("nowhere", billing_email="")
    customer("bare", plays=None)
    customer("refused")
    smtp.refuse("refused@example.com")
    sales = role_client("sales")
    page = press(sales, [row.seen for row in rows_of(APRIL)])
    assert "Skipped 見本nowhere" in page.text
    assert "has no mail address" in page.text
    drain()
    assert recipients(smtp) == ["fine@example.com"]
    assert list(standings().items()) == [
        ("refused", "stuck"),
        ("nowhere", "no_address"),
        ("bare", "unmeasured"),
        ("fine", "sent"),
    ]
    page = sales.get(PAGE)
    assert "None of its schools has a screen" in page.text
    assert "No such user" in page.text
    assert page.text.count('badge-good">Sent') == 1
    assert "is stuck" in press(sales, [rows_of(APRIL)[0].seen]).text


def test_a_postal_customer_is_ticked_only_if_it_named_a_contact_for_reports(role_client):
    customer("paper", delivery="post")
    customer("both", delivery="post", readers=["pr@example.com"])
    assert standings() == {"paper": "paper", "both": "unsent"}
    assert "Print the PDF and post it" in role_client("sales").get(PAGE).text


def test_every_attempt_at_every_address_sends_the_same_figures(role_client, smtp):
    advertiser = customer("ume", plays=1200, readers=["pr@example.com", "typo@example.com"])
    smtp.refuse("typo@example.com")
    press(role_client("sales"))
    drain()
    PlayCount.objects.update(plays=1300)
    edit(advertiser.contacts.last(), email="head@example.com")
    replay(OutboxItem.objects.dead().values_list("pk", flat=True), by=None)
    drain()
    assert recipients(smtp) == ["head@example.com", "pr@example.com"]
    assert all("再生回数：1,200回" in body_of(message) for message in smtp.messages)


def test_a_receiver_that_fails_delays_reports_and_is_never_not_measured(partner, role_client, smtp):
    broken, sales = customer("broken"), role_client("sales")
    customer("fine")
    partner.script = partner.other = lambda *request: Reply(503, {"detail": "A sample outage."})
    press(sales)
    drain()
    assert set(standings().values()) == {"under_way"}
    assert "A sample outage." in sales.get(PAGE).text
    assert [each.name for each in Destination.objects.exclude(paused_at=None)] == ["plays"]

    partner.behave()
    partner.other = lambda method, name, content: (
        Reply(500)
        if str(broken.pk) in name
        else json.loads(api.answer(method, name, content=content))
    )
    let_time_pass()
    drain()
    assert standings() == {"broken": "under_way", "fine": "sent"}

    partner.behave()
    let_time_pass()
    drain()
    assert recipients(smtp) == ["broken@example.com", "fine@example.com"]


def test_figures_mailed_during_the_month_leave_its_report_to_be_mailed(role_user, smtp):
    advertiser = customer("ume")
    so_far = read_report(advertiser, month=APRIL, now=datetime(2026, 4, 10, tzinfo=UTC))
    mail_report(so_far, advertiser, mails_seen=0, by=role_user("sales"))
    drain()
    assert standings() == {"ume": "unsent"}


def test_it_lists_who_was_booked_even_if_cancelled_since_and_no_hold():
    cancelled = customer("cancelled")
    with rebooking():
        Placement.objects.filter(contract__advertiser=cancelled).update(status="cancelled")
    PlacementFactory(status="held").bookings.update(booked_on=APRIL)
    assert list(standings()) == ["cancelled"]
    assert rows_of(date(2026, 3, 1)) == []


def test_a_reader_cannot_mail_and_bad_input_mails_nothing(role_client):
    customer("ume")
    reader, sales = role_client("read_only"), role_client("sales")
    assert 'name="ticks"' not in reader.get(PAGE).text
    assert reader.post(PAGE, {"ticks": ticks(sales)}).status_code == 403
    for wrong in ("", "ume.0"):
        assert "Nothing was mailed" in sales.post(PAGE, {"ticks": wrong}, follow=True).text
    unbooked = BillableAdvertiserFactory()
    assert "no ad booked" in press(sales, [f"{unbooked.pk}.0"]).text
    assert "is not a month" in sales.post(PAGE + "x", {"ticks": ticks(sales)}).text
    assert not OutboxItem.objects.filter(kind="report_reading").exists()


def test_the_page_takes_no_query_for_each_row(role_client, smtp):
    sales, counts = role_client("sales"), []
    for names in ("a", "bcd"):
        for name in names:
            customer(name, readers=[f"pr-{name}@example.com", f"head-{name}@example.com"])
        press(sales)
        drain()
        with CaptureQueriesContext(connection) as queries:
            sales.get(PAGE)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_one_click_queues_more_than_a_form_has_fields_but_for_the_one_unticked(admin_page):
    first = customer("first")
    schools = SchoolFactory.create_batch(100)
    with rebooking():
        advertisers = Advertiser.objects.bulk_create(
            Advertiser(code=f"S-{n}", name=f"見本{n}", billing_email=f"sample-{n}@example.com")
            for n in range(1020)
        )
        contracts = Contract.objects.bulk_create(
            Contract(code=each.code, advertiser=each, status="active", starts_on=APRIL)
            for each in advertisers
        )
        Fee.objects.bulk_create(
            Fee(contract=each, starts_on=APRIL, monthly_yen=30_000) for each in contracts
        )
        Placement.objects.bulk_create(
            Placement(
                code=each.code,
                contract=each,
                primary_school=schools[n % 100],
                status="confirmed",
                starts_on=APRIL,
                seconds=1,
            )
            for n, each in enumerate(contracts)
        )
    Booking.objects.update(booked_on=APRIL)

    admin_page.goto(PAGE)
    admin_page.locator("#tick-all").uncheck()
    assert admin_page.get_by_role("button", name="Mail the reports").is_disabled()
    admin_page.locator("#tick-all").check()
    admin_page.get_by_label(str(first)).uncheck()
    admin_page.get_by_role("button", name="Mail the reports for April 2026: 1020").click()
    admin_page.get_by_text("Done: 1020. Skipped: 0.").wait_for()
    assert standings()["first"] == "unsent"
