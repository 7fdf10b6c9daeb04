"""Schools as the kimiterrace platform tells of them, and the sheet that brings them over from it.

Its portal has stored each school's id, so a school must be made here under that very id.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.receiver.deliveries import lock_registration
from delivery.receiver.models import Screen, Site, SiteDetails
from delivery.receiver.models.screens import OFFLINE_AFTER
from portal.schools.prefectures import PREFECTURES
from portal.sheets import cells, columns
from portal.sheets.kind import Change, ImportResult, SheetKind
from portal.sheets.records import is_same, permissions_for
from portal.sheets.schools import read_prefecture, school_code
from portal.sheets.table import Column, Entry, Table

DOWN_AFTER = timedelta(hours=3)
# Keiji knows no grades, departments or classes. The platform's default mode says least.
HIERARCHY_MODE = "class"
_MINISTRY_CODE = re.compile(r"[A-H][12]([0-9]{2})[0-9]{9}")


def fresh() -> dict[str, object]:
    return {"generated_at": timezone.now(), "source": "live"}


def school_list() -> dict[str, object]:
    sites = Site.objects.select_related("details").order_by("code")
    schools = [
        {"id": site.pk, "code": site.code, "name": site.name}
        | {"prefecture": prefecture_of(site), "hierarchy_mode": HIERARCHY_MODE}
        for site in sites
    ]
    return {"schools": schools, **fresh()}


def hierarchy(site: Site) -> dict[str, object]:
    now = timezone.now()
    screens = site.screens.filter(revoked_at=None).order_by("name", "pk")
    return {
        "school_id": site.pk,
        "school_name": site.name,
        "prefecture": prefecture_of(site),
        "code": _own_code(site),
        "hierarchy_mode": HIERARCHY_MODE,
        "monitors": [_monitor(screen, now=now) for screen in screens],
        **fresh(),
    }


def _monitor(screen: Screen, *, now: datetime) -> dict[str, object]:
    status = "never"
    if screen.last_seen_at:
        silence = now - screen.last_seen_at
        status = (
            "online" if silence < OFFLINE_AFTER else "quiet" if silence < DOWN_AFTER else "down"
        )
    return {
        "id": screen.pk,
        "label": screen.name,
        **dict.fromkeys(["grade_name", "department_name", "class_name"]),
        "status": status,
        "last_seen_at": screen.last_seen_at,
        "monitoring_enabled": True,
        "alert_state": "down" if status == "down" else "ok",
    }


def prefecture_of(site: Site) -> str | None:
    """As it was imported, or else as the ministry's code has it."""
    if hasattr(site, "details"):
        return PREFECTURES[site.details.prefecture]
    found = _MINISTRY_CODE.fullmatch(site.code)
    return PREFECTURES.get(int(found[1])) if found else None


def _provisional_code(site_id: UUID) -> str:
    """Every school needs a code here. The sheet of screens takes this, and no real one has Z."""
    return f"Z{uuid5(site_id, 'code').hex[:12].upper()}"


def _own_code(site: Site) -> str | None:
    return None if site.code == _provisional_code(site.pk) else site.code


def _read_id(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise cells.refusal(_("“%(value)s” is not an id. Copy it whole."), text) from None


# A sheet's rows are matched on the field `code`, which here is the id.
_TABLE = Table(
    (
        Column(
            field="code",
            headings=("学校ID", "School id", "id", "v2SchoolId"),
            parse=_read_id,
            required=True,
            hint=lambda: _("The id that the portal has for this school, from the old platform."),
        ),
        columns.text(Site, "name", "学校名", "School name", "name", required=True),
        Column(
            field="prefecture",
            headings=("都道府県", "Prefecture", "都道府県名", "都道府県番号"),
            parse=read_prefecture,
            required=True,
        ),
        Column(
            field="school_code",
            headings=("学校コード", "School code", "code"),
            parse=school_code,
            hint=lambda: _(
                "The ministry's code. If it is empty, Keiji makes one that starts with Z."
            ),
        ),
    ),
    unused=["hierarchy_mode"],
)


def _row(site: Site) -> dict[str, object]:
    values = (str(site.pk), site.name, prefecture_of(site) or "", site.code)
    return dict(zip((column.field for column in _TABLE.columns), values, strict=True))


def _rows(sites: QuerySet[Site]) -> Iterator[dict[str, object]]:
    return map(_row, sites.select_related("details"))


def _save(entries: list[Entry], outcome: ImportResult, *, by: Any) -> None:
    lock_registration()
    held = {site.pk: site for site in Site.objects.select_related("details")}
    holders = {site.code: site for site in held.values()}
    sites = []
    for entry in (each for each in entries if each.is_whole):
        site = _site_of(entry, held)
        if (holder := holders.setdefault(site.code, site)).pk != site.pk:
            taken = _(
                "%(school)s has this code under another id, %(id)s. If that id is wrong, first "
                "import it with an empty code."
            )
            words = {"school": holder.name, "id": holder.pk}
            outcome.error(taken % words, entry.place_of("school_code"))
        else:
            _count(site, held.get(site.pk), outcome)
            sites.append(site)
    Site.objects.bulk_create(
        sites, update_conflicts=True, unique_fields=["id"], update_fields=["code", "name"]
    )
    SiteDetails.objects.bulk_create(
        [site.details for site in sites],
        update_conflicts=True,
        unique_fields=["site"],
        update_fields=["prefecture"],
    )


def _site_of(entry: Entry, held: dict[UUID, Site]) -> Site:
    pk = UUID(entry.values["code"])
    # A sheet without the column leaves a school's code alone.
    code = entry.values.get("school_code", held[pk].code if pk in held else "")
    site = Site(id=pk, code=code or _provisional_code(pk), name=entry.values["name"])
    site.details = SiteDetails(prefecture=entry.values["prefecture"])
    return site


def _count(site: Site, stored: Site | None, outcome: ImportResult) -> None:
    if stored is None:
        outcome.add(site)
        return
    before = _row(stored)
    changes = [
        Change(code=stored.code, column=_TABLE.heading_of(name), old=before[name], new=new)
        for name, new in _row(site).items()
        if not is_same(new, stored=before[name])
    ]
    outcome.changes += changes
    outcome.updated += bool(changes)
    outcome.unchanged += not changes


# Not in `KINDS`: a workbook of a back office's schools must never be taken for this.
SITES = SheetKind(
    table=_TABLE, save=_save, rows=_rows, permissions=permissions_for(Site), model=Site
)
