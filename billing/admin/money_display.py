"""How amounts and what is owed look, on every page alike."""

from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html

from billing.ledger.balances import ContractBilling, InvoiceStatus, invoice_status
from billing.models import Invoice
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
