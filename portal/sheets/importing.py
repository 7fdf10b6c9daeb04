"""Imports a sheet, or a workbook with a tab for each kind: all of it, or none of it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

from django.db import transaction
from django.utils.translation import gettext as _

from portal.console.display import name_some
from portal.db.holders import GaveWayError, giving_way
from portal.db.locks import Lock, selling, taking_turns
from portal.db_errors import DATABASE_ERRORS, Kind, classify
from portal.models import User
from portal.sales.takedowns import listing_takedowns
from portal.sheets import stamps, tabs
from portal.sheets.advertisers import ADVERTISERS
from portal.sheets.bans import BANS
from portal.sheets.contracts import CONTRACTS
from portal.sheets.kind import ImportResult, SheetKind, Sheets
from portal.sheets.loops import LOOPS
from portal.sheets.placements import PLACEMENTS
from portal.sheets.reader import read_worksheets
from portal.sheets.remarks import Place, Remark, Remarks, UnreadableSheetError
from portal.sheets.saving import Progress, save_sheets
from portal.sheets.school_rows import BREAKS, CONTACTS
from portal.sheets.schools import SCHOOLS
from portal.sheets.table import Entry, no_rows

MOST_TRIES = 20

# In the order in which they depend on each other.
KINDS = {
    "schools": SCHOOLS,
    "contacts": CONTACTS,
    "breaks": BREAKS,
    "loops": LOOPS,
    "advertisers": ADVERTISERS,
    "bans": BANS,
    "contracts": CONTRACTS,
    "placements": PLACEMENTS,
}


def import_sheet(
    kind: SheetKind,
    file: IO[bytes],
    *,
    by: User | None = None,
    dry_run: bool = False,
    previewed: str | None = None,
    progress: Progress = lambda _saved, _total: None,
) -> ImportResult:
    """An outcome with errors means that nothing was written, and its counts are zero.

    A dry run writes and then rolls back, so it meets every rule that the real one would. Given
    its fingerprint as `previewed`, the real one saves only if it comes to the same. A workbook's
    tabs that are plainly of other kinds are imported as those.
    """
    read = Remarks()
    try:
        sheets = _parse(kind, file, read, by=by)  # Before the lock, which every editor waits for.
    except UnreadableSheetError as error:
        return ImportResult(errors=[error.remark], warnings=read.warnings)
    outcome = ImportResult()
    if sheets:

        def attempt() -> ImportResult:
            with selling():
                with giving_way(Lock.SALES.value), listing_takedowns() as takedowns:
                    saved = save_sheets(stamps.unless_moving_in(sheets), by=by, progress=progress)
                saved.takedowns = takedowns
                saved.differs_from_preview = previewed not in (None, saved.fingerprint)
                if dry_run or read.errors or saved.errors or saved.differs_from_preview:
                    transaction.set_rollback(True)
            return saved

        try:
            outcome = _between_edits(attempt)
        except DATABASE_ERRORS as error:
            problem = classify(error)
            outcome.errors.append(Remark(problem.message, kind=problem.kind))
    outcome.warnings = _in_order(_gathered(read.warnings + outcome.warnings))
    if errors := read.errors + outcome.errors:
        return ImportResult(errors=_in_order(errors), warnings=outcome.warnings)
    return outcome


def _between_edits(attempt: Callable[[], ImportResult]) -> ImportResult:
    """Any edit may be a takedown, so an import rolls back for each, and starts again after it."""
    with taking_turns(Lock.IMPORT):  # Or two would give way to each other for ever.
        for _try in range(MOST_TRIES):
            with suppress(GaveWayError):
                return attempt()
    busy = _(
        "The import gave way to other people's changes %(count)d times, and then stopped. "
        "Try again when the office is quieter, or divide the file."
    )
    return ImportResult(errors=[Remark(busy % {"count": MOST_TRIES}, kind=Kind.UNAVAILABLE)])


def _parse(kind: SheetKind, file: IO[bytes], remarks: Remarks, *, by: User | None) -> Sheets:
    """The sheets to try. After one with errors, the others would only miss its records."""
    worksheets = read_worksheets(file, count_headings=kind.table.count_headings)
    sheets = []
    kinds = list(KINDS.values()) if kind in KINDS.values() else [kind]
    for each, own in tabs.by_kind(worksheets, kinds, remarks, chosen=kind):
        was_sound = not remarks.errors
        entries = each.table.entries_in(own, remarks)
        if entries and each is not kind and by and not by.has_perms(each.permissions):
            refusal = _(
                "You may not import %(records)s. Remove this worksheet, or ask someone who may."
            )
            remarks.error(refusal % {"records": each.title}, Place(worksheet=own[0].name))
            continue
        for entry in entries:
            each.check(entry, remarks)
        entries = _once_each(each, entries, remarks)
        if entries and was_sound and (each.refers or not remarks.errors):
            sheets.append((each, entries))
    if not sheets and not remarks.errors:
        raise no_rows()
    return sheets


def _once_each(kind: SheetKind, entries: list[Entry], remarks: Remarks) -> list[Entry]:
    firsts: dict[str, Entry] = {}
    for entry in entries:
        if "code" not in entry.values:
            continue  # Already reported.
        first = firsts.setdefault(entry.values["code"], entry)
        if first is entry:
            continue
        words = {"code": entry.values["code"], "place": first.place}
        if first.values == entry.values:
            remarks.warn(_("It repeats %(place)s, and counts once.") % words, entry.place)
        elif kind.repeating:
            _check_agreement(entry, first, remarks, apart=kind.repeating)
            first.further.append(entry)
            if not kind.has_record_in_each_row:
                first.stamp = first.stamp or entry.stamp  # A new row may stand above the exported.
        else:
            remarks.error(
                _("%(code)s is also in %(place)s, with other values. Keep one of the two.") % words,
                entry.place_of("code"),
            )
    return list(firsts.values())


def _check_agreement(
    further: Entry, first: Entry, remarks: Remarks, *, apart: Iterable[str]
) -> None:
    """A record's further rows need not say again what its first one does, but may not differ."""
    for name, value in further.values.items():
        if name in apart or value == first.values.get(name, value):
            continue
        if value in ("", None):
            empty = _(
                "This is empty, so the value in the record's first row counts. To clear it, "
                "empty it in all of the record's rows."
            )
            remarks.warn(empty, further.place_of(name))
        elif all(row.values.get(name) != value for row in first.further):  # Once is enough.
            differs = _("This differs from %(place)s. Make all the rows of %(code)s agree here.")
            words = {"code": first.values["code"], "place": first.place}
            remarks.error(differs % words, further.place_of(name))


def _gathered(warnings: list[Remark]) -> list[Remark]:
    """One line for what is said of many rows, or it would bury what is said of one."""
    alike = defaultdict(list)
    for warning in _in_order(warnings):
        alike[warning.cause, warning.place.worksheet, warning.place.column].append(warning)
    gathered = []
    for first, *others in alike.values():
        rows = name_some([each.place.row for each in others])
        also = _("%(cause)s Also in row %(rows)s.") % {"cause": first.cause, "rows": rows}
        gathered.append(Remark(also, first.place) if others else first)
    return gathered


def _in_order(remarks: list[Remark]) -> list[Remark]:
    return sorted(remarks, key=lambda remark: (remark.place.worksheet, remark.place.row or 0))
