"""Counts of related rows for a list, at a fixed cost in queries."""

from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce


def count_of(rows: QuerySet[Any], *, per: str) -> Coalesce:
    """A subquery, since several joined counts would multiply each other."""
    own = rows.filter(**{per: OuterRef("pk")}).order_by().values(per)
    return Coalesce(Subquery(own.annotate(count=Count("*")).values("count")), 0)
