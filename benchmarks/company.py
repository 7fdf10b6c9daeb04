"""The usual company, for benchmarks and for trying things by hand. All of it is sample data.

120 high schools with two screens each, a third of which see ads first, and 200 advertisers on 20
schools each for the school year, 24 of them through two agencies. Import it after
`django.setup()`, or fill the database that `keiji` uses:

    KEIJI_HOME=/tmp/company .venv/bin/keiji shell -c "from benchmarks.company import *; fill()"
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

from django.contrib.auth.models import Group
from django.db import connection
from django.utils import timezone

from billing.demo import add_sample_issuer
from delivery.demo.sales import CODE_PREFIX, add_schools, refuse_real_data, sample_picture
from delivery.demo.showcase import deliver
from delivery.protocol import start_of
from delivery.publishing.connect import connect_schools
from delivery.receiver.models import Screen
from portal import models
from portal.access.roles import ROLES
from portal.booking import rebooking
from portal.db.locks import selling
from portal.schools.days import timetables
from portal.tuning import replan_after_bulk_write

SCHOOLS, ADVERTISERS, SCHOOLS_PER_LOOP = 120, 200, 20
STAFF = ("sales1", "sales2", "sales3", "review", "accounting", "operations")
YEARLY_YEN, MONTHLY_YEN = 500_000, 45_678
CLIENTS_PER_AGENCY = 12
AT_MONTH_END = {"closing_day": 31, "payment_month": 1, "payment_day": 31}
ON_THE_TWENTIETH = {"closing_day": 20, "payment_month": 2, "payment_day": 10}

_PLAY = """
    INSERT INTO receiver_playcount (screen_id, placement_id, day, plays, seconds, tallies)
    SELECT screen.id, ad.portal_placement_id, lit.day, 55, 55 * ad.duration_sec, '{}'
    FROM unnest(%s::uuid[], %s::date[]) lit (school_id, day)
    JOIN receiver_screen screen USING (school_id) JOIN receiver_ad ad USING (school_id)
    ORDER BY lit.day ON CONFLICT DO NOTHING
"""


@dataclass
class Company:
    first_day: date
    schools: list[models.School]
    placements: list[models.Placement]

    def play(self, first: date, last: date, *, dark: Collection[tuple[int, date]] = ()) -> None:
        """Every screen plays on its school days, but for these pairs of school id and day."""
        schools = models.School.objects.filter(signage_id__isnull=False)
        days = timetables(schools)
        lit = [
            (school.signage_id, day)
            for school in schools
            for day in days[school.pk].open_days(first, last)
            if (school.pk, day) not in dark
        ]
        if not lit:
            return
        with connection.cursor() as cursor:
            cursor.execute(_PLAY, [list(column) for column in zip(*lit, strict=True)])
            cursor.execute("ANALYZE receiver_playcount")
        for school, day in dict(lit).items():
            evening = start_of(day) + timedelta(hours=17)
            Screen.objects.filter(school=school).update(last_seen_at=evening)


def build(*, year: int, times: float = 1) -> Company:
    """As it stands on 1 April: sold, agreed to and delivered. `times` multiplies every count."""
    refuse_real_data()
    add_sample_issuer()
    first_day = date(year, 4, 1)
    before = start_of(first_day - timedelta(days=10))
    _add_breaks(year)
    schools = _add_schools(round(SCHOOLS * times), first_day)
    Screen.objects.bulk_create(
        Screen(school_id=school.signage_id, name=name, created_at=before)
        for school in schools
        for name in ("昇降口（見本）", "進路指導室前（見本）")
    )
    placements = _sell(round(ADVERTISERS * times), schools, first_day)
    with selling():
        models.Booking.objects.update(booked_on=before.date())
        asked = models.Booking.objects.filter(school__asks_first=True)
        models.Consent.objects.bulk_create(
            models.Consent(
                school_id=booking.school_id,
                creative=booking.placement.creative,
                advertiser_name=booking.placement.creative.advertiser.name,
                agreed=True,
                channel="link",
                answered_by="教頭（見本）",
                answered_at=before,
            )
            for booking in asked.select_related("placement__creative__advertiser")
        )
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    deliver()
    return Company(first_day, schools, placements)


def fill() -> Company:
    """This school year, played until yesterday, with staff who share the password it prints."""
    today = timezone.localdate()
    company = build(year=today.year - (today.month < 4))
    company.play(company.first_day, today - timedelta(days=1))
    password = secrets.token_urlsafe(12)
    for name in STAFF:
        user = models.User.objects.create_user(name, f"{name}@example.com", password, is_staff=True)
        user.groups.add(Group.objects.get(name=ROLES[name.rstrip("123")]))
    print(f"Sign in as {', '.join(STAFF)} with the password {password}")
    return company


def _add_breaks(year: int) -> None:
    calendar, _made = models.Calendar.objects.get_or_create(
        is_standard=True, defaults={"name": "標準"}
    )
    calendar.breaks.create(name="夏休み", starts_on=date(year, 7, 21), ends_on=date(year, 8, 31))
    calendar.breaks.create(
        name="冬休み", starts_on=date(year, 12, 26), ends_on=date(year + 1, 1, 6)
    )
    calendar.breaks.create(
        name="春休み", starts_on=date(year + 1, 3, 25), ends_on=date(year + 1, 3, 31)
    )


def _add_schools(count: int, first_day: date) -> list[models.School]:
    with rebooking():
        added = add_schools(count)
        for number, school in enumerate(added):
            school.rotation_seconds, school.pupils = 600, 400 + number * 37 % 600
            school.agreement_starts_on, school.asks_first = first_day, number % 3 == 0
        fields = ["rotation_seconds", "pupils", "agreement_starts_on", "asks_first"]
        models.School.objects.bulk_update(added, fields)
        # History says what a school asked for on a past day, and it has always been so.
        models.School.pgh_event_model.objects.filter(pgh_obj__asks_first=True).update(
            asks_first=True
        )
    connect_schools(added)
    models.Contact.objects.bulk_create(
        models.Contact(
            school=school,
            name="教頭（見本）",
            email=f"school-{school.code.lower()}@example.com",
            phone="058-000-0000",
            gives_consent=True,
            gets_reports=True,
            minds_screens=True,
        )
        for school in added
    )
    return list(models.School.objects.filter(pk__in=[school.pk for school in added]))


def _sell(count: int, schools: list[models.School], first_day: date) -> list[models.Placement]:
    """Three in ten pay the year in advance, and the rest by the month in arrears."""
    year = {"starts_on": first_day, "ends_on": date(first_day.year + 1, 3, 31)}
    groups = [
        schools[at : at + SCHOOLS_PER_LOOP] for at in range(0, len(schools), SCHOOLS_PER_LOOP)
    ]
    pictures = [sample_picture(colour) for colour in ("#1d4e89", "#1b6b4a", "#8a4b12", "#8b2a52")]
    with rebooking():
        loops = models.Loop.objects.bulk_create(
            models.Loop(code=f"{CODE_PREFIX}L{n:03}", name=f"見本地区{n}")
            for n in range(1, len(groups) + 1)
        )
        models.LoopSchool.objects.bulk_create(
            models.LoopSchool(loop=loop, school=school)
            for loop, group in zip(loops, groups, strict=True)
            for school in group
        )
        advertisers = models.Advertiser.objects.bulk_create(map(_advertiser, range(1, count + 1)))
        agencies = models.Advertiser.objects.bulk_create(map(_agency, range(1, count // 100 + 1)))
        in_arrears = [each for n, each in enumerate(advertisers) if n % 10 >= 3]
        agency_of = dict(zip(in_arrears, agencies * CLIENTS_PER_AGENCY, strict=False))
        contracts = models.Contract.objects.bulk_create(
            models.Contract(
                code=f"{CODE_PREFIX}C{n + 1:04}",
                advertiser=advertiser,
                status="active",
                billing_cycle=12 if n % 10 < 3 else 1,
                billing_timing="advance" if n % 10 < 3 else "arrears",
                total_yen=None if n % 7 == 6 else YEARLY_YEN,
                billed_to=agency_of.get(advertiser),
                commission=20 if advertiser in agency_of else None,
                **year,
            )
            for n, advertiser in enumerate(advertisers)
        )
        models.Fee.objects.bulk_create(
            models.Fee(contract=each, starts_on=first_day, monthly_yen=MONTHLY_YEN)
            for each in contracts
            if each.total_yen is None
        )
        creatives = models.Creative.objects.bulk_create(
            models.Creative(
                advertiser=advertiser,
                title=f"採用のご案内{n + 1}（見本）",
                caption=f"{advertiser.name}　見学会を開催中（見本）",
                link_url="https://example.com/",
                status="approved",
                **pictures[n // len(groups) % len(pictures)],
            )
            for n, advertiser in enumerate(advertisers)
        )
        replan_after_bulk_write(models.Contract, models.Fee, models.Creative, rows=count)
        return models.Placement.objects.bulk_create(
            models.Placement(
                code=f"{CODE_PREFIX}P{n + 1:04}",
                contract=contract,
                creative=creatives[n],
                loop=loops[n % len(loops)],
                primary_school=groups[n % len(loops)][0],
                status="confirmed",
                **year,
            )
            for n, contract in enumerate(contracts)
        )


def _advertiser(number: int) -> models.Advertiser:
    return models.Advertiser(
        code=f"{CODE_PREFIX}A{number:04}",
        name=f"見本{('製作所', '学院', '建設', '病院')[number % 4]}{number}",
        billing_contact="経理部",
        billing_postal_code="500-0001",
        billing_address=f"岐阜県見本市見本町{number}番地",
        billing_email=f"sample-{number}@example.com",
        delivery="post" if number % 40 == 0 else "mail",
        **(ON_THE_TWENTIETH if number % 10 == 9 else AT_MONTH_END),
    )


def _agency(number: int) -> models.Advertiser:
    return models.Advertiser(
        code=f"{CODE_PREFIX}G{number:02}",
        name=f"見本広告社{number}",
        billing_contact="媒体部",
        billing_postal_code="450-0001",
        billing_address=f"愛知県見本市見本町{number}番地",
        billing_email=f"agency-{number}@example.com, agency-{number}-books@example.com",
        **AT_MONTH_END,
    )
