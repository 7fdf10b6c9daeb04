"""Names that a release offered and Keiji no longer needs. Only `table` leads here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import wraps
from typing import Any
from uuid import UUID

from billing.documents.pdf import store
from billing.mail import queueing
from billing.models.disputes import UNDER_REVIEW
from billing.plays.underdelivery import proposing
from billing.plays.underdelivery.compare import PlayedMonth, Shortfall, compare_part, watched_spans
from billing.plays.underdelivery.findings import CREDITED_BUT_PLAYED, NOT_PLAYED
from billing.plays.underdelivery.sold import Sold, SoldMonth
from delivery.models import Finding
from delivery.outbox.outcomes import Outcome
from delivery.protocol import ScreenContact
from delivery.publishing.payload import Payload
from delivery.publishing.results import other_ads
from delivery.publishing.transport import Transport
from delivery.reconciliation import resolving
from delivery.reconciliation.ads import removals
from delivery.reconciliation.base import Observation
from portal.console.bulk import BulkResult
from portal.console.display import list_url
from portal.db.locks import Lock
from portal.models import Contract, User
from portal.sales import placements, swaps
from portal.sheets import saving, workbook
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.table import Entry

SALES_LOCK_KEY = Lock.SALES.value
BOOKS_LOCK_KEY = Lock.BOOKS.value
FINDINGS_LOCK_KEY = Lock.FINDINGS.value
MIGRATION_LOCK = Lock.MIGRATION.value
RUN_LOCK_CLASS = Lock.RUN.value
LOCK_SPACE = Lock.RECEIVER.value


@dataclass
class CountedResult:
    """A `BulkResult` whose `done` is a number."""

    done: int = 0
    skipped: list[tuple[Any, Any]] = field(default_factory=list)
    next_step: str = ""

    @property
    def count(self) -> int:
        return self.done


def _returning(shape: Callable[[Any], object], action: Callable[..., object]) -> Callable[..., Any]:
    @wraps(action)
    def released(*args: Any, **kwargs: Any) -> object:
        return shape(action(*args, **kwargs))

    return released


def _counted(result: BulkResult[Any]) -> CountedResult:
    return CountedResult(result.count, result.skipped)


def _count_and_others(result: BulkResult[Any]) -> tuple[int, list[Any]]:
    return result.count, [row for row, _reason in result.skipped]


def _skipped(result: BulkResult[Any]) -> list[tuple[Any, Any]]:
    return result.skipped


def read_extras(findings: Sequence[Finding]) -> tuple[list[removals.Extra], CountedResult]:
    extras, result = removals.find_extras(findings)
    return extras, _counted(result)


def miscount(placement_id: str, *, payload: Payload, transport: Transport) -> Outcome | None:
    [rows] = transport.read_ads([UUID(placement_id)]).values()
    return None if len(rows) == payload.ads else other_ads(payload, rows)


def sold_in(month: date, *, contract_id: UUID | None = None) -> Iterator[Sold]:
    for part in SoldMonth(month, contracts=[contract_id] if contract_id else None).in_parts():
        yield from part


def survey_month(
    transport: Transport,
    month: date,
    *,
    screens: Sequence[ScreenContact],
    today: date,
    contract: Contract | None = None,
) -> PlayedMonth:
    sold = list(sold_in(month, contract_id=contract.pk if contract else None))
    return compare_part(transport, month, sold, watched=watched_spans(screens), today=today)


def observe_days(survey: PlayedMonth) -> Iterator[Observation]:
    """One for each booking, as released. A run now gives one for each cause."""
    credited = proposing.decided_days(survey.month, "approved")
    undecided = survey.missed - credited - proposing.decided_days(survey.month, "declined")
    for kind, days in ((NOT_PLAYED, undecided), (CREDITED_BUT_PLAYED, credited & survey.played)):
        for sold in survey.sold:
            placement, school = sold.booking.placement, sold.booking.school
            month = f"{survey.month:%Y-%m}"
            if own := [str(d.day) for d in sold.on_air if (placement.pk, school.pk, d) in days]:
                values = {"placement": placement.code, "school": school.name, "month": month}
                yield Observation(
                    kind,
                    f"{placement.pk}:{school.code}:{month}",
                    values | {"days": ", ".join(own)},
                    placement.contract.advertiser_id,
                    list_url("billing_creditproposal", q=placement.contract_id),
                )


def propose_credits(survey: PlayedMonth, *, contract_id: UUID | None = None) -> None:
    shortfall = Shortfall(survey.month, [contract_id] if contract_id else None)
    shortfall.add(survey)
    shortfall.find_dark_days()
    proposing.propose_credits(shortfall)


def read_workbook(content: bytes) -> Iterator[tuple[str, Iterator[list[str]]]]:
    return ((tab.name, iter(tab.rows)) for tab in workbook.visible_tabs(content))


def save_or_explain(
    kind: SheetKind, entries: list[Entry], *, by: User | None, progress: saving.Progress
) -> ImportResult:
    return saving.save_sheets([(kind, entries)], by=by, progress=progress)


swap_now = _returning(_counted, swaps.swap_now)
plan_swap = _returning(_counted, swaps.plan_swap)
cancel_swaps = _returning(_counted, swaps.cancel_swaps)
make_due_swaps = _returning(_counted, swaps.make_due_swaps)
accept = _returning(_counted, resolving.accept)
withdraw_acceptance = _returning(_counted, resolving.withdraw_acceptance)
assign = _returning(_counted, resolving.assign)
add_note = _returning(_counted, resolving.add_note)
repair_findings = _returning(_counted, resolving.repair_findings)
confirm_holds = _returning(_count_and_others, placements.confirm_holds)
pause = _returning(_count_and_others, placements.pause_advertisers)
resume = _returning(_count_and_others, placements.resume_advertisers)
send_again = _returning(_skipped, queueing.send_again)
print_as_codes = _returning(_skipped, store.print_as_codes)
OPEN_DISPUTES = ("warning_needs_response", "needs_response", "appeal_needs_response", *UNDER_REVIEW)
