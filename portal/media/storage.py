"""Where creatives' files are kept, and the address that screens fetch them from."""

import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, storages

from portal.media.inspection import Media, inspect_upload

_CHUNK_BYTES = 1024 * 1024


class Measurements(TypedDict):
    width: int
    height: int
    duration_ms: int | None
    transparency: str
    is_measured: bool


class StoredMedia(Measurements):
    """The fields of a Creative that describe its file."""

    file: str
    media_type: str
    byte_size: int


def store_media(file: "File[bytes]") -> StoredMedia:
    """Check a file and keep it under its SHA-256, so that the same content is stored once.

    Storage may be across the network: call this before opening a transaction.
    """
    media = inspect_upload(file)
    name = _name_for(file, media)
    if not storages["default"].exists(name):
        save_whole(name, file)
    return StoredMedia(
        file=name, media_type=media.media_type, byte_size=media.byte_size, **measurements_of(media)
    )


def measurements_of(media: Media) -> Measurements:
    return Measurements(
        width=media.width,
        height=media.height,
        duration_ms=media.duration_ms,
        transparency=media.transparency,
        is_measured=True,
    )


def asset_path(file_name: str) -> str:
    # Not reverse(): this runs for every item of every batch.
    return f"/media/{file_name}"


def asset_url(file_name: str) -> str:
    return settings.BASE_URL + asset_path(file_name)


def _name_for(file: "File[bytes]", media: Media) -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    return f"creatives/{digest.hexdigest()}.{media.extension}"


def save_whole(name: str, file: "File[bytes]") -> None:
    """A name that exists is trusted from then on, so it must never hold half a file."""
    storage = storages["default"]
    file.seek(0)
    if not isinstance(storage, FileSystemStorage):
        storage.save(name, file)  # An object store shows nothing until the upload is complete.
        return
    partial = f"{name}.{secrets.token_hex(8)}.partial"
    try:
        storage.save(partial, file)
        Path(storage.path(partial)).replace(storage.path(name))
    finally:
        storage.delete(partial)


def read_stored(name: str, span: range) -> Iterator[bytes]:
    """A chunk at a time, with nothing held open while a slow screen takes it."""
    storage = storages["default"]
    for start in span[::_CHUNK_BYTES]:
        part = range(start, min(start + _CHUNK_BYTES, span.stop))
        if hasattr(storage, "read_part"):  # Opening a bucket's file fetches all of it.
            yield storage.read_part(name, part)
        else:
            with storage.open(name) as file:
                file.seek(start)
                chunk = file.read(len(part))
            yield chunk
