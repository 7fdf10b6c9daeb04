"""Each customer's own terms: dates, choosing what to issue, total prices and agencies."""

import io
import json
from datetime import date

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, transaction
from django.db.models import Sum
from django.urls import reverse
from PIL import Image

from billing.documents.pdf.layout import render
from billing.invoicing.run import issue_month
from billing.mail.reminding import send_reminders
from billing.models import Account, Invoice, Issuer
from delivery.receiver.models import ContractRecord
from portal.models import Advertiser, Contract
from portal.sales.contracts import end_early
from portal.sales.renewals import renew, usual_terms
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers.april import noon
from tests.helpers.billing_factories import BillableAdvertiserFactory, billable_contract
from tests.helpers.delivering import drain, edit
from tests.helpers.factories import PlacementFactory
from tests.helpers.pages import confirm, messages_of, submit, url_of
from tests.helpers.papers import text_of

pytestmark = pytest.mark.django_db

APRIL, MARCH = date(2026, 4, 1), date(2027, 3, 1)
YEAR = {"ends_on": date(2027, 3, 31), "total_yen": 500_000}
MONTH_END, TWENTIETH = (31, 1, 31), (20, 2, 10)


def customer(terms=MONTH_END, **fields):
    named = dict(zip(("closing_day", "payment_month", "payment_day"), terms, strict=True))
    return BillableAdvertiserFactory(**named, **fields)


def issue(month, today=None):
    return [each.invoice for each in issue_month(month, by=None, today=today or month)]


def preview(client, **query):
    return client.get(reverse("admin:billing_invoice_issue_month", query=query))


@pytest.mark.parametrize(
    ("terms", "timing", "today", "dates"),
    [
        (MONTH_END, "arrears", "2027-04-10", "2027-03-31 2027-04-30"),
        (MONTH_END, "arrears", "2027-03-25", "2027-03-25 2027-04-30"),
        (TWENTIETH, "arrears", "2027-04-10", "2027-03-20 2027-05-10"),
        (TWENTIETH, "advance", "2027-02-25", "2027-02-25 2027-05-10"),
        ((31, 1, 25), "arrears", "2027-04-01", "2027-03-31 2027-04-23"),
        ((None, None, None), "arrears", "2027-04-10", "2027-04-10 2027-05-31"),
    ],
)
def test_an_invoice_is_dated_and_due_by_its_customers_terms(terms, timing, today, dates):
    billable_contract(advertiser=customer(terms), billing_timing=timing, starts_on=MARCH)
    [invoice] = issue(MARCH, date.fromisoformat(today))
    assert f"{invoice.issued_on} {invoice.due_on}" == dates


def test_a_charge_after_the_closing_day_waits_for_the_next_invoice():
    contract = billable_contract(advertiser=customer(TWENTIETH), billing_timing="arrears")
    contract.advertiser.charges.create(description="制作費", yen=1, charged_on=date(2026, 4, 21))
    assert [issue(each)[0].subtotal for each in (APRIL, date(2026, 5, 1))] == [30_000, 30_001]


def test_an_invoice_that_went_out_after_its_due_date_is_not_reminded_of_at_once():
    billable_contract(advertiser=customer(), billing_timing="arrears")
    issue(APRIL, date(2026, 6, 10))
    Issuer.objects.update(bank_known_through=date(2026, 6, 23))
    assert [send_reminders(today=date(2026, 6, day)) for day in (11, 24)] == [0, 1]


def test_a_payment_day_before_the_closing_day_is_refused():
    with pytest.raises(IntegrityError, match="pays_after_closing"), transaction.atomic():
        customer((20, 0, 10))


def test_arrears_for_a_month_that_is_not_over_start_unticked(time_machine, role_client):
    time_machine.move_to(noon(date(2026, 3, 25)))
    prepaid = billable_contract(billing_cycle=12, **YEAR)
    billable_contract(billing_timing="arrears")
    billable_contract(billing_timing="arrears", advertiser=prepaid.advertiser)
    accounting = role_client("accounting")

    page = preview(accounting, month="2026-04")
    assert [row.is_ticked for row in page.context["rows"]] == [True, False, False]
    confirm(accounting, page)
    assert [each.total for each in Invoice.objects.all()] == [550_000]


@pytest.mark.parametrize("changed", [{"month": "2026-05"}, {"dated": "2026-04-30"}])
def test_what_was_changed_and_not_previewed_issues_nothing(time_machine, role_client, changed):
    time_machine.move_to(noon(date(2026, 5, 10)))
    billable_contract()
    accounting = role_client("accounting")
    page = confirm(accounting, preview(accounting, month="2026-04"), **changed)
    assert "was changed" in messages_of(page)[0]
    assert not Invoice.objects.exists()

    confirm(accounting, page)
    invoice = Invoice.objects.get()
    assert changed.get("month") == f"{invoice.month:%Y-%m}" or changed["dated"] == str(
        invoice.issued_on
    )


def test_invoice_now_bills_that_contract_alone(time_machine, role_client):
    time_machine.move_to(noon(date(2026, 3, 2)))
    contract = billable_contract()
    billable_contract(advertiser=contract.advertiser)
    accounting = role_client("accounting")
    assert f"contract={contract.pk}&amp;month=2026-04" in accounting.get(url_of(contract)).text
    confirm(accounting, preview(accounting, month="2026-04", contract=contract.pk))
    assert Invoice.objects.get().lines.get().contract == contract


def test_the_command_takes_customers_a_timing_and_a_date(time_machine):
    time_machine.move_to(noon(date(2026, 5, 10)))
    for code, timing in (("A", "arrears"), ("B", "advance"), ("C", "arrears")):
        billable_contract(advertiser=customer(code=code), billing_timing=timing)

    def issued(*more):
        call_command(
            "issue_invoices", "--month=2026-04", "--json", *more, stdout=(out := io.StringIO())
        )
        rows = json.loads(out.getvalue())["invoices"]
        return [(row["advertiser"], row["issued_on"], row["due_on"]) for row in rows]

    narrowed = ("--advertiser=A", "--advertiser=B", "--timing=arrears")
    assert (
        issued(*narrowed, "--dry-run") == issued(*narrowed) == [("A", "2026-04-30", "2026-05-29")]
    )
    assert issued("--advertiser=C", "--date=2026-05-01") == [("C", "2026-05-01", "2026-05-29")]
    for wrong in ("--advertiser=Z", "--date=2025-05-01", "--date=x"):
        with pytest.raises((CommandError, SystemExit)):
            issued(wrong)
    assert Invoice.objects.count() == 2


@pytest.mark.parametrize("cycle", [0, 1, 3, 6, 12])
@pytest.mark.parametrize(("commission", "net"), [(None, 500_000), (20, 400_000)])
def test_a_total_price_adds_up_exactly_under_any_cycle(cycle, commission, net):
    agency = commission and customer()
    billable_contract(
        billing_cycle=cycle,
        starts_on=date(2026, 4, 17),
        billed_to=agency,
        commission=commission,
        **YEAR,
    )
    for month in range(3, 15):
        issue(date(2026 + month // 12, month % 12 + 1, 1))
    assert Invoice.objects.aggregate(yen=Sum("subtotal"))["yen"] == net


def test_ending_early_bills_part_of_a_total_price_and_a_renewal_keeps_the_terms():
    ended, agency = billable_contract(**YEAR), customer()
    end_early(ended, last_day=date(2026, 9, 30), take_down=False, today=APRIL)
    assert issue(MARCH)[0].subtotal == 250_000

    old = billable_contract(billed_to=agency, commission=20, order_number="PO-1", **YEAR)
    new = renew(old, terms=usual_terms(old), placements=[], by=None)
    assert (new.total_yen, new.billed_to, new.commission, new.order_number) == (
        500_000,
        agency,
        20,
        "",
    )


def test_the_receiver_hears_a_total_price_as_its_monthly_average(transactional_db):
    contract = PlacementFactory(contract=billable_contract(**YEAR)).contract
    contract.fees.all().delete()
    drain()
    assert ContractRecord.objects.get().monthly_fee == 41_666
    edit(contract, total_yen=600_000)
    drain()
    assert ContractRecord.objects.get().monthly_fee == 50_000


def test_an_agency_gets_one_invoice_that_names_each_client_and_its_ad():
    agency = customer(name="見本広告社")
    for name in ("見本工業", "見本学院"):
        client = BillableAdvertiserFactory(name=name, billing_email="")
        contract = billable_contract(
            advertiser=client,
            billed_to=agency,
            commission=20,
            order_number="PO-7",
            invoice_note="至急",
        )
        PlacementFactory(
            contract=contract, creative__title="採用😀", primary_school__name="見本高校"
        )

    [invoice] = issue(APRIL)

    assert (invoice.advertiser, invoice.total) == (agency, 52_800)
    text = text_of(render(invoice))
    for words in (
        "見本工業",
        "見本学院",
        "¥30,000-¥6,000¥24,000",
        "広告：採用",
        "見本高校",
        "PO-7",
    ):
        assert words in text
    assert ("件名広告掲載料（2026年4月分）" in text, "見本学院：至急" in text) == (True, True)


def test_a_logo_and_a_seal_stay_with_the_invoices_that_had_them(role_client):
    billable_contract()
    accounting, url = role_client("accounting"), url_of(Issuer.objects.get())

    def picture(colour):
        Image.new("RGB", (900, 300), colour).save(file := io.BytesIO(), "PNG")
        file.seek(0)
        return file

    assert "Choose a PNG" in submit(accounting, url, new_logo=io.BytesIO(b"%PDF")).text
    submit(accounting, url, new_logo=picture("navy"), new_seal=picture("red"))
    [first] = issue(APRIL)
    submit(accounting, url, no_logo="on")
    [second] = issue(date(2026, 5, 1))
    assert [render(each).count(b"/Width 700") for each in (first, second)] == [2, 1]


def test_a_statement_has_a_pdf_and_an_export_has_what_the_books_need(role_client):
    contract, accounting = (
        billable_contract(advertiser=customer(code="A-7")),
        role_client("accounting"),
    )
    [invoice] = issue(APRIL)

    pdf = accounting.get(url_of(Account(pk=contract.advertiser_id)), {"pdf": 1}).content
    assert f"請求書{invoice}¥33,000¥33,000" in text_of(pdf)
    sheet = b"".join(accounting.get(url_of(Invoice) + "export.csv")).decode()
    assert "A-7,2026-04-01,2026-04-01,2026-04-30,30000,3000" in sheet


def load(kind, *lines):
    return import_sheet(KINDS[kind], io.BytesIO("\n".join(lines).encode()))


@pytest.mark.parametrize("rate", ["20%", "２０％", "0.2", "20"])
def test_terms_come_from_sheets_and_export_as_they_import(admin_client, rate):
    advertisers = load(
        "advertisers",
        "広告主コード,会社名,締め日,支払月,支払日,送付方法,メールアドレス",
        "A,見本工業,末,翌月,末,郵送,",
        'G,見本広告社,20,翌々月,10日,メール,"a@example.com, b@example.com"',
    )
    contracts = load(
        "contracts",
        "契約コード,広告主コード,状態,開始日,終了日,契約総額（税抜）,請求先コード,手数料率",
        f'C,A,有効,2026/4/1,2027/3/31,"500,000",G,{rate}',
    )
    assert advertisers.errors == contracts.errors == []
    terms = Advertiser.objects.values_list(
        "closing_day", "payment_month", "payment_day", "delivery"
    )
    assert list(terms) == [(*MONTH_END, "post"), (*TWENTIETH, "mail")]
    assert list(Contract.objects.values_list("total_yen", "billed_to__code", "commission")) == [
        (500_000, "G", 20)
    ]
    for kind, model in (("advertisers", Advertiser), ("contracts", Contract)):
        sheet = io.BytesIO(b"".join(admin_client.get(url_of(model) + "export.xlsx")))
        again = import_sheet(KINDS[kind], sheet)
        assert (again.errors, again.created, again.updated) == ([], 0, 0)
    assert load("advertisers", "広告主コード,会社名,締め日", "A,見本工業,28").errors


def test_what_was_unticked_stays_so_when_the_page_comes_back(role_client):
    for address in ("a@example.com", "b@example.com", ""):
        billable_contract(advertiser=BillableAdvertiserFactory(billing_email=address))
    accounting = role_client("accounting")
    page = preview(accounting, month="2026-04")
    page = confirm(accounting, page, invoice=page.context["rows"][0].seen, preview="on")
    back = confirm(accounting, page)
    assert [row.is_ticked for row in back.context["rows"]] == [False]


def test_arrears_that_a_later_run_catches_keep_their_own_closing_day():
    billable_contract(advertiser=customer(), billing_timing="arrears", ends_on=date(2026, 4, 30))
    assert issue(date(2026, 5, 1), date(2026, 5, 10))[0].issued_on == date(2026, 4, 30)
