"""Whole numbers and yen, from tidied text."""

import re

from django.utils.translation import gettext as _

from portal.sheets.cells import refusal

_WHOLE = r"([0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})(?:\.0{1,2})?"
_NUMBER = re.compile(rf"([-−]?){_WHOLE}")
# A Japanese keyboard's yen key often types a backslash.
_YEN = re.compile(rf"(?:[¥\\] ?(?=[-−]))?([-−]?)(?:[¥\\] ?)?{_WHOLE} ?円?")


def whole_number(text: str) -> int:
    if match := _NUMBER.fullmatch(text):
        return _value(match)
    raise refusal(_("“%(value)s” is not a whole number."), text)


def yen(text: str) -> int:
    if match := _YEN.fullmatch(text):
        return _value(match)
    raise refusal(_("“%(value)s” is not whole yen. Write it like 30,000."), text)


def _value(match: re.Match[str]) -> int:
    return int(match[2].replace(",", "")) * (-1 if match[1] else 1)
