"""What Keiji must remember of the kimiterrace platform, which has no ledger to ask."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _

# No foreign keys, so that a worker never waits on an editor.


class PlatformAd(models.Model):
    """A placement's requests. It errs towards "may be playing", which costs only a takedown."""

    placement_id = models.UUIDField(_("placement"), primary_key=True)
    # Where the platform may hold it, playing or not.
    schools = ArrayField(models.UUIDField(), verbose_name=_("schools"), db_default=[])
    may_play = models.BooleanField(db_default=False)
    put_up_on = models.DateField(null=True)
    # Set while a request is under way. No other starts before then.
    busy_until = models.DateTimeField(null=True)
    # When a request last ended with no answer, so that it may yet land.
    unanswered_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("ad")
        verbose_name_plural = _("ads")
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.placement_id)


class PlatformContract(models.Model):
    """A contract that the platform has stored, and the id under which it gives its figures."""

    contract_id = models.UUIDField(_("contract"), primary_key=True)
    advertiser_id = models.UUIDField(_("advertiser"), db_index=True)
    their_advertiser_id = models.UUIDField(_("ID at the receiver"))
    school_count = models.IntegerField(_("schools"))
    stored_at = models.DateTimeField(_("confirmed at"))

    class Meta:
        verbose_name = _("contract")
        verbose_name_plural = _("contracts")
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.contract_id)
