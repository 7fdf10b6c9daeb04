from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from billing.models.invoices import CreditNote
from portal.db.rules import check, unique
from portal.formats.dates import day_text, month_text
from portal.models import Contract, Placement, School
from portal.models.base import Record, status_constraint


class ProposalStatus(models.TextChoices):
    PROPOSED = "proposed", pgettext_lazy("credit", "Proposed")
    APPROVED = "approved", pgettext_lazy("credit", "Approved")
    DECLINED = "declined", pgettext_lazy("credit", "Declined")
    WITHDRAWN = "withdrawn", pgettext_lazy("credit", "Withdrawn")


class CreditProposal(models.Model):
    """A credit for one month of a contract.

    Its figures never change. Other figures make another proposal, so what a person approves is
    what they were shown.
    """

    Status = ProposalStatus

    contract = models.ForeignKey(
        Contract, models.PROTECT, verbose_name=_("contract"), related_name="credit_proposals"
    )
    month = models.DateField(_("month"))
    fee = models.BigIntegerField(_("the month's fee (yen)"))
    booked = models.IntegerField(_("school-days booked"))
    missed = models.IntegerField(_("school-days missed"))
    yen = models.BigIntegerField(_("amount before tax (yen)"))
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PROPOSED)
    proposed_at = models.DateTimeField(_("proposed at"), auto_now_add=True)
    decided_at = models.DateTimeField(_("decided at"), null=True, blank=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("decided by"),
        null=True,
        blank=True,
        related_name="+",
    )
    reason = models.TextField(_("reason"), blank=True)
    credit_note = models.ForeignKey(
        CreditNote,
        models.PROTECT,
        verbose_name=_("return invoice"),
        null=True,
        blank=True,
        related_name="+",
    )

    class Meta:
        verbose_name = _("proposed credit")
        verbose_name_plural = _("proposed credits")
        ordering = ("-id",)
        default_permissions = ("view",)
        permissions = (("decide_creditproposal", _("Can approve and decline proposed credits")),)
        constraints = (
            status_constraint("proposal", ProposalStatus),
            unique(
                "proposal_one_waiting",
                ["contract", "month"],
                _("A credit is already proposed for this month of the contract."),
                condition=models.Q(status="proposed"),
            ),
            check(
                "proposal_within_fee",
                # A day that was left out may be worth less than ¥1.
                models.Q(yen__lte=models.F("fee"))
                & (models.Q(yen__gt=0) | models.Q(yen=0, status__in=["declined", "withdrawn"])),
                _("A credit is at least ¥1, and at most the month's fee."),
            ),
            check(
                "proposal_approved_with_document",
                ~models.Q(status="approved", credit_note__isnull=True),
                _("An approved credit has a return invoice."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.contract.code} {month_text(self.month)} ¥{self.yen:,}"


class MissedDay(models.Model):
    """A school-day that a proposal stands for. Withdrawing the proposal frees it."""

    proposal = models.ForeignKey(
        CreditProposal, models.CASCADE, verbose_name=_("proposed credit"), related_name="days"
    )
    placement = models.ForeignKey(
        Placement, models.PROTECT, verbose_name=_("placement"), related_name="+"
    )
    school = models.ForeignKey(School, models.PROTECT, verbose_name=_("school"), related_name="+")
    day = models.DateField(_("date"))

    class Meta:
        verbose_name = _("missed school-day")
        verbose_name_plural = _("school-days missed")
        default_permissions = ()
        constraints = (
            unique(
                "school_day_credited_once",
                ["placement", "school", "day"],
                _("This school-day is already part of a credit."),
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement} @ {self.school} {day_text(self.day)}"


class DarkDay(models.Model):
    """A school day on which a school played nothing, as the last look at all contracts found."""

    school = models.ForeignKey(School, models.CASCADE, verbose_name=_("school"), related_name="+")
    day = models.DateField(_("date"))
    is_widespread = models.BooleanField(_("most schools played nothing"))

    class Meta:
        verbose_name = verbose_name_plural = _("day without plays")
        default_permissions = ()
        constraints = (unique("dark_day_once", ["day", "school"], _("This is already noted.")),)

    def __str__(self) -> str:
        return f"{self.school} {day_text(self.day)}"


class Outage(Record):
    """Someone's word that there was school on a day when most schools played nothing."""

    day = models.DateField(_("date"))

    class Meta:
        verbose_name = verbose_name_plural = _("outage")
        default_permissions = ()
        constraints = (unique("outage_once", ["day"], _("This is already noted.")),)

    def __str__(self) -> str:
        return day_text(self.day)
