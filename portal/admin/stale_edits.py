"""Notices a form that was filled in before someone else's edit.

The form carries a digest of what it could overwrite. A digest, unlike a version column, also
covers inline rows and edits made by an import or by plain SQL.
"""

from typing import Any

from django.contrib.admin import ModelAdmin
from django.contrib.admin.utils import unquote
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from portal.db_errors import StaleEditError

FIELD_NAME = "_version_seen"


def version_seen(admin: ModelAdmin[Any], request: HttpRequest, object_id: str | None) -> str:
    """The version that this form started from. A refused form keeps its first one."""
    if request.method == "POST":
        return request.POST.get(FIELD_NAME, "")
    record = admin.get_object(request, unquote(object_id)) if object_id else None
    return _digest(admin, request, record) if record else ""


def refuse_if_changed(
    admin: ModelAdmin[Any], request: HttpRequest, object_id: str | None, *, seen: str
) -> None:
    record = admin.get_object(request, unquote(object_id)) if object_id and seen else None
    if record is None:
        return
    # Locked until the commit, so that two saves cannot both pass the comparison.
    list(_row_of(record).select_for_update(no_key=True).values("pk"))
    if _digest(admin, request, record) != seen:
        raise StaleEditError(f"{record._meta.label} {record.pk} changed after its form was opened")


def _digest(admin: ModelAdmin[Any], request: HttpRequest, record: Model) -> str:
    state = [_editable_values(_row_of(record), skip=admin.get_readonly_fields(request, record))]
    for field in record._meta.many_to_many:
        state.append(sorted(getattr(record, field.name).values_list("pk", flat=True)))
    for inline in admin.get_inline_instances(request, record):
        if inline.has_change_permission(request, record):
            formset: Any = inline.get_formset(request, record)
            rows = inline.model._base_manager.filter(**{formset.fk.name: record})
            state.append(_editable_values(rows, skip=inline.get_readonly_fields(request, record)))
    return salted_hmac(__name__, repr(state), algorithm="sha256").hexdigest()


def _row_of(record: Model) -> QuerySet[Any]:
    return type(record)._base_manager.filter(pk=record.pk)


def _editable_values(rows: QuerySet[Any], *, skip: Any) -> list[Any]:
    fields = rows.model._meta.concrete_fields
    names = [field.attname for field in fields if field.editable and field.name not in skip]
    return list(rows.order_by("pk").values_list("pk", *names))
