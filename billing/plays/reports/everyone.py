"""Mails a month's reports to many advertisers at once.

The button only queues a reading for each, so no request waits for the receiver. The commit that
records a reading also queues its mails with the figures. A crash before it leaves the reading to be
made again, and after it every attempt at every address sends the same figures.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from django.db.models import TextChoices
from django.db.models.fields.json import KT
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.invoicing.calendar import last_day
from billing.mail.handlers import CustomerHandler
from billing.models import Issuer
from billing.plays.reports import mail
from billing.plays.reports.figures import booked, read_report
from delivery.models import OutboxItem
from delivery.models.outbox import CLAIMABLE, AttemptResult
from delivery.outbox import outcomes
from delivery.outbox.enqueue import enqueue
from delivery.outbox.handlers import Settled
from delivery.publishing.transport import open_transport
from portal.console.bulk import BulkResult
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User

State = OutboxItem.State


class Standing(TextChoices):
    """In the order of the page: what needs a person comes first."""

    STUCK = "stuck", _("Needs a person")
    NO_ADDRESS = "no_address", _("No mail address")
    UNMEASURED = "unmeasured", _("Not measured")
    PAPER = "paper", _("Wants paper")
    UNSENT = "unsent", _("Not mailed yet")
    UNDER_WAY = "under_way", _("Being mailed")
    SENT = "sent", _("Sent")


@dataclass(frozen=True)
class Row:
    advertiser: Advertiser
    month: date
    # The month's readings and mails, oldest first. A mail has `address` and `read_at` too.
    items: Sequence[Any]

    @property
    def seen(self) -> str:
        """The tick's value. Queueing changes it, so a tick can be used only once."""
        return f"{self.advertiser.pk}.{len(self.items)}"

    @property
    def shown(self) -> list[Any]:
        """A reading that was made is no evidence of a mail, so its mails speak for it."""
        return [
            item for item in self.items if item.kind == mail.REPORT_MAIL or item.state != State.SENT
        ]

    @property
    def obstacle(self) -> str:
        return mail.unfinished(self.items) or mail.unreachable(self.advertiser)

    @cached_property
    def standing(self) -> Standing:
        states = {item.state for item in self.items}
        last = self.items[-1] if self.items else None
        applies = {
            Standing.STUCK: State.DEAD in states,
            Standing.UNDER_WAY: not states.isdisjoint(CLAIMABLE),
            Standing.SENT: any(map(self._settles_the_month, self.items)),
            Standing.PAPER: self._wants_paper,
            Standing.NO_ADDRESS: not self.advertiser.report_addresses,
            Standing.UNMEASURED: last
            and (last.kind, last.state) == (mail.REPORT_READING, State.SUPERSEDED),
        }
        return next((each for each, does in applies.items() if does), Standing.UNSENT)

    @property
    def is_ticked(self) -> bool:
        return self.standing == Standing.UNSENT

    @property
    def _wants_paper(self) -> bool:
        """Naming a contact for reports is asking for them by mail, however invoices go."""
        contacts = self.advertiser.contacts.all()
        return self.advertiser.by_post and not any(each.gets_reports for each in contacts)

    def _settles_the_month(self, item: Any) -> bool:
        """Once the month is over, figures that were mailed during it are not its report."""
        if (item.kind, item.state) != (mail.REPORT_MAIL, State.SENT):
            return False
        read_on, end = (
            timezone.localdate(datetime.fromisoformat(item.read_at)),
            last_day(self.month),
        )
        return read_on > end or timezone.localdate() <= end


def rows_of(month: date) -> list[Row]:
    """One for each advertiser with an ad booked in the month, in three queries."""
    bookings = booked(month, last_day(month))
    advertisers = Advertiser.objects.filter(
        pk__in=bookings.values("placement__contract__advertiser")
    )
    of_the_month = OutboxItem.objects.filter(kind__in=mail.KINDS, key__contains=f".{month:%Y-%m}.")
    items = defaultdict(list)
    for item in (
        of_the_month.defer("payload", "facts")
        .annotate(address=KT("payload__to"), read_at=KT("payload__report__read_at"))
        .order_by("pk")
    ):
        items[item.key.partition(".")[0]].append(item)
    rows = [
        Row(each, month, items[str(each.pk)]) for each in advertisers.prefetch_related("contacts")
    ]
    return sorted(rows, key=lambda row: list(Standing).index(row.standing))


def mail_reports(month: date, *, ticks: Collection[str], by: User) -> BulkResult[Advertiser]:
    """Queue the rows whose `seen` is among `ticks`, in one commit. Raises NotMailedError."""
    if not Issuer.objects.exists():
        raise mail.NotMailedError(str(mail.NO_ISSUER))
    result = BulkResult[Advertiser]()
    ticked = {tick.partition(".")[0]: tick for tick in ticks}
    with bookkeeping():
        for row in rows_of(month):
            if (tick := ticked.pop(str(row.advertiser.pk), None)) is None:
                continue
            obstacle = row.obstacle if tick == row.seen else mail.QUEUED_ALREADY
            result.add(row.advertiser, obstacle=obstacle)
            if not obstacle:
                key = mail.next_key(row.advertiser, month, earlier=row.items)
                payload = {"month": month.isoformat(), "by": by.pk}
                enqueue(kind=mail.REPORT_READING, key=key, payload=payload)
    for advertiser in Advertiser.objects.filter(pk__in=ticked):
        result.add(advertiser, obstacle=_("It has no ad booked in this month."))
    return result


class ReadingHandler(CustomerHandler):
    """A destination of its own, so that 200 readings hold up neither ads nor mail."""

    kind = mail.REPORT_READING
    label = _("Report figures")
    destination = "plays"
    destination_label = _("The receiver's play counts")

    def send(self, items: Sequence[OutboxItem]) -> Iterator[Settled]:
        for item in items:
            month = date.fromisoformat(item.payload["month"])
            report = read_report(self.advertiser_of(item), month=month, now=timezone.now())
            # With no school at all, a total of 0 would be a count that nobody made.
            if not (report.platform or (report.totals and report.schools)):
                why = report.unmeasured_because or gettext(
                    "None of its schools has a screen that counts plays."
                )
                yield item, outcomes.needless(why)
            else:
                read = gettext("The figures were read, and the report's mails are queued.")
                yield item, outcomes.sent(detail=read, facts=report.model_dump(mode="json"))

    def recorded(self, settled: Sequence[Settled]) -> None:
        for item, outcome in settled:
            if outcome.result is AttemptResult.SENT and outcome.facts:
                advertiser, by = self.advertiser_of(item), item.payload["by"]
                mail.queue_report(advertiser, key=item.key, figures=outcome.facts, by=by)

    def probe(self) -> None:
        with open_transport() as transport:
            transport.probe()
