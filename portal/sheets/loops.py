"""Loops, with a row for each school or several schools in a cell."""

from collections.abc import Iterator

from django.db.models import Prefetch, QuerySet
from django.utils.translation import gettext as _

from portal.models import Loop, LoopSchool, School, User
from portal.schools.loops import doubt_about_joining
from portal.sheets import cells, columns
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.records import Batch, Draft, Index, as_row, permissions_for
from portal.sheets.table import Entry, Table

_TABLE = Table(
    (
        columns.code(Loop, "ループコード", "Loop code"),
        columns.text(Loop, "name", "ループ名", "Loop name", "名称", "Name", required=True),
        columns.school_codes(
            "学校コード",
            "School code",
            "学校",
            "Schools",
            "School codes",
            hint=lambda: _(
                "One row for each school, or several codes in a cell. "
                "A school that is not listed leaves the loop."
            ),
        ),
        columns.note(Loop),
        columns.list_price(Loop),
    ),
    unused=("学校名", "School name"),
)


def _with_members(loops: QuerySet[Loop]) -> QuerySet[Loop]:
    members = LoopSchool.objects.select_related("school").order_by("school__code")
    return loops.prefetch_related(Prefetch("members", members))


def _listed_schools(batch: Batch[Loop], draft: Draft[Loop], index: Index[School]) -> list[School]:
    schools = []
    for row in draft.entry.rows:
        for code in row.values.get("schools", ()):
            try:
                schools.append(index(code))
            except cells.BadCellError as error:
                batch.refuse(draft, error, "schools", row)
    return list(dict.fromkeys(schools))


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    batch = Batch(_with_members(Loop.objects.all()), entries, outcome, by=by)
    batch.fill(_TABLE, apart=["schools"])
    rows = (row for entry in entries for row in entry.rows)
    index = Index(
        School.objects.all(), (code for row in rows for code in row.values.get("schools", ()))
    )
    listed = {draft.record: _listed_schools(batch, draft, index) for draft in batch.drafts}
    joining: list[LoopSchool] = []
    leaving: list[int] = []
    for draft in batch.write():
        if "schools" not in draft.entry.values:
            continue
        members = {} if draft.is_new else {m.school: m.pk for m in draft.record.members.all()}
        if doubt := doubt_about_joining(set(listed[draft.record]) - members.keys()):
            outcome.warn(doubt, draft.entry.place_of("schools"))
        for school in listed[draft.record]:
            if members.pop(school, None) is None:
                joining.append(
                    LoopSchool(loop=draft.record, school=school, created_by_id=batch.author_id)
                )
                draft.note_change("schools", old=None, new=school)
        for school, membership in members.items():
            leaving.append(membership)
            draft.note_change("schools", old=school, new=None)
    LoopSchool.objects.filter(pk__in=leaving).delete()
    LoopSchool.objects.bulk_create(joining)
    batch.count()


def _rows(loops: QuerySet[Loop]) -> Iterator[dict[str, object]]:
    for loop in _with_members(loops).iterator(chunk_size=2000):
        for code in [member.school.code for member in loop.members.all()] or [""]:
            yield as_row(loop, _TABLE, schools=code)


LOOPS = SheetKind(
    table=_TABLE,
    save=_save,
    rows=_rows,
    permissions=permissions_for(Loop),
    repeating=("schools",),
    refers=True,
    model=Loop,
    is_stamped=True,
)
