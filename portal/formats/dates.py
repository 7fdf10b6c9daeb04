"""Days, months and times inside a sentence or a record's name, in the reader's language.

Python fills `%(day)s` and `f"{day}"` with ISO whatever the language. Each function here also takes
ISO text, since findings store that and are worded when they are read.
"""

from datetime import date, datetime

from django.utils import dateformat, timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext


def day_text(day: date | str) -> str:
    """2027年4月1日, or 2027-04-01. An instant gives its day in Japan."""
    if isinstance(day, str):
        day = date.fromisoformat(day)
    # Not a locale's format, which is missing while the admin logs a change with translation off.
    written = pgettext("date format", "Y-m-d")
    return dateformat.format(_local(day) if isinstance(day, datetime) else day, written)


def days_text(first: date, last: date) -> str:
    """2027年4月1日～2028年3月31日, or 2027-04-01 – 2028-03-31."""
    return _("%(first)s – %(last)s") % {"first": day_text(first), "last": day_text(last)}


def month_text(month: date | str) -> str:
    """2027年4月, or 2027-04."""
    if isinstance(month, str):
        month = date.fromisoformat(f"{month}-01")
    return dateformat.format(month, pgettext("date format", "Y-m"))


def months_text(first: date, last: date) -> str:
    """2027年4月～2027年6月, or one month if they are the same."""
    ends = {"first": month_text(first), "last": month_text(last)}
    return ends["first"] if ends["first"] == ends["last"] else _("%(first)s – %(last)s") % ends


def moment_text(moment: datetime | str, *, seconds: bool = False) -> str:
    """2027年4月1日 09:30, or 2027-04-01 09:30."""
    local = _local(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
    return f"{day_text(local)} {local:{'%H:%M:%S' if seconds else '%H:%M'}}"


def _local(moment: datetime) -> datetime:
    return timezone.localtime(moment) if timezone.is_aware(moment) else moment
