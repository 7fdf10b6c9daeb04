"""How an invoice words a contract's months, so that the customer knows what they are for."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple
from uuid import UUID

from django.db.models import F
from django.db.models.functions import Least

from billing.documents.issuing import NewLine
from billing.documents.pdf.font import printable
from billing.invoicing.calendar import add_months, last_day
from billing.invoicing.schedule import DueMonth
from portal.models import Booking, Placement

_MOST_NAMED = 3


class Airing(NamedTuple):
    title: str | None
    school: str
    starts_on: date
    ends_on: date | None


def airings_of(contracts: Collection[UUID]) -> dict[UUID, list[Airing]]:
    sold = (Placement.Status.CONFIRMED, Placement.Status.ENDED)
    bookings = Booking.objects.filter(placement__contract__in=contracts, placement__status__in=sold)
    rows = bookings.order_by("school__code", "placement__code").values_list(
        "placement__contract",
        "placement__creative__title",
        "school__name",
        "placement__starts_on",
        Least(F("placement__ends_on"), F("withdrawn_on")),
    )
    airings = defaultdict(list)
    for contract, *facts in rows:
        airings[contract].append(Airing(*facts))
    return airings


def fee_lines(months: Sequence[DueMonth], airings: dict[UUID, list[Airing]]) -> list[NewLine]:
    return [_line(span, airings.get(span[0].contract.pk, [])) for span in _unbroken_spans(months)]


def _unbroken_spans(months: Sequence[DueMonth]) -> list[list[DueMonth]]:
    """A contract's months share a line, unless its period would then cover one that is not due."""
    spans: list[list[DueMonth]] = []
    follows = None
    for due in months:
        if (due.contract, due.month) != follows:
            spans.append([])
        spans[-1].append(due)
        follows = (due.contract, add_months(due.month, 1))
    return spans


def _line(span: Sequence[DueMonth], airings: Sequence[Airing]) -> NewLine:
    first, last, contract = span[0], span[-1], span[0].contract
    details = [f"契約 {contract.code}"]
    if len(span) > 1:
        details.append(f"{len(span)}か月分")
    details += [
        f"{due.month.month}月は日割 {due.ends_on.day - due.starts_on.day + 1}"
        f"/{last_day(due.month).day}日"
        for due in span
        if due.is_part
    ]
    if any(due.charged_apart for due in span):
        details.append("別にご請求した差額を除く")
    shown = [
        each
        for each in airings
        if each.starts_on <= last.ends_on and (each.ends_on or date.max) >= first.starts_on
    ]
    facts = {
        "広告": _some([each.title for each in shown if each.title], unit="件"),
        "掲載校": _some([each.school for each in shown], unit="校"),
        "ご注文番号": contract.order_number,
    }
    return NewLine(
        description=f"広告掲載料 ({'、'.join(details)})",
        yen=sum(due.yen for due in span),
        starts_on=first.starts_on,
        ends_on=last.ends_on,
        contract=contract,
        detail=printable("\n".join(f"{name}：{text}" for name, text in facts.items() if text)),
        client=contract.advertiser.name if contract.billed_to_id else "",
        commission=sum(due.commission for due in span),
    )


def _some(names: Sequence[str], *, unit: str) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) <= _MOST_NAMED:
        return "、".join(distinct)
    return f"{distinct[0]} ほか（計{len(distinct)}{unit}）"
