"""What a kind of item tells the outbox. Kinds are listed in settings.OUTBOX_HANDLERS."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from django.conf import settings
from django.db.models import Model
from django.utils.module_loading import import_string

from delivery.models import OutboxItem
from delivery.outbox.causes import Cause, general_cause
from delivery.outbox.outcomes import Outcome
from portal.models import User

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Settled = tuple[OutboxItem, Outcome]


@dataclass(frozen=True)
class Subject:
    """The record that an item is about, and any others that may need mending."""

    record: Model
    related: Sequence[Model] = ()


class Handler(ABC):
    """Delivery is at least once, so sending an item twice must be harmless."""

    kind: ClassVar[str]
    label: ClassVar["StrOrPromise"]
    # Kinds with the same destination are paused together.
    destination: ClassVar[str]
    destination_label: ClassVar["StrOrPromise"]
    batch_size: ClassVar[int] = 1
    # Whether a worker may have several batches under way: for a backlog, and for what is urgent.
    overlaps: ClassVar[bool] = False

    @abstractmethod
    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        """Yield each item with its outcome, or raise RequestFailedError for those that are left.

        No transaction is open. An item that is never yielded is tried again.
        """

    @abstractmethod
    def probe(self) -> None:
        """Make a request that carries nothing. Raise RequestFailedError if it fails."""

    @abstractmethod
    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        """By item id, in a fixed number of queries. An item may have none."""

    def missing_setting(self) -> str | None:
        """The name of a setting without which these items wait, unclaimed."""
        return None

    def causes(self) -> dict[str, Cause]:
        """By reason, beyond the general ones. The runbook has an entry for each."""
        return {}

    def cause(self, reason: str) -> Cause:
        return self.causes().get(reason) or general_cause(reason)

    def recorded(self, settled: Sequence[Settled]) -> None:  # noqa: B027
        """Called inside the transaction that records these outcomes."""

    def replaying(self, items: Sequence[OutboxItem]) -> None:  # noqa: B027
        """Called inside the transaction that puts these items back in the queue."""

    def discarding(  # noqa: B027
        self, items: Sequence[OutboxItem], *, by: User | None, reason: str
    ) -> None:
        """Called inside the transaction that discards these items."""

    def close(self) -> None:  # noqa: B027
        """Let go of any connection. The handler may be used again afterwards."""


def load_handlers() -> dict[str, Handler]:
    """New handlers, by kind. Making one opens nothing."""
    handlers = [import_string(path)() for path in settings.OUTBOX_HANDLERS]
    return {handler.kind: handler for handler in handlers}
