"""The form that uploads a creative. Its file is stored first, before the sales lock is taken."""

import logging
from typing import Any

from django import forms
from django.core import signing
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _

from portal import review
from portal.media import inspection, intake
from portal.media.storage import StoredMedia, store_media
from portal.models import Creative

logger = logging.getLogger(__name__)


def receive(upload: UploadedFile) -> dict[str, str]:
    """Store an upload, and give the form's hidden values that say how that went.

    They come back with a refused form, so a mistyped link does not cost a second upload.
    """
    try:
        with intake.storing():
            media = store_media(upload)
    except inspection.UnusableMediaError as error:
        return {"stored": "", "upload_problem": str(error)}
    except intake.StorageFailedError:
        logger.exception("A creative's file could not be stored")
        problem = _(
            "The file could not be stored, so nothing was saved. Try again. If it fails again, "
            "tell whoever runs Keiji: the log has the cause."
        )
        return {"stored": "", "upload_problem": str(problem)}
    return {"stored": signing.dumps(media, salt=__name__)}


class CreativeForm(forms.ModelForm[Creative]):
    upload = intake.file_field(required=False)
    stored = forms.CharField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Creative
        fields = ("advertiser", "title", "caption", "link_url")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.new_media = unsigned_media(self.data.get("stored", ""))
        if self.new_media:
            self.fields["upload"].help_text = _(
                "The file you chose is kept. Choose one only to replace it."
            )

    def clean_upload(self) -> None:
        if problem := self.data.get("upload_problem"):
            raise forms.ValidationError(problem)
        if not (self.new_media or self.instance.file):
            raise forms.ValidationError(intake.NO_FILE)

    def clean(self) -> dict[str, Any] | None:
        if self.instance.status in review.FROZEN:
            raise forms.ValidationError(
                _("This creative has been approved, so it cannot be edited. Upload a new one.")
            )
        return super().clean()

    def save(self, commit: bool = True) -> Creative:
        for name, value in (self.new_media or {}).items():
            setattr(self.instance, name, value)
        if "advertiser" in self.changed_data:
            self.instance.sent_by = ""  # Or its verdict would go to people who never sent it.
        if self.has_changed():
            review.return_to_draft(self.instance)
        return super().save(commit)


def unsigned_media(token: str) -> StoredMedia | None:
    try:
        media: StoredMedia = signing.loads(token, salt=__name__)
    except signing.BadSignature:
        return None  # None was given, so the form asks for a file.
    return media
