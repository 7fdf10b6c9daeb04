"""Imports a sheet: all of it, or none of it."""

from collections.abc import Callable
from typing import IO

from django.db import connection, transaction
from django.utils.translation import gettext as _

from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import User
from portal.sales_lock import selling
from portal.sheets.kind import Outcome, SheetKind
from portal.sheets.remarks import Remark, Remarks, UnreadableSheetError
from portal.sheets.schools import SCHOOLS
from portal.sheets.table import Entry

KINDS = {"schools": SCHOOLS}
CHUNK_ROWS = 2000

Progress = Callable[[int, int], object]


def import_sheet(
    kind: SheetKind,
    file: IO[bytes],
    *,
    by: User | None = None,
    dry_run: bool = False,
    progress: Progress = lambda _saved, _total: None,
) -> Outcome:
    """An outcome with errors means that nothing was written, and its counts are zero.

    A dry run writes and then rolls back, so it meets every rule that the real one would.
    """
    outcome = Outcome()
    entries = _parse(kind, file, outcome)  # Before the lock, which every editor waits for.
    if not outcome.errors:
        try:
            _save(kind, entries, outcome, by=by, dry_run=dry_run, progress=progress)
        except DATABASE_ERRORS as error:
            problem = classify(error)
            outcome.errors.append(Remark(problem.message, kind=problem.kind))
    if outcome.errors:
        return Outcome(errors=_in_order(outcome.errors), warnings=_in_order(outcome.warnings))
    outcome.warnings = _in_order(outcome.warnings)
    return outcome


def _parse(kind: SheetKind, file: IO[bytes], remarks: Remarks) -> list[Entry]:
    try:
        entries = kind.table.read(file, remarks)
    except UnreadableSheetError as error:
        remarks.errors.append(error.remark)
        return []
    for entry in entries:
        kind.check(entry, remarks)
    return _once_each(entries, remarks)


def _once_each(entries: list[Entry], remarks: Remarks) -> list[Entry]:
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
        else:
            remarks.error(
                _("%(code)s is also in %(place)s, with other values. Keep one of the two.") % words,
                entry.place_of("code"),
            )
    return list(firsts.values())


def _save(
    kind: SheetKind,
    entries: list[Entry],
    outcome: Outcome,
    *,
    by: User | None,
    dry_run: bool,
    progress: Progress,
) -> None:
    with selling():
        for start in range(0, len(entries), CHUNK_ROWS):
            chunk = entries[start : start + CHUNK_ROWS]
            kind.save(chunk, outcome, by=by)
            progress(start + len(chunk), len(entries))
        if dry_run or outcome.errors:
            connection.check_constraints()  # The deferred ones, which only COMMIT would run.
            transaction.set_rollback(True)


def _in_order(remarks: list[Remark]) -> list[Remark]:
    return sorted(remarks, key=lambda remark: (remark.place.worksheet, remark.place.row or 0))
