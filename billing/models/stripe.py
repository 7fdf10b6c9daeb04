"""What Stripe told us, and the Checkout sessions that we opened there."""

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from billing.models.documents import frozen
from billing.models.invoices import Invoice
from portal.db.rules import unique
from portal.models.base import status_constraint

EVENT_STORED_ONCE = "stripe_event_stored_once"


class EventResult(models.TextChoices):
    WAITING = "waiting", _("Not booked yet")
    APPLIED = "applied", _("Applied")
    NOT_OURS = "not_ours", _("Not about our invoices")
    UNUSED = "unused", _("A type that Keiji does not use")


class StripeEvent(models.Model):
    """A signed event, exactly as it came. Its outbox item has its Stripe id as key."""

    Result = EventResult

    stripe_id = models.CharField(_("Stripe event"), max_length=255)
    type = models.CharField(_("type"), max_length=255)
    livemode = models.BooleanField(_("live mode"))
    object_id = models.CharField(_("about"), max_length=255, blank=True)
    payment_intent = models.CharField(
        _("Stripe payment"), max_length=255, blank=True, db_index=True
    )
    occurred_at = models.DateTimeField(_("occurred at"))
    received_at = models.DateTimeField(_("received at"), db_default=Now())
    # Text, because jsonb refuses some valid JSON, such as an escaped NUL in a payer's name.
    body = models.TextField(_("body"))
    result = models.CharField(_("result"), max_length=10, choices=Result, default=Result.WAITING)

    class Meta:
        verbose_name = _("Stripe event")
        verbose_name_plural = _("Stripe events")
        ordering = ("-id",)
        default_permissions = ("view",)
        constraints = (
            unique(EVENT_STORED_ONCE, ["stripe_id"], _("This Stripe event is already stored.")),
        )
        triggers = frozen("stripe_id", "body")

    def __str__(self) -> str:
        return self.stripe_id


class SessionStatus(models.TextChoices):
    """A session only ever moves down this list, whatever order its events come in."""

    OPEN = "open", pgettext_lazy("Stripe session", "Open")
    PROCESSING = "processing", _("Completed, not yet paid")
    CLOSED = "closed", _("Expired or failed")
    PAID = "paid", _("Paid")


class CheckoutSession(models.Model):
    Status = SessionStatus

    stripe_id = models.CharField(_("Stripe session"), max_length=255)
    invoice = models.ForeignKey(
        Invoice, models.PROTECT, verbose_name=_("invoice"), related_name="checkout_sessions"
    )
    yen = models.BigIntegerField(_("amount (yen)"))
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.OPEN)
    opened_at = models.DateTimeField(_("opened at"))
    expires_at = models.DateTimeField(_("expires at"))

    class Meta:
        verbose_name = _("Checkout session")
        verbose_name_plural = _("Checkout sessions")
        ordering = ("-id",)
        default_permissions = ()
        constraints = (
            unique("checkout_session_once", ["stripe_id"], _("This session is already recorded.")),
            status_constraint("checkout_session", SessionStatus),
        )

    def __str__(self) -> str:
        return self.stripe_id


class StripeMovement(models.Model):
    """A line of Stripe's balance that belongs to no payment: a payout, or a fee on the account."""

    class Kind(models.TextChoices):
        PAYOUT = "payout", _("Stripe's payout")
        FEE = "fee", _("Stripe's fee")

    stripe_id = models.CharField(_("Stripe transaction"), max_length=255, primary_key=True)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    # What it did to Stripe's balance, so a payout is negative.
    yen = models.BigIntegerField(_("amount (yen)"))
    fee_yen = models.BigIntegerField(_("Stripe's fee (yen)"))
    moved_on = models.DateField(_("date"))

    class Meta:
        verbose_name = verbose_name_plural = _("Stripe transaction")
        default_permissions = ()

    def __str__(self) -> str:
        return self.stripe_id
