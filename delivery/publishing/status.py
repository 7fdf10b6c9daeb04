"""What the receiver has of one placement, school by school."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import F
from django.utils.translation import gettext as _

from delivery.models import Confirmation, Publication
from portal.console.display import Tone, badge
from portal.models import Booking, Placement

SCHOOLS_SHOWN = 200


@dataclass(frozen=True)
class PlacementStatus:
    placement: Placement
    publication: Publication | None
    confirmation: Confirmation | None

    @classmethod
    def of(cls, placement: Placement) -> "PlacementStatus":
        """Read afresh: after a refused form, the instance holds what was typed."""
        saved = Placement.objects.select_related(
            "contract", "creative", "publication", "confirmation"
        ).get(pk=placement.pk)
        return cls(saved, getattr(saved, "publication", None), getattr(saved, "confirmation", None))

    @property
    def is_behind(self) -> bool:
        confirmed = self.confirmation.revision if self.confirmation else 0
        return self.publication is not None and confirmed < self.publication.revision

    @property
    def why_off_air(self) -> list[str]:
        placement, creative = self.placement, self.placement.creative
        reasons = {
            "placement": _("The placement is “%s”.") % placement.get_status_display(),
            "contract": _("Its contract is “%s”.") % placement.contract.get_status_display(),
            "creative": _("Its creative is “%s”.") % creative.get_status_display()
            if creative
            else _("It has no creative."),
        }
        return [reasons[record] for record in placement.kept_off_air_by()]

    def schools(self) -> list[tuple[Booking, str]]:
        """Each booking with its badge: those that wait first, and the withdrawn last."""
        bookings = self.placement.bookings.select_related("school").order_by(
            F("withdrawn_on").desc(nulls_first=True),
            F("signage_id").asc(nulls_first=True),
        )
        shown = sorted(bookings[:SCHOOLS_SHOWN], key=_place_in_list)
        return [(booking, self._badge(booking)) for booking in shown]

    @cached_property
    def not_shown(self) -> int:
        return max(self.placement.bookings.count() - SCHOOLS_SHOWN, 0)

    def _badge(self, booking: Booking) -> str:
        if booking.withdrawn_on:
            if self.is_behind and booking.signage_id:
                return badge(_("Withdrawn, latest revision not confirmed"), Tone.WARNING)
            return badge(_("Withdrawn"))
        if booking.signage_id is None:
            return badge(_("Waiting: not connected"), Tone.WARNING)
        if self.is_behind:
            word = _("Takedown not confirmed") if self.why_off_air else _("Not confirmed yet")
            return badge(word, Tone.WARNING)
        if self.why_off_air or self.publication is None:
            return badge(_("Not shown"))
        return badge(_("Has the current revision"), Tone.GOOD)


def _place_in_list(booking: Booking) -> tuple[bool, bool, str]:
    return bool(booking.withdrawn_on), bool(booking.signage_id), booking.school.code
