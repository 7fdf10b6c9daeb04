import uuid

import pgtrigger
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.db.locks import takes_sales_lock
from portal.db.rules import Rule, changed, check
from portal.db.search import folded
from portal.media.transparency import Transparency
from portal.models import contract_rules
from portal.models.advertisers import Advertiser
from portal.models.base import Record, status_constraint, with_history
from portal.project.signage import beyond_limits


class CreativeStatus(models.TextChoices):
    DRAFT = "draft", _("Draft")
    SUBMITTED = "submitted", _("Submitted")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    REVOKED = "revoked", _("Revoked")


class MediaType(models.TextChoices):
    IMAGE = "image", _("Image")
    VIDEO = "video", _("Video")


class Measured(models.Model):
    """What decides how a file plays, besides its size."""

    # False until the daily run has read a file that was stored without these. Until then its
    # width and height may be off too.
    is_measured = models.BooleanField(
        _("file measured"), default=False, db_default=False, editable=False
    )
    # Null for a still picture, and for a video that does not say.
    duration_ms = models.IntegerField(_("length in milliseconds"), null=True, editable=False)
    transparency = models.CharField(
        _("transparency"),
        max_length=9,
        choices=Transparency,
        default=Transparency.UNCHECKED,
        db_default=Transparency.UNCHECKED,
        editable=False,
    )

    class Meta:
        abstract = True


@with_history("folded_title", "folded_caption")
class Creative(Record, Measured):
    Status = CreativeStatus

    advertiser = models.ForeignKey(
        Advertiser, models.PROTECT, verbose_name=_("advertiser"), related_name="creatives"
    )
    title = models.CharField(_("title"), max_length=60)
    caption = models.CharField(_("caption"), max_length=60, blank=True)
    link_url = models.CharField(
        _("link"), max_length=2000, blank=True, validators=[URLValidator(["http", "https"])]
    )
    # Named creatives/<SHA-256>.<extension>, with the extension taken from the content.
    file = models.FileField(_("file"), db_index=True)
    media_type = models.CharField(_("media type"), max_length=5, choices=MediaType, editable=False)
    byte_size = models.IntegerField(_("size in bytes"), editable=False)
    width = models.IntegerField(_("width"), editable=False)
    height = models.IntegerField(_("height"), editable=False)

    status = models.CharField(
        _("status"), max_length=10, choices=Status, default=Status.DRAFT, editable=False
    )
    submitted_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("submitted by"),
        null=True,
        editable=False,
        related_name="+",
    )
    # An advertiser's contact, as they were named then. The verdict on such a creative is mailed.
    sent_by = models.CharField(
        _("sent by"), max_length=400, blank=True, default="", db_default="", editable=False
    )
    reviewed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("reviewed by"),
        null=True,
        editable=False,
        related_name="+",
    )
    reviewed_at = models.DateTimeField(_("reviewed at"), null=True, editable=False)
    review_reason = models.TextField(_("reason"), blank=True, editable=False)

    folded_title = folded("title")
    folded_caption = folded("caption")

    class Meta:
        verbose_name = _("creative")
        verbose_name_plural = _("creatives")
        ordering = ("-id",)
        permissions = (("review_creative", _("Can approve, reject and revoke creatives")),)
        constraints = (
            status_constraint("creative", CreativeStatus),
            check("creative_title_given", ~models.Q(title=""), _("A creative needs a title.")),
            check(
                "creative_media_type_known",
                models.Q(media_type__in=MediaType.values),
                _("A creative is an image or a video."),
            ),
            check(
                "creative_link_is_web",
                models.Q(link_url="") | models.Q(link_url__iregex=r"^https?://\S+$"),
                _("A link starts with http:// or https:// and has no spaces."),
            ),
            check(
                "creative_refusal_has_reason",
                ~models.Q(status__in=["rejected", "revoked"], review_reason=""),
                _("Rejecting or revoking a creative needs a reason."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            Rule(
                name="creative_frozen_once_approved",
                message=_(
                    "“%(subject)s” has been approved, so it can only be revoked. "
                    "Upload a new creative to change what is shown."
                ),
                offender="""
                    SELECT OLD.title WHERE OLD.status IN ('approved', 'revoked') AND (
                        NEW.status NOT IN (OLD.status, 'revoked')
                        OR (NEW.advertiser_id, NEW.title, NEW.caption, NEW.link_url, NEW.file,
                            NEW.media_type)
                        <> (OLD.advertiser_id, OLD.title, OLD.caption, OLD.link_url, OLD.file,
                            OLD.media_type)
                    )
                """,
                operation=pgtrigger.Update,
            ),
            contract_rules.creative_of_same_advertiser(
                scope="creative.id = NEW.id",
                operation=pgtrigger.Update,
                condition=changed("advertiser_id"),
            ),
        )

    def __str__(self) -> str:
        return self.title

    def clean(self) -> None:
        """A file is measured against the limit as it is stored, and what is frozen is no input."""
        if self.status in {CreativeStatus.APPROVED, CreativeStatus.REVOKED}:
            return
        if faults := beyond_limits(link_url=self.link_url, caption=self.caption, byte_size=None):
            raise ValidationError(faults)


class Upload(Measured):
    """A file that an advertiser's contact is looking at. Sending it for review makes a creative."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    advertiser = models.ForeignKey(Advertiser, models.CASCADE, related_name="+")
    title = models.CharField(max_length=60)
    caption = models.CharField(max_length=60)
    link_url = models.CharField(max_length=2000)
    extension = models.CharField(max_length=4)
    media_type = models.CharField(max_length=5)
    byte_size = models.IntegerField()
    width = models.IntegerField()
    height = models.IntegerField()
    # Once sent or discarded, it stays only to count towards the limit.
    is_waiting = models.BooleanField(default=True)
    uploaded_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.title

    @property
    def file_name(self) -> str:
        return f"uploads/{self.pk}.{self.extension}"
