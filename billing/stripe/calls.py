"""What the outbox's handlers that ask Stripe to do something share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from billing.stripe import causes, mode, posting, sdk
from delivery.models import OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.causes import Cause
from delivery.outbox.handlers import Handler, Settled


class StripeHandler(Handler):
    destination = "stripe"
    destination_label = "Stripe"

    @abstractmethod
    def call(self, item: OutboxItem) -> outcomes.Outcome:
        """May raise CannotPostError and RequestFailedError."""

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        for item in items:
            try:
                yield item, self.call(item)
            except posting.CannotPostError as error:
                yield item, outcomes.dead(error.reason, error.detail)

    def probe(self) -> None:
        sdk.probe()

    def missing_setting(self) -> str | None:
        return mode.missing_setting()

    def causes(self) -> dict[str, Cause]:
        return causes.STRIPE_CAUSES
