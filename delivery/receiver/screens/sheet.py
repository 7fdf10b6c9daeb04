"""Screens as a sheet. Its export gives their addresses to whoever installs them."""

from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db.models import F
from django.utils.translation import gettext as _

from delivery.receiver.models import Screen, Site
from portal.sheets import columns
from portal.sheets.kind import ImportResult
from portal.sheets.records import is_same, named_in
from portal.sheets.remarks import Place
from portal.sheets.school_rows import SCHOOL_COLUMNS, SchoolRows
from portal.sheets.table import Column, Entry, Table

_ADDRESS = Column(
    field="address",
    headings=("モニターのアドレス", "Screen address"),
    is_made=True,
    hint=lambda: _("Leave it out for a new screen. Keiji makes it, and the export shows it."),
)
# An export adds them for its reader.
STATE_COLUMNS = (
    Column(field="state", headings=("状態", "Status")),
    Column(field="last_seen_at", headings=("最終通信", "Last heard from")),
)
_TABLE = Table(
    (
        *SCHOOL_COLUMNS,
        columns.text(
            Screen,
            "name",
            "モニター名",
            "Screen name",
            "設置場所",
            "名称",
            "名前",
            "Name",
            required=True,
        ),
        _ADDRESS,
    ),
    unused=[heading for column in STATE_COLUMNS for heading in column.headings],
)


def _same_screen(screens: list[Screen], row: Entry, rows: list[Entry]) -> Screen | None:
    """By address, so that it can be renamed; failing that by name.

    A revoked screen's exported row stays that screen's. A new row of its name replaces it.
    """

    def row_of(screen: Screen) -> Entry | None:
        """The first, since a row that was copied to add a screen still has the address."""
        return next((each for each in rows if screen.token in each.values.get("address", "")), None)

    by_address = (each for each in screens if row_of(each) is row)
    by_name = (
        each
        for each in screens
        if is_same(row.values["name"], stored=each.name)
        and not row_of(each)
        and (row.stamp or not each.revoked_at)
    )
    return next(by_address, None) or next(by_name, None)


SCREEN_ROWS = SchoolRows(
    records=Screen.objects.order_by(F("revoked_at").desc(nulls_first=True)),
    schools=Site.objects.all(),
    table=_TABLE,
    match=_same_screen,
)


def _save(entries: list[Entry], outcome: ImportResult, *, by: Any) -> None:
    if settings.SIGNAGE_URL:
        elsewhere = _("Ads go to another signage system, so screens are added there.")
        outcome.error(elsewhere, Place(worksheet=entries[0].place.worksheet))
        return
    codes = named_in(entries, "code")
    unknown = codes - set(Site.objects.filter(code__in=codes).values_list("code", flat=True))
    for entry in (each for each in entries if each.values["code"] in unknown):
        cause = _("No connected school has this code. Correct it, or connect the school first.")
        outcome.error(cause, entry.place_of("code"))
    SCREEN_ROWS.save(
        [each for each in entries if each.values["code"] not in unknown], outcome, by=by
    )


SCREENS = replace(SCREEN_ROWS.kind, save=_save)
