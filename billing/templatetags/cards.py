"""What the console's own pages show of Stripe. Their templates check the permissions."""

from django import template
from django.utils.translation import gettext as _

from billing.stripe import mode
from portal.console.display import Tone, badge

register = template.Library()


@register.simple_tag
def stripe_mode_badge() -> str:
    if mode.card_is_on():
        if mode.is_live():
            return badge(_("Stripe: live"), Tone.GOOD)
        return badge(_("Stripe: test mode"), Tone.WARNING)
    if mode.missing_setting() == "STRIPE_SECRET_KEY":
        return badge(_("Card payment: off"))
    return badge(_("Card payment: off until STRIPE_WEBHOOK_SECRETS is set"), Tone.BAD)
