"""The action that puts back the ads which the kimiterrace portal left out."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from delivery.models import Finding
from delivery.reconciliation import received
from delivery.reconciliation.resolving import fingerprint
from portal.admin.actions import confirmed_action, sign_rows
from portal.admin.buttons import ButtonAdmin
from portal.console.bulk import BulkResult


@confirmed_action(
    description=_("Restore the ads"),
    explanation=_("The schools that the portal left out get each placement's ad as it is now."),
    permissions=["repair"],
)
def restore_ads(pages: object, request: Any, findings: QuerySet[Finding]) -> BulkResult[Finding]:
    return received.restore_ads(list(findings), by=request.user)


def one_click(
    pages: ButtonAdmin[Finding], request: HttpRequest, finding: Finding
) -> list[tuple[str, str, str]]:
    """The finding's page names the schools, so its button is confirmed already."""
    if finding.kind != received.LEFT_OUT.name or finding.state != Finding.State.OPEN:
        return []
    return [
        (url, label, sign_rows([finding], fingerprint, path=url))
        for url, label in pages.buttons(request, finding, [restore_ads.__name__])
    ]
