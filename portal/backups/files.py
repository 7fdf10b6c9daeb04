"""The stored files, through Django's storage, so that a folder and a bucket are alike."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db.models import FileField
from django.utils.translation import gettext as _

PASSING = ("imports/", "uploads/", "documents/probe")


def stored_names(folder: str = "") -> Iterator[str]:
    """Without what is there only for a moment."""
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:  # The folder is made with its first file.
        return
    for name in sorted(folder + file for file in files):
        if not name.startswith(PASSING) and not name.endswith(".partial"):
            yield name
    for inner in sorted(folders):
        yield from stored_names(f"{folder}{inner}/")


def names_in_records() -> set[str]:
    return {
        name
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        # A history table may name the file of a creative that is long gone.
        if isinstance(field, FileField) and not hasattr(model, "pgh_tracked_model")
        for name in model._base_manager.values_list(field.name, flat=True)
        if name
    }


def is_intact(name: str, content: IO[bytes]) -> bool:
    """Creatives and PDFs have their SHA-256 in their names."""
    digest = hashlib.sha256()
    while block := content.read(1024 * 1024):
        digest.update(block)
    return digest.hexdigest() in name


def is_stored_intact(name: str) -> bool:
    if not default_storage.exists(name):
        return False
    with default_storage.open(name) as content:
        return is_intact(name, content)


@contextmanager
def using_storage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each storage backend has errors of its own.
        raise CommandError(_("The file storage failed: %(error)s") % {"error": error}) from error
