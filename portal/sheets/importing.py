"""Imports a sheet: all of it, or none of it."""

from collections.abc import Callable
from contextlib import suppress
from typing import IO

from django.db import transaction
from django.utils.translation import gettext as _

from portal.db.holders import GaveWayError, giving_way
from portal.db.locks import Lock, selling, taking_turns
from portal.db_errors import DATABASE_ERRORS, Kind, classify
from portal.models import User
from portal.sales.takedowns import listing_takedowns
from portal.sheets.advertisers import ADVERTISERS
from portal.sheets.contracts import CONTRACTS
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.loops import LOOPS
from portal.sheets.placements import PLACEMENTS
from portal.sheets.remarks import Remark, Remarks, UnreadableSheetError
from portal.sheets.saving import Progress, save_or_explain
from portal.sheets.school_rows import BREAKS, CONTACTS
from portal.sheets.schools import SCHOOLS
from portal.sheets.table import Entry

MOST_TRIES = 20

# In the order in which they depend on each other.
KINDS = {
    "schools": SCHOOLS,
    "contacts": CONTACTS,
    "breaks": BREAKS,
    "loops": LOOPS,
    "advertisers": ADVERTISERS,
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
    its fingerprint as `previewed`, the real one saves only if it comes to the same.
    """
    read = Remarks()
    entries = _parse(kind, file, read)  # Before the lock, which every editor waits for.
    outcome = ImportResult()
    if entries and (kind.refers or not read.errors):

        def attempt() -> ImportResult:
            with selling():
                with giving_way(Lock.SALES.value), listing_takedowns() as takedowns:
                    saved = save_or_explain(kind, entries, by=by, progress=progress)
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
    outcome.warnings = _in_order(read.warnings + outcome.warnings)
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


def _parse(kind: SheetKind, file: IO[bytes], remarks: Remarks) -> list[Entry]:
    try:
        entries = kind.table.read(file, remarks)
    except UnreadableSheetError as error:
        remarks.errors.append(error.remark)
        return []
    for entry in entries:
        kind.check(entry, remarks)
    return _once_each(entries, remarks, repeating=kind.repeating)


def _once_each(
    entries: list[Entry], remarks: Remarks, *, repeating: tuple[str, ...]
) -> list[Entry]:
    firsts: dict[str, Entry] = {}
    for entry in entries:
        if "code" not in entry.values:
            continue  # Already reported.
        first = firsts.setdefault(entry.values["code"], entry)
        if first is entry:
            continue
        words = {"code": entry.values["code"], "place": first.place}
        shared = first.values.keys() & entry.values.keys() - set(repeating)
        if first.values == entry.values:
            remarks.warn(_("It repeats %(place)s, and counts once.") % words, entry.place)
        elif repeating and all(_agrees(entry, first, field) for field in shared):
            first.further.append(entry)
        else:
            remarks.error(
                _("%(code)s is also in %(place)s, with other values. Keep one of the two.") % words,
                entry.place_of("code"),
            )
    return list(firsts.values())


def _agrees(further: Entry, first: Entry, field: str) -> bool:
    """A record's further rows need not say again what its first one does."""
    return further.values[field] in (first.values[field], "", None)


def _in_order(remarks: list[Remark]) -> list[Remark]:
    return sorted(remarks, key=lambda remark: (remark.place.worksheet, remark.place.row or 0))
