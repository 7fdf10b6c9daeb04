"""What goes wrong on purpose, and whether Keiji had put it before someone by the next morning."""

import re
from collections import Counter
from datetime import date
from unicodedata import normalize

from tests.year import books, sales
from tests.year.account import DAY, LAST_DAY, YEAR, days, is_school_day, on_or_after
from tests.year.browser import Desk, words
from tests.year.company import an_ad
from tests.year.faults import (
    DARK,
    NO_ANSWER,
    NO_CRON,
    OFFLINE,
    OLD_STATEMENT,
    PRESSED_TWICE,
    RESTORE,
    SENT_TWICE,
    SILENT,
    STALE_EXPORT,
    STATEMENT_TWICE,
    WRONG_AMOUNT,
    WRONG_CUSTOMER,
)
from tests.year.moving_in import add_creative, approve_the_queue
from tests.year.office import rows_of, sheet

# A Wednesday, with none of the month's work on it.
RESTORE_DAY = date(YEAR, 6, 23)


def plan_slips(office):
    account, random = office.account, office.random

    def within(first, last):
        return first + DAY * random.randrange((last - first).days)

    spring = date(YEAR, 1, 5), date(YEAR, 6, 1)
    account.slips_to_come += [
        *((within(*spring), f"{SENT_TWICE}: {label}") for label in PRESSED_TWICE[3:]),
        *((spring[0], f"{SENT_TWICE}: {label}") for label in PRESSED_TWICE[:3]),
        (within(*spring), STATEMENT_TWICE),
        # After the month's closing, and when a week's delay meets no other slip.
        (date(YEAR, 3, 16), OLD_STATEMENT),
    ]
    office.plan(date(YEAR, 5, 31), _book_to_the_wrong_customer, office)
    office.plan(date(YEAR, 3, 31), _type_a_wrong_amount, office)
    office.plan(within(date(YEAR, 4, 12), date(YEAR, 4, 18)), _export, office)
    account.inject(NO_CRON, first := within(date(YEAR, 5, 17), date(YEAR, 5, 23)), first + 6 * DAY)
    account.inject(RESTORE, RESTORE_DAY)
    _plan_dark_days(office, date(YEAR, 1, 13), RESTORE_DAY)
    _plan_dark_days(office, RESTORE_DAY, LAST_DAY - 70 * DAY)


def _plan_dark_days(office, since, until):
    """Each school's troubles are apart, and none falls where another fault would hide it."""
    account, random = office.account, office.random
    busy = {
        day for fault in account.faults for day in days(fault.first - 5 * DAY, fault.last + DAY)
    }
    school_days = filter(is_school_day, days(since, until))
    free = [day for day in school_days if day not in busy]
    count = 3 * (1 + len(account.schools) // 40)
    for number in range(count):
        first = random.choice(free[number * len(free) // count :][: len(free) // count - 5])
        kind, length = (DARK, OFFLINE, SILENT)[number % 3], random.randint(1, 4)
        staying = [school for school in account.schools if school is not office.leaving_school]
        account.inject(kind, first, first + (length - 1) * DAY, about=random.choice(staying))


def _book_to_the_wrong_customer(office):
    """To one who owes nothing. She finds out only after the month is closed."""
    account = office.account
    transfer = next(each for each in reversed(account.transfers) if each.bills)
    transfer.name = f"ﾀﾞｲﾋﾖｳ ﾀﾞｲﾘ {transfer.payer.payer_name[::-1]}"
    owing = {bill.payer for bill in account.bills.values() if not bill.paid_on} | {transfer.payer}
    other = next(each for each in account.customers if each.in_advance and each not in owing)

    def slip(panel):
        undone_on = on_or_after(office.today.replace(day=17))
        fault = account.inject(WRONG_CUSTOMER, office.today, undone_on, other)
        accountant = office.accountant.press("Book for this customer", panel, customer=other.name)
        fault.told = accountant.said if "unallocated" in accountant.said else ""
        office.plan(undone_on, _undo_the_match, office, transfer)

    office.in_place_of_matching[transfer] = slip


def _undo_the_match(office, transfer):
    accountant = office.accountant.open(
        "Deposits", normalize("NFKC", transfer.name), f"{transfer.yen:,}"
    )
    accountant.step("Undo the match").press("Confirm").expect("Done: 1.")
    accountant.go("Deposits to match")
    books.match_deposits(office)


def _type_a_wrong_amount(office):
    """A customer rings to say that they have paid, and she types 3256 for 32560."""
    transfer = next(
        each for each in reversed(office.account.transfers) if not each.payer.takes_off_the_fee
    )
    assert transfer.day == office.today
    transfer.was_mistyped = True
    fault = office.account.inject(
        WRONG_AMOUNT, office.today, office.today + 7 * DAY, transfer.payer
    )
    accountant = office.accountant.go("Payments").follow("Enter a bank transfer")
    accountant.press("Next", advertiser=accountant.look_up("advertiser", transfer.payer.name))
    office.press_maybe_twice(accountant, "Book the transfer", yen=transfer.yen // 10)
    if "still owed" in accountant.said:
        fault.told = accountant.said
    office.in_place_of_matching[transfer] = None
    office.plan(fault.last, _withdraw, office, transfer, accountant.url)


def _withdraw(office, transfer, payment_page):
    accountant = office.accountant.home().visit(payment_page).step("Entered by mistake")
    accountant.press("Confirm", reason="桁の入力誤り").expect("Done: 1.")
    del office.in_place_of_matching[transfer]
    accountant.go("Deposits to match")
    books.match_deposits(office)


def _export(office):
    """A colleague then swaps a creative, which the old sheet would put back."""
    exported = rows_of(office.desks["sales1"].go("Placements").download("CSV"))
    deal = sales.some_deal(office)
    ad = an_ad(deal.customer, "差し替え", office.random, office.today)
    add_creative(office.seller_of(deal.customer), deal.customer, ad)
    approve_the_queue(office.desks["review"])
    sales.swap(office, deal, ad)
    office.plan(office.today + 7 * DAY, _import_the_old_export, office, exported)


def _import_the_old_export(office, rows):
    fault = office.account.inject(STALE_EXPORT, office.today)
    rows[0]["Note"] = "先週の書き出しから（見本）"
    file = sheet(rows[0], [row.values() for row in rows])
    seller = office.desks["sales1"].go("Import placements").press("Preview", file=file)
    if re.search(r"changed in Keiji|since the export", seller.text, re.IGNORECASE):
        fault.told = seller.text
    seller.press("Import").expect("1 updated")


def lose_a_day(office, backup):
    """The disk dies in the evening. The day's work is done again, as the runbook says."""
    deal, school = sales.something_to_veto(office)
    sales.veto(office, deal, school)
    books.import_the_statement(office)
    office.stage.work()
    office.collect_mail()
    status, said = office.stage.restore(backup)
    assert status in {0, 3}, said
    [fault] = office.account.faults_on(office.today, RESTORE)
    fault.told = said if "After a restore" in said else ""
    office.seller_of(deal.customer).home()
    sales.veto(office, deal, school)
    office.accountant.home()
    books.import_the_statement(office)


def note_unanswered_ads(office):
    """From the first day on which an ad would have played but for that teacher."""
    account = office.account
    for (school, ad), day in account.to_agree_by.items():
        if school is office.silent_teacher and day == office.today and ad not in school.answers:
            account.inject(NO_ANSWER, day, LAST_DAY, about=ad)


def look_the_next_morning(office):
    """At the pages and mail of whoever can act. Looking is not counted among their clicks."""
    for fault in office.account.faults:
        if fault.first == office.today - DAY and fault.kind in _LOOKS:
            fault.told = _LOOKS[fault.kind](office, fault)


def _behind_home(office, username, line, *phrases):
    """The rows with these words, on the page that this line of Home opens."""
    desk = Desk(username, office.password, clicks=Counter()).home()
    return " ".join(map(words, desk.follow(line).rows(*phrases))) if desk.links(line) else ""


def _finding_names_the_school(office, fault):
    when = "was last heard" if fault.kind == SILENT else f" {fault.first.month}/{fault.first.day} ("
    told = _behind_home(office, "operations", "Plays: open findings", fault.about.name, when)
    office.plan(office.today, _ring_the_school, office, fault.about)
    return told


def _ring_the_school(office, school):
    operator = office.operator.go("Findings")
    for row in operator.rows(school.name, "Open")[:1]:
        operator.enter(row)


def _placement_awaits_an_answer(office, fault):
    return _behind_home(office, "sales1", "without a school's answer", fault.about.advertiser)


def _alert_about_cron(office, fault):
    alerts = (m for m in office.mails if m.to == "operations@example.com" and m.day >= fault.first)
    return next((m.subject for m in alerts if "daily run has not finished" in m.subject), "")


_LOOKS = {
    DARK: _finding_names_the_school,
    OFFLINE: _finding_names_the_school,
    SILENT: _finding_names_the_school,
    NO_ANSWER: _placement_awaits_an_answer,
    NO_CRON: _alert_about_cron,
}
