"""How amounts, papers and what is owed look, on every page alike."""

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from billing.ledger.balances import ContractBilling, InvoiceStatus, invoice_status
from billing.models import Deposit, Invoice
from billing.models.bank import SET_ASIDE
from billing.stripe import mode
from billing.stripe.mode import dashboard_url
from portal.console.display import Tone, badge

_TONES = {
    InvoiceStatus.UNPAID.value: Tone.BUSY,
    InvoiceStatus.PART_PAID.value: Tone.WARNING,
    InvoiceStatus.OVERDUE.value: Tone.BAD,
    InvoiceStatus.PAID.value: Tone.GOOD,
    ContractBilling.BILLED.value: Tone.BUSY,
}


def billing_badge(status: InvoiceStatus | ContractBilling) -> str:
    return badge(status.label, _TONES.get(status.value, Tone.QUIET))


def invoice_badge(invoice: Invoice) -> str:
    return billing_badge(invoice_status(invoice, today=timezone.localdate()))


def stripe_link(section: str, stripe_id: str, *, text: str = "") -> str:
    url = dashboard_url(section, stripe_id)
    return format_html('<a href="{}" rel="noreferrer">{}</a>', url, text or stripe_id)


def may_see_accounts(request: HttpRequest) -> bool:
    """A balance shows both invoices and payments."""
    return request.user.has_perms(["billing.view_invoice", "billing.view_payment"])


def inline_pdf(name: str, content: bytes) -> HttpResponse:
    disposition = content_disposition_header(False, name)
    headers = {"Content-Type": "application/pdf", "Content-Disposition": disposition}
    return HttpResponse(content, headers=headers)


def stripe_mode_badge() -> str:
    if mode.card_is_on():
        if mode.is_live():
            return badge(_("Stripe: live"), Tone.GOOD)
        return badge(_("Stripe: test mode"), Tone.WARNING)
    if mode.missing_setting() == "STRIPE_SECRET_KEY":
        return ""
    return badge(_("Card payment: off until STRIPE_WEBHOOK_SECRETS is set"), Tone.BAD)


def deposit_badge(deposit: Deposit) -> str:
    if deposit.status == Deposit.Status.WAITING:
        return badge(deposit.get_status_display(), Tone.WARNING)
    return badge(
        deposit.get_status_display(), Tone.QUIET if deposit.status in SET_ASIDE else Tone.GOOD
    )
