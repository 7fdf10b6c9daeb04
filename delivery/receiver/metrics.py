"""What was played, and which screens were heard from, as the partner API tells it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any, cast
from uuid import UUID

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import BooleanField, Count, F, Model, Prefetch, Q, QuerySet, Sum
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _
from pydantic_core import to_json

from delivery import protocol
from delivery.receiver.kimiterrace.schools import fresh
from delivery.receiver.ledger import BadCursorError
from delivery.receiver.models import (
    Ad,
    AdvertiserRecord,
    PlacementRecord,
    PlayCount,
    PortalPlacement,
    Screen,
    Site,
    UnplayableFile,
)
from delivery.receiver.models.kimiterrace import terms_of


class NoSuchAdvertiserError(Exception):
    pass


def of_month(query: protocol.MetricsQuery) -> bytes:
    """`protocol.Metrics`, with the kimiterrace platform's fields beside its own."""
    advertiser = AdvertiserRecord.objects.filter(pk=query.advertiser_id).first()
    if advertiser is None:
        raise NoSuchAdvertiserError(_("No ad of this advertiser's has been delivered."))
    first_day = date.fromisoformat(f"{query.ym}-01")
    counts = PlayCount.objects.filter(
        placement__in=_played_for(advertiser.pk),
        day__gte=first_day,
        day__lt=(first_day + timedelta(days=31)).replace(day=1),
    )
    rows = _summed(counts).annotate(days_played=Count("day", distinct=True)).order_by("school_id")
    names = dict(Site.objects.values_list("pk", "name"))
    by_school = [
        row
        | {"school_name": names[row["school_id"]], "impressions": row["plays"]}
        | dict.fromkeys(["taps", "presence"])
        for row in rows
    ]
    plays, seconds = (sum(row[name] for row in by_school) for name in ("plays", "seconds"))
    # A screen counts what it shows. It senses nobody, so the rest are null and not 0.
    unmeasured = dict.fromkeys(["taps", "asks", "dwell_seconds", "presence"])
    metrics = {
        "advertiser_id": advertiser.pk,
        "company_name": advertiser.name,
        "period": query.ym,
        "tz": protocol.TIME_ZONE,
        "contracts": _reach(advertiser),
        "totals": {"plays": plays, "seconds": seconds, "impressions": plays, **unmeasured},
        "by_school": by_school,
    }
    return to_json(metrics | fresh())


def _played_for(advertiser_id: UUID) -> list[UUID]:
    own = PlacementRecord.objects.filter(contract__advertiser=advertiser_id, from_portal=None)
    the_portals = PortalPlacement.objects.filter(played_for=advertiser_id)
    return list(own.values_list("pk", flat=True).union(the_portals.values_list("pk", flat=True)))


def plays_page(query: protocol.PlaysQuery) -> bytes:
    counts = PlayCount.objects.filter(day__range=(query.first_day, query.last_day))
    if query.advertiser_id:
        counts = counts.filter(placement__in=_played_for(query.advertiser_id))
    if query.placement_id:
        counts = counts.filter(placement__in=query.placement_id)
    if query.school_id:
        counts = counts.filter(screen__school__in=query.school_id)
    return _merged_page(counts, query) if query.merged else _daily_page(counts, query)


def _daily_page(counts: QuerySet[PlayCount], query: protocol.PageQuery) -> bytes:
    """In the order of an index, so that a page reads its own rows and no others."""
    if query.after:
        with _reading_cursor():
            counts = counts.filter(_plays_after(query.after))
    rows = _summed(counts, "day", "placement_id").order_by("day", "placement_id", "school_id")
    return _page(rows, query, shown=dict, cursor="{day}.{placement_id}.{school_id}")


def _merged_page(counts: QuerySet[PlayCount], query: protocol.PageQuery) -> bytes:
    def shown(row: dict[str, Any]) -> dict[str, Any]:
        first, *later = row.pop("days")
        return row | {"day": first, "later_days": later}

    if query.after:
        with _reading_cursor():
            placement, school = map(UUID, query.after.split("."))
        counts = counts.filter(placement__gte=placement).exclude(
            placement=placement, screen__school__lte=school
        )
    days = ArrayAgg("day", distinct=True, order_by="day")
    rows = _summed(counts, "placement_id").annotate(days=days).order_by("placement_id", "school_id")
    return _page(rows, query, shown=shown, cursor="{placement_id}.{school_id}")


def screens_page(query: protocol.SchoolPageQuery) -> bytes:
    faults = Prefetch("unplayable", UnplayableFile.objects.current().order_by("placement_id"))
    screens = Screen.objects.prefetch_related(faults).order_by("pk")
    if query.school_id:
        screens = screens.filter(school__in=query.school_id)
    if query.after:
        with _reading_cursor():
            screens = screens.filter(pk__gt=UUID(query.after))
    return _page(screens, query, shown=_contact, cursor="{id}")


def _summed(counts: QuerySet[PlayCount], *keys: str) -> QuerySet[Any]:
    """A row for each school and value of `keys`, with all the school's screens added up."""
    groups = counts.values(*keys, school_id=F("screen__school"))
    return cast(QuerySet[Any], groups.annotate(plays=Sum("plays"), seconds=Sum("seconds")))


def _reach(advertiser: AdvertiserRecord) -> list[dict[str, object]]:
    ads = Ad.objects.filter(portal_placement__contract__advertiser=advertiser)
    live = dict(
        ads.values_list("portal_placement__contract").annotate(Count("school", distinct=True))
    )
    contracts = advertiser.contracts.exclude(from_portal__is_placeholder=True).order_by("pk")
    return [
        {
            "contract_id": contract.pk,
            "target_school_count": contract.targeted,
            "live_school_count": live.get(contract.pk, 0),
            "status": advertiser.status,  # A contract has none of its own here.
            "monthly_fee_jpy": terms_of(contract).monthly_fee,
        }
        for contract in contracts.select_related("from_portal").annotate(
            targeted=Count("target_schools")
        )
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
    found = list(remaining[: query.limit + 1])
    count = len(found)
    if count > query.limit and not query.after:
        # Read again after counting: a row that arrives meanwhile must not make pages look short.
        count, found = remaining.count(), list(remaining[: query.limit + 1])
    total = {} if query.after else {"total": {"count": count}}
    rows = [shown(each) for each in found[: query.limit]]
    following = cursor.format_map(rows[-1]) if len(found) > query.limit else None
    return to_json({"rows": rows, "next": following, **total})


@contextmanager
def _reading_cursor() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise BadCursorError(_("after should be the next value of an earlier page.")) from error
