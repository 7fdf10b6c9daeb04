"""An advertiser's file, from its upload until it becomes a creative or is cleared away.

The row is written before the file, and only `clear_uploads` deletes files. So a file with no
waiting row is safe to delete, and a crash leaves at worst a row whose file never came.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet

from portal.db.locks import selling
from portal.media.inspection import Media, UnusableMediaError
from portal.media.intake import StorageFailedError, storing
from portal.media.storage import StoredMedia, measurements_of, save_whole, store_media
from portal.models import Advertiser, Contact, Creative
from portal.models.creatives import Upload

MOST_UPLOADS = 20
# An upload counts towards the limit for as long as it is kept, so clearing frees no place early.
KEPT_FOR = timedelta(days=7)
FOLDER = "uploads"


def waiting_uploads(advertiser: Advertiser) -> QuerySet[Upload]:
    return Upload.objects.filter(advertiser=advertiser, is_waiting=True).order_by("-uploaded_at")


def full_until(advertiser: Advertiser, *, now: datetime) -> datetime | None:
    """When it may upload again, if it may not now."""
    counted = Upload.objects.filter(advertiser=advertiser, uploaded_at__gt=now - KEPT_FOR)
    last_allowed = counted.order_by("-uploaded_at")[MOST_UPLOADS - 1 :].first()
    return last_allowed.uploaded_at + KEPT_FOR if last_allowed else None


class TooManyUploadsError(Exception):
    pass


def keep_upload(
    advertiser: Advertiser,
    file: "File[bytes]",
    media: Media,
    *,
    title: str,
    caption: str,
    link_url: str,
    now: datetime,
) -> Upload:
    """Keep an inspected file. Storage may be across the network, so open no transaction first."""
    with transaction.atomic(durable=True):
        Advertiser.objects.select_for_update(no_key=True).get(pk=advertiser.pk)
        if full_until(advertiser, now=now):
            raise TooManyUploadsError
        upload = Upload.objects.create(
            advertiser=advertiser,
            title=title,
            caption=caption,
            link_url=link_url,
            extension=media.extension,
            media_type=media.media_type,
            byte_size=media.byte_size,
            uploaded_at=now,
            **measurements_of(media),
        )
    try:
        with storing():
            save_whole(upload.file_name, file)
    except StorageFailedError:
        upload.delete()  # Our failure must not use up their limit.
        raise
    return upload


class NotWaitingError(Exception):
    """The upload has been sent, discarded or cleared away already."""


class FileLostError(Exception):
    """A crash came between the row and its file, or a backup was restored, which has no uploads."""


def send_for_review(upload: Upload, *, by: Contact) -> Creative:
    """However often it is called, and however many call at once, it makes one creative."""
    try:
        media = _store_for_good(upload)
    except FileLostError:
        discard(upload)
        raise
    with selling():
        _end_waiting(upload)
        return Creative.objects.create(
            advertiser_id=upload.advertiser_id,
            title=upload.title,
            caption=upload.caption,
            link_url=upload.link_url,
            status=Creative.Status.SUBMITTED,
            sent_by=f"{by.name} <{by.email}>",
            **media,
        )


def _store_for_good(upload: Upload) -> StoredMedia:
    try:
        with storing():
            if default_storage.exists(upload.file_name):
                with default_storage.open(upload.file_name) as file:
                    return store_media(file)
    except UnusableMediaError as error:  # It passed on arrival, so it was damaged here.
        raise FileLostError from error
    raise FileLostError


def discard(upload: Upload) -> None:
    """Its file opens no more, but stays until the daily run: a browser may still be reading it."""
    _end_waiting(upload)


def _end_waiting(upload: Upload) -> None:
    if not Upload.objects.filter(pk=upload.pk, is_waiting=True).update(is_waiting=False):
        raise NotWaitingError


class Cleared(NamedTuple):
    uploads: int
    files: int


def clear_uploads(*, now: datetime) -> Cleared:
    """Delete old uploads, and every file that no upload waits with. Safe to repeat."""
    uploads, _by_model = Upload.objects.filter(uploaded_at__lte=now - KEPT_FOR).delete()
    try:
        _folders, names = default_storage.listdir(FOLDER)
    except FileNotFoundError:  # The folder is made with its first file.
        names = []
    # Read after the listing, so that each file that is being written has its row here.
    waiting = {
        str(pk) for pk in Upload.objects.filter(is_waiting=True).values_list("pk", flat=True)
    }
    orphans = [name for name in names if name.partition(".")[0] not in waiting]
    for name in orphans:
        default_storage.delete(f"{FOLDER}/{name}")
    return Cleared(uploads, len(orphans))
