"""Issued documents and booked money are corrected by further rows, never rewritten."""

import pgtrigger
from django.utils.translation import gettext_lazy as _

from portal.db.rules import Rule, changed

_FROZEN = _(
    "This has been issued or booked, so it cannot be changed or deleted. "
    "Correct it with a return invoice or a refund."
)


def frozen(*columns: str) -> tuple[Rule, Rule]:
    """Refuse a delete, and a change to these columns, or to any if none is named."""
    differs = changed(*columns) if columns else pgtrigger.Condition("OLD IS DISTINCT FROM NEW")
    return (
        Rule(
            name="frozen",
            message=_FROZEN,
            offender="SELECT ''",
            operation=pgtrigger.Update,
            condition=differs,
        ),
        Rule(name="kept", message=_FROZEN, offender="SELECT ''", operation=pgtrigger.Delete),
    )
