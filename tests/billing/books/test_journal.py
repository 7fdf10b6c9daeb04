"""A year's journal, read back by beancount, and what closing a month does to it."""

import csv
import io
import json
import uuid
from collections import Counter
from datetime import date, timedelta

import pytest
from beancount import loader
from django.core.management import call_command

from billing.books.closing import ClosingRefusedError, close_month, ties_of
from billing.books.formats import FORMATS, export_month
from billing.books.journal import Journal
from billing.books.revenue import revenue_between
from billing.books.settled import sources_beside
from billing.documents.issuing import NewLine
from billing.invoicing.calendar import add_months, last_day
from billing.invoicing.credit_notes import credit_invoice, void_invoice, write_off
from billing.invoicing.settling import settle_differences
from billing.ledger.as_of import ageing_on
from billing.ledger.mistakes import withdraw_transfer
from billing.ledger.statements import statement_of
from billing.ledger.transfers import enter_transfer, refund_transfer
from billing.models import AccountNames, ClosedMonth
from delivery.reconciliation.runs import reconcile
from portal.console.paging import ROWS_PER_PAGE
from portal.models import Advertiser
from portal.sales.contracts import end_early
from tests.billing.invoicing.test_terms import APRIL, customer, issue
from tests.helpers.april import noon
from tests.helpers.billing_factories import (
    BillableAdvertiserFactory,
    billable_contract,
    issued_invoice,
)
from tests.helpers.pages import confirm, messages_of
from tests.helpers.paying import hear, paid_by_card
from tests.helpers.statements import as_csv, load

pytestmark = pytest.mark.django_db

MAY, JUNE = date(2026, 5, 1), date(2026, 6, 1)
YEAR = {"ends_on": date(2027, 3, 31), "billing_cycle": 12}
MONTHS = [add_months(APRIL, n) for n in range(-1, 14)]
# The columns of the number, the date, and each side's account and amount.
COLUMNS = {
    "yayoi": (1, 3, 4, 8, 10, 14),
    "freee": (2, 1, 4, 15, 18, 29),
    "moneyforward": (0, 1, 2, 8, 10, 16),
}


def rows_of(month, name="yayoi", journal=None):
    to = FORMATS[name]
    text = export_month(journal or Journal(), month, to=to).content.decode(to.encoding)
    rows = list(csv.reader(io.StringIO(text)))
    assert {len(row) for row in rows} <= {{"yayoi": 25, "freee": 33, "moneyforward": 27}[name]}
    return rows[bool(to.headings) :]


def net(month):
    sums = Counter()
    for row in rows_of(month):
        sums.update({row[4]: int(row[8])})
        sums.subtract({row[10]: int(row[14])})
    return {account: yen for account, yen in sums.items() if yen}


def pay(invoice, on, *, short=0):
    facts = {"advertiser": invoice.advertiser, "yen": invoice.total - short, "received_on": on}
    rest = {
        "shares": {invoice: invoice.total - short},
        "write_off_rest": [invoice] if short else [],
    }
    return enter_transfer(payment_id=uuid.uuid4(), by=None, today=on, **facts, **rest)[0]


@pytest.fixture
def year():
    """Two pay ¥100,000 a month ahead. One ends after September, and one is voided in June."""
    ending, voided = (billable_contract(monthly_yen=100_000, **YEAR) for _ in range(2))
    in_arrears = {"billing_timing": "arrears", "ends_on": YEAR["ends_on"]}
    billable_contract(advertiser=customer(), total_yen=500_000, **in_arrears)
    billable_contract(
        monthly_yen=45_678, billed_to=BillableAdvertiserFactory(), commission=20, **in_arrears
    )
    for contract in (ending, voided):
        call_command(
            "issue_invoices",
            month="2026-04",
            advertiser=[contract.advertiser.code],
            date="2026-03-25",
        )
    prepaid = pay(ending.billed_months.first().invoice, date(2026, 4, 30))
    for month in MONTHS[1:13]:
        today = last_day(month) + timedelta(3)
        if month == MAY:
            void_invoice(voided.billed_months.first().invoice, reason="宛名", by=None, today=today)
        if month == JUNE:
            end_early(ending, last_day=date(2026, 9, 30), take_down=False, today=today)
            settle_differences(ending, by=None, today=today)
            refund_transfer(prepaid, yen=660_000, refunded_on=today, reason="解約", by=None)
        for invoice in filter(None, issue(month, today)):
            if month.month == 8:
                line = NewLine.like(invoice.lines.first(), yen=1_234)
                credit_invoice(invoice, lines=[line], reason="見本", by=None, today=today)
            else:
                pay(invoice, today + timedelta(20), short=440 * (month.month % 2))


def deferred_by_hand(end):
    months_left = 12 - MONTHS.index(end.replace(day=1))
    of_the_ending = months_left - 6 * (end >= date(2026, 7, 3))
    # The void reverses April and May too, but they were earned, and are billed again.
    return 110_000 * (max(months_left, 0) + max(of_the_ending, 0))


def test_a_year_read_back_from_each_format_balances_and_agrees_with_keiji(time_machine, request):
    time_machine.move_to(noon(date(2026, 3, 25)))
    request.getfixturevalue("year")
    journal, named = Journal(), {"売掛金": "Assets:Receivable", "前受金": "Liabilities:Deferred"}
    for name, (number, day, *sides) in COLUMNS.items():
        text = ['plugin "beancount.plugins.auto_accounts"']
        for month in MONTHS:
            last = None
            for row in rows_of(month, name, journal):
                if last != (last := row[number]):
                    text.append(f'{row[day].replace("/", "-")} * "{last}"')
                for account, yen, sign in ((*sides[:2], 1), (*sides[2:], -1)):
                    if row[account]:
                        title = named.get(row[account], "Equity:Other")
                        text.append(f"  {title} {sign * int(row[yen])} JPY")
            end = last_day(month)
            owed = sum(statement_of(each, ends_on=end).balance for each in Advertiser.objects.all())
            for account, yen in zip(named.values(), (owed, -deferred_by_hand(end)), strict=True):
                text.append(f"{end + timedelta(1)} balance {account} {yen} ~ 0 JPY")
            assert sum(each.balance for each in ageing_on(end)) == owed
            assert [tie.difference for tie in ties_of(journal, month)[:2]] == [0, 0]
        entries, errors, _options = loader.load_string("\n".join(text))
        assert ([error.message for error in errors], len(entries) > 100) == ([], True)
    revenue = revenue_between(journal, APRIL, MAY)
    assert revenue.totals == [200_000 + 41_666 + 45_678, 200_000 + 41_667 + 45_678]
    assert revenue.commission == [9_135, 9_135]


def test_a_closed_month_never_changes_and_a_correction_falls_in_the_first_open_one():
    billable_contract()
    [invoice] = issue(APRIL)
    wrong = pay(invoice, date(2026, 4, 20), short=440)
    close_month(APRIL, by=None, today=JUNE)
    before = rows_of(APRIL)

    withdraw_transfer(wrong, reason="誤り", by=None)
    pay(invoice, date(2026, 4, 21))
    AccountNames.objects.create(bank="当座預金")
    Advertiser.objects.update(name="改名")

    assert rows_of(APRIL) == before
    assert net(MAY) == {"当座預金": 440, "支払手数料": -440}
    with pytest.raises(ClosingRefusedError, match="Close 2026-05 first"):
        close_month(JUNE, by=None, today=date(2026, 8, 1))
    close_month(MAY, by=None, today=JUNE)
    assert (net(MAY), net(JUNE)) == ({"当座預金": 440, "支払手数料": -440}, {})


def test_closing_month_after_month_leaves_the_journal_as_it_was(time_machine, request):
    time_machine.move_to(noon(date(2026, 3, 25)))
    request.getfixturevalue("year")
    whole = Journal()
    for month in MONTHS[2:10:3]:
        ClosedMonth.objects.update(reopened_at=noon(JUNE), reason="見本")
        close_month(month, by=None, today=date(2027, 6, 1))
        journal = Journal()
        assert journal.between(date.min, date.max) == whole.between(date.min, date.max)
        for each in (APRIL, add_months(month, 1)):
            assert ties_of(journal, each) == ties_of(whole, each)


def to_read():
    closing = ClosedMonth.objects.get()
    keys = {each["key"] for each in closing.entries}
    sources = sources_beside(keys, first_open=add_months(closing.month, 1))
    return [*sources.invoices, *sources.payments]


def test_only_a_credit_for_several_months_keeps_a_closed_invoice_open_to_change():
    billable_contract()
    [one], [two] = issue(APRIL), issue(JUNE)
    for invoice in (one, two):
        lines = [NewLine.like(invoice.lines.get(), yen=1000)]
        credit_invoice(invoice, lines=lines, reason="値引き", by=None, today=date(2026, 7, 10))
    close_month(date(2026, 7, 1), by=None, today=date(2026, 8, 1))
    assert to_read() == [two]


def test_what_a_closed_month_holds_is_read_again_only_once_it_is_touched():
    billable_contract()
    [invoice] = issue(APRIL)
    payment = pay(invoice, date(2026, 4, 20))
    close_month(APRIL, by=None, today=MAY)

    assert to_read() == []
    withdraw_transfer(payment, reason="誤り", by=None)
    void_invoice(invoice, reason="宛名", by=None, today=MAY)
    assert to_read() == [invoice, payment]
    assert net(MAY) == {"売上高": 33_000, "普通預金": -33_000}


def test_card_money_is_booked_as_stripe_reports_it(stripe, time_machine):
    time_machine.move_to(noon(date(2026, 5, 20)))
    payment = paid_by_card(stripe, issued_invoice())
    hear(
        stripe, stripe.refund(payment.payment_intent, 1_000), stripe.dispute(payment.payment_intent)
    )
    stripe.pay_out(5_000, arrives=int(noon(JUNE).timestamp()))
    stripe.charge_tax(7)
    for _twice in range(2):
        assert reconcile("payments").error == ""
    assert net(MAY) == {"売掛金": 1_000, "支払手数料": 2_695, "未収入金": -3_695}
    assert net(JUNE) == {"普通預金": 5_000, "未収入金": -5_000}


def test_a_name_is_shortened_or_named_and_stays_text(tmp_path):
    for code, name in (("A1", "=𠮷田製作所"), ("A2", '学校法人"見本"学園見本高等専修学校')):
        issued_invoice(advertiser=BillableAdvertiserFactory(code=code, name=name))
    file, out = tmp_path / "journal.csv", io.StringIO()
    call_command("export_journal", file, month="2026-04", format="yayoi", json=True, stdout=out)
    said = json.loads(out.getvalue())
    assert (said["entries"], said["debit"], said["credit"]) == (2, 66_000, 66_000)
    assert "U+20BB7" in said["warnings"][0]
    assert [row[5] for row in rows_of(APRIL)] == ["'=〓田製作所", "学校法人”見本”学…A2"]


def test_the_page_lists_what_is_left_closes_once_and_reopens_with_a_reason(role_client):
    billable_contract()
    load(as_csv([(date(2026, 4, 30), 500, "ﾀﾞﾚｶ")]))
    accounting, url = role_client("accounting"), "/admin/billing/closedmonth/close/?month=2026-04"
    page = accounting.get(url)
    assert [count for _label, _url, count in page.context["left"]] == [1, 1]
    assert [tie.difference for *_words, tie in page.context["ties"]] == [0, 0, -500]
    issue(APRIL)
    assert "changed after" in messages_of(confirm(accounting, page))[0]

    closed = confirm(accounting, accounting.get(url))
    assert "The month is closed" in messages_of(closed)[0]
    assert "needs a reason" in messages_of(accounting.post(url, {"reason": " "}, follow=True))[0]
    accounting.post(url, {"reason": "入金漏れ"})
    assert (ClosedMonth.objects.get().reason, Journal().closings) == ("入金漏れ", [])


def test_balances_and_revenue_are_shown_and_exported_as_of_a_day(role_client):
    invoice, accounting = issued_invoice(), role_client("accounting")
    refund_transfer(
        pay(invoice, date(2026, 6, 10)), yen=500, refunded_on=date(2026, 7, 1), reason="x", by=None
    )

    def last_row(page, **query):
        assert accounting.get(f"/admin/billing/account/{page}/", query).status_code == 200
        sheet = accounting.get(f"/admin/billing/account/{page}/", query | {"export": "csv"})
        return b"".join(sheet).decode().splitlines()[-1].split(",")[2:]

    assert last_row("as-of", day="2026-06-09") == ["0", "33000", "0", "0", "0", "0", "33000"]
    assert last_row("revenue", first="2026-04", last="2026-05") == ["30000", "30000", "0"]


def test_money_that_came_before_one_of_its_invoices_was_unallocated_until_then():
    contract = billable_contract()
    [april], [may] = issue(APRIL), issue(MAY)
    came, shares = may.issued_on - timedelta(days=1), {april: 33_000, may: 30_000}
    facts = {"advertiser": contract.advertiser, "yen": 63_000, "received_on": came}
    enter_transfer(payment_id=uuid.uuid4(), shares=shares, by=None, today=JUNE, **facts)

    days = (came - timedelta(days=1), came, may.issued_on)
    stood = [(sum(row.ages), row.unallocated) for day in days for row in ageing_on(day)]
    assert stood == [(33_000, 0), (0, 30_000), (3_000, 0)]


def test_a_page_of_balances_has_everyones_total_and_so_has_its_export(role_client):
    for _each in range(ROWS_PER_PAGE + 1):
        issued_invoice(yen=1000)
    accounting, url = role_client("accounting"), "/admin/billing/account/as-of/"
    asked = {"day": "2026-06-09"}
    assert "?day=2026-06-09&amp;page=2" in accounting.get(url, asked).text

    last = accounting.get(url, asked | {"page": 2}).context
    sheet = b"".join(accounting.get(url, asked | {"page": 2, "export": "csv"})).decode()

    assert (len(last["page"]), last["sums"][0][2][-1]) == (1, 1100 * (ROWS_PER_PAGE + 1))
    assert sheet.count(",1100\r\n") == ROWS_PER_PAGE + 1


def test_writing_off_a_year_billed_ahead_takes_its_months_to_come_out_of_the_books():
    billable_contract(monthly_yen=100_000, **YEAR)
    write_off(issue(APRIL)[0], yen_with_tax=1_320_000, reason="回収不能", by=None, today=JUNE)
    assert net(JUNE) == {
        "前受金": 1_100_000,
        "売上値引高": 330_000,
        "売掛金": -1_320_000,
        "売上高": -110_000,
    }
    assert net(date(2026, 7, 1)) == {}
