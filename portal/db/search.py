"""Finding rows by what someone typed, in any of its `spellings`, through an index.

The index holds the set of letters in each text. Unlike trigrams, that serves a search for one
or two kanji, needs no extension, and is the same in every locale. It narrows the rows to those
that have the word's letters, and a regular expression then checks their order. Each app's
`search_indexes` migration makes them, with the very expression that `ContainsFolded` writes.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.core.exceptions import EmptyResultSet, FullResultSet
from django.db.models import (
    Exists,
    Field,
    Func,
    GeneratedField,
    Lookup,
    Model,
    OuterRef,
    Q,
    Subquery,
    TextField,
    Value,
)
from django.db.models.expressions import Col

from portal.db.spellings import LONGEST_SEARCH, fold, pattern_of, spellings_of, with_hyphens

__all__ = ["LONGEST_SEARCH", "Search", "fold", "folded", "id_in", "ignoring_width"]

# More matching rows than this are not worth listing by their ids.
MANY = 300
_FOLDED = "upper(normalize(%s, NFKC))"
_PREFIXES = {"=": "iexact", "^": "istartswith", "@": "search"}


def folded(field: str) -> GeneratedField:
    """A stored copy for searching a large table. Name it `folded_<field>`, and searches use it."""
    expression = Func(field, template=_FOLDED % "%(expressions)s", output_field=TextField())
    return GeneratedField(expression=expression, output_field=TextField(), db_persist=True)


def id_in(typed: str) -> UUID | None:
    try:
        return UUID(with_hyphens(typed).strip())
    except ValueError:
        return None


def ignoring_width(search_field: str) -> str:
    """An entry of `search_fields` as a lookup. Only `__exact` is taken to the letter."""
    if lookup := _PREFIXES.get(search_field[0]):
        search_field = f"{search_field[1:]}__{lookup}"
    if search_field.endswith("__iexact"):
        return f"{search_field.removesuffix('__iexact')}__{EqualsFolded.lookup_name}"
    if lookup or search_field.endswith("__exact"):
        return search_field
    return f"{search_field}__{ContainsFolded.lookup_name}"


@Field.register_lookup
class ContainsFolded(Lookup[Any]):
    lookup_name = "contains_folded"
    prepare_rhs = False
    is_whole = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        text, params = self._folded_text(compiler, connection)
        pattern, letters = _asked_as(self.rhs, whole=self.is_whole)
        if not letters:  # Nothing is left of a word such as ・.
            raise EmptyResultSet if self.is_whole else FullResultSet
        # The pattern is first because a scan, unlike the index, tries it sooner than the letters.
        sql = f"({text} ~ %s AND array_to_tsvector(string_to_array({text}, NULL)) @@ %s::tsquery)"
        return sql, [*params, pattern, *params, letters]

    def _folded_text(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        if isinstance(self.lhs, Col):
            for field in self.lhs.target.model._meta.concrete_fields:
                if field.name == f"folded_{self.lhs.target.name}":
                    stored: tuple[str, Any] = compiler.compile(Col(self.lhs.alias, field))
                    return stored
        column, params = self.process_lhs(compiler, connection)
        return f"normalize(({column})::text, NFKC)", params


@Field.register_lookup
class EqualsFolded(ContainsFolded):
    lookup_name = "equals_folded"
    is_whole = True


@lru_cache(maxsize=256)
def _asked_as(word: str, *, whole: bool) -> tuple[str, str]:
    """The word's pattern, and its letters as a tsquery: ('高' | '髙') & ('橋' | '槗')."""
    pieces = spellings_of(word)
    choices = (" | ".join(" & ".join(map(_one_of, each)) for each in piece) for piece in pieces)
    letters = " & ".join(f"({choice})" for choice in dict.fromkeys(choices))
    return pattern_of(pieces, whole=whole), letters


def _one_of(letters: str) -> str:
    quoted = (f"'\\{letter}'" if letter in "'\\" else f"'{letter}'" for letter in letters)
    return f"({' | '.join(quoted)})"


class Search:
    """Makes conditions that name only a table's own columns, so that its indexes can answer.

    An OR across joins reads every row. So a contract is not joined to its advertiser: the matching
    advertisers are found first, once for all the lists that ask, and their ids are the condition.
    A word that many rows have becomes a subquery instead. `wants_few` says that nobody will count
    the matches, so that it may stop at the first of them.
    """

    def __init__(self, *, wants_few: bool = False) -> None:
        self._wants_few = wants_few
        self._known: dict[tuple[type[Model], frozenset[str], object], list[Any] | Q] = {}

    def any_of(self, model: type[Model], lookups: Iterable[str], value: object) -> Q:
        """Rows for which one of the lookups, such as `advertiser__name__exact`, gives the value."""
        found = self._find(model, frozenset(lookups), value)
        return found if isinstance(found, Q) else Q(pk__in=found)

    def every_word(self, model: type[Model], lookups: Iterable[str], words: Iterable[str]) -> Q:
        found, lookups = Q(), frozenset(lookups)
        for word in words:
            if self._find(model, lookups, word) == []:
                return Q(pk__in=[])
            found &= self.any_of(model, lookups, word)
        return found

    def _find(self, model: type[Model], lookups: frozenset[str], value: object) -> list[Any] | Q:
        """The rows' ids, or their condition if they are many."""
        key = (model, lookups, value)
        if key not in self._known:
            condition = self._condition(model, lookups, value)
            rows = model._base_manager.filter(condition).order_by()
            ids = list(rows.values_list("pk", flat=True)[: MANY + 1])
            self._known[key] = condition if len(ids) > MANY else ids
        return self._known[key]

    def _condition(self, model: type[Model], lookups: frozenset[str], value: object) -> Q:
        own, beyond = [], defaultdict(set)
        for lookup in sorted(lookups):
            name, _, rest = lookup.partition("__")
            field = model._meta.get_field(name)
            if rest and field.is_relation:
                beyond[name].add(rest)
            elif parent := model._meta.get_ancestor_link(field.model):
                # Invoices, receipts and credit notes share one search of the documents' numbers.
                own.append(self._through(model, parent.name, {lookup}, value))
            else:
                own.append(Q((lookup, value)))
        related = [self._through(model, name, rest, value) for name, rest in beyond.items()]
        return Q(Q(pk__in=[]), *related, *own, _connector=Q.OR)

    def _through(self, model: type[Model], name: str, lookups: set[str], value: object) -> Q:
        relation: Any = model._meta.get_field(name)
        found = self._find(relation.related_model, frozenset(lookups), value)
        is_a_column = relation.concrete and not relation.many_to_many
        if isinstance(found, list):
            linked = Q((f"{name}__in", found))
            if is_a_column:
                return linked
            ours = model._base_manager.filter(linked).order_by()
            return Q(pk__in=list(ours.values_list("pk", flat=True)))
        link = (
            ("pk", OuterRef(name)) if is_a_column else (relation.remote_field.name, OuterRef("pk"))
        )
        theirs = relation.related_model._base_manager.filter(found, link).order_by()
        if self._wants_few:  # PostgreSQL would answer EXISTS by first finding all of the many.
            return Q(Subquery(theirs.values(is_found=Value(True))[:1]))
        return Q(Exists(theirs))
