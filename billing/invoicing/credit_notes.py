"""Return invoices. Together, an invoice's never give back more, at any rate, than it charged."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _

from billing.documents.issuing import (
    NewLine,
    issue_document,
    printing_problems,
    sound_issuer,
    unprintable,
)
from billing.documents.tax import RateTotal, split_inclusive, taxes_for, total_of
from billing.ledger.balances import outstanding
from billing.ledger.payments import settle
from billing.mail.queueing import keep_back_if_unposted
from billing.models import Adjustment, Charge, CreditNote, Invoice
from billing.models.documents import CORRECTIONS_OF_LINE, CREDITED_ONCE
from billing.stripe.closing import close_stale_checkouts
from portal.db.locks import bookkeeping
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Advertiser, User

Purpose = CreditNote.Purpose


class CreditRefusedError(Exception):
    """Nothing was issued. The message says why."""


def void_invoice(invoice: Invoice, *, reason: str, by: User | None, today: date) -> CreditNote:
    """Credit all that is left, and free the invoice's months and charges to be billed again."""
    with bookkeeping():
        left = list(_left_to_credit(invoice).values())
        note = CreditNote(original=invoice, purpose=Purpose.VOID, reason=reason)
        _issue(note, lines=_lines_left(invoice), taxes=left, by=by, today=today)
        keep_back_if_unposted(note)
        invoice.billed_months.update(voided_by=note)
        invoice.charges.update(invoice=None)
        # Its months are billed again at today's terms, so a difference that waits would be twice.
        freed = invoice.billed_months.filter(contract=OuterRef("contract"), month=OuterRef("month"))
        waiting = Adjustment.objects.filter(
            Exists(freed), charge__isnull=False, charge__invoice=None
        )
        Charge.objects.filter(pk__in=waiting.values("charge")).delete()
    return note


def credit_invoice(
    invoice: Invoice, *, lines: Sequence[NewLine], reason: str, by: User | None, today: date
) -> CreditNote:
    """Give back these amounts before tax. The invoice's months stay billed."""
    if any(line.yen < 0 for line in lines) or not any(line.yen for line in lines):
        raise CreditRefusedError(_("Enter an amount to give back, of at least ¥1."))
    with bookkeeping():
        left = _left_to_credit(invoice)
        asked = taxes_for(lines, rounding=sound_issuer().rounding)
        taxes = [_within(left.get(part["rate"]), part) for part in asked]
        note = CreditNote(original=invoice, purpose=Purpose.CORRECTION, reason=reason)
        return _issue(note, lines=lines, taxes=taxes, by=by, today=today)


def write_off(
    invoice: Invoice, *, yen_with_tax: int, reason: str, by: User | None, today: date
) -> CreditNote:
    """Give up exactly this much of what is still owed, such as a transfer's bank fee."""
    with bookkeeping():
        left = _left_to_credit(invoice)
        owed = outstanding(invoice)
        if not 0 < yen_with_tax <= owed:
            message = _("¥%(yen)s cannot be written off: ¥%(owed)s is owed on %(number)s.")
            words = {"yen": f"{yen_with_tax:,}", "owed": f"{owed:,}", "number": invoice.number}
            raise CreditRefusedError(message % words)
        taxes = _spread(yen_with_tax, over=left, rounding=sound_issuer().rounding)
        description = f"売上値引 (請求書 {invoice.number})"
        lines = [NewLine(description, part["subtotal"], part["rate"]) for part in taxes]
        note = CreditNote(original=invoice, purpose=Purpose.WRITE_OFF, reason=reason)
        return _issue(note, lines=lines, taxes=taxes, by=by, today=today)


def lines_to_correct(invoice: Invoice) -> QuerySet[Any]:
    """Those that charged something, each with what is `left` of it."""
    left = RawSQL(  # noqa: S611
        f"SELECT sold.yen - (SELECT COALESCE(sum(back.yen), 0)::bigint {CORRECTIONS_OF_LINE})"  # noqa: S608
        " FROM billing_line sold WHERE sold.id = billing_line.id",
        [],
    )
    return invoice.lines.filter(yen__gt=0).select_related("contract").annotate(left=left)


def _left_to_credit(invoice: Invoice) -> dict[int, RateTotal]:
    left: dict[int, RateTotal] = {part["rate"]: part.copy() for part in invoice.taxes}
    for note in invoice.credit_notes.filter(withdrawal=None):
        if note.purpose == Purpose.VOID:
            raise CreditRefusedError(_("This invoice is already void."))
        for part in note.taxes:
            left[part["rate"]]["subtotal"] -= part["subtotal"]
            left[part["rate"]]["tax"] -= part["tax"]
    if total_of(left.values()) <= 0:
        raise CreditRefusedError(_("This invoice has already been credited in full."))
    return left


def _lines_left(invoice: Invoice) -> list[NewLine]:
    """The invoice's own lines, less what earlier return invoices gave back."""
    lines = [NewLine.like(line, yen=line.yen) for line in invoice.lines.select_related("contract")]
    return lines + [
        NewLine(f"返還済み ({note.number})", -part["subtotal"], part["rate"])
        for note in invoice.credit_notes.filter(withdrawal=None).order_by("created_at")
        for part in note.taxes
    ]


def _within(left: RateTotal | None, asked: RateTotal) -> RateTotal:
    if left is None or asked["subtotal"] > left["subtotal"]:
        message = _("Only ¥%(left)s before tax is left to credit at %(rate)d%%.")
        words = {"left": f"{left['subtotal'] if left else 0:,}", "rate": asked["rate"]}
        raise CreditRefusedError(message % words)
    # The last credit takes the tax that is left, so that rounding strands no yen.
    if asked["subtotal"] == left["subtotal"]:
        return left
    return {**asked, "tax": min(asked["tax"], left["tax"])}


def _spread(yen_with_tax: int, *, over: dict[int, RateTotal], rounding: str) -> list[RateTotal]:
    taxes = []
    for rate, left in over.items():
        share = min(yen_with_tax, total_of([left]))
        if share > 0:
            tax = split_inclusive(share, rate=rate, rounding=rounding)["tax"]
            tax = min(max(tax, share - left["subtotal"]), left["tax"])
            taxes.append(RateTotal(rate=rate, subtotal=share - tax, tax=tax))
            yen_with_tax -= share
    return taxes


def _issue(
    note: CreditNote,
    *,
    lines: Sequence[NewLine],
    taxes: Sequence[RateTotal],
    by: User | None,
    today: date,
) -> CreditNote:
    sound_issuer()
    if total_of(taxes) > total_of(_left_to_credit(note.original).values()):
        raise CreditRefusedError(_("That is more than is left of this invoice."))
    if not note.reason.strip():
        raise CreditRefusedError(_("A return invoice needs a reason."))
    advertiser = Advertiser.objects.get(pk=note.original.advertiser_id)
    problems = printing_problems(advertiser, lines=lines)
    if problems := problems + unprintable(note.reason, where=_("reason")):
        raise CreditRefusedError(" ".join(problems))
    issued_on = max(date.min if note.takes_back_an_import else today, note.original.issued_on)
    try:
        issue_document(
            note, advertiser=advertiser, lines=lines, issued_on=issued_on, by=by, taxes=taxes
        )
    except DATABASE_ERRORS as error:
        if (problem := classify(error)).constraint != CREDITED_ONCE:
            raise
        raise CreditRefusedError(problem.message) from error
    settle(advertiser)
    close_stale_checkouts(note.original)
    return note
