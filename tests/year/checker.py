"""Judges a year by the account that was kept of it. It imports nothing of Keiji.

Documents, findings, alerts and proposed credits are read from the database in its own SQL.
Journals are those that were downloaded, and mail is what arrived.
"""

import io
import re
from collections import Counter
from datetime import date

from pypdf import PdfReader

from tests.year import money_checker
from tests.year.account import DAY, JAPAN, YEAR, days, is_bank_day, on_or_after
from tests.year.faults import DARK, KINDS, NO_CRON, OFFLINE, SILENT, WRONG_CUSTOMER

# In a usual month: so many, and so many more for each customer.
MOST_CLICKS = {
    "Sales": (50, 1),
    "Review": (10, 0.1),
    "Accounting": (90, 1),
    "Operations": (20, 0.1),
}

_PROPOSED_DAYS = """
    SELECT advertiser.name, school.name, missed.day FROM billing_missedday missed
    JOIN billing_creditproposal proposal ON proposal.id = missed.proposal_id
    JOIN portal_school school ON school.id = missed.school_id
    JOIN portal_contract contract ON contract.id = proposal.contract_id
    JOIN portal_advertiser advertiser ON advertiser.id = contract.advertiser_id
"""
# Each time that a finding opened, with what it said then.
_FINDINGS = """
    SELECT finding.subject, finding.kind, sighting."values", run.started_at, advertiser.name
    FROM delivery_sighting sighting JOIN delivery_run run ON run.id = sighting.run_id
    JOIN delivery_finding finding ON finding.id = sighting.finding_id
    LEFT JOIN portal_advertiser advertiser ON advertiser.id = finding.advertiser_id
    WHERE sighting.change IN ('new', 'reopened')
    UNION ALL
    SELECT subject, kind, "values", first_seen_at, NULL FROM delivery_finding finding
    WHERE NOT EXISTS (SELECT FROM delivery_sighting WHERE finding_id = finding.id)
"""
# One that stays open gains days.
_DARK_DAYS = """
    SELECT DISTINCT sighting."values" #>> '{school,0}', day::date
    FROM delivery_sighting sighting JOIN delivery_finding finding ON finding.id = finding_id,
    jsonb_array_elements_text(sighting."values" -> 'dates') day WHERE kind = 'dark_school'
"""
_ALERTS = "SELECT check_name, cause, raised_at, summary FROM delivery_alert"
_CUSTOMER = re.compile(r"見本(?:製作所|学院|建設|病院|広告社)\d{3}")
_STAFF = re.compile(r"(sales\d|review|accounting|operations|o)@example\.com")
_SCHOOL = re.compile(r"見本第\d{3}高等学校")


def check(account, database, *, mails, screens, proposed, journals, clicks, last_day):
    """For each claim, how many things were examined and what was wrong."""
    return {
        "Screens: each school showed exactly what was sold and agreed to": screens,
        "Screens: each school that sees ads first was asked": _asked(account, mails, last_day),
        **money_checker.check(account, database, journals=journals, last_day=last_day),
        "Mail: nobody who had paid was reminded": _reminders(account, mails),
        "Mail: whoever was four weeks late was reminded": _late_payers(account, mails, last_day),
        "Mail: nobody got another's document": _addressees(account, mails),
        "Mail: no document or report came twice": _repeats(mails),
        "Mail: each transfer had its receipt": _receipts(account, mails),
        "No false alarm": _false_alarms(account, database, proposed),
        "No silent fault": _silent_faults(account, last_day),
        "Effort: a usual month's clicks are within what the docs state": _clicks(account, clicks),
        "Effort: under a known name, four deposits in five needed nobody": _deposits(account),
    }


def proposed_days(database):
    return set(database.execute(_PROPOSED_DAYS))


def _asked(account, mails, last_day):
    """Or an ad that nobody was asked about would pass for one that was not agreed to."""
    due = [
        (school, ad, day)
        for (school, ad), day in account.to_agree_by.items()
        if ad.made_on > date.min and day < last_day - 7 * DAY
    ]
    wrong = [
        f"{school.name} was not asked about {ad.title} by {day}"
        for school, ad, day in due
        if ad not in school.answers  # An earlier mail's page may have shown it first.
        and not any(
            ad.made_on <= mail.day <= on_or_after(day + DAY) and ad.advertiser in mail.body
            for mail in mails
            if mail.to == school.email and "Ads for you" in mail.subject
        )
    ]
    return len(due), wrong


def _reminded(account, mails):
    return [
        (account.bills[re.search(r"INV-\w+", mail.subject)[0]], mail.day)
        for mail in mails
        if "お支払いのご確認" in mail.subject
    ]


def _reminders(account, mails):
    """A transfer of the last bank day may cross the reminder, since no statement has it yet."""
    reminded = _reminded(account, mails)
    wrong = [
        f"{bill.number} was paid on {bill.paid_on}, and reminded on {day}"
        for bill, day in reminded
        if bill.paid_on and bill.paid_on < day
        if bill.payer.by_card or any(map(is_bank_day, days(bill.paid_on + DAY, day - DAY)))
    ]
    return len(reminded), wrong


def _late_payers(account, mails, last_day):
    late = [b for b in account.bills.values() if (b.paid_on or last_day) - b.due_on >= 28 * DAY]
    reminded = {bill for bill, _day in _reminded(account, mails)}
    return len(late), [f"{b.number}, due on {b.due_on}" for b in late if b not in reminded]


def pages_of(pdf):
    """Each page's text as it is asked for, with no white space."""
    return ("".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages)


def _addressees(account, mails):
    """A mail and its PDFs name their reader, and no other customer but an agency's clients."""
    readers = {address: each for each in account.customers for address in (each.email, each.name)}
    schools = {school.email: school for school in account.schools}
    examined, wrong = 0, []
    for mail in mails:
        texts = [mail.body, *("".join(pages_of(pdf)) for pdf in mail.pdfs)]
        if customer := readers.get(mail.to):
            own = {each.name for each in account.customers if customer in {each, each.agency}}
            named = [set(_CUSTOMER.findall(text)) for text in texts]
        elif school := schools.get(mail.to):
            own, named = {school.name}, [set(_SCHOOL.findall(text)) for text in texts]
        else:
            if mail.pdfs or not _STAFF.fullmatch(mail.to):
                wrong.append(f"“{mail.subject}” went to {mail.to}")
            continue
        examined += len(texts)
        if not all(names and names <= own for names in named):
            wrong.append(f"“{mail.subject}” to {mail.to} names {named}")
    return examined, wrong


def _repeats(mails):
    came = Counter(
        (mail.to, mail.subject, *sorted(set(_CUSTOMER.findall(mail.body))))
        for mail in mails
        if "のご送付（" in mail.subject or "Your term report" in mail.subject
    )
    return len(came), [f"{each} came {times} times" for each, times in came.items() if times > 1]


def _receipts(account, mails):
    """Those that go by post are not read."""
    receipts = {
        (mail.to, *re.search(r"領収金額：¥([\d,]+).*領収日：(\S+)", mail.body, re.DOTALL).groups())
        for mail in mails
        if "領収書のご送付" in mail.subject
    }
    due = [
        (each.payer.email, f"{each.yen:,}", f"{each.day.year}年{each.day.month}月{each.day.day}日")
        for each in _imported(account)
        if not each.payer.on_paper
    ]
    return len(due), [f"none for {each}" for each in due if each not in receipts]


def _imported(account):
    paid = (each for each in account.transfers if each.bills)
    return [each for each in paid if each.day <= account.imported_through]


def _false_alarms(account, database, proposed):
    findings = [(*row[:3], _day_of(row[3]), row[4]) for row in database.execute(_FINDINGS)]
    traced = [(each, _finding_is_traced(account, *each[1:])) for each in findings]
    wrong = [f"finding {each[1]} on {each[3]}: {each[2]}" for each, is_so in traced if not is_so]
    true_findings = {(subject, day) for (subject, *_what, day, _who), is_so in traced if is_so}
    alerts = database.execute(_ALERTS).fetchall()
    for name, cause, raised_at, summary in alerts:
        day = _day_of(raised_at)
        is_about_cron = name == "daily_age_seconds" and account.faults_on(day, NO_CRON)
        if not (is_about_cron or (name == "open_findings" and (cause, day) in true_findings)):
            wrong.append(f"alert on {day}: {summary}")
    wrong += [
        f"credit for {name} at {school} on {day}"
        for name, school, day in sorted(proposed)
        if not _played_nothing(account, school, day)
    ]
    wrong += [
        f"{school} was called dark on {day}"
        for school, day in database.execute(_DARK_DAYS)
        if not _played_nothing(account, school, day)
    ]
    return len(findings) + len(alerts) + len(proposed), wrong


def _day_of(moment):
    return moment.astimezone(JAPAN).date()


def _played_nothing(account, school, day):
    """As far as Keiji could know: an offline school's counts come later."""
    troubles = (*account.faults_on(day, DARK), *account.faults_on(day, OFFLINE))
    return any(fault.about.name == school for fault in troubles)


def _finding_is_traced(account, kind, values, day, advertiser):
    dates = [date.fromisoformat(each) for each in values.get("dates", ())]
    match kind:
        case "dark_school":
            [school] = values["school"]
            return dates and all(_played_nothing(account, school, each) for each in dates)
        case "silent_screen":
            faults = (f for f in account.faults if f.kind in {SILENT, DARK, OFFLINE})
            return any(f.about.name == values["school"] and f.covers(day - DAY) for f in faults)
        case "unallocated":
            return any(f.about.name == advertiser for f in account.faults_on(day, WRONG_CUSTOMER))
    return False


def _silent_faults(account, last_day):
    faults = [fault for fault in account.faults if fault.first < last_day]
    wrong = [f"{fault.kind}, on {fault.first}" for fault in faults if not fault.told]
    due = KINDS if last_day >= date(YEAR, 6, 30) else ()
    lacking = sorted(set(due) - {fault.kind for fault in faults})
    return len(faults), wrong + [f"{kind}: it never happened" for kind in lacking]


def _clicks(account, clicks):
    most = {role: base + per * len(account.customers) for role, (base, per) in MOST_CLICKS.items()}
    wrong = [f"{role}: {clicks[role]}" for role in most if clicks[role] > most[role]]
    return len(most), wrong


def _deposits(account):
    """One that was typed in wrongly is meant to wait for a person."""
    paid = [each for each in _imported(account) if not each.was_mistyped]
    first = {each.name: each for each in reversed(paid)}
    deposits = [each for each in paid if each is not first[each.name]]
    by_hand = sum(each.needed_a_person for each in deposits)
    return len(deposits), [f"{by_hand} needed a person"] * (5 * by_hand > len(deposits))
