"""Reads one value the ways people write it. What could mean two things is refused."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Generic, TypeVar

from django.utils.text import Truncator
from django.utils.translation import gettext as _

Value = TypeVar("Value")

UNCALCULATED = "#UNCALCULATED!"  # Stands in for a formula that was saved without its result.
_FORMULA_ERROR = re.compile(
    r"#(N/A|NAME\?|GETTING_DATA|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY"
    r"|PYTHON|UNKNOWN)!)|#{3,}"
)
_UNREADABLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")
_INVISIBLE = re.compile(r"[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_OTHER_WIDTH = re.compile(r"[\uff01-\uffee]+")
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # How exports stop Excel from dropping leading zeros.
# Japanese Excel takes the full-width signs for the start of a formula too. A CSV export puts an
# apostrophe before such text, and one more before text that already has one there.
FORMULA_LIKE = re.compile(r"'*([\t\r\n]|[\s\x00-\x1f]*[=+\-@＝＋－＠]|#(?=[#A-Z]))")

_ERAS = {"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "昭和": 1925, "S": 1925}
_AFTER_DAY = r"日?(?: ?\(\w+\))?(?:[ T][0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.0+)?)?)?"
_MONTH_AND_DAY = r" ?[-/.年] ?([0-9]{1,2}) ?[-/.月] ?([0-9]{1,2}) ?" + _AFTER_DAY
_YEAR_FIRST = re.compile(r"([0-9]{4})" + _MONTH_AND_DAY)
_ERA_FIRST = re.compile(rf"({'|'.join(_ERAS)})\.? ?(元|0?[1-9]|[1-9][0-9]){_MONTH_AND_DAY}")
_DIGITS_ONLY = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})")
_YEAR_LAST = re.compile(r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4})" + _AFTER_DAY)

_WHOLE = r"([0-9]{1,3}(?:,[0-9]{3}){1,5}|[0-9]{1,18})(?:\.0{1,2})?"
_NUMBER = re.compile(rf"([-−]?){_WHOLE}")
# A Japanese keyboard's yen key often types a backslash.
_YEN = re.compile(rf"(?:[¥\\] ?(?=[-−▲△]))?([-−]|[▲△] ?)?(?:[¥\\] ?)?{_WHOLE} ?円?")


class BadCellError(ValueError):
    """The message says why, in words for an operator."""


def tidy(cell: str) -> str:
    """One line, with no padding, and with letters, digits and kana in their usual width.

    NFKC is kept to the width variants: on a whole name it would also replace old forms of kanji.
    """
    if not cell.isascii():
        cell = _INVISIBLE.sub("", cell)
        cell = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), cell)
        cell = _compose_kana(cell)
    return " ".join(cell.split())


def _compose_kana(text: str) -> str:
    """macOS can write が as か and a separate mark."""
    return re.sub(
        r".[\u0300-\u036f\u3099\u309a]+", lambda pair: unicodedata.normalize("NFC", pair[0]), text
    )


def key(text: str) -> str:
    """What is left of a heading or a label when case, width and punctuation are ignored."""
    return re.sub(r"[\W_]+", "", tidy(text).casefold())


def content(cell: str) -> str:
    """A cell's tidied text, unless it shows that the real value was lost on the way."""
    if _UNREADABLE.search(cell):
        raise BadCellError(_("It holds a control character or garbled text. Type it again."))
    if cell.startswith("'") and FORMULA_LIKE.match(cell):
        return tidy(cell[1:])
    text = tidy(cell)
    if text == UNCALCULATED:
        raise BadCellError(
            _("Its formula has no saved result. Open the file in a spreadsheet and save it again.")
        )
    if _FORMULA_ERROR.fullmatch(text):
        raise refusal(_("“%(value)s” is a spreadsheet's error, not a value."), text)
    return match[1] if (match := _KEPT_AS_TEXT.fullmatch(text)) else text


def in_lines(text: str, *, like: str) -> str:
    """Puts a cell's line breaks back into its `content`."""
    words = iter(text.split(" "))
    lines = (" ".join(islice(words, len(tidy(line).split()))) for line in like.splitlines())
    return " ".join(["\n".join(lines), *words]).strip()


def refusal(message: str, value: str) -> BadCellError:
    return BadCellError(message % {"value": Truncator(value).chars(40)})


def day(text: str) -> date:
    year, month, day_of_month = _date_parts(text.upper())
    try:
        found = date(year, month, day_of_month)
    except ValueError:
        raise refusal(_("“%(value)s” is not a day of the calendar."), text) from None
    if not 1900 <= year <= 2099:
        raise refusal(_("“%(value)s” is not between 1900 and 2099."), text)
    return found


def _date_parts(text: str) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.fullmatch(text) or _DIGITS_ONLY.fullmatch(text):
        return int(match[1]), int(match[2]), int(match[3])
    if match := _ERA_FIRST.fullmatch(text):
        return _ERAS[match[1]] + int(match[2].replace("元", "1")), int(match[3]), int(match[4])
    if match := _YEAR_LAST.fullmatch(text):
        smaller, larger = sorted((int(match[1]), int(match[2])))
        if larger > 12 or smaller == larger:
            return int(match[3]), smaller, larger
        raise refusal(
            _("“%(value)s” could have the day or the month first. Write it like 2027/4/1."), text
        )
    raise refusal(_("“%(value)s” is not a date. Write it like 2027/4/1 or 令和9年4月1日."), text)


class Choice(Generic[Value]):
    """Reads a coded value, whether bare (`25`), labelled (`25(滋賀)`) or by name (`滋賀県`)."""

    def __init__(self, spellings: Mapping[Value, Iterable[str]], *, example: str) -> None:
        self._example = example
        self._values = {
            self._key(spelling): value for value, known in spellings.items() for spelling in known
        }

    def __call__(self, text: str) -> Value:
        code, _bracket, label = text.partition("(")
        value = self._values.get(self._key(code))
        if value is None:
            message = _("“%(value)s” is not one of this column's values.")
            hint = _("Write it like %(example)s.") % {"example": self._example}
            raise refusal(f"{message} {hint}", text)
        if self._values.get(self._key(label.rstrip(")")), value) != value:
            raise refusal(_("The code and the label of “%(value)s” disagree."), text)
        return value

    @staticmethod
    def _key(text: str) -> str:
        number = re.fullmatch(r"0*([0-9]+)(\.0+)?", text.strip())
        return number[1] if number else text.casefold().replace(" ", "")


def to_excels_precision(number: float) -> Decimal:
    """Excel shows 15 digits, so 29999.999999999996, which is its 33000/1.1, is 30000."""
    return Decimal(f"{number:.15g}")


def _without_noise(text: str) -> str:
    """An exponent is spelt out only if no digit was lost to it, as one was from 1.23E+03."""
    exponent = re.fullmatch(r"-?[0-9](?:\.([0-9]{1,14}))?[Ee]\+?([0-9]{1,2})", text)
    is_complete = exponent and len(exponent[1] or "") >= int(exponent[2])
    is_noisy = re.fullmatch(r"-?[0-9]{1,12}\.[0-9]{4,20}", text)
    return f"{to_excels_precision(float(text)):f}" if is_complete or is_noisy else text


def whole_number(text: str) -> int:
    if match := _NUMBER.fullmatch(_without_noise(text)):
        return _signed(match)
    raise refusal(_("“%(value)s” is not a whole number."), text)


def yen(text: str) -> int:
    if match := _YEN.fullmatch(_without_noise(text)):
        return _signed(match)
    raise refusal(_("“%(value)s” is not whole yen. Write it like 30,000."), text)


def _signed(match: re.Match[str]) -> int:
    return int(match[2].replace(",", "")) * (-1 if match[1] else 1)
