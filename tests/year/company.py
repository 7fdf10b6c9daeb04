"""The company as it stands in January, with last April's contracts running. All of it is sample."""

import io
from datetime import date
from typing import NamedTuple

from PIL import Image

from tests.year.account import YEAR, Account, Ad, Customer, Deal, School

YEARLY_YEN, MONTHLY_YEN = 500_000, 45_678
_TRADES = (("製作所", "ｾｲｻｸｼﾖ"), ("学院", "ｶﾞｸｲﾝ"), ("建設", "ｹﾝｾﾂ"), ("病院", "ﾋﾞﾖｳｲﾝ"))
_SOUNDS = "ｱｶｻﾀﾅﾊﾏﾗﾜｺ"


class Size(NamedTuple):
    schools: int
    schools_per_loop: int
    advertisers: int
    agencies: int
    clients_per_agency: int


USUAL, SMALL = Size(120, 20, 200, 2, 12), Size(4, 2, 8, 1, 2)


def a_customer(number):
    """Three in ten pay the year in advance, and one in five takes off its bank's fee."""
    trade, kana = _TRADES[number % 4]
    # Banks' names are compared without their numbers, so this one is spelt in kana.
    spelt = "".join(_SOUNDS[int(digit)] for digit in f"{number:03}")
    return Customer(
        code=f"A{number:04}",
        name=f"見本{trade}{number:03}",
        payer_name=f"ﾐﾎﾝ{kana}{spelt}",
        in_advance=number % 10 in {1, 4, 0},
        by_month=number % 7 == 5,
        closing_day=20 if number % 10 == 5 else 31,
        on_paper=number % 40 == 6,
        by_card=number % 40 == 7,
        takes_off_the_fee=number % 5 == 3,
    )


def an_ad(customer, occasion, random, made_on=date.min):
    colour = tuple(random.randrange(256) for _channel in "RGB")
    Image.new("RGB", (160, 90), colour).save(content := io.BytesIO(), "PNG")
    title, caption = f"{occasion}{customer.code}", f"{customer.name} {occasion}"
    return Ad(customer.name, title, caption, content.getvalue(), made_on)


def in_january(size, random):
    schools = [
        School(
            f"Z0{n + 1:011}", f"見本第{n + 1:03}高等学校", n // size.schools_per_loop, n % 3 == 0
        )
        for n in range(size.schools)
    ]
    customers = [a_customer(number) for number in range(1, size.advertisers + 1)]
    agencies = [
        Customer(f"G{n + 1:04}", f"見本広告社{n + 1:03}", f"ﾐﾎﾝｺｳｺｸｼﾔ{_SOUNDS[n]}")
        for n in range(size.agencies)
    ]
    clients = [each for n, each in enumerate(customers, start=1) if n % 10 in {2, 8}]
    for client, agency in zip(clients, agencies * size.clients_per_agency, strict=False):
        client.agency = agency
    loops = size.schools // size.schools_per_loop
    deals = [
        Deal(
            customer,
            {school for school in schools if school.loop == n % loops},
            first=date(YEAR - 1, 4, 1),
            last=date(YEAR, 3, 31),
            yen=MONTHLY_YEN if customer.by_month else YEARLY_YEN,
            ad=an_ad(customer, "採用のご案内", random),
            code=f"C{n + 1:04}",
            billed_elsewhere_through=(
                date(YEAR, 3, 31) if customer.in_advance else date(YEAR - 1, 12, 31)
            ),
        )
        for n, customer in enumerate(customers)
    ]
    return Account(schools, [*customers, *agencies], deals)
