import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from billing.models.invoices import Invoice
from portal.db.rules import Rule, changed, check
from portal.models import Advertiser
from portal.models.base import Record, with_history


@with_history()
class Charge(Record):
    """A one-off charge, or a discount if negative, that waits for the advertiser's next invoice."""

    advertiser = models.ForeignKey(
        Advertiser, models.PROTECT, verbose_name=_("advertiser"), related_name="charges"
    )
    description = models.CharField(_("description"), max_length=200)
    yen = models.IntegerField(
        _("amount before tax (yen)"),
        help_text=_("A discount is a negative amount, such as -5000 or ▲5,000."),
    )
    charged_on = models.DateField(
        _("date"), help_text=_("It goes on the invoice for this date's month, or the next one.")
    )
    invoice = models.ForeignKey(
        Invoice,
        models.PROTECT,
        verbose_name=_("invoice"),
        null=True,
        blank=True,
        editable=False,
        related_name="charges",
    )

    class Meta:
        verbose_name = _("one-off charge or discount")
        verbose_name_plural = _("one-off charges and discounts")
        ordering = ("-charged_on", "-id")
        constraints = (
            check("charge_not_zero", ~models.Q(yen=0), _("The amount cannot be ¥0.")),
            check("charge_described", ~models.Q(description=""), _("Say what it is for.")),
        )
        triggers = (
            Rule(
                name="charge_kept_once_billed",
                message=_("This is on invoice %(subject)s. Void or correct that invoice instead."),
                offender="""
                    SELECT number FROM billing_document
                    WHERE id = OLD.invoice_id AND OLD IS DISTINCT FROM NEW AND NOT EXISTS (
                        SELECT FROM billing_creditnote
                        WHERE original_id = OLD.invoice_id AND purpose = 'void'
                    )
                """,
                operation=pgtrigger.Update | pgtrigger.Delete,
            ),
            Rule(
                name="settling_charge_kept",
                message=_(
                    "This settles a contract's difference, so its amount and its advertiser are "
                    "fixed. Delete it, and the difference is offered again."
                ),
                offender="SELECT '' FROM billing_adjustment WHERE charge_id = OLD.id",
                operation=pgtrigger.Update,
                condition=changed("yen", "advertiser_id"),
            ),
        )

    def __str__(self) -> str:
        return self.description
