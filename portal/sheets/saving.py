"""Saves a sheet's rows, and when the database refuses them, finds out which are at fault.

The rules are the database's, as they are for the forms. It names only the first breach, so the
rows are halved until each refused one stands alone.
"""

from collections import defaultdict
from collections.abc import Callable

from django.db import DataError, IntegrityError, connection, transaction
from django.utils.translation import gettext as _

from portal.booking import rebooking
from portal.db_errors import Problem, classify
from portal.models import User
from portal.sheets import stamps
from portal.sheets.kind import ImportResult, Part, SheetKind, Sheets, as_shown
from portal.sheets.remarks import Remark
from portal.sheets.table import Entry

CHUNK_ROWS = 2000
MAX_REFUSALS = 100  # Each takes a few tries to find, and every editor waits meanwhile.
_REFUSALS = (IntegrityError, DataError)

Progress = Callable[[int, int], object]


def save_sheets(sheets: Sheets, *, by: User | None, progress: Progress) -> ImportResult:
    """The caller holds the sales lock, and rolls back if there are errors.

    The rules are checked once all are saved, so a contract and its placements may end together.
    """
    try:
        return _save(sheets, by=by, progress=progress)
    except _REFUSALS as error:
        refusal = error
    *earlier, (kind, entries) = sheets
    if earlier and (outcome := save_sheets(earlier, by=by, progress=progress)).errors:
        problem = classify(refusal)
        if any(problem.message in error.cause for error in outcome.errors):
            return outcome
        # Apart from the later sheets, the earlier ones may break a rule that the whole does not.
        return ImportResult(errors=[Remark(problem.message, kind=problem.kind)])
    search = _Search(kind, by=by)
    search.among(entries)
    return search.outcome(refusal)


def _save(
    sheets: Sheets, *, by: User | None, progress: Progress = lambda _saved, _total: None
) -> ImportResult:
    outcome = ImportResult()
    saved, total = 0, sum(len(entries) for _kind, entries in sheets)
    with transaction.atomic():  # A savepoint, which a refusal rolls back to.
        with rebooking() as bookings:
            for kind, entries in sheets:
                own = ImportResult()
                for start in range(0, len(entries), CHUNK_ROWS):
                    chunk = entries[start : start + CHUNK_ROWS]
                    if current := stamps.brought_up_to_date(kind, chunk, own):
                        kind.save(current, own, by=by)
                    progress(saved := saved + len(chunk), total)
                own.parts.append(_part(kind, own))
                outcome.include(own)
                if own.errors:
                    break  # Or later sheets would miss the records that were refused.
        connection.check_constraints()  # The deferred ones, which only COMMIT would run.
    outcome.booked = bookings.added
    return outcome


def _part(kind: SheetKind, saved: ImportResult) -> Part:
    part = Part(
        title=kind.title, created=saved.created, updated=saved.updated, unchanged=saved.unchanged
    )
    if kind.model and saved.new_records and not saved.errors:
        new = kind.model._default_manager.filter(pk__in=[each.pk for each in saved.new_records])
        rows = sorted(kind.rows(new), key=lambda row: str(row["code"]))
        headings = {"code": "", "whose": _("Advertiser")}
        headings |= {each.field: each.heading for each in kind.table.columns if not each.is_made}
        names = [name for name in headings if any(row.get(name) not in (None, "") for row in rows)]
        part.headings = [headings[name] for name in names]
        part.new_rows = [[as_shown(name, row[name]) for name in names] for row in rows]
    return part


class _Search:
    """Keeps the rows that pass, so that each row meets the rules with those above it in place."""

    def __init__(self, kind: SheetKind, *, by: User | None) -> None:
        self._kind, self._by = kind, by
        self._found = ImportResult()
        self._refused: list[Entry] = []

    def among(self, entries: list[Entry]) -> None:
        if len(entries) == 1:
            self._refused += entries
            return
        middle = len(entries) // 2
        for half in (entries[:middle], entries[middle:]):
            if len(self._refused) < MAX_REFUSALS and self._try(half):
                self.among(half)

    def outcome(self, refusal_of_all: Exception) -> ImportResult:
        rows: dict[Problem, list[Entry]] = defaultdict(list)
        for entry in self._refused:
            if error := self._try([entry]):  # Again, since a row below may have made room.
                rows[classify(error)].append(entry)
        self._found.errors += [_remark(problem, entries) for problem, entries in rows.items()]
        if len(self._refused) >= MAX_REFUSALS:
            message = _("Checking stopped after %(count)d refused rows. There may be more below.")
            self._found.errors.append(Remark(message % {"count": MAX_REFUSALS}))
        elif not rows:
            problem = classify(refusal_of_all)
            self._found.errors.append(Remark(problem.message, kind=problem.kind))
        return self._found

    def _try(self, entries: list[Entry]) -> Exception | None:
        try:
            saved = _save([(self._kind, entries)], by=self._by)
        except _REFUSALS as error:
            return error
        self._found.errors += saved.errors
        self._found.warnings += saved.warnings
        return None


def _remark(problem: Problem, entries: list[Entry]) -> Remark:
    first, *others = entries
    cause = problem.message
    if others:
        places = "; ".join(str(entry.place) for entry in others)
        cause = _("%(cause)s The same goes for %(places)s.") % {"cause": cause, "places": places}
    return Remark(cause, first.place_of(problem.field or ""), kind=problem.kind)
