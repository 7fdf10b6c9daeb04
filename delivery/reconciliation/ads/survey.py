"""One pass over both sides, merged by placement id. Only differences stay in memory."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from uuid import UUID

from django.utils.translation import gettext as _

from delivery.protocol import MAX_LEDGER_PLACEMENTS
from delivery.publishing.transport import Transport
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.booked import Booked, stream_booked
from delivery.reconciliation.ads.differences import Difference, differences
from delivery.reconciliation.ads.ledger import Held, InconsistentLedgerError, stream_held
from delivery.reconciliation.ads.looks import Look, look_at, stood_still
from delivery.reconciliation.ads.observations import observe
from delivery.reconciliation.base import Comparison, Observation, Progress, Tally

# A placement's rows say nothing until its latest revision is confirmed.
_NEED_CONFIRMATION = (kinds.MISSING, kinds.DIFFERENT, kinds.CONTRACT_SCHOOLS)
_NEED_REST = (*_NEED_CONFIRMATION, kinds.EXTRA, kinds.DEAD_ITEM, kinds.NEVER_CONFIRMED)


class Survey:
    def __init__(self, transport: Transport, *, unresolved_keys: Collection[str]) -> None:
        self.transport = transport
        self.unresolved_keys = unresolved_keys
        self.observations: dict[tuple[str, UUID], Observation] = {}
        self.unjudged: set[tuple[str, str]] = set()
        self.sums: Counter[str] = Counter()

    def take(self, progress: Progress) -> Comparison:
        suspects: list[Look] = []
        with closing(stream_booked()) as booked:
            for look in _merge(booked, stream_held(self.transport)):
                progress(len(look.rows))
                if self._is_suspect(look):
                    suspects.append(look)
                else:
                    self._count(look)
                if len(suspects) == MAX_LEDGER_PLACEMENTS:
                    self._look_again(suspects)
                    suspects = []
        if suspects:
            self._look_again(suspects)
        return Comparison(
            ours=Tally(self.sums["our_ads"], self.sums["our_seconds"]),
            theirs=Tally(self.sums["their_ads"], self.sums["their_seconds"]),
            observations=list(self.observations.values()),
            figures={name: self.sums[name] for name in ("placements", "confirmed", "in_flight")},
            unjudged=lambda finding: (finding.kind, finding.key) in self.unjudged,
        )

    def _is_suspect(self, look: Look) -> bool:
        """Closing a finding takes the same proof as opening one."""
        return bool(self._keys_with_findings(look.booked)) or any(differences(*look))

    def _keys_with_findings(self, booked: Booked) -> list[str]:
        keys = map(str, (booked.id, booked.contract_id, booked.advertiser_id))
        return [key for key in keys if key in self.unresolved_keys] if self.unresolved_keys else []

    def _look_again(self, suspects: list[Look]) -> None:
        looks = look_at(self.transport, [suspect.booked.id for suspect in suspects])
        found: dict[tuple[str, UUID], tuple[Booked, Difference]] = {}
        for first in suspects:
            second = looks.get(first.booked.id)
            if second is None or second.booked.in_flight:
                self._leave_unjudged(first.booked, _NEED_REST)
                self._count(first)
            else:
                _check_agreement(first, second)
                self._count(second)
            if second is None:
                self._leave_unjudged(first.booked, [kinds.NOT_CONNECTED])
                continue
            if not second.booked.confirmed:
                self._leave_unjudged(second.booked, _NEED_CONFIRMATION)
            for each in differences(*second):
                found.setdefault((each.kind, each.about), (second.booked, each))
        self.observations |= zip(found, observe(list(found.values())), strict=True)

    def _leave_unjudged(self, booked: Booked, names: Collection[str]) -> None:
        keys = self._keys_with_findings(booked)
        self.unjudged.update((kind, key) for kind in names for key in keys)

    def _count(self, look: Look) -> None:
        booked, rows = look
        self.sums["our_ads"] += booked.confirmed_ads
        self.sums["our_seconds"] += booked.confirmed_seconds
        self.sums["their_ads"] += len(rows)
        self.sums["their_seconds"] += sum(row.ad.duration_sec for row in rows)
        # One that is off air counts until its takedown is confirmed.
        if booked.on_air or not booked.confirmed:
            self.sums["placements"] += 1
            self.sums["confirmed"] += booked.confirmed
            self.sums["in_flight"] += booked.in_flight and not booked.item_overdue


def _merge(booked: Iterator[Booked], held: Iterator[Held]) -> Iterator[Look]:
    # Ours first: whatever it calls confirmed is then in every page of theirs.
    ours = next(booked, None)
    for placement_id, rows in held:
        while ours and ours.id < placement_id:
            yield Look(ours, [])
            ours = next(booked, None)
        if ours and ours.id == placement_id:
            yield Look(ours, rows)
            ours = next(booked, None)
        else:
            yield Look(Booked(placement_id), rows)
    while ours:
        yield Look(ours, [])
        ours = next(booked, None)


def _check_agreement(first: Look, second: Look) -> None:
    """Catches a short page that the total let through, among deliveries or by being short too."""
    if (
        first.booked.confirmed
        and stood_still(first.booked, second.booked)
        and len(first.rows) != len(second.rows)
    ):
        message = _("It gave two different answers for placement %(placement)s.")
        raise InconsistentLedgerError(message % {"placement": first.booked.code or first.booked.id})
