"""Findings about what the kimiterrace portal sent: schools that it left out, and refused requests.

The receiver calls `follow` in the transaction of each change, so these open and close at once. The
daily run reads the same tables, and adds what only time shows.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from delivery.models import Finding, FindingNote, Run
from delivery.receiver.kimiterrace import left_out, refusals
from delivery.receiver.kimiterrace.wire import Outlook
from delivery.receiver.models import (
    Ad,
    LeftOutAd,
    PlacementRecord,
    PortalPlacement,
    Refusal,
    UnplayableFile,
)
from delivery.reconciliation.base import (
    Comparison,
    FindingKind,
    Observation,
    Progress,
    Reconciler,
    Tally,
    Values,
)
from delivery.reconciliation.findings import open_findings
from portal.console.bulk import BulkResult
from portal.console.display import name_some, record_url
from portal.db.locks import changing_findings
from portal.db_errors import DATABASE_ERRORS, classify
from portal.formats.dates import moment_text
from portal.models import User

SUBJECT = "received"
# One failure that a retry may cure calls nobody, unless no retry has come by then.
RETRY_DUE_WITHIN = timedelta(hours=1)
_ID_LENGTH = 36  # Every key begins with its placement's id.


def _left_out(values: Values) -> str:
    return _("%(ad)s came down on %(time)s at: %(schools)s") % {
        "ad": values["ad"],
        "time": moment_text(values["at"]),
        "schools": ", ".join(values["schools"]),
    }


def _not_stored(values: Values) -> str:
    return _("%(ad)s was not stored. %(detail)s") % {
        "ad": values["ad"] or _("A request"),
        "detail": values["detail"],
    }


LEFT_OUT = FindingKind(
    name="left_out",
    title=gettext_lazy("The portal left schools out of an ad"),
    next_step=gettext_lazy(
        "Look at the placement in the portal. If these schools still belong to it, press “Restore "
        "the ads”: they get the ad as it is now. If they were meant to go, accept this."
    ),
    describe=_left_out,
)
REFUSED = FindingKind(
    name="refused",
    title=gettext_lazy("A delivery from the portal was refused"),
    next_step=gettext_lazy(
        "The portal will not try again, and screens still show what they had. Mend what is named "
        "here, and have the portal send the placement again. If it is not needed, accept this."
    ),
    describe=_not_stored,
)
HELD_UP = FindingKind(
    name="held_up",
    title=gettext_lazy("A delivery from the portal does not get through"),
    next_step=gettext_lazy(
        "Screens still show what they had. Show this to whoever runs Keiji. The portal tries "
        "again by itself, and this closes once the placement is stored."
    ),
    describe=_not_stored,
)
WRONG_KEY = FindingKind(
    name="wrong_key",
    title=gettext_lazy("A delivery came with a wrong key"),
    next_step=gettext_lazy(
        "Have whoever runs Keiji compare PARTNER_API_KEYS with the portal's key. If it was the "
        "portal, have it send again all that it sent since this was opened. Then accept this."
    ),
    describe=lambda values: (
        _("A delivery to one of our schools was last turned away on %(time)s.")
        % {"time": moment_text(values["at"])}
    ),
)
UNPLAYABLE = FindingKind(
    name="unplayable",
    title=gettext_lazy("Screens cannot play a received file"),
    next_step=gettext_lazy(
        "Open those screens' pages for the cause. If the file is at fault, have the portal send "
        "another."
    ),
    describe=lambda values: (
        _("%(ad)s is skipped at: %(schools)s")
        % {"ad": values["ad"], "schools": name_some(values["schools"])}
    ),
)


class ReceivedReconciler(Reconciler):
    subject = SUBJECT
    title = gettext_lazy("Received ads")
    kinds = (LEFT_OUT, REFUSED, HELD_UP, WRONG_KEY, UNPLAYABLE)
    permission = "delivery.repair_finding"
    alerts_by_cause = True

    def is_in_use(self) -> bool:
        return settings.RECEIVE_ONLY or PortalPlacement.objects.exists() or Refusal.objects.exists()

    def compare(self, progress: Progress) -> Comparison:
        observations: list[Observation] = []

        def observe() -> None:
            # In the run's own commit and under its lock, or it could reopen what just closed.
            with changing_findings():
                observations.extend(_observe(None))

        ads = Ad.objects.filter(portal_placement__from_portal__isnull=False).count()
        return Comparison(
            ours=Tally(ads, 0),
            theirs=None,
            is_partial=True,
            observations=observations,
            record=observe,
        )

    def has_sides(self, run: Run) -> bool:
        return False

    def headline(self, run: Run) -> str:
        message = _(
            "Ads held from the portal: %(ads)s. To look at: %(open)s. The portal cannot be read, "
            "so an ad that it never sent is not noticed."
        )
        return message % {"ads": f"{run.ours_count:,}", "open": f"{run.open_count:,}"}


def follow(placement_ids: Collection[UUID]) -> None:
    """Bring these placements' findings in line with the receiver's tables."""
    with changing_findings():
        seen = open_findings(SUBJECT, _observe(placement_ids))
        gone = list(_unresolved(placement_ids).exclude(pk__in=seen))
        _close(gone)
        sent_again = _("The portal has sent the placement again.")
        FindingNote.objects.bulk_create(FindingNote(finding=each, text=sent_again) for each in gone)


def restore_ads(findings: Collection[Finding], *, by: User) -> BulkResult[Finding]:
    """Only a person asks for this: the schools may have been left out on purpose."""
    result = BulkResult[Finding]()
    for finding in findings:
        try:
            result.warning = _restore(finding, by=by) or result.warning
        except left_out.NotRestoredError as error:
            result.skipped.append((finding, str(error)))
        except DATABASE_ERRORS as error:
            result.skipped.append((finding, classify(error).message))
        else:
            result.done.append(finding)
    if result.done:
        result.next_step = _(
            "Check the placement in the portal too: if it leaves these schools out again, the ads "
            "come down again."
        )
    return result


@transaction.atomic
def _restore(finding: Finding, *, by: User) -> str:
    """Returns what the person should know besides."""
    if (finding.subject, finding.kind) != (SUBJECT, LEFT_OUT.name):
        raise left_out.NotRestoredError(_("It is not about schools that the portal left out."))
    placement_id, _colon, arrival = finding.key.partition(":")
    restored = left_out.restore(UUID(placement_id), arrival=int(arrival))
    with changing_findings():  # After the receiver's lock, as in a delivery.
        finding.refresh_from_db()
        if finding.state != Finding.State.OPEN:
            raise left_out.NotRestoredError(_("It is not open."))
        _close([finding])
        newer = _("The ad had changed meanwhile, so the schools got the new one.")
        remark = newer if restored.is_newer else ""
        done = _("Restored at: %(schools)s") % {"schools": ", ".join(restored.schools)}
        finding.notes.create(
            action=FindingNote.Action.REPAIRED, text=f"{done}\n{remark}".strip(), made_by=by
        )
    return remark


def _close(findings: Collection[Finding]) -> None:
    closing = Finding.objects.filter(pk__in=[each.pk for each in findings])
    closing.update(state=Finding.State.CLOSED, closed_at=timezone.now())


def _unresolved(placement_ids: Collection[UUID] | None) -> QuerySet[Finding]:
    findings = Finding.objects.unresolved().filter(subject=SUBJECT)
    if placement_ids is None:
        return findings
    by_placement = findings.alias(placement=Left("key", _ID_LENGTH))
    return by_placement.filter(placement__in=[str(each) for each in placement_ids])


def _observe(placement_ids: Collection[UUID] | None) -> list[Observation]:
    """Of these placements, or of all."""
    only = Q() if placement_ids is None else Q(placement_id__in=placement_ids)
    accepted = _unresolved(placement_ids).filter(kind=LEFT_OUT.name, state=Finding.State.ACCEPTED)
    return [
        *_removals(only, accepted=dict(accepted.values_list("key", "values"))),
        *_refusals(only),
        *_unplayable(only),
    ]


def _removals(only: Q, *, accepted: dict[str, Values]) -> Iterator[Observation]:
    """One for each request, so that restoring one never undoes another that was meant."""
    kept = LeftOutAd.objects.filter(only).select_related(
        "school", "placement__from_portal__played_for"
    )
    by_request = defaultdict(list)
    for ad in kept.order_by("school__code"):
        by_request[f"{ad.placement_id}:{ad.arrival}"].append(ad)
    for key, ads in by_request.items():
        placement = ads[0].placement
        schools = [ad.school.name for ad in ads]
        values = {"ad": _name(placement), "at": ads[0].removed_at, "schools": schools}
        yield Observation(
            kind=LEFT_OUT.name,
            key=key,
            # Its schools can only become fewer, which is no reason to ask again.
            values=accepted.get(key, values),
            link=record_url(PlacementRecord, placement.pk),
        )


def _refusals(only: Q) -> Iterator[Observation]:
    for refusal in refusals.standing().filter(only):
        key = str(refusal.pk)
        values = {"ad": refusal.about, "detail": refusal.detail}
        if refusal.pk == refusals.WRONG_KEY:
            yield Observation(WRONG_KEY.name, key, {"at": refusal.refused_at})
        elif refusal.outlook == Outlook.NEVER:
            # Each is a new loss, so each reopens a finding that was accepted.
            yield Observation(REFUSED.name, key, values | {"arrival": refusal.arrival})
        elif (
            refusal.outlook == Outlook.ONCE_MENDED
            or refusal.is_repeat
            or timezone.now() - refusal.refused_at > RETRY_DUE_WITHIN
        ):
            yield Observation(HELD_UP.name, key, values)


def _unplayable(only: Q) -> Iterator[Observation]:
    """A back office hears of its own placements' files when it reconciles the plays."""
    files = UnplayableFile.objects.current().filter(only, placement__from_portal__isnull=False)
    schools = defaultdict(set)
    for file in files.select_related("screen__school", "placement__from_portal__played_for"):
        schools[file.placement].add(file.screen.school.name)
    for placement, names in schools.items():
        values = {"ad": _name(placement), "schools": sorted(names)}
        link = record_url(PlacementRecord, placement.pk)
        yield Observation(UNPLAYABLE.name, str(placement.pk), values, link=link)


def _name(placement: PlacementRecord) -> str:
    return " / ".join(filter(None, [placement.from_portal.played_for.name, placement.ad_title]))
