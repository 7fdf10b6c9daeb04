"""The sheets of what a school has several of, such as contacts and closed periods.

A row names its school, and adds a record or corrects one. No sheet removes any.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.console.display import name_some
from portal.models import ClosedPeriod, Contact, School, User
from portal.models.calendars import check_break_length
from portal.models.contacts import Role
from portal.sheets import cells, columns, lost_zeros, stamps
from portal.sheets.kind import Change, ImportResult, SheetKind
from portal.sheets.records import Index, as_row, is_same, named_in, permissions_for, warn_of_erasing
from portal.sheets.remarks import Remarks
from portal.sheets.schools import school_code
from portal.sheets.table import Column, Entry, Table

# Picks the one of a school's records that a row is about, given all the school's rows.
Match = Callable[[list[Any], Entry, list[Entry]], Any]

SCHOOL_COLUMNS = (
    Column(
        field="code",
        headings=("学校コード", "School code", "コード", "Code"),
        parse=school_code,
        required=True,
    ),
    Column(
        field="school_name",
        headings=("学校名", "School name"),
        hint=lambda: _("The code says which school it is. A name that differs is pointed out."),
    ),
)
_TICKED = cells.Choice(
    {
        True: ("○", "〇", "◯", "●", "✓", "1", "はい", "yes", "true"),
        False: ("×", "✕", "x", "0", "いいえ", "no", "false"),
    },
    example="○, ×",
)


def _role(role: Role, *headings: str) -> Column:
    return Column(
        field=role.value,
        headings=headings,
        parse=_TICKED,
        empty=False,
        hint=lambda: _("Write ○ for yes, and leave empty for no."),
    )


_CONTACTS = Table(
    (
        *SCHOOL_COLUMNS,
        columns.text(
            Contact,
            "name",
            "氏名・役職",
            "Name or post",
            "担当者",
            "担当者名",
            "氏名",
            "Name",
            required=True,
        ),
        columns.text(Contact, "email", "メールアドレス", "Mail address", "メール", "Email"),
        columns.text(Contact, "phone", "電話番号", "Phone", "電話", "TEL"),
        _role(Role.CONSENT, "広告の確認", "Answers about ads"),
        _role(Role.REPORTS, "レポートの受取", "Gets reports", "レポート"),
        _role(Role.SCREENS, "モニターの管理", "Looks after the screens", "モニター"),
    )
)
_BREAKS = Table(
    (
        *SCHOOL_COLUMNS,
        columns.text(ClosedPeriod, "name", "名称", "Name", "休業名", "Break"),
        columns.day("starts_on", "開始日", "First day", "休業開始日", "Start", required=True),
        columns.day("ends_on", "終了日", "Last day", "休業終了日", "End", required=True),
    )
)


def _same_contact(contacts: list[Contact], row: Entry, rows: list[Entry]) -> Contact | None:
    """By address, so that a name can be corrected; failing that by name, so that an address can."""
    address = row.values.get("email", "").lower()
    listed = {each.values.get("email", "").lower() for each in rows} - {""}
    by_address = (each for each in contacts if address and each.email.lower() == address)
    by_name = (
        each
        for each in contacts
        if is_same(row.values["name"], stored=each.name) and each.email.lower() not in listed
    )
    return next(by_address, None) or next(by_name, None)


def _same_break(periods: list[ClosedPeriod], row: Entry, _rows: list[Entry]) -> ClosedPeriod | None:
    """One of the same name that shares a day with it, so that next summer's is another."""
    named = [each for each in periods if is_same(row.values.get("name", ""), stored=each.name)]
    days = (row.values["starts_on"], row.values["ends_on"])
    exact = (each for each in named if (each.starts_on, each.ends_on) == days)
    near = (each for each in named if each.starts_on <= days[1] and each.ends_on >= days[0])
    return next(exact, None) or next(near, None)


def _check_break(row: Entry, remarks: Remarks) -> None:
    try:
        check_break_length(row.values.get("starts_on"), row.values.get("ends_on"))
    except ValidationError as error:
        remarks.warn(error.messages[0], row.place_of("ends_on"))


def school_of(row: Entry, schools: Index[Any], remarks: Remarks) -> Any:
    """Its name may be shortened or out of date, but must not be another school's."""
    try:
        school = schools(row.values["code"])
    except cells.BadCellError as error:
        remarks.error(str(error), row.place_of("code"))
        return None
    if (name := row.values.get("school_name")) and not is_same(name, stored=school.name):
        say = remarks.error if School.objects.filter(name=name).exists() else remarks.warn
        words = {"code": school.code, "school": school.name, "name": name}
        say(_("%(code)s is %(school)s, and not %(name)s.") % words, row.place_of("school_name"))
    return school


def say_left_out(entry: Entry, left_out: list[Any], remarks: Remarks) -> None:
    """Someone who deletes a row of an export means the record to go."""
    if left_out and any(row.stamp for row in entry.rows):
        warning = _(
            "This school also has %(records)s, which the file does not list. An import removes "
            "none of them: do that on their own pages."
        )
        remarks.warn(warning % {"records": name_some(left_out)}, entry.place)


@dataclass(frozen=True, kw_only=True)
class SchoolRows:
    """Saves and exports one such kind of record."""

    records: QuerySet[Any]  # Each has a `school` and a `name`.
    schools: QuerySet[Any]
    table: Table
    match: Match
    check: Callable[[Entry, Remarks], None] = lambda _row, _remarks: None

    @cached_property
    def kind(self) -> SheetKind:
        return SheetKind(
            table=self.table,
            check=self.check,
            save=self.save,
            rows=self.rows,
            permissions=permissions_for(self.records.model),
            repeating=tuple(each.field for each in self.table.columns if each.field != "code"),
            refers=True,
            model=self.records.model,
            is_stamped=True,
        )

    def save(self, entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
        codes = named_in(entries, "code")
        schools, held = Index(self.schools, codes), defaultdict(list)
        for record in self.records.filter(school__code__in=codes).select_related("school"):
            held[record.school.code].append(record)
        written = []
        for entry in (each for each in entries if each.is_whole):
            # Every row's name is checked, and all of them have the same code.
            school, *_same = [school_of(row, schools, outcome) for row in entry.rows]
            if school:
                written += self._save_school(entry, school, held[school.code], outcome)
        added = [record for record in written if record._state.adding]
        changed = [record for record in written if not record._state.adding]
        for record in added:
            if hasattr(record, "created_by_id"):
                record.created_by = by
        self.records.model.objects.bulk_update(changed, self._own_fields)
        self.records.model.objects.bulk_create(added)

    def rows(self, records: QuerySet[Any]) -> Iterator[dict[str, object]]:
        of_schools = records.filter(school__isnull=False).select_related("school")
        return map(self.row, of_schools.iterator())

    def _save_school(
        self, entry: Entry, school: Any, held: list[Any], outcome: ImportResult
    ) -> list[Any]:
        """Returns the records to write."""
        given: dict[int, Entry] = {}
        written = []
        for listed in entry.rows:
            record = self.match(held, listed, entry.rows)
            if earlier := given.get(id(record)):
                _say_repeated(listed, earlier, outcome)
                continue
            stored = record and [self.row(record)]
            row = stamps.merged(self.kind, replace(listed, further=[]), stored, outcome)
            if row is None:
                continue
            values = {name: row.values[name] for name in self._own_fields if name in row.values}
            if record is None:
                held.append(record := self.records.model(school=school, **values))
                written.append(record)
                outcome.add(record, f"{school.name}: {record}")
            elif changes := _correct(record, values, row):
                warn_of_erasing(row, changes, outcome)
                written.append(record)
                outcome.updated += 1
                outcome.changes += changes.values()
            else:
                outcome.unchanged += 1
            given[id(record)] = listed
        say_left_out(entry, [each for each in held if id(each) not in given], outcome)
        return written

    def row(self, record: Any) -> dict[str, object]:
        row = as_row(record, self.table, code=record.school.code, school_name=record.school.name)
        return {name: _cell(value) for name, value in row.items()}

    @cached_property
    def _own_fields(self) -> list[str]:
        stored = {each.name for each in self.records.model._meta.fields}
        return [column.field for column in self.table.columns if column.field in stored]


def _say_repeated(row: Entry, earlier: Entry, remarks: Remarks) -> None:
    words = {"code": row.values["code"], "place": earlier.place}
    if row.values == earlier.values:
        remarks.warn(_("It repeats %(place)s, and counts once.") % words, row.place)
    else:
        other = _("%(code)s is also in %(place)s, with other values. Keep one of the two.")
        remarks.error(other % words, row.place)


def _correct(record: Any, values: dict[str, Any], row: Entry) -> dict[str, Change]:
    changes, code = {}, f"{row.values['code']} {record.name}"
    for name, new in values.items():
        if not is_same(new, stored=(old := getattr(record, name))):
            setattr(record, name, new)
            changes[name] = Change(
                code=code, column=row.headings[name], old=_cell(old), new=_cell(new)
            )
    return changes


def _cell(value: object) -> object:
    return ("○" if value else "") if isinstance(value, bool) else value


CONTACTS = SchoolRows(
    records=Contact.objects.all(),
    schools=School.objects.all(),
    table=_CONTACTS,
    match=_same_contact,
    check=lost_zeros.mend_phone,
).kind
BREAKS = SchoolRows(
    records=ClosedPeriod.objects.all(),
    schools=School.objects.all(),
    table=_BREAKS,
    match=_same_break,
    check=_check_break,
).kind
