"""The sheet of what is owed on the old system's invoices. None is issued, mailed or a sale."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Max, QuerySet
from django.utils.translation import gettext as _

from billing.documents.tax import split_inclusive
from billing.documents.wording import recipient_party
from billing.ledger.balances import with_balance
from billing.models import Document, Invoice, Line, OpeningBalance
from billing.models.documents import STANDARD_TAX_RATE
from billing.models.issuer import Rounding
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User
from portal.sheets import cells, columns
from portal.sheets.kind import ImportResult, SheetKind
from portal.sheets.records import Index, named_in
from portal.sheets.table import Column, Entry, Table

# Keeps an old number apart from those that Keiji gives.
PREFIX = "旧"
_MOST_YEN = 9_999_999_999


def _owed(text: str) -> int:
    if not 0 < (yen := cells.yen(text)) <= _MOST_YEN:
        raise cells.refusal(_("“%(value)s” is not an amount that is owed."), text)
    return yen


_TABLE = Table(
    (
        Column(
            field="code",
            headings=("請求書番号", "Invoice number", "請求番号", "番号", "Number"),
            required=True,
            max_length=20,
            hint=lambda: _("As the old system gave it."),
        ),
        columns.reference(
            "advertiser", "広告主コード", "Advertiser code", "請求先コード", required=True
        ),
        columns.day("issued_on", "請求日", "Invoice date", "発行日", "Issued on", required=True),
        columns.day("due_on", "支払期限", "Due on", "支払期日", "Due date", required=True),
        Column(
            field="total",
            headings=(
                "未入金額（税込）",
                "Still owed with tax",
                "未入金額",
                "残高",
                "Still owed",
                "Balance",
            ),
            parse=_owed,
            is_sum=True,
            required=True,
        ),
    ),
    unused=("会社名", "広告主名", "Company name"),
)


def _save(entries: list[Entry], outcome: ImportResult, *, by: User | None) -> None:
    advertisers = Index(Advertiser.objects.all(), named_in(entries, "advertiser"))
    with bookkeeping():
        brought = with_balance(Invoice.objects.filter(kind=Document.Kind.OPENING))
        stored = {each.subject: each for each in brought.order_by("serial")}
        serial = brought.aggregate(highest=Max("serial", default=0))["highest"]
        for entry in (each for each in entries if each.is_whole):
            facts: dict[str, Any] = dict(entry.values)
            code = facts.pop("code")
            try:
                facts["advertiser"] = advertisers(facts["advertiser"])
            except cells.BadCellError as error:
                outcome.error(str(error), entry.place_of("advertiser"))
                continue
            if facts["due_on"] < facts["issued_on"]:
                outcome.error(_("It cannot be due before its own date."), entry.place_of("due_on"))
                continue
            old = stored.get(code)
            if (
                old
                and not old.is_void
                and all(getattr(old, name) == value for name, value in facts.items())
            ):
                outcome.unchanged += 1
            elif old and not old.is_void:
                cause = _("%(number)s was brought in with other values. Void it first.")
                outcome.error(cause % {"number": old}, entry.place_of("code"))
            else:
                serial += 1
                number = f"{PREFIX}{code}#{serial}"[-24:] if old else PREFIX + code
                new = _bring_in(number=number, subject=code, serial=serial, created_by=by, **facts)
                outcome.add(new, f"{number} {facts['advertiser']} ¥{facts['total']:,}")


def _bring_in(**facts: Any) -> Invoice:
    """Its tax is split out only so that a shortfall can be written off like any other."""
    part = split_inclusive(facts["total"], rate=STANDARD_TAX_RATE, rounding=Rounding.DOWN)
    day = facts["issued_on"]
    invoice = Invoice(
        kind=Document.Kind.OPENING,
        month=day.replace(day=1),
        issuer={},
        recipient=recipient_party(facts["advertiser"]),
        line_count=1,
        taxes=[part],
        subtotal=part["subtotal"],
        tax=part["tax"],
        **facts,
    )
    invoice.save(force_insert=(Document,))
    Line.objects.create(
        document=invoice,
        position=1,
        description="繰越残高",
        yen=part["subtotal"],
        starts_on=day,
        ends_on=day,
    )
    return invoice


def _rows(invoices: QuerySet[Invoice]) -> Iterator[dict[str, object]]:
    for each in with_balance(invoices).filter(is_void=False).select_related("advertiser"):
        days = {"issued_on": each.issued_on, "due_on": each.due_on}
        yield {
            "code": each.subject,
            "whose": each.advertiser.name,
            "advertiser": each.advertiser.code,
            "total": each.total,
            **days,
        }


BALANCES = SheetKind(
    table=_TABLE,
    save=_save,
    rows=_rows,
    permissions=("billing.add_openingbalance",),
    refers=True,
    model=OpeningBalance,
)
