"""The findings of a run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from django.utils import timezone

from billing.dark_days import kinds
from billing.dark_days.proposing import decided_days
from billing.dark_days.survey import SchoolDay, Survey
from billing.models import CreditProposal
from delivery.protocol import ScreenContact
from delivery.reconciliation.base import Observation
from portal.console.display import list_url, record_url
from portal.models import Placement, School
from portal.schools.days import open_days

_DAY = timedelta(days=1)

Status = CreditProposal.Status


def observe_days(survey: Survey) -> Iterator[Observation]:
    credited = decided_days(survey.month, Status.APPROVED)
    undecided = survey.missed - credited - decided_days(survey.month, Status.DECLINED)
    yield from _by_booking(kinds.NOT_PLAYED, undecided, survey)
    yield from _by_booking(kinds.CREDITED_BUT_PLAYED, credited & survey.played, survey)


def observe_screens(screens: Sequence[ScreenContact], *, today: date) -> Iterator[Observation]:
    in_use = [screen for screen in screens if screen.revoked_at is None]
    ours = School.objects.filter(signage_id__in={screen.school_id for screen in in_use})
    schools = {school.signage_id: school for school in ours.prefetch_related("closed_periods")}
    faulty = {fault.placement_id for screen in in_use for fault in screen.faults}
    placements = Placement.objects.on_air().select_related("contract").in_bulk(faulty)
    for screen in in_use:
        if (school := schools.get(screen.school_id)) is None or school.is_closed(on=today):
            continue
        if _is_silent(screen, school, today=today):
            yield _silence(screen, school)
        for fault in screen.faults:
            if fault.placement_id in placements:
                yield _fault(screen, school, placements[fault.placement_id], fault.detail)


def _is_silent(screen: ScreenContact, school: School, *, today: date) -> bool:
    """For a whole day on which the school was open. Nights and holidays do not count."""
    since = timezone.localdate(screen.last_heard_at or screen.created_at)
    return bool(open_days(school, starts_on=since + _DAY, ends_on=today - _DAY))


def _silence(screen: ScreenContact, school: School) -> Observation:
    heard = screen.last_heard_at and f"{timezone.localtime(screen.last_heard_at):%Y-%m-%d %H:%M}"
    values = {"screen": screen.name, "school": school.name, "last_heard": heard}
    link = record_url(School, school.pk)
    return Observation(kinds.SILENT_SCREEN, str(screen.id), values, link=link)


def _fault(screen: ScreenContact, school: School, placement: Placement, detail: str) -> Observation:
    values = {"screen": screen.name, "school": school.name, "placement": placement.code}
    return Observation(
        kinds.WILL_NOT_PLAY,
        f"{placement.pk}:{screen.id}",
        values | {"detail": detail},
        placement.contract.advertiser_id,
        record_url(Placement, placement.pk),
    )


def _by_booking(kind: str, days: Iterable[SchoolDay], survey: Survey) -> Iterator[Observation]:
    bookings = {(s.booking.placement_id, s.booking.school_id): s.booking for s in survey.sold}
    grouped = defaultdict(list)
    for each in sorted(days):
        grouped[each.placement_id, each.school_id].append(str(each.day.day))
    month = f"{survey.month:%Y-%m}"
    for pair, numbers in grouped.items():
        placement, school = bookings[pair].placement, bookings[pair].school
        values = {"placement": placement.code, "school": school.name, "month": month}
        yield Observation(
            kind,
            f"{placement.pk}:{school.code}:{month}",
            values | {"days": ", ".join(numbers)},
            placement.contract.advertiser_id,
            list_url("billing_creditproposal", q=placement.contract_id),
        )
