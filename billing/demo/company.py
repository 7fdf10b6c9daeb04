"""The demo: a small company that moved to Keiji four months ago, as it stands this morning.

Its past is made by the functions that staff's pages call, given past days. Only the counts of plays
and some dates are made up.
"""

from datetime import date, timedelta

from django.contrib.auth.models import Group

from billing.demo.books import keep_books
from billing.demo.customers import (
    AGENCY,
    CUSTOMERS,
    add_advertiser,
    add_creative,
    sell_years,
    year_start,
)
from billing.demo.quotes import stage_quotes
from billing.demo.tour import MONTHS_CLOSED
from billing.invoicing.calendar import add_months, last_day
from billing.plays.reports.everyone import mail_reports, rows_of
from delivery.demo.schools import Schools, open_schools, play
from delivery.demo.showcase import deliver, stage_month_of_runs, stage_refusal, stage_unbooked_ad
from delivery.models import DefaultOwner
from delivery.protocol import start_of
from portal.access.roles import ROLES
from portal.booking import rebooking
from portal.models import Booking, Category, Consent, Creative, Placement, User, Veto
from portal.sales.swaps import plan_swap
from portal.schools.days import open_days

_STAFF = {"sales": "営業", "review": "審査", "accounting": "経理", "operations": "運用"}
_DARK_DAYS = 3
_DAY = timedelta(days=1)


def load_company(*, today: date) -> None:
    """All but this morning's daily run."""
    books_from, last_month = add_months(today, -MONTHS_CLOSED - 1), add_months(today, -1)
    since = year_start(books_from)
    staff = _add_staff()
    schools = open_schools(since=since, today=today)
    _sell(schools, books_from=books_from, today=today, by=staff["sales"])
    _agree_since(since - 10 * _DAY)
    deliver()
    dark = open_days(schools.remote, starts_on=last_month, ends_on=last_day(last_month))
    play(since, today - _DAY, dark=[(schools.remote, day) for day in dark[-_DARK_DAYS - 1 : -1]])

    running = Placement.objects.filter(starts_on__lte=today, ends_on__gte=today).exclude(loop=None)
    placements = list(running.select_related("contract__advertiser").order_by("code"))
    stage_month_of_runs(placements)
    stage_unbooked_ad(of=placements[0], beside=placements[1])
    keep_books(first=books_from, today=today, by=staff["accounting"])
    stage_quotes(schools.loops, today=today, by=staff["sales"])
    reported = [row.seen for row in rows_of(last_month) if row.is_ticked][-2:]
    mail_reports(last_month, ticks=reported, by=staff["sales"])
    _bring_new_ads(placements, today=today, by=staff["sales"])
    stage_refusal(at=schools.new, like=placements[0])


def _add_staff() -> dict[str, User]:
    """One for each role. They have no password, so nobody can sign in as them."""
    staff = {}
    for role, post in _STAFF.items():
        staff[role] = User.objects.create_user(f"見本{post}", f"{role}@example.com", is_staff=True)
        staff[role].groups.add(Group.objects.get(name=ROLES[role]))
    DefaultOwner.objects.create(kind="payments.not_billed", owner=staff["accounting"])
    return staff


def _sell(schools: Schools, *, books_from: date, today: date, by: User) -> None:
    with rebooking():
        advertisers = [add_advertiser(each, owner=by) for each in CUSTOMERS]
        agency = add_advertiser(AGENCY, owner=by)
        for number, (customer, advertiser) in enumerate(zip(CUSTOMERS, advertisers, strict=True)):
            loop, creative = schools.loops[number % len(schools.loops)], add_creative(advertiser)
            sell_years(
                customer, creative, loop=loop, agency=agency, books_from=books_from, today=today
            )
        own = Placement.objects.filter
        own(contract__advertiser=advertisers[0]).update(primary_school=schools.remote)
        schools.remote.bans.create(category=Category.objects.create(name="遊技場"))
        for placement in own(contract__advertiser__name="見本自動車学校"):
            assert placement.loop
            school = placement.loop.schools.latest("code")
            # A renewal may have taken it over already.
            why = {"reason": "在学中の免許取得は不可"}
            Veto.objects.get_or_create(placement=placement, school=school, defaults=why)


def _agree_since(day: date) -> None:
    """Everything was booked by this day, and agreed to by the schools that ask."""
    with rebooking():
        Booking.objects.update(booked_on=day)
        asked = Booking.objects.filter(school__asks_first=True).order_by()
        ads = asked.values_list(
            "school", "placement__creative", "placement__contract__advertiser__name"
        )
        Consent.objects.bulk_create(
            Consent(
                school_id=school,
                creative_id=creative,
                advertiser_name=advertiser,
                agreed=True,
                channel="link",
                answered_by="教頭（見本）",
                answered_at=start_of(day),
            )
            for school, creative, advertiser in ads.distinct()
        )


def _bring_new_ads(placements: list[Placement], *, today: date, by: User) -> None:
    """One waits for review, and one for the teachers."""
    swapped, submitted = placements[1], placements[2]
    with rebooking():
        add_creative(
            submitted.contract.advertiser,
            title="説明会のお知らせ",
            status=Creative.Status.SUBMITTED,
            submitted_by=by,
        )
        creative = add_creative(swapped.contract.advertiser, title="現場見学会を開催")
    day = today + 10 * _DAY
    then = Placement.objects.filter(
        contract__advertiser=creative.advertiser, starts_on__lte=day, ends_on__gte=day
    )
    plan_swap(then, creative=creative, day=day, by=by)
