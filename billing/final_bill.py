"""What is left to bill, or was billed too much, if a contract ends on a given day."""

import copy
from dataclasses import dataclass, replace
from datetime import date

from billing.schedule import DueMonth, schedules
from portal.models import Contract


@dataclass(frozen=True)
class FinalBill:
    """Amounts are before tax."""

    to_bill: list[DueMonth]
    # Each month that was billed for days after the end, with the yen too many.
    overbilled: list[tuple[date, int]]

    @property
    def yen_to_bill(self) -> int:
        return sum(due.yen for due in self.to_bill)

    @property
    def yen_overbilled(self) -> int:
        return sum(yen for _month, yen in self.overbilled)


def final_bill(contract: Contract, *, last_day: date) -> FinalBill:
    """For a contract that is not a draft."""
    (present,) = schedules(Contract.objects.filter(pk=contract.pk))
    ended = copy.copy(present.contract)
    ended.ends_on = last_day
    schedule, last_month = replace(present, contract=ended), last_day.replace(day=1)
    return FinalBill(
        to_bill=list(schedule.due_by(last_month)),
        overbilled=[
            (now.month, billed - now.yen)
            for now, billed in schedule.repriced_since(last_month)
            if now.month >= last_month and billed > now.yen
        ],
    )
