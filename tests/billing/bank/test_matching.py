import io
import json
from datetime import date, timedelta

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import timezone

from billing.bank.booking import book_the_certain, undo
from billing.bank.coverage import Coverage
from billing.invoicing.credit_notes import void_invoice
from billing.ledger.balances import advertiser_balance, outstanding
from billing.ledger.mistakes import withdraw_transfer
from billing.ledger.transfers import PossibleRepeatError
from billing.models import (
    BankLayout,
    BankStatement,
    CreditNote,
    Deposit,
    Invoice,
    PayerName,
    Payment,
)
from delivery.models import OutboxItem
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers.billing_factories import BillableAdvertiserFactory, IssuerFactory, issued_invoice
from tests.helpers.deposits import DUE, IMPORT, LATE, WAITING, holds, owing, paid, statuses, typed
from tests.helpers.pages import confirm, form_values, messages_of, run_action, url_of
from tests.helpers.statements import as_csv, as_zengin, load

pytestmark = pytest.mark.django_db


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
    [(deposit, [match, *_others], _doubt)] = page.context["rows"]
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


def test_a_deposit_that_is_left_to_a_person_says_why(role_client):
    owing()
    others = [*paid(500, -500, 7, name="ﾀﾆﾝ"), *paid(12, name="ｹﾂｻﾝﾘｿｸ")]
    load(as_zengin([*paid(33_000), *others], kind=1))
    undo(Deposit.objects.all(), by=None)
    tomorrow = timezone.localdate() + timedelta(1)
    for day in (LATE, tomorrow):
        statement = BankStatement.objects.get()
        Deposit.objects.create(
            statement=statement, received_on=day, yen=500, payer="ﾍﾞﾂ", is_doubtful=True
        )

    page = role_client("accounting").get(WAITING)

    doubts = [doubt for _deposit, _matches, doubt in page.context["rows"]]
    assert [doubt and doubt[:20] for doubt in doubts] == [
        "Its match was undone",
        "The bank has cancell",
        None,
        None,
        "It had been set asid",
        "It may repeat a depo",
        "Its day had not come",
    ]
    assert doubts[0] in page.text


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


def test_a_transfer_typed_with_a_digit_missing_says_what_is_still_owed(role_client):
    invoice, accounting = owing(), role_client("accounting")
    url = f"{reverse('admin:billing_payment_add')}?advertiser={invoice.advertiser.pk}"
    typed_in = form_values(accounting.get(url)) | {"yen": 3_300}
    said = messages_of(accounting.post(url, typed_in, follow=True))
    assert said[1].startswith(f"¥29,700 of {invoice} is still owed.")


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
