"""The claims about money. It imports nothing of Keiji, and works out every amount itself."""

import csv
import io
from collections import Counter
from dataclasses import replace
from datetime import date

from tests.year.account import (
    DAY,
    FIRST_DAY,
    days,
    is_bank_day,
    month_after,
    month_end,
)

# Less what was returned, other than for bank fees and dark days.
_BILLED = """
    SELECT advertiser.name, contract.starts_on, sum(line.yen * sign) FROM billing_line line
    JOIN (
        SELECT document_ptr_id, 1 AS sign FROM billing_invoice
        UNION ALL
        SELECT document_ptr_id, -1 FROM billing_creditnote WHERE purpose <> 'write_off'
        AND NOT EXISTS (SELECT FROM billing_creditproposal WHERE credit_note_id = document_ptr_id)
    ) document ON document_ptr_id = line.document_id
    JOIN portal_contract contract ON contract.id = line.contract_id
    JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id GROUP BY 1, 2
"""
_BALANCES = """
    SELECT advertiser.name, sum(yen) FROM (
        SELECT advertiser_id, CASE kind WHEN 'invoice' THEN total ELSE -total END AS yen
        FROM billing_document document WHERE kind <> 'receipt'
        AND NOT EXISTS (SELECT FROM billing_withdrawal WHERE document_id = document.id)
        UNION ALL
        SELECT advertiser_id, -yen FROM billing_payment payment
        WHERE NOT EXISTS (SELECT FROM billing_withdrawal WHERE payment_id = payment.id)
        UNION ALL
        SELECT advertiser_id, refund.yen FROM billing_refund refund
        JOIN billing_payment payment ON payment.id = refund.payment_id
    ) entry JOIN portal_advertiser advertiser ON advertiser.id = entry.advertiser_id GROUP BY 1
"""
_CREDITED = """
    SELECT advertiser.name, proposal.month, sum(line.yen) FROM billing_creditproposal proposal
    JOIN billing_line line ON line.document_id = proposal.credit_note_id
    JOIN portal_contract contract ON contract.id = proposal.contract_id
    JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id GROUP BY 1, 2
"""
_RETURNED = """
    SELECT number, subtotal, total FROM billing_document
    JOIN billing_creditnote ON document_ptr_id = id WHERE purpose <> 'write_off'
"""
_REVENUE = ("売上高", "売上値引高", "販売手数料")


def check(account, database, *, journals, last_day):
    return {
        "Money: every yen agreed was billed once": _billed(account, database, last_day),
        "Money: each invoice had its payer, total and due date": _invoices(account, last_day),
        "Money: every dark day was credited, to the yen": _credited(account, database),
        "Money: each credit gave back its tax": _taxed(database),
        "Money: each customer owes what they think they owe": _balances(account, database),
        "Money: each month's journal ties to the bank and to what was sold": _ties(account),
        "Money: closed months never changed": _unchanged(account, journals),
    }


def _billed(account, database, last_day):
    """Arrears through last month, and in advance from the middle of March."""
    billed = {(name, first): yen for name, first, yen in database.execute(_BILLED)}
    agreed = {}
    for deal in account.deals:
        is_ahead = deal.customer.in_advance and deal.first <= last_day + 14 * DAY
        through = deal.last if is_ahead else last_day.replace(day=1) - DAY
        agreed[deal.customer.name, deal.first] = deal.owed_through(through)
    return _compared(agreed, billed, "{key}: {ours} yen agreed, {theirs} billed")


def _compared(ours, theirs, words):
    keys = sorted({*ours, *theirs})
    pairs = [(key, ours.get(key, 0), theirs.get(key, 0)) for key in keys]
    return len(keys), [words.format(key=key, ours=a, theirs=b) for key, a, b in pairs if a != b]


def _invoices(account, last_day):
    """As they arrived, by mail or by post."""
    subtotals = Counter()
    for deal in account.deals:
        payer = deal.customer.payer
        if not deal.customer.in_advance:
            for month in _months_before(last_day):
                subtotals[payer, _due_on(payer, month)] += deal.owed_for(month)
        elif deal.first <= last_day + 14 * DAY:
            as_agreed = replace(deal, cut_short_after=date.max).owed_through(deal.last)
            subtotals[payer, _due_on(payer, month_after(deal.first, -1))] += as_agreed
    due = {(payer.name, day): _with_tax(yen) for (payer, day), yen in subtotals.items()}
    arrived = Counter()
    for bill in account.bills.values():
        arrived[bill.payer.name, bill.due_on] += bill.total
    return _compared(due, arrived, "{key}: {ours} yen was to be asked for, and {theirs} was")


def _months_before(day):
    months = (month_after(FIRST_DAY, n) for n in range(24))
    return [month for month in months if month_after(month) <= day]


def _due_on(payer, month):
    """Without terms, it counts from the day of issue, which is in the month after.

    A day on which banks are shut moves earlier.
    """
    by_closing_day = {
        31: month_end(month_after(month)),
        20: month_after(month, 2).replace(day=10),
        None: month_end(month_after(month, 2)),
    }
    day = by_closing_day[payer.closing_day]
    return max(filter(is_bank_day, days(day - 7 * DAY, day)))


def _with_tax(yen):
    return yen * 110 // 100


def _credits(account):
    """By customer and closed month. What the old system billed is that system's to credit."""
    missed = Counter((deal, day.replace(day=1)) for deal, _school, day in account.missed)
    return {
        (deal.customer.name, month): deal.owed_for(month) * count // account.booked[deal, month]
        for (deal, month), count in missed.items()
        if month in account.journals
    }


def _credited(account, database):
    given = {(name, month): yen for name, month, yen in database.execute(_CREDITED)}
    return _compared(_credits(account), given, "{key}: {ours} yen missed, {theirs} credited")


def _taxed(database):
    notes = database.execute(_RETURNED).fetchall()
    wrong = [f"{number}: {yen}, {total}" for number, yen, total in notes if total != _with_tax(yen)]
    return len(notes), wrong


def _balances(account, database):
    """What has been paid since the last statement is still owed in Keiji."""
    owed = Counter()
    for bill in account.bills.values():
        is_known = bill.paid_on and (bill.payer.by_card or bill.paid_on <= account.imported_through)
        owed[bill.payer.name] += 0 if is_known else bill.yen
    theirs = dict(database.execute(_BALANCES))
    return _compared(owed, theirs, "{key}: thinks that it owes {ours}, and Keiji says {theirs}")


def _ties(account):
    """Tax is rounded on each document, so revenue may be out by a yen or two a contract."""
    wrong, credits_ = [], _credits(account)
    for month, journal in account.journals.items():
        sides = Counter()
        for row in csv.DictReader(io.StringIO(journal.decode("utf-8-sig"))):
            for side, sign in (("借方", 1), ("貸方", -1)):
                sides[row[f"{side}勘定科目"]] += sign * int(row[f"{side}金額(円)"] or 0)
        moved = sum(each.yen for each in account.transfers if month <= each.day <= month_end(month))
        earned = list(filter(None, (deal.owed_for(month) for deal in account.deals)))
        returned = sum(yen for (_name, of), yen in credits_.items() if month_after(of) == month)
        sold, booked = _with_tax(sum(earned) - returned), -sum(map(sides.__getitem__, _REVENUE))
        faults = {
            f"the bank moved {moved}, not {sides['普通預金']}": moved != sides["普通預金"],
            f"revenue was {sold}, not {booked}": abs(sold - booked) > 2 * len(earned),
            "debits differ from credits": sides.total(),
            "the closing page's own ties differ": not account.ties[month],
        }
        wrong += [f"{month:%Y-%m}: {words}" for words, is_so in faults.items() if is_so]
    return len(account.journals), wrong


def _unchanged(account, journals):
    changed = [month for month in journals if journals[month] != account.journals[month]]
    return len(journals), [f"{month:%Y-%m}" for month in changed]
