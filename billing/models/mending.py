"""How the books are put right without rewriting them."""

from typing import Any

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from billing.models.charges import Charge
from billing.models.documents import Document, frozen
from billing.models.invoices import CreditNote
from billing.models.payments import Payment, Refund
from portal.db.rules import Rule, check
from portal.formats.dates import month_text
from portal.models import Contract
from portal.models.base import Record


def _withdrawn(model: type[models.Model], label: Any) -> "models.OneToOneField[Any, Any]":
    return models.OneToOneField(
        model, models.PROTECT, verbose_name=label, null=True, blank=True, related_name="withdrawal"
    )


class Withdrawal(Record):
    """Entered by mistake: a transfer with its receipt, a write-off, or a refund by bank.

    What it names stays on record, and counts in no balance.
    """

    payment = _withdrawn(Payment, _("payment"))
    document = _withdrawn(Document, _("document"))
    refund = _withdrawn(Refund, _("refund"))
    reason = models.CharField(_("reason"), max_length=200)

    class Meta:
        verbose_name = verbose_name_plural = _("entry made by mistake")
        default_permissions = ()
        constraints = (
            check("withdrawal_has_reason", ~models.Q(reason=""), _("Say what the mistake was.")),
        )
        triggers = (
            *frozen(),
            Rule(
                name="only_slips_withdrawn",
                message=_("Only a bank transfer, its refund or a write-off can be withdrawn."),
                offender="""
                    SELECT '' FROM billing_payment WHERE method <> 'bank' AND id IN (
                        NEW.payment_id,
                        (SELECT payment_id FROM billing_refund WHERE id = NEW.refund_id)
                    )
                    UNION ALL
                    SELECT '' WHERE NEW.document_id IS NOT NULL AND NOT EXISTS (
                        SELECT FROM billing_creditnote
                        WHERE document_ptr_id = NEW.document_id AND purpose = 'write_off'
                        UNION ALL
                        SELECT FROM billing_receipt
                        WHERE document_ptr_id = NEW.document_id AND payment_id = NEW.payment_id
                    )
                """,
                operation=pgtrigger.Insert,
            ),
        )

    def __str__(self) -> str:
        return self.reason


class Adjustment(Record):
    """What a charge added to a billed month, or a return invoice took off, to meet its terms."""

    contract = models.ForeignKey(
        Contract, models.PROTECT, verbose_name=_("contract"), related_name="adjustments"
    )
    month = models.DateField(_("month"))
    yen = models.BigIntegerField(_("amount before tax (yen)"))
    # Deleting a charge that still waits opens the difference again.
    charge = models.ForeignKey(
        Charge,
        models.CASCADE,
        verbose_name=_("one-off charge or discount"),
        null=True,
        blank=True,
        related_name="adjustments",
    )
    credit_note = models.ForeignKey(
        CreditNote,
        models.PROTECT,
        verbose_name=_("return invoice"),
        null=True,
        blank=True,
        related_name="adjustments",
    )

    class Meta:
        verbose_name = verbose_name_plural = _("settled difference")
        default_permissions = ()
        constraints = (
            check(
                "adjustment_charged_or_credited",
                models.Q(yen__gt=0, charge__isnull=False, credit_note=None)
                | models.Q(yen__lt=0, charge=None, credit_note__isnull=False),
                _("A difference is settled by a charge or by a return invoice."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.contract} {month_text(self.month)}"
