from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _
from stdnum.jp import cn

from billing.models.documents import frozen
from portal.db.rules import check
from portal.models.advertisers import Reminding
from portal.models.base import Record, with_history


def validate_registration_number(number: str) -> None:
    if not cn.is_valid(number.removeprefix("T")):
        raise ValidationError(
            _("This is not a registration number: check its 13 digits for a typing mistake."),
            code="check_digit",
        )


class Rounding(models.TextChoices):
    DOWN = "down", _("Round down")
    NEAREST = "nearest", _("Round half up")
    UP = "up", _("Round up")


class HolidayShift(models.TextChoices):
    EARLIER = "earlier", _("The business day before")
    LATER = "later", _("The business day after")


class Picture(models.Model):
    """A logo or a seal. It never changes, so a document that names it keeps its looks."""

    sha256 = models.CharField(_("SHA-256"), max_length=64, primary_key=True)
    png = models.BinaryField(_("file"))

    class Meta:
        verbose_name = verbose_name_plural = _("logo or seal")
        default_permissions = ()
        triggers = frozen()

    def __str__(self) -> str:
        return self.sha256[:12]


def _picture(label: Any) -> "models.ForeignKey[Any, Any]":
    return models.ForeignKey(
        Picture, models.PROTECT, verbose_name=label, null=True, blank=True, related_name="+"
    )


@with_history()
class Issuer(Record):
    """Our own company, as documents show it. There is one row."""

    id = models.SmallIntegerField(primary_key=True, default=1, editable=False)
    name = models.CharField(_("company name"), max_length=200)
    registration_number = models.CharField(
        _("registration number"),
        max_length=14,
        blank=True,
        validators=[validate_registration_number],
        help_text=_("T and 13 digits. Without one, documents are not qualified invoices."),
    )
    postal_code = models.CharField(_("postal code"), max_length=8, blank=True)
    address = models.CharField(_("address"), max_length=300)
    phone = models.CharField(_("phone"), max_length=30, blank=True)
    email = models.EmailField(_("mail address"), help_text=_("Documents are mailed from it."))
    bank_account = models.CharField(
        _("bank account"),
        max_length=300,
        help_text=_("Bank, branch, kind of account, number and holder, as invoices show them."),
    )
    rounding = models.CharField(
        _("rounding of tax"), max_length=10, choices=Rounding, default=Rounding.DOWN
    )
    months_to_pay = models.SmallIntegerField(
        _("months to pay"),
        default=1,
        help_text=_("1 makes an invoice due at the end of the month after it is issued."),
    )
    holiday_shift = models.CharField(
        _("a due date on a bank holiday moves to"),
        max_length=10,
        choices=HolidayShift,
        default=HolidayShift.EARLIER,
    )
    series = models.CharField(
        _("number series"),
        max_length=4,
        blank=True,
        help_text=_("Capital letters put before the serial number. A new series starts from 1."),
    )
    smallest_credit_yen = models.IntegerField(
        _("smallest credit to propose (yen)"),
        default=1,
        db_default=1,
        help_text=_("Before tax, for a contract and month. Less is not worth a return invoice."),
    )
    largest_bank_fee_yen = models.IntegerField(
        _("largest bank fee (yen)"),
        default=1100,
        db_default=1100,
        help_text=_("A transfer that is short by more is queried before the rest is written off."),
    )
    transfer_receipts = models.BooleanField(
        _("receipts for transfers"), default=True, db_default=True
    )
    small_returns_sent = models.BooleanField(
        _("send return invoices under ¥10,000"),
        default=True,
        db_default=True,
        help_text=_("They are issued and kept either way. An advertiser can have its own setting."),
    )
    invoice_note = models.CharField(
        _("note on invoices"), max_length=300, blank=True, default="", db_default=""
    )
    reminders = models.CharField(
        _("reminders"),
        max_length=10,
        choices=Reminding,
        default="automatic",
        db_default="automatic",
    )
    bank_known_through = models.DateField(
        _("transfers are entered through"),
        null=True,
        blank=True,
        help_text=_(
            "For reminders, if you type transfers in. An imported statement counts by itself."
        ),
    )
    logo = _picture(_("logo"))
    seal = _picture(_("seal"))

    class Meta:
        verbose_name = _("issuer")
        verbose_name_plural = _("issuer")
        default_permissions = ("view", "add", "change")
        constraints = (
            check("issuer_is_single", models.Q(id=1), _("There is only one issuer.")),
            check("issuer_name_given", ~models.Q(name=""), _("The issuer needs a name.")),
            check(
                "issuer_registration_number_shape",
                models.Q(registration_number__regex=r"^(T[0-9]{13})?$"),
                _("A registration number is T and 13 digits."),
            ),
            check(
                "issuer_months_to_pay_in_range",
                models.Q(months_to_pay__range=(0, 6)),
                _("The months to pay are from 0 to 6."),
            ),
            check(
                "issuer_series_in_capitals",
                models.Q(series__regex=r"^[A-Z]*$"),
                _("A number series is made of the capital letters A to Z."),
            ),
        )

    def __str__(self) -> str:
        return self.name
