"""Settling months that were billed at another amount than their terms now give."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from billing import findings
from billing.documents import wording
from billing.documents.issuing import NewLine
from billing.documents.pdf.font import spelled_out
from billing.invoicing.calendar import last_day
from billing.invoicing.charged import Difference, differences_of
from billing.invoicing.credit_notes import CreditRefusedError, credit_invoice
from billing.models import Adjustment, BilledMonth, Charge, CreditNote, Invoice, Line
from delivery.models import Finding, FindingNote
from portal.db.locks import bookkeeping, changing_findings
from portal.models import Contract, User


def as_seen(found: Sequence[Difference]) -> str:
    return " ".join(f"{each.agreed.month:%Y-%m}:{each.yen}" for each in found)


def to_settle(contract: Contract) -> list[Difference]:
    return findings.unaccepted(differences_of(contract))


def charges_to_take_back(found: Sequence[Difference]) -> QuerySet[Charge]:
    """Those that still wait, for months that have since turned out to be billed too much."""
    over = [each.agreed for each in found if each.yen < 0]
    added = Adjustment.objects.filter(
        contract__in={due.contract for due in over}, month__in=[due.month for due in over]
    )
    return Charge.objects.filter(pk__in=added.values("charge"), invoice=None)


def settle_differences(
    contract: Contract, *, by: User | None, today: date, seen: str | None = None
) -> list[Charge | CreditNote]:
    """A charge for what was billed too little, and a return invoice for what was too much.

    If there are `charges_to_take_back`, it only deletes those. `seen` is `as_seen` of what a person
    agreed to. Raises CreditRefusedError and IssuerError.
    """
    with bookkeeping():
        if not (found := to_settle(contract)):
            raise CreditRefusedError(_("Nothing was done: it has been billed as agreed."))
        if seen is not None and seen != as_seen(found):
            raise CreditRefusedError(_("It changed after you were shown it. Look at it again."))
        if charges_to_take_back(found).delete()[0]:
            return []
        short: dict[UUID, list[Difference]] = defaultdict(list)
        over: dict[Invoice, list[tuple[Difference, Line]]] = defaultdict(list)
        for each in found:
            billed = contract.billed_months.get(month=each.agreed.month, voided_by=None)
            if each.yen > 0:
                short[billed.invoice.advertiser_id].append(each)
            for invoice, line, yen in _billed_by(billed, up_to=-each.yen):
                over[invoice].append((Difference(each.agreed, each.agreed.yen + yen), line))
        made: list[Charge | CreditNote] = [
            *(_charge(payer, some, by=by, today=today) for payer, some in short.items()),
            *(_credit(invoice, some, by=by, today=today) for invoice, some in over.items()),
        ]
        _mark_mended(found, made, by=by)
    return made


def _billed_by(billed: BilledMonth, *, up_to: int) -> Iterator[tuple[Invoice, Line, int]]:
    """The lines to give this much back on: those of differences first, then the month's own."""
    adjustments = billed.contract.adjustments.filter(month=billed.month)
    for added in adjustments.filter(charge__invoice__isnull=False).order_by("-pk"):
        charge: Any = added.charge
        given = adjustments.filter(credit_note__original=charge.invoice)
        if (yen := min(up_to, added.yen + sum(each.yen for each in given))) > 0:
            yield (
                charge.invoice,
                charge.invoice.lines.filter(description=charge.description)[0],
                yen,
            )
            up_to -= yen
    if up_to > 0:
        yield billed.invoice, line_that_billed(billed.invoice, billed.contract, billed.month), up_to


def _charge(payer: UUID, found: list[Difference], *, by: User | None, today: date) -> Charge:
    """Dated in the month that it is for, or this one if sooner, so the next run takes it."""
    contract = found[0].agreed.contract
    client = "" if payer == contract.advertiser_id else f"{contract.advertiser.name[:80]}、"
    charge = Charge.objects.create(
        advertiser_id=payer,
        description=spelled_out(
            f"広告掲載料 {_months(found)}の差額 ({client}契約 {contract.code})"
        ),
        yen=sum(each.yen for each in found),
        charged_on=min(found[0].agreed.month, today.replace(day=1)),
        created_by=by,
    )
    _record(found, charge=charge, created_by=by)
    return charge


def _credit(
    invoice: Invoice, over: list[tuple[Difference, Line]], *, by: User | None, today: date
) -> CreditNote:
    found = [each for each, _line in over]
    lines = [
        replace(
            NewLine.like(line, yen=-each.yen),
            description=f"広告掲載料 {_months([each])}の差額 (契約 {each.agreed.contract.code})",
            starts_on=each.agreed.month,
            ends_on=last_day(each.agreed.month),
        )
        for each, line in over
    ]
    reason = f"契約内容の変更による{_months(found)}の減額"
    note = credit_invoice(invoice, lines=lines, reason=reason, by=by, today=today)
    _record(found, credit_note=note, created_by=by)
    return note


def line_that_billed(invoice: Invoice, contract: Contract, month: date) -> Line:
    return invoice.lines.filter(contract=contract, ends_on__gte=month).earliest("starts_on")


def _months(found: Sequence[Difference]) -> str:
    ends = dict.fromkeys(wording.month(each.agreed.month) for each in (found[0], found[-1]))
    return f"{'〜'.join(ends)}分"


def _record(found: Sequence[Difference], **how: object) -> None:
    Adjustment.objects.bulk_create(
        Adjustment(contract=each.agreed.contract, month=each.agreed.month, yen=each.yen, **how)
        for each in found
    )


def _mark_mended(found: Sequence[Difference], made: Sequence[object], *, by: User | None) -> None:
    now, text = (
        timezone.now(),
        _("Settled with: %(records)s") % {"records": ", ".join(map(str, made))},
    )
    with changing_findings():
        for finding in Finding.objects.open().filter(
            subject=findings.SUBJECT,
            kind=findings.BILLED_DIFFERENTLY.name,
            key__in=[findings.billed_differently(each).key for each in found],
        ):
            finding.repaired_at = finding.mended_at = now
            finding.save()
            finding.notes.create(action=FindingNote.Action.REPAIRED, text=text, made_by=by)
