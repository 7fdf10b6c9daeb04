"""The accountant's year: invoices, the post, the bank's statement, credits and closing."""

import re
from datetime import date
from unicodedata import normalize

from tests.year.account import (
    DAY,
    FIRST_DAY,
    LAST_DAY,
    YEAR,
    Transfer,
    days,
    is_bank_day,
    month_after,
)
from tests.year.browser import words
from tests.year.checker import pages_of
from tests.year.faults import OLD_STATEMENT, STATEMENT_TWICE, WRONG_CUSTOMER
from tests.year.office import Mail

_OPENING_YEN, _EXPENSES = 10_000_000, -1000


def plan_books(office):
    for months in range(1, 16):
        month = month_after(date(YEAR, 1, 1), months)
        office.plan(month + 2 * DAY, issue_invoices, office, month_after(month, -1))
        office.plan(month + 14 * DAY, close_the_month, office, month_after(month, -1))
    for year in (YEAR, YEAR + 1):
        office.plan(date(year, 3, 16), issue_invoices, office, date(year, 4, 1))
    for monday in (day for day in days(FIRST_DAY, LAST_DAY) if day.weekday() == 0):
        office.plan(monday, import_the_statement, office)
        office.plan(monday, post_letters, office)


def issue_invoices(office, month):
    accountant = office.accountant.go("Issue a month's invoices")
    accountant.follow(f"{month:%B %Y}")
    while accountant.page.select("[name=invoice][checked]"):  # It stops after 20 seconds.
        office.press_maybe_twice(accountant, "Issue").expect("Invoices issued")
    office.plan(office.today + DAY, post_letters, office)


def post_letters(office):
    accountant = office.accountant.home()
    if not accountant.links("Letters to post", accountant.content):
        return
    accountant.follow("Letters to post")
    listing = accountant.url
    if not (rows := accountant.rows("To post", "見本")):  # Only reminders that are held.
        return
    printed = accountant.act_on(rows, "Print as one PDF").response
    office.mails += _as_letters(pages_of(printed.getvalue()), office.today)
    accountant.visit(listing).act_on(accountant.rows("Printed, not posted"), "Mark as posted")
    accountant.press("Confirm").expect("Skipped: 0.")


def _as_letters(pages, day):
    """An envelope goes to the name on its cover sheet."""
    titles = {"返還請求書": "返還請求書のご送付", "適格請求書": "請求書のご送付"}
    for page in pages:
        if "送付状" in page:
            to = re.search(r"見本[^\d市町]+\d{3}(?=御中)", page)[0]
            for number in re.findall(r"請求書(INV-B?\d{6})はお支払期限", page):
                yield Mail(day, to, f"お支払いのご確認：請求書 {number}", page, [])
        elif page.startswith("番号"):
            subject = next((title for word, title in titles.items() if word in page[:60]), "")
            yield Mail(day, to, subject, page, [])


def statement(office, *, made_on):
    """It overlaps the last one, and ends the day before. Some days have no line."""
    spent_on = [day for day in days(FIRST_DAY, LAST_DAY) if is_bank_day(day) and day.day % 3]
    lines = [(day, _EXPENSES, "ｹｲﾋ") for day in spent_on]
    lines += [(each.day, each.yen, each.name) for each in office.account.transfers]
    since = min(made_on - 12 * DAY, office.account.imported_through)
    rows, balance = ["日付,摘要,摘要内容,支払い金額,預かり金額,差引残高"], _OPENING_YEN
    for day, yen, name in sorted(lines, key=lambda line: line[0]):
        balance += yen
        if since <= day < made_on:
            rows.append(
                f"{day:%Y/%m/%d},振込,{name},{max(-yen, 0) or ''},{max(yen, 0) or ''},{balance}"
            )
    return "statement.csv", "\r\n".join(rows).encode("cp932")


def import_the_statement(office):
    is_old = office.slips_into(OLD_STATEMENT)
    made_on = office.today - 6 * DAY if is_old else office.today
    accountant, file = office.accountant, statement(office, made_on=made_on)
    accountant.go("Import a bank statement").press("Preview", file=file)
    office.press_maybe_twice(accountant, "Import, and book")
    office.account.imported_through = made_on - DAY
    seems_old = "The bank is known only through" in accountant.said
    if is_old and seems_old:
        is_old.told = accountant.said
    match_deposits(office)
    if fault := office.slips_into(STATEMENT_TWICE):
        accountant.go("Import a bank statement").press("Preview", file=file)
        if "Imported before" in accountant.text and "New: 0." in accountant.text:
            fault.told = accountant.text
        accountant.press("Import, and book")
    if seems_old and not is_old:  # The last days had no line.
        accountant.go("Reminders").press("Save", day=made_on - DAY).expect("Saved.")


def match_deposits(office):
    """She knows whose each is, if need be by ringing round."""
    accountant = office.accountant
    while True:
        panels = [(each, _transfer_of(office, each)) for each in accountant.page.select(".deposit")]
        instead = office.in_place_of_matching
        waiting = [(panel, its) for panel, its in panels if instead.get(its, True)]
        if not waiting:
            return
        panel, transfer = waiting[0]
        transfer.needed_a_person = True
        if slip := instead.pop(transfer, None):
            slip(panel)
        else:
            _book(accountant, panel, transfer)


def _transfer_of(office, panel):
    day, *_name, yen, _remark = words(panel.h2).split()
    shown = (date.fromisoformat(day), int(yen[1:].replace(",", "")))
    alike = [each for each in office.account.transfers if (each.day, each.yen) == shown]
    return next(each for each in alike if normalize("NFKC", each.name) in words(panel.h2))


def _book(accountant, panel, transfer):
    numbers = {bill.number for bill in transfer.bills}

    def right_row(rows):
        return next((r for r in rows if set(re.findall(r"INV-\w+", words(r))) == numbers), None)

    if not (row := right_row(panel.select("tr"))):
        accountant.press("Book for this customer", panel, customer=transfer.payer.name)
        if "Nothing is booked yet" not in accountant.said:
            accountant.expect("Undo the match")
            return
        row = right_row(accountant.page.select(".deposit tr"))
    accountant.press("Book this", row).expect("Undo the match")


def close_the_month(office, month):
    accountant = office.accountant
    _decide_credits(office)
    accountant.go("Close the month")
    accountant.press("Show", accountant.content, month=f"{month:%Y-%m}")
    office.account.ties[month] = "Ties" in accountant.text and "Differs" not in accountant.text
    office.press_maybe_twice(accountant, "Close").expect("Closed month")
    office.account.journals[month] = journal_of(accountant)


def journal_of(accountant):
    return accountant.download("Download for マネーフォワード")


def journals_at_the_end(office):
    return {
        month: journal_of(office.accountant.visit(f"{page}?month={month:%Y-%m}"))
        for page in [office.accountant.go("Close the month").url]
        for month in office.account.journals
    }


def _decide_credits(office):
    """Those of the months that are over. What that leaves overpaid goes back through the bank."""
    accountant = office.accountant.home()
    if not accountant.links("Proposed credits to decide"):
        return
    for page in accountant.follow("Proposed credits to decide").each_page():
        waiting = page.rows("Proposed", "見本")
        if rows := [row for row in waiting if f"{office.today:%Y-%m} ¥" not in words(row)]:
            page.act_on(rows, "Approve and issue").press("Confirm").expect("Skipped: 0.")
    refund_what_is_over(office)


def refund_what_is_over(office):
    accountant = office.accountant
    listing = accountant.go("Payments").follow("Needs allocating or refunding").url
    misbooked = [
        fault.about.name for fault in office.account.faults_on(office.today, WRONG_CUSTOMER)
    ]
    while rows := [
        row
        for row in accountant.rows("Unallocated ¥")
        if not any(name in words(row) and "ダイヒヨウ" in words(row) for name in misbooked)
    ]:
        payer = next(each for each in office.account.customers if each.name in words(rows[0]))
        is_by_card = "Card" in words(rows[0])
        accountant.enter(rows[0]).step("Refund")
        yen = int(accountant.page.select_one("[name=yen]")["value"])
        accountant.press("Refund", reason="未放映分の返金").expect("The refund")
        if is_by_card:
            office.stage.work()
            office.stage.stripe.deliver_all()
            office.stage.work()
        else:
            office.account.transfers.append(Transfer(office.today, -yen, payer.payer_name, payer))
        accountant.visit(listing)
