"""A spreadsheet takes a postal code or a phone number for a number, and drops its first zeros."""

import re

from django.utils.translation import gettext as _

from portal.schools.prefectures import PREFECTURES
from portal.sheets.remarks import Remarks
from portal.sheets.table import Entry

# Hokkaido, Aomori, Iwate and Akita. Elsewhere a short postal code is a mistake, not a lost zero.
_POSTAL_CODES_START_WITH_ZERO = {1, 2, 3, 5}


def postal_code(text: str) -> str:
    """Its digits alone, or else the text as it is."""
    match = re.fullmatch(r"〒? ?([0-9]{3})[-‐−–ー ]?([0-9]{4})|〒? ?([0-9]+)(?:\.0+)?", text)
    return "".join(match.groups("")) if match else text


def prefecture_in(address: str) -> int | None:
    return next((at for at, name in PREFECTURES.items() if address.startswith(name)), None)


def mend_postal_code(entry: Entry, field: str, remarks: Remarks, *, prefecture: int | None) -> None:
    code = entry.values.get(field)
    if not code or re.fullmatch(r"[0-9]{7}", code):
        return
    may_lack_zeros = prefecture is None or prefecture in _POSTAL_CODES_START_WITH_ZERO
    if may_lack_zeros and re.fullmatch(r"[1-9][0-9]{4,5}", code):
        entry.values[field] = code.zfill(7)
    else:
        remarks.warn(
            _("“%(value)s” is not a postal code of 7 digits. It is kept as written.")
            % {"value": code},
            entry.place_of(field),
        )


def mend_phone(entry: Entry, _remarks: Remarks) -> None:
    """Every Japanese number starts with one zero, and has 10 or 11 digits."""
    if re.fullmatch(r"[1-9][0-9]{8,9}", entry.values.get("phone", "")):
        entry.values["phone"] = f"0{entry.values['phone']}"
