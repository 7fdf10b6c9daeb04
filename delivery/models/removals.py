from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from portal.db.rules import unique


class AdRemoval(models.Model):
    """A person's decision to take down an ad that the receiver has and nobody booked.

    Every later revision of the placement names the school as removed, unless it is booked by then.
    """

    # No foreign keys: the placement and the school may be known to the receiver alone.
    placement_id = models.UUIDField(_("placement"))
    signage_id = models.UUIDField(_("ID at the receiver"))
    made_at = models.DateTimeField(_("made at"), db_default=Now())
    made_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("by"), related_name="+"
    )

    class Meta:
        verbose_name = _("removal of an extra ad")
        verbose_name_plural = _("removals of extra ads")
        default_permissions = ("add",)
        constraints = (
            unique(
                "ad_removal_once",
                ["placement_id", "signage_id"],
                _("The removal of this ad has already been asked for."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement_id} @ {self.signage_id}"
