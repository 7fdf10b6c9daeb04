"""Contracts, with a row for each fee. Only Keiji's own export moves or removes a fee."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.formats.dates import day_text
from portal.models import Advertiser, Contract, Fee, User
from portal.sales.placements import warnings_on_activating
from portal.sheets import cells, columns
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.records import Batch, Draft, Index, as_row, named_in, permissions_for
from portal.sheets.remarks import Remarks
from portal.sheets.table import Column, Entry, Table
from portal.tuning import replan_after_bulk_write

MOST_YEN = 2**31 - 1


def _fee(text: str) -> int:
    if not 0 <= (yen := cells.yen(text)) <= MOST_YEN:
        raise cells.refusal(_("“%(value)s” is negative, or too large for a fee."), text)
    return yen


def _percentage(text: str) -> Decimal:
    """A spreadsheet keeps 20% as 0.2."""
    if found := re.fullmatch(r"([0-9]{1,2}(?:\.[0-9]{1,20})?) ?(%?)", text):
        number = Decimal(found[1])
        percent = round(number * 100 if number < 1 and not found[2] else number, 2)
        if percent < 100:
            return percent
    raise cells.refusal(_("“%(value)s” is not a commission. Write it like 20%%."), text)


_TABLE = Table(
    (
        columns.code(Contract, "契約コード", "Contract code", "契約番号"),
        columns.reference(
            "advertiser", "広告主コード", "Advertiser code", "広告主", "Advertiser", required=True
        ),
        columns.choice(
            Contract,
            "status",
            "状態",
            "Status",
            "ステータス",
            also={"draft": ("下書き",), "active": ("有効", "契約中"), "ended": ("終了",)},
        ),
        columns.day(
            "starts_on",
            "開始日",
            "First day",
            "契約開始日",
            "Start date",
            "Starts on",
            required=True,
        ),
        columns.day("ends_on", "終了日", "Last day", "契約終了日", "End date", "Ends on"),
        Column(
            field="monthly_yen",
            headings=(
                "月額（税抜）",
                "Monthly fee before tax",
                "月額",
                "月額料金",
                "Monthly fee",
                "Monthly yen",
            ),
            parse=_fee,
            empty=None,
            hint=lambda: _("Whole yen, such as 30000 or ¥30,000. Give each fee a row."),
        ),
        columns.day("fee_starts_on", "料金適用日", "Fee applies from", "適用開始日"),
        columns.choice(
            Contract,
            "billing_cycle",
            "請求サイクル",
            "Billing cycle",
            "請求周期",
            also={
                1: ("1", "毎月", "Monthly"),
                3: ("3", "3か月ごと", "3ヶ月ごと", "四半期", "Quarterly"),
                6: ("6", "6か月ごと", "6ヶ月ごと", "半年"),
                12: ("12", "12か月ごと", "12ヶ月ごと", "毎年", "Yearly"),
                0: ("一括", "Once"),
            },
        ),
        columns.choice(
            Contract,
            "billing_timing",
            "請求時期",
            "Billing timing",
            also={
                "advance": ("前払い", "前払", "Advance"),
                "arrears": ("後払い", "後払", "Arrears"),
            },
        ),
        columns.day("billed_through", "請求済み最終日", "Billed elsewhere through"),
        Column(
            field="total_yen",
            headings=("契約総額（税抜）", "Total price before tax", "契約総額", "Total price"),
            parse=_fee,
            empty=None,
            is_sum=True,
            hint=lambda: _("Whole yen for the whole period. It takes the place of monthly fees."),
        ),
        columns.day("priced_through", "契約総額の対象最終日", "Total price runs through"),
        columns.reference("billed_to", "請求先コード", "Billed to"),
        Column(
            field="commission",
            headings=("手数料率", "Commission"),
            parse=_percentage,
            empty=None,
            hint=lambda: _("What the agency keeps, such as 20%."),
        ),
        columns.text(Contract, "order_number", "注文番号", "Order number", "発注番号"),
        columns.text(Contract, "invoice_subject", "請求書の件名", "Subject on invoices"),
        columns.text(Contract, "invoice_note", "請求書の備考", "Note on invoices"),
        columns.note(Contract),
    ),
    unused=("会社名", "広告主名", "Company name"),
)
_FEE_FIELDS = ("monthly_yen", "fee_starts_on")


def _listed_fees(batch: Batch[Contract], draft: Draft[Contract]) -> dict[date, int]:
    listed: dict[date, int] = {}
    for row in draft.entry.rows if draft.is_sound else ():
        yen, day = (row.values.get(name) for name in _FEE_FIELDS)
        if yen is None:
            if day:
                batch.refuse(draft, _("This day has no fee beside it."), "fee_starts_on", row)
            continue
        try:
            day = day or _implied_day(draft, yen)
        except cells.BadCellError as error:
            batch.refuse(draft, error, "monthly_yen", row)
            continue
        if listed.setdefault(day, yen) != yen:
            cause = _("The contract has another fee from %(day)s in a row above.")
            batch.refuse(draft, cause % {"day": day_text(day)}, "monthly_yen", row)
    return listed


def _stored_fees(draft: Draft[Contract]) -> dict[date, Fee]:
    return {} if draft.is_new else {fee.starts_on: fee for fee in draft.record.fees.all()}


def _implied_day(draft: Draft[Contract], yen: int) -> date:
    """A fee with no day is the first one, or one that the contract has. It never reprices."""
    stored = _stored_fees(draft)
    if not stored:
        return draft.record.starts_on
    for day, fee in stored.items():
        if fee.monthly_yen == yen:
            return day
    raise cells.BadCellError(
        _("The contract has another fee. Say when this one starts, in the column “%(name)s”.")
        % {"name": _TABLE.heading_of("fee_starts_on")}
    )


def _to_remove(
    draft: Draft[Contract], unlisted: list[Fee], remarks: Remarks, *, may_remove: bool
) -> list[Fee]:
    """An export listed every fee, so one that it now lacks was taken out. Other sheets may not."""
    entry = draft.entry
    if "monthly_yen" not in entry.values:
        return []
    goes = bool(may_remove and entry.stamp and "fee_starts_on" in entry.values)
    for fee in unlisted:
        if goes:
            draft.note_change("monthly_yen", old=fee, new=None)
            warning = _("The fee of %(fee)s is no longer in the file, so it is removed.")
        else:
            warning = _(
                "The fee of %(fee)s is not in the file, but stays and is billed. To move or "
                "remove it, use the contract's page."
            )
        remarks.warn(warning % {"fee": fee}, entry.place_of("monthly_yen"))
    return unlisted if goes else []


def _warn_about_billing(draft: Draft[Contract], remarks: Remarks) -> None:
    contract, entry, today = draft.record, draft.entry, timezone.localdate()
    is_active = contract.status == Contract.Status.ACTIVE
    if draft.is_new and not entry.values.get("status"):
        warning = _(
            "It has no status, so it is added as a draft. A draft is not billed, and its ads are "
            "not shown. For a running contract, write “%(active)s” in a column “%(name)s”."
        )
        words = {"active": Contract.Status.ACTIVE.label, "name": _TABLE.heading_of("status")}
        remarks.warn(warning % words, entry.place)
    has_past_months = contract.starts_on < today.replace(day=1) and not contract.billed_through
    if draft.is_new and is_active and has_past_months:
        warning = _(
            "It started before this month, and is billed from its first day. If those months were "
            "already invoiced, give their last day in a column “%(name)s”."
        )
        remarks.warn(warning % {"name": _TABLE.heading_of("billed_through")}, entry.place)
    if is_active and "status" in draft.changed_fields:
        for warning in warnings_on_activating(contract, today=today):
            remarks.warn(warning, entry.place_of("status"))


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    stored = Contract.objects.select_related("advertiser", "billed_to").prefetch_related("fees")
    batch = Batch(stored, entries, outcome, by=by)
    named = named_in(entries, "advertiser") | named_in(entries, "billed_to")
    advertisers = Index(Advertiser.objects.all(), named)
    batch.fill(_TABLE, apart=_FEE_FIELDS, advertiser=advertisers, billed_to=advertisers)
    listed = {draft.record: _listed_fees(batch, draft) for draft in batch.drafts}
    added, corrected, removed = [], [], []
    may_remove = by is None or by.has_perm("portal.delete_fee")
    for draft in batch.write():
        _warn_about_billing(draft, outcome)
        fees = _stored_fees(draft)
        unlisted = [fee for day, fee in fees.items() if day not in listed[draft.record]]
        removed += _to_remove(draft, unlisted, outcome, may_remove=may_remove)
        for day, yen in listed[draft.record].items():
            old = fees.get(day)
            if old and old.monthly_yen == yen:
                continue
            new = Fee(
                contract=draft.record, starts_on=day, monthly_yen=yen, created_by_id=batch.author_id
            )
            draft.note_change("monthly_yen", old=old, new=new)
            if old:
                new.pk = old.pk
                corrected.append(new)
            else:
                added.append(new)
    Fee.objects.filter(pk__in=[fee.pk for fee in removed]).delete()
    Fee.objects.bulk_create(added)
    Fee.objects.bulk_update(corrected, ["monthly_yen"])
    replan_after_bulk_write(Fee, rows=len(added))
    batch.count()


def _rows(contracts: QuerySet[Contract]) -> Iterator[dict[str, object]]:
    contracts = contracts.select_related("advertiser", "billed_to").prefetch_related("fees")
    for contract in contracts.iterator(chunk_size=2000):
        fees = [(fee.monthly_yen, fee.starts_on) for fee in contract.fees.all()]
        for yen, day in fees or [(None, None)]:  # type: ignore[list-item]
            yield as_row(
                contract,
                _TABLE,
                whose=contract.advertiser.name,
                advertiser=contract.advertiser.code,
                billed_to=contract.billed_to and contract.billed_to.code,
                commission=None if (rate := contract.commission) is None else f"{float(rate):g}%",
                monthly_yen=yen,
                fee_starts_on=day,
            )


CONTRACTS = SheetKind(
    table=_TABLE,
    save=_save,
    rows=_rows,
    permissions=permissions_for(Contract, Fee),
    repeating=_FEE_FIELDS,
    refers=True,
    model=Contract,
    is_stamped=True,
)
