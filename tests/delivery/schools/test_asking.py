"""One mail for everything that waits, and reminders on school days."""

from datetime import date, timedelta

from django.utils import timezone

from delivery.models import OutboxItem
from delivery.operations.daily import Day, run_daily
from delivery.schools.asking import ask_schools, ask_schools_meanwhile
from tests.helpers.april import noon
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import ContactFactory, CreativeFactory, PlacementFactory
from tests.helpers.links import answer, link_in, visitor
from tests.helpers.pages import messages_of, run_action
from tests.helpers.smtp import body_of


def mails_after_asking(smtp, ask=ask_schools):
    before = len(smtp.messages)
    ask(today=timezone.localdate())
    drain()
    return smtp.messages[before:]


def test_a_morning_of_sales_is_one_mail_that_lists_all_that_waits(asked, smtp, time_machine):
    placements = PlacementFactory.create_batch(2, primary_school=asked.school, seconds=1)
    assert mails_after_asking(smtp, ask_schools_meanwhile) == []
    time_machine.shift(timedelta(hours=5))

    [mail] = mails_after_asking(smtp, ask_schools_meanwhile)

    assert (mail["To"], mail["Subject"][-3:]) == (asked.contact.email, "(3)")
    assert all(each.creative.advertiser.name in body_of(mail) for each in placements)
    assert asked.creative.title not in body_of(mail)
    assert mails_after_asking(smtp) == []


def test_nobody_is_asked_about_a_hold_or_a_creative_still_in_review(asked, smtp):
    PlacementFactory(primary_school=asked.school, status="held")
    PlacementFactory(primary_school=asked.school, creative__status="submitted")
    CreativeFactory()
    assert mails_after_asking(smtp) == []


def test_reminders_come_after_three_school_days_and_three_times(asked, smtp, time_machine):
    asked.school.closed_periods.create(starts_on=date(2026, 6, 8), ends_on=date(2026, 6, 12))
    reminded = []
    for day in range(2, 31):
        time_machine.move_to(noon(date(2026, 6, day)))
        reminded += [(day, "Reminder" in mail["Subject"]) for mail in mails_after_asking(smtp)]
    assert reminded == [(4, True), (16, True), (19, True)]


def test_what_is_answered_while_the_mail_waits_is_not_asked(asked, smtp, time_machine):
    time_machine.shift(timedelta(days=3))
    assert ask_schools(today=timezone.localdate()) == 1
    answer(asked.link, asked.creative, "agree")
    drain()
    assert len(smtp.messages) == 1
    assert OutboxItem.objects.filter(kind="consent_mail").latest("pk").state == "superseded"


def test_daily_asks_a_new_contact_and_a_corrected_address(asked, smtp):
    edit(asked.contact, email="right@example.com")
    ContactFactory(school=asked.school, email="second@example.com")
    ContactFactory(school=asked.school, gives_consent=False)
    run_daily(Day(today=timezone.localdate()))
    assert sorted(mail["To"] for mail in smtp.messages[1:]) == [
        "right@example.com",
        "second@example.com",
    ]


def test_a_school_that_does_not_ask_first_can_be_sent_its_page_and_stop_an_ad(
    asked, smtp, role_client
):
    client = role_client("sales")
    assert "no contact" in messages_of(run_action(client, "mail_page", [asked.other]))[1]
    ContactFactory(school=asked.other)
    for _twice in range(2):
        run_action(client, "mail_page", [asked.other])
        drain()

    [_first, mail] = smtp.messages
    assert "Stop this ad" in visitor().get(link_in(mail)).text
    answer(link_in(mail), asked.creative, "refuse")
    drain()
    assert not asked.placement.confirmation.schools


def test_an_ad_is_asked_about_anew_once_the_links_to_it_have_expired(asked, time_machine):
    for day in (timezone.localdate() + timedelta(n) for n in range(1, 25)):
        time_machine.move_to(noon(day))
        ask_schools(today=day)
        drain()
    edit(asked.placement.contract, ends_on=None)
    edit(asked.placement, ends_on=None)
    time_machine.move_to(noon(day + timedelta(61)))
    assert ask_schools(today=timezone.localdate()) == 1
