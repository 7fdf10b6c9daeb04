"""The names of the accounts, and the months whose journal is fixed."""

from typing import Any

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from billing.models.documents import frozen
from portal.db.rules import check, unique
from portal.formats.dates import month_text
from portal.models.base import Record, with_history


def _account(label: Any, usual: str) -> "models.CharField[str, str]":
    return models.CharField(label, max_length=12, default=usual)


@with_history()
class AccountNames(Record):
    """As the accounting software has them. There is at most one row."""

    id = models.SmallIntegerField(primary_key=True, default=1, editable=False)
    receivable = _account(_("receivables"), "売掛金")
    deferred = _account(_("billed ahead"), "前受金")
    accrued = _account(_("earned before it is billed"), "未収収益")
    sales = _account(_("revenue"), "売上高")
    returns = _account(_("returns"), "売上値引高")
    commission = _account(_("agencies' commission"), "販売手数料")
    fees = _account(_("bank and card fees"), "支払手数料")
    bank = _account(_("bank"), "普通預金")
    bank_sub = models.CharField(_("the bank's sub-account"), max_length=12, blank=True)
    stripe = _account(_("money at Stripe"), "未収入金")

    class Meta:
        verbose_name = verbose_name_plural = _("account names")
        default_permissions = ("view", "add", "change")
        constraints = (
            check(
                "account_names_single", models.Q(id=1), _("There is only one set of account names.")
            ),
        )

    def __str__(self) -> str:
        return str(self._meta.verbose_name)


class ClosedMonth(Record):
    """It closes every month before it too. Reopening keeps the row, as a record."""

    month = models.DateField(_("month"))
    # Each is a `billing.books.entries.Entry` that no earlier closing holds.
    entries = models.JSONField(_("journal"))
    # As they stood: the account names, and the page's three ties.
    names = models.JSONField(_("account names"))
    ties = models.JSONField(_("figures"))
    reopened_at = models.DateTimeField(_("reopened at"), null=True, blank=True)
    reopened_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("reopened by"),
        null=True,
        blank=True,
        related_name="+",
    )
    reason = models.CharField(_("reason"), max_length=200, blank=True)

    class Meta:
        verbose_name = _("closed month")
        verbose_name_plural = _("closed months")
        ordering = ("-month", "-id")
        default_permissions = ("view", "add")
        permissions = (("reopen_closedmonth", _("Can reopen a closed month")),)
        constraints = (
            unique(
                "month_closed_once",
                ["month"],
                _("This month is closed already."),
                condition=models.Q(reopened_at=None),
            ),
            check(
                "month_reopened_with_reason",
                models.Q(reopened_at=None) | ~models.Q(reason=""),
                _("Reopening a month needs a reason."),
            ),
        )
        triggers = frozen("month", "entries", "names", "ties")

    def __str__(self) -> str:
        return month_text(self.month)
