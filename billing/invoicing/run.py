"""A month's run. Each advertiser's invoice is one commit, so a run can stop anywhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from django.utils.translation import gettext as _

from billing.documents.issuing import issue_document, sound_issuer
from billing.invoicing import carrying
from billing.invoicing.drafts import Bill, draw_up, preview_month
from billing.models import BilledMonth, Charge, Invoice, Issuer
from portal.db.locks import bookkeeping
from portal.db_errors import DATABASE_ERRORS, Kind, classify
from portal.models import Advertiser, User
from portal.models.advertisers import with_addresses

# Before an invoice that was overdue when it went out is reminded of.
TIME_TO_PAY = timedelta(days=14)


@dataclass(frozen=True)
class Result:
    """With neither an invoice nor a problem, nothing was due or another run billed it first."""

    bill: Bill
    invoice: Invoice | None = None
    problems: list[str] = field(default_factory=list)


def issue_month(month: date, *, by: User | None, today: date) -> list[Result]:
    issuer = sound_issuer()
    return list(issue_bills(preview_month(month, issuer=issuer), issuer=issuer, by=by, today=today))


def issue_bills(
    bills: Iterable[Bill],
    *,
    issuer: Issuer,
    by: User | None,
    today: date,
    dated: date | None = None,
) -> Iterator[Result]:
    """Issue exactly what was previewed. Only the loss of the database stops the others."""
    for bill in bills:
        if not bill.is_ready:
            yield Result(bill, problems=bill.problems)
            continue
        try:
            result = _issue(bill, issuer=issuer, by=by, today=today, dated=dated)
        except DATABASE_ERRORS as error:
            problem = classify(error)
            if problem.kind is Kind.UNAVAILABLE:
                raise
            result = Result(bill, problems=[problem.message])
        yield result


def issuer_warnings(issuer: Issuer) -> list[str]:
    if issuer.registration_number:
        return []
    return [_("The issuer has no registration number, so these are not qualified invoices.")]


def _issue(
    seen: Bill, *, issuer: Issuer, by: User | None, today: date, dated: date | None
) -> Result:
    with bookkeeping():
        advertisers = list(with_addresses(Advertiser.objects.filter(pk=seen.advertiser.pk)))
        charges = Charge.objects.select_for_update()
        bills = draw_up(
            advertisers, month=seen.month, issuer=issuer, charges=charges, scope=seen.scope
        )
        if not bills or not bills[0].lines:
            return Result(seen)
        bill = bills[0]
        if bill.lines != seen.lines:
            changed = _("Its contracts or charges changed during the run. Run the month again.")
            return Result(bill, problems=[changed])
        if bill.problems:
            return Result(bill, problems=bill.problems)
        issued_on, due_on = bill.dates(issuer=issuer, today=today, chosen=dated)
        carried = carrying.to_carry_over(bill)
        invoice = Invoice(
            month=bill.month,
            due_on=due_on,
            subject=bill.subject,
            note="\n".join(filter(None, [*bill.notes, issuer.invoice_note])),
            quiet_until=today + TIME_TO_PAY if due_on < today else None,
            carried_over=sum(carried.payments.values()) + carried.written_off,
        )
        issue_document(
            invoice, advertiser=bill.advertiser, lines=bill.lines, issued_on=issued_on, by=by
        )
        _mark_billed(bill, invoice)
        carrying.carry_over(carried, to=invoice, by=by, today=today)
    return Result(bill, invoice)


def _mark_billed(bill: Bill, invoice: Invoice) -> None:
    BilledMonth.objects.bulk_create(
        BilledMonth(
            contract=due.contract,
            month=due.month,
            yen=due.yen,
            commission=due.commission,
            invoice=invoice,
        )
        for due in bill.months
    )
    Charge.objects.filter(pk__in=[charge.pk for charge in bill.charges]).update(invoice=invoice)
