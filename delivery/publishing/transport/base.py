"""The sender's end of the partner API: what it asks, and how far it trusts the answers."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from operator import attrgetter
from typing import Self, TypeVar
from urllib.parse import urlencode
from uuid import UUID, uuid4

from django.utils.translation import gettext as _
from pydantic import BaseModel, ValidationError

from delivery import protocol
from delivery.outbox.outcomes import RequestFailedError

Answer = TypeVar("Answer", bound=BaseModel)

_EXCERPT_LENGTH = 500
_SPARE_PAGES = 100
_PLAYS_KEY = ("placement_id", "school_id", "day")

MAX_RETRY_AFTER_SECONDS = 24 * 60 * 60.0


def redact(text: str, *, key: str) -> str:
    """Error pages echo requests, and what they say is stored and shown to operators."""
    for spelling in (key, json.dumps(key)[1:-1]) if key else ():
        text = text.replace(spelling, "[key]")
    return text


class NotMeasuredError(Exception):
    """The receiver answered 404. That is neither a failure nor a count of zero."""


class UnknownAdvertiserError(NotMeasuredError):
    """The receiver does measure, but was never sent an ad of this advertiser's."""


@dataclass(frozen=True)
class DeliveryAnswer:
    results: list[protocol.ItemResult]
    retry_after: float | None = None


@dataclass(frozen=True, kw_only=True)
class Reply:
    status: int
    body: bytes
    retry_after: float | None = None
    key: str = field(default="", repr=False)

    def read_as(self, shape: type[Answer]) -> Answer:
        if not 200 <= self.status < 300:
            raise self._refused()
        try:
            return shape.model_validate(protocol.read_json(self.body))
        except ValidationError as error:
            # Not chained: the library's own message quotes the answer, which may echo the key.
            raise self.unreadable(protocol.describe(error)) from None
        except ValueError:
            cause = _("it is not JSON: %(body)s") % {"body": self._excerpt()}
            raise self.unreadable(cause) from None

    def check_measured(self) -> None:
        if self.status != HTTPStatus.NOT_FOUND:
            return
        with suppress(ValidationError):
            if _ProblemDetails.model_validate_json(self.body).reason == protocol.UNKNOWN_ADVERTISER:
                raise UnknownAdvertiserError(_("No ad of this advertiser's has been delivered."))
        raise NotMeasuredError(_("The receiver does not report what was played."))

    def unreadable(self, cause: str) -> RequestFailedError:
        detail = _("The receiver answered %(status)d, but the answer is of no use: %(cause)s")
        return RequestFailedError(
            "unreadable_answer",
            detail % {"status": self.status, "cause": cause},
            throttled=self.retry_after is not None,
            retry_after=self.retry_after,
        )

    def _refused(self) -> RequestFailedError:
        throttled = self.status == HTTPStatus.TOO_MANY_REQUESTS or self.retry_after is not None
        detail = _("The receiver answered %(status)d. %(body)s")
        return RequestFailedError(
            f"http_{self.status}",
            (detail % {"status": self.status, "body": self._explanation()}).strip(),
            permanent=400 <= self.status < 500 and not throttled,
            throttled=throttled,
            retry_after=self.retry_after,
        )

    def _explanation(self) -> str:
        if 300 <= self.status < 400:
            return _("Redirects are not followed; check SIGNAGE_URL.")
        try:
            problem = _ProblemDetails.model_validate_json(self.body)
        except ValidationError:
            return self._excerpt()
        return redact(problem.detail, key=self.key)[:_EXCERPT_LENGTH]

    def _excerpt(self) -> str:
        return redact(self.body.decode(errors="replace"), key=self.key)[:_EXCERPT_LENGTH]


class _ProblemDetails(BaseModel):
    detail: str
    reason: object = None


class Transport(ABC):
    """Every method raises RequestFailedError when its request fails as a whole."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _request(self, method: str, endpoint: str, *, content: bytes) -> Reply:
        """`content` is a POST's body or a GET's query string."""

    def deliver(self, items: Sequence[bytes]) -> DeliveryAnswer:
        """Send JSON-encoded items as one batch. With no items, it is a probe."""
        batch_id = uuid4()
        body = b'{"batch_id":"%s","items":[%s]}' % (str(batch_id).encode(), b",".join(items))
        reply = self._request("POST", "deliveries", content=body)
        answer = reply.read_as(protocol.BatchAnswer)
        if answer.batch_id != batch_id:
            raise reply.unreadable(_("it is for another batch."))
        results = [result for raw in answer.results if (result := _read_result(raw))]
        for result in results:
            result.detail = result.detail and redact(result.detail, key=reply.key)
        return DeliveryAnswer(results=results, retry_after=reply.retry_after)

    def probe(self) -> float | None:
        """A request that carries nothing. Gives the pause that the receiver asks for, if any."""
        return self.deliver([]).retry_after

    def register_schools(self, schools: Sequence[tuple[str, str]]) -> dict[str, UUID]:
        """Register (code, name) pairs, and return the receiver's id for every code."""
        ids: dict[str, UUID] = {}
        for start in range(0, len(schools), protocol.MAX_SCHOOLS):
            ids |= self._register(dict(schools[start : start + protocol.MAX_SCHOOLS]))
        return ids

    def read_ledger(
        self,
        *,
        after: str | None = None,
        limit: int = protocol.MAX_LEDGER_ROWS,
        placement_ids: Sequence[UUID] = (),
    ) -> protocol.LedgerPage:
        query = {"limit": limit, "placement_id": placement_ids, "after": [after] if after else []}
        if placement_ids:  # A repair may have to get past the advertiser's version.
            query["versions"] = "true"
        reply = self._request("GET", "ledger", content=urlencode(query, doseq=True).encode())
        return reply.read_as(protocol.LedgerPage)

    def read_ads(self, placement_ids: Sequence[UUID]) -> dict[UUID, list[protocol.LedgerRow]]:
        """All that the ledger holds of each of these placements."""
        held: dict[UUID, list[protocol.LedgerRow]] = {each: [] for each in placement_ids}
        key = attrgetter("ad.portal_placement_id", "ad.v2_school_id")
        for start in range(0, len(placement_ids), protocol.MAX_LEDGER_PLACEMENTS):
            some = placement_ids[start : start + protocol.MAX_LEDGER_PLACEMENTS]
            query = {"placement_id": some, "versions": "true"}
            shape = protocol.Page[protocol.LedgerRow]
            for row in self._read_all("ledger", query, shape, key=key, optional=False):
                held.get(row.ad.portal_placement_id, []).append(row)
        return held

    def read_metrics(self, advertiser_id: UUID, *, month: date) -> protocol.Metrics:
        """Raises NotMeasuredError, as the next two do."""
        period = f"{month:%Y-%m}"
        endpoint = f"advertisers/{advertiser_id}/metrics"
        reply = self._request("GET", endpoint, content=f"ym={period}".encode())
        reply.check_measured()
        metrics = reply.read_as(protocol.Metrics)
        if metrics.period != period:
            raise reply.unreadable(_("it is for another month."))
        return metrics

    def read_plays(
        self,
        *,
        first_day: date,
        last_day: date,
        advertiser_id: UUID | None = None,
        placement_ids: Sequence[UUID] = (),
        school_ids: Collection[UUID] | None = None,
        limit: int = protocol.MAX_PAGE_ROWS,
    ) -> list[protocol.DayPlayed]:
        """Every row of these days, both included. A day with no plays has no row."""
        query = {
            "first_day": first_day,
            "last_day": last_day,
            "advertiser_id": [advertiser_id] if advertiser_id else [],
            "school_id": _to_ask_for(school_ids),
            "limit": limit,
        }
        shape = protocol.Page[protocol.DayPlayed]
        rows = self._plays_of(placement_ids, query, shape)
        return [row for row in rows if school_ids is None or row.school_id in school_ids]

    def read_days_played(
        self,
        *,
        first_day: date,
        last_day: date,
        placement_ids: Sequence[UUID],
        limit: int = protocol.MAX_PAGE_ROWS,
    ) -> dict[tuple[UUID, UUID], set[date]]:
        """By placement and school. A month of it is a twentieth of the rows of `read_plays`."""
        query = {"first_day": first_day, "last_day": last_day, "merged": "true", "limit": limit}
        shape = protocol.Page[protocol.DaysPlayed]
        days: dict[tuple[UUID, UUID], set[date]] = {}
        for row in self._plays_of(placement_ids, query, shape) if placement_ids else ():
            if row.plays:
                at_school = days.setdefault((row.placement_id, row.school_id), set())
                at_school.update([row.day], row.later_days)
        return days

    def _plays_of(
        self,
        placement_ids: Sequence[UUID],
        query: Mapping[str, object],
        shape: type[protocol.Page[Answer]],
    ) -> list[Answer]:
        """As many at a time as a request may name. With none, every placement's."""
        rows: list[Answer] = []
        for start in range(0, len(placement_ids) or 1, protocol.MAX_LEDGER_PLACEMENTS):
            some = {"placement_id": placement_ids[start : start + protocol.MAX_LEDGER_PLACEMENTS]}
            rows += self._read_all("plays", {**query, **some}, shape, key=attrgetter(*_PLAYS_KEY))
        return rows

    def read_screens(
        self, *, school_ids: Collection[UUID] | None = None, limit: int = protocol.MAX_PAGE_ROWS
    ) -> list[protocol.ScreenContact]:
        """Every screen, revoked ones too, with the files that it could not play."""
        shape = protocol.Page[protocol.ScreenContact]
        query = {"school_id": _to_ask_for(school_ids), "limit": limit}
        screens = self._read_all("screens", query, shape, key=attrgetter("id"))
        return [each for each in screens if school_ids is None or each.school_id in school_ids]

    def _read_all(
        self,
        endpoint: str,
        query: Mapping[str, object],
        shape: type[protocol.Page[Answer]],
        *,
        key: Callable[[Answer], Hashable],
        optional: bool = True,
    ) -> list[Answer]:
        """All pages or an error, since a row that went missing would be taken as a fact.

        Rows may be added meanwhile, so there may be more than the first page's total, never fewer.
        """

        def ask(**cursor: str) -> Reply:
            content = urlencode({**query, **cursor}, doseq=True).encode()
            return self._request("GET", endpoint, content=content)

        reply = ask()
        if optional:
            reply.check_measured()
        page = reply.read_as(shape)
        if (total := page.total) is None:
            raise reply.unreadable(_("its first page has no total."))
        rows, cursors = list(page.rows), set[str]()
        while page.next is not None:
            if page.next in cursors or len(cursors) > total.count + _SPARE_PAGES:
                raise reply.unreadable(_("its pages never end."))
            cursors.add(page.next)
            reply = ask(after=page.next)
            page = reply.read_as(shape)
            rows += page.rows
        if len(set(map(key, rows))) < max(len(rows), total.count):
            raise reply.unreadable(_("its pages leave out a row, or repeat one."))
        return rows

    def _register(self, names: dict[str, str]) -> dict[str, UUID]:
        schools = [{"code": code, "name": name} for code, name in names.items()]
        reply = self._request("POST", "schools", content=json.dumps({"schools": schools}).encode())
        ids = {school.code: school.id for school in reply.read_as(protocol.Schools).schools}
        if missing := [code for code in names if code not in ids]:
            raise reply.unreadable(
                _("it has no id for the school %(code)s.") % {"code": missing[0]}
            )
        return {code: ids[code] for code in names}


def _read_result(raw: object) -> protocol.ItemResult | None:
    """A malformed result counts against the item that it names, and against no other."""
    try:
        return protocol.ItemResult.model_validate(raw)
    except ValidationError as error:
        if not (isinstance(raw, dict) and isinstance(item_id := raw.get("item_id"), str)):
            return None
        detail = protocol.describe(error)
        return protocol.ItemResult(item_id=item_id, status="unreadable", detail=detail)


def read_retry_after(header: str) -> float | None:
    """Seconds to wait, from a number or an HTTP date, and a day at most. Garbage is ignored."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return min(float(header), MAX_RETRY_AFTER_SECONDS)
    try:
        until = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    wait = until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)
    return min(max(wait.total_seconds(), 0.0), MAX_RETRY_AFTER_SECONDS)


def _to_ask_for(schools: Collection[UUID] | None) -> list[UUID]:
    """For more than a request may name, every school's rows are read."""
    return sorted(schools) if schools and len(schools) <= protocol.MAX_QUERY_SCHOOLS else []
