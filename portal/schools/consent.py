"""What a school is asked about, and recording what it answers.

Nothing is stored for a request: an ad waits for as long as it is booked and has no answer.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _

from portal.console.bulk import BulkResult
from portal.db.locks import selling
from portal.models import Booking, Consent, Contact, Creative, Placement, School, Swap, User
from portal.models.consents import Channel, latest_answer
from portal.sales.standing import SHOWING, Standing, with_standing


@dataclass
class SchoolAd:
    """A creative that a school shows or is to show, under however many placements."""

    creative: Creative
    first_day: date
    last_day: date | None
    answer: Consent | None
    is_asked: bool
    placements: list[Placement] = field(default_factory=list)
    standings: set[str] = field(default_factory=set)

    @property
    def waits(self) -> bool:
        return self.is_asked and self.answer is None

    @property
    def is_refused(self) -> bool:
        return self.answer is not None and not self.answer.agreed

    @property
    def is_showing(self) -> bool:
        return not self.standings.isdisjoint(SHOWING)

    @property
    def is_coming_down(self) -> bool:
        return Standing.STILL_SHOWN in self.standings

    @property
    def as_seen(self) -> str:
        """For a form: the creative, and the answer that stood when the page was drawn."""
        return f"{self.creative.pk}.{self.answer.pk if self.answer else 0}"


def _to_be_shown(*, today: date) -> tuple[QuerySet[Any], QuerySet[Any]]:
    """Bookings, and planned swaps at each school. Both have `school`, `shown` and `needed_on`.

    A hold is left out, so that no teacher is asked about what may never be sold.
    """
    running = Q(placement__status=Placement.Status.CONFIRMED) & ~Q(placement__ends_on__lt=today)
    approved = Creative.Status.APPROVED
    bookings = (
        Booking.objects.live()
        .filter(running, placement__creative__status=approved)
        .annotate(shown=F("placement__creative"), needed_on=F("placement__starts_on"))
        .alias(asks_first=F("school__asks_first"))
    )
    swaps = (
        Swap.objects.filter(running, creative__status=approved)
        .filter(placement__bookings__isnull=False, placement__bookings__withdrawn_on=None)
        .annotate(school=F("placement__bookings__school"), shown=F("creative"))
        .annotate(needed_on=F("due_on"))
        .alias(asks_first=F("placement__bookings__school__asks_first"))
    )
    answer = latest_answer(creative="shown")
    return bookings.alias(answer=answer), swaps.alias(answer=answer)


_UNANSWERED = Q(asks_first=True, answer=None)


def unanswered(*, today: date) -> dict[int, set[int]]:
    """By school id, the creatives that wait for its answer."""
    waiting = defaultdict(set)
    for rows in _to_be_shown(today=today):
        for school, creative in rows.filter(_UNANSWERED).values_list("school", "shown"):
            waiting[school].add(creative)
    return dict(waiting)


def placements_unanswered(*, today: date, needed_by: date) -> QuerySet[Placement]:
    return _placements_where(_UNANSWERED & Q(needed_on__lte=needed_by), today=today)


def placements_refused(*, today: date) -> QuerySet[Placement]:
    """They keep the school's seconds until sales swaps the creative or records a veto."""
    return _placements_where(Q(answer=False), today=today)


def _placements_where(condition: Q, *, today: date) -> QuerySet[Placement]:
    now, planned = (
        rows.filter(condition).order_by().values("placement") for rows in _to_be_shown(today=today)
    )
    return Placement.objects.filter(pk__in=now.union(planned))


def schools_unanswered(*, today: date) -> QuerySet[School]:
    return School.objects.filter(pk__in=unanswered(today=today))


def schools_with_nobody_to_ask(*, today: date) -> QuerySet[School]:
    reachable = Contact.objects.filter(gives_consent=True, school__isnull=False).values("school")
    return schools_unanswered(today=today).exclude(pk__in=reachable)


def ads_of(school: School, *, today: date) -> list[SchoolAd]:
    """What is needed soonest comes first."""
    bookings, swaps = (rows.filter(school=school.pk) for rows in _to_be_shown(today=today))
    standings = with_standing(school.bookings.live(), today=today).values_list("pk", "standing")
    standing_of = dict(standings)
    rows = [*bookings.select_related("placement"), *swaps.select_related("placement")]
    creatives = Creative.objects.select_related("advertiser").in_bulk({row.shown for row in rows})
    answers = {each.creative_id: each for each in school.consents.order_by("pk")}
    ads: dict[int, SchoolAd] = {}
    for row in sorted(rows, key=lambda row: (row.needed_on, row.shown)):
        ends_on = row.placement.ends_on
        first = SchoolAd(
            creatives[row.shown], row.needed_on, ends_on, answers.get(row.shown), school.asks_first
        )
        ad = ads.setdefault(row.shown, first)
        ad.last_day = ad.last_day and ends_on and max(ad.last_day, ends_on)
        ad.placements.append(row.placement)
        if isinstance(row, Booking):
            ad.standings.add(standing_of.get(row.pk, ""))
    return list(ads.values())


def read_seen(values: Iterable[str]) -> dict[int, int]:
    """The forms' `SchoolAd.as_seen`, by creative. Raises ValueError."""
    return {int(creative): int(answer) for creative, answer in (each.split(".") for each in values)}


def record_answer(
    school: School,
    seen: Mapping[int, int],
    *,
    agreed: bool,
    answered_by: str,
    reason: str = "",
    by: User | None = None,
    today: date,
) -> BulkResult[str]:
    """Answer for these creatives. `by` is the member of staff who was told, if anyone was.

    Saying the same again adds nothing. A refusal always counts, but an agreement does not undo
    a refusal that its giver has not seen.
    """
    result = BulkResult[str]()
    given = {
        "school": school,
        "agreed": agreed,
        "channel": Channel.STAFF if by else Channel.LINK,
        "answered_by": answered_by,
        "reason": reason,
        "created_by": by,
    }
    with selling():
        current = School.objects.get(pk=school.pk)
        ads = {ad.creative.pk: ad for ad in ads_of(current, today=today)}
        answers = []
        for creative_id, answer_seen in seen.items():
            if (ad := ads.get(creative_id)) is None:
                gone = _("It is no longer to be shown at this school, so no answer is needed.")
                result.add(_("an ad"), obstacle=gone)
                continue
            name = ad.creative.advertiser.name
            if ad.answer and ad.answer.agreed == agreed:
                result.done.append(name)
            elif agreed and ad.answer and ad.answer.pk != answer_seen:
                result.add(name, obstacle=_("It was refused after this page was opened."))
            else:
                result.done.append(name)
                answers.append(Consent(creative=ad.creative, advertiser_name=name, **given))
        Consent.objects.bulk_create(answers)
    return result


def start_asking(
    schools: Iterable[School], *, keep_running: bool, by: User | None, today: date
) -> BulkResult[School]:
    """`keep_running` counts the ads that are on air today as agreed. All others are asked about."""
    chosen = list(schools)
    with selling():
        starting = set(School.objects.filter(pk__in=[s.pk for s in chosen], asks_first=False))
        on_air = Placement.objects.on_air().filter(starts_on__lte=today).exclude(ends_on__lt=today)
        running = Booking.objects.live().filter(
            school__in=starting if keep_running else (),
            placement__in=on_air,
            signage_id__isnull=False,
        )
        kept = running.alias(answer=latest_answer(creative="placement__creative")).filter(
            answer=None
        )
        pairs = kept.values_list(
            "school", "placement__creative", "placement__creative__advertiser__name"
        )
        Consent.objects.bulk_create(
            Consent(
                school_id=school,
                creative_id=creative,
                advertiser_name=advertiser,
                agreed=True,
                channel=Channel.KEPT,
                created_by=by,
            )
            for school, creative, advertiser in pairs.distinct()
        )
        School.objects.filter(pk__in=[school.pk for school in starting]).update(asks_first=True)
    return BulkResult.among(chosen, done=starting, otherwise=_("It sees each ad first already."))


def stop_asking(schools: Iterable[School]) -> BulkResult[School]:
    """What waits goes on air. What the school has refused stays off."""
    chosen = list(schools)
    with selling():
        asking = School.objects.filter(pk__in=[school.pk for school in chosen], asks_first=True)
        stopping = set(asking)
        asking.update(asks_first=False)
    return BulkResult.among(chosen, done=stopping, otherwise=_("It does not ask to see ads first."))
