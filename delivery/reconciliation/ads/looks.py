"""A second look at a few placements, which no edit or delivery can make misleading."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from django.utils.translation import gettext as _

from delivery.outbox.outcomes import RequestFailedError
from delivery.protocol import LedgerRow
from delivery.publishing.transport import Transport, open_transport
from delivery.reconciliation.ads.booked import Booked, read_booked
from delivery.reconciliation.ads.ledger import InconsistentLedgerError, stream_held
from delivery.reconciliation.base import UnreadableError


class Look(NamedTuple):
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


def look_at(transport: Transport, ids: Sequence[UUID]) -> dict[UUID, Look]:
    """Read our side, then theirs, then ours again. A placement that changed is left out.

    Every send needs an item and every edit raises the revision. So if ours stood still with
    nothing in flight, the receiver's rows had no reason to move. Those in flight get no rows.
    """
    before = read_booked(ids)
    at_rest = [each for each in ids if not before[each].in_flight]
    held = dict(stream_held(transport, at_rest)) if at_rest else {}
    after = read_booked(ids)
    return {
        each: Look(before[each], held.get(each, []))
        for each in ids
        if stood_still(before[each], after[each])
    }


def stood_still(before: Booked, after: Booked) -> bool:
    # The contract's size moves with its other placements, and the receiver's set never shrinks.
    return before._replace(contract_schools=0) == after._replace(contract_schools=0)
