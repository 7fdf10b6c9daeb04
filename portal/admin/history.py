"""A record's history, read from the rows that triggers keep. It misses no writer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.apps import apps
from django.contrib.admin.utils import display_for_field
from django.contrib.auth import get_user_model
from django.core.paginator import Page, Paginator
from django.db.models import Field, Model, OuterRef, QuerySet, Subquery, Value
from django.utils.translation import gettext as _

from portal.console.display import NOTHING

PAGE_SIZE = 100
_NOT_SHOWN = {"id", "created_at", "created_by"}

Names = dict[tuple[Any, Any], str]


@dataclass(frozen=True)
class Change:
    field: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Entry:
    at: datetime
    who: str
    what: str
    changes: list[Change]


def history_page(
    record: Model, *, parts: Sequence[str], number: str | None
) -> tuple[Page[Any], list[Entry]]:
    """Newest first. `parts` names the other rows that count as the record's own."""
    sources = [_events_of_part(record, part) for part in parts]
    if hasattr(record, "pgh_event_model"):
        sources.insert(0, _events(type(record)).filter(pgh_obj_id=record.pk))
    first, *others = (
        events.annotate(source=Value(index)).values_list("pgh_created_at", "source", "pgh_id")
        for index, events in enumerate(sources)
    )
    keys = first.union(*others, all=True).order_by("-pgh_created_at", "-source", "-pgh_id")
    page = Paginator(keys, PAGE_SIZE).get_page(number)
    loaded = [
        _with_previous(events.model, [pk for _at, source, pk in page if source == index])
        for index, events in enumerate(sources)
    ]
    pairs = [loaded[source][pk] for _at, source, pk in page]
    names = _names_in([event for pair in pairs for event in pair if event])
    return page, [_entry(event, previous, names, record) for event, previous in pairs]


def _events_of_part(record: Model, part: str) -> QuerySet[Any]:
    """A part is a reverse relation, or "app.Model.field" where there is none."""
    label, _dot, name = part.rpartition(".")
    if label:
        return _events(apps.get_model(label)).filter(**{name: record.pk})
    relation: Any = record._meta.get_field(name)
    return _events(relation.related_model).filter(**{relation.field.name: record.pk})


def _events(model: Any) -> QuerySet[Any]:
    events: QuerySet[Any] = model.pgh_event_model.objects.all()
    return events


def _with_previous(event_model: Any, ids: list[int]) -> dict[int, tuple[Any, Any]]:
    row = "pgh_obj" if hasattr(event_model, "pgh_obj") else "id"
    earlier = event_model.objects.filter(**{row: OuterRef(row)}, pk__lt=OuterRef("pk"))
    events = (
        event_model.objects.filter(pk__in=ids)
        .select_related("pgh_context")
        .annotate(previous_id=Subquery(earlier.order_by("-pk").values("pk")[:1]))
    )
    previous = event_model.objects.in_bulk([event.previous_id for event in events])
    return {event.pk: (event, previous.get(event.previous_id)) for event in events}


def _shown_fields(event: Any) -> Iterator["Field[Any, Any]"]:
    for field in event.pgh_tracked_model._meta.concrete_fields:
        if field.name not in _NOT_SHOWN and hasattr(event, field.attname):
            yield field


def _author_id(event: Any) -> Any:
    return event.pgh_context.metadata.get("user") if event.pgh_context else None


def _names_in(events: list[Any]) -> Names:
    """The names of all the records and people that these events point at, one query a model."""
    wanted: dict[Any, set[Any]] = defaultdict(set)
    for event in events:
        if hasattr(event, "previous_id"):
            wanted[get_user_model()].add(_author_id(event))
        for field in _shown_fields(event):
            if field.is_relation:
                wanted[field.related_model].add(getattr(event, field.attname))
    return {
        (model, row.pk): str(row)
        for model, ids in wanted.items()
        for row in model._base_manager.filter(pk__in=ids - {None})
    }


def _entry(event: Any, previous: Any, names: Names, record: Model) -> Entry:
    wording = {
        "insert": _("Added %(record)s"),
        "update": _("Changed %(record)s"),
        "delete": _("Removed %(record)s"),
    }[event.pgh_label]
    author = _author_id(event)
    return Entry(
        at=event.pgh_created_at,
        who=_name(get_user_model(), author, names) if author else _("A command or plain SQL"),
        what=wording % {"record": event.pgh_tracked_model._meta.verbose_name},
        changes=list(_changes(event, previous, names, record)),
    )


def _changes(event: Any, previous: Any, names: Names, record: Model) -> Iterator[Change]:
    for field in _shown_fields(event):
        label, value = str(field.verbose_name), getattr(event, field.attname)
        shown = _text(field, value, names)
        if event.pgh_label == "update" and previous:
            before = getattr(previous, field.attname)
            if before != value:
                yield Change(label, _text(field, before, names), shown)
        elif value not in (None, "") and field.related_model is not type(record):
            removed = event.pgh_label == "delete"
            yield Change(label, shown, None) if removed else Change(label, None, shown)


def _text(field: "Field[Any, Any]", value: Any, names: Names) -> str:
    if value is None or value == "":
        return NOTHING
    if field.is_relation:
        return _name(field.related_model, value, names)
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return display_for_field(value, field, NOTHING, avoid_link=True)


def _name(model: Any, pk: Any, names: Names) -> str:
    return names.get((model, pk)) or _("%(id)s (since deleted)") % {"id": pk}
