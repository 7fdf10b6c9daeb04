from datetime import date

import pytest

from billing.documents.issuing import NewLine
from billing.documents.tax import split_inclusive, taxes_for
from billing.invoicing.calendar import due_date
from billing.models import Issuer


@pytest.mark.parametrize(("rounding", "tax"), [("down", 31), ("nearest", 32), ("up", 32)])
def test_three_lines_of_105_yen_are_rounded_once(rounding, tax):
    lines = [NewLine("掲載料", 105)] * 3

    assert taxes_for(lines, rounding=rounding) == [{"rate": 10, "subtotal": 315, "tax": tax}]


@pytest.mark.parametrize(
    ("yen", "taxes"), [(100, [10, 10, 10]), (101, [10, 10, 11]), (-105, [-10, -11, -11])]
)
def test_each_direction_rounds_by_size(yen, taxes):
    ways = ("down", "nearest", "up")

    assert [taxes_for([NewLine("x", yen)], rounding=way)[0]["tax"] for way in ways] == taxes


def test_each_rate_has_its_own_total():
    lines = [NewLine("a", 111, tax_rate=8), NewLine("b", 105), NewLine("c", 111, tax_rate=8)]

    assert taxes_for(lines, rounding="down") == [
        {"rate": 10, "subtotal": 105, "tax": 10},
        {"rate": 8, "subtotal": 222, "tax": 17},
    ]


@pytest.mark.parametrize(("yen", "subtotal", "tax"), [(440, 400, 40), (346, 315, 31), (1, 1, 0)])
def test_an_amount_with_tax_splits_into_parts_that_add_up(yen, subtotal, tax):
    parts = split_inclusive(yen, rate=10, rounding="down")

    assert (parts["subtotal"], parts["tax"]) == (subtotal, tax)


@pytest.mark.parametrize(
    ("issued_on", "months", "shift", "due_on"),
    [
        ("2026-05-31", 1, "earlier", "2026-06-30"),
        ("2026-04-01", 1, "earlier", "2026-05-29"),  # 31 May is a Sunday.
        ("2026-04-01", 1, "later", "2026-06-01"),
        ("2026-11-10", 1, "earlier", "2026-12-30"),  # Banks close from 31 December to 3 January.
        ("2023-11-10", 1, "later", "2024-01-04"),
        ("2029-03-01", 1, "earlier", "2029-04-27"),  # 30 April stands in for Showa Day.
        ("2026-05-30", 0, "earlier", "2026-06-01"),  # Never before the day of issue.
    ],
)
def test_an_invoice_is_due_at_a_months_end_on_a_banking_day(issued_on, months, shift, due_on):
    issuer = Issuer(months_to_pay=months, holiday_shift=shift)

    assert due_date(date.fromisoformat(issued_on), issuer=issuer).isoformat() == due_on
