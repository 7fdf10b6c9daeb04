"""Searching without regard to case or width: ｶﾞｯｺｳ finds ガッコウ, and 12 finds １２."""

import unicodedata
from typing import Any

from django.db.models import Field, Func, GeneratedField, Lookup, TextField
from django.db.models.expressions import Col

LONGEST_SEARCH = 200
_FOLDED = "upper(normalize(%s, NFKC))"


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def folded(field: str) -> GeneratedField:
    """A stored copy for searching a large table. Name it `folded_<field>`, and searches use it."""
    expression = Func(field, template=_FOLDED % "%(expressions)s", output_field=TextField())
    return GeneratedField(expression=expression, output_field=TextField(), db_persist=True)


@Field.register_lookup
class ContainsFolded(Lookup[Any]):
    lookup_name = "contains_folded"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        text, params = self._folded_text(compiler, connection)
        term = fold(self.rhs)
        return f"strpos({text}, upper(%s)) > 0", [*params, term]

    def _folded_text(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        if isinstance(self.lhs, Col):
            for field in self.lhs.target.model._meta.concrete_fields:
                if field.name == f"folded_{self.lhs.target.name}":
                    stored: tuple[str, Any] = compiler.compile(Col(self.lhs.alias, field))
                    return stored
        column, params = self.process_lhs(compiler, connection)
        text = f"({column})::text"
        # Codes are nearly always ASCII, which needs no Unicode tables.
        sql = (
            f'CASE WHEN octet_length({text}) = length({text}) THEN upper({text} COLLATE "C")'
            f' COLLATE "default" ELSE {_FOLDED % text} END'
        )
        return sql, [*params] * 4


def ignoring_width(search_field: str) -> str:
    """An entry of `search_fields`. One that asks for a whole value is left as it is."""
    if search_field.endswith(("__exact", "__iexact")) or not search_field[0].isalpha():
        return search_field
    return f"{search_field}__{ContainsFolded.lookup_name}"
