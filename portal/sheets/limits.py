"""How much a sheet may hold. The ministry's whole list is about 8 MB, in 60,000 rows of 12."""

from django.utils.translation import gettext as _

from portal.sheets.remarks import UnreadableSheetError

MEGABYTE = 1024 * 1024
MAX_BYTES = 50 * MEGABYTE
MAX_UNPACKED_BYTES = 200 * MEGABYTE
MAX_ROWS = 200_000
MAX_CELLS = 20_000_000  # Empty ones too: they cost time, and a row can have 16,384.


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
