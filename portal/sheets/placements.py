"""Placements. Their bookings follow in the same commit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from portal.models import Contract, Creative, Loop, Placement, School, User
from portal.sales.cuts import cut_warning
from portal.sales.placements import choose_schools
from portal.sheets import cells, columns
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.records import Batch, Draft, Index, as_row, is_same, named_in, permissions_for
from portal.sheets.remarks import Remarks
from portal.sheets.table import Column, Entry, Table

_RELATED = ("contract__advertiser", "primary_school", "loop", "creative")
_NUMBERED = re.compile(r"(.*?) ?\(#([0-9]{1,18})\)")
_TABLE = Table(
    (
        columns.code(Placement, "掲載コード", "Placement code", "掲載番号", "枠コード"),
        columns.reference(
            "contract", "契約コード", "Contract code", "契約番号", "契約", "Contract", required=True
        ),
        Column(
            field="primary_school",
            headings=(
                "主掲載校コード",
                "Primary school code",
                "Primary school",
                "学校コード",
                "School code",
            ),
            parse=str.upper,
            empty=None,
        ),
        columns.reference("loop", "ループコード", "Loop code", "ループ", "Loop"),
        Column(
            field="creative",
            headings=("広告素材", "Creative", "素材", "クリエイティブ"),
            empty=None,
            hint=lambda: _("The title of one of the advertiser's creatives."),
        ),
        columns.choice(
            Placement,
            "status",
            "状態",
            "Status",
            "ステータス",
            also={
                "held": ("仮押さえ", "仮押え"),
                "confirmed": ("確定",),
                "cancelled": ("取消", "取り消し", "キャンセル", "Canceled"),
                "ended": ("終了",),
            },
        ),
        columns.day(
            "starts_on",
            "開始日",
            "First day",
            "掲載開始日",
            "Start date",
            "Starts on",
            required=True,
        ),
        columns.day("ends_on", "終了日", "Last day", "掲載終了日", "End date", "Ends on"),
        columns.day("held_until", "仮押さえ期限", "Held until"),
        columns.number(Placement, "seconds", "秒数", "Seconds", "表示秒数", unit="秒"),
        columns.number(Placement, "display_order", "表示順", "Order in the rotation", "Order"),
        columns.note(Placement),
        columns.school_codes(
            "掲載校コード",
            "Chosen school codes",
            hint=lambda: _("Several codes in a cell. They need no loop and no primary school."),
        ),
    ),
    unused=("学校名", "School name", "会社名", "広告主名", "Company name"),
)


def _label(creative: Creative) -> str:
    """Titles may repeat, so an export adds the number."""
    return f"{creative.title} (#{creative.pk})"


def _creative(text: str, *, among: list[Creative]) -> Creative:
    numbered = _NUMBERED.fullmatch(text)
    titles = (text, numbered[1]) if numbered else (text,)
    found = [one for one in among if any(is_same(title, stored=one.title) for title in titles)]
    found = [one for one in found if numbered and one.pk == int(numbered[2])] or found
    if not found:
        cause = _("The advertiser has no creative “%(value)s”. Upload it, or leave this empty.")
        raise cells.refusal(cause, text)
    if len(found) > 1:
        raise cells.BadCellError(
            _("Several creatives have this title. Write one of: %(labels)s.")
            % {"labels": " / ".join(map(_label, found))}
        )
    return found[0]


def _fill_creatives(batch: Batch[Placement]) -> None:
    drafts = [d for d in batch.drafts if "creative" in d.entry.values and d.record.contract_id]
    advertisers = {draft.record.contract.advertiser_id for draft in drafts}
    creatives = defaultdict(list)
    for creative in Creative.objects.filter(advertiser__in=advertisers):
        creatives[creative.advertiser_id].append(creative)
    for draft in drafts:
        text, own = draft.entry.values["creative"], creatives[draft.record.contract.advertiser_id]
        try:
            draft.set("creative", text and _creative(text, among=own))
        except cells.BadCellError as error:
            batch.refuse(draft, error, "creative")


def _fill_holds(batch: Batch[Placement]) -> None:
    """An empty cell does not prolong a hold, and only a hold has a last day."""
    for draft in batch.drafts:
        day = draft.entry.values.get("held_until")
        if day and draft.record.status == Placement.Status.HELD:
            draft.set("held_until", day)


def _codes(schools: Iterable[School]) -> str:
    return " ".join(sorted(school.code for school in schools))


def _chosen_schools(batch: Batch[Placement]) -> dict[Placement, list[School]]:
    """Of the placements whose own schools change."""
    listed = [draft.entry.values.get("schools", ()) for draft in batch.drafts]
    index, chosen = Index(School.objects.all(), chain(*listed)), {}
    for draft in batch.drafts:
        record = draft.record
        schools = had = [] if draft.is_new else list(record.schools.all())
        try:
            if "schools" in draft.entry.values:
                schools = list(dict.fromkeys(map(index, draft.entry.values["schools"])))
        except cells.BadCellError as error:
            batch.refuse(draft, error, "schools")
        if draft.is_sound and not (schools or record.loop_id or record.primary_school_id):
            batch.refuse(draft, _("Give it a school or a loop."), "primary_school")
        if set(schools) != set(had):
            chosen[record] = schools
            draft.note_change("schools", old=_codes(had), new=_codes(schools))
    return chosen


def _warn_about_airing(draft: Draft[Placement], remarks: Remarks) -> None:
    if draft.is_new and not draft.entry.values.get("status"):
        warning = _(
            "It has no status, so it is added as a hold. A hold is not shown, and lapses. For a "
            "running ad, write “%(confirmed)s” in a column “%(name)s”."
        )
        words = {"confirmed": Placement.Status.CONFIRMED.label, "name": _TABLE.heading_of("status")}
        remarks.warn(warning % words, draft.entry.place)
    meets_anew = draft.is_new or draft.changed_fields & {"creative", "seconds"}
    if meets_anew and (cut := cut_warning(draft.record.creative, seconds=draft.record.seconds)):
        remarks.warn(cut, draft.entry.place_of("seconds"))


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    batch = Batch(Placement.objects.with_names(), entries, outcome, by=by)
    batch.fill(
        _TABLE,
        apart=["creative", "held_until", "schools"],
        contract=Index(Contract.objects.all(), named_in(entries, "contract")),
        primary_school=Index(School.objects.all(), named_in(entries, "primary_school")),
        loop=Index(Loop.objects.all(), named_in(entries, "loop")),
    )
    _fill_creatives(batch)
    _fill_holds(batch)
    chosen = _chosen_schools(batch)
    for draft in batch.write():
        _warn_about_airing(draft, outcome)
        if draft.record in chosen:
            choose_schools(draft.record, chosen[draft.record], by=by)
    batch.count()


def _rows(placements: QuerySet[Placement]) -> Iterator[dict[str, object]]:
    for placement in (
        placements.select_related(*_RELATED).prefetch_related("schools").iterator(chunk_size=2000)
    ):
        yield as_row(
            placement,
            _TABLE,
            whose=placement.contract.advertiser.name,
            contract=placement.contract.code,
            primary_school=placement.primary_school and placement.primary_school.code,
            schools=_codes(placement.schools.all()),
            loop=placement.loop and placement.loop.code,
            creative=placement.creative and _label(placement.creative),
        )


PLACEMENTS = SheetKind(
    table=_TABLE,
    save=_save,
    rows=_rows,
    permissions=permissions_for(Placement),
    refers=True,
    model=Placement,
    is_stamped=True,
)
