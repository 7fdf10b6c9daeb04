"""The partner API's wire types and limits, for both ends. See docs/reference/partner-api.md."""

import json
import re
from datetime import date, datetime, time, timedelta, timezone
from enum import StrEnum
from typing import Annotated, Any, Generic, Literal, Self, TypeVar
from uuid import UUID, uuid5

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel

MAX_ITEMS = 500
MAX_ADS = 5000
MAX_BODY_BYTES = 16 * 1024 * 1024
MAX_SCHOOLS = 1000
MAX_LEDGER_ROWS = 5000
MAX_LEDGER_PLACEMENTS = 100
MAX_QUERY_SCHOOLS = 100

JAPAN = timezone(timedelta(hours=9))
_EARLIEST = datetime(1900, 1, 1, tzinfo=JAPAN)
_LATEST = datetime.max.replace(tzinfo=JAPAN)
_SITE_NAMESPACE = UUID("6f1d0c52-83b7-4e0a-9a55-2c7be1d4f903")
_WEB_ADDRESS = re.compile(r"(?i:https?)://(?![/?#])[^\s\x00-\x1f\x7f]+", re.ASCII)

MAX_PAGE_ROWS = 5000
MAX_DAYS = 366
TIME_ZONE = "Asia/Tokyo"
# The `reason` of the one 404 that does not mean "this receiver measures nothing".
UNKNOWN_ADVERTISER = "unknown_advertiser"

Row = TypeVar("Row", bound=BaseModel)


def start_of(day: date) -> datetime:
    """Midnight in Japan."""
    return datetime.combine(day, time.min, JAPAN)


def site_id_for(code: str) -> UUID:
    """The built-in receiver's id for a school: derived, so a lost school gets its old id back."""
    return uuid5(_SITE_NAMESPACE, code)


def read_json(body: bytes) -> Any:
    """Parse a body, or raise ValueError.

    A lone surrogate or an endless number is let through, to fail the one item that holds it.
    """
    try:
        return json.loads(body, parse_int=lambda n: int(n) if len(n) < 100 else float(n))
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def describe(error: ValidationError) -> str:
    """Name the first few fields at fault, without repeating their values."""
    faults = []
    for fault in error.errors(include_url=False, include_input=False)[:5]:
        path = ".".join(str(step) for step in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{path}: {message}" if path else message)
    return "; ".join(faults)


def _without_nul(text: str) -> str:
    if "\x00" in text:
        raise ValueError("Text should not hold a NUL character")
    return text


def _web_address(text: str) -> str:
    if not _WEB_ADDRESS.fullmatch(text):
        raise ValueError("Input should be an http or https URL")
    return text


def _instant(value: object) -> datetime:
    moment = datetime.fromisoformat(value) if isinstance(value, str) and len(value) < 50 else value
    if not isinstance(moment, datetime) or moment.tzinfo is None:
        raise ValueError("Input should be an ISO 8601 time with an offset")
    if not _EARLIEST <= moment <= _LATEST:
        raise ValueError("Input should be in the years 1900 to 9999, Japan time")
    return moment.astimezone(JAPAN)


MAX_SERIAL = 2**53 - 1
Serial = Annotated[int, Field(strict=True, gt=0, le=MAX_SERIAL)]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**53)]
Instant = Annotated[datetime, BeforeValidator(_instant)]
Url = Annotated[str, Field(max_length=4096), AfterValidator(_web_address)]
Line = Annotated[str, Field(max_length=60), AfterValidator(_without_nul)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_without_nul)]
Code = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_without_nul)]
SchoolIds = Annotated[list[UUID], Field(fail_fast=True)]
AdvertiserStatus = Literal["active", "paused"]


class Status(StrEnum):
    ACCEPTED = "accepted"
    DUPLICATE = "duplicate"
    REJECTED = "rejected"


class Reason(StrEnum):
    INVALID_ITEM = "invalid_item"
    UNKNOWN_SCHOOL = "unknown_school"
    DUPLICATE_AD = "duplicate_ad"
    RULE_BROKEN = "rule_broken"
    INCOMPLETE_TARGETS = "incomplete_targets"
    BUSY = "busy"


class CamelModel(BaseModel):
    """The parts that keep the field names which signage platforms already take."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Advertiser(CamelModel):
    portal_company_id: UUID
    version: Serial
    company_name: Name
    industry: Name | None = None
    status: AdvertiserStatus


class Contract(CamelModel):
    portal_contract_id: UUID
    version: Serial
    monthly_fee_jpy: Count
    started_at: Instant
    ended_at: Instant | None = None
    target_v2_school_ids: SchoolIds


class Ad(CamelModel):
    portal_placement_id: UUID
    v2_school_id: UUID
    scope: Literal["school"] = "school"
    media_type: Literal["image", "video"]
    asset_fetch_url: Url
    duration_sec: Annotated[int, Field(strict=True, ge=1, le=300)]
    display_order: Annotated[int, Field(strict=True, ge=0, le=32767)]
    starts_at: Instant
    ends_at: Instant | None = None
    title: Line | None = None
    caption: Line | None = None
    link_url: Url | None = None

    def has_ended(self, now: datetime) -> bool:
        return self.ends_at is not None and self.ends_at <= now


class Delivery(CamelModel):
    advertiser: Advertiser
    contract: Contract
    ads: Annotated[list[Ad], Field(min_length=1, max_length=MAX_ADS, fail_fast=True)]


class Item(BaseModel):
    item_id: str
    placement_id: UUID
    revision: Serial
    removed_school_ids: SchoolIds = []
    # No default: a takedown is an explicit null, never a field that went missing.
    delivery: Delivery | None

    @property
    def ads(self) -> list[Ad]:
        return self.delivery.ads if self.delivery else []

    @model_validator(mode="after")
    def _ads_are_for_this_placement(self) -> Self:
        for index, ad in enumerate(self.ads):
            if ad.portal_placement_id != self.placement_id:
                raise ValueError(f"delivery.ads.{index}.portalPlacementId: should be placement_id")
        return self


class Batch(BaseModel):
    """The envelope. Items are validated one by one, so that a bad one fails alone."""

    batch_id: UUID
    items: list[Any]


class ItemResult(BaseModel):
    """Status and reason are open sets: another receiver may use ones that we have never seen."""

    item_id: str
    status: str
    revision: Count | None = None
    ads: Count | None = None
    reason: str | None = None
    retryable: StrictBool | None = None
    detail: str | None = None


class BatchAnswer(BaseModel):
    """What a sender needs of an answer. Results are validated one by one, as items are."""

    batch_id: UUID
    results: list[Any]


class LedgerQuery(BaseModel):
    after: str | None = None
    limit: Annotated[int, Field(ge=1, le=MAX_LEDGER_ROWS)] = MAX_LEDGER_ROWS
    placement_id: Annotated[list[UUID], Field(max_length=MAX_LEDGER_PLACEMENTS)] = []
    versions: bool = False


class StoredAd(Ad):
    """A value that no item could carry is damage to report, and must not hide the whole page."""

    asset_fetch_url: str
    duration_sec: Count
    display_order: Count
    title: str | None = None
    caption: str | None = None
    link_url: str | None = None


class LedgerRow(CamelModel):
    revision: Serial
    portal_company_id: UUID
    advertiser_status: AdvertiserStatus
    advertiser_version: Serial | None = None
    portal_contract_id: UUID
    contract_school_count: Count
    ad: StoredAd


class LedgerTotal(BaseModel):
    count: Count
    seconds: Count


class LedgerPage(BaseModel):
    rows: Annotated[list[LedgerRow], Field(fail_fast=True)]
    # No default: a page that lost its `next` must not pass for the last one.
    next: str | None
    total: LedgerTotal | None = None


class NewSchool(BaseModel):
    code: Code
    name: Name


class NewSchools(BaseModel):
    schools: Annotated[list[NewSchool], Field(max_length=MAX_SCHOOLS, fail_fast=True)]


class School(BaseModel):
    id: UUID
    code: str
    name: str


class Schools(BaseModel):
    schools: Annotated[list[School], Field(fail_fast=True)]


# What was really played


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
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE_ROWS)] = MAX_PAGE_ROWS


class SchoolPageQuery(PageQuery):
    # A receiver may ignore it, so whoever asks still picks out the schools' rows.
    school_id: Annotated[list[UUID], Field(max_length=MAX_QUERY_SCHOOLS)] = []


class PlaysQuery(SchoolPageQuery):
    first_day: date
    last_day: date
    advertiser_id: UUID | None = None
    placement_id: Annotated[list[UUID], Field(max_length=MAX_LEDGER_PLACEMENTS)] = []
    # A receiver may ignore it: its rows are then `DaysPlayed` with no later days.
    merged: bool = False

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


class DaysPlayed(DayPlayed):
    """The same, added up over `day` and the later days on which it played there."""

    later_days: Annotated[list[date], Field(max_length=MAX_DAYS, fail_fast=True)] = []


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
    # Set while the last that was heard is a browser too old to play.
    too_old_at: Instant | None = None
    faults: Annotated[list[Fault], Field(fail_fast=True)] = []


class Total(BaseModel):
    count: Count


class Page(BaseModel, Generic[Row]):
    rows: Annotated[list[Row], Field(fail_fast=True)]
    next: str | None
    total: Total | None = None
