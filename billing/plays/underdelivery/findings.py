"""What a run over the plays can find, and how it words each. One cause is one finding."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from typing import Any
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from billing.models import CreditProposal
from billing.plays.underdelivery.compare import SchoolDay, Shortfall
from billing.plays.underdelivery.proposing import decided_days, owed_by_contract
from delivery.models import Finding
from delivery.protocol import ScreenContact
from delivery.reconciliation.base import FindingKind, Observation, Values
from delivery.schools.screens import days_lost_in_restores
from portal.console.display import list_url, name_some, record_url, with_weekday
from portal.formats.dates import moment_text, month_text
from portal.models import Placement, School
from portal.schools.days import timetables

SUBJECT = "plays"

SILENT_SCREEN = "silent_screen"
OLD_BROWSER = "old_browser"
DARK_SCHOOL = "dark_school"
MOST_SCHOOLS_DARK = "most_schools_dark"
NOT_PLAYED = "not_played"
WILL_NOT_PLAY = "will_not_play"
CREDITED_BUT_PLAYED = "credited_but_played"

_DAY = timedelta(days=1)

Status = CreditProposal.Status


def dates_in(values: Values) -> list[date]:
    return [date.fromisoformat(day) for day in values.get("dates", ())]


def _words(values: Values) -> Values:
    """A list stands for several names. Older findings hold one, and their days as text."""
    words = {
        key: name_some(each) if isinstance(each, list) else each for key, each in values.items()
    }
    if month := values.get("month"):
        words |= {"month": month_text(month)}
    if last_heard := values.get("last_heard"):
        words |= {"last_heard": moment_text(last_heard)}
    if days := dates_in(values):
        words |= {"days": name_some([with_weekday(day) for day in days])}
    return words


def _silent(values: Values) -> str:
    if values["last_heard"] is None:
        return _("“%(screen)s” at %(school)s has never been heard from.") % _words(values)
    return _("“%(screen)s” at %(school)s was last heard from at %(last_heard)s.") % _words(values)


def _old_browser(values: Values) -> str:
    return _("“%(screen)s” at %(school)s has a browser too old to play ads.") % _words(values)


def _dark_school(values: Values) -> str:
    message = _("%(school)s played nothing on %(days)s. Ads affected: %(count)d.")
    return message % {**_words(values), "count": len(values["placement"])}


def _most_schools_dark(values: Values) -> str:
    message = _("%(count)d schools played nothing on %(days)s. Was it a holiday?")
    return message % {**_words(values), "count": len(values["school"])}


def _not_played(values: Values) -> str:
    message = _("%(placement)s was not played at %(school)s on these days of %(month)s: %(days)s.")
    return message % _words(values)


def _will_not_play(values: Values) -> str:
    return _("“%(screen)s” at %(school)s could not play %(placement)s: %(detail)s") % _words(values)


def _credited_but_played(values: Values) -> str:
    message = _("%(placement)s did play at %(school)s on credited days of %(month)s: %(days)s.")
    return message % _words(values)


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
        name=OLD_BROWSER,
        title=gettext_lazy("A screen's browser is too old"),
        next_step=gettext_lazy(
            "Have the school update the device's software, or connect a newer player."
        ),
        describe=_old_browser,
    ),
    FindingKind(
        name=DARK_SCHOOL,
        permission="delivery.accept_finding",
        title=gettext_lazy("A school played nothing"),
        next_step=gettext_lazy(
            "Ring the school. If it had no school on those days, say so here. If its screens were "
            "only offline, wait for their counts. Otherwise have accounting decide on the credits."
        ),
        describe=_dark_school,
    ),
    FindingKind(
        name=MOST_SCHOOLS_DARK,
        permission="delivery.accept_finding",
        title=gettext_lazy("Most schools played nothing"),
        next_step=gettext_lazy(
            "Say here whether there was school. No credit is proposed for these days until you do."
        ),
        describe=_most_schools_dark,
        acceptable=False,
    ),
    FindingKind(
        name=NOT_PLAYED,
        permission="billing.decide_creditproposal",
        title=gettext_lazy("Booked and not played"),
        next_step=gettext_lazy(
            "The schools played other ads. See on the placement's page that this one has reached "
            "them, and have accounting decide on the proposed credit."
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


class Causes:
    """The missed days of some months, each under the one thing that explains it."""

    def __init__(self, shortfalls: Sequence[Shortfall]) -> None:
        self._holidays: list[SchoolDay] = []
        self._dark: dict[int, list[SchoolDay]] = defaultdict(list)
        self._alone: dict[tuple[UUID, date], list[SchoolDay]] = defaultdict(list)
        self._credited: dict[tuple[int, date], list[SchoolDay]] = defaultdict(list)
        self._lit_days = {day for each in shortfalls for day in _ordinary_days(each)}
        # By school, the last dark day that a finding or a waiting credit already speaks of.
        self.told_until: dict[int, date] = {}
        for shortfall in shortfalls:
            self._sort(shortfall)
        groups = [
            self._holidays,
            *self._dark.values(),
            *self._alone.values(),
            *self._credited.values(),
        ]
        placements = Placement.objects.filter(pk__in={d.placement_id for g in groups for d in g})
        self._placements = placements.select_related("contract").in_bulk()
        self._schools = School.objects.in_bulk({d.school_id for g in groups for d in g})

    def _sort(self, shortfall: Shortfall) -> None:
        month, contracts = shortfall.month, shortfall.contracts
        credited = decided_days(month, Status.APPROVED, contracts=contracts)
        decided = credited | decided_days(month, Status.DECLINED, contracts=contracts)
        owed = {each for credit in owed_by_contract(shortfall).values() for each in credit.days}
        # Or a house ad, which earns no credit, would keep a dark day open for ever.
        settled = {(s, day) for _p, s, day in decided} - {(s, day) for _p, s, day in owed}
        in_doubt = shortfall.maybe_holidays()
        for each in shortfall.all_missed():
            pair = (each.school_id, each.day)
            if pair not in shortfall.dark:
                if each not in decided:
                    self._alone[each.placement_id, month].append(each)
            elif pair not in settled:
                self.told_until[each.school_id] = max(
                    each.day, self.told_until.get(each.school_id, each.day)
                )
                if pair in in_doubt:
                    self._holidays.append(each)
                elif not shortfall.dark[pair]:
                    self._dark[each.school_id].append(each)
        for each in credited & shortfall.late:
            self._credited[each.school_id, month].append(each)

    def observations(self, *, unplayable: Collection[UUID] = ()) -> Iterator[Observation]:
        """`unplayable` are the placements whose file has a finding of its own."""
        for days in self._stretches():
            values = self._values(days)
            del values["placement"]
            yield Observation(MOST_SCHOOLS_DARK, values["dates"][0], values)
        for school, days in self._dark.items():
            link = record_url(School, school)
            yield Observation(
                DARK_SCHOOL, self._schools[school].code, self._values(days), link=link
            )
        for (pk, month), days in self._alone.items():
            if pk not in unplayable:
                advertiser = self._placements[pk].contract.advertiser_id
                values = self._values(days) | {"month": f"{month:%Y-%m}"}
                key, link = f"{pk}:{month:%Y-%m}", record_url(Placement, pk)
                yield Observation(NOT_PLAYED, key, values, advertiser, link)
        for (school, month), days in self._credited.items():
            values = self._values(days) | {"month": f"{month:%Y-%m}"}
            key = f"{self._schools[school].code}:{month:%Y-%m}"
            link = list_url("billing_creditproposal", school=school, status__exact="approved")
            yield Observation(CREDITED_BUT_PLAYED, key, values, link=link)

    def _stretches(self) -> Iterator[list[SchoolDay]]:
        """Days with no ordinary school day between them, such as a summer that nobody entered."""
        in_order = sorted(self._holidays, key=lambda each: each.day)
        days = {each.day for each in in_order}
        before = {day: sum(lit < day for lit in self._lit_days) for day in days}
        for _count, stretch in groupby(in_order, key=lambda each: before[each.day]):
            yield list(stretch)

    def _values(self, days: Sequence[SchoolDay]) -> dict[str, Any]:
        return {
            "school": sorted(self._schools[pk].name for pk in {each.school_id for each in days}),
            "placement": sorted({self._placements[each.placement_id].code for each in days}),
            "dates": sorted({each.day.isoformat() for each in days}),
        }


def _ordinary_days(shortfall: Shortfall) -> set[date]:
    """Those on which most schools played. A few always leave their screens on."""
    most = max(map(len, shortfall.lit.values()), default=0)
    doubted = {day for (_school, day), wide in shortfall.dark.items() if wide}
    return {day for day, schools in shortfall.lit.items() if 2 * len(schools) > most} - doubted


def observe_screens(
    screens: Sequence[ScreenContact], *, today: date, told_until: dict[int, date] | None = None
) -> Iterator[Observation]:
    in_use = [screen for screen in screens if screen.revoked_at is None]
    ours = School.objects.filter(signage_id__in={screen.school_id for screen in in_use})
    schools = {school.signage_id: school for school in ours if school.takes_ads(on=today)}
    days, lost = timetables(schools.values()), days_lost_in_restores()
    silent, faulty = defaultdict(list), defaultdict(list)
    for screen in in_use:
        if (school := schools.get(screen.school_id)) is None:
            continue
        since = timezone.localdate(screen.last_heard_at or screen.created_at)
        # For a whole school day: nights and holidays do not count.
        missed = set(days[school.pk].open_days(since + _DAY, today - _DAY)) - lost
        if missed and (told_until or {}).get(school.pk, date.min) < max(missed):
            silent[school, OLD_BROWSER if screen.too_old_at else SILENT_SCREEN].append(screen)
        for fault in screen.faults:
            faulty[fault.placement_id].append((screen.name, school.name, fault.detail))
    yield from (_silence(kind, school, its) for (school, kind), its in silent.items())
    for placement in Placement.objects.on_air().select_related("contract").filter(pk__in=faulty):
        names, at, details = (sorted(set(each)) for each in zip(*faulty[placement.pk], strict=True))
        values = {"screen": names, "school": at, "placement": placement.code, "detail": details}
        advertiser, link = placement.contract.advertiser_id, record_url(Placement, placement.pk)
        yield Observation(WILL_NOT_PLAY, str(placement.pk), values, advertiser, link)


def _silence(kind: str, school: School, screens: Sequence[ScreenContact]) -> Observation:
    """Under its first screen's id, and with one name as text, so that an older finding lives on."""
    last = max((screen.last_heard_at for screen in screens if screen.last_heard_at), default=None)
    values = {
        "screen": ", ".join(sorted(screen.name for screen in screens)),
        "school": school.name,
        "last_heard": last and f"{timezone.localtime(last):%Y-%m-%d %H:%M}",
    }
    key = str(min(screen.id for screen in screens))
    return Observation(kind, key, values, link=record_url(School, school.pk))


def as_accepted(observations: Iterable[Observation]) -> list[Observation]:
    """Days that are settled or grow old drop out, which must not reopen what was accepted."""
    accepted = Finding.objects.filter(subject=SUBJECT, state=Finding.State.ACCEPTED)
    earlier = {(each.kind, each.key): each.values for each in accepted}
    kept = []
    for each in observations:
        was = earlier.get((each.kind, each.key), {})
        shrunk = "dates" in was and set(each.values["dates"]) <= set(was["dates"])
        kept.append(replace(each, values=was) if shrunk else each)
    return kept
