"""What the platform answers, as far as Keiji reads it."""

from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BaseModel, StrictBool

from delivery.protocol import CamelModel, Count, Instant
from portal.db.queries import storable_text

CONFLICT = "conflict"
INVALID_PAYLOAD = "invalid_payload"
ASSET_REJECTED = "asset_rejected"
ASSET_UNAVAILABLE = "asset_unavailable"
# Each says for certain that nothing was stored.
REFUSALS = (CONFLICT, INVALID_PAYLOAD, ASSET_REJECTED, ASSET_UNAVAILABLE)

Text = Annotated[str, AfterValidator(storable_text)]


class Error(BaseModel):
    error: str


class Applied(BaseModel):
    ads: Count


class Stored(CamelModel):
    applied: Applied
    advertiser_id: UUID


class School(BaseModel):
    id: UUID
    name: Text
    prefecture: Text | None = None
    code: Text | None = None


class Schools(BaseModel):
    schools: list[School]


class Monitor(BaseModel):
    id: UUID
    label: Text | None = None
    grade_name: Text | None = None
    department_name: Text | None = None
    class_name: Text | None = None
    # No default: a field that went missing must not pass for "never".
    last_seen_at: Instant | None
    monitoring_enabled: StrictBool

    @property
    def name(self) -> str:
        room = " ".join(filter(None, [self.department_name, self.grade_name, self.class_name]))
        return self.label or room or str(self.id)[:8]


class Hierarchy(BaseModel):
    monitors: list[Monitor]


class Figures(BaseModel):
    """None is "not measured", which a Keiji in the platform's place says of most."""

    impressions: Count | None
    taps: Count | None
    presence: Count | None


class Totals(Figures):
    asks: Count | None
    dwell_seconds: Count | None


class SchoolFigures(Figures):
    school_id: UUID
    school_name: Text


class ContractReach(BaseModel):
    target_school_count: Count


class Metrics(BaseModel):
    period: str
    totals: Totals
    contracts: list[ContractReach]
    by_school: list[SchoolFigures]
