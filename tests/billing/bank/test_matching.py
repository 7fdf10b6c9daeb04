import io
import json
import uuid
from datetime import date, timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from billing.bank.booking import book_the_certain, undo
from billing.bank.coverage import Coverage
from billing.bank.matching import Matcher
from billing.invoicing.credit_notes import void_invoice
from billing.ledger.balances import advertiser_balance, outstanding
from billing.ledger.mistakes import withdraw_transfer
from billing.ledger.transfers import PossibleRepeatError, enter_transfer
from billing.mail.reminding import due_reminders, send_reminders
from billing.models import (
    BankLayout,
    BankStatement,
    CreditNote,
    Deposit,
    Invoice,
    Issuer,
    PayerName,
    Payment,
)
from delivery.models import OutboxItem
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers.april import noon
from tests.helpers.billing_factories import BillableAdvertiserFactory, IssuerFactory, issued_invoice
from tests.helpers.delivering import edit
from tests.helpers.pages import confirm, form_values, messages_of, run_action, url_of
from tests.helpers.statements import as_csv, as_zengin, load

pytestmark = pytest.mark.django_db

DUE, LATE = date(2026, 5, 29), date(2026, 6, 8)
WAITING, IMPORT = "/admin/billing/deposit/waiting/", "/admin/billing/deposit/import/"


def owing(name="カ）ミホン", **invoice):
    return issued_invoice(advertiser=BillableAdvertiserFactory(payer_name=name), **invoice)


def paid(*amounts, name="ｶ)ﾐﾎﾝ", on=DUE):
    return [(on, yen, name) for yen in amounts]


def statuses():
    return list(Deposit.objects.order_by("received_on", "pk").values_list("status", flat=True))


def typed(invoice, yen, **more):
    facts = {"advertiser": invoice.advertiser, "yen": yen, "received_on": DUE} | more
    return enter_transfer(payment_id=uuid.uuid4(), by=None, today=DUE, **facts)[0]


@pytest.mark.parametrize("order", [(0, 1, 0), (1, 0, 1), (2, 0, 1), (0, 3, 1, 2)])
def test_each_deposit_is_taken_once_and_two_alike_are_two(order):
    lines = [*paid(100, on=DUE - timedelta(1)), *paid(500, 500), *paid(700, on=LATE)]
    files = [
        as_csv(lines[:2]),
        as_csv(lines[2:], opening=1_000_600),
        as_zengin(lines),
        as_zengin(lines, kind=1),
    ]
    for each in order:
        load(files[each])
    assert sorted(Deposit.objects.values_list("yen", flat=True)) == [100, 500, 500, 700]


def test_what_is_certain_is_booked_and_the_rest_waits():
    first = owing()
    issued_invoice(advertiser=first.advertiser, yen=10_000)
    twin = owing("ユ）フタゴ")
    issued_invoice(advertiser=twin.advertiser)
    for _both in range(2):
        owing("ドウメイ")
    lines = [
        *paid(44_000),
        *paid(44_000, on=LATE),
        *paid(33_000, name="ﾕ)ﾌﾀｺﾞ", on=LATE),
        *paid(66_000, name="ｶ)ﾌﾀｺﾞ", on=LATE),
        *paid(33_000, name="ﾄﾞｳﾒｲ", on=LATE),
        *paid(12, name="ｹﾂｻﾝﾘｿｸ", on=LATE),
        *paid(33_000, name="ｽﾄﾗｲﾌﾟｼﾞﾔﾊﾟﾝ(ｶ", on=LATE),
    ]
    preview = load(as_zengin(lines), dry_run=True)
    assert (Deposit.objects.count(), load(as_zengin(lines)).counts) == (0, preview.counts)
    assert statuses() == ["booked", *["waiting"] * 4, "interest", "payout"]
    assert advertiser_balance(first.advertiser) == 0


def test_one_click_books_and_teaches_the_name_and_the_fee(role_client):
    invoice, accounting = owing(""), role_client("accounting")
    load(as_csv(paid(32_560, name="ｶ)ｵﾔｶﾞｲｼﾔ 0001")))
    page = accounting.get(WAITING)
    [(deposit, [match, *_others])] = page.context["rows"]
    assert "¥440 short" in page.text
    for _twice in range(2):
        last = accounting.post(WAITING, {"deposit": deposit.pk, "match": match.seen}, follow=True)
    assert (outstanding(invoice), messages_of(last)) == (
        0,
        ["This deposit has been dealt with already."],
    )

    for yen, on in ((32_120, LATE), (32_560, LATE + timedelta(1))):
        issued_invoice(advertiser=invoice.advertiser, yen=30_000 if yen == 32_120 else 50_000)
        load(as_csv(paid(yen, name="オヤガイシヤ（カ", on=on)))
    assert statuses() == ["booked", "waiting", "booked"]


def test_a_wrong_match_is_undone_and_unlearnt_in_one_step(role_client):
    wrong, accounting = owing(""), role_client("accounting")
    load(as_csv(paid(33_000)))
    accounting.post(
        WAITING, {"deposit": Deposit.objects.get().pk, "customer": str(wrong.advertiser)}
    )
    assert (outstanding(wrong), PayerName.objects.count()) == (0, 1)

    run_action(accounting, "undo", list(Deposit.objects.all()))

    assert (outstanding(wrong), PayerName.objects.count(), statuses()) == (33_000, 0, ["waiting"])
    assert load(as_csv(paid(33_000))).counts["new"] == 0


@pytest.mark.parametrize("name", ["カ）ミホン", ""])
def test_a_transfer_that_was_typed_in_is_linked_and_not_booked_again(name):
    invoice = owing(name)
    issued_invoice(advertiser=invoice.advertiser)
    payment = typed(invoice, 33_000)
    load(as_csv(paid(33_000)))
    assert (statuses(), Payment.objects.count()) == (["linked"], 1)
    undo(Deposit.objects.all(), by=None)
    assert not Payment.objects.get().is_withdrawn
    withdraw_transfer(payment, reason="誤り", by=None)
    assert statuses() == ["waiting"]


def test_a_cancellation_and_what_it_cancels_go_to_a_person():
    owing()
    assert load(as_zengin(paid(33_000, -33_000), kind=1)).counts["waiting"] == 2


def test_a_deposit_pays_no_invoice_that_came_after_it():
    owing(issued_on=LATE)
    assert load(as_csv(paid(33_000))).counts["booked"] == 0


def test_an_unknown_layout_is_pointed_at_once(role_client):
    invoice, accounting = owing(), role_client("accounting")

    def upload(day):
        text = f"見本信金\n処理日,相手,入,出\n2026/5/{day},ｶ)ﾐﾎﾝ,33000,\n"
        return accounting.post(IMPORT, {"file": io.BytesIO(text.encode("cp932"))})

    columns = {
        "name": "見本信金",
        "day": "処理日",
        "payer": "相手",
        "deposit": "入",
        "withdrawal": "出",
    }
    preview = confirm(accounting, upload(29), **columns)
    assert (str(invoice) in preview.text, BankLayout.objects.count()) == (True, 0)
    assert "Booked: 1" in messages_of(confirm(accounting, preview))[0]
    assert "Waiting: 1" in upload(30).text


def test_only_what_was_previewed_is_booked(role_client):
    invoice, accounting = owing(), role_client("accounting")
    preview = accounting.post(IMPORT, {"file": io.BytesIO(as_csv(paid(33_000)))})
    typed(invoice, 1)
    assert "changed after the preview" in accounting.post(IMPORT, form_values(preview)).text
    assert not Deposit.objects.exists()


def test_the_command_counts_and_says_that_some_wait(tmp_path):
    owing()
    (file := tmp_path / "bank.txt").write_bytes(as_zengin(paid(33_000, 5, -9)))
    with pytest.raises(SystemExit, match="3"):
        call_command("import_bank", file, json=True, stdout=(out := io.StringIO()))
    said = json.loads(out.getvalue())
    assert [said[key] for key in ("deposits", "yen", "new", "booked", "waiting", "errors")] == [
        2,
        33_005,
        2,
        1,
        1,
        [],
    ]


def holds():
    return [each.hold for each in due_reminders(today=LATE)]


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


def test_a_transfer_typed_with_a_digit_missing_says_what_is_still_owed(role_client):
    invoice, accounting = owing(), role_client("accounting")
    url = f"{reverse('admin:billing_payment_add')}?advertiser={invoice.advertiser.pk}"
    typed_in = form_values(accounting.get(url)) | {"yen": 3_300}
    said = messages_of(accounting.post(url, typed_in, follow=True))
    assert said[1].startswith(f"¥29,700 of {invoice} is still owed.")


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


def bring_in(customer, yen):
    row = f"INV-000001,{customer.code},2026/2/28,2026/3/31,{yen}"
    text = f"請求書番号,広告主コード,請求日,支払期限,未入金額\n{row}"
    return import_sheet(KINDS["balances"], io.BytesIO(text.encode()))


def test_an_old_balance_is_paid_and_aged_but_never_sent(admin_client):
    IssuerFactory(bank_known_through=LATE)
    customer = BillableAdvertiserFactory(payer_name="ミホン")
    assert [bring_in(customer, 55_000).created for _twice in range(2)] == [1, 0]
    assert bring_in(customer, 5_500).errors
    void_invoice(Invoice.objects.get(), reason="誤り", by=None, today=DUE)
    assert bring_in(customer, 5_500).created == 1
    assert not OutboxItem.objects.filter(kind="document_mail").exists()
    assert (holds(), advertiser_balance(customer)) == ([], 5_500)
    assert {admin_client.get(url_of(each)).status_code for each in Invoice.objects.all()} == {200}

    new = issued_invoice(advertiser=customer)
    load(as_csv(paid(5_500)))
    assert (outstanding(new), advertiser_balance(customer), CreditNote.objects.count()) == (
        33_000,
        33_000,
        1,
    )


def test_a_new_fee_is_shown_before_it_is_written_off_for_a_customer_that_was_typed(role_client):
    invoice = owing("")
    load(as_csv(paid(32_560)))
    chosen = {"deposit": Deposit.objects.get().pk, "customer": invoice.advertiser.code}
    assert "¥440 short" in role_client("accounting").post(WAITING, chosen).text
    assert statuses() == ["waiting"]


def test_a_day_that_two_layouts_order_differently_loses_nothing():
    for name in ("ミホン", "タニン"):
        owing(name)
    load(as_csv(paid(33_000)))
    load(as_zengin([*paid(33_000, name="ﾀﾆﾝ"), *paid(33_000)]))
    assert (statuses(), Payment.objects.values("advertiser").distinct().count()) == (
        ["booked"] * 2,
        2,
    )


@pytest.mark.parametrize("name", ["ｶﾄｳ ﾀﾛｳ", "佐藤利子", "ｶ)ｽﾄﾗｲﾌﾟ"])
def test_a_name_like_a_banks_own_word_is_a_name(name):
    load(as_csv(paid(33_000, name=name)))
    owing(name)
    assert book_the_certain(by=None, today=LATE).count == 1


@pytest.mark.parametrize(("parts", "days_before"), [((30_000, 3_000), 0), ((33_000,), 8)])
def test_what_may_have_been_typed_otherwise_is_not_booked_again(parts, days_before):
    invoice = owing()
    for yen in parts:
        typed(invoice, yen, received_on=DUE - timedelta(days_before))
    issued_invoice(advertiser=invoice.advertiser)
    load(as_csv(paid(33_000)))
    assert statuses() == ["waiting"]


def test_typing_what_was_imported_is_queried_and_its_fee_has_the_deposits_day():
    invoice = owing()
    typed(
        earlier := issued_invoice(advertiser=invoice.advertiser, yen=1_000),
        660,
        received_on=date(2026, 4, 1),
        shares={earlier: 660},
        write_off_rest=[earlier],
    )
    load(as_csv(paid(32_560)))
    assert invoice.credit_notes.get().issued_on == DUE
    with pytest.raises(PossibleRepeatError, match="was imported"):
        typed(invoice, 32_560, received_on=DUE + timedelta(1))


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


def test_a_wrong_file_is_taken_back_unless_something_was_booked_from_it(role_client):
    owing()
    load(as_csv(paid(33_000)))
    load(as_csv(paid(5, on=date(2023, 4, 7))))
    accounting = role_client("accounting")
    said = messages_of(run_action(accounting, "take_back", list(BankStatement.objects.all())))
    assert (said[0], statuses(), Coverage().gaps) == ("Done: 1. Skipped: 1.", ["booked"], [])
    assert "Undo the match" in accounting.get(url_of(Deposit.objects.get())).text


@pytest.mark.parametrize(
    ("typed", "status"), [("精機", "booked"), ("見本", "waiting"), ("", "waiting")]
)
def test_part_of_a_name_is_enough_where_only_one_customer_has_it(role_client, typed, status):
    for name in ("見本精機株式会社", "見本建設"):
        issued_invoice(advertiser=BillableAdvertiserFactory(name=name))
    load(as_csv(paid(33_000, name="ﾀﾞｲﾋﾖｳ")))

    role_client("accounting").post(
        WAITING, {"deposit": Deposit.objects.get().pk, "customer": typed}
    )

    assert Deposit.objects.get().status == status
