"""What the status checks need to know, and no other record shows."""

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from portal.db.rules import unique
from portal.formats.dates import moment_text


class Trouble(models.Model):
    """A failure that left no outbox item or finding, and so would only have been logged."""

    name = models.CharField(_("check"), max_length=40)
    key = models.CharField(_("key"), max_length=255, blank=True)
    detail = models.TextField(_("detail"))
    first_at = models.DateTimeField(_("first seen"), db_default=Now())
    last_at = models.DateTimeField(_("last seen"), db_default=Now())
    # Null for one that stands until it is seen to have passed.
    lapses_at = models.DateTimeField(_("cleared at"), null=True, blank=True)

    class Meta:
        verbose_name = verbose_name_plural = _("trouble")
        default_permissions = ()
        constraints = (unique("trouble_once", ["name", "key"], _("This is already noted.")),)

    def __str__(self) -> str:
        return self.name


class Backup(models.Model):
    """A backup that was written whole."""

    made_at = models.DateTimeField(_("made at"), primary_key=True)

    class Meta:
        verbose_name = verbose_name_plural = _("backup")
        default_permissions = ()

    def __str__(self) -> str:
        return moment_text(self.made_at)


class Restore(models.Model):
    """A backup was restored, so whatever arrived between these two moments is lost."""

    backup_made_at = models.DateTimeField(_("backup"))
    made_at = models.DateTimeField(_("made at"), primary_key=True)

    class Meta:
        verbose_name = verbose_name_plural = _("restore")
        default_permissions = ()

    def __str__(self) -> str:
        return moment_text(self.made_at)
