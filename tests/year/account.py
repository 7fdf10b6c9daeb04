"""What was really agreed, paid and done wrong, kept apart from Keiji. It imports none of it.

The people of the year write here what they mean, and only then tell Keiji through its pages.
"""

from calendar import monthrange
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta, timezone
from fractions import Fraction
from functools import cache

import holidays

JAPAN = timezone(timedelta(hours=9))
DAY = timedelta(days=1)
YEAR = 2027
FIRST_DAY, LAST_DAY = date(YEAR, 1, 5), date(YEAR + 1, 4, 30)
COMMISSION = Fraction(20, 100)
BREAKS = [
    ("冬休み", date(YEAR - 1, 12, 26), date(YEAR, 1, 6)),
    ("春休み", date(YEAR, 3, 25), date(YEAR, 4, 7)),
    ("夏休み", date(YEAR, 7, 21), date(YEAR, 8, 31)),
    ("冬休み", date(YEAR, 12, 25), date(YEAR + 1, 1, 6)),
    ("春休み", date(YEAR + 1, 3, 25), date(YEAR + 1, 4, 6)),
]
_PUBLIC_HOLIDAYS = holidays.country_holidays("JP")


def days(first, last):
    return [first + DAY * n for n in range((last - first).days + 1)]


def month_after(day, months=1):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, 1)


def month_end(day):
    return month_after(day) - DAY


def is_bank_day(day):
    is_new_year = (day.month, day.day) >= (12, 31) or (day.month, day.day) <= (1, 3)
    return day.weekday() < 5 and day not in _PUBLIC_HOLIDAYS and not is_new_year


@cache
def is_office_day(day):
    """Nobody enters anything in Golden Week, at Obon or over the New Year."""
    shut = (((4, 29), (5, 5)), ((8, 11), (8, 16)), ((12, 29), (12, 31)), ((1, 1), (1, 4)))
    return is_bank_day(day) and not any(a <= (day.month, day.day) <= b for a, b in shut)


@cache
def is_school_day(day):
    return is_bank_day(day) and not any(first <= day <= last for _name, first, last in BREAKS)


def on_or_after(day, fits=is_office_day):
    return next(each for each in days(day, day + 60 * DAY) if fits(each))


@dataclass(eq=False)
class Ad:
    advertiser: str
    title: str
    caption: str
    content: bytes = field(repr=False)
    made_on: date


@dataclass(eq=False)
class School:
    code: str
    name: str
    loop: int
    asks_first: bool
    answers: dict = field(default_factory=dict)
    leaves_after: date = date.max

    @property
    def email(self):
        return f"teacher-{self.code.lower()}@example.com"

    def agrees_to(self, ad):
        return self.answers.get(ad, not self.asks_first)


@dataclass(eq=False)
class Customer:
    code: str
    name: str
    payer_name: str
    closing_day: int | None = 31
    in_advance: bool = False
    by_month: bool = False
    on_paper: bool = False
    by_card: bool = False
    takes_off_the_fee: bool = False
    agency: "Customer | None" = None
    is_paused: bool = False

    @property
    def email(self):
        return f"office-{self.code.lower()}@example.com"

    @property
    def payer(self):
        return self.agency or self


@dataclass(eq=False)
class Deal:
    """A contract with its one placement. `yen` is for the whole period, or else for a month."""

    customer: Customer
    schools: set
    first: date
    last: date
    yen: int
    ad: Ad | None
    code: str = ""
    billed_elsewhere_through: date = date.min
    cut_short_after: date = date.max
    swap: tuple[date, Ad] | None = None

    @property
    def ends(self):
        return min(self.last, self.cut_short_after)

    def ad_on(self, day):
        return self.swap[1] if self.swap and self.swap[0] <= day else self.ad

    def is_booked(self, school, day):
        return school in self.schools and self.first <= day <= min(self.ends, school.leaves_after)

    def plays_at(self, school, day):
        if not self.is_booked(school, day) or self.customer.is_paused:
            return False
        return bool((ad := self.ad_on(day)) and school.agrees_to(ad))

    def owed_for(self, month):
        return self.owed_through(month_end(month)) - self.owed_through(month - DAY)

    def owed_through(self, day):
        """Before tax and net of commission, for the days up to this one that Keiji is to bill."""
        since = max(self.billed_elsewhere_through, self.first - DAY)
        return self._net_through(max(min(day, self.ends), since)) - self._net_through(since)

    def _net_through(self, day):
        if not self.customer.by_month:
            gross = self.yen * _months(self.first, day) // _months(self.first, self.last)
            return self._less_commission(gross)
        months = {each.replace(day=1) for each in days(self.first, day)}
        parts = (_months(max(each, self.first), min(month_end(each), day)) for each in months)
        return sum(self._less_commission(int(self.yen * part)) for part in parts)

    def _less_commission(self, gross):
        return gross - int(gross * COMMISSION) if self.customer.agency else gross


def _months(first, last):
    def position(day):
        return day.year * 12 + day.month + Fraction(day.day - 1, monthrange(day.year, day.month)[1])

    return position(last + DAY) - position(first)


@dataclass(eq=False)
class Bill:
    """An invoice, as the customer who got it knows it. `yen` is less what was then returned."""

    number: str
    payer: Customer
    total: int
    yen: int
    due_on: date
    pays_on: date
    link: str = ""
    paid_on: date | None = None


@dataclass(eq=False)
class Transfer:
    """A line of the bank's statement. A refund is negative."""

    day: date
    yen: int
    name: str
    payer: Customer
    bills: list = field(default_factory=list)
    needed_a_person: bool = False
    was_mistyped: bool = False


@dataclass(eq=False)
class Fault:
    """What went wrong on purpose. `told` is how Keiji put it before someone, if it did."""

    kind: str
    first: date
    last: date
    about: object = None
    told: str = ""

    def covers(self, day):
        return self.first <= day <= self.last


@dataclass
class Account:
    schools: list
    customers: list
    deals: list
    bills: dict = field(default_factory=dict)
    transfers: list = field(default_factory=list)
    # By customer, the deal that they have been offered and have not answered.
    offers: dict = field(default_factory=dict)
    faults: list = field(default_factory=list)
    # By month, the journal as it was downloaded on closing.
    journals: dict = field(default_factory=dict)
    # By month, whether the closing page said that its figures tied.
    ties: dict = field(default_factory=dict)
    imported_through: date = FIRST_DAY
    # Each deal that a dark school should have played, with the school and the day.
    missed: set = field(default_factory=set)
    # By deal and month, its school-days.
    booked: Counter = field(default_factory=Counter)
    # By school that sees ads first and ad, the first day on which it would have played.
    to_agree_by: dict = field(default_factory=dict)
    # Each is a day and a kind, and happens at the first chance from that day on.
    slips_to_come: list = field(default_factory=list)

    def ads(self):
        return [ad for deal in self.deals for ad in (deal.ad, deal.swap and deal.swap[1]) if ad]

    def due_at(self, school, day):
        """The ads that the school is to show."""
        return [deal.ad_on(day) for deal in self.deals if deal.plays_at(school, day)]

    def note_the_day(self, day):
        for deal in (each for each in self.deals if each.first <= day <= each.ends):
            for school in (each for each in deal.schools if deal.is_booked(each, day)):
                self.booked[deal, day.replace(day=1)] += is_school_day(day)
                if school.asks_first and (ad := deal.ad_on(day)):
                    self.to_agree_by.setdefault((school, ad), day)

    def all_of(self, customer, *, from_day):
        """Its deals that are not over, and what it has been offered."""
        deals = [*self.deals, *self.offers.values()]
        return [deal for deal in deals if deal.customer is customer and deal.ends >= from_day]

    def inject(self, kind, first, last=None, about=None):
        self.faults.append(fault := Fault(kind, first, last or first, about))
        return fault

    def faults_on(self, day, kind):
        return [fault for fault in self.faults if fault.kind == kind and fault.covers(day)]
