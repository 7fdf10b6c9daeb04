"""What a school is asked about, and recording what it answers.

Nothing is stored for a request: an ad waits for as long as it is booked and has no answer.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from django.apps import apps
from django.db.models import Exists, F, OuterRef, Q, QuerySet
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


# As EXISTS, these are one join. The latest answer is a look-up for every booking.
_ANSWERS = Consent.objects.filter(school=OuterRef("school"), creative=OuterRef("shown"))
_UNANSWERED = Q(~Exists(_ANSWERS), asks_first=True)
_REFUSED = Q(Exists(_ANSWERS.filter(agreed=False)), answer=False)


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
    return _placements_where(_REFUSED, today=today)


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
    live = with_standing(school.bookings.live(), today=today).select_related("placement").in_bulk()
    rows = [*bookings.select_related("placement"), *swaps.select_related("placement")]
    planned = [(row.placement_id, row.due_on) for row in rows if isinstance(row, Swap)]
    wanted = {row.shown for row in rows}
    playing = {each.playing_creative for each in live.values()} - {None}
    creatives = Creative.objects.select_related("advertiser").in_bulk(wanted | playing)
    answers = {each.creative_id: each for each in school.consents.order_by("pk")}
    ads: dict[int, SchoolAd] = {}

    def listed(creative: int, placement: Placement, first_day: date) -> SchoolAd:
        is_asked, ends_on = school.asks_first and creative in wanted, placement.ends_on
        if is_asked and creative not in answers:
            first_day = max(first_day, today)
        replaced_on = [day for pk, day in planned if pk == placement.pk and day > first_day]
        ends_on = min(replaced_on) - timedelta(days=1) if replaced_on else ends_on
        first = SchoolAd(creatives[creative], first_day, ends_on, answers.get(creative), is_asked)
        ad = ads.setdefault(creative, first)
        ad.last_day = ad.last_day and ends_on and max(ad.last_day, ends_on)
        ad.placements.append(placement)
        return ad

    for row in sorted(rows, key=lambda row: (row.needed_on, row.shown)):
        ad = listed(row.shown, row.placement, row.needed_on)
        if not isinstance(row, Swap) and (booking := live.get(row.pk)):
            if booking.playing_creative in (None, row.shown):
                ad.standings.add(booking.standing)
            else:  # A swap has not arrived, so the school still sees the one before.
                before = listed(booking.playing_creative, row.placement, row.needed_on)
                is_unwanted = booking.standing == Standing.STILL_SHOWN
                before.standings.add(booking.standing if is_unwanted else Standing.AT_RECEIVER)
    return list(ads.values())


def _ever_offered(school: School) -> QuerySet[Creative]:
    """What a page that was left open may still show."""
    placements = school.bookings.values("placement")
    past = apps.get_model("portal", "PlacementEvent").objects.filter(pgh_obj_id__in=placements)
    answered = school.consents.values("creative")
    return Creative.objects.filter(Q(pk__in=past.values("creative_id")) | Q(pk__in=answered))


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
        creatives = {ad.creative.pk: ad.creative for ad in ads_of(current, today=today)}
        if not agreed:  # It may come back, under an earlier yes.
            creatives |= _ever_offered(current).in_bulk(seen)
        earlier = {each.creative_id: each for each in current.consents.order_by("pk")}
        answers = []
        for creative_id, answer_seen in seen.items():
            if (creative := creatives.get(creative_id)) is None:
                gone = _("It is no longer to be shown at this school, so no answer is needed.")
                result.add(_("an ad"), obstacle=gone)
                continue
            name, answer = creative.advertiser.name, earlier.get(creative_id)
            if answer and answer.agreed == agreed:
                result.done.append(name)
            elif agreed and answer and answer.pk != answer_seen:
                result.add(name, obstacle=_("It was refused after this page was opened."))
            else:
                result.done.append(name)
                answers.append(Consent(creative=creative, advertiser_name=name, **given))
        Consent.objects.bulk_create(answers)
    return result


def start_asking(
    schools: Iterable[School], *, keep_running: bool, by: User | None, today: date
) -> BulkResult[School]:
    """`keep_running` counts the ads on its screens today as agreed. All others are asked about."""
    chosen = list(schools)
    with selling():
        starting = set(School.objects.filter(pk__in=[s.pk for s in chosen], asks_first=False))
        running = Booking.objects.live().filter(school__in=starting if keep_running else ())
        pairs = (
            with_standing(running, today=today)
            .alias(kept=latest_answer(creative="playing_creative"))
            .filter(playing_creative__isnull=False, kept=None)
            .values_list("school", "playing_creative", "placement__contract__advertiser__name")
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
