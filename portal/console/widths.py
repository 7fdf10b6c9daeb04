"""Searching without regard to case or width: ｶﾞｯｺｳ finds ガッコウ, and 12 finds １２."""

import unicodedata
from typing import Any

from django.db.models import Field, Lookup

LONGEST_SEARCH = 200


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


@Field.register_lookup
class ContainsFolded(Lookup[Any]):
    lookup_name = "contains_folded"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        sql = f"strpos(upper(normalize(({column})::text, NFKC)), upper(%s)) > 0"
        return sql, [*params, fold(self.rhs)]


def ignoring_width(search_field: str) -> str:
    """An entry of `search_fields`. One that asks for a whole value is left as it is."""
    if search_field.endswith(("__exact", "__iexact")) or not search_field[0].isalpha():
        return search_field
    return f"{search_field}__{ContainsFolded.lookup_name}"
