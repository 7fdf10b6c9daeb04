from django.db import models
from django.utils.translation import gettext_lazy as _

from billing.models.documents import frozen
from billing.models.payments import Payment
from portal.db.rules import unique
from portal.models.base import Record, with_history

# Any other status, even one that Stripe adds later, needs a person.
UNDER_REVIEW = ("warning_under_review", "under_review", "appeal_under_review")
DECIDED = ("warning_closed", "won", "lost", "prevented")


@with_history()
class Dispute(Record):
    payment = models.ForeignKey(
        Payment, models.PROTECT, verbose_name=_("payment"), related_name="disputes"
    )
    stripe_id = models.CharField(_("Stripe dispute"), max_length=255)
    # Stripe's own word, so that one we have never seen is kept too.
    status = models.CharField(_("status"), max_length=40)
    status_at = models.DateTimeField(_("status as of"))
    evidence_due_at = models.DateTimeField(_("evidence due at"), null=True, blank=True)

    class Meta:
        verbose_name = _("dispute")
        verbose_name_plural = _("disputes")
        ordering = ("-id",)
        default_permissions = ("view",)
        constraints = (
            unique("dispute_booked_once", ["stripe_id"], _("This dispute is already recorded.")),
        )

    def __str__(self) -> str:
        return self.stripe_id


class DisputeMovement(models.Model):
    """Money that a dispute took (negative) or gave back, as one of Stripe's transactions."""

    dispute = models.ForeignKey(
        Dispute, models.PROTECT, verbose_name=_("dispute"), related_name="movements"
    )
    balance_transaction = models.CharField(_("Stripe transaction"), max_length=255)
    yen = models.BigIntegerField(_("amount (yen)"))
    fee_yen = models.BigIntegerField(_("Stripe's fee (yen)"))
    moved_on = models.DateField(_("date"))

    class Meta:
        verbose_name = _("disputed money")
        verbose_name_plural = _("disputed money")
        ordering = ("id",)
        default_permissions = ()
        constraints = (
            unique(
                "dispute_movement_booked_once",
                ["balance_transaction"],
                _("This Stripe transaction has already been booked."),
            ),
        )
        triggers = frozen()

    def __str__(self) -> str:
        return self.balance_transaction
