"""Keeps an uploaded sheet between its preview and its import, where every web host can read it."""

import secrets
import time
from contextlib import suppress
from typing import IO, Any

from django.core.files.storage import default_storage

KEPT_SECONDS = 24 * 60 * 60
_FOLDER = "imports"


def keep(file: IO[Any]) -> str:
    name = default_storage.save(f"{_FOLDER}/{int(time.time())}-{secrets.token_hex(16)}", file)
    _drop_abandoned()
    return name


def _drop_abandoned() -> None:
    for name in default_storage.listdir(_FOLDER)[1]:
        with suppress(ValueError):  # A file that is not ours stays.
            if int(name.partition("-")[0]) < time.time() - KEPT_SECONDS:
                default_storage.delete(f"{_FOLDER}/{name}")
