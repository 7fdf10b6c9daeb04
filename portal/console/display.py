"""How states, times and records look, on every page alike."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import Any

from django.contrib.admin.utils import quote
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Model
from django.urls import NoReverseMatch, reverse
from django.utils import timezone
from django.utils.formats import date_format, get_format
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from portal.db.rules import Named
from portal.formats.dates import moment_text
from portal.models import Contract

NOTHING = "-"
NAMES_SHOWN = 10


class Tone(StrEnum):
    GOOD = "good"
    BUSY = "busy"
    WARNING = "warning"
    BAD = "bad"
    QUIET = "quiet"


_STATES = {
    Tone.GOOD: ("active", "approved", "confirmed", "sent", "clean", "paid"),
    Tone.BUSY: ("submitted", "proposed", "held", "pending", "sending"),
    Tone.WARNING: ("paused", "failed", "waiting", "findings"),
    Tone.BAD: ("rejected", "revoked", "dead"),
}
_TONES = {state: tone for tone, states in _STATES.items() for state in states}


def badge(word: object, tone: Tone | str = Tone.QUIET) -> str:
    return format_html('<span class="badge badge-{}">{}</span>', Tone(tone), word)


def status_badge(record: Model, field: str = "status") -> str:
    """The badge of a field with choices. A state has one colour, whatever model it is in."""
    word = getattr(record, f"get_{field}_display")()
    return badge(word, _TONES.get(getattr(record, field), Tone.QUIET))


def relative_time(moment: datetime | None) -> str:
    if moment is None:
        return NOTHING
    local = timezone.localtime(moment)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        local.isoformat(),
        f"{moment_text(local, seconds=True)} {local:%Z}",
        naturaltime(local),
    )


def period(first: date, last: date | None) -> str:
    """Short enough for a list: 2027-04-01 – 2028-03-31, or 2027/04/01～2028/03/31."""
    written = get_format("DATE_INPUT_FORMATS")[0]
    days = {"first": first.strftime(written), "last": last.strftime(written) if last else ""}
    return _("%(first)s – %(last)s") % days


def with_weekday(day: date) -> str:
    """4/13 (Mon), or 4/13 (月)."""
    return date_format(day, "n/j (D)")


def record_url(model: type[Model], pk: Any) -> str:
    return reverse(f"admin:{_page_name(model)}_change", args=[quote(pk)])


def link_to(record: Model | None, text: object = None) -> str:
    """A link to the record's page, or only its name if it has none."""
    if record is None:
        return NOTHING
    label = record if text is None else text
    try:
        return format_html('<a href="{}">{}</a>', record_url(type(record), record.pk), label)
    except NoReverseMatch:
        return format_html("{}", label)


def link_to_list(model: type[Model], text: object, **filters: Any) -> str:
    url = reverse(f"admin:{_page_name(model)}_changelist", query=filters)
    return format_html('<a href="{}">{}</a>', url, text)


def with_links(message: str, records: Sequence[Named]) -> str:
    """A refusal for a page. Its links open beside the form, so nothing typed is lost."""
    urls: dict[str, str] = {
        escape(each.words): reverse(f"admin:{each.model}_change", args=[each.pk])
        for each in records
    }
    if not urls:
        return message
    names = "|".join(map(re.escape, sorted(urls, key=len, reverse=True)))
    linked = re.sub(
        names,
        lambda name: f'<a href="{urls[name[0]]}" target="_blank">{name[0]}</a>',
        escape(message),
    )
    return mark_safe(linked)  # noqa: S308 - escaped above


def name_some(things: Sequence[object]) -> str:
    names = ", ".join(str(thing) for thing in things[:NAMES_SHOWN])
    more = len(things) - NAMES_SHOWN
    return _("%(names)s and %(more)d more") % {"names": names, "more": more} if more > 0 else names


def _page_name(model: type[Model]) -> str:
    return f"{model._meta.app_label}_{model._meta.model_name}"


def list_url(model: str, **filters: object) -> str:
    """`model` is written as in the admin's URL names: portal_school."""
    return reverse(f"admin:{model}_changelist", query={k: str(v) for k, v in filters.items()})


def price_of(contract: Contract) -> str:
    """Its total, or the fee that applies today, or else its first."""
    if contract.total_yen is not None:
        total = _("¥%(yen)s in all") % {"yen": f"{contract.total_yen:,}"}
        if (contract.priced_through or date.min) <= (contract.ends_on or date.max):
            return total
        return _("%(total)s as first agreed, before it was ended early") % {"total": total}
    fees = list(contract.fees.all())
    begun = [fee for fee in fees if fee.starts_on <= timezone.localdate()] or fees[:1]
    return _("¥%(yen)s a month") % {"yen": f"{begun[-1].monthly_yen:,}"} if begun else NOTHING
