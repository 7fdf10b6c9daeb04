"""The sheets of what a school has several of: contacts and closed periods.

A row names its school, and adds a record or corrects one. No sheet removes any.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.models import ClosedPeriod, Contact, School, User
from portal.models.calendars import check_break_length
from portal.models.contacts import Role
from portal.sheets import cells, columns
from portal.sheets.kind import Change, ImportResult, SheetKind
from portal.sheets.records import Index, as_row, is_same, named_in, permissions_for
from portal.sheets.remarks import Remarks
from portal.sheets.schools import school_code
from portal.sheets.table import Column, Entry, Table

# Picks the one of a school's records that a row is about, given all the school's rows.
Match = Callable[[list[Any], Entry, list[Entry]], Any]

_SCHOOL = (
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
        *_SCHOOL,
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
        *_SCHOOL,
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


def _save(
    model: Any,
    table: Table,
    match: Match,
    entries: list[Entry],
    outcome: ImportResult,
    *,
    by: User | None,
) -> None:
    schools = Index(School.objects.all(), named_in(entries, "code"))
    held = defaultdict(list)
    for record in model.objects.filter(school__code__in=named_in(entries, "code")):
        held[record.school_id].append(record)
    own = [column for column in table.columns if column not in _SCHOOL]
    given: dict[int, Entry] = {}
    added, changed = [], []
    for entry, row in ((each, row) for each in entries if each.is_whole for row in each.rows):
        values = {each.field: row.values[each.field] for each in own if each.field in row.values}
        try:
            school = schools(row.values["code"])
        except cells.BadCellError as error:
            outcome.error(str(error), row.place_of("code"))
            continue
        if any(each.required and each.field not in values for each in own):
            continue  # Already reported.
        _query_slips(row, school, outcome)
        record = match(held[school.pk], row, entry.rows)
        if record is None:
            record = model(school=school, created_by=by, **values)
            held[school.pk].append(record)
            added.append(record)
            outcome.created += 1
            outcome.additions.append(f"{school.name}: {record}")
        elif earlier := given.get(id(record)):
            _say_repeated(row, earlier, outcome)
        elif changes := _correct(record, values, row):
            changed.append(record)
            outcome.updated += 1
            outcome.changes += changes
        else:
            outcome.unchanged += 1
        given.setdefault(id(record), row)
    model.objects.bulk_update(changed, [column.field for column in own])
    model.objects.bulk_create(added)


def _query_slips(row: Entry, school: School, remarks: Remarks) -> None:
    """A school's name may be shortened or out of date, but must not be another school's."""
    if (name := row.values.get("school_name")) and not is_same(name, stored=school.name):
        say = remarks.error if School.objects.filter(name=name).exists() else remarks.warn
        words = {"code": school.code, "school": school.name, "name": name}
        say(_("%(code)s is %(school)s, and not %(name)s.") % words, row.place_of("school_name"))
    try:
        check_break_length(row.values.get("starts_on"), row.values.get("ends_on"))
    except ValidationError as error:
        remarks.warn(error.messages[0], row.place_of("ends_on"))


def _say_repeated(row: Entry, earlier: Entry, remarks: Remarks) -> None:
    words = {"code": row.values["code"], "place": earlier.place}
    if row.values == earlier.values:
        remarks.warn(_("It repeats %(place)s, and counts once.") % words, row.place)
    else:
        other = _("%(code)s is also in %(place)s, with other values. Keep one of the two.")
        remarks.error(other % words, row.place)


def _correct(record: Any, values: dict[str, Any], row: Entry) -> list[Change]:
    changes, code = [], f"{row.values['code']} {record.name}"
    for name, new in values.items():
        if not is_same(new, stored=(old := getattr(record, name))):
            setattr(record, name, new)
            changes.append(
                Change(code=code, column=row.headings[name], old=_cell(old), new=_cell(new))
            )
    return changes


def _cell(value: object) -> object:
    return ("○" if value else "") if isinstance(value, bool) else value


def _rows(table: Table, records: QuerySet[Any]) -> Iterator[dict[str, object]]:
    for record in records.filter(school__isnull=False).select_related("school").iterator():
        row = as_row(record, table, code=record.school.code, school_name=record.school.name)
        yield {name: _cell(value) for name, value in row.items()}


def _kind(model: Any, table: Table, match: Match) -> SheetKind:
    return SheetKind(
        table=table,
        save=partial(_save, model, table, match),
        rows=partial(_rows, table),
        permissions=permissions_for(model),
        repeating=tuple(column.field for column in table.columns if column.field != "code"),
        refers=True,
    )


CONTACTS = _kind(Contact, _CONTACTS, _same_contact)
BREAKS = _kind(ClosedPeriod, _BREAKS, _same_break)
