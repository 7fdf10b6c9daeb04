"""Works out which kind of record each tab of a workbook lists."""

from django.utils import translation
from django.utils.translation import gettext as _

from portal.sheets import cells
from portal.sheets.kind import SheetKind
from portal.sheets.reader import Worksheet
from portal.sheets.remarks import Place, Remarks, UnreadableSheetError
from portal.sheets.schools import SCHOOLS

# Fewer make a lookup table or a page of notes. More make a sheet that lacks a column, an error.
_TELLING_HEADINGS = 3


def by_kind(
    worksheets: list[Worksheet], kinds: list[SheetKind], remarks: Remarks, *, chosen: SheetKind
) -> list[tuple[SheetKind, list[Worksheet]]]:
    """In the order of `kinds`. A lone worksheet is of the kind that was chosen."""
    found = [(_kind_of(each, kinds, chosen=chosen), each) for each in worksheets if worksheets[1:]]
    if not any(kind for kind, _worksheet in found):
        return [(chosen, worksheets)]
    for kind, worksheet in found:
        if kind is None:
            skipped = _("It lacks the headings of anything that Keiji imports, so it was skipped.")
            remarks.warn(skipped, Place(worksheet=worksheet.name))
    groups = ((kind, [sheet for its, sheet in found if its is kind]) for kind in kinds)
    return [(kind, own) for kind, own in groups if own]


def _kind_of(
    worksheet: Worksheet, kinds: list[SheetKind], *, chosen: SheetKind
) -> SheetKind | None:
    """By the tab's name if its headings bear that out, and otherwise by the most that they meet.

    A list of contracts may hold every column of its advertisers, but only it has a first day.
    """
    ranks = {}
    for at, kind in enumerate(kinds):
        fit = kind.table.fit(worksheet)
        # Many a tab has 学校 in its name, and a school's code and name among its headings.
        is_borne_out = not fit.missing or (fit.required > 1 and kind is not SCHOOLS)
        is_named = is_borne_out and _is_named_for(kind, worksheet)
        is_telling = fit.headings >= _TELLING_HEADINGS or (kind is chosen and fit.required > 1)
        if is_named or is_telling or not fit.missing:
            ranks[at] = (is_named, 0 if fit.missing else fit.required, fit.headings, kind is chosen)
    best = [kinds[at] for at, rank in ranks.items() if rank == max(ranks.values())]
    if best[1:]:
        cause = _("Its headings do not say what it lists. Name the tab one of: %(names)s.")
        words = {"names": " / ".join(kind.title for kind in best)}
        raise UnreadableSheetError(cause % words, Place(worksheet=worksheet.name))
    return best[0] if best else None


def _is_named_for(kind: SheetKind, worksheet: Worksheet) -> bool:
    for language in ("ja", "en"):
        with translation.override(language):
            if kind.title and cells.key(kind.title) in cells.key(worksheet.name):
                return True
    return False
