"""What was played, and which screens were heard from, as the partner API tells it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any, cast
from uuid import UUID

from django.db.models import BooleanField, Count, F, Model, Prefetch, Q, QuerySet, Sum
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _
from pydantic_core import to_json

from delivery import protocol
from delivery.receiver.ledger import BadCursorError
from delivery.receiver.models import (
    Ad,
    AdvertiserRecord,
    ContractRecord,
    PlayCount,
    Screen,
    UnplayableFile,
)


class NoSuchAdvertiserError(Exception):
    pass


def of_month(query: protocol.MetricsQuery) -> bytes:
    if not AdvertiserRecord.objects.filter(pk=query.advertiser_id).exists():
        raise NoSuchAdvertiserError(_("No ad of this advertiser's has been delivered."))
    first_day = date.fromisoformat(f"{query.ym}-01")
    counts = PlayCount.objects.filter(
        placement__contract__advertiser=query.advertiser_id,
        day__gte=first_day,
        day__lt=(first_day + timedelta(days=31)).replace(day=1),
    )
    rows = _summed(counts).annotate(days_played=Count("day", distinct=True)).order_by("school_id")
    by_school = [protocol.SchoolPlayed.model_validate(row) for row in rows]
    metrics = protocol.Metrics(
        period=query.ym,
        tz=protocol.TIME_ZONE,
        contracts=_reach(query.advertiser_id),
        totals=protocol.Played(
            plays=sum(each.plays for each in by_school),
            seconds=sum(each.seconds for each in by_school),
        ),
        by_school=by_school,
    )
    return to_json(metrics)


def plays_page(query: protocol.PlaysQuery) -> bytes:
    """In the order of an index, so that a page reads its own rows and no others."""
    counts = PlayCount.objects.filter(day__range=(query.first_day, query.last_day))
    if query.advertiser_id:
        counts = counts.filter(placement__contract__advertiser=query.advertiser_id)
    if query.placement_id:
        counts = counts.filter(placement__in=query.placement_id)
    if query.after:
        with _reading_cursor():
            counts = counts.filter(_plays_after(query.after))
    rows = _summed(counts, "day", "placement_id").order_by("day", "placement_id", "school_id")
    return _page(rows, query, shown=dict, cursor="{day}.{placement_id}.{school_id}")


def screens_page(query: protocol.PageQuery) -> bytes:
    faults = Prefetch("unplayable", UnplayableFile.objects.current().order_by("placement_id"))
    screens = Screen.objects.prefetch_related(faults).order_by("pk")
    if query.after:
        with _reading_cursor():
            screens = screens.filter(pk__gt=UUID(query.after))
    return _page(screens, query, shown=_contact, cursor="{id}")


def _summed(counts: QuerySet[PlayCount], *keys: str) -> QuerySet[Any]:
    """A row for each school and value of `keys`, with all the school's screens added up."""
    groups = counts.values(*keys, school_id=F("screen__school"))
    return cast(QuerySet[Any], groups.annotate(plays=Sum("plays"), seconds=Sum("seconds")))


def _reach(advertiser_id: UUID) -> list[protocol.ContractReach]:
    ads = Ad.objects.filter(portal_placement__contract__advertiser=advertiser_id)
    live = dict(
        ads.values_list("portal_placement__contract").annotate(Count("school", distinct=True))
    )
    contracts = ContractRecord.objects.filter(advertiser=advertiser_id).order_by("pk")
    return [
        protocol.ContractReach(
            contract_id=pk, target_school_count=targeted, live_school_count=live.get(pk, 0)
        )
        for pk, targeted in contracts.values_list("pk").annotate(Count("target_schools"))
    ]


def _plays_after(cursor: str) -> Q:
    day_text, *ids = cursor.split(".")
    day, (placement, school) = date.fromisoformat(day_text), map(UUID, ids)
    # As a row, which is the only form in which PostgreSQL can seek to the middle of a day.
    from_there = RawSQL("(day, placement_id) >= (%s, %s)", [day, placement], BooleanField())
    return Q(from_there) & ~Q(day=day, placement=placement, screen__school__lte=school)


def _contact(screen: Screen) -> dict[str, Any]:
    faults = [
        protocol.Fault(
            placement_id=each.placement_id, detail=each.detail, last_reported_at=each.reported_at
        )
        for each in screen.unplayable.all()
    ]
    return protocol.ScreenContact(
        id=screen.pk,
        school_id=screen.school_id,
        name=screen.name,
        created_at=screen.created_at,
        last_heard_at=screen.last_seen_at,
        revoked_at=screen.revoked_at,
        too_old_at=screen.too_old_at,
        faults=faults,
    ).model_dump()


def _page(
    remaining: QuerySet[Model, Any],
    query: protocol.PageQuery,
    *,
    shown: Callable[[Any], dict[str, Any]],
    cursor: str,
) -> bytes:
    # Counted first: a row that arrives meanwhile must not make the pages look short.
    total = {} if query.after else {"total": {"count": remaining.count()}}
    found = list(remaining[: query.limit + 1])
    rows = [shown(each) for each in found[: query.limit]]
    following = cursor.format_map(rows[-1]) if len(found) > query.limit else None
    return to_json({"rows": rows, "next": following, **total})


@contextmanager
def _reading_cursor() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadCursorError(_("after should be the next value of an earlier page.")) from error
