"""Turning what was observed into findings that keep their identity."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils import timezone

from delivery.models import Finding, Run, Sighting
from delivery.reconciliation.base import Comparison, Observation, Reconciler
from delivery.reconciliation.owners import settle_owners
from portal.db.locks import changing_findings
from portal.db.queries import storable_text
from portal.models import Advertiser

BATCH = 1000
Change = Sighting.Change
State = Finding.State

_SEEN_FIELDS = (
    "values",
    "link",
    "advertiser",
    "state",
    "last_seen_at",
    "opened_at",
    "closed_at",
    "repaired_at",
    "accept_reason",
)


def open_finding(subject: str, observation: Observation) -> Finding:
    """Report something outside a run, in the caller's transaction if there is one."""
    with changing_findings():
        [finding] = _see(subject, [observation], at=timezone.now())
        settle_owners(Finding.objects.filter(pk=finding.pk))
    return Finding.objects.get(pk=finding.pk)


def record_findings(run: Run, reconciler: Reconciler, found: Comparison, *, at: datetime) -> None:
    """Call inside `changing_findings`."""
    seen: set[int] = set()
    distinct = {(one.kind, one.key): one for one in found.observations}
    for batch in _batches(distinct.values()):
        findings = _see(run.subject, batch, at=at)
        seen.update(finding.pk for finding in findings)
        _note_sightings(run, findings)
    unresolved = Finding.objects.unresolved().filter(subject=run.subject)
    for unseen in _batches(one for one in unresolved.iterator() if one.pk not in seen):
        gone = [one for one in unseen if _is_gone(one, run, reconciler, found)]
        Finding.objects.filter(pk__in=[one.pk for one in gone]).update(
            state=State.CLOSED, closed_at=at
        )
        for finding in gone:
            finding.state = State.CLOSED
        _note_sightings(run, unseen)
    settle_owners(unresolved)


def storable(value: Any) -> Any:
    """As it will read back from jsonb. The other side's text may hold what PostgreSQL refuses."""
    return _cleaned(json.loads(json.dumps(value, cls=DjangoJSONEncoder)))


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return storable_text(value)
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    return [_cleaned(item) for item in value] if isinstance(value, list) else value


def _is_gone(finding: Finding, run: Run, reconciler: Reconciler, found: Comparison) -> bool:
    reported_meanwhile = finding.last_seen_at > run.started_at
    visible_to_runs = reconciler.kind(finding.kind).closed_by_runs
    return visible_to_runs and not reported_meanwhile and found.judged(finding)


def _see(subject: str, observations: Sequence[Observation], *, at: datetime) -> list[Finding]:
    candidates = Finding.objects.filter(
        subject=subject,
        kind__in={one.kind for one in observations},
        key__in=[_cleaned(one.key) for one in observations],
    )
    known = {(finding.kind, finding.key): finding for finding in candidates}
    # The other side may name an advertiser that is unknown here.
    named = Advertiser.objects.filter(pk__in={one.advertiser_id for one in observations})
    advertisers = {str(pk): pk for pk in named.values_list("pk", flat=True)}
    findings = []
    for one in observations:
        key, values = _cleaned(one.key), storable(dict(one.values))
        finding = known.get((one.kind, key)) or Finding(
            subject=subject, kind=one.kind, key=key, first_seen_at=at, opened_at=at
        )
        no_longer_accepted = finding.state == State.ACCEPTED and finding.values != values
        if finding.state == State.CLOSED or no_longer_accepted:
            reopen(finding, at=at)
        finding.values, finding.link, finding.last_seen_at = values, one.link, at
        finding.advertiser_id = advertisers.get(str(one.advertiser_id))
        findings.append(finding)
    return Finding.objects.bulk_create(
        findings,
        update_conflicts=True,
        unique_fields=["subject", "kind", "key"],
        update_fields=_SEEN_FIELDS,
    )


def reopen(finding: Finding, *, at: datetime) -> None:
    finding.state, finding.opened_at, finding.accept_reason = State.OPEN, at, ""
    finding.closed_at = finding.repaired_at = None


def _note_sightings(run: Run, findings: Sequence[Finding]) -> None:
    earlier = Sighting.objects.filter(finding__in=findings).order_by("finding_id", "-run_id")
    before = dict(earlier.distinct("finding_id").values_list("finding_id", "change"))
    Sighting.objects.bulk_create(
        Sighting(run=run, finding=one, change=_change(one, before.get(one.pk)), values=one.values)
        for one in findings
    )


def _change(finding: Finding, before: str | None) -> str:
    if finding.state == State.CLOSED:
        return Change.RESOLVED
    if finding.state == State.ACCEPTED:
        return Change.ACCEPTED
    if before is None:
        return Change.NEW
    return Change.REOPENED if before in {Change.RESOLVED, Change.ACCEPTED} else Change.STILL_OPEN


def _batches(rows: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH)):
        yield batch
