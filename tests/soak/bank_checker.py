"""Judges the deposits against the bank's own account of what came in."""

from collections import Counter
from datetime import date
from typing import NamedTuple

# Only money comes in, so a balance names a line, and two of them bound a statement's lines.
WITNESS = """
    CREATE TABLE soak_import (statement bigint, stated bigint, stored bigint);
    CREATE FUNCTION soak_import() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO soak_import
        SELECT NEW.id, NEW.closing_yen - NEW.opening_yen, coalesce(sum(yen), 0) FROM billing_deposit
        WHERE balance_yen > NEW.opening_yen AND balance_yen <= NEW.closing_yen;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER soak_import AFTER INSERT ON billing_bankstatement
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION soak_import()
"""
# A payment that no deposit has shows with no balance.
_BOOKED = """
    SELECT d.balance_yen, p.yen, p.advertiser_id::text
    FROM billing_payment p LEFT JOIN billing_deposit d ON d.payment_id = p.id
    WHERE p.method = 'bank' AND NOT EXISTS (SELECT FROM billing_withdrawal WHERE payment_id = p.id)
"""


class Line(NamedTuple):
    day: date
    yen: int
    payer: str
    advertiser: str
    balance: int


def read_account(folder):
    lines, balance = [], 1_000_000
    for text in (folder / "bank").read_text().split("\n")[:-1]:
        day, yen, payer, advertiser = text.split(",")
        balance += int(yen)
        lines.append(Line(date.fromisoformat(day), int(yen), payer, advertiser, balance))
    return lines


def check(office, lines):
    stored = office.execute("SELECT received_on, yen, payer, balance_yen FROM billing_deposit")
    came = [(each.day, each.yen, each.payer, each.balance) for each in lines]
    paid = [(each.balance, each.yen, each.advertiser) for each in lines]
    return {
        "Each deposit is stored once": _same(came, stored),
        "Each deposit is booked once, to its payer": _same(paid, office.execute(_BOOKED)),
        "Each import was stored whole": _imports(office),
    }


def _same(at_bank, in_books):
    real, kept = Counter(at_bank), Counter(in_books)
    wrong = [f"only at the bank: {each}" for each in real - kept]
    return len(at_bank), wrong + [f"only in the books: {each}" for each in kept - real]


def _imports(office):
    rows = office.execute("SELECT statement, stated, stored FROM soak_import").fetchall()
    return len(rows), [
        f"statement {statement} has {stated} yen, and committed with {stored}"
        for statement, stated, stored in rows
        if stated != stored
    ]
