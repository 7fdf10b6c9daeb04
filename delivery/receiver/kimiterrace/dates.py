"""Reads a date as JavaScript's `Date` does, on a server whose clock is in UTC."""

import re
from datetime import UTC, datetime, timedelta

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_US_ZONES = {"e": -5, "c": -6, "m": -7, "p": -8}
# People write the very ends for "always" and "never", which Python cannot show in every zone.
_EARLIEST, _LATEST = datetime(1, 1, 2, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)
_REMARK = re.compile(r"\(.*?(\)|$)")
_TIME = re.compile(
    r"""t?(?P<hours>\d{1,2}):(?P<minutes>\d{1,2})(:(?P<seconds>\d{1,2}(\.\d+)?))?
    \s*(?P<half>[ap]m)?\s*((?P<us>[ecmp])(?P<summer>[sd])t)?\s*(z|gmt|utc?)?
    \s*((?P<sign>[+-])(?P<ahead>\d{1,2}?):?(?P<more>\d\d)?(?!\d))?""",
    re.VERBOSE | re.ASCII,
)


def read_date(text: str) -> datetime:
    """ISO 8601, `2027/4/1 9:00`, `4/1/2027`, `April 1, 2027`, and what `Date` itself prints."""
    rest = _REMARK.sub(" ", text.lower())
    into_day = timedelta()
    if time := _TIME.search(rest):
        into_day, rest = _since_midnight(time), f"{rest[: time.start()]} {rest[time.end() :]}"
    year, month, day = _year_month_day(rest)
    if not (1 <= month <= 12 and 1 <= day <= 31 and 1 <= year <= 9999):
        raise ValueError("Input should be a date")
    # 30 February is a day in March.
    since = datetime(year, month, 1, tzinfo=UTC) - _EARLIEST + timedelta(days=day - 1) + into_day
    return _EARLIEST + min(max(since, timedelta()), _LATEST - _EARLIEST)


def _since_midnight(time: re.Match[str]) -> timedelta:
    hours, minutes, seconds = int(time["hours"]), int(time["minutes"]), float(time["seconds"] or 0)
    if hours > 24 or minutes > 59 or seconds >= 60:
        raise ValueError("Input should be a date")
    if time["half"]:
        hours = hours % 12 + (12 if time["half"] == "pm" else 0)
    zone = timedelta(hours=int(time["ahead"] or 0), minutes=int(time["more"] or 0))
    if time["sign"] == "-":
        zone = -zone
    if time["us"]:
        zone = timedelta(hours=_US_ZONES[time["us"]] + (time["summer"] == "d"))
    return timedelta(hours=hours, minutes=minutes, seconds=seconds) - zone


def _year_month_day(text: str) -> tuple[int, int, int]:
    numbers = [int(each) for each in re.findall(r"[0-9]+", text)]
    named = [word for word in re.findall(r"[a-z]{3,}", text) if word[:3] in _MONTHS]
    if not 1 <= len(numbers) <= (2 if named else 3):
        raise ValueError("Input should be a date")
    year_is_first = numbers[0] > 31 or len(numbers) == 1
    year = numbers.pop(0 if year_is_first else -1)
    if named:
        numbers.insert(0, _MONTHS.index(named[0][:3]) + 1)
    month, day, *_unused = [*numbers, 1, 1]
    if year < 100 and f"{year:04}" not in text:
        year += 2000 if year < 50 else 1900
    return year, month, day
