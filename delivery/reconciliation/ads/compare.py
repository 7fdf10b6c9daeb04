"""One pass over both sides, merged by placement id. Only differences stay in memory.

A placement that seems to differ is read again, in a way that no edit or delivery can mislead.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.outbox.outcomes import RequestFailedError
from delivery.protocol import MAX_LEDGER_PLACEMENTS, LedgerRow
from delivery.publishing.results import note_ledger
from delivery.publishing.transport import Transport, open_transport
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.differences import Difference, differences
from delivery.reconciliation.ads.observations import observe
from delivery.reconciliation.ads.ours import Booked, read_booked, stream_booked
from delivery.reconciliation.ads.theirs import Held, InconsistentLedgerError, stream_held
from delivery.reconciliation.base import Comparison, Observation, Progress, Tally, UnreadableError

# A placement's rows say nothing until its latest revision is confirmed.
_NEED_CONFIRMATION = (kinds.MISSING, kinds.DIFFERENT, kinds.CONTRACT_SCHOOLS)
_NEED_REST = (*_NEED_CONFIRMATION, kinds.EXTRA, kinds.DEAD_ITEM, kinds.NEVER_CONFIRMED)


class BothSides(NamedTuple):
    booked: Booked
    rows: list[LedgerRow]


@contextmanager
def reading_receiver() -> Iterator[Transport]:
    """Whatever keeps the ledger from being read whole leaves as UnreadableError."""
    try:
        with open_transport() as transport:
            yield transport
    except (RequestFailedError, InconsistentLedgerError) as error:
        message = _(
            "The receiver's ledger could not be read whole. %(cause)s "
            "Try again, and if it stays so, tell whoever runs the receiver."
        )
        cause = error.detail if isinstance(error, RequestFailedError) else str(error)
        raise UnreadableError(message % {"cause": cause}) from error


def read_both_sides(transport: Transport, ids: Sequence[UUID]) -> dict[UUID, BothSides]:
    """Read our side, then theirs, then ours again. A placement that changed is left out.

    Every send needs an item and every edit raises the revision. So if ours stood still with
    nothing in flight, the receiver's rows had no reason to move. Those in flight get no rows.
    """
    before = read_booked(ids)
    at_rest = [each for each in ids if not before[each].in_flight]
    held = dict(stream_held(transport, at_rest)) if at_rest else {}
    after = read_booked(ids)
    return {
        each: BothSides(before[each], held.get(each, []))
        for each in ids
        if stood_still(before[each], after[each])
    }


def stood_still(before: Booked, after: Booked) -> bool:
    # The contract's size moves with its other placements, and the receiver's set never shrinks.
    return before._replace(contract_schools=0) == after._replace(contract_schools=0)


class AdComparison:
    def __init__(self, transport: Transport, *, unresolved_keys: Collection[str]) -> None:
        self.transport = transport
        self.unresolved_keys = unresolved_keys
        self.observations: dict[tuple[str, UUID], Observation] = {}
        self.unjudged: set[tuple[str, str]] = set()
        self.sums: Counter[str] = Counter()
        self.held: list[dict[str, object]] = []

    def take(self, progress: Progress) -> Comparison:
        suspects: list[BothSides] = []
        with closing(stream_booked()) as booked:
            for sides in _merge(booked, stream_held(self.transport)):
                progress(len(sides.rows))
                if self._is_suspect(sides):
                    suspects.append(sides)
                else:
                    self._count(sides)
                if len(suspects) == MAX_LEDGER_PLACEMENTS:
                    self._read_again(suspects)
                    suspects = []
        if suspects:
            self._read_again(suspects)
        return Comparison(
            ours=Tally(self.sums["our_ads"], self.sums["our_seconds"]),
            theirs=Tally(self.sums["their_ads"], self.sums["their_seconds"]),
            observations=list(self.observations.values()),
            figures={name: self.sums[name] for name in ("placements", "confirmed", "in_flight")},
            unjudged=lambda finding: (finding.kind, finding.key) in self.unjudged,
            record=partial(note_ledger, self.held),
        )

    def _is_suspect(self, sides: BothSides) -> bool:
        """Closing a finding takes the same proof as opening one."""
        return bool(self._keys_with_findings(sides.booked)) or any(differences(*sides))

    def _keys_with_findings(self, booked: Booked) -> list[str]:
        keys = map(str, (booked.id, booked.contract_id, booked.advertiser_id))
        return [key for key in keys if key in self.unresolved_keys] if self.unresolved_keys else []

    def _read_again(self, suspects: list[BothSides]) -> None:
        again = read_both_sides(self.transport, [suspect.booked.id for suspect in suspects])
        found: dict[tuple[str, UUID], tuple[Booked, Difference]] = {}
        for first in suspects:
            second = again.get(first.booked.id)
            if second is None or second.booked.in_flight:
                self._leave_unjudged(first.booked, _NEED_REST)
                self._count(first)
            else:
                _check_agreement(first, second)
                self._count(second)
                self._keep_evidence(second)
            if second is None:
                self._leave_unjudged(first.booked, [kinds.NOT_CONNECTED])
                continue
            if not second.booked.confirmed:
                self._leave_unjudged(second.booked, _NEED_CONFIRMATION)
            for each in differences(*second):
                found.setdefault((each.kind, each.about), (second.booked, each))
        self.observations |= zip(found, observe(list(found.values())), strict=True)

    def _keep_evidence(self, sides: BothSides) -> None:
        booked, rows = sides
        if booked.confirmed:
            held = {row.ad.v2_school_id for row in rows if not row.ad.has_ended(timezone.now())}
            self.held.append(
                {
                    "id": booked.id,
                    "revision": booked.confirmed_revision,
                    "schools": list(held & {*booked.schools, *booked.former_schools}),
                    "paused": any(row.advertiser_status == "paused" for row in rows),
                }
            )

    def _leave_unjudged(self, booked: Booked, names: Collection[str]) -> None:
        keys = self._keys_with_findings(booked)
        self.unjudged.update((kind, key) for kind in names for key in keys)

    def _count(self, sides: BothSides) -> None:
        booked, rows = sides
        self.sums["our_ads"] += booked.confirmed_ads
        self.sums["our_seconds"] += booked.confirmed_seconds
        self.sums["their_ads"] += len(rows)
        self.sums["their_seconds"] += sum(row.ad.duration_sec for row in rows)
        # One that is off air counts until its takedown is confirmed.
        if booked.on_air or not booked.confirmed:
            self.sums["placements"] += 1
            self.sums["confirmed"] += booked.confirmed
            self.sums["in_flight"] += booked.in_flight and not booked.item_overdue


def _merge(booked: Iterator[Booked], held: Iterator[Held]) -> Iterator[BothSides]:
    # Ours first: whatever it calls confirmed is then in every page of theirs.
    ours = next(booked, None)
    for placement_id, rows in held:
        while ours and ours.id < placement_id:
            yield BothSides(ours, [])
            ours = next(booked, None)
        if ours and ours.id == placement_id:
            yield BothSides(ours, rows)
            ours = next(booked, None)
        else:
            yield BothSides(Booked(placement_id), rows)
    while ours:
        yield BothSides(ours, [])
        ours = next(booked, None)


def _check_agreement(first: BothSides, second: BothSides) -> None:
    """Catches a short page that the total let through, among deliveries or by being short too."""
    if (
        first.booked.confirmed
        and stood_still(first.booked, second.booked)
        and len(first.rows) != len(second.rows)
    ):
        message = _("It gave two different answers for placement %(placement)s.")
        raise InconsistentLedgerError(message % {"placement": first.booked.code or first.booked.id})
