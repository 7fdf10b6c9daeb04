"""Offers the charge or the credit for months that were not billed as agreed."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _

from billing.admin.crediting import announce_credit
from billing.documents.issuing import IssuerError
from billing.invoicing.credit_notes import CreditRefusedError
from billing.invoicing.settling import as_seen, charges_to_take_back, settle_differences, to_settle
from billing.ledger.balances import with_balance
from billing.models import CreditNote, Invoice
from portal.console.display import link_to, record_url
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Advertiser, Contract

TO_SETTLE = ("billing.add_charge", "billing.credit_invoice")


def offer(request: HttpRequest, contract: Contract) -> dict[str, Any] | None:
    """For `admin/billing/differences.html`."""
    found = to_settle(contract) if request.user.has_perm("billing.view_invoice") else []
    if not found:
        return None
    months = [each.agreed.month for each in found]
    billed = contract.billed_months.filter(month__in=months, voided_by=None)
    return {
        "contract": contract,
        "months": found,
        "payers": Advertiser.objects.filter(pk__in=billed.values("invoice__advertiser")),
        "to_take_back": charges_to_take_back(found),
        "to_charge": sum(each.yen for each in found if each.yen > 0),
        "to_credit": -sum(each.yen for each in found if each.yen < 0),
        "seen": as_seen(found) if request.user.has_perms(TO_SETTLE) else "",
    }


def settle_view(request: Any, pk: Any) -> HttpResponse:
    if not request.user.has_perms(TO_SETTLE):
        raise PermissionDenied
    contract = get_object_or_404(Contract, pk=pk)
    if request.method == "POST":
        _settle(request, contract)
    return HttpResponseRedirect(record_url(Contract, pk))


def _settle(request: Any, contract: Contract) -> None:
    invoices = Invoice.objects.filter(pk__in=contract.billed_months.values("invoice"))
    paid = dict(with_balance(invoices).values_list("pk", "allocated"))
    seen, today = request.POST.get("seen", ""), timezone.localdate()
    try:
        made = settle_differences(contract, by=request.user, today=today, seen=seen)
    except (CreditRefusedError, IssuerError) as refusal:
        messages.error(request, str(refusal))
    except DATABASE_ERRORS as error:
        messages.error(request, classify(error).message)
    else:
        if not made:
            messages.success(request, _("The charge that was waiting has been deleted."))
        for each in made:
            if isinstance(each, CreditNote):
                announce_credit(request, each, paid_before=paid.get(each.original_id, 0))
            else:
                done = _("A charge of ¥{yen} goes on the next invoice: {charge}")
                messages.success(
                    request, format_html(done, yen=f"{each.yen:,}", charge=link_to(each))
                )
