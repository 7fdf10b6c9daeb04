from django.conf import settings
from django.urls import reverse

from billing.models import Invoice


def pay_url(invoice: Invoice) -> str:
    return f"{settings.BASE_URL}{reverse('billing:pay', args=[invoice.pay_token])}"
