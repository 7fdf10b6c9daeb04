import uuid
from collections.abc import Callable
from typing import TypeVar

import pghistory
from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.db.rules import check, unique

ModelClass = TypeVar("ModelClass", bound=type[models.Model])


class Record(models.Model):
    created_at = models.DateTimeField(
        _("created at"), default=timezone.now, db_default=Now(), editable=False
    )
    # Null when cron, a webhook or the API wrote the row.
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("created by"),
        null=True,
        blank=True,
        editable=False,
        related_name="+",
    )

    class Meta:
        abstract = True


class CodedRecord(Record):
    """Known to programs by a UUID, and to people and sheets by a code."""

    id = models.UUIDField(_("ID"), primary_key=True, default=uuid.uuid4, editable=False)
    code = models.CharField(_("code"), max_length=40)
    note = models.TextField(
        _("note"), blank=True, db_default="", default="", help_text=_("Only staff see this.")
    )

    class Meta:
        abstract = True


def code_constraints(table: str) -> list[models.BaseConstraint]:
    return [
        unique(f"{table}_code_unique", ["code"], _("This code is already in use.")),
        check(f"{table}_code_given", ~models.Q(code=""), _("The code cannot be empty.")),
    ]


def period_constraint(table: str) -> models.CheckConstraint:
    return check(
        f"{table}_period_in_order",
        models.Q(ends_on__isnull=True) | models.Q(ends_on__gte=models.F("starts_on")),
        _("The last day cannot be before the first day."),
    )


def years_constraint(table: str) -> models.CheckConstraint:
    """Catches a mistyped year, and keeps the day after a period within what Python can hold."""
    years = ("2000-01-01", "2099-12-31")
    return check(
        f"{table}_years_plausible",
        models.Q(starts_on__range=years)
        & (models.Q(ends_on__isnull=True) | models.Q(ends_on__range=years)),
        _("Dates must be between 2000 and 2099. Leave the last day empty for no end."),
    )


def status_constraint(table: str, statuses: type[models.TextChoices]) -> models.CheckConstraint:
    return check(
        f"{table}_status_known",
        models.Q(status__in=statuses.values),
        _("The status is not one of the known ones."),
    )


def with_history(*exclude: str) -> Callable[[ModelClass], ModelClass]:
    """Record every insert, change and delete by trigger, whoever makes it."""
    decorator: Callable[[ModelClass], ModelClass] = pghistory.track(
        pghistory.InsertEvent(),
        pghistory.UpdateEvent(),
        pghistory.DeleteEvent(),
        exclude=list(exclude),
        meta={"default_permissions": ()},
    )
    return decorator
