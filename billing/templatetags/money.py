"""What pages show of the books. Their templates check the permissions."""

from django import template
from django.utils import timezone

from billing.admin import money_display
from billing.ageing import overdue_invoices
from billing.balances import with_unallocated
from billing.models import Payment

register = template.Library()
register.filter(money_display.yen)
register.filter(money_display.invoice_badge)


@register.simple_tag
def overdue_count() -> int:
    return overdue_invoices(today=timezone.localdate()).count()


@register.simple_tag
def remainder_count() -> int:
    return with_unallocated(Payment.objects.all()).exclude(unallocated=0).count()
