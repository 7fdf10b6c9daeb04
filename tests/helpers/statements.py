"""Bank statements, written as banks write them. A line is a day, an amount and a name."""

import io
from datetime import date

from billing.bank.importing import import_statement

TODAY = date(2026, 12, 1)


def era(day):
    return f"{day.year - 2018:02}{day:%m%d}"


def with_balances(lines, balance):
    for day, yen, name in lines:
        balance += yen
        yield day, yen, name, balance


def as_csv(lines, *, opening=1_000_000):
    rows = [
        f'{day:%Y/%m/%d},振込１,{name},"{max(-yen, 0) or ""}","{max(yen, 0) or ""}","{balance:,}"'
        for day, yen, name, balance in with_balances(lines, opening)
    ]
    return "\r\n".join(["日付,摘要,摘要内容,支払い金額,預かり金額,差引残高", *rows, ""]).encode(
        "cp932"
    )


def zengin_fields(lines, *, kind=3, opening=1_000_000, period=None):
    """In a notice (01), a negative line is a cancellation."""
    first, last = period or (lines[0][0], lines[-1][0])
    ins, outs = [y for _d, y, _n in lines if y > 0], [-y for _d, y, _n in lines if y < 0]
    start = [
        "1",
        f"{kind:02}",
        "0",
        era(last),
        era(first),
        era(last),
        "9999",
        " " * 15,
        "001",
        " " * 15,
    ]
    if kind == 1:
        yield [*start, "1", "1234567"]
        for n, (day, yen, name) in enumerate(lines):
            blank = [" " * 15] * 2
            amounts = [f"{abs(yen):010}", "0" * 10, "0" * 10]
            yield [
                "2",
                f"{n:06}",
                era(day),
                era(day),
                *amounts,
                name.ljust(48),
                *blank,
                "1" if yen < 0 else " ",
            ]
        yield ["8", f"{len(ins):06}", f"{sum(ins):012}", f"{len(outs):06}", f"{sum(outs):012}"]
    else:
        yield [*start, "000", "1", "0001234567", " " * 40, "1", "1", f"{opening:014}"]
        for n, (day, yen, name) in enumerate(lines):
            blank = [" " * width for width in (12, 6, 6, 1, 7, 3, 10)]
            way = "1" if yen > 0 else "2"
            yield [
                "2",
                f"{n:08}",
                era(day),
                era(day),
                way,
                "11",
                f"{abs(yen):012}",
                *blank,
                name.ljust(48),
            ]
        closing = f"{opening + sum(ins) - sum(outs):014}"
        yield [
            "8",
            f"{len(ins):06}",
            f"{sum(ins):013}",
            f"{len(outs):06}",
            f"{sum(outs):013}",
            "1",
            closing,
        ]
    yield ["9"]


def as_zengin(lines, *, between="\r\n", **options):
    records = ("".join(fields).ljust(200) for fields in zengin_fields(lines, **options))
    return between.join(records).encode("cp932")


def load(content, **options):
    return import_statement(io.BytesIO(content), name="sample", by=None, today=TODAY, **options)
