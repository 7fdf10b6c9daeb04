"""A sheet as a file: how much it may hold, and where it waits between preview and import."""

import secrets
import time
from contextlib import suppress
from typing import IO, Any

from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from portal.sheets.remarks import UnreadableSheetError

# The ministry's whole list is about 8 MB, in 60,000 rows of 12.
MEGABYTE = 1024 * 1024
MAX_BYTES = 50 * MEGABYTE
MAX_UNPACKED_BYTES = 200 * MEGABYTE
MAX_ROWS = 200_000
MAX_CELLS = 20_000_000  # Empty ones too: they cost time, and a row can have 16,384.

KEPT_SECONDS = 24 * 60 * 60
_FOLDER = "imports"


def check_bytes(count: int) -> None:
    _check(count / MEGABYTE, MAX_BYTES // MEGABYTE, _("The file is larger than %(limit)s MB."))


def check_unpacked_bytes(count: int) -> None:
    excess = _("The workbook unpacks to more than %(limit)s MB.")
    _check(count / MEGABYTE, MAX_UNPACKED_BYTES // MEGABYTE, excess)


def check_extent(*, rows: int, cells: int = 0) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:  # Runs for each row, so it translates nothing early.
        _check(rows, MAX_ROWS, _("The file has more than %(limit)s rows."))
        _check(cells, MAX_CELLS, _("The file has more than %(limit)s cells, counting empty ones."))


def _check(amount: float, limit: int, excess: str) -> None:
    if amount > limit:
        advice = _("Split it, or remove what is not needed.")
        raise UnreadableSheetError(f"{excess % {'limit': f'{limit:,}'}} {advice}")


def keep(file: IO[Any]) -> str:
    """In the storage, where every web host can read it."""
    name = default_storage.save(f"{_FOLDER}/{int(time.time())}-{secrets.token_hex(16)}", file)
    _drop_abandoned()
    return name


def _drop_abandoned() -> None:
    for name in default_storage.listdir(_FOLDER)[1]:
        with suppress(ValueError):  # A file that is not ours stays.
            if int(name.partition("-")[0]) < time.time() - KEPT_SECONDS:
                default_storage.delete(f"{_FOLDER}/{name}")
