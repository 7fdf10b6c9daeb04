"""Finds what a constraint's name stands for, from the models alone.

No query is run: after an error, the transaction could not answer one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pgtrigger
from django.apps import apps
from django.db import models
from django.db.backends.utils import names_digest  # type: ignore[attr-defined]
from django.utils.translation import gettext as _

from portal.db.rules import Named, Rule


@dataclass(frozen=True)
class Declared:
    """A constraint or rule that we named and gave a message."""

    message: str
    field: str | None
    records: Sequence[Named] = ()


def model_for(table: str | None) -> type[models.Model] | None:
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table == table and not model._meta.proxy:
            return model
    return None


def find_declared(*, table: str | None, name: str | None, subject: str = "") -> Declared | None:
    model = model_for(table)
    for constraint in model._meta.constraints if model else ():
        if constraint.name == name:
            fields: list[str] = list(getattr(constraint, "fields", []))
            field = fields[0] if len(fields) == 1 else None
            return Declared(str(constraint.get_violation_error_message()), field)
    if model and _is_link_key(model, name):
        return Declared(_("These two records are already linked."), None)
    for owner, trigger in pgtrigger.registered():
        if isinstance(trigger, Rule) and (owner._meta.db_table, trigger.name) == (table, name):
            return Declared(
                trigger.explain(subject), trigger.field, tuple(trigger.records_named(subject))
            )
    return None


def _is_link_key(model: type[models.Model], name: str | None) -> bool:
    """Django's own table for a many-to-many field holds each pair once."""
    meta = model._meta
    columns = [str(field.column) for field in meta.concrete_fields if field.is_relation]
    digest = names_digest(meta.db_table, *columns, length=8)
    return bool(meta.auto_created) and (name or "").endswith(f"_{digest}_uniq")


def find_field(
    *, table: str | None, name: str | None, column: str | None = None
) -> "models.Field[Any, Any] | None":
    """The field behind a column, or behind a key that Django or PostgreSQL named for it."""
    model = model_for(table)
    if model is None or table is None:
        return None
    for field in model._meta.concrete_fields:
        # Django shortens long names, but always keeps this digest in them.
        digest = names_digest(table, str(field.column), length=8)
        if (
            field.column == column
            or f"_{digest}_" in (name or "")
            or name == f"{table}_{field.column}_key"
            or (field.primary_key and name == f"{table}_pkey")
        ):
            return field
    return None
