"""The pages that an advertiser sees. The token in the address is their only permission."""

import logging
from datetime import timedelta

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from billing.documents.issuing import current_issuer
from billing.ledger.balances import with_balance, with_unallocated
from billing.models import Invoice, Payment
from billing.models.stripe import SessionStatus
from billing.stripe import mode
from billing.stripe.checkout import card_can_pay, open_checkout, refresh_session
from billing.stripe.posting import CannotPostError
from delivery.outbox.outcomes import RequestFailedError
from portal.db_errors import DATABASE_ERRORS, classify
from portal.troubles import clear_trouble, note_trouble

logger = logging.getLogger(__name__)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def pay(request: HttpRequest, token: str) -> HttpResponse:
    """Only a POST reaches Stripe, so a mail scanner that follows the link opens nothing."""
    invoice = Invoice.objects.filter(pay_token=token).first()
    if invoice is None:
        return _not_found(request)
    if request.method != "POST":
        return _page(request, invoice)
    try:
        address = open_checkout(invoice, now=timezone.now())
    except RequestFailedError as failure:
        logger.error("Checkout did not open for %s (%s): %s", invoice, failure.reason, failure)
        refused = failure.permanent or failure.reason in {"http_401", "http_403"}
        lasts = None if refused else timedelta(hours=1)
        note_trouble("refused_checkouts", failure.detail, lasts=lasts)
        return _page(request, invoice, card_failed=True)
    except CannotPostError as error:
        logger.error("A payment of %s is held (%s): %s", invoice, error.reason, error)
        return _page(request, invoice, confirming=True)
    if address:
        clear_trouble("refused_checkouts")
    return HttpResponseRedirect(address or request.path, status=303)


@never_cache
@require_safe
def returned(request: HttpRequest, token: str) -> HttpResponse:
    """Coming back proves nothing, so Stripe is asked. If that fails, the webhook still books."""
    invoice = Invoice.objects.filter(pay_token=token).first()
    if invoice is None:
        return _not_found(request)
    unfinished = invoice.checkout_sessions.filter(
        status__in=[SessionStatus.OPEN, SessionStatus.PROCESSING]
    )
    named = request.GET.get("session")
    row = next((each for each in unfinished if each.stripe_id == named), None)
    if row and mode.card_is_on():
        try:
            refresh_session(row, now=timezone.now())
        except (RequestFailedError, CannotPostError) as error:
            logger.warning("%s is left to its event (%s): %s", row, error.reason, error)
            return _page(request, invoice, confirming=True)
        except DATABASE_ERRORS as error:
            classify(error)
            return _page(request, invoice, confirming=True)
    return _page(request, invoice)


def _page(
    request: HttpRequest, invoice: Invoice, *, confirming: bool = False, card_failed: bool = False
) -> HttpResponse:
    shown = with_balance(Invoice.objects.filter(pk=invoice.pk)).get()
    its_payments = Payment.objects.filter(
        Q(meant_for=invoice) | Q(allocations__invoice=invoice, method="card")
    )
    context = {
        "invoice": shown,
        # Not the frozen copy, whose bank account may have been closed since.
        "issuer": current_issuer(),
        "card_is_on": mode.card_is_on(),
        "card_can_pay": card_can_pay(shown.outstanding),
        "test_mode": mode.card_is_on() and not mode.is_live(),
        "processing": invoice.checkout_sessions.filter(status=SessionStatus.PROCESSING).exists(),
        "payments": with_unallocated(Payment.objects.filter(pk__in=its_payments, withdrawal=None)),
        "confirming": confirming,
        "card_failed": card_failed,
    }
    return render(request, "billing/pay.html", context, status=503 if card_failed else 200)


def _not_found(request: HttpRequest) -> HttpResponse:
    return render(request, "billing/pay_not_found.html", status=404)
