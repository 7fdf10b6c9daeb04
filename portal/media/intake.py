"""What staff's form and the advertisers' page share in taking a creative's file."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from portal.media import inspection
from portal.troubles import clear_trouble, note_trouble

NO_FILE = _("Choose an image or a video.")
_OFFERED = ",".join([*inspection.CONTENT_TYPES.values(), ".m4v", ".mov", ".mkv"])


class StorageFailedError(Exception):
    """The operators' check has been told. The caller logs it, and answers in its own words."""


def file_field(*, required: bool) -> forms.FileField:
    return forms.FileField(
        label=_("File"),
        required=required,
        allow_empty_file=True,  # The inspection has its own words for that.
        error_messages={"required": NO_FILE},
        help_text=format_lazy(
            _(
                "PNG, JPEG, WebP, GIF, AVIF or BMP up to {image} MB, or MP4, MOV, WebM or MKV up "
                "to {video} MB. At most {side} pixels a side and {millions} million in all."
            ),
            image=inspection.MAX_IMAGE_BYTES // inspection.MEGABYTE,
            video=inspection.most_video_bytes() // inspection.MEGABYTE,
            side=inspection.MAX_SIDE,
            millions=inspection.MAX_PIXELS // 1_000_000,
        ),
        widget=forms.FileInput({"accept": _OFFERED}),
    )


@contextmanager
def storing() -> Iterator[None]:
    """Goes around the calls that store a file, and tells `failed_uploads` how they went."""
    try:
        yield
    except inspection.UnusableMediaError:
        raise
    except Exception as error:  # Each storage backend has errors of its own.
        note_trouble("failed_uploads", f"{type(error).__name__}: {error}")
        raise StorageFailedError from error
    clear_trouble("failed_uploads")
