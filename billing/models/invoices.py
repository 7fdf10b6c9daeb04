import secrets

from django.db import models
from django.utils.translation import gettext_lazy as _

from billing.models.documents import Document, frozen
from portal.db.rules import check, unique
from portal.formats.dates import month_text
from portal.models import Contract


def new_pay_token() -> str:
    return secrets.token_urlsafe(24)


class Invoice(Document):
    month = models.DateField(_("billing month"), db_index=True)
    due_on = models.DateField(_("due on"))
    pay_token = models.CharField(_("pay link"), max_length=40, default=new_pay_token)
    subject = models.CharField(_("subject"), max_length=200, blank=True, default="", db_default="")
    note = models.TextField(_("note"), blank=True, default="", db_default="")
    # Set for one that was issued so late that its terms left no time to pay.
    quiet_until = models.DateField(_("no reminder before"), null=True, blank=True)
    # What had been paid on an invoice that this one replaces.
    carried_over = models.BigIntegerField(_("carried over (yen)"), default=0, db_default=0)

    class Meta:
        verbose_name = _("invoice")
        verbose_name_plural = _("invoices")
        default_permissions = ("view",)
        permissions = (
            ("issue_invoice", _("Can issue invoices")),
            ("credit_invoice", _("Can void and correct invoices")),
        )
        constraints = (
            unique("invoice_pay_token_unique", ["pay_token"], _("This pay link is in use.")),
        )
        triggers = frozen()


class CreditNote(Document):
    """A return invoice (適格返還請求書). Voiding credits all that is left of the original."""

    class Purpose(models.TextChoices):
        VOID = "void", _("Void")
        CORRECTION = "correction", _("Correction")
        WRITE_OFF = "write_off", _("Shortfall written off")

    original = models.ForeignKey(
        Invoice, models.PROTECT, verbose_name=_("original invoice"), related_name="credit_notes"
    )
    purpose = models.CharField(_("purpose"), max_length=12, choices=Purpose)
    reason = models.CharField(_("reason"), max_length=200)

    class Meta:
        verbose_name = _("return invoice")
        verbose_name_plural = _("return invoices")
        default_permissions = ("view",)
        constraints = (
            unique(
                "invoice_voided_once",
                ["original"],
                _("This invoice is already void."),
                condition=models.Q(purpose="void"),
            ),
            check(
                "credit_note_has_reason",
                ~models.Q(reason=""),
                _("A return invoice needs a reason."),
            ),
        )
        triggers = frozen()

    @property
    def takes_back_an_import(self) -> bool:
        """Voiding a balance that was brought in says that it was never owed. Nobody is told."""
        return self.purpose == self.Purpose.VOID and self.original.kind == self.Kind.OPENING


class BilledMonth(models.Model):
    """One month of one contract on an invoice. Voiding the invoice frees it to be billed again."""

    contract = models.ForeignKey(
        Contract, models.PROTECT, verbose_name=_("contract"), related_name="billed_months"
    )
    month = models.DateField(_("month"))
    yen = models.BigIntegerField(_("amount before tax (yen)"))
    commission = models.BigIntegerField(_("commission (yen)"), default=0, db_default=0)
    invoice = models.ForeignKey(
        Invoice, models.PROTECT, verbose_name=_("invoice"), related_name="billed_months"
    )
    voided_by = models.ForeignKey(
        CreditNote,
        models.PROTECT,
        verbose_name=_("voided by"),
        null=True,
        blank=True,
        related_name="+",
    )

    class Meta:
        verbose_name = _("billed month")
        verbose_name_plural = _("billed months")
        default_permissions = ()
        constraints = (
            unique(
                "month_billed_once",
                ["contract", "month"],
                _("This month of the contract has already been billed."),
                condition=models.Q(voided_by__isnull=True),
            ),
            check(
                "billed_month_is_first_day",
                models.Q(month__day=1),
                _("A month is stored as its first day."),
            ),
        )
        triggers = frozen("contract_id", "month", "yen", "invoice_id")

    def __str__(self) -> str:
        return f"{self.contract} {month_text(self.month)}"


class OpeningBalance(Invoice):
    """The invoices of kind `opening`, for their own list and sheet."""

    class Meta:
        proxy = True
        verbose_name = _("balance brought in")
        verbose_name_plural = _("balances brought in")
        default_permissions = ("view", "add")
