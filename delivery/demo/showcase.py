"""Sample placements put to use: delivered, reconciled for a month, and one of them refused.

For the past month the receiver is really damaged, and really reconciled, day by day. Only the runs'
dates are made up.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from django.utils import timezone

from delivery.demo.sales import CODE_PREFIX, add_schools
from delivery.models import AlertRecipient
from delivery.operations.daily import Day, run_daily
from delivery.outbox.worker import Worker
from delivery.protocol import site_id_for
from delivery.receiver import verdicts
from delivery.receiver.models import Ad, Screen, Site
from delivery.reconciliation.chart import DAYS
from delivery.reconciliation.runs import reconcile
from portal.booking import rebooking
from portal.models import Contact, Creative, Placement, School
from portal.models.contacts import SCHOOL_ROLES
from portal.sales.swaps import plan_swap
from portal.schools.consent import start_asking

_REPAIRED_DAYS_AGO = 17


def stage_showcase(placements: list[Placement]) -> None:
    stage_month_of_runs(placements)
    with rebooking():
        (school,) = add_schools(1)
        _submit_creative(like=placements[-1])
    stage_refusal(at=school, like=placements[0])
    stage_unbooked_ad(of=placements[0], beside=placements[-1])
    _hang_screens()
    _meet_schools(asking=placements[-1])


def stage_this_morning() -> None:
    AlertRecipient.objects.get_or_create(email="alerts@example.com")
    run_daily(Day(today=timezone.localdate()))


@contextmanager
def _expecting_a_refusal() -> Iterator[None]:
    """The receiver's log of it would read as a demo that failed to start."""
    verdicts.logger.disabled = True
    try:
        yield
    finally:
        verdicts.logger.disabled = False


def _hang_screens() -> None:
    bare = Site.objects.filter(screens=None)
    Screen.objects.bulk_create(Screen(school=site, name="昇降口（見本）") for site in bare)


def _meet_schools(*, asking: Placement) -> None:
    """Each has a contact, and one sees ads first, so the demo's mailbox holds its link."""
    schools = School.objects.filter(contacts=None)
    Contact.objects.bulk_create(
        Contact(
            school=school,
            name="教頭（見本）",
            email=f"school-{school.pk}@example.com",
            **dict.fromkeys(SCHOOL_ROLES, True),
        )
        for school in schools
    )
    today = timezone.localdate()
    start_asking(asking.own_schools, keep_running=True, by=None, today=today)
    creative = Creative.objects.get(placements=asking)
    creative.pk, creative.title = None, "来月の差し替え（見本）"
    creative.save()
    assert asking.ends_on
    day = min(today + timedelta(days=10), asking.ends_on)
    plan_swap(Placement.objects.filter(pk=asking.pk), creative=creative, day=day, by=None)


def stage_unbooked_ad(*, of: Placement, beside: Placement) -> None:
    """The receiver shows one placement's ad at a school of another's loop."""
    if of.loop == beside.loop:
        return
    ad = Ad.objects.filter(portal_placement=of.pk).earliest("school__code")
    ad.pk = None
    ad.school = Ad.objects.filter(portal_placement=beside.pk).earliest("school__code").school
    ad.save(force_insert=True)


def stage_refusal(*, at: School, like: Placement) -> None:
    """The school gets an id, as if typed in by hand, but the receiver is never told of it."""
    with rebooking():
        at.signage_id = site_id_for(at.code)
        at.save()
        Placement.objects.create(
            code=f"{CODE_PREFIX}NEW-SCHOOL",
            contract=like.contract,
            creative=like.creative,
            primary_school=at,
            status=Placement.Status.CONFIRMED,
            starts_on=max(like.starts_on, timezone.localdate()),
            ends_on=like.ends_on,
        )
    with _expecting_a_refusal():
        deliver()


def _submit_creative(*, like: Placement) -> None:
    creative = Creative.objects.get(placements=like)
    creative.pk = None
    creative.title = "春の説明会（見本）"
    creative.status = Creative.Status.SUBMITTED
    creative.save()


def stage_month_of_runs(placements: Sequence[Placement]) -> None:
    """Up to yesterday: one drift that was repaired, and one that is still open."""
    damage = {20: _lose_ads, 19: _lose_an_ad, 5: _shorten_an_ad, 2: _lose_an_ad}
    victims = dict(zip(damage, placements[1:], strict=False))
    now = timezone.now()
    deliver()
    for days_ago in range(DAYS - 1, 0, -1):
        if days_ago in victims:
            damage[days_ago](victims[days_ago])
        repair = days_ago == _REPAIRED_DAYS_AGO
        reconcile("ads", repair=repair, at=now - timedelta(days=days_ago))
        if repair:
            deliver()


def deliver() -> None:
    with Worker() as worker:
        worker.drain()


def _lose_ads(placement: Placement) -> None:
    Ad.objects.filter(portal_placement=placement.pk).delete()


def _lose_an_ad(placement: Placement) -> None:
    _first_ad(placement).delete()


def _shorten_an_ad(placement: Placement) -> None:
    ad = _first_ad(placement)
    ad.duration_sec -= 2
    ad.save()


def _first_ad(placement: Placement) -> Ad:
    return Ad.objects.filter(portal_placement=placement.pk).earliest("school__code")
