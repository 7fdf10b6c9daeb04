"""Settling months that were billed at another amount than their terms now give."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from billing import findings
from billing.documents import wording
from billing.documents.issuing import NewLine
from billing.documents.pdf.font import spelled_out
from billing.invoicing.charged import Difference, differences_of
from billing.invoicing.credit_notes import CreditRefusedError, credit_invoice
from billing.models import Adjustment, BilledMonth, Charge, CreditNote, Invoice, Line
from delivery.models import Finding, FindingNote
from portal.db.locks import bookkeeping, changing_findings
from portal.models import Contract, User


def as_seen(found: Sequence[Difference]) -> str:
    return " ".join(f"{each.agreed.month:%Y-%m}:{each.yen}" for each in found)


def settle_differences(
    contract: Contract, *, by: User | None, today: date, seen: str | None = None
) -> list[Charge | CreditNote]:
    """For each invoice, a charge for what it billed too little and a return invoice for too much.

    `seen` is `as_seen` of what a person agreed to. Raises CreditRefusedError and IssuerError.
    """
    with bookkeeping():
        found = differences_of(contract)
        if not found:
            raise CreditRefusedError(_("Nothing was done: it has been billed as agreed."))
        if seen is not None and seen != as_seen(found):
            raise CreditRefusedError(_("It changed after you were shown it. Look at it again."))
        billed = BilledMonth.objects.filter(contract=contract, voided_by=None)
        invoice_of = {each.month: each.invoice for each in billed.select_related("invoice")}
        short: dict[UUID, list[Difference]] = defaultdict(list)
        over: dict[Invoice, list[Difference]] = defaultdict(list)
        for each in found:
            invoice = invoice_of[each.agreed.month]
            (short[invoice.advertiser_id] if each.yen > 0 else over[invoice]).append(each)
        made: list[Charge | CreditNote] = [
            *(_charge(payer, some, by=by) for payer, some in short.items()),
            *(_credit(invoice, some, by=by, today=today) for invoice, some in over.items()),
        ]
        _mark_mended(contract, made, by=by)
    return made


def _charge(payer: UUID, found: list[Difference], *, by: User | None) -> Charge:
    """Dated in the month that it is for, so that whichever run comes next takes it."""
    contract = found[0].agreed.contract
    client = "" if payer == contract.advertiser_id else f"{contract.advertiser.name[:80]}、"
    charge = Charge.objects.create(
        advertiser_id=payer,
        description=spelled_out(
            f"広告掲載料 {_months(found)}の差額 ({client}契約 {contract.code})"
        ),
        yen=sum(each.yen for each in found),
        charged_on=found[0].agreed.month,
        created_by=by,
    )
    _record(found, charge=charge, created_by=by)
    return charge


def _credit(
    invoice: Invoice, found: list[Difference], *, by: User | None, today: date
) -> CreditNote:
    contract = found[0].agreed.contract
    lines = [
        NewLine.for_month(
            line_that_billed(invoice, contract, each.agreed.month),
            each.agreed.month,
            description=f"広告掲載料 {_months([each])}の差額 (契約 {contract.code})",
            yen=-each.yen,
        )
        for each in found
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


def _mark_mended(contract: Contract, made: Sequence[object], *, by: User | None) -> None:
    now, text = (
        timezone.now(),
        _("Settled with: %(records)s") % {"records": ", ".join(map(str, made))},
    )
    with changing_findings():
        for finding in Finding.objects.open().filter(
            subject=findings.SUBJECT, kind=findings.BILLED_DIFFERENTLY.name, key=str(contract.pk)
        ):
            finding.repaired_at = finding.mended_at = now
            finding.save()
            finding.notes.create(action=FindingNote.Action.REPAIRED, text=text, made_by=by)
