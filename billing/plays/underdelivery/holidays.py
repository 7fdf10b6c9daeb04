"""A person's answer to dark days: there was no school, or there was and the screens failed."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import date, timedelta
from itertools import groupby

from django.utils.html import format_html
from django.utils.translation import gettext as _

from billing.models import DarkDay, Outage
from billing.plays.underdelivery.findings import DARK_SCHOOL, MOST_SCHOOLS_DARK, dates_in
from delivery.models import Finding, FindingNote
from delivery.reconciliation.resolving import fingerprint
from portal.console.bulk import BulkResult
from portal.console.display import link_to_list, name_some, with_weekday
from portal.db.locks import changing_findings, selling
from portal.models import ClosedPeriod, OpenDay, School, User
from portal.schools.days import timetables


def say_no_school(
    findings: Iterable[Finding], *, on: Collection[date], seen: Collection[str], by: User
) -> BulkResult[Finding]:
    """Each dark school gets closed periods for its own dark days. The others are left alone."""
    added: list[ClosedPeriod] = []
    removed: list[str] = []

    def close(finding: Finding) -> None:
        dark = DarkDay.objects.filter(day__in=set(dates_in(finding.values)) & set(on))
        if finding.kind == DARK_SCHOOL:
            dark = dark.filter(school__code=finding.key)
        days = defaultdict(list)
        for school, day in dark.order_by("day").values_list("school", "day"):
            days[school].append(day)
        opened = timetables(School.objects.filter(pk__in=days))
        periods: list[ClosedPeriod] = []
        for school, its_days in days.items():
            still_open = [day for day in its_days if opened[school].is_open(day)]
            extra_days = OpenDay.objects.filter(school=school, day__in=still_open)
            removed.extend(f"{each.school} {each}" for each in extra_days)
            extra_days.delete()
            periods += (
                ClosedPeriod(
                    school_id=school,
                    name=_("No school"),
                    starts_on=first,
                    ends_on=last,
                    created_by=by,
                )
                for first, last in _runs(still_open)
            )
        added.extend(ClosedPeriod.objects.bulk_create(periods))

    with selling():
        kinds, named = (DARK_SCHOOL, MOST_SCHOOLS_DARK), name_some([with_weekday(d) for d in on])
        note = _("There was no school on %(days)s.") % {"days": named}
        result = _answer(findings, close, kinds=kinds, note=note, seen=seen, by=by)
    if added:
        undo = _("If that was a mistake, delete the new {periods}.")
        if removed:
            undo += " " + _("Then add these extra school days again, which were removed: {days}")
        new = {"id__gte": added[0].pk, "id__lte": added[-1].pk}
        periods = link_to_list(ClosedPeriod, _("closed periods"), **new)
        result.next_step = format_html(undo, periods=periods, days=name_some(removed))
    return result


def say_outage(
    findings: Iterable[Finding], *, seen: Collection[str], by: User
) -> BulkResult[Finding]:
    def confirm(finding: Finding) -> None:
        days = (Outage(day=day, created_by=by) for day in dates_in(finding.values))
        Outage.objects.bulk_create(days, ignore_conflicts=True)

    note = _("There was school, so credits are proposed.")
    result = _answer(findings, confirm, kinds=[MOST_SCHOOLS_DARK], note=note, seen=seen, by=by)
    if result.done:
        result.next_step = _(
            "Home counts the credits that wait. Sums too small to send are left out."
        )
    return result


def _answer(
    findings: Iterable[Finding],
    act: Callable[[Finding], None],
    *,
    kinds: Collection[str],
    note: str,
    seen: Collection[str],
    by: User,
) -> BulkResult[Finding]:
    result = BulkResult[Finding]()
    with changing_findings():
        for finding in Finding.objects.filter(pk__in=[each.pk for each in findings]):
            if finding.kind not in kinds:
                result.add(finding, obstacle=_("It does not ask this question."))
            elif finding.state == Finding.State.CLOSED:
                result.add(finding, obstacle=_("It is closed."))
            elif fingerprint(finding) not in seen:
                result.add(
                    finding, obstacle=_("It changed after you were shown it. Look at it again.")
                )
            else:
                act(finding)
                FindingNote.objects.create(finding=finding, text=note, made_by=by)
                result.done.append(finding)
    return result


def _runs(days: list[date]) -> list[tuple[date, date]]:
    """The first and last of each run of days that follow one another."""
    numbered = groupby(enumerate(days), key=lambda pair: pair[1] - timedelta(days=pair[0]))
    runs = ([day for _number, day in run] for _origin, run in numbered)
    return [(run[0], run[-1]) for run in runs]
