"""One mail a day to each owner who has something open."""

from collections.abc import Sequence
from datetime import date

from django.conf import settings
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from delivery.mail.sending import Mail, MailHandler, enqueue_mail
from delivery.models import Finding, OutboxItem
from delivery.outbox import outcomes
from delivery.outbox.handlers import Subject
from delivery.outbox.outcomes import Outcome
from delivery.reconciliation.base import kind_of
from delivery.reconciliation.findings import settle_owners
from portal.console.display import record_url
from portal.db.locks import changing_findings
from portal.formats.dates import day_text
from portal.models import User

DIGEST = "digest"
FINDINGS_LISTED = 30


def send_digests(today: date | None = None) -> int:
    """Queue today's digests and count them. An owner whose last one still waits gets no second."""
    day = today or timezone.localdate()
    with changing_findings():
        settle_owners(Finding.objects.unresolved())
        owners = Finding.objects.open().exclude(owner=None).values_list("owner", flat=True)
        keys = {owner: f"{owner}:{day}" for owner in owners.distinct()}
        covered = OutboxItem.objects.filter(
            Q(key__in=keys.values())
            | Q(pk__in=OutboxItem.objects.unfinished().filter(kind=DIGEST)),
            kind=DIGEST,
        )
        due = keys.keys() - {item.payload["owner"] for item in covered}
        for owner in sorted(due):
            enqueue_mail(kind=DIGEST, key=keys[owner], payload={"owner": owner})
    return len(due)


class DigestHandler(MailHandler):
    """Writes the mail as it is sent, so one that waited never lists what has been mended."""

    kind = DIGEST
    label = gettext_lazy("Digest of findings")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        findings = Finding.objects.open().filter(owner=item.payload["owner"])
        oldest = list(findings.order_by("opened_at", "pk")[:FINDINGS_LISTED])
        if not oldest:
            return outcomes.needless(_("Not sent: nothing of this owner's is open any more."))
        count = findings.count()
        parts = [_paragraph(finding) for finding in oldest]
        if count > len(oldest):
            parts.append(_("Not listed here: %(count)d more.") % {"count": count - len(oldest)})
        mine = reverse("admin:delivery_finding_changelist", query={"owner": "me"})
        parts.append(_("All your open findings: %(url)s") % {"url": settings.BASE_URL + mine})
        return Mail(
            to=User.objects.get(pk=item.payload["owner"]).email,
            subject=_("Keiji: open findings that are yours: %(count)d") % {"count": count},
            body="\n\n".join(parts) + "\n",
        )

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        owners = User.objects.in_bulk({item.payload["owner"] for item in items})
        return {
            item.pk: Subject(owners[item.payload["owner"]])
            for item in items
            if item.payload["owner"] in owners
        }


def _paragraph(finding: Finding) -> str:
    kind = kind_of(finding)
    heading = {"title": kind.title, "day": day_text(finding.opened_at)}
    return "\n".join(
        [
            _("%(title)s (open since %(day)s)") % heading,
            kind.describe(finding.values),
            _("Next step: %(step)s") % {"step": kind.next_step_for(finding)},
            settings.BASE_URL + record_url(Finding, finding.pk),
        ]
    )
