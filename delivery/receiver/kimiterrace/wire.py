"""The kimiterrace portal's request, and the ways of not storing one.

See docs/reference/kimiterrace-receiver.md.
"""

from datetime import datetime
from enum import StrEnum
from http import HTTPStatus
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator, Field

from delivery.protocol import CamelModel, Count, Line, Name, SchoolIds, Url
from delivery.receiver.kimiterrace.dates import read_date
from portal.db_errors import Kind, Problem

MAX_ADS = 200
MAX_URL = 2048


class Outlook(StrEnum):
    """That portal reads only the status: it never retries a 4xx, and always retries a 5xx."""

    NEVER = "never"
    # A retry succeeds once someone has changed a setting here, or made room.
    ONCE_MENDED = "mended"
    PASSING = "passing"


class Code(StrEnum):
    INVALID_JSON = "invalid_json"
    INVALID_PAYLOAD = "invalid_payload"
    ASSET_REJECTED = "asset_rejected"
    CONFLICT = "conflict"
    ASSET_UNAVAILABLE = "asset_unavailable"
    INTERNAL_ERROR = "internal_error"


_STATUSES = {
    Code.CONFLICT: HTTPStatus.CONFLICT,
    Code.ASSET_UNAVAILABLE: HTTPStatus.BAD_GATEWAY,
    Code.INTERNAL_ERROR: HTTPStatus.INTERNAL_SERVER_ERROR,
}


class NotStoredError(Exception):
    """Nothing of the request was stored. The message never holds a file's signed address."""

    def __init__(self, code: Code, detail: str, *, needs_mending: bool = False) -> None:
        super().__init__(detail)
        self.code = code
        self.status = _STATUSES.get(code, HTTPStatus.BAD_REQUEST)
        if self.status < HTTPStatus.INTERNAL_SERVER_ERROR:
            self.outlook = Outlook.NEVER
        else:
            self.outlook = Outlook.ONCE_MENDED if needs_mending else Outlook.PASSING


# The platform has one word for all of these, so the detail says which it is.
_CONFLICTS = {Kind.MISSING_REFERENCE: "23503", Kind.DUPLICATE: "23505", Kind.RULE_BROKEN: "23514"}


def refusal_of(problem: Problem) -> NotStoredError:
    if number := _CONFLICTS.get(problem.kind):
        return NotStoredError(Code.CONFLICT, f"{problem.kind} ({number}): {problem.message}")
    if problem.kind is Kind.INVALID_VALUE:
        return NotStoredError(Code.INVALID_PAYLOAD, problem.message)
    needs_mending = not problem.retry_helps
    return NotStoredError(Code.INTERNAL_ERROR, problem.message, needs_mending=needs_mending)


def _trimmed(value: object) -> object:
    """The platform takes an empty text for none."""
    return (value.strip() or None) if isinstance(value, str) else value


def _date(value: object) -> datetime | None:
    if (text := _trimmed(value)) is None:
        return None
    if not isinstance(text, str) or len(text) > 200:
        raise ValueError("Input should be a date")
    return read_date(text)


def _https(address: str) -> str:
    if not address.lower().startswith("https://") or len(address) > MAX_URL:
        raise ValueError(f"Input should be an https URL of at most {MAX_URL} characters")
    return address


Trimmed = BeforeValidator(_trimmed)
HttpsUrl = Annotated[Url, AfterValidator(_https)]
Date = Annotated[datetime | None, BeforeValidator(_date)]
_WITHOUT_NUL = r"^[^\x00]*$"


class Advertiser(CamelModel):
    portal_company_id: UUID
    company_name: Annotated[Name, Trimmed]
    status: Literal["active", "prospect", "paused"]
    industry: Annotated[
        Annotated[str, Field(max_length=100, pattern=_WITHOUT_NUL)] | None, Trimmed
    ] = None
    contact_email: Annotated[
        Annotated[str, Field(max_length=320, pattern=_WITHOUT_NUL)] | None, Trimmed
    ] = None


class Contract(CamelModel):
    portal_contract_id: UUID | None = None
    monthly_fee_jpy: Count | None = None
    started_at: Date = None
    ended_at: Date = None
    target_v2_school_ids: SchoolIds | None = None


class Ad(CamelModel):
    portal_placement_id: UUID
    v2_school_id: UUID
    scope: Literal["school", "grade", "department", "class", "monitor"]
    media_type: Literal["image", "video"]
    asset_fetch_url: Annotated[HttpsUrl, Trimmed]
    duration_sec: Annotated[int, Field(strict=True, ge=1, le=300)]
    display_order: Annotated[int, Field(strict=True, ge=0, le=32767)]
    title: Annotated[Line | None, Trimmed] = None
    caption: Annotated[Line | None, Trimmed] = None
    link_url: Annotated[HttpsUrl | None, Trimmed] = None


class Request(CamelModel):
    advertiser: Advertiser
    contract: Contract | None = None
    ads: Annotated[list[Ad], Field(min_length=1, max_length=MAX_ADS, fail_fast=True)]

    @property
    def contract_id(self) -> UUID | None:
        """A contract without one is not stored."""
        return self.contract.portal_contract_id if self.contract else None

    @property
    def placement_ids(self) -> set[UUID]:
        return {ad.portal_placement_id for ad in self.ads}

    @property
    def school_ids(self) -> set[UUID]:
        targets = self.contract.target_v2_school_ids if self.contract and self.contract_id else None
        return {*(targets or ()), *(ad.v2_school_id for ad in self.ads)}
