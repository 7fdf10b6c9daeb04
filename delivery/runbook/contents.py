"""The runbook, put together from the words that the checks and the handlers already have."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from django.urls import reverse
from django.utils.text import slugify
from django.utils.translation import gettext as _

from delivery.outbox.causes import GENERAL_CAUSES, Cause
from delivery.outbox.handlers import load_handlers
from delivery.runbook.checks import ADVICE


@dataclass(frozen=True)
class Entry:
    anchor: str
    cause: Cause
    # A check's name, or the reasons that share this cause.
    codes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chapter:
    anchor: str
    title: str
    entries: list[Entry] = field(default_factory=list)


def chapters() -> list[Chapter]:
    """A cause that several kinds of item share stands once, under the first."""
    found: dict[str, Chapter] = {}
    entries: dict[int, Entry] = {}
    for anchor, title, causes in _sources():
        for code, cause in causes.items():
            if id(cause) not in entries:
                entries[id(cause)] = Entry(f"{anchor}-{slugify(code) or 'other'}", cause)
                found.setdefault(anchor, Chapter(anchor, title)).entries.append(entries[id(cause)])
            if code not in entries[id(cause)].codes:
                entries[id(cause)].codes.append(code)
    return list(found.values())


def url_of_check(name: str) -> str:
    return f"{reverse('runbook')}#check-{name}"


def url_of_cause(cause: Cause) -> str:
    entries = (entry for chapter in chapters() for entry in chapter.entries)
    anchor = next((entry.anchor for entry in entries if entry.cause is cause), "any")
    return f"{reverse('runbook')}#{anchor}"


def _sources() -> Iterator[tuple[str, str, Mapping[str, Cause]]]:
    yield "check", _("Alerts and checks"), ADVICE
    for handler in load_handlers().values():
        title = _("Outbox: %(destination)s") % {"destination": handler.destination_label}
        yield handler.destination, title, handler.causes()
    yield "any", _("Outbox: any destination"), GENERAL_CAUSES
