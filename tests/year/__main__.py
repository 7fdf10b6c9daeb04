"""Runs a company through a school year, and then checks it. See docs/internals/year.md."""

import argparse
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import date, datetime
from pathlib import Path
from statistics import median

from tests.year import books, checker, company
from tests.year.account import FIRST_DAY, JAPAN, LAST_DAY, days, month_end
from tests.year.office import Office
from tests.year.run import Year
from tests.year.stage import Stage

# Each with the claim that must fail without it.
GUARDS = {
    "consent": "Screens: each school showed exactly what was sold and agreed to",
    "billed-elsewhere": "Money: every yen agreed was billed once",
    "credits": "Money: every dark day was credited, to the yen",
    "overlap": "Money: each month's journal ties to the bank and to what was sold",
    "closing": "Money: closed months never changed",
    "bank": "Mail: nobody who had paid was reminded",
    "addressee": "Mail: nobody got another's document",
    "breaks": "No false alarm",
    "cron": "No silent fault",
    "matching": "Effort: under a known name, four deposits in five needed nobody",
}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.year", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="decides who does what, and when (1)")
    parser.add_argument("--small", action="store_true", help="4 schools and 8 advertisers")
    parser.add_argument(
        "--until", type=a_month, default=LAST_DAY, help="the last month, as 2027-06"
    )
    parser.add_argument("--without", choices=GUARDS, help="take this guard out; the run must fail")
    parser.add_argument("--tables-from", metavar="URL", help="copy this newly migrated database")
    return parser.parse_args()


def a_month(text):
    if not month_end(FIRST_DAY) < (last := month_end(date.fromisoformat(f"{text}-01"))) <= LAST_DAY:
        raise ValueError(text)
    return last


def say(*lines):
    sys.stdout.write("\n".join(lines) + "\n")
    sys.stdout.flush()


def table(*rows):
    heading, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    say(heading, "| --- " * len(rows[0]) + "|", *body, "")


def live_in(folder, options):
    """Prints the tables, and returns what was wrong."""
    started = time.monotonic()

    def on_day(day):
        if day == month_end(day):
            say(f"{day:%B %Y} is over, after {time.monotonic() - started:.0f} s.")

    chance = random.Random(options.seed)
    account = company.in_january(company.SMALL if options.small else company.USUAL, chance)
    start = datetime(FIRST_DAY.year, FIRST_DAY.month, FIRST_DAY.day, 9, tzinfo=JAPAN)
    with ExitStack() as stack:
        stage = Stage(stack, folder, start=start, tables_from=options.tables_from)
        if options.without:
            from tests.year.guards import take_out  # noqa: PLC0415 (it needs Django set up)

            take_out(options.without)
        office = Office(stage, account, chance)
        year = Year(office)
        year.live_through(options.until, on_day=on_day)
        clicks = clicks_a_month(office.clicks, last_day=options.until)
        with stage.connect() as database:
            verdict = checker.check(
                account,
                database,
                mails=office.mails,
                screens=(year.screens.examined, year.screens.wrong),
                proposed=year.proposed,
                journals=books.journals_at_the_end(office),
                clicks={role: usual for role, (_first, usual, _most) in clicks.items()},
                last_day=options.until,
            )
    report(account, verdict, clicks, last_day=options.until)
    totals = {"Seed": options.seed, "Invoices": len(account.bills), "Mails": len(office.mails)}
    totals["Seconds"] = round(time.monotonic() - started)
    table(tuple(totals), [f"{each:,}" for each in totals.values()])
    if claim := GUARDS.get(options.without):
        _examined, wrong = verdict[claim]
        say(f"Without this guard, “{claim}” {'failed' if wrong else 'DID NOT FAIL'}.")
    problems = [f"{claim}: {each}" for claim, (_, wrong) in verdict.items() for each in wrong[:5]]
    return problems + [f"{claim}: nothing to examine" for claim, (n, _) in verdict.items() if not n]


def report(account, verdict, clicks, *, last_day):
    faults = Counter(
        each.kind.partition(":")[0] for each in account.faults if each.first < last_day
    )
    table(("Fault", "Times"), *sorted(faults.items()))
    claims = ((claim, f"{seen:,}", len(wrong)) for claim, (seen, wrong) in verdict.items())
    table(("Claim", "Examined", "Wrong"), *claims)
    headings = ("Clicks", "January, with moving in", "A usual month", "The busiest month")
    table(headings, *((role, *counts) for role, counts in clicks.items()))


def clicks_a_month(clicks, *, last_day):
    """By role: in the first month, and the median and the most of the others."""
    months = sorted({day.replace(day=1) for day in days(FIRST_DAY, last_day)})
    counted = {role: [its[month] for month in months] for role, its in clicks.items()}
    return {
        role: (first, round(median(rest)), max(rest)) for role, (first, *rest) in counted.items()
    }


def main():
    options = read_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="keiji-year-")).resolve()
    folder.chmod(0o711)
    try:
        problems = live_in(folder, options)
    except BaseException as error:
        error.add_note(f"PostgreSQL's log is kept in {folder}")
        raise
    shutil.rmtree(folder)
    say(*problems, "FAILED." if problems else "Passed.")
    sys.exit(bool(problems))


main()
