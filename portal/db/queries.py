"""Pieces that many queries share."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db import connection, models
from django.db.models import Count, F, Func, OuterRef, QuerySet, Subquery
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast, Coalesce
from django.db.models.lookups import IsNull


def count_of(rows: QuerySet[Any], *, per: str) -> Coalesce:
    """A subquery, since several joined counts would multiply each other."""
    own = rows.filter(**{per: OuterRef("pk")}).order_by().values(per)
    return Coalesce(Subquery(own.annotate(count=Count("*")).values("count")), 0)


def sum_of(rows: QuerySet[Any], column: str, *, per: str) -> Coalesce:
    """A subquery, since several joined sums would multiply each other."""
    own = rows.filter(**{per: OuterRef("pk")}).order_by()
    total = Func(F(column), function="SUM", output_field=models.BigIntegerField())
    return Coalesce(Subquery(own.values(yen_in_all=total)), 0, output_field=total.output_field)


def has_one(rows: QuerySet[Any]) -> IsNull:
    """Stops at each outer row's first. Given EXISTS, the planner may work out the whole table."""
    return IsNull(Subquery(rows.order_by().values("pk")[:1]), False)


def array_of(keys: Iterable[UUID | int | str]) -> str:
    """Ids as one array parameter, which costs a tenth of a list. Not for text that needs quotes."""
    return "{" + ",".join(map(str, keys)) + "}"


def ids_now(rows: QuerySet[Any]) -> RawSQL:
    """For `pk__in`, where the rows are few but costly to find, and several queries want them."""
    ids = rows.order_by().values_list(Cast("pk", models.TextField()), flat=True)
    return as_array(ids, of=rows.model._meta.pk.rel_db_type(connection))


def as_array(keys: Iterable[UUID | int | str], *, of: str | None) -> RawSQL:
    """`array_of` for an `__in` with thousands of values. `of` is their type in SQL."""
    return RawSQL(f"SELECT unnest(%s::{of}[])", [array_of(keys)])  # noqa: S611


def storable_text(text: str, *, limit: int | None = None) -> str:
    """The other side's words may hold anything, and a failure must be recorded regardless."""
    if not text:
        return ""
    if limit and len(text) > limit:
        text = text[: limit - 1] + "…"
    return text.replace("\x00", "\ufffd").encode(errors="replace").decode()
