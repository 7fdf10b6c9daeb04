"""Who must act on a finding: the account owner, else the kind's default, else a superuser."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from delivery.models import DefaultOwner, Finding
from portal.db.locks import changing_findings
from portal.models import User


def possible_owners() -> QuerySet[User]:
    return User.objects.filter(is_active=True, is_staff=True)


def settle_owners(findings: QuerySet[Finding]) -> None:
    """Give each its owner by the rule, except where a person chose someone who is still here."""
    able = set(possible_owners().values_list("pk", flat=True))
    defaults = dict(DefaultOwner.objects.values_list("kind", "owner"))
    superusers = possible_owners().filter(is_superuser=True).order_by("pk")
    last_resort = superusers.values_list("pk", flat=True).first()
    following_the_rule = findings.exclude(owner_chosen=True, owner__in=able)
    rows = following_the_rule.values_list(
        "pk", "subject", "kind", "owner", "advertiser__account_owner"
    )
    moves = defaultdict(list)
    for pk, subject, kind, owner, account_owner in rows.iterator():
        candidates = (account_owner, defaults.get(f"{subject}.{kind}"))
        rightful = next((user for user in candidates if user in able), last_resort)
        if rightful != owner:
            moves[rightful].append(pk)
    for rightful, ids in moves.items():
        following_the_rule.filter(pk__in=ids).update(owner=rightful, owner_chosen=False)


@receiver(post_save, sender=User)
@receiver([post_save, post_delete], sender=DefaultOwner)
def hand_on(*, update_fields: frozenset[str] | None = None, **signal: Any) -> None:
    """Follows a saved user or default owner. Each run and digest catches up with plain SQL."""
    if update_fields != frozenset({"last_login"}):
        with changing_findings():
            settle_owners(Finding.objects.unresolved())
