"""What pages show of the books. Their templates check the permissions."""

from django import template

from billing.admin import money_display
from billing.documents.wording import yen
from billing.invoicing.schedule import final_bill

register = template.Library()
register.filter(yen)
register.filter(money_display.invoice_badge)
register.simple_tag(final_bill)
