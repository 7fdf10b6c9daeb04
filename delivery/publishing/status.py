"""What the receiver has of one placement, school by school."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Case, When
from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.models import Confirmation, PlatformAd, Publication
from portal.models import Booking, Placement
from portal.project.signage import is_kimiterrace
from portal.sales.standing import Standing, standing_badge, with_standing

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
    def is_kept_back(self) -> bool:
        """From a receiver with no periods, which has then confirmed nothing."""
        unsent = PlatformAd.objects.filter(pk=self.placement.pk, schools=[])
        return is_kimiterrace() and not self.is_behind and unsent.exists()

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
        """Each booking with its badge, the worst first."""
        worst_first = Case(*(When(standing=each, then=rank) for rank, each in enumerate(Standing)))
        bookings = with_standing(self.placement.bookings.all(), today=timezone.localdate())
        shown = bookings.select_related("school").order_by(worst_first, "school__code", "-pk")
        return [(each, standing_badge(each.standing)) for each in shown[:SCHOOLS_SHOWN]]

    @cached_property
    def not_shown(self) -> int:
        return max(self.placement.bookings.count() - SCHOOLS_SHOWN, 0)
