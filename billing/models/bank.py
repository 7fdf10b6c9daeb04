"""What the bank's statements said, and what Keiji has learnt from them."""

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from billing.models.documents import frozen
from billing.models.payments import Payment
from portal.db.rules import Rule, check, unique
from portal.formats.dates import day_text, days_text
from portal.models import Advertiser
from portal.models.base import Record, period_constraint, status_constraint, with_history


class BankStatement(Record):
    """One download, for the days that it vouches for."""

    file_name = models.CharField(_("file"), max_length=200)
    layout = models.CharField(_("layout"), max_length=100)
    # Empty unless the file names it.
    account = models.CharField(_("bank account"), max_length=100, blank=True)
    starts_on = models.DateField(_("first day"))
    ends_on = models.DateField(_("last day"))
    opening_yen = models.BigIntegerField(_("opening balance"), null=True, blank=True)
    closing_yen = models.BigIntegerField(_("closing balance"), null=True, blank=True)
    # Pairs of days between which its own balances do not follow, so that a line may be missing.
    breaks = models.JSONField(_("breaks in its balances"), default=list, blank=True)

    class Meta:
        verbose_name = _("bank statement")
        verbose_name_plural = _("bank statements")
        ordering = ("-ends_on", "-id")
        default_permissions = ("view",)
        constraints = (period_constraint("bank_statement"),)

    def __str__(self) -> str:
        return f"{self.file_name} ({days_text(self.starts_on, self.ends_on)})"


class DepositStatus(models.TextChoices):
    WAITING = "waiting", pgettext_lazy("deposit", "Waiting")
    BOOKED = "booked", pgettext_lazy("deposit", "Booked")
    LINKED = "linked", _("Linked to a typed transfer")
    INTEREST = "interest", _("Set aside: interest")
    PAYOUT = "payout", _("Set aside: Stripe's payout")
    ASIDE = "aside", _("Set aside")


WITH_PAYMENT = (DepositStatus.BOOKED, DepositStatus.LINKED)
SET_ASIDE = (DepositStatus.INTEREST, DepositStatus.PAYOUT, DepositStatus.ASIDE)


@with_history()
class Deposit(Record):
    """Money that came into the bank, or the bank's word that some did not after all."""

    Status = DepositStatus

    statement = models.ForeignKey(
        BankStatement, models.PROTECT, verbose_name=_("bank statement"), related_name="deposits"
    )
    received_on = models.DateField(_("received on"), db_index=True)
    yen = models.BigIntegerField(_("amount (yen)"))
    payer = models.CharField(_("payer name"), max_length=200, blank=True)
    remark = models.CharField(_("the bank's remark"), max_length=200, blank=True)
    balance_yen = models.BigIntegerField(_("balance after it"), null=True, blank=True)
    is_correction = models.BooleanField(_("a cancellation or correction"), default=False)
    # It is never booked without a person: it may be a repeat, was cancelled, or has been undone.
    is_doubtful = models.BooleanField(_("needs a person"), default=False)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.WAITING)
    payment = models.OneToOneField(
        Payment,
        models.PROTECT,
        verbose_name=_("payment"),
        null=True,
        blank=True,
        related_name="deposit",
    )

    class Meta:
        verbose_name = _("deposit")
        verbose_name_plural = _("deposits")
        ordering = ("-received_on", "-id")
        default_permissions = ("view",)
        permissions = (("match_deposit", _("Can import statements and match deposits")),)
        constraints = (
            status_constraint("deposit", DepositStatus),
            check(
                "deposit_booked_with_payment",
                models.Q(status__in=WITH_PAYMENT, payment__isnull=False, yen__gt=0)
                | ~models.Q(status__in=WITH_PAYMENT) & models.Q(payment=None),
                _("A deposit has a payment if, and only if, it is booked or linked."),
            ),
        )
        triggers = (
            frozen("statement_id", "received_on", "yen", "payer")[0],
            Rule(
                name="booked_deposit_kept",
                message=_("Some of its deposits are booked. Undo their matches first."),
                offender="SELECT '' WHERE OLD.payment_id IS NOT NULL",
                operation=pgtrigger.Delete,
            ),
        )

    def __str__(self) -> str:
        return f"{day_text(self.received_on)} {self.payer or self.remark} ¥{self.yen:,}"


@with_history()
class PayerName(Record):
    """A name that a person's choice has taught."""

    advertiser = models.ForeignKey(
        Advertiser, models.CASCADE, verbose_name=_("advertiser"), related_name="learnt_names"
    )
    name = models.CharField(_("payer name"), max_length=200)

    class Meta:
        verbose_name = _("learnt payer name")
        verbose_name_plural = _("learnt payer names")
        ordering = ("name",)
        default_permissions = ("view", "delete")
        constraints = (
            unique("payer_name_learnt_once", ["advertiser", "name"], _("This is already noted.")),
        )

    def __str__(self) -> str:
        return self.name


class BankLayout(Record):
    """Columns that staff pointed at: the fields of a `billing.bank.layouts.Layout`."""

    name = models.CharField(_("name"), max_length=100)
    columns = models.JSONField(_("columns"))

    class Meta:
        verbose_name = _("statement layout")
        verbose_name_plural = _("statement layouts")
        ordering = ("-id",)
        default_permissions = ("view", "delete")

    def __str__(self) -> str:
        return self.name
