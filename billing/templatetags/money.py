"""What pages show of the books. Their templates check the permissions."""

from django import template

from billing import display
from billing.documents.wording import yen
from billing.invoicing.schedule import final_bill

register = template.Library()
register.filter(yen)
register.filter(display.invoice_badge)
register.simple_tag(final_bill)
register.simple_tag(display.stripe_mode_badge)
