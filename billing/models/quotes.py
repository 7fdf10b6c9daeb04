"""A quote is a frozen copy of what a draft contract offered. Only its answer is added later."""

import uuid

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from billing.models.documents import frozen
from portal.db.locks import takes_sales_lock
from portal.db.rules import Rule, changed, check, unique
from portal.models import Advertiser, Contract
from portal.models.base import Record, status_constraint

_FROZEN = _("A quote cannot be changed or deleted. Change the offer, which makes a new quote.")


class QuoteStatus(models.TextChoices):
    OPEN = "open", pgettext_lazy("quote", "Not answered")
    ACCEPTED = "accepted", pgettext_lazy("quote", "Accepted")
    DECLINED = "declined", pgettext_lazy("quote", "Declined")
    REPLACED = "replaced", pgettext_lazy("quote", "Replaced")


class Quote(Record):
    Status = QuoteStatus

    id = models.UUIDField(_("ID"), primary_key=True, default=uuid.uuid4, editable=False)
    serial = models.IntegerField(_("serial number"))
    number = models.CharField(_("number"), max_length=24)
    contract = models.ForeignKey(
        Contract, models.PROTECT, verbose_name=_("contract"), related_name="quotes"
    )
    # Whoever would pay, which may be an agency. Only its contacts can open the quote.
    advertiser = models.ForeignKey(
        Advertiser, models.PROTECT, verbose_name=_("advertiser"), related_name="quotes"
    )
    issued_on = models.DateField(_("issued on"))
    valid_until = models.DateField(_("valid until"))
    # Each is a `billing.documents.wording.Party`.
    issuer = models.JSONField(_("issuer"))
    recipient = models.JSONField(_("recipient"))
    # A `billing.quotes.offer.Offer`.
    offer = models.JSONField(_("offer"))
    # Of the contract's terms. When they no longer give it, the quote cannot be accepted.
    fingerprint = models.CharField(_("SHA-256"), max_length=64)
    # For the whole period, or for a month if it has no end.
    subtotal = models.BigIntegerField(_("before tax"))
    tax = models.BigIntegerField(_("tax"))
    with_report = models.BooleanField(_("report attached"), default=False)

    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.OPEN)
    answered_at = models.DateTimeField(_("answered at"), null=True, blank=True)
    answered_by = models.CharField(_("answered by"), max_length=400, blank=True)
    reason = models.CharField(_("reason"), max_length=1000, blank=True)

    class Meta:
        verbose_name = _("quote")
        verbose_name_plural = _("quotes")
        ordering = ("-serial",)
        default_permissions = ("view", "add")
        permissions = (("answer_quote", _("Can record the answer to a quote")),)
        constraints = (
            unique("quote_serial_unique", ["serial"], _("This number has been issued.")),
            unique(
                "quote_one_open_per_contract",
                ["contract"],
                _("The contract has another quote that waits for an answer."),
                condition=models.Q(status="open"),
            ),
            status_constraint("quote", QuoteStatus),
            check(
                "quote_answer_has_time",
                models.Q(status__in=["accepted", "declined"]) ^ models.Q(answered_at=None),
                _("A quote's answer is recorded with its time."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            *frozen(
                *("serial", "number", "contract_id", "advertiser_id", "issued_on", "valid_until"),
                *("issuer", "recipient", "offer", "fingerprint", "subtotal", "tax"),
                message=_FROZEN,
            ),
            Rule(
                name="quote_answered_once",
                message=_("Quote %(subject)s is closed. To offer again, send a new quote."),
                offender="SELECT OLD.number WHERE OLD.status <> 'open'",
                operation=pgtrigger.Update,
                condition=changed("status", "answered_at", "answered_by", "reason"),
            ),
        )

    def __str__(self) -> str:
        return self.number

    @property
    def total(self) -> int:
        return self.subtotal + self.tax


class QuoteFile(models.Model):
    """A quote's PDF. It is stored once, so every copy that leaves is the same bytes."""

    quote = models.OneToOneField(Quote, models.PROTECT, primary_key=True, related_name="pdf")
    file = models.FileField(max_length=200)
    sha256 = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()
        triggers = frozen(message=_FROZEN)

    def __str__(self) -> str:
        return self.sha256
