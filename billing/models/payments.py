"""Money that came in, where it went, and what was given back."""

import uuid

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from billing.models.documents import Document, frozen
from billing.models.invoices import Invoice
from portal.db.rules import Rule, check, unique
from portal.formats.dates import day_text
from portal.models import Advertiser
from portal.models.base import Record, status_constraint, with_history


def _not_once_withdrawn() -> Rule:
    return Rule(
        name="payment_not_withdrawn",
        message=_("This transfer was entered by mistake, and has been withdrawn."),
        offender="SELECT '' FROM billing_withdrawal WHERE payment_id = NEW.payment_id",
        operation=pgtrigger.Insert,
    )


class Method(models.TextChoices):
    CARD = "card", _("Card")
    BANK = "bank", _("Bank transfer")


@with_history()
class Payment(Record):
    Method = Method

    id = models.UUIDField(_("ID"), primary_key=True, default=uuid.uuid4, editable=False)
    advertiser = models.ForeignKey(
        Advertiser, models.PROTECT, verbose_name=_("advertiser"), related_name="payments"
    )
    method = models.CharField(_("method"), max_length=10, choices=Method)
    yen = models.BigIntegerField(_("amount (yen)"))
    received_on = models.DateField(_("received on"), db_index=True)
    reference = models.CharField(_("payer's name or reference"), max_length=200, blank=True)
    # Whatever is left of the payment goes to this invoice whenever that one is owed anything.
    meant_for = models.ForeignKey(
        Invoice,
        models.PROTECT,
        verbose_name=_("meant for"),
        null=True,
        blank=True,
        related_name="intended_payments",
    )
    payment_intent = models.CharField(_("Stripe payment"), max_length=255, blank=True)
    # Read from Stripe, never computed. Null until Stripe has given it.
    fee_yen = models.BigIntegerField(_("Stripe's fee (yen)"), null=True, blank=True)
    needs_receipt = models.BooleanField(_("needs a receipt"), default=True, db_default=True)

    class Meta:
        verbose_name = _("payment")
        verbose_name_plural = _("payments")
        ordering = ("-received_on", "-created_at")
        default_permissions = ("view", "add")
        permissions = (
            ("allocate_payment", _("Can allocate payments")),
            ("refund_payment", _("Can refund payments")),
            ("withdraw_payment", _("Can withdraw transfers that were entered by mistake")),
        )
        constraints = (
            check("payment_positive", models.Q(yen__gt=0), _("A payment is at least ¥1.")),
            unique(
                "payment_booked_once",
                ["payment_intent"],
                _("This Stripe payment has already been booked."),
                condition=~models.Q(payment_intent=""),
            ),
            check(
                "payment_names_stripe_if_card",
                models.Q(method="bank", payment_intent="")
                | models.Q(method="card") & ~models.Q(payment_intent=""),
                _("A card payment names its Stripe payment, and a bank transfer does not."),
            ),
        )
        triggers = frozen("advertiser_id", "method", "yen", "received_on", "payment_intent")

    def __str__(self) -> str:
        return f"¥{self.yen:,} ({self.get_method_display()}, {day_text(self.received_on)})"

    @property
    def is_withdrawn(self) -> bool:
        return hasattr(self, "withdrawal")


class Allocation(Record):
    """Part of a payment put against an invoice. A negative one takes it back."""

    payment = models.ForeignKey(
        Payment, models.PROTECT, verbose_name=_("payment"), related_name="allocations"
    )
    invoice = models.ForeignKey(
        Invoice, models.PROTECT, verbose_name=_("invoice"), related_name="allocations"
    )
    yen = models.BigIntegerField(_("amount (yen)"))

    class Meta:
        verbose_name = _("allocation")
        verbose_name_plural = _("allocations")
        ordering = ("id",)
        default_permissions = ()
        constraints = (
            check("allocation_not_zero", ~models.Q(yen=0), _("The amount cannot be ¥0.")),
        )
        triggers = (*frozen(), _not_once_withdrawn())

    def __str__(self) -> str:
        return f"¥{self.yen:,} → {self.invoice}"


class Receipt(Document):
    payment = models.ForeignKey(
        Payment, models.PROTECT, verbose_name=_("payment"), related_name="receipts"
    )

    class Meta:
        verbose_name = _("receipt")
        verbose_name_plural = _("receipts")
        default_permissions = ("view",)
        constraints = (
            unique("one_receipt_per_payment", ["payment"], _("This payment has its receipt.")),
        )
        triggers = (*frozen(), _not_once_withdrawn())


class RefundStatus(models.TextChoices):
    REQUESTED = "requested", _("To be sent to Stripe")
    PENDING = "pending", _("On its way")
    SUCCEEDED = "succeeded", _("Refunded")
    FAILED = "failed", _("Failed")
    WITHDRAWN = "withdrawn", _("Entered by mistake")


# Stripe takes the money from our balance as soon as it accepts a refund.
MONEY_HAS_LEFT = (RefundStatus.PENDING, RefundStatus.SUCCEEDED)


@with_history()
class Refund(Record):
    Status = RefundStatus

    id = models.UUIDField(_("ID"), primary_key=True, default=uuid.uuid4, editable=False)
    payment = models.ForeignKey(
        Payment, models.PROTECT, verbose_name=_("payment"), related_name="refunds"
    )
    yen = models.BigIntegerField(_("amount (yen)"))
    refunded_on = models.DateField(_("refunded on"))
    status = models.CharField(_("status"), max_length=10, choices=Status)
    reason = models.CharField(_("reason"), max_length=200, blank=True)
    stripe_id = models.CharField(_("Stripe refund"), max_length=255, blank=True)
    lacks_funds = models.BooleanField(
        _("Waiting for funds at Stripe"), default=False, db_default=False
    )
    fee_yen = models.BigIntegerField(_("Stripe's fee (yen)"), null=True, blank=True)

    class Meta:
        verbose_name = _("refund")
        verbose_name_plural = _("refunds")
        ordering = ("-refunded_on", "-created_at")
        default_permissions = ("view",)
        constraints = (
            check("refund_positive", models.Q(yen__gt=0), _("A refund is at least ¥1.")),
            status_constraint("refund", RefundStatus),
            unique(
                "refund_booked_once",
                ["stripe_id"],
                _("This Stripe refund has already been booked."),
                condition=~models.Q(stripe_id=""),
            ),
        )
        triggers = (*frozen("payment_id", "yen"), _not_once_withdrawn())

    def __str__(self) -> str:
        return f"¥{self.yen:,} ({day_text(self.refunded_on)})"


class Account(Advertiser):
    """An advertiser as the books see it. Its list is the ageing list, and its page a statement."""

    class Meta:
        proxy = True
        verbose_name = _("statement")
        verbose_name_plural = _("ageing and statements")
        default_permissions = ()
