"""Ads on the kimiterrace platform, which cannot be read back. What it does tell is compared."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING
from uuid import UUID

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Confirmation, Finding, PlatformContract, Run
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.revisions import republish
from delivery.publishing.transport import open_platform
from delivery.publishing.transport.base import UnknownAdvertiserError
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.differences import Difference, differences
from delivery.reconciliation.ads.observations import observe
from delivery.reconciliation.ads.ours import Booked, read_booked, stream_booked
from delivery.reconciliation.ads.repairs import Resender, undelivered
from delivery.reconciliation.base import (
    Comparison,
    Left,
    NotRepairedError,
    Observation,
    Progress,
    Tally,
    UnreadableError,
)
from delivery.schools.screens import note_screens, screens_of
from portal.console.display import record_url
from portal.db.locks import selling
from portal.models import Booking, Placement, School

if TYPE_CHECKING:
    from delivery.publishing.transport.kimiterrace import PlatformTransport

_DAY = timedelta(days=1)


def compare_without_ledger(progress: Progress) -> Comparison:
    booked, today = list(stream_booked()), timezone.localdate()
    live = _live_schools()  # Ours first: the platform's counts only grow.
    with _reading() as platform:
        listed = {school.id for school in platform.read_schools()}
        short = _short_contracts(platform, live, progress=progress)
        note_screens(today=today)
    found = [(each, difference) for each in booked for difference in differences(each, None)]
    carriers = {each.contract_id: each for each in booked}
    found += [
        (carriers[contract], Difference(kinds.CONTRACT_SCHOOLS, contract, sizes))
        for contract, sizes in short.items()
        if contract in carriers
    ]
    counted = [each for each in booked if each.on_air or not each.confirmed]
    moving = {str(pk) for each in booked if each.in_flight for pk in (each.id, each.contract_id)}
    return Comparison(
        ours=Tally(
            sum(each.confirmed_ads for each in booked),
            sum(each.confirmed_seconds for each in booked),
        ),
        theirs=None,
        is_partial=True,
        observations=[*observe(found), *_unlisted(listed), *_silent(today)],
        figures={
            "placements": len(counted),
            "confirmed": sum(each.confirmed and each.confirmed_ads > 0 for each in counted),
            "kept_back": sum(each.confirmed and not each.confirmed_ads for each in counted),
            "in_flight": sum(each.in_flight and not each.item_overdue for each in counted),
            "contracts": len(live),
        },
        unjudged=lambda finding: finding.key in moving and finding.kind != kinds.NOT_CONNECTED,
    )


def headline_without_ledger(run: Run) -> str:
    message = _(
        "%(placements)s placements: %(confirmed)s confirmed, %(kept_back)s not to be shown today, "
        "%(in_flight)s on the way, %(to_fix)s to fix. Compared: the list of schools, the screens' "
        "states, and the count of schools of %(contracts)s contracts. Not compared, since the "
        "receiver has no ledger: which ads it holds, what they show, and whether it has others."
    )
    counts = run.figures | {"to_fix": run.open_count}
    return message % {name: f"{count:,}" for name, count in counts.items()}


@contextmanager
def _reading() -> Iterator["PlatformTransport"]:
    try:
        with open_platform() as platform:
            yield platform
    except RequestFailedError as failure:
        message = _(
            "The receiver could not be read. %(cause)s "
            "Try again, and if it stays so, tell whoever runs the receiver."
        )
        raise UnreadableError(message % {"cause": failure.detail}) from failure


def _live_schools() -> dict[UUID, int]:
    """By contract, at how many schools the platform has confirmed its ads."""
    schools = defaultdict(set)
    held = Confirmation.objects.exclude(schools=[]).filter(
        placement__contract__in=PlatformContract.objects.values("pk"),
        revision__gte=F("placement__publication__revision"),
    )
    for contract, some in held.values_list("placement__contract", "schools"):
        schools[contract].update(some)
    return {contract: len(ids) for contract, ids in schools.items()}


def _short_contracts(
    platform: "PlatformTransport", live: dict[UUID, int], *, progress: Progress
) -> dict[UUID, dict[str, int]]:
    """It lists an advertiser's contracts under ids of its own, so they are paired by size.

    Each that we ever sent needs one of theirs, or last year's would stand in for this year's.
    """
    sent = defaultdict(list)
    for each in _expected(live):
        sent[each.their_advertiser_id].append((live.get(each.pk, each.school_count), each.pk))
    short = {}
    for their_id, ours in sent.items():
        if live.keys().isdisjoint(pk for _size, pk in ours):
            continue
        try:
            contracts = platform.read_figures(their_id, month=timezone.localdate()).contracts
        except UnknownAdvertiserError:
            contracts = []
        theirs = sorted(each.target_school_count for each in contracts)
        for size, pk in sorted(ours, key=lambda each: (-each[0], each[1] in live)):
            if theirs and theirs[-1] >= size:
                theirs.pop()
            elif pk in live:
                short[pk] = {"ours": size, "theirs": theirs[-1] if theirs else 0}
        progress(len(contracts))
    return short


def _expected(live: Collection[UUID]) -> list[PlatformContract]:
    """A loss that was found and sent again may have taken older contracts, which never go again."""
    sent = PlatformContract.objects.in_bulk()
    lost_at: dict[UUID, datetime] = {}
    losses = Finding.objects.filter(subject="ads", kind=kinds.CONTRACT_SCHOOLS).order_by(
        "opened_at"
    )
    for key, opened_at in losses.values_list("key", "opened_at"):
        if (contract := sent.get(UUID(key))) and contract.stored_at > opened_at:
            lost_at[contract.advertiser_id] = opened_at
    return [
        each
        for each in sent.values()
        if each.pk in live or each.stored_at >= lost_at.get(each.advertiser_id, each.stored_at)
    ]


def _with_ads() -> QuerySet[School]:
    booked = Booking.objects.live().filter(placement__in=Placement.objects.on_air())
    return School.objects.filter(pk__in=booked.values("school"), signage_id__isnull=False)


def _unlisted(listed: Collection[UUID]) -> Iterator[Observation]:
    for school in _with_ads().exclude(signage_id__in=listed):
        values, link = {"school": school.name}, record_url(School, school.pk)
        yield Observation(kinds.SCHOOL_UNLISTED, str(school.pk), values, link=link)


def _silent(today: date) -> Iterator[Observation]:
    silent = defaultdict(list)
    for screen in screens_of(_with_ads(), now=timezone.now()):
        since = timezone.localdate(screen.record.last_seen_at or screen.record.created_at)
        if screen.days.open_days(since + _DAY, today - _DAY):
            silent[screen.school].append(screen.record.name)
    for school, names in silent.items():
        values, link = {"school": school.name, "screens": names}, record_url(School, school.pk)
        yield Observation(kinds.SILENT_SCREENS, str(school.pk), values, link=link)


class BlindResender(Resender):
    """Sends again, and believes the platform's answer, since there is nothing else to read."""

    def send_again(self, finding: Finding) -> str:
        ids = self.placements[UUID(finding.key)]
        if self._sent.issuperset(ids):
            return ""
        with selling():
            at_rest = [each for each in read_booked(ids).values() if not each.in_flight]
            if not at_rest:
                raise NotRepairedError(_("A new revision is already waiting in the outbox."))
            if finding.kind != kinds.CONTRACT_SCHOOLS and at_rest[0].confirmed:
                raise NotRepairedError(_("It is no longer so. The next run closes the finding."))
            ready = [each.id for each in at_rest if self._may_go(each, finding)]
            if not ready:
                raise NotRepairedError(
                    _("Its delivery has stopped. Mend the cause, and replay its outbox item.")
                )
            republish(dict.fromkeys(ready, 0))
        self._sent.update(ready)
        return _("It was sent again as a new revision.")

    def _may_go(self, booked: Booked, finding: Finding) -> bool:
        """A daily repair must not send a refused placement for ever."""
        is_first_try = finding.key == str(booked.id) and not finding.repaired_at
        return bool(self.by) or booked.item_state != "dead" or is_first_try

    def what_is_left(self) -> dict[int, Left | None]:
        self._deliver()
        booked = read_booked(self._ids)
        short: Collection[UUID] = ()
        if any(finding.kind == kinds.CONTRACT_SCHOOLS for finding in self.findings):
            live = _live_schools()
            with _reading() as platform:
                short = _short_contracts(platform, live, progress=lambda rows: None)
        return {finding.pk: self._left(finding, booked, short) for finding in self.findings}

    def _left(
        self, finding: Finding, booked: dict[UUID, Booked], short: Collection[UUID]
    ) -> Left | None:
        about = UUID(finding.key)
        if unsettled := [booked[pk] for pk in self.placements[about] if not booked[pk].confirmed]:
            return undelivered(unsettled)
        if about not in short:
            return None
        return Left(
            _(
                "Not mended: the receiver took the placements again, but still counts too few "
                "schools. Show this finding to whoever runs the receiver."
            )
        )
