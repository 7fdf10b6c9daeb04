"""No reminder goes while the money may be in the bank already."""

import io
from datetime import date, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from billing.bank.coverage import Coverage
from billing.bank.matching import Matcher
from billing.ledger.balances import advertiser_balance
from billing.ledger.mistakes import withdraw_transfer
from billing.mail.reminding import due_reminders, send_reminders
from billing.models import (
    Deposit,
    Issuer,
    Letter,
)
from delivery.models import OutboxItem
from portal.console.home import home_of
from tests.helpers.april import noon
from tests.helpers.billing_factories import BillableAdvertiserFactory, issued_invoice
from tests.helpers.delivering import drain, edit, let_time_pass
from tests.helpers.deposits import DUE, IMPORT, LATE, WAITING, holds, owing, paid, typed
from tests.helpers.pages import choose, form_values, messages_of, run_action
from tests.helpers.papers import pages_of
from tests.helpers.statements import as_csv, load

pytestmark = pytest.mark.django_db


def test_a_reminder_waits_for_the_bank_and_for_money_that_may_be_theirs(role_client, time_machine):
    time_machine.move_to(noon(LATE))
    invoice, other = owing(), {"name": "ﾀﾆﾝ"}
    assert (holds(), send_reminders(today=LATE)) == (["bank"], 0)
    home = role_client("accounting").get("/admin/").text
    assert "Reminders held, because the bank" in home
    assert "An accountant: Import the bank" in home
    load(as_csv(paid(-1, on=date(2026, 5, 1), **other), opening=1_000))
    [gap] = load(as_csv(paid(-1, on=LATE, **other), opening=33_559)).warnings
    assert ("between 2026-05-01 and 2026-06-08" in gap, holds()) == (True, ["gap"])
    load(as_csv(paid(32_560, **other), opening=999))
    assert holds() == ["deposit"]
    Deposit.objects.update(status="aside")
    payment = typed(invoice, 5, shares={invoice: 0})
    assert holds() == ["unallocated"]
    withdraw_transfer(payment, reason="誤り", by=None)
    assert (send_reminders(today=LATE), holds()) == (1, [])


def test_no_deposit_is_looked_into_for_reminders_that_are_held_already(time_machine):
    time_machine.move_to(noon(LATE))
    owing()
    load(as_csv(paid(32_560, name="ﾀﾆﾝ", on=DUE - timedelta(9))))
    with CaptureQueriesContext(connection) as queries:
        [reminder] = due_reminders(today=LATE + timedelta(30))
    assert reminder.hold in {"bank", "stale"}
    assert not any("billing_payername" in each["sql"] for each in queries)


def test_an_amount_fits_whoever_has_invoices_that_add_up_to_it_but_for_a_fee():
    one = owing(yen=10_000).advertiser
    issued_invoice(advertiser=one, yen=20_000)
    other = owing("カ）ベツ", yen=30_000).advertiser
    matcher, fee = Matcher(), Issuer.objects.get().largest_bank_fee_yen

    def fitted(yen, matcher=matcher):
        return matcher.may_be_from(Deposit(yen=yen, payer="ﾀﾆﾝ", received_on=DUE))

    assert fitted(33_000) == fitted(33_000 - fee) == {one.pk, other.pk}
    assert fitted(33_001) == fitted(33_000 - fee - 1) == set()
    assert fitted(22_000) == fitted(33_000, Matcher(only=[one.pk])) == {one.pk}


def test_a_reminder_goes_only_on_fresh_news_of_the_bank(role_client, time_machine):
    owing()
    time_machine.move_to(noon(LATE))
    lines = [*paid(-1, on=DUE), *paid(-1, on=date(2026, 6, 1)), *paid(-1, on=date(2026, 6, 5))]
    accounting, last_weeks = role_client("accounting"), io.BytesIO(as_csv(lines[:2]))
    preview = accounting.post(IMPORT, {"file": last_weeks})
    said = messages_of(accounting.post(IMPORT, form_values(preview), follow=True))
    assert said[1].startswith("The bank is known only through 2026-06-01, so reminders wait.")
    assert holds() == ["stale"]
    load(as_csv(lines))
    later = [[each.hold for each in due_reminders(today=LATE + timedelta(n))] for n in (1, 2)]
    assert later == [[None], ["stale"]]


@pytest.mark.parametrize("name", ["ﾀﾞｲﾋﾖｳ", "ATM", ""])
def test_a_deposit_booked_to_the_wrong_customer_warns_and_holds_the_payers_reminder(
    role_client, time_machine, name
):
    owing(), owing("ホカ", yen=90_000)
    time_machine.move_to(noon(LATE))
    Issuer.objects.update(bank_known_through=LATE)
    load(as_csv(paid(33_000, name=name, on=LATE)))
    chosen = {"deposit": Deposit.objects.get().pk, "customer": BillableAdvertiserFactory().code}
    said = messages_of(role_client("accounting").post(WAITING, chosen, follow=True))
    assert said[1] == "¥33,000 of it is unallocated. Check the amount and the customer."
    assert holds() == ["stray", None]


def test_a_customer_who_pays_twice_under_its_own_name_holds_nobody_elses_reminder(
    role_client, time_machine
):
    twice, _other = owing(), owing("ホカ")
    time_machine.move_to(noon(LATE))
    Issuer.objects.update(bank_known_through=LATE)
    load(as_csv(paid(33_000, 33_000, on=LATE)))
    second = Deposit.objects.get(status="waiting")
    role_client("accounting").post(
        WAITING, {"deposit": second.pk, "customer": twice.advertiser.code}
    )
    assert (advertiser_balance(twice.advertiser), holds()) == (-33_000, [None])


def test_reminders_can_be_off_or_wait_for_approval(role_client, time_machine):
    time_machine.move_to(noon(LATE))
    edit(owing().advertiser, reminders="off")
    asked, accounting = owing(), role_client("accounting")
    Issuer.objects.update(reminders="approved")
    url = reverse("admin:billing_invoice_reminders")
    accounting.post(url, {"day": "2026/6/5"})
    assert (holds(), send_reminders(today=LATE)) == (["approval"], 0)
    accounting.post(url, {"reminder": form_values(accounting.get(url))["reminder"]})
    assert OutboxItem.objects.get(kind="reminder_mail").key == f"{asked.pk}.3"


def test_a_statement_that_begins_late_or_lacks_a_line_releases_no_reminder():
    owing()
    lines = [*paid(-1, on=DUE - timedelta(1)), *paid(33_000), *paid(-1, on=LATE)]
    load(as_csv(lines[2:], opening=1_032_999))
    assert holds() == ["bank"]
    rows = as_csv(lines).split(b"\r\n")
    load(b"\r\n".join(rows[:2] + rows[3:]))
    assert holds() == ["gap"]
    load(as_csv(lines))
    assert (holds(), Coverage().gaps) == ([], [])


def test_a_deposit_from_before_its_invoice_is_suggested_and_holds_the_reminder():
    invoice = owing("")
    Issuer.objects.update(bank_known_through=LATE)
    load(as_csv(paid(32_560, on=date(2026, 3, 30))))
    [match] = Matcher().suggestions(Deposit.objects.get())
    assert (match.invoices, match.fee, holds()) == ([invoice], 440, ["deposit"])


def tasks_at_home(client):
    return home_of(client.get("/admin/").wsgi_request.user, today=timezone.localdate())["tasks"]


def queued_on_monday(time_machine, **customer):
    time_machine.move_to(noon(LATE))
    invoice = issued_invoice(
        advertiser=BillableAdvertiserFactory(payer_name="カ）ミホン", **customer)
    )
    Letter.objects.update(status="posted", posted_on=LATE)
    Issuer.objects.update(bank_known_through=LATE - timedelta(3))
    assert send_reminders(today=LATE) == 1
    OutboxItem.objects.update(created_at=noon(LATE))
    time_machine.move_to(noon(LATE + timedelta(3)))
    return invoice


def test_a_reminder_on_paper_is_not_printed_once_the_news_of_the_bank_is_old(
    role_client, time_machine
):
    queued_on_monday(time_machine, delivery="post")
    accounting, letters = role_client("accounting"), list(Letter.objects.filter(status="waiting"))
    why = "Do not post yet</span> The bank&#x27;s last business days are not known yet"
    assert letters[0].document.number in accounting.get("/admin/billing/invoice/reminders/").text

    for page in ("/admin/billing/letter/", f"/admin/billing/letter/{letters[0].pk}/change/"):
        assert why in accounting.get(page).text
    [said] = messages_of(choose(accounting, "print_letters", letters))
    assert said.startswith("Reminders not printed, since the money may have come: 1.")
    assert "Held, because" in messages_of(run_action(accounting, "mark_posted", letters))[1]

    Issuer.objects.update(bank_known_through=LATE + timedelta(2))
    [cover, _invoice] = pages_of(b"".join(choose(accounting, "print_letters", letters)))
    assert "ご入金を確認できておりません" in cover


def test_other_letters_are_printed_without_a_reminder_whose_money_waits_to_be_matched(
    role_client, time_machine
):
    invoice = queued_on_monday(time_machine, delivery="post")
    Issuer.objects.update(bank_known_through=LATE + timedelta(2))
    load(as_csv(paid(32_560, name="ﾀﾆﾝ", on=LATE)))
    issued_invoice(advertiser=invoice.advertiser, yen=90_000)
    letters = Letter.objects.filter(status="waiting")

    letters.update(printed_at=noon(LATE))
    accounting = role_client("accounting")

    job = choose(accounting, "print_letters", list(letters))

    [cover, _new_invoice] = pages_of(b"".join(job))
    assert "ご入金を確認できておりません" not in cover
    assert [each.days_overdue for each in letters.filter(printed_at=None)] == [3]
    assert messages_of(accounting.get("/admin/"))[0].startswith("Reminders not printed")


def test_a_print_that_is_refused_leaves_an_earlier_one_standing(role_client, time_machine):
    queued_on_monday(time_machine, delivery="post")
    moved = issued_invoice(advertiser=BillableAdvertiserFactory(delivery="post")).advertiser
    edit(moved, billing_address="")
    letters = Letter.objects.filter(status="waiting")
    letters.update(printed_at=noon(LATE))

    [said] = messages_of(choose(role_client("accounting"), "print_letters", list(letters)))

    assert said.startswith("Enter an address first")
    assert [each.printed_at for each in letters.all()] == [noon(LATE)] * 2


OVERTAKEN = {
    "paid": lambda invoice: typed(invoice, invoice.total),
    "turned off": lambda invoice: edit(invoice.advertiser, reminders="off"),
}


@pytest.mark.parametrize("event", OVERTAKEN)
def test_a_printed_reminder_says_at_once_that_it_is_no_longer_needed(
    role_client, time_machine, event
):
    invoice = queued_on_monday(time_machine, delivery="post", transfer_receipts=False)
    Letter.objects.update(printed_at=noon(LATE))
    OVERTAKEN[event](invoice)
    accounting = role_client("accounting")

    assert "No longer needed</span>" in accounting.get("/admin/billing/letter/").text
    assert "Letters to post" not in [each.label for each in tasks_at_home(accounting)]


def test_a_reminder_printed_in_time_can_be_marked_as_posted_after_a_refused_reprint(
    role_client, time_machine
):
    queued_on_monday(time_machine, delivery="post")
    accounting, letters = role_client("accounting"), list(Letter.objects.filter(status="waiting"))
    Letter.objects.update(printed_at=noon(LATE))

    choose(accounting, "print_letters", letters)

    done, doubt = messages_of(run_action(accounting, "mark_posted", letters))
    assert done == "Done: 1. Skipped: 0."
    assert doubt.startswith("These may have been paid since they were printed")


def test_a_posted_reminder_is_not_printed_again(role_client, time_machine):
    invoice = queued_on_monday(time_machine, delivery="post", transfer_receipts=False)
    Letter.objects.update(status="posted", posted_on=LATE)
    typed(invoice, invoice.total)

    job = choose(role_client("accounting"), "print_letters", list(Letter.objects.all()))

    assert "ご入金を確認できておりません" not in pages_of(b"".join(job))[0]


def test_a_paid_reminder_is_not_asked_to_be_printed(role_client, time_machine):
    invoice = queued_on_monday(time_machine, delivery="post", transfer_receipts=False)
    typed(invoice, invoice.total)
    letters = list(Letter.objects.filter(status="waiting"))

    said = messages_of(run_action(role_client("accounting"), "mark_posted", letters))

    assert said[1].endswith("No longer needed")


def test_a_letter_dropped_by_mistake_is_due_again(time_machine):
    invoice = queued_on_monday(time_machine, delivery="post")
    Issuer.objects.update(bank_known_through=(today := LATE + timedelta(3)))
    edit(invoice.advertiser, reminders="off")
    assert send_reminders(today=today) == 0
    edit(invoice.advertiser, reminders="")

    assert [send_reminders(today=today) for _twice in range(2)] == [1, 0]


def test_a_letter_takes_the_place_of_a_mail_to_a_customer_who_moved_to_paper(smtp, time_machine):
    invoice = queued_on_monday(time_machine)
    Issuer.objects.update(bank_known_through=(today := LATE + timedelta(3)))
    edit(invoice.advertiser, delivery="post")
    drain()
    Letter.objects.update(status="posted", posted_on=today)

    assert [send_reminders(today=today) for _twice in range(2)] == [1, 0]
    assert Letter.objects.get(status="waiting").days_overdue == 3
    assert smtp.with_subject("お支払いのご確認") == []


@pytest.mark.parametrize(("posted", "next_one"), [(13, [14]), (15, [])])
def test_a_letter_posted_late_stands_for_that_days_reminder(time_machine, posted, next_one):
    due_on = queued_on_monday(time_machine, delivery="post").due_on
    Letter.objects.update(status="posted", posted_on=due_on + timedelta(posted))

    assert [each.days for each in due_reminders(today=due_on + timedelta(16))] == next_one
    assert [each.days for each in due_reminders(today=due_on + timedelta(30))] == [30]


def test_a_delayed_reminder_gives_way_to_the_next_and_to_reminders_turned_off(smtp, time_machine):
    invoice = queued_on_monday(time_machine)
    time_machine.move_to(noon(later := invoice.due_on + timedelta(14)))
    Issuer.objects.update(bank_known_through=later)
    drain()
    assert send_reminders(today=later) == 1
    edit(invoice.advertiser, reminders="off")
    drain()

    states = OutboxItem.objects.filter(kind="reminder_mail").values_list("state", flat=True)
    assert (list(states), smtp.with_subject("お支払いのご確認")) == (["superseded"] * 2, [])


@pytest.mark.parametrize(("lines", "mails"), [([], 1), (paid(33_000, on=LATE), 0)])
def test_a_reminder_that_mail_delayed_for_days_waits_for_fresh_news_of_the_bank(
    smtp, role_client, time_machine, lines, mails
):
    invoice = queued_on_monday(time_machine)
    drain()
    item = OutboxItem.objects.get(kind="reminder_mail")
    assert (item.state, item.reason, item.attempts_used) == ("pending", "reminder_held", 0)
    assert smtp.with_subject("お支払いのご確認") == []
    accounting = role_client("accounting")
    held = "Reminders held, because the bank's last business days are not known yet"
    [task] = [each for each in tasks_at_home(accounting) if each.label == held]
    assert task.count == 1
    assert invoice.number in accounting.get(task.url).text

    load(as_csv([*lines, *paid(-1, on=LATE + timedelta(2))]))
    Issuer.objects.update(bank_known_through=LATE + timedelta(2))
    assert "No reminder is due." in accounting.get(task.url).text
    let_time_pass()
    drain()
    assert len(smtp.with_subject("お支払いのご確認")) == mails
