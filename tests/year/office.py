"""What the people of the year share: their desks, the post, and a diary of what is to be done."""

import csv
import io
import re
import secrets
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime

from tests.year.account import DAY, JAPAN, on_or_after
from tests.year.browser import Desk
from tests.year.faults import SENT_TWICE

ROLES = {
    "sales1": "Sales",
    "sales2": "Sales",
    "sales3": "Sales",
    "review": "Review",
    "accounting": "Accounting",
    "operations": "Operations",
}


@dataclass
class Mail:
    """Or a letter, which goes to the name on its cover sheet."""

    day: date
    to: str
    subject: str
    body: str
    pdfs: list

    @classmethod
    def of(cls, message, day):
        body = message.get_body(["plain"]).get_content()
        pdfs = [each.get_content() for each in message.iter_attachments()]
        return cls(day, message["To"].addresses[0].addr_spec, str(message["Subject"]), body, pdfs)

    @property
    def link(self):
        return re.search(r"http://\S+", self.body)[0]


class Office:
    def __init__(self, stage, account, random):
        self.stage, self.account, self.random = stage, account, random
        self.clicks = defaultdict(Counter)
        self.password = secrets.token_urlsafe()
        self.desks = {
            name: Desk(name, self.password, clicks=self.clicks[role])
            for name, role in ROLES.items()
        }
        self.accountant, self.operator = self.desks["accounting"], self.desks["operations"]
        self.diary = defaultdict(list)
        # By transfer, the slip that is made when it waits to be matched. None leaves it waiting.
        self.in_place_of_matching = {}
        # By customer, the button that they press on their quote if not “Accept”. None is no answer.
        self.answers = {}
        self.swapping, self.has_sold = set(), False
        self.silent_teacher = next(each for each in reversed(account.schools) if each.asks_first)
        self.leaving_school = account.schools[1]
        # All the mail that has left Keiji, and how much of it has been read.
        self.mails, self._read = [], 0

    @property
    def today(self):
        return datetime.now(JAPAN).date()

    def seller_of(self, customer):
        return self.desks[f"sales{int(customer.code[1:]) % 3 + 1}"]

    def plan(self, day, work, *arguments):
        """On that day, or the next on which the office is open."""
        self.diary[on_or_after(max(day, self.today))].append((work, arguments))

    def put_off(self, day):
        self.diary[on_or_after(day + DAY)][:0] = self.diary.pop(day, [])

    def slips_into(self, kind):
        """Whether this is the moment for a slip that is due. Gives its fault, for `told`."""
        to_come = self.account.slips_to_come
        due = [slip for slip in to_come if slip[0] <= self.today and slip[1] == kind]
        if not due:
            return None
        to_come.remove(due[0])
        return self.account.inject(kind, self.today)

    def press_maybe_twice(self, desk, label, **typed):
        """And again, if the page asks whether that is meant."""
        fault = self.slips_into(f"{SENT_TWICE}: {label}")
        desk.press(label, twice=bool(fault), **typed)
        if question := desk.page.select_one("[name=meant], [name=_takedown_agreed]"):
            desk.tick(question)
            desk.press(label, twice=bool(fault))
        if fault and re.search("had been sent already|had already been booked", desk.said):
            fault.told = desk.said
        return desk

    def collect_mail(self):
        arrived, self.stage.smtp.messages, self.stage.smtp.raw = self.stage.smtp.messages, [], []
        self.mails += [Mail.of(message, self.today) for message in arrived]

    def unread_mail(self):
        """Not in the order of arrival, which a seed does not decide."""
        unread, self._read = self.mails[self._read :], len(self.mails)
        return sorted(unread, key=lambda mail: (mail.to, mail.subject))


def sheet(headings, rows):
    """A file to upload, as Excel saves it."""
    csv.writer(text := io.StringIO()).writerows([headings, *rows])
    return "sheet.csv", text.getvalue().encode("utf-8-sig")


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))
