"""The categories that schools ban. A sheet adds bans, and lifts none."""

import re
from collections import defaultdict
from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.models import Category, CategoryBan, School, User
from portal.sheets import cells, stamps
from portal.sheets.advertisers import add_categories
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.records import Index, named_in, permissions_for
from portal.sheets.school_rows import SCHOOL_COLUMNS, say_left_out, school_of
from portal.sheets.table import Column, Entry, Table

_TABLE = Table(
    (
        *SCHOOL_COLUMNS,
        Column(
            field="category",
            headings=("禁止業種", "Banned category", "業種", "Category", "NG業種", "掲載禁止業種"),
            required=True,
            max_length=Category._meta.get_field("name").max_length,
            keeps_lines=True,
            hint=lambda: _("A row for each category, or several in a cell with commas between."),
        ),
    )
)


def _names_in(row: Entry, known: set[str]) -> list[str]:
    """A category's own name may hold a comma."""
    text = row.values["category"]
    names = [text] if text in known else re.split(r"[、,;\n]", text)
    return [name.strip() for name in names if name.strip()]


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    entries = [entry for entry in entries if entry.is_whole]
    known = {cells.tidy(name) for name in Category.objects.values_list("name", flat=True)}
    named = [
        (name, row.place_of("category"))
        for entry in entries
        for row in entry.rows
        for name in _names_in(row, known)
    ]
    add_categories(named, outcome, by=by)
    categories = Index(Category.objects.all(), (name for name, _place in named), by="name")
    codes = named_in(entries, "code")
    schools, banned = Index(School.objects.all(), codes), defaultdict(list)
    for ban in CategoryBan.objects.filter(school__code__in=codes).select_related("category"):
        banned[ban.school_id].append(ban.category)
    added = []
    for entry in entries:
        listed, had = [], []
        for row in entry.rows:
            school = school_of(row, schools, outcome)
            had = banned[school.pk] if school else []
            for category in _categories_in(row, known, categories, outcome) if school else ():
                if category in had:
                    outcome.unchanged += category not in listed
                elif category not in listed and not stamps.has_gone(BANS, row, outcome):
                    added.append(CategoryBan(school=school, category=category, created_by=by))
                    outcome.add(added[-1], f"{school.name}: {category}")
                listed.append(category)
        say_left_out(entry, [category for category in had if category not in listed], outcome)
    CategoryBan.objects.bulk_create(added)


def _categories_in(
    row: Entry, known: set[str], categories: Index[Category], outcome: ImportResult
) -> Iterator[Category]:
    for name in _names_in(row, known):
        try:
            yield categories(name)
        except cells.BadCellError as error:
            outcome.error(str(error), row.place_of("category"))


def _rows(bans: QuerySet[CategoryBan]) -> Iterator[dict[str, object]]:
    for ban in bans.select_related("school", "category").iterator():
        yield {"code": ban.school.code, "school_name": ban.school.name, "category": ban.category}


BANS = SheetKind(
    table=_TABLE,
    save=_save,
    rows=_rows,
    permissions=permissions_for(CategoryBan),
    repeating=("school_name", "category"),
    refers=True,
    model=CategoryBan,
    is_stamped=True,
)
