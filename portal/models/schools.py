from datetime import date, timedelta

import pgtrigger
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.locks import takes_sales_lock
from portal.db.rules import changed, check, unique
from portal.db.search import folded
from portal.models.base import CodedRecord, Record, code_constraints, with_history
from portal.models.booking_rule import moves_schools
from portal.models.calendars import Calendar
from portal.models.rotation_rule import checks_smaller_rotation
from portal.schools.prefectures import PREFECTURES

LONGEST_ROTATION = 3600
_LIST_PRICE_HELP = _("Before tax, for an ad of 15 seconds. Other lengths cost in proportion.")


def _list_price_constraint(table: str) -> models.CheckConstraint:
    return check(
        f"{table}_list_price_not_negative",
        models.Q(list_price_yen__gte=0),
        _("A list price cannot be negative."),
    )


@with_history("folded_code", "folded_name", "folded_address")
class School(Record):
    class Kind(models.TextChoices):
        KINDERGARTEN = "A1", _("Kindergarten")
        CHILD_CENTRE = "A2", _("Early childhood centre")
        ELEMENTARY = "B1", _("Elementary school")
        JUNIOR_HIGH = "C1", _("Junior high school")
        COMPULSORY = "C2", _("Compulsory education school")
        HIGH = "D1", _("High school")
        SECONDARY = "D2", _("Secondary education school")
        SPECIAL_NEEDS = "E1", _("Special needs school")
        UNIVERSITY = "F1", _("University")
        JUNIOR_COLLEGE = "F2", _("Junior college")
        TECHNOLOGY = "G1", _("College of technology")
        SPECIALISED = "H1", _("Specialised training college")
        MISCELLANEOUS = "H2", _("Miscellaneous school")

    code = models.CharField(
        _("school code"), max_length=13, help_text=_("The ministry's code of 13 characters.")
    )
    name = models.CharField(_("school name"), max_length=200)
    kind = models.CharField(_("kind of school"), max_length=2, choices=Kind, blank=True)
    prefecture = models.SmallIntegerField(_("prefecture"), choices=PREFECTURES.items())
    postal_code = models.CharField(_("postal code"), max_length=16, blank=True)
    address = models.CharField(_("address"), max_length=300, blank=True)
    # The ministry marks some schools closed without giving a day.
    listed_as_closed = models.BooleanField(_("listed as closed"), default=False, db_default=False)
    closed_on = models.DateField(
        _("closed on"),
        null=True,
        blank=True,
        help_text=_("The school shows no ads from this day on. It may be in the future."),
    )
    signage_id = models.UUIDField(
        _("ID at the receiver"),
        null=True,
        blank=True,
        help_text=_("Empty until the school is connected. Its ads wait until then."),
    )
    rotation_seconds = models.SmallIntegerField(
        _("seconds for sale"),
        null=True,
        blank=True,
        help_text=_("How many seconds of ads one turn of this school's rotation can hold."),
    )
    list_price_yen = models.IntegerField(
        _("list price a month (yen)"), null=True, blank=True, help_text=_LIST_PRICE_HELP
    )
    calendar = models.ForeignKey(
        Calendar,
        models.PROTECT,
        verbose_name=_("school calendar"),
        null=True,
        blank=True,
        related_name="schools",
        help_text=_("Leave empty for the standard calendar."),
    )
    pupils = models.IntegerField(_("pupils"), null=True, blank=True)
    agreement_starts_on = models.DateField(
        _("agreement's first day"),
        null=True,
        blank=True,
        help_text=_("For the record. Ads start once the school is booked and connected."),
    )
    agreement_ends_on = models.DateField(
        _("agreement's last day"),
        null=True,
        blank=True,
        help_text=_("The school shows no ads after this day. Leave empty while it renews itself."),
    )
    # No form sets it, since turning it on must ask about the ads that are running.
    asks_first = models.BooleanField(
        _("sees each ad first"), default=False, db_default=False, editable=False
    )
    note = models.TextField(
        _("note"), blank=True, db_default="", default="", help_text=_("Only staff see this.")
    )

    folded_code = folded("code")
    folded_name = folded("name")
    folded_address = folded("address")

    class Meta:
        verbose_name = _("school")
        verbose_name_plural = _("schools")
        ordering = ("code",)
        constraints = (
            unique("school_code_unique", ["code"], _("A school with this code already exists.")),
            unique(
                "school_signage_id_unique",
                ["signage_id"],
                _("Another school is already connected under this ID."),
            ),
            check(
                "school_code_form",
                models.Q(code__regex=r"^[A-Z0-9]{13}$"),
                _("A school code is 13 capital letters and digits."),
            ),
            check(
                "school_rotation_in_range",
                models.Q(rotation_seconds__range=(0, LONGEST_ROTATION)),
                _("A school has from 0 to 3,600 seconds for sale."),
            ),
            check(
                "school_connected_with_seconds",
                models.Q(signage_id__isnull=True) | models.Q(rotation_seconds__isnull=False),
                _("A connected school needs its seconds for sale."),
            ),
            _list_price_constraint("school"),
            check("school_name_given", ~models.Q(name=""), _("A school needs a name.")),
            check(
                "school_pupils_not_negative",
                models.Q(pupils__gte=0),
                _("The number of pupils cannot be negative."),
            ),
            check(
                "school_agreement_in_order",
                models.Q(agreement_ends_on__gte=models.F("agreement_starts_on")),
                _("The agreement's last day cannot be before its first."),
            ),
            check(
                "school_agreement_end_plausible",
                models.Q(agreement_ends_on__range=("2000-01-01", "2099-12-31")),
                _("Dates must be between 2000 and 2099. Leave the last day empty for no end."),
            ),
            check(
                "school_prefecture_known",
                models.Q(prefecture__range=(1, 47)),
                _("A prefecture's number is from 1 to 47."),
            ),
        )
        triggers = (
            takes_sales_lock(),
            checks_smaller_rotation(),
            *moves_schools(
                "ARRAY[NEW.id]",
                operation=pgtrigger.Update,
                condition=changed(
                    "signage_id", "listed_as_closed", "closed_on", "agreement_ends_on"
                ),
            ),
        )

    def __str__(self) -> str:
        # Hundreds of schools share a name.
        return f"{self.name} ({self.code})"

    def is_closed(self, *, on: date) -> bool:
        return self.closed_on <= on if self.closed_on else self.listed_as_closed

    @property
    def stops_on(self) -> date:
        """The first day without ads, by closing or by the end of the agreement."""
        after = self.agreement_ends_on and self.agreement_ends_on + timedelta(days=1)
        return min(self.closed_on or date.max, after or date.max)

    def takes_ads(self, *, on: date) -> bool:
        return on < self.stops_on and not self.is_closed(on=on)


@with_history()
class Loop(CodedRecord):
    name = models.CharField(_("name"), max_length=200)
    list_price_yen = models.IntegerField(
        _("list price a month (yen)"), null=True, blank=True, help_text=_LIST_PRICE_HELP
    )
    schools: "models.ManyToManyField[School, LoopSchool]" = models.ManyToManyField(
        School, through="LoopSchool", related_name="loops", verbose_name=_("schools")
    )

    class Meta:
        verbose_name = _("loop")
        verbose_name_plural = _("loops")
        ordering = ("code",)
        constraints = (*code_constraints("loop"), _list_price_constraint("loop"))
        triggers = (takes_sales_lock(),)

    def __str__(self) -> str:
        return f"{self.name} ({self.code})"


@with_history()
class LoopSchool(Record):
    loop = models.ForeignKey(Loop, models.CASCADE, verbose_name=_("loop"), related_name="members")
    school = models.ForeignKey(
        School, models.PROTECT, verbose_name=_("school"), related_name="memberships"
    )

    class Meta:
        verbose_name = _("school in a loop")
        verbose_name_plural = _("schools in a loop")
        constraints = (
            unique(
                "loop_school_once", ["loop", "school"], _("This school is already in the loop.")
            ),
        )
        triggers = (
            takes_sales_lock(),
            *moves_schools(
                "ARRAY[NEW.school_id, OLD.school_id]",
                operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
            ),
        )

    def __str__(self) -> str:
        return str(self.school)
