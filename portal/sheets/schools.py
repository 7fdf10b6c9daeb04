"""The ministry's school code list, or any sheet with its main columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from django.db.models import Count, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from portal.models import Booking, Calendar, School, User
from portal.sales.standing import connect_if_built_in
from portal.schools.prefectures import PREFECTURES
from portal.sheets import cells, columns, lost_zeros
from portal.sheets.kind import Change, ImportResult, SheetKind
from portal.sheets.records import Index, is_same, named_in, permissions_for, warn_of_erasing
from portal.sheets.remarks import Remarks
from portal.sheets.table import Column, Entry, Table

_KIND_NAMES = {
    "A1": ("幼稚園",),
    "A2": ("幼保連携型認定こども園", "こども園", "こども"),
    "B1": ("小学校",),
    "C1": ("中学校",),
    "C2": ("義務教育学校", "義務"),
    "D1": ("高等学校", "高校"),
    "D2": ("中等教育学校", "中等"),
    "E1": ("特別支援学校", "養護", "特支盲", "特支聾"),
    "F1": ("大学",),
    "F2": ("短期大学", "短大"),
    "G1": ("高等専門学校", "高専"),
    "H1": ("専修学校", "専修"),
    "H2": ("各種学校", "各種"),
}


def school_code(text: str) -> str:
    # The check digit is not tested: the ministry lists some 200 codes that fail it.
    if not re.fullmatch(r"[A-Za-z0-9]{13}", text):
        raise cells.refusal(_("“%(value)s” is not a school code of 13 letters and digits."), text)
    return text.upper()


def _kinds() -> cells.Choice[str]:
    with translation.override(None):
        names = {
            code: (code, str(label), *_KIND_NAMES[code]) for code, label in School.Kind.choices
        }
    return cells.Choice(names, example="B1, B1(小学校), 小学校")


def _column(field: str, *headings: str, **options: Any) -> Column:
    # The text itself is what gets stored.
    if options.get("parse") in (None, lost_zeros.postal_code):
        options["max_length"] = getattr(School, field).field.max_length
    return Column(field=field, headings=(*headings, field), **options)


read_prefecture = cells.Choice(
    {
        number: (str(number), name, re.sub("[都府県]$", "", name))
        for number, name in PREFECTURES.items()
    },
    example="25, 25(滋賀), 滋賀県",
)
_CLOSED = cells.Choice(
    {
        False: ("1", "2", "本", "分", "本校", "分校", "main", "branch"),
        True: ("9", "廃", "廃校", "closed"),
    },
    example="1(本), 2(分), 9(廃)",
)
_COLUMNS = (
    _column("code", "学校コード", "School code", "コード", parse=school_code, required=True),
    _column("name", "学校名", "School name", "名称", required=True),
    _column(
        "prefecture",
        "都道府県番号",
        "Prefecture",
        "都道府県",
        "都道府県名",
        "Prefecture number",
        parse=read_prefecture,
        required=True,
    ),
    _column("kind", "学校種", "Kind of school", "学校種別", "School type", parse=_kinds()),
    _column("address", "学校所在地", "Address", "所在地", "住所"),
    _column(
        "postal_code",
        "郵便番号",
        "Postal code",
        "Postcode",
        "Zip code",
        parse=lost_zeros.postal_code,
    ),
    _column("listed_as_closed", "本分校", "Main or branch", parse=_CLOSED, empty=False),
    _column(
        "closed_on",
        "属性情報廃止年月日",
        "Closed on",
        "廃止年月日",
        "廃校日",
        parse=cells.day,
        empty=None,
    ),
    columns.number(School, "rotation_seconds", "販売秒数", "Seconds for sale", "秒数", unit="秒"),
    columns.number(School, "pupils", "生徒数", "Pupils", "在籍者数", "Students", unit="人"),
    columns.day("agreement_starts_on", "設置契約の開始日", "Agreement's first day", "契約開始日"),
    columns.day("agreement_ends_on", "設置契約の終了日", "Agreement's last day", "契約終了日"),
    Column(
        field="calendar",
        headings=("学校カレンダー", "School calendar", "カレンダー", "Calendar"),
        hint=lambda: _("The calendar's name. Leave empty for the standard calendar."),
    ),
    columns.note(School),
    columns.list_price(School),
)
# Never signage_id: no sheet can give a school an id, or cut one off.
_FIELDS = [column.field for column in _COLUMNS]


def _check_postal_code(entry: Entry, remarks: Remarks) -> None:
    prefecture = entry.values.get("prefecture")
    lost_zeros.mend_postal_code(entry, "postal_code", remarks, prefecture=prefecture)


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    known = School.objects.filter(code__in=[entry.values["code"] for entry in entries])
    stored = {row["code"]: row for row in _values(known)}
    names = named_in(entries, "calendar") | {row["calendar"] for row in stored.values()}
    calendars = Index(Calendar.objects.all(), names, by="name")
    live = Booking.objects.live().filter(school__in=known)
    booked = dict(live.values_list("school__code").annotate(Count("pk")))
    writes, given_seconds = [], []
    for listed in entries:
        old = stored.get(listed.values["code"])
        entry = _without_reopening(_without_blanks(listed), old, outcome) if old else listed
        if old:
            if not (changes := _changes(entry, old)):
                outcome.unchanged += 1
                continue
            outcome.updated += 1
            outcome.changes += changes.values()
            warn_of_erasing(entry, changes, outcome)
            _warn_if_closing(entry, old, outcome, bookings=booked.get(old["code"], 0))
        kept = {field: old[field] for field in _FIELDS} if old else {}
        given = {
            field: new
            for field, new in entry.values.items()
            if not (old and is_same(new, stored=old[field]))
        }
        values = kept | given
        if given.get("rotation_seconds"):
            given_seconds.append(values["code"])
        try:
            values["calendar"] = (
                calendars(cells.tidy(name)) if (name := values.get("calendar")) else None
            )
        except cells.BadCellError as error:
            outcome.error(str(error), entry.place_of("calendar"))
        else:
            writes.append(School(**values, created_by_id=by.pk if by else None))
            if not old:
                outcome.add(writes[-1])
    School.objects.bulk_create(
        writes, update_conflicts=True, unique_fields=["code"], update_fields=_FIELDS[1:]
    )
    connect_if_built_in(School.objects.filter(code__in=given_seconds))


def _values(schools: QuerySet[School]) -> Iterator[dict[str, Any]]:
    for row in schools.values(*_FIELDS, "signage_id", "calendar__name").iterator():
        yield row | {"calendar": row["calendar__name"] or ""}


def _changes(entry: Entry, old: dict[str, Any]) -> dict[str, Change]:
    """By field."""
    changed = [field for field, new in entry.values.items() if not is_same(new, stored=old[field])]
    before, after = (_labelled(old), _labelled(old | entry.values)) if changed else ({}, {})
    return {
        field: Change(
            code=old["code"],
            whose=old["name"],
            column=entry.headings[field],
            old=before[field],
            new=after[field],
        )
        for field in changed
    }


def _without_blanks(entry: Entry) -> Entry:
    """A template that was filled in for known schools says nothing of what the ministry lists."""
    listed = ("kind", "address", "postal_code")
    if entry.stamp or any(entry.values.get(name) != "" for name in listed):
        return entry
    return replace(entry, values={k: value for k, value in entry.values.items() if k not in listed})


def _without_reopening(entry: Entry, old: dict[str, Any], remarks: Remarks) -> Entry:
    """Staff hear of a closing before the ministry does, so only Keiji's own export undoes one."""
    if entry.stamp or not _closing(old):
        return entry
    # A closing that has no day may be given one that has passed.
    if _closed_from(old | entry.values) <= (old["closed_on"] or timezone.localdate()):
        return entry
    warning = _("%(name)s stays closed as Keiji has it. To open it again, use the school's page.")
    remarks.warn(warning % {"name": old["name"]}, entry.place)
    closing = {
        name: old[name] for name in ("closed_on", "listed_as_closed") if name in entry.values
    }
    return replace(entry, values=entry.values | closing)


def _closed_from(values: dict[str, Any]) -> date:
    return values["closed_on"] or (date.min if values["listed_as_closed"] else date.max)


def _warn_if_closing(entry: Entry, old: dict[str, Any], remarks: Remarks, *, bookings: int) -> None:
    new = old | entry.values
    if not (old["signage_id"] or bookings) or _closing(new) == _closing(old):
        return
    if _closing(new):
        warning = _(
            "%(name)s is now listed as closed. Bookings that end when it closes: %(count)d."
        )
    else:
        warning = _("%(name)s was closed, and is now listed as open. Its ads go back on air.")
    remarks.warn(warning % {"name": new["name"], "count": bookings}, entry.place)


def _closing(values: dict[str, Any]) -> object:
    return values["closed_on"] or values["listed_as_closed"]


def _labelled(school: dict[str, Any]) -> dict[str, object]:
    """Coded values with their names, as the ministry's list writes them."""
    kind = school["kind"]
    return school | {
        "prefecture": f"{school['prefecture']:02}({PREFECTURES[school['prefecture']]})",
        "kind": kind and f"{kind}({_KIND_NAMES[kind][0]})",
        "listed_as_closed": "9(廃)" if school["listed_as_closed"] else "",
    }


def _rows(schools: QuerySet[School]) -> Iterator[dict[str, object]]:
    return map(_labelled, _values(schools))


SCHOOLS = SheetKind(
    table=Table(
        _COLUMNS, unused=("設置区分", "属性情報設定年月日", "旧学校調査番号", "移行後の学校コード")
    ),
    check=_check_postal_code,
    save=_save,
    rows=_rows,
    permissions=permissions_for(School),
    model=School,
    is_stamped=True,
)
