import re
from typing import Any

import pgtrigger
from django.conf import settings
from django.contrib.postgres.aggregates import ArrayAgg
from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator
from django.db import models
from django.db.models.functions import Coalesce
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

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


MONTH_END = 31
MOST_ADDRESSES = 5


def _days_up_to(last: int) -> list[tuple[int, Any]]:
    days = [(day, format_lazy(_("Day {day}"), day=day)) for day in range(1, last + 1)]
    return [(MONTH_END, _("Month end")), *days]


class PaymentMonth(models.IntegerChoices):
    SAME = 0, _("The same month")
    NEXT = 1, _("The next month")
    AFTER_NEXT = 2, _("The month after next")


class Delivery(models.TextChoices):
    MAIL = "mail", pgettext_lazy("delivery", "Mail")
    POST = "post", pgettext_lazy("delivery", "Post")


class Reminding(models.TextChoices):
    AUTOMATIC = "automatic", _("Sent by themselves")
    APPROVED = "approved", _("Sent once approved")
    OFF = "off", _("Not sent")


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, re.split(r"[\s,;、，；]+", text))))


def validate_addresses(text: str) -> None:
    addresses = addresses_in(text)
    if len(addresses) > MOST_ADDRESSES:
        raise ValidationError(
            _("Give at most %(most)d addresses."), params={"most": MOST_ADDRESSES}
        )
    for address in addresses or [text]:
        wrong = _("“%(address)s” is not a mail address.") % {"address": address.replace("%", "%%")}
        EmailValidator(wrong)(address)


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
    billing_email = models.CharField(
        _("mail address for invoices"),
        max_length=1000,
        blank=True,
        default="",
        db_default="",
        validators=[validate_addresses],
        help_text=_("Put a comma between several."),
    )
    delivery = models.CharField(
        _("documents go by"), max_length=4, choices=Delivery, default="mail", db_default="mail"
    )
    closing_day = models.SmallIntegerField(
        _("closing day"),
        choices=_days_up_to(27),
        null=True,
        blank=True,
        help_text=_("With no terms, an invoice is dated when issued, and due as the issuer sets."),
    )
    payment_month = models.SmallIntegerField(
        _("payment month"), choices=PaymentMonth, null=True, blank=True
    )
    payment_day = models.SmallIntegerField(
        _("payment day"), choices=_days_up_to(30), null=True, blank=True
    )
    payer_name = models.CharField(
        _("payer name"),
        max_length=300,
        blank=True,
        default="",
        db_default="",
        help_text=_("As the bank shows it. Put 、 between several. Keiji also learns them."),
    )
    reminders = models.CharField(
        _("reminders"),
        max_length=10,
        choices=Reminding,
        blank=True,
        default="",
        db_default="",
        help_text=_("Leave empty to follow the issuer."),
    )
    # Both None to follow the issuer.
    transfer_receipts = models.BooleanField(_("receipts for transfers"), null=True, blank=True)
    small_returns_sent = models.BooleanField(
        _("send return invoices under ¥10,000"), null=True, blank=True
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
            check(
                "advertiser_terms_known",
                models.Q(delivery__in=Delivery.values, payment_month__range=(0, 2))
                & models.Q(payment_day__range=(1, MONTH_END))
                & (models.Q(closing_day__range=(1, 27)) | models.Q(closing_day=MONTH_END)),
                _("The billing terms are not among the known ones."),
            ),
            check(
                "advertiser_pays_after_closing",
                models.Q(payment_month__gt=0)
                | models.Q(payment_day__gte=Coalesce("closing_day", MONTH_END))
                | models.Q(payment_day=None),
                _("The payment day cannot come before the closing day. Check the payment month."),
            ),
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

    @property
    def addresses(self) -> list[str]:
        """For invoices: its own, and those of its contacts who get them."""
        if (contacts := getattr(self, "invoice_contacts", None)) is None:
            contacts = [each.email for each in self.contacts.all() if each.gets_invoices]
        own = addresses_in(self.billing_email)
        return own + [each for each in contacts if each.lower() not in map(str.lower, own)]

    @property
    def report_addresses(self) -> list[str]:
        """With no contact for them, reports go where invoices do."""
        return [each.email for each in self.contacts.all() if each.gets_reports] or self.addresses

    @property
    def by_post(self) -> bool:
        return self.delivery == Delivery.POST

    @property
    def has_terms(self) -> bool:
        return (self.closing_day, self.payment_month, self.payment_day) != (None, None, None)


def with_addresses(advertisers: models.QuerySet[Advertiser]) -> models.QuerySet[Advertiser]:
    """Reads `addresses` in the same query. A prefetch would add one to each invoice's commit."""
    wanted = models.Q(contacts__gets_invoices=True)
    emails = ArrayAgg("contacts__email", filter=wanted, order_by="contacts__id", default=[])
    return advertisers.annotate(invoice_contacts=emails)
