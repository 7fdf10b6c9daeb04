"""What people call the daily steps. Commands and stored runs use the names in the settings."""

from django.utils.translation import gettext_lazy as _

TITLES = {
    "end_expired": _("End what has run out"),
    "close_schools": _("Withdraw ads from closed schools"),
    "expire_holds": _("Cancel expired holds"),
    "swap_creatives": _("Make planned swaps"),
    "publish_fees": _("Send new fees"),
    "deliver": _("Work through the outbox"),
    "reconcile_ads": _("Reconcile the ads"),
    "reconcile_payments": _("Reconcile the payments"),
    "reconcile_plays": _("Reconcile the plays"),
    "reminders": _("Send payment reminders"),
    "digests": _("Send digests of findings"),
    "prune": _("Delete old attempts"),
    "alerts": _("Send alerts"),
}


def title_of(name: str) -> str:
    """An old run may hold a step that no longer exists."""
    return str(TITLES.get(name, name))
