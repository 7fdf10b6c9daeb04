"""What we issue. Each keeps its own copy of both parties and of its lines."""

import uuid
from typing import TYPE_CHECKING

import pgtrigger
from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from portal.db.rules import Rule, changed, check, unique
from portal.models import Advertiser, Contract
from portal.models.base import Record

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

_FROZEN = _(
    "This has been issued or booked, so it cannot be changed or deleted. "
    "Correct it with a return invoice or a refund."
)


STANDARD_TAX_RATE = 10


def frozen(*columns: str, message: "StrOrPromise" = _FROZEN) -> tuple[Rule, Rule]:
    """Refuse a delete, and a change to these columns, or to any if none is named."""
    differs = changed(*columns) if columns else pgtrigger.Condition("OLD IS DISTINCT FROM NEW")
    return (
        Rule(
            name="frozen",
            message=message,
            offender="SELECT ''",
            operation=pgtrigger.Update,
            condition=differs,
        ),
        Rule(name="kept", message=message, offender="SELECT ''", operation=pgtrigger.Delete),
    )


class DocumentKind(models.TextChoices):
    INVOICE = "invoice", _("Invoice")
    CREDIT_NOTE = "credit_note", _("Return invoice")
    RECEIPT = "receipt", _("Receipt")
    # Owed on an invoice of the system before Keiji. It can be paid, but was not issued here.
    OPENING = "opening", _("Balance brought in")


class Document(Record):
    """What invoices, return invoices and receipts share. Amounts are whole yen."""

    Kind = DocumentKind

    id = models.UUIDField(_("ID"), primary_key=True, default=uuid.uuid4, editable=False)
    kind = models.CharField(_("kind"), max_length=12, choices=Kind)
    series = models.CharField(_("number series"), max_length=4, blank=True)
    serial = models.IntegerField(_("serial number"))
    number = models.CharField(_("number"), max_length=24)
    issued_on = models.DateField(_("issued on"))
    advertiser = models.ForeignKey(
        Advertiser, models.PROTECT, verbose_name=_("advertiser"), related_name="documents"
    )
    # Each is a `billing.documents.wording.Party`, as it stood on the day of issue.
    issuer = models.JSONField(_("issuer"))
    recipient = models.JSONField(_("recipient"))
    line_count = models.IntegerField(_("number of lines"))
    # One {"rate", "subtotal", "tax"} per rate.
    taxes = models.JSONField(_("tax by rate"))
    subtotal = models.BigIntegerField(_("before tax"))
    tax = models.BigIntegerField(_("tax"))
    total = models.BigIntegerField(_("total"))

    class Meta:
        verbose_name = _("document")
        verbose_name_plural = _("documents")
        ordering = ("-issued_on", "-number")
        default_permissions = ("view",)
        permissions = (("send_document", _("Can send documents again")),)
        indexes = (
            # Thousands are issued on one day, and a list wants only the first of them.
            models.Index(name="document_in_order", fields=["issued_on", "number"]),
            # So that adding up all documents reads none of their wide rows.
            models.Index(
                name="document_totals",
                fields=["kind"],
                include=["id", "total", "issued_on", "advertiser"],
            ),
        )
        constraints = (
            unique("document_number_unique", ["number"], _("This number has been issued.")),
            unique(
                "document_serial_unique",
                ["kind", "series", "serial"],
                _("This number has been issued."),
            ),
            check(
                "document_total_adds_up",
                models.Q(total=models.F("subtotal") + models.F("tax"), total__gt=0),
                _("A document's total is its subtotal plus tax, and more than ¥0."),
            ),
        )
        triggers = (
            *frozen(),
            Rule(
                name="numbered_without_gaps",
                message=_("Number %(subject)s would leave a gap in its series."),
                offender="""
                    SELECT NEW.number WHERE NEW.serial <> 1 AND NOT EXISTS (
                        SELECT FROM billing_document
                        WHERE (kind, series, serial) = (NEW.kind, NEW.series, NEW.serial - 1)
                    )
                """,
                operation=pgtrigger.Insert,
            ),
            Rule(
                name="lines_add_up",
                message=_("The lines of %(subject)s do not add up to its subtotal."),
                offender="""
                    SELECT NEW.number FROM billing_line WHERE document_id = NEW.id
                    HAVING count(*) <> NEW.line_count OR COALESCE(sum(yen), 0) <> NEW.subtotal
                """,
                operation=pgtrigger.Insert,
                timing=pgtrigger.Deferred,
            ),
        )

    def __str__(self) -> str:
        return self.number

    @property
    def is_withdrawn(self) -> bool:
        return hasattr(self, "withdrawal")


# What corrections have given back of the line `sold`. Those that name no line go by their contract
# and days, or by their words.
CORRECTIONS_OF_LINE = """
    FROM billing_line back JOIN billing_creditnote note ON note.document_ptr_id = back.document_id
    WHERE note.original_id = sold.document_id AND note.purpose = 'correction' AND CASE
        WHEN back.corrects_id IS NOT NULL THEN back.corrects_id = sold.id
        WHEN back.contract_id IS NULL THEN back.description = sold.description
        ELSE back.contract_id = sold.contract_id
            AND back.starts_on BETWEEN sold.starts_on AND sold.ends_on
    END
"""
CREDITED_ONCE = "line_credited_within_amount"


class Line(models.Model):
    """An amount before tax. On a return invoice, a positive amount is given back."""

    document = models.ForeignKey(
        Document, models.PROTECT, verbose_name=_("document"), related_name="lines"
    )
    position = models.IntegerField(_("position"))
    description = models.CharField(_("description"), max_length=300)
    starts_on = models.DateField(_("first day"), null=True, blank=True)
    ends_on = models.DateField(_("last day"), null=True, blank=True)
    yen = models.BigIntegerField(_("amount before tax (yen)"))
    tax_rate = models.SmallIntegerField(_("tax rate (%)"), default=STANDARD_TAX_RATE)
    contract = models.ForeignKey(
        Contract,
        models.PROTECT,
        verbose_name=_("contract"),
        null=True,
        blank=True,
        related_name="document_lines",
    )
    detail = models.TextField(_("details"), blank=True, default="", db_default="")
    # For an agency: whose ad it is, and what has already been taken off `yen`.
    client = models.CharField(_("client"), max_length=200, blank=True, default="", db_default="")
    commission = models.BigIntegerField(_("commission (yen)"), default=0, db_default=0)
    corrects = models.ForeignKey(
        "self", models.PROTECT, verbose_name=_("line"), null=True, blank=True, related_name="+"
    )

    class Meta:
        verbose_name = _("line")
        verbose_name_plural = _("lines")
        ordering = ("position",)
        default_permissions = ()
        constraints = (
            unique(
                "line_position_unique",
                ["document", "position"],
                _("The document already has a line in this position."),
            ),
        )
        triggers = (
            *frozen(),
            Rule(
                name="no_line_after_issue",
                message=_("%(subject)s has been issued, so no line can be added to it."),
                offender="""
                    SELECT number FROM billing_document
                    WHERE id = NEW.document_id AND NEW.position NOT BETWEEN 1 AND line_count
                """,
                operation=pgtrigger.Insert,
            ),
            Rule(
                name=CREDITED_ONCE,
                message=_("That would give back more of “%(subject)s” than it charged."),
                offender=f"""
                    SELECT sold.description FROM billing_creditnote own
                    JOIN billing_line sold ON sold.document_id = own.original_id
                    WHERE own.document_ptr_id = NEW.document_id AND EXISTS (
                        SELECT {CORRECTIONS_OF_LINE}
                        HAVING bool_or(back.id = NEW.id) AND sum(back.yen) > sold.yen
                    )
                """,  # noqa: S608
                operation=pgtrigger.Insert,
            ),
        )

    def __str__(self) -> str:
        return self.description

    @property
    def gross(self) -> int:
        return self.yen + self.commission


class DocumentFile(models.Model):
    """A document's PDF. It is stored once, so every copy that leaves is the same bytes."""

    document = models.OneToOneField(
        Document, models.PROTECT, verbose_name=_("document"), primary_key=True, related_name="pdf"
    )
    file = models.FileField(_("file"), max_length=200)
    sha256 = models.CharField(_("SHA-256"), max_length=64)
    stored_at = models.DateTimeField(_("stored at"), db_default=Now())

    class Meta:
        verbose_name = _("PDF")
        verbose_name_plural = _("PDFs")
        default_permissions = ()
        triggers = frozen()

    def __str__(self) -> str:
        return self.sha256
