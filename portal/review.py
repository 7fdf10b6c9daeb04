"""Moves creatives through review. Each step locks, reads again and only then decides."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from portal.console.bulk import BulkResult
from portal.db.locks import selling
from portal.models import Contact, Creative, User
from portal.models.creatives import CreativeStatus as Status
from portal.project.signage import beyond_limits

# The statuses from which each status can be reached.
STEPS = {
    Status.SUBMITTED: {Status.DRAFT},
    Status.APPROVED: {Status.DRAFT, Status.SUBMITTED},
    Status.REJECTED: {Status.DRAFT, Status.SUBMITTED},
    Status.REVOKED: {Status.APPROVED},
}
FROZEN = {Status.APPROVED, Status.REVOKED}


class ReasonMissingError(ValueError):
    """Rejecting and revoking need a reason."""


def submit(creatives: Iterable[Creative], *, by: User | None) -> BulkResult[Creative]:
    return _move(creatives, to=Status.SUBMITTED, submitted_by=by)


def approve(
    creatives: Iterable[Creative], *, by: User | None, seen: Collection[str] | None = None
) -> BulkResult[Creative]:
    """`seen` holds the fingerprints of what the reviewer was shown; anything else is skipped."""
    return _move(
        creatives, to=Status.APPROVED, seen=seen, approver=by, **_verdict(by=by, reason="")
    )


def reject(creatives: Iterable[Creative], *, by: User | None, reason: str) -> BulkResult[Creative]:
    return _move(creatives, to=Status.REJECTED, **_verdict(by=by, reason=_required(reason)))


def revoke(creatives: Iterable[Creative], *, by: User | None, reason: str) -> BulkResult[Creative]:
    """Take approved creatives off every screen, for good."""
    return _move(creatives, to=Status.REVOKED, **_verdict(by=by, reason=_required(reason)))


def needs_someone_else(creative: Creative, *, by: User | None) -> str:
    """Why this person's approval would not be a second pair of eyes, if it would not.

    What an advertiser sent has no author among staff, until one of them edits and submits it.
    """
    if by is None or settings.ALLOW_SELF_APPROVAL:
        return ""
    if creative.status == Status.DRAFT:  # Or its author could skip the rule by never submitting.
        return _("It has not been submitted. One person submits it, and another approves it.")
    if creative.submitted_by_id == by.pk:
        return _("You submitted it, so someone else must approve it.")
    return ""


def told_of_verdict(creatives: Sequence[Creative]) -> dict[int, list[Contact]]:
    """By creative, who is mailed its approval or rejection: nobody, unless it came by link."""
    advertisers = {creative.advertiser_id for creative in creatives if creative.sent_by}
    contacts = list(Contact.objects.filter(advertiser__in=advertisers, sends_creatives=True))
    return {
        creative.pk: [
            contact
            for contact in contacts
            if creative.sent_by and contact.advertiser_id == creative.advertiser_id
        ]
        for creative in creatives
    }


def return_to_draft(creative: Creative) -> None:
    """Forget the review of a creative that is being edited. The caller saves it."""
    creative.status = Status.DRAFT
    creative.submitted_by = creative.reviewed_by = creative.reviewed_at = None
    creative.review_reason = ""


def fingerprint(creative: Creative) -> str:
    """Changes whenever anything that a reviewer judges does."""
    shown = (creative.title, creative.caption, creative.link_url, creative.file.name)
    return hashlib.sha256(repr((creative.pk, creative.advertiser_id, shown)).encode()).hexdigest()


def _required(reason: str) -> str:
    if not reason.strip():
        raise ReasonMissingError(_("Rejecting or revoking a creative needs a reason."))
    return reason.strip()


def _verdict(*, by: User | None, reason: str) -> dict[str, Any]:
    return {"reviewed_by": by, "reviewed_at": timezone.now(), "review_reason": reason}


def _move(
    creatives: Iterable[Creative],
    *,
    to: Status,
    seen: Collection[str] | None = None,
    approver: User | None = None,
    **changes: object,
) -> BulkResult[Creative]:
    chosen = {creative.pk: creative for creative in creatives}
    result = BulkResult[Creative]()
    with selling():
        current = Creative.objects.in_bulk(chosen)
        for pk, creative in chosen.items():
            obstacle = _obstacle(current.get(pk), to=to, seen=seen)
            if obstacle := obstacle or needs_someone_else(current[pk], by=approver):
                result.skipped.append((creative, obstacle))
        moved = Creative.objects.filter(pk__in=chosen).exclude(
            pk__in=[creative.pk for creative, _why in result.skipped]
        )
        moved.update(status=to, **changes)
        result.done = list(moved)
        if to in {Status.APPROVED, Status.REJECTED}:
            import_string(settings.CREATIVES_REVIEWED)(result.done)
    return result


def _obstacle(creative: Creative | None, *, to: Status, seen: Collection[str] | None) -> str:
    if creative is None:
        return _("It has been deleted.")
    if creative.status not in STEPS[to]:
        return _wrong_status(creative.status, to=to)
    if seen is not None and fingerprint(creative) not in seen:
        return _("It was edited after you were shown it. Look at it again.")
    return " ".join(too_much_for_receiver(creative)) if to == Status.APPROVED else ""


def too_much_for_receiver(creative: Creative) -> list[str]:
    """A form refuses these, but the creative may be older than the choice of receiver."""
    faults = beyond_limits(
        link_url=creative.link_url, caption=creative.caption, byte_size=creative.byte_size
    )
    return list(faults.values())


def _wrong_status(status: str, *, to: Status) -> str:
    if status == Status.REVOKED:
        return _("It has been revoked, which is final.")
    if to == Status.REVOKED:
        return _("It is not approved, so there is nothing to revoke.")
    if status == Status.APPROVED:
        return _("It is already approved.")
    if status == Status.REJECTED:
        return _("It has been rejected. Editing it makes it a draft again.")
    return _("It is already waiting for review.")
