import pgtrigger
from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.locks import takes_sales_lock
from portal.db.rules import changed, check, unique
from portal.db.search import folded
from portal.models.base import (
    CodedRecord,
    Record,
    code_constraints,
    status_constraint,
    with_history,
)
from portal.models.booking_rule import moves_placements


@with_history()
class Category(Record):
    name = models.CharField(_("name"), max_length=60)

    class Meta:
        verbose_name = _("category")
        verbose_name_plural = _("categories")
        ordering = ("name",)
        constraints = (
            unique("category_name_unique", ["name"], _("This category already exists.")),
            check("category_name_given", ~models.Q(name=""), _("A category needs a name.")),
        )
        triggers = (takes_sales_lock(),)

    def __str__(self) -> str:
        return self.name


class AdvertiserStatus(models.TextChoices):
    ACTIVE = "active", _("Active")
    PAUSED = "paused", _("Paused")


@with_history("version", "folded_name", "folded_billing_name")
class Advertiser(CodedRecord):
    Status = AdvertiserStatus

    name = models.CharField(_("company name"), max_length=200)
    category = models.ForeignKey(
        Category,
        models.PROTECT,
        verbose_name=_("category"),
        null=True,
        blank=True,
        related_name="advertisers",
    )
    status = models.CharField(
        _("status"),
        max_length=10,
        choices=Status,
        default=Status.ACTIVE,
        help_text=_("A paused advertiser's ads are not played. They stay booked and billed."),
    )
    account_owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("account owner"),
        null=True,
        blank=True,
        related_name="accounts",
    )
    billing_name = models.CharField(
        _("name on invoices"),
        max_length=200,
        blank=True,
        default="",
        db_default="",
        help_text=_("Leave empty to use the company name."),
    )
    billing_contact = models.CharField(
        _("department or contact"), max_length=100, blank=True, default="", db_default=""
    )
    billing_postal_code = models.CharField(
        _("postal code"), max_length=8, blank=True, default="", db_default=""
    )
    billing_address = models.CharField(
        _("address"), max_length=300, blank=True, default="", db_default=""
    )
    billing_email = models.EmailField(
        _("mail address for invoices"), blank=True, default="", db_default=""
    )
    # Set by a trigger. The receiver uses it to tell a late copy from a newer one.
    version = models.BigIntegerField(_("version"), default=1, db_default=1, editable=False)

    folded_name = folded("name")
    folded_billing_name = folded("billing_name")

    class Meta:
        verbose_name = _("advertiser")
        verbose_name_plural = _("advertisers")
        ordering = ("code",)
        constraints = (
            *code_constraints("advertiser"),
            status_constraint("advertiser", AdvertiserStatus),
            check("advertiser_name_given", ~models.Q(name=""), _("An advertiser needs a name.")),
        )
        triggers = (
            takes_sales_lock(),
            *moves_placements(
                """ARRAY(
                    SELECT own.id FROM portal_placement own
                    JOIN portal_contract contract ON contract.id = own.contract_id
                    WHERE contract.advertiser_id = NEW.id
                )""",
                operation=pgtrigger.Update,
                condition=changed("category_id"),
            ),
        )

    def __str__(self) -> str:
        return f"{self.name} ({self.code})"
