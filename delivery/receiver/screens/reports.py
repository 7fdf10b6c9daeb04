"""What a player sends, and what it is answered. See docs/reference/screens.md."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, BeforeValidator, Field

from delivery.protocol import Count, Name, Url

MAX_ENTRIES = 500
MAX_BODY_BYTES = 1024 * 1024


def _day(value: object) -> date:
    if not isinstance(value, str):
        raise ValueError("Input should be a day, as YYYY-MM-DD")
    return date.fromisoformat(value[:11])


class Tally(BaseModel):
    """Running totals, never increments: hearing them twice or out of order changes nothing."""

    tally_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    placement_id: UUID
    day: Annotated[date, BeforeValidator(_day)]
    plays: Count
    seconds: Count


class Failure(BaseModel):
    placement_id: UUID
    url: Url
    detail: Name


class Batch(BaseModel):
    """Its entries are read one by one, so that a bad one costs only itself."""

    counts: Annotated[list[Any], Field(max_length=MAX_ENTRIES)]
    failures: Annotated[list[Any], Field(max_length=MAX_ENTRIES)] = []


class Reason(StrEnum):
    INVALID = "invalid"
    UNKNOWN_AD = "unknown_ad"
    FUTURE_DAY = "future_day"
    TOO_OLD = "too_old"
    IMPOSSIBLE_SECONDS = "impossible_seconds"
    TOO_MANY_TALLIES = "too_many_tallies"


class Result(BaseModel):
    status: str
    reason: Reason | None = None
    detail: str | None = None


class Answer(BaseModel):
    """A result for each entry, in the batch's order."""

    counts: list[Result]
    failures: list[Result]
