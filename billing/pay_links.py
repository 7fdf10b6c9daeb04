from django.conf import settings

from billing.models import Invoice


def pay_url(invoice: Invoice) -> str:
    return f"{settings.BASE_URL}/billing/pay/{invoice.pay_token}"
