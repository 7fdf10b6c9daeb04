"""The partner API's wire types for what was really played. See docs/partner-api.md."""

from datetime import date
from typing import Annotated, Generic, Self, TypeVar
from uuid import UUID

from pydantic import BaseModel, Field, model_validator

from delivery.protocol import MAX_LEDGER_PLACEMENTS, Count, Instant

MAX_ROWS = 5000
MAX_DAYS = 366
TIME_ZONE = "Asia/Tokyo"
# The `reason` of the one 404 that does not mean "this receiver measures nothing".
UNKNOWN_ADVERTISER = "unknown_advertiser"

Row = TypeVar("Row", bound=BaseModel)


class MetricsQuery(BaseModel):
    advertiser_id: UUID
    ym: Annotated[str, Field(pattern=r"^(19|[2-8][0-9])[0-9]{2}-(0[1-9]|1[0-2])$")]


class ContractReach(BaseModel):
    contract_id: UUID
    target_school_count: Count
    live_school_count: Count


class Played(BaseModel):
    plays: Count
    seconds: Count


class SchoolPlayed(Played):
    school_id: UUID
    days_played: Count


class Metrics(BaseModel):
    period: str
    tz: str
    contracts: Annotated[list[ContractReach], Field(fail_fast=True)]
    totals: Played
    by_school: Annotated[list[SchoolPlayed], Field(fail_fast=True)]


class PageQuery(BaseModel):
    after: str | None = None
    limit: Annotated[int, Field(ge=1, le=MAX_ROWS)] = MAX_ROWS


class PlaysQuery(PageQuery):
    first_day: date
    last_day: date
    advertiser_id: UUID | None = None
    placement_id: Annotated[list[UUID], Field(max_length=MAX_LEDGER_PLACEMENTS)] = []

    @model_validator(mode="after")
    def _days_are_in_range(self) -> Self:
        if not 0 <= (self.last_day - self.first_day).days < MAX_DAYS:
            raise ValueError(f"first_day to last_day should span 1 to {MAX_DAYS} days")
        return self


class DayPlayed(Played):
    """One placement at one school on one day, all the school's screens together."""

    placement_id: UUID
    school_id: UUID
    day: date


class Fault(BaseModel):
    """A file that a screen could not play."""

    placement_id: UUID
    detail: str
    last_reported_at: Instant


class ScreenContact(BaseModel):
    id: UUID
    school_id: UUID
    name: str
    created_at: Instant
    # No defaults: a field that went missing must not pass for "never".
    last_heard_at: Instant | None
    revoked_at: Instant | None
    faults: Annotated[list[Fault], Field(fail_fast=True)] = []


class Total(BaseModel):
    count: Count


class Page(BaseModel, Generic[Row]):
    rows: Annotated[list[Row], Field(fail_fast=True)]
    next: str | None
    total: Total | None = None
