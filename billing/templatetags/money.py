"""What pages show of the books. Their templates check the permissions."""

from django import template
from django.utils import timezone

from billing.admin import money_display
from billing.ageing import overdue_invoices
from billing.balances import with_unallocated
from billing.models import Payment
from billing.wording import yen

register = template.Library()
register.filter(yen)
register.filter(money_display.invoice_badge)


@register.simple_tag
def overdue_count() -> int:
    return overdue_invoices(today=timezone.localdate()).count()


@register.simple_tag
def remainder_count() -> int:
    return with_unallocated(Payment.objects.all()).exclude(unallocated=0).count()
