"""Turns what was observed into findings that keep their identity, and gives each its owner.

Who must act is the first who is able to: the account owner, the kind's default, a superuser.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import QuerySet
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone

from delivery.models import DefaultOwner, Finding, Run, Sighting
from delivery.reconciliation.base import Comparison, Observation, Reconciler, load_reconcilers
from portal.db.locks import changing_findings
from portal.db.queries import storable_text
from portal.models import Advertiser, User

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
    [pk] = open_findings(subject, [observation])
    return Finding.objects.get(pk=pk)


def open_findings(subject: str, observations: Sequence[Observation]) -> list[int]:
    """The same for many, in a fixed number of queries. Gives their ids."""
    with changing_findings():
        ids = [finding.pk for finding in _see(subject, observations, at=timezone.now())]
        settle_owners(Finding.objects.filter(pk__in=ids))
    return ids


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


def possible_owners() -> QuerySet[User]:
    return User.objects.filter(is_active=True, is_staff=True)


class Owners:
    """Who is able to act on each kind of finding. It asks once for each permission."""

    def __init__(self) -> None:
        self._reconcilers = load_reconcilers()
        self._holders: dict[str, set[int]] = {}

    def can_act(self, user_id: int | None, *, subject: str, kind: str) -> bool:
        reconciler = self._reconcilers.get(subject)
        permission = reconciler.permission_for(kind) if reconciler else ""
        if permission not in self._holders:
            able = possible_owners()
            if permission:
                able = able.filter(pk__in=ModelBackend().with_perm(permission))
            self._holders[permission] = set(able.values_list("pk", flat=True))
        return user_id in self._holders[permission]


def settle_owners(findings: QuerySet[Finding]) -> None:
    """Give each its owner by the rule, except where a person chose someone who can still act."""
    owners = Owners()
    defaults = dict(DefaultOwner.objects.values_list("kind", "owner"))
    superusers = possible_owners().filter(is_superuser=True).order_by("pk")
    last_resort = superusers.values_list("pk", flat=True).first()
    rows = findings.values_list(
        "pk", "subject", "kind", "owner", "owner_chosen", "advertiser__account_owner"
    )
    moves = defaultdict(list)
    for pk, subject, kind, owner, chosen, account_owner in rows.iterator():
        can_act = partial(owners.can_act, subject=subject, kind=kind)
        if chosen and can_act(owner):
            continue
        candidates = (account_owner, defaults.get(f"{subject}.{kind}"))
        rightful = next(filter(can_act, candidates), last_resort)
        if rightful != owner:
            moves[rightful].append(pk)
    for rightful, ids in moves.items():
        Finding.objects.filter(pk__in=ids).update(owner=rightful, owner_chosen=False)


@receiver(post_save, sender=User)
@receiver([post_save, post_delete], sender=DefaultOwner)
@receiver(m2m_changed, sender=User.groups.through)
@receiver(m2m_changed, sender=User.user_permissions.through)
def hand_on(
    *, update_fields: frozenset[str] | None = None, action: str = "", **signal: Any
) -> None:
    """Follows a user, their roles or a default owner. Each run and digest catches up with SQL."""
    if update_fields != frozenset({"last_login"}) and not action.startswith("pre_"):
        with changing_findings():
            settle_owners(Finding.objects.unresolved())
