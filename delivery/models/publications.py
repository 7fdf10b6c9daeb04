from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from portal.db.locks import takes_sales_lock
from portal.db.rules import check, unique
from portal.models import Creative, Placement

AD = "ad"


class Publication(models.Model):
    """A placement's current revision. A placement that was never on air has none."""

    # No foreign key: an ad that only the receiver has is taken down through one of these too.
    placement = models.OneToOneField(
        Placement,
        models.DO_NOTHING,
        verbose_name=_("placement"),
        primary_key=True,
        db_constraint=False,
        related_name="publication",
    )
    revision = models.BigIntegerField(_("revision"))
    on_air = models.BooleanField(pgettext_lazy("yes or no", "on air"))
    urgent = models.BooleanField(_("takes something off a screen"))
    # These two identify the transaction, which gets one revision however much it changes.
    # Its id alone would not do: ids start again in a restored database.
    raised_at = models.DateTimeField(_("changed at"))
    raised_in = models.BigIntegerField(_("transaction"))

    class Meta:
        verbose_name = _("publication")
        verbose_name_plural = _("publications")
        default_permissions = ()
        constraints = (
            check(
                "publication_revision_in_range",
                models.Q(revision__gt=0, revision__lt=2**53),
                _("A revision is a positive number below 2^53."),
            ),
        )
        triggers = (takes_sales_lock(),)

    def __str__(self) -> str:
        return f"{self.placement_id} #{self.revision}"


class Confirmation(models.Model):
    """The highest revision that the receiver has confirmed, and where it is known to hold the ad.

    It is a table apart, with no foreign key, so that a worker never waits on an editor.
    """

    placement = models.OneToOneField(
        Placement,
        models.DO_NOTHING,
        verbose_name=_("placement"),
        primary_key=True,
        db_constraint=False,
        related_name="confirmation",
    )
    revision = models.BigIntegerField(_("revision"))
    ads = models.IntegerField(_("ads"))
    seconds = models.IntegerField(_("seconds of all its ads"))
    confirmed_at = models.DateTimeField(_("confirmed at"), db_default=Now())
    # These also follow what its ledger shows later.
    schools = ArrayField(models.UUIDField(), verbose_name=_("schools"), db_default=[])
    paused = models.BooleanField(_("Advertiser paused"), db_default=False)
    ends_on = models.DateField(_("last day"), null=True, blank=True)
    starts_on = models.DateField(_("first day"), null=True, blank=True)
    creative = models.ForeignKey(
        Creative,
        models.DO_NOTHING,
        verbose_name=_("creative"),
        null=True,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )
    # The last revision that was spent on sending removals alone.
    removals_revision = models.BigIntegerField(_("revision"), db_default=0)

    class Meta:
        verbose_name = _("confirmation")
        verbose_name_plural = _("confirmations")
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.placement_id} #{self.revision}"


class LastPlay(models.Model):
    """The last day on which a school's screens reported playing a placement."""

    placement_id = models.UUIDField(_("placement"))
    signage_id = models.UUIDField(_("ID at the receiver"))
    played_on = models.DateField(_("last played"))

    class Meta:
        verbose_name = verbose_name_plural = _("last played")
        default_permissions = ()
        constraints = (
            unique(
                "last_play_once",
                ["placement_id", "signage_id"],
                _("An ad has one last day of play at a school."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement_id} @ {self.signage_id}"


class RemoteScreen(models.Model):
    """A screen of a receiver on another host, under the names that the built-in one uses."""

    id = models.UUIDField(_("id"), primary_key=True)
    school_id = models.UUIDField(_("ID at the receiver"))
    name = models.TextField(_("name"))
    created_at = models.DateTimeField(_("added"))
    last_seen_at = models.DateTimeField(_("last heard from"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True)
    too_old_at = models.DateTimeField(_("browser found too old"), null=True, blank=True)
    read_at = models.DateTimeField(_("read at"))

    class Meta:
        verbose_name = _("screen")
        verbose_name_plural = _("screens")
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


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
