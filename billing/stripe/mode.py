"""Whether card payment is on, with which of Stripe's two worlds, and the addresses that follow."""

from urllib.parse import quote

from django.conf import settings
from django.urls import reverse

from billing.models import Invoice


def missing_setting() -> str | None:
    """Without a webhook secret, a card could be charged and the payment never heard of."""
    if not settings.STRIPE_SECRET_KEY:
        return "STRIPE_SECRET_KEY"
    return None if settings.STRIPE_WEBHOOK_SECRETS else "STRIPE_WEBHOOK_SECRETS"


def card_is_on() -> bool:
    return missing_setting() is None


def is_live() -> bool:
    return bool(settings.STRIPE_SECRET_KEY.startswith(("sk_live_", "rk_live_")))


def dashboard_url(section: str, stripe_id: str) -> str:
    """An object's page at Stripe, in a section such as `payments`, `disputes` or `events`."""
    mode = "" if is_live() else "test/"
    return f"https://dashboard.stripe.com/{mode}{section}/{quote(stripe_id, safe='')}"


def pay_url(invoice: Invoice) -> str:
    return f"{settings.BASE_URL}{reverse('billing:pay', args=[invoice.pay_token])}"
