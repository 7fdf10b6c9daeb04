"""What a run over the plays can find, and how it words each finding."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from billing.models import CreditProposal
from billing.plays.underdelivery.compare import PlayedMonth, SchoolDay
from billing.plays.underdelivery.proposing import decided_days
from delivery.protocol import ScreenContact
from delivery.reconciliation.base import FindingKind, Observation, Values
from portal.console.display import list_url, record_url
from portal.models import Placement, School
from portal.schools.days import open_days

SUBJECT = "plays"

SILENT_SCREEN = "silent_screen"
NOT_PLAYED = "not_played"
WILL_NOT_PLAY = "will_not_play"
CREDITED_BUT_PLAYED = "credited_but_played"


_DAY = timedelta(days=1)

Status = CreditProposal.Status


def _silent(values: Values) -> str:
    if values["last_heard"] is None:
        return _("“%(screen)s” at %(school)s has never been heard from.") % values
    return _("“%(screen)s” at %(school)s was last heard from at %(last_heard)s.") % values


def _not_played(values: Values) -> str:
    message = _("%(placement)s was not played at %(school)s on these days of %(month)s: %(days)s.")
    return message % values


def _will_not_play(values: Values) -> str:
    return _("“%(screen)s” at %(school)s could not play %(placement)s: %(detail)s") % values


def _credited_but_played(values: Values) -> str:
    message = _("%(placement)s did play at %(school)s on credited days of %(month)s: %(days)s.")
    return message % values


KINDS = (
    FindingKind(
        name=SILENT_SCREEN,
        title=gettext_lazy("A screen has gone silent"),
        next_step=gettext_lazy(
            "Ask the school to check its power and network. Revoke a screen that is out of use."
        ),
        describe=_silent,
    ),
    FindingKind(
        name=NOT_PLAYED,
        permission="billing.decide_creditproposal",
        title=gettext_lazy("Booked and not played"),
        next_step=gettext_lazy(
            "If the screen is only offline, wait for its counts. If the school was shut, enter "
            "a closed period. Otherwise have accounting decide on the proposed credit."
        ),
        describe=_not_played,
    ),
    FindingKind(
        name=WILL_NOT_PLAY,
        permission="portal.change_placement",
        title=gettext_lazy("A file will not play"),
        next_step=gettext_lazy("Open the creative's file. If it is at fault, swap the creative."),
        describe=_will_not_play,
    ),
    FindingKind(
        name=CREDITED_BUT_PLAYED,
        permission="delivery.accept_finding",
        title=gettext_lazy("Counts came after the credit"),
        next_step=gettext_lazy(
            "The return invoice stands. Add a one-off charge if the advertiser agrees to pay, "
            "and accept this finding either way."
        ),
        describe=_credited_but_played,
    ),
)


def observe_days(compared: PlayedMonth) -> Iterator[Observation]:
    credited = decided_days(compared.month, Status.APPROVED)
    undecided = compared.missed - credited - decided_days(compared.month, Status.DECLINED)
    yield from _by_booking(NOT_PLAYED, undecided, compared)
    yield from _by_booking(CREDITED_BUT_PLAYED, credited & compared.played, compared)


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
    return Observation(SILENT_SCREEN, str(screen.id), values, link=link)


def _fault(screen: ScreenContact, school: School, placement: Placement, detail: str) -> Observation:
    values = {"screen": screen.name, "school": school.name, "placement": placement.code}
    return Observation(
        WILL_NOT_PLAY,
        f"{placement.pk}:{screen.id}",
        values | {"detail": detail},
        placement.contract.advertiser_id,
        record_url(Placement, placement.pk),
    )


def _by_booking(
    kind: str, days: Iterable[SchoolDay], compared: PlayedMonth
) -> Iterator[Observation]:
    bookings = {(s.booking.placement_id, s.booking.school_id): s.booking for s in compared.sold}
    grouped = defaultdict(list)
    for each in sorted(days):
        grouped[each.placement_id, each.school_id].append(str(each.day.day))
    month = f"{compared.month:%Y-%m}"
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
