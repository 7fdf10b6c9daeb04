"""Why something from or for Stripe is stuck, and who must do what."""

from django.utils.translation import gettext_lazy as _

from billing.stripe.sdk import REFUSED
from delivery.outbox.causes import ADMINISTRATOR, Cause

AWAITING_PAYMENT = "awaiting_payment"
NOT_REFUNDABLE = "not_refundable"
REFUNDS_MISSING = "refunds_missing"
UNKNOWN_INVOICE = "unknown_invoice"
UNKNOWN_PAYMENT = "unknown_payment"
UNREADABLE_EVENT = "unreadable_event"
WRONG_AMOUNT = "wrong_amount"
WRONG_CURRENCY = "wrong_currency"
WRONG_LIVEMODE = "wrong_livemode"
WRONG_SESSION_MODE = "wrong_session_mode"

_ACCOUNTANT = _("An accountant")
_SETTLE_AT_STRIPE = _(
    "Look at it in Stripe's dashboard. Refund it there if money was taken, then discard this item."
)

STRIPE_CAUSES = {
    AWAITING_PAYMENT: Cause(
        _("A refund or dispute arrived before its payment."),
        _("Nothing: it is booked as soon as the payment is."),
        _ACCOUNTANT,
    ),
    UNKNOWN_PAYMENT: Cause(
        _("A refund or dispute is about a payment that never reached us."),
        _(
            "Run the payments reconciliation and repair its finding, which books the payment. Then "
            "replay this item. If it finds none, the payment is not ours: discard this item."
        ),
        _ACCOUNTANT,
    ),
    UNKNOWN_INVOICE: Cause(
        _("A card was charged for an invoice that this Keiji does not have."),
        _(
            "If another Keiji shares the Stripe account, discard this item. If the database was "
            "restored from a backup, refund the payment at Stripe and bill it again."
        ),
        ADMINISTRATOR,
    ),
    WRONG_AMOUNT: Cause(
        _("Stripe reports another amount than we asked for, so nothing was booked."),
        _(
            "Check the amount in Stripe's dashboard. To accept a payment as it is, choose its "
            "event under Stripe events and run “Book the amount that Stripe took”."
        ),
        _ACCOUNTANT,
    ),
    WRONG_CURRENCY: Cause(
        _("Stripe reports money that is not in yen, so nothing was booked."),
        _SETTLE_AT_STRIPE,
        _ACCOUNTANT,
    ),
    WRONG_SESSION_MODE: Cause(
        _("The Checkout session was not a one-off payment, so nothing was booked."),
        _SETTLE_AT_STRIPE,
        _ACCOUNTANT,
    ),
    WRONG_LIVEMODE: Cause(
        _("The event and our key are not both live or both test, so nothing was booked."),
        _(
            "Take STRIPE_SECRET_KEY and STRIPE_WEBHOOK_SECRETS from the same mode, restart Keiji "
            "and replay. Discard a test event that reached a live Keiji."
        ),
        ADMINISTRATOR,
    ),
    UNREADABLE_EVENT: Cause(
        _("A signed event lacks something that booking needs."),
        _("Check the webhook endpoint's API version at Stripe against the detail."),
        ADMINISTRATOR,
    ),
    REFUNDS_MISSING: Cause(
        _("Stripe reports more refunded than its list of refunds adds up to."),
        _("It is retried by itself. If it ran out of tries, compare the two at Stripe."),
        _ACCOUNTANT,
    ),
    REFUSED: Cause(
        _("Stripe refused the request. No money moved."),
        _("Read Stripe's reason in the detail. Replay once it is mended, or discard this item."),
        _ACCOUNTANT,
    ),
    NOT_REFUNDABLE: Cause(
        _("Too little of the payment is left for this refund."),
        _("Look at the payment's other refunds and disputes, then discard this item."),
        _ACCOUNTANT,
    ),
}
