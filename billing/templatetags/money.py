"""What pages show of the books. Their templates check the permissions."""

from collections.abc import Iterable

from django import template

from billing import display
from billing.display import deposit_badge
from billing.documents.wording import yen
from billing.invoicing.schedule import final_bill
from billing.ledger.mistakes import write_offs_of
from billing.models import CreditProposal, Document, Payment
from billing.quotes.mail import mail_badge
from billing.quotes.offer import state_badge

register = template.Library()
register.filter(yen)
register.filter(display.invoice_badge)
register.filter(mail_badge)
register.filter("quote_badge", state_badge)
register.simple_tag(final_bill)
register.simple_tag(display.stripe_mode_badge)


@register.filter
def waiting_yen(proposals: Iterable[CreditProposal]) -> int:
    return sum(each.yen for each in proposals if each.status == CreditProposal.Status.PROPOSED)


@register.filter
def withdrawn_with(payment: Payment) -> list[Document]:
    return [*payment.receipts.all(), *write_offs_of(payment)]


register.filter(deposit_badge)
