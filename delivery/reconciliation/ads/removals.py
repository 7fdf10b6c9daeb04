"""Taking down ads that only the receiver has. A person sees the rows, and exactly those go."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import AdRemoval, Finding
from delivery.protocol import MAX_LEDGER_PLACEMENTS, LedgerRow
from delivery.publishing.revisions import republish
from delivery.reconciliation.ads import kinds
from delivery.reconciliation.ads.compare import read_both_sides, reading_receiver
from delivery.reconciliation.ads.differences import extra_rows
from delivery.reconciliation.ads.observations import school_names
from portal.console.bulk import BulkResult
from portal.db.locks import selling
from portal.models import User

MAX_FINDINGS = MAX_LEDGER_PLACEMENTS


class Extra(NamedTuple):
    finding: Finding
    rows: list[LedgerRow]

    @property
    def fingerprint(self) -> str:
        """Stands for what a person was shown."""
        return hashlib.sha256(repr([row.ad for row in self.rows]).encode()).hexdigest()


def about_extra_ads(findings: Iterable[Finding]) -> list[Finding]:
    return [each for each in findings if (each.subject, each.kind) == ("ads", kinds.EXTRA)]


def find_extras(findings: Sequence[Finding]) -> tuple[list[Extra], BulkResult[Finding]]:
    """The rows as the receiver has them now, and the findings that have none to remove."""
    result, extras = BulkResult[Finding](), []
    wanted = about_extra_ads(findings)
    result.skipped += [
        (each, _("It is not about an extra ad.")) for each in findings if each not in wanted
    ]
    with reading_receiver() as transport:
        read = read_both_sides(transport, [UUID(each.key) for each in wanted])
    for finding in wanted:
        sides = read.get(UUID(finding.key))
        if sides is None or sides.booked.in_flight:
            result.skipped.append((finding, _("A delivery of this placement is under way.")))
        elif rows := extra_rows(*sides):
            extras.append(Extra(finding, rows))
        else:
            result.skipped.append((finding, _("The receiver no longer has these ads.")))
    return extras, result


def remove_extras(extras: Iterable[Extra], *, by: User) -> None:
    """The stored rows and the revision that names them are one commit."""
    with selling():
        for finding, rows in extras:
            placement_id = UUID(finding.key)
            removals = (
                AdRemoval(placement_id=placement_id, signage_id=row.ad.v2_school_id, made_by=by)
                for row in rows
            )
            # An ad that has come back has its row already; the new revision removes it again.
            AdRemoval.objects.bulk_create(removals, ignore_conflicts=True)
            republish({placement_id: max(row.revision for row in rows)}, urgent=True)
            Finding.objects.filter(pk=finding.pk).update(repaired_at=timezone.now())
            names = school_names(row.ad.v2_school_id for row in rows)
            schools = ", ".join(str(names.get(at := row.ad.v2_school_id, at)) for row in rows)
            text = _("Asked for the removal of the ads at %(schools)s.") % {"schools": schools}
            finding.notes.create(text=text, made_by=by)
