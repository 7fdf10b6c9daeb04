"""How many of the usual company's deposits are booked untouched, and what ten times the lines cost.

Each month's statement is generated, with names spoiled as banks spoil them. The customers' names
are unknown at the start, or on their sheet. A simulated accountant matches what waits.
"""

import io
import random
import subprocess
import sys
import time
from datetime import date, timedelta
from typing import Any

import django
from django.core.management import call_command
from throwaway import throwaway_home

MONTHS = [date(2026, month, 1) for month in range(4, 10)]
# Few syllables, so that many names differ by only a voicing mark.
STARTS = "ﾔﾏ ｶﾜ ﾀｶ ﾅｶ ｵｵ ｺ ﾆｼ ﾋｶﾞｼ ﾐｽﾞ ｲｼ ﾏﾂ ﾌｼﾞ".split()  # noqa: SIM905
ENDS = "ﾀﾞ ﾀ ﾓﾄ ﾉ ﾑﾗ ｸﾞﾁ ｼﾞﾏ ｼﾏ".split()  # noqa: SIM905
TRADES = "ｾｲｻｸｼﾖ ｺｳｷﾞﾖｳ ｹﾝｾﾂ ｼﾖｳｼﾞ ｻ-ﾋﾞｽ ｶﾞｸｴﾝ ﾓ-ﾀ-ｽ ｼﾖｸﾋﾝ".split()  # noqa: SIM905
FEES = (220, 330, 440, 550, 660, 880)


class Payer:
    """One in five takes off its bank's fee, and one in ten pays two months at once."""

    def __init__(self, chance: random.Random, others: list["Payer"]) -> None:
        self.chance = chance
        self.name, self.form = self.some_name(), chance.choice(["ｶ", "ｶ", "ｶ", "ﾕ", "ｶﾞｸ"])
        if others and chance.random() < 0.01:  # So about one in fifty has a namesake.
            self.name = chance.choice(others).name
        else:
            while self.name in [each.name for each in others]:
                self.name = self.some_name()
        self.fee = chance.choice(FEES) if chance.random() < 0.2 else 0
        self.waits = chance.random() < 0.18

    def some_name(self) -> str:
        return "".join(self.chance.choice(parts) for parts in (STARTS, ENDS, TRADES))

    def as_sent(self, number: str) -> str:
        chance = self.chance
        name = self.some_name() if chance.random() < 0.02 else self.name  # Someone else pays.
        if chance.random() < 0.3:
            name = name.replace("-", chance.choice(["ｰ", "", " "])).replace("ｼﾖ", "ｼｮ")
        name = chance.choice([f"{self.form}){name}", f"{name}({self.form}", name])
        return chance.choice([name, name, f"{number[-6:]} {name}", f"{name} {number}"])


def statement(lines: list[tuple[date, int, str]], balance: int) -> io.BytesIO:
    rows = ["日付,摘要,摘要内容,支払い金額,預かり金額,差引残高"]
    for day, yen, name in lines:
        rows.append(f"{day:%Y/%m/%d},振込,{name},,{yen},{(balance := balance + yen)}")
    return io.BytesIO("\r\n".join([*rows, ""]).encode("cp932"))


def measure() -> None:
    django.setup()
    from company import build  # noqa: PLC0415 - after django.setup()

    from billing.bank.importing import import_statement  # noqa: PLC0415
    from billing.invoicing.calendar import last_day  # noqa: PLC0415
    from billing.invoicing.drafts import Scope, preview_month  # noqa: PLC0415
    from billing.invoicing.run import issue_bills, issue_month  # noqa: PLC0415
    from billing.models import Issuer  # noqa: PLC0415
    from portal.models import Advertiser, User  # noqa: PLC0415

    call_command("migrate", verbosity=0)
    build(year=2026, times=1)
    chance, accountant = random.Random(1), User.objects.create_user("sample")  # noqa: S311
    payers: dict[Any, Payer] = {}
    for customer in Advertiser.objects.all():
        payers[customer] = payer = Payer(chance, list(payers.values()))
        if sys.argv[2] == "on the sheet":
            Advertiser.objects.filter(pk=customer.pk).update(
                payer_name=f"{payer.form}){payer.name}"
            )
    in_advance = preview_month(
        MONTHS[0], issuer=(issuer := Issuer.objects.get()), scope=Scope(timing="advance")
    )
    unpaid: list[Any] = [
        each.invoice for each in issue_bills(in_advance, issuer=issuer, by=None, today=MONTHS[0])
    ]
    balance = 0
    for month in MONTHS:
        results = issue_month(month, by=None, today=last_day(month) + timedelta(1))
        unpaid += [each.invoice for each in results if each.invoice]
        until = last_day(last_day(month) + timedelta(1))
        sent = transfers(unpaid, payers, chance, until=until)
        file = statement([(day, yen, name) for day, yen, name, _invoices in sent], balance)
        balance += sum(each[1] for each in sent)
        started = time.perf_counter()
        outcome = import_statement(file, name="sample.csv", by=None, today=until)
        seconds = time.perf_counter() - started
        counts = judge(outcome, sent, accountant)
        print(
            f"{until:%Y-%m}: {len(sent):,} deposits in {seconds:.1f} s. {counts}",
            flush=True,
        )


def transfers(
    unpaid: list[Any], payers: dict[Any, Payer], chance: random.Random, *, until: date
) -> list[Any]:
    due: dict[Any, list[Any]] = {}
    for invoice in (each for each in unpaid if each.due_on <= until):
        due.setdefault(invoice.advertiser, []).append(invoice)
    sent = []
    for customer, invoices in due.items():
        payer = payers[customer]
        if payer.waits and len(invoices) < 2 and invoices[0].month != MONTHS[0]:
            continue
        day = invoices[-1].due_on - timedelta(chance.choice([0, 0, 0, 1, 4]))
        yen = sum(each.total for each in invoices) - payer.fee
        sent.append((day, yen, payer.as_sent(invoices[-1].number), invoices))
        for each in invoices:
            unpaid.remove(each)
    return sorted(sent, key=lambda each: each[0])


def judge(outcome: Any, sent: list[Any], accountant: Any) -> dict[str, int]:
    """A suggestion is one click. Another customer is two: its name in the list, and the button.

    A fee that it was not allowed before is shown first, which makes three.
    """
    from billing.bank.booking import choose  # noqa: PLC0415
    from billing.bank.matching import Matcher  # noqa: PLC0415

    counts = dict.fromkeys(("booked", "wrongly", "one click", "two clicks", "three clicks"), 0)
    matcher = Matcher()
    for (deposit, match), (day, _yen, _name, invoices) in zip(outcome.new, sent, strict=True):
        if match:
            counts["booked"] += 1
            counts["wrongly"] += set(match.invoices) != set(invoices)
            continue
        customer = invoices[0].advertiser
        right = next(
            m for m in matcher.options(deposit, customer) if set(m.invoices) == set(invoices)
        )
        is_suggested = right.seen in [each.seen for each in matcher.suggestions(deposit)]
        counts[
            "one click"
            if is_suggested
            else "three clicks"
            if matcher.is_new_fee(right)
            else "two clicks"
        ] += 1
        choose(deposit, customer, seen=right.seen, by=accountant, today=day)
    return counts


def scale() -> None:
    """Reading, telling apart and booking, for a customer with an open invoice to each line."""
    django.setup()
    from company import build  # noqa: PLC0415

    from billing.bank.importing import import_statement  # noqa: PLC0415
    from billing.invoicing.run import issue_month  # noqa: PLC0415
    from portal.models import Advertiser  # noqa: PLC0415

    call_command("migrate", verbosity=0)
    build(year=2026, times=int(sys.argv[2]))
    day, lines = date(2026, 5, 29), []
    for n, result in enumerate(issue_month(MONTHS[0], by=None, today=MONTHS[1])):
        name = "SAMPLE" + "".join(chr(ord("A") + int(digit)) for digit in f"{n:04}")
        Advertiser.objects.filter(pk=result.bill.advertiser.pk).update(payer_name=name)
        lines.append((day, result.bill.total, name))
    started = time.perf_counter()
    counts = import_statement(statement(lines, 0), name="sample.csv", by=None, today=day).counts
    print(f"{counts['booked']:,} of {len(lines):,} booked in {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    if sys.argv[1:]:
        with throwaway_home():
            {"matching": measure, "scale": scale}[sys.argv[1]]()
    else:
        for part in (
            ["matching", "unknown"],
            ["matching", "on the sheet"],
            ["scale", "1"],
            ["scale", "10"],
        ):
            subprocess.run([sys.executable, __file__, *part], check=True)
