"""The fields of Stripe's objects that we read, whether they came in an event or an answer.

An event follows its endpoint's API version, so other fields are ignored.
"""

import re
from typing import Annotated, Any, Literal, Self

from django.utils import timezone
from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    model_validator,
)

# The metadata that marks an object as ours.
INVOICE_KEY = "keiji_invoice"
AMOUNT_KEY = "keiji_yen"
REFUND_KEY = "keiji_refund"

Name = Annotated[str, Field(pattern=r"^[!-~]+$", max_length=255)]
Metadata = Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})]


class Subject(BaseModel, extra="allow"):
    """Whatever an event is about. Some objects, such as coupons, have ids that people chose."""

    def searchable(self, field: str) -> str:
        """The field if it reads as one of Stripe's own ids. The event's body keeps any other."""
        value = getattr(self, field, None)
        return value if isinstance(value, str) and re.fullmatch(r"[!-~]{1,255}", value) else ""


class EventData(BaseModel):
    object: Subject


class Event(BaseModel):
    id: Name
    type: Name
    livemode: StrictBool
    created: AwareDatetime = Field(default_factory=timezone.now)
    data: EventData


class Session(BaseModel):
    id: Name
    livemode: bool | None = None
    mode: str | None = None
    status: str | None = None
    payment_status: str | None = None
    amount_total: StrictInt | None = None
    currency: str | None = None
    payment_intent: Name | None = None
    client_reference_id: str | None = None
    metadata: Metadata = {}
    url: str | None = None


class Refund(BaseModel):
    id: Name
    payment_intent: Name | None = None
    amount: Annotated[StrictInt, Field(gt=0)]
    currency: str = "jpy"
    status: Literal["pending", "requires_action", "succeeded", "failed", "canceled"]
    pending_reason: str | None = None
    created: AwareDatetime = Field(default_factory=timezone.now)
    metadata: Metadata = {}


class Charge(BaseModel):
    """As an event gives it."""

    payment_intent: Name | None = None
    amount_refunded: StrictInt


class BalanceTransaction(BaseModel):
    id: Name
    amount: StrictInt
    fee: StrictInt = 0
    currency: str = "jpy"
    created: AwareDatetime = Field(default_factory=timezone.now)


class EvidenceDetails(BaseModel):
    # Null or 0 when the bank accepts no evidence.
    due_by: Annotated[AwareDatetime | None, BeforeValidator(lambda given: given or None)] = None


class Dispute(BaseModel):
    id: Name
    payment_intent: Name | None = None
    status: Annotated[Name, Field(max_length=40)]
    evidence_details: EvidenceDetails | None = None
    balance_transactions: list[BalanceTransaction]


class ListedCharge(BaseModel):
    id: Name
    status: str
    payment_intent: Name | None = None
    created: AwareDatetime


class ListedTransaction(BalanceTransaction):
    """A line of Stripe's balance, with the object that caused it. No amount has a default."""

    fee: StrictInt
    net: StrictInt
    currency: str
    created: AwareDatetime
    source: dict[str, Any] | None
    reporting_category: str = ""

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.amount - self.fee != self.net:
            raise ValueError(f"the amount of {self.id}, less its fee, is not its net")
        return self


class Page(BaseModel):
    data: list[dict[str, Any]]
    has_more: StrictBool


def faults_in(error: ValidationError) -> str:
    """Which fields could not be read, without their values."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'body'}: {fault['msg']}"
        for fault in error.errors()[:5]
    )
