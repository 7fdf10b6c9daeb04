"""A sixth of the usual company, lived month by month for three school years up to today.

Keiji's own functions do the work, so every row is one that Keiji writes. `copies.py` then makes a
company of any size from it. Import it after `django.setup()`.
"""

import io
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal

import time_machine
from company import STAFF, Company, _agency, build
from django.contrib.auth.models import Group
from django.db import connection
from django.utils import timezone

from billing.bank.booking import choose
from billing.bank.importing import import_statement
from billing.bank.matching import Matcher
from billing.invoicing.calendar import add_months, last_day
from billing.invoicing.drafts import Scope, preview_month
from billing.invoicing.run import issue_bills, issue_month
from billing.ledger.balances import with_balance, with_unallocated
from billing.ledger.transfers import enter_transfer, refund_transfer
from billing.models import CreditProposal, Deposit, Invoice, Issuer, Payment, Quote
from billing.plays.reports.everyone import mail_reports, rows_of
from billing.plays.underdelivery import deciding
from billing.quotes.issuing import accept
from billing.quotes.offering import RenewalOffer, offer_renewals
from delivery.demo.showcase import deliver
from delivery.operations.daily import Day, run_daily
from delivery.protocol import start_of
from delivery.reconciliation.runs import reconcile
from portal import models
from portal.access.roles import ROLES
from portal.booking import rebooking
from portal.sales.contracts import end_what_has_run_out

SHARE, YEARS, AGENCY_CLIENTS, BANK_FEE = 0.17, 3, 4, 440

_INSTANTS = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = 'public' AND udt_name = 'timestamptz'
"""
# Drawing and mailing each document would take most of the time, and no list reads the files.
_AS_IF_SENT = """
    WITH sent AS (
        UPDATE delivery_outboxitem SET state = 'sent', finished_at = now(), attempts_used = 1
        WHERE state = 'pending' AND kind <> 'ad' RETURNING id
    )
    INSERT INTO delivery_attempt (item_id, worker, result) SELECT id, 'sample', 'sent' FROM sent
"""


@contextmanager
def on(day: date) -> Iterator[date]:
    """Python's clock is set to that morning. What the database stamped is moved there after."""
    began, morning = timezone.now(), start_of(day) + timedelta(hours=9)
    with time_machine.travel(morning), connection.cursor() as cursor:
        yield day
        cursor.execute(_AS_IF_SENT)
        deliver()
        cursor.execute(_INSTANTS)
        moves = "".join(
            f"UPDATE {table} SET {column} = {column} - %(by)s"
            f" WHERE {column} BETWEEN %(began)s AND now();"
            for table, column in cursor.fetchall()
        )
        cursor.execute(
            f"SET session_replication_role = replica; {moves} RESET session_replication_role",
            {"began": began, "by": began - morning},
        )


def live(*, today: date) -> None:
    first_year = today.year - (today.month < 4) - YEARS + 1
    with on(date(first_year, 3, 20)):
        company = build(year=first_year, times=SHARE)
        _add_people()
    month = date(first_year, 3, 1)
    while month < today:
        for number, work in ((1, _begin_month), (10, _renew), (25, _bill_ahead), (31, _end_month)):
            day = min(month + timedelta(days=number - 1), last_day(month))
            is_its_month = {_renew: 1, _bill_ahead: 3}.get(work, month.month) == month.month
            if is_its_month and date(first_year, 3, 20) < day < today:
                with on(day):
                    work(company, day)
        month = add_months(month, 1)
    company.play(add_months(today, 0), today - timedelta(days=1))
    run_daily(Day(today=today))


def _add_people() -> None:
    for name in (*STAFF, "read_only"):
        user = models.User.objects.create_user(name, f"{name}@example.com", is_staff=True)
        user.groups.add(Group.objects.get(name=ROLES[name.rstrip("123")]))
    calendar = models.Calendar.objects.get(is_standard=True)
    for each in list(calendar.breaks.all()):
        for later in range(1, YEARS + 1):
            calendar.breaks.create(
                name=each.name,
                starts_on=each.starts_on.replace(year=each.starts_on.year + later),
                ends_on=each.ends_on.replace(year=each.ends_on.year + later),
            )
    with rebooking():
        (agency := _agency(1)).save()
        clients = models.Contract.objects.filter(billing_timing="arrears")[:AGENCY_CLIENTS]
        models.Contract.objects.filter(pk__in=clients).update(billed_to=agency, commission=20)
        sellers = models.User.objects.filter(username__startswith="sales")
        for n, advertiser in enumerate(models.Advertiser.objects.all()):
            advertiser.account_owner = sellers[n % len(sellers)]
            advertiser.payer_name = f"ｶ)ﾐﾎﾝ{chr(ord('A') + n // 26)}{chr(ord('A') + n % 26)}"
            advertiser.save()
            advertiser.contacts.create(
                name="担当者（見本）",
                email=f"contact-{n}@example.com",
                places_orders=True,
                sends_creatives=True,
                gets_reports=True,
            )
    Issuer.objects.update(transfer_receipts=True)


def _begin_month(company: Company, day: date) -> None:
    """Last month is billed and reported, and what its screens missed is credited or refunded."""
    end_what_has_run_out(today=day)
    accountant = models.User.objects.get(username="accounting")
    issue_month(add_months(day, -1), by=accountant, today=day)
    reconcile("plays")
    waiting = CreditProposal.objects.filter(status=CreditProposal.Status.PROPOSED)
    deciding.approve_each(waiting, by=accountant, today=day)
    reconcile("plays")
    for payment in with_unallocated(Payment.objects.all()).filter(unallocated__gt=0):
        refund_transfer(payment, yen=payment.unallocated, refunded_on=day, reason="返還", by=None)
    month = add_months(day, -1)
    mail_reports(month, ticks=[row.seen for row in rows_of(month)], by=accountant)


def _renew(company: Company, day: date) -> None:
    """Everyone accepts next year's quote, with a new creative that the schools agree to."""
    ending = models.Contract.objects.filter(status="active", ends_on=date(day.year, 3, 31))
    offer = RenewalOffer(percent=Decimal(0), valid_until=date(day.year, 2, 28))
    offer_renewals(list(ending), offer, today=day, by=models.User.objects.get(username="sales1"))
    asking = models.School.objects.filter(asks_first=True)
    with rebooking():
        for placement in models.Placement.objects.filter(status="held"):
            creative = placement.creative
            creative.pk, creative.title = None, f"{day.year}年度のご案内（見本）"
            creative.save()
            placement.creative = creative
            placement.save()
            models.Consent.objects.bulk_create(
                models.Consent(
                    school=school,
                    creative=creative,
                    advertiser_name=creative.advertiser.name,
                    agreed=True,
                    channel="link",
                    answered_by="教頭（見本）",
                    answered_at=timezone.now(),
                )
                for school in asking
            )
    accepted = accept(Quote.objects.filter(status="open"), answered_by="見本", now=timezone.now())
    assert len(accepted.done) == len(company.placements), accepted.skipped


def _bill_ahead(company: Company, day: date) -> None:
    issuer = Issuer.objects.get()
    bills = preview_month(add_months(day, 1), issuer=issuer, scope=Scope(timing="advance"))
    list(issue_bills(bills, issuer=issuer, by=None, today=day))


def _end_month(company: Company, day: date) -> None:
    """Twice a year a school is dark for a week. Whoever is due pays, but for one who is late."""
    _match_what_waits(day)
    month = day.replace(day=1)
    week = [month + timedelta(days=n) for n in range(7, 14)] if day.month in {6, 11} else []
    company.play(month, day, dark={(company.schools[day.month].pk, each) for each in week})
    due = with_balance(Invoice.objects.filter(due_on__lte=day)).filter(outstanding__gt=0)
    lines = []
    for invoice in due.select_related("advertiser").order_by("due_on", "number"):
        payer, yen = invoice.advertiser, invoice.outstanding
        if payer.code.endswith("15") and invoice.due_on > day - timedelta(days=45):
            continue
        if payer.code[-1] in "27" and yen > BANK_FEE:
            yen -= BANK_FEE
            enter_transfer(
                payment_id=uuid.uuid4(),
                advertiser=payer,
                yen=yen,
                received_on=day,
                reference=payer.payer_name,
                write_off_rest=[invoice],
                by=None,
                today=day,
            )
        lines.append(f"{day:%Y/%m/%d},振込,{payer.payer_name} {invoice.number},,{yen}")
    if lines:
        _import(lines, day)
    Issuer.objects.update(bank_known_through=day)


def _match_what_waits(day: date) -> None:
    """Where two invoices of one amount are open, the accountant goes by the number."""
    accountant = models.User.objects.get(username="accounting")
    for deposit in Deposit.objects.filter(status=Deposit.Status.WAITING):
        invoice = Invoice.objects.get(number=deposit.payer.split()[-1])
        options = Matcher().options(deposit, invoice.advertiser)
        right = next((each for each in options if invoice in each.invoices), options[0])
        choose(deposit, invoice.advertiser, seen=right.seen, by=accountant, today=day)


def _import(lines: list[str], day: date) -> None:
    balance, rows = sum(Deposit.objects.values_list("yen", flat=True)), []
    for line in lines:
        balance += int(line.rpartition(",")[2])
        rows.append(f"{line},{balance}")
    text = "\r\n".join(["日付,摘要,摘要内容,支払い金額,預かり金額,差引残高", *rows, ""])
    import_statement(io.BytesIO(text.encode("cp932")), name=f"{day}.csv", by=None, today=day)
