from typing import Self

import pgtrigger
from django.db import models
from django.utils.translation import gettext, pgettext
from django.utils.translation import gettext_lazy as _

from portal.db.locks import takes_sales_lock
from portal.db.rules import Rule, check, unique
from portal.formats.dates import day_text
from portal.models import contract_rules, rotation_rule
from portal.models.base import (
    CodedRecord,
    Record,
    code_constraints,
    period_constraint,
    status_constraint,
    with_history,
    years_constraint,
)
from portal.models.booking_rule import bookings_match, moves_placements
from portal.models.contracts import Contract
from portal.models.creatives import Creative
from portal.models.schools import Loop, School
from portal.project import signage


class PlacementStatus(models.TextChoices):
    HELD = "held", _("Held")
    CONFIRMED = "confirmed", _("Confirmed")
    CANCELLED = "cancelled", _("Cancelled")
    ENDED = "ended", _("Ended")


# The partner API's limit on the ads of one item.
MOST_SCHOOLS = 5000
# How the writer of bookings tells the database which receiver's limit holds.
PROTOCOL_SETTING = "keiji.signage_protocol"
RUNNING = (PlacementStatus.HELD, PlacementStatus.CONFIRMED)
# Placements that are booked, or could be booked again.
OFFERED = models.Q(status__in=RUNNING) | models.Q(was_released=True)

# What the schools should have: a placement is on air while these records have these statuses.
# The screens themselves keep to its period, and leave out a paused advertiser's ads.
ON_AIR: dict[str, str] = {
    "placement": PlacementStatus.CONFIRMED,
    "contract": Contract.Status.ACTIVE,
    "creative": Creative.Status.APPROVED,
}
# For a query that calls its tables by those names.
ON_AIR_SQL = " AND ".join(f"{record}.status = '{status}'" for record, status in ON_AIR.items())


class PlacementQuerySet(models.QuerySet["Placement"]):
    def on_air(self) -> Self:
        lookups = {
            f"{record}__status".removeprefix("placement__"): status
            for record, status in ON_AIR.items()
        }
        return self.filter(**lookups)

    def with_names(self) -> Self:
        """Loads what `where` and a list of placements show."""
        related = ("contract__advertiser", "primary_school", "loop", "creative")
        return self.select_related(*related).prefetch_related("schools")


@with_history()
class Placement(CodedRecord):
    Status = PlacementStatus

    contract = models.ForeignKey(
        Contract, models.PROTECT, verbose_name=_("contract"), related_name="placements"
    )
    primary_school = models.ForeignKey(
        School,
        models.PROTECT,
        verbose_name=_("primary school"),
        null=True,
        blank=True,
        related_name="primary_placements",
        help_text=_("Usually empty. It shows the ad whether or not it is in the loop."),
    )
    schools: "models.ManyToManyField[School, PlacementSchool]" = models.ManyToManyField(
        School, through="PlacementSchool", related_name="+", verbose_name=_("schools")
    )
    loop = models.ForeignKey(
        Loop,
        models.PROTECT,
        verbose_name=_("loop"),
        null=True,
        blank=True,
        related_name="placements",
        help_text=_("Every school in the loop shows the ad too."),
    )
    creative = models.ForeignKey(
        Creative,
        models.PROTECT,
        verbose_name=_("creative"),
        null=True,
        blank=True,
        related_name="placements",
    )
    status = models.CharField(
        _("status"),
        max_length=10,
        choices=Status,
        default=Status.HELD,
        help_text=_(
            "It goes on air once confirmed, with an active contract and approved creative."
        ),
    )
    held_until = models.DateField(
        _("held until"),
        null=True,
        blank=True,
        help_text=_("The last day on which a hold keeps its seconds. Leave empty for 14 days."),
    )
    # Tells a hold that lapsed, or whose quote was declined, from one that someone called off.
    was_released = models.BooleanField(
        _("hold released"), default=False, db_default=False, editable=False
    )
    renews = models.ForeignKey(
        "self",
        models.SET_NULL,
        verbose_name=_("renewal of"),
        null=True,
        blank=True,
        editable=False,
        related_name="renewals",
    )
    starts_on = models.DateField(_("first day"))
    ends_on = models.DateField(
        _("last day"), null=True, blank=True, help_text=_("Leave empty for no end.")
    )
    seconds = models.SmallIntegerField(_("seconds"), default=15)
    display_order = models.SmallIntegerField(_("order in the rotation"), default=0)

    objects = PlacementQuerySet.as_manager()

    class Meta:
        verbose_name = _("placement")
        verbose_name_plural = _("placements")
        ordering = ("code",)
        constraints = (
            *code_constraints("placement"),
            status_constraint("placement", PlacementStatus),
            period_constraint("placement"),
            years_constraint("placement"),
            check(
                "placement_seconds_in_range",
                models.Q(seconds__range=(1, 300)),
                _("An ad lasts from 1 to 300 seconds."),
            ),
            check(
                "placement_order_not_negative",
                models.Q(display_order__gte=0),
                _("The order in the rotation cannot be negative."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            rotation_rule.every_hold_expires(),
            rotation_rule.checks_larger_placement(),
            contract_rules.placement_inside_contract(
                scope="placement.id = NEW.id", operation=pgtrigger.Insert | pgtrigger.Update
            ),
            contract_rules.creative_of_same_advertiser(
                scope="placement.id = NEW.id",
                field="creative",
                operation=pgtrigger.Insert | pgtrigger.Update,
            ),
            *moves_placements("ARRAY[NEW.id]", operation=pgtrigger.Insert | pgtrigger.Update),
        )

    def __str__(self) -> str:
        return self.code

    @property
    def own_schools(self) -> list[School]:
        """Those that it names itself, and not through its loop."""
        primary = [self.primary_school] if self.primary_school else []
        return list(dict.fromkeys([*primary, *self.schools.all()]))

    @property
    def where(self) -> str:
        """Its loop and schools in a few words."""
        schools = list(self.schools.all()) if self.loop else self.own_schools
        names = [each.name for each in (self.loop, *schools) if each] or [gettext("At no school")]
        words = {"names": names[0], "more": len(names) - 1}
        return pgettext("schools", "%(names)s and %(more)d more") % words if names[1:] else names[0]

    def kept_off_air_by(self) -> list[str]:
        """The records of `ON_AIR` that are missing, or have another status."""
        records = {name: self if name == "placement" else getattr(self, name) for name in ON_AIR}
        return [name for name, each in records.items() if not each or each.status != ON_AIR[name]]


@with_history()
class PlacementSchool(Record):
    """A school that a placement names itself, so that a few schools need no loop."""

    placement = models.ForeignKey(
        Placement, models.CASCADE, verbose_name=_("placement"), related_name="chosen"
    )
    school = models.ForeignKey(School, models.PROTECT, verbose_name=_("school"), related_name="+")

    class Meta:
        verbose_name = verbose_name_plural = _("chosen school")
        default_permissions = ()  # Choosing one is a change to its placement.
        constraints = (
            unique(
                "placement_school_once",
                ["placement", "school"],
                _("The placement already has this school."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            *moves_placements(
                "ARRAY[NEW.placement_id, OLD.placement_id]",
                operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
            ),
        )

    def __str__(self) -> str:
        return str(self.school)


class WithdrawalReason(models.TextChoices):
    NOT_TARGETED = "not_targeted", _("The school is no longer one of the placement's")
    SCHOOL_CLOSED = "school_closed", _("The school has closed")
    AGREEMENT_ENDED = "agreement_ended", _("The school's agreement has ended")
    VETOED = "vetoed", _("The school vetoed this placement")
    CATEGORY_BANNED = "category_banned", _("The school bans the advertiser's category")
    CANCELLED = "cancelled", _("The placement was cancelled")
    ENDED = "ended", _("The placement ended")
    RECONNECTED = "reconnected", _("The school's ID at the receiver changed")


class BookingQuerySet(models.QuerySet["Booking"]):
    def live(self) -> Self:
        return self.filter(withdrawn_on__isnull=True)

    def waiting(self) -> Self:
        """Would be on air, but the school is not connected."""
        return self.live().filter(signage_id=None, placement__in=Placement.objects.on_air())


class Booking(models.Model):
    """A placement at one school, for the days of its period between these two dates.

    Only `portal.booking` writes these. A withdrawn one stays, since it is what tells the receiver
    to remove the ad.
    """

    placement = models.ForeignKey(
        Placement, models.CASCADE, verbose_name=_("placement"), related_name="bookings"
    )
    school = models.ForeignKey(
        School, models.PROTECT, verbose_name=_("school"), related_name="bookings"
    )
    signage_id = models.UUIDField(_("ID at the receiver"), null=True, blank=True)
    booked_on = models.DateField(_("booked on"))
    withdrawn_on = models.DateField(_("withdrawn on"), null=True, blank=True)
    withdrawn_because = models.CharField(
        _("why it was withdrawn"), max_length=20, choices=WithdrawalReason, blank=True
    )

    objects = BookingQuerySet.as_manager()

    class Meta:
        verbose_name = _("booking")
        verbose_name_plural = _("bookings")
        indexes = (
            models.Index(
                name="booking_withdrawn_on",
                fields=["withdrawn_on"],
                condition=models.Q(withdrawn_on__isnull=False),
            ),
        )
        constraints = (
            unique(
                "booking_one_live_per_school",
                ["placement", "school"],
                _("The placement is already booked at this school."),
                condition=models.Q(withdrawn_on__isnull=True),
            ),
            check(
                "booking_withdrawn_with_reason",
                models.Q(withdrawn_on__isnull=True, withdrawn_because="")
                | models.Q(withdrawn_on__isnull=False) & ~models.Q(withdrawn_because=""),
                _("A booking is withdrawn with both a day and a reason."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            rotation_rule.checks_new_bookings(),
            Rule(
                name="placement_fits_one_delivery",
                message=_(
                    "Placement %(subject)s would be at over 5,000 schools, which is more than the "
                    "receiver takes. Divide the loop, and make a placement for each part."
                ),
                offender=f"""
                    SELECT (SELECT code FROM portal_placement WHERE id = placement_id)
                    FROM (SELECT DISTINCT placement_id FROM new_rows) grown WHERE (
                        SELECT count(*) FROM portal_booking
                        WHERE placement_id = grown.placement_id AND withdrawn_on IS NULL
                    ) > {MOST_SCHOOLS}
                """,  # noqa: S608
                level=pgtrigger.Statement,
                operation=pgtrigger.Insert,
                referencing=pgtrigger.Referencing(new="new_rows"),
            ),
            Rule(
                name="placement_fits_one_request",
                message=_(
                    "Placement %(subject)s would be at over 200 schools, which is more than the "
                    "receiver takes. Divide its schools, and make a placement for each part."
                ),
                offender=f"""
                    SELECT (SELECT code FROM portal_placement WHERE id = placement_id)
                    FROM (SELECT DISTINCT placement_id FROM new_rows) grown
                    WHERE current_setting('{PROTOCOL_SETTING}', true) = 'kimiterrace' AND (
                        SELECT count(*) FROM portal_booking
                        WHERE placement_id = grown.placement_id AND withdrawn_on IS NULL
                    ) > {signage.MOST_SCHOOLS}
                """,  # noqa: S608
                level=pgtrigger.Statement,
                operation=pgtrigger.Insert,
                referencing=pgtrigger.Referencing(new="new_rows"),
            ),
            Rule(
                name="booking_keeps_its_address",
                message=_(
                    "A booking keeps its placement, its school and its ID at the receiver, and "
                    "stays withdrawn. Withdraw it and make a new one."
                ),
                offender="""
                    SELECT OLD.id
                    WHERE (NEW.placement_id, NEW.school_id) <> (OLD.placement_id, OLD.school_id)
                    OR OLD.signage_id IS NOT NULL AND NEW.signage_id IS DISTINCT FROM OLD.signage_id
                    OR OLD.withdrawn_on IS NOT NULL AND NEW.withdrawn_on IS NULL
                """,
                operation=pgtrigger.Update,
            ),
            bookings_match(
                scope=(
                    "placement_id = COALESCE(NEW.placement_id, OLD.placement_id) "
                    "AND school_id = COALESCE(NEW.school_id, OLD.school_id)"
                ),
                operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
            ),
        )

    def __str__(self) -> str:
        return f"{self.placement} @ {self.school}"


@with_history()
class Swap(Record):
    """A creative that a placement is to show from a later day. Making the swap deletes the row."""

    placement = models.ForeignKey(
        Placement, models.CASCADE, verbose_name=_("placement"), related_name="swaps"
    )
    creative = models.ForeignKey(
        Creative, models.PROTECT, verbose_name=_("creative"), related_name="swaps"
    )
    due_on = models.DateField(_("shown from"))

    class Meta:
        verbose_name = _("planned swap")
        verbose_name_plural = _("planned swaps")
        ordering = ("due_on",)
        default_permissions = ()  # Planning one is a change to its placement.
        constraints = (
            unique(
                "swap_one_per_day",
                ["placement", "due_on"],
                _("The placement already has a swap planned for this day."),
            ),
        )
        triggers = (takes_sales_lock(),)

    def __str__(self) -> str:
        words = {"title": self.creative.title, "day": day_text(self.due_on)}
        return _("“%(title)s” from %(day)s") % words
