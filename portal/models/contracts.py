from uuid import UUID

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.locks import takes_sales_lock
from portal.db.rules import changed, check, unique
from portal.formats.dates import day_text
from portal.models import contract_rules
from portal.models.advertisers import Advertiser
from portal.models.base import (
    CodedRecord,
    Record,
    code_constraints,
    period_constraint,
    status_constraint,
    with_history,
    years_constraint,
)
from portal.models.booking_rule import moves_placements


class ContractStatus(models.TextChoices):
    DRAFT = "draft", _("Draft")
    ACTIVE = "active", _("Active")
    ENDED = "ended", _("Ended")


class BillingCycle(models.IntegerChoices):
    MONTHLY = 1, _("Every month")
    QUARTERLY = 3, _("Every 3 months")
    HALF_YEARLY = 6, _("Every 6 months")
    YEARLY = 12, _("Every 12 months")
    ONCE = 0, _("Once, for the whole period")


class BillingTiming(models.TextChoices):
    ADVANCE = "advance", _("In advance")
    ARREARS = "arrears", _("In arrears")


@with_history("version")
class Contract(CodedRecord):
    Status = ContractStatus

    advertiser = models.ForeignKey(
        Advertiser, models.PROTECT, verbose_name=_("advertiser"), related_name="contracts"
    )
    status = models.CharField(
        _("status"),
        max_length=10,
        choices=Status,
        default=Status.DRAFT,
        help_text=_("Only an active contract's placements go on air."),
    )
    starts_on = models.DateField(_("first day"))
    ends_on = models.DateField(
        _("last day"), null=True, blank=True, help_text=_("Leave empty for no end.")
    )
    billing_cycle = models.SmallIntegerField(
        _("billing cycle"), choices=BillingCycle, default=BillingCycle.MONTHLY, db_default=1
    )
    billing_timing = models.CharField(
        _("billing timing"),
        max_length=10,
        choices=BillingTiming,
        default=BillingTiming.ADVANCE,
        db_default="advance",
    )
    billed_through = models.DateField(
        _("billed elsewhere through"),
        null=True,
        blank=True,
        help_text=_("For a contract brought in from elsewhere: days up to this are not billed."),
    )
    total_yen = models.IntegerField(
        _("total price before tax (yen)"),
        null=True,
        blank=True,
        help_text=_("For the whole period, in place of monthly fees. Its months add up exactly."),
    )
    priced_through = models.DateField(
        _("the total price runs through"),
        null=True,
        blank=True,
        help_text=_("After an early end, the last day that was first agreed. Usually empty."),
    )
    billed_to = models.ForeignKey(
        Advertiser,
        models.PROTECT,
        verbose_name=_("billed to"),
        null=True,
        blank=True,
        related_name="client_contracts",
        help_text=_(
            "An agency that pays for it. Months that are already billed stay with their payer."
        ),
    )
    commission = models.DecimalField(
        _("commission (%)"), max_digits=4, decimal_places=2, null=True, blank=True
    )
    order_number = models.CharField(
        _("the customer's order number"), max_length=60, blank=True, default="", db_default=""
    )
    invoice_subject = models.CharField(
        _("subject on invoices"), max_length=100, blank=True, default="", db_default=""
    )
    invoice_note = models.CharField(
        _("note on invoices"), max_length=300, blank=True, default="", db_default=""
    )
    renews = models.OneToOneField(
        "self",
        models.PROTECT,
        verbose_name=_("renewal of"),
        null=True,
        blank=True,
        editable=False,
        related_name="renewal",
    )
    # Set by a trigger. The receiver uses it to tell a late copy from a newer one.
    version = models.BigIntegerField(_("version"), default=1, db_default=1, editable=False)

    class Meta:
        verbose_name = _("contract")
        verbose_name_plural = _("contracts")
        ordering = ("code",)
        constraints = (
            *code_constraints("contract"),
            status_constraint("contract", ContractStatus),
            period_constraint("contract"),
            years_constraint("contract"),
            check(
                "contract_billing_terms_known",
                models.Q(
                    billing_cycle__in=BillingCycle.values, billing_timing__in=BillingTiming.values
                ),
                _("The billing terms are not among the known ones."),
            ),
            check(
                "contract_billed_once_has_end",
                ~models.Q(billing_cycle=BillingCycle.ONCE, ends_on__isnull=True),
                _("A contract that is billed once for its whole period needs a last day."),
            ),
            check(
                "contract_total_has_end",
                models.Q(total_yen=None) | models.Q(total_yen__gte=0, ends_on__isnull=False),
                _("A total price cannot be negative, and needs the contract to have a last day."),
            ),
            check(
                "contract_billed_to_another",
                ~models.Q(billed_to=models.F("advertiser")),
                _("Leave “billed to” empty to bill the advertiser itself."),
            ),
            check(
                "contract_commission_has_agency",
                models.Q(commission=None)
                | models.Q(commission=0)
                | models.Q(commission__gt=0, billed_to__isnull=False),
                _("A commission cannot be negative, and needs an agency under “billed to”."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            contract_rules.fee_from_first_day(
                scope="contract.id = NEW.id", operation=pgtrigger.Insert | pgtrigger.Update
            ),
            contract_rules.placement_inside_contract(
                scope="contract.id = NEW.id",
                operation=pgtrigger.Update,
                condition=changed("starts_on", "ends_on"),
            ),
            contract_rules.ends_before_renewal(),
            contract_rules.creative_of_same_advertiser(
                scope="contract.id = NEW.id",
                operation=pgtrigger.Update,
                condition=changed("advertiser_id"),
            ),
            *moves_placements(
                "ARRAY(SELECT id FROM portal_placement WHERE contract_id = NEW.id)",
                operation=pgtrigger.Update,
                condition=changed("advertiser_id"),
            ),
        )

    def __str__(self) -> str:
        return self.code

    @property
    def payer_id(self) -> UUID:
        return self.billed_to_id or self.advertiser_id


@with_history()
class Fee(Record):
    """A price from a day on. A new price is a new row, so it never rewrites the past."""

    contract = models.ForeignKey(
        Contract, models.CASCADE, verbose_name=_("contract"), related_name="fees"
    )
    starts_on = models.DateField(_("applies from"))
    monthly_yen = models.IntegerField(_("monthly fee before tax (yen)"))

    class Meta:
        verbose_name = _("fee")
        verbose_name_plural = _("fees")
        ordering = ("starts_on",)
        constraints = (
            unique(
                "fee_one_per_day",
                ["contract", "starts_on"],
                _("The contract already has a fee from this day."),
            ),
            check("fee_not_negative", models.Q(monthly_yen__gte=0), _("A fee cannot be negative.")),
        )
        triggers = (
            takes_sales_lock(),
            contract_rules.fee_from_first_day(
                scope="contract.id = OLD.contract_id", operation=pgtrigger.Update | pgtrigger.Delete
            ),
        )

    def __str__(self) -> str:
        words = {"yen": f"{self.monthly_yen:,}", "day": day_text(self.starts_on)}
        return _("¥%(yen)s from %(day)s") % words
