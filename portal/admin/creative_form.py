"""The form that uploads a creative. Its file is stored first, before the sales lock is taken."""

import logging
from typing import Any

from django import forms
from django.core import signing
from django.core.files.uploadedfile import UploadedFile
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from portal import review
from portal.media import inspection
from portal.media.storage import StoredMedia, store_media
from portal.models import Creative
from portal.troubles import clear_trouble, note_trouble

logger = logging.getLogger(__name__)


def receive(upload: UploadedFile) -> dict[str, str]:
    """Store an upload, and give the form's hidden values that say how that went.

    They come back with a refused form, so a mistyped link does not cost a second upload.
    """
    try:
        media = store_media(upload)
    except inspection.UnusableMediaError as error:
        return {"stored": "", "upload_problem": str(error)}
    except Exception as error:  # Each storage backend has errors of its own.
        logger.exception("A creative's file could not be stored")
        note_trouble("failed_uploads", f"{type(error).__name__}: {error}")
        problem = _(
            "The file could not be stored, so nothing was saved. Try again. If it fails again, "
            "tell whoever runs Keiji: the log has the cause."
        )
        return {"stored": "", "upload_problem": str(problem)}
    clear_trouble("failed_uploads")
    return {"stored": signing.dumps(media, salt=__name__)}


class CreativeForm(forms.ModelForm[Creative]):
    upload = forms.FileField(
        label=_("File"),
        required=False,
        allow_empty_file=True,  # `receive` has its own words for that.
        help_text=format_lazy(
            _(
                "PNG, JPEG, WebP or GIF up to {image} MB, or MP4 or WebM up to {video} MB. "
                "At most {side} pixels a side and {millions} million in all."
            ),
            image=inspection.MAX_IMAGE_BYTES // inspection.MEGABYTE,
            video=inspection.MAX_VIDEO_BYTES // inspection.MEGABYTE,
            side=inspection.MAX_SIDE,
            millions=inspection.MAX_PIXELS // 1_000_000,
        ),
        widget=forms.FileInput({"accept": ",".join(inspection.CONTENT_TYPES.values())}),
    )
    stored = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Creative
        fields = ("advertiser", "title", "caption", "link_url")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.new_media = _unsigned(self.data.get("stored", ""))
        if self.new_media:
            self.fields["upload"].help_text = _(
                "The file you chose is kept. Choose one only to replace it."
            )

    def clean_upload(self) -> None:
        if problem := self.data.get("upload_problem"):
            raise forms.ValidationError(problem)
        if not (self.new_media or self.instance.file):
            raise forms.ValidationError(_("Choose an image or a video."))

    def clean(self) -> dict[str, Any] | None:
        if self.instance.status in review.FROZEN:
            raise forms.ValidationError(
                _("This creative has been approved, so it cannot be edited. Upload a new one.")
            )
        return super().clean()

    def save(self, commit: bool = True) -> Creative:
        for name, value in (self.new_media or {}).items():
            setattr(self.instance, name, value)
        if self.has_changed():
            review.return_to_draft(self.instance)
        return super().save(commit)


def _unsigned(token: str) -> StoredMedia | None:
    try:
        media: StoredMedia = signing.loads(token, salt=__name__)
    except signing.BadSignature:
        return None  # None was given, so the form asks for a file.
    return media
