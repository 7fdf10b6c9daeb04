from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.locks import takes_sales_lock
from portal.db.rules import unique
from portal.models.base import Record, with_history
from portal.models.creatives import Creative
from portal.models.placements import Placement


@with_history()
class Swap(Record):
    """A creative that a placement is to show from a later day. Making the swap deletes the row."""

    placement = models.ForeignKey(
        Placement, models.CASCADE, verbose_name=_("placement"), related_name="swaps"
    )
    creative = models.ForeignKey(
        Creative, models.PROTECT, verbose_name=_("creative"), related_name="swaps"
    )
    due_on = models.DateField(_("shown from"))

    class Meta:
        verbose_name = _("planned swap")
        verbose_name_plural = _("planned swaps")
        ordering = ("due_on",)
        default_permissions = ()  # Planning one is a change to its placement.
        constraints = (
            unique(
                "swap_one_per_day",
                ["placement", "due_on"],
                _("The placement already has a swap planned for this day."),
            ),
        )
        triggers = (takes_sales_lock(),)

    def __str__(self) -> str:
        return _("“%(title)s” from %(day)s") % {"title": self.creative.title, "day": self.due_on}
