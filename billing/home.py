"""Billing on the home page."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any

from django.db.models import QuerySet, Sum
from django.urls import reverse
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from billing.documents.wording import yen
from billing.invoicing.calendar import add_months, last_day, next_year_end
from billing.invoicing.schedule import sales_by_month
from billing.mail.reminding import needless_letters, waiting_reminders
from billing.models import (
    Allocation,
    CreditNote,
    CreditProposal,
    Deposit,
    Document,
    Invoice,
    Issuer,
    Letter,
    Payment,
)
from billing.quotes.offer import stalled_quotes, unanswered_quotes
from portal.console.display import list_url
from portal.console.home import Bar, Chart, Figure, FirstStep, Start, Task
from portal.console.sales import is_starting_out
from portal.models import Contract, User


def tasks(user: User, today: date) -> Iterator[Task]:
    if user.has_perm("billing.answer_quote"):
        url = list_url("billing_quote", state="stalled")
        yield Task(
            _("Quotes that lapsed, or whose offer changed"), len(stalled_quotes(today=today)), url
        )
    if user.has_perm("billing.decide_creditproposal"):
        waiting = CreditProposal.objects.filter(status=CreditProposal.Status.PROPOSED)
        url = list_url("billing_creditproposal", status__exact="proposed")
        yield Task(_("Proposed credits to decide"), waiting.count(), url)
    if user.has_perm("billing.match_deposit"):
        deposits = Deposit.objects.filter(status=Deposit.Status.WAITING)
        yield Task(
            _("Deposits to match"), deposits.count(), reverse("admin:billing_deposit_waiting")
        )
    if user.has_perms(["billing.view_invoice", "billing.view_payment", "billing.send_document"]):
        held = Counter(each.hold for each in waiting_reminders(today=today) if each.hold)
        for hold, count in held.items():
            label = _("Reminders held, because %(reason)s") % {"reason": hold.label}
            yield Task(label, count, reverse("admin:billing_invoice_reminders"))
    if user.has_perms(["billing.view_letter", "billing.send_document"]):
        letters = Letter.objects.filter(status=Letter.Status.WAITING)
        needed = letters.exclude(pk__in=needless_letters())
        yield Task(_("Letters to post"), needed.count(), list_url("billing_letter"))


def starts(user: User, today: date) -> Iterator[Start]:
    for label, page, permission in (
        (_("New sale"), "billing_quote_sale", "billing.add_quote"),
        (_("Renew the year"), "billing_quote_renewals", "billing.add_quote"),
        (_("Reports to advertisers"), "billing_reports", "portal.change_advertiser"),
        (_("Review queue"), "portal_creative_queue", "portal.review_creative"),
        (_("Issue a month's invoices"), "billing_invoice_issue_month", "billing.issue_invoice"),
        (_("Import a bank statement"), "billing_deposit_import", "billing.match_deposit"),
    ):
        if user.has_perm(permission):
            yield Start(label, reverse(f"admin:{page}"))


def charts(user: User, today: date) -> Iterator[Chart]:
    if not user.has_perms(["portal.view_contract", "billing.view_invoice"]):
        return
    months = [add_months(next_year_end(today), offset) for offset in range(-11, 1)]
    sales = sales_by_month(months)
    if total := sum(sales.values()):
        bars = [
            Bar(month, each, 0, short=_roughly(each), exact=yen(each))
            for month, each in sales.items()
        ]
        caption = _("%(yen)s in all, as contracted: before tax and net of commission.")
        url = list_url("portal_contract")
        yield Chart(_("This school year's sales"), caption % {"yen": yen(total)}, url, bars)


def _roughly(amount: int) -> str:
    """Japanese counts in ten thousands."""
    if not amount:
        return "0"
    return f"{amount / 10_000:.0f}万" if get_language() == "ja" else f"{amount / 1e6:.1f}M"


def figures(user: User, today: date) -> Iterator[Figure]:
    month = (today.replace(day=1), last_day(today))
    invoices, returns = Invoice.objects.all(), CreditNote.objects.filter(withdrawal=None)
    if user.has_perm("billing.answer_quote") and (waiting := unanswered_quotes().count()):
        yield Figure(
            _("Quotes not answered"), f"{waiting:,}", list_url("billing_quote", state="unanswered")
        )
    if user.has_perm("billing.view_invoice"):
        billed = _sum(
            invoices.filter(issued_on__range=month, kind=Invoice.Kind.INVOICE), "subtotal"
        )
        returned = _sum(
            returns.filter(issued_on__range=month).exclude(
                purpose="void", original__kind=Invoice.Kind.OPENING
            ),
            "subtotal",
        )
        label = _("Invoiced this month, less returns, before tax")
        yield Figure(label, yen(billed - returned), list_url("billing_invoice"))
    if user.has_perm("billing.view_payment"):
        received = _sum(Payment.objects.filter(received_on__range=month, withdrawal=None), "yen")
        yield Figure(_("Received this month"), yen(received), list_url("billing_payment"))
    if user.has_perms(["billing.view_invoice", "billing.view_payment"]):
        # Three plain sums, where adding up each invoice's balance costs two subqueries a row.
        paid = _sum(Allocation.objects.all(), "yen")
        documents, kinds = Document.objects.all(), Document.Kind
        billed = _sum(documents.filter(kind__in=(kinds.INVOICE, kinds.OPENING)), "total")
        returned = _sum(documents.filter(kind=kinds.CREDIT_NOTE, withdrawal=None), "total")
        owed = billed - returned - paid
        yield Figure(_("Still owed on invoices"), yen(owed), list_url("billing_account"))


def first_steps(user: User, today: date) -> Iterator[FirstStep]:
    if user.has_perm("billing.view_issuer"):
        label = _("Enter your company's details for quotes and invoices")
        yield FirstStep(label, Issuer.objects.exists(), list_url("billing_issuer"))
    if user.has_perm("billing.add_quote") and is_starting_out():
        yield FirstStep(
            _("Make your first sale, or import your contracts"),
            Contract.objects.filter(status=Contract.Status.ACTIVE).exists(),
            reverse("admin:billing_quote_sale"),
        )


def _sum(rows: QuerySet[Any], column: str) -> int:
    return int(rows.aggregate(yen_in_all=Sum(column, default=0))["yen_in_all"])
