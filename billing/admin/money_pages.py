"""The pages that move money. Each shows a refusal beside what was typed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.admin.money_forms import (
    BankRefundForm,
    CardRefundForm,
    PayerForm,
    SharesForm,
    TransferForm,
)
from billing.documents.issuing import IssuerError, current_issuer
from billing.documents.wording import yen
from billing.invoicing.credit_notes import CreditRefusedError
from billing.ledger.balances import unallocated, with_balance
from billing.ledger.payments import MoneyRefusedError, allocate, shares_of
from billing.ledger.transfers import (
    PossibleRepeatError,
    WriteOffUnseenError,
    enter_transfer,
    refund_transfer,
)
from billing.models import CreditNote, Invoice, Payment
from billing.stripe.closing import close_stale_checkouts
from billing.stripe.refunds import request_refund
from portal.console.display import record_url
from portal.db.locks import bookkeeping
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import User

_REFUSALS = (MoneyRefusedError, IssuerError, CreditRefusedError)


def transfer_page(request: HttpRequest) -> HttpResponse:
    title = _("Enter a bank transfer")
    payer = PayerForm(request.GET if "advertiser" in request.GET else None)
    if not payer.is_valid():
        return _page(request, "payer", title=title, form=payer)
    advertiser = payer.cleaned_data["advertiser"]
    may_write_off = request.user.has_perm("billing.credit_invoice")
    form = TransferForm(_posted(request), advertiser=advertiser, may_write_off=may_write_off)
    if form.is_valid():
        with _refusal_shown_on(form):
            return _enter(request, form, advertiser=advertiser)
    return _page(request, "transfer", title=title, form=form, advertiser=advertiser)


def allocation_page(request: HttpRequest, payment: Any) -> HttpResponse:
    form = SharesForm(_posted(request), advertiser=payment.advertiser, held=shares_of(payment))
    if form.is_valid():
        with _refusal_shown_on(form):
            with bookkeeping():
                allocate(payment, shares=form.all_shares(), by=cast(User, request.user))
                for invoice in shares_of(payment):
                    close_stale_checkouts(invoice)
            return _done(request, payment, _("The allocation was saved."))
    return _page(request, "allocate", title=_("Allocate a payment"), form=form, payment=payment)


def refund_page(request: HttpRequest, payment: Any) -> HttpResponse:
    by_card = payment.method == Payment.Method.CARD
    initial = {"refunds_seen": payment.refunds.count(), "yen": max(payment.unallocated, 0) or None}
    form = (CardRefundForm if by_card else BankRefundForm)(_posted(request), initial=initial)
    if form.is_valid():
        with _refusal_shown_on(form):
            _refund_once(payment, by=cast(User, request.user), **form.cleaned_data)
            asked, recorded = _("The refund is queued for Stripe."), _("The refund was booked.")
            return _done(request, payment, asked if by_card else recorded)
    return _page(request, "refund", title=_("Refund a payment"), form=form, payment=payment)


def _enter(request: HttpRequest, form: TransferForm, *, advertiser: Any) -> HttpResponse:
    try:
        payment, is_new = enter_transfer(
            advertiser=advertiser,
            shares=form.typed_shares() or None,
            write_off_rest=form.to_write_off(),
            by=cast(User, request.user),
            today=timezone.localdate(),
            **{name: form.cleaned_data[name] for name in form.base_fields},
        )
    except PossibleRepeatError:
        form.ask_whether_another()
        raise
    except WriteOffUnseenError as unseen:
        form.show_write_off(
            unseen.yen, is_a_fee=unseen.yen <= current_issuer().largest_bank_fee_yen
        )
        raise
    if not is_new:
        repeated = _("This transfer had already been booked. Nothing was added.")
        return _done(request, payment, repeated)
    queued, booked = (
        _("The transfer was booked, and its receipt is queued."),
        _("The transfer was booked."),
    )
    response = _done(request, payment, queued if payment.needs_receipt else booked)
    _report_write_offs(request, form.to_write_off(), since=payment.created_at)
    warn_if_uneven(request, payment)
    return response


def warn_if_uneven(request: HttpRequest, payment: Payment) -> None:
    """A missing digit or the wrong customer shows as money that is short or over."""
    paid_towards = Invoice.objects.filter(pk__in=[each.pk for each in shares_of(payment)])
    for invoice in with_balance(paid_towards).filter(outstanding__gt=0):
        short = _("%(amount)s of %(invoice)s is still owed. Check the amount and the customer.")
        messages.warning(request, short % {"amount": yen(invoice.outstanding), "invoice": invoice})
    if rest := unallocated(payment):
        over = _("%(amount)s of it is unallocated. Check the amount and the customer.")
        messages.warning(request, over % {"amount": yen(rest)})


def _report_write_offs(request: HttpRequest, invoices: list[Invoice], *, since: datetime) -> None:
    notes = CreditNote.objects.filter(original__in=invoices, created_at__gte=since)
    for note in notes.select_related("original"):
        message = _("%(amount)s of %(invoice)s was written off with return invoice %(note)s.")
        facts = {"amount": yen(note.total), "invoice": note.original, "note": note}
        messages.success(request, message % facts)


def _refund_once(payment: Payment, *, refunds_seen: int, **details: Any) -> None:
    with bookkeeping():
        if payment.refunds.count() != refunds_seen:
            raise MoneyRefusedError(
                _(
                    "This payment has had a refund since this page was opened, so none was added. "
                    "Go back to the payment and check its refunds."
                )
            )
        refund = request_refund if payment.method == Payment.Method.CARD else refund_transfer
        refund(payment, **details)


@contextmanager
def _refusal_shown_on(form: forms.Form) -> Iterator[None]:
    try:
        yield
    except _REFUSALS as refusal:
        form.add_error(None, str(refusal))
    except ValidationError as refusal:
        form.add_error(None, refusal)
    except DATABASE_ERRORS as error:
        form.add_error(None, classify(error).message)


def _posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def _done(request: HttpRequest, payment: Payment, message: str) -> HttpResponse:
    messages.success(request, message)
    may_see_it = request.user.has_perm("billing.view_payment")
    return HttpResponseRedirect(record_url(Payment, payment.pk) if may_see_it else request.path)


def _page(request: HttpRequest, name: str, *, form: forms.Form, **context: Any) -> HttpResponse:
    context |= {
        **admin.site.each_context(request),
        "opts": Payment._meta,
        "form": form,
        "media": admin.site.get_model_admin(Payment).media + form.media,
    }
    return TemplateResponse(request, f"admin/billing/payment/{name}.html", context)
