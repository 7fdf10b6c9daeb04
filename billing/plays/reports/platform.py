"""The kimiterrace platform's own figures. They are not plays, so they keep their own names."""

from collections.abc import Collection
from datetime import date
from uuid import UUID

from django.utils.translation import gettext as _
from pydantic import BaseModel

from delivery.models import PlatformAd, PlatformContract
from delivery.publishing.kimiterrace.answers import Figures, Totals
from delivery.publishing.transport import NotMeasuredError, open_platform
from portal.models import Advertiser, Booking, School
from portal.models.consents import latest_answer
from portal.models.placements import WithdrawalReason

# For the PDF and the mail, which are in Japanese.
LABELS = {
    "impressions": "表示回数",
    "taps": "タップ数",
    "presence": "接触機会",
    "asks": "質問数",
    "dwell_seconds": "滞留秒数",
}


class SchoolFigures(BaseModel):
    name: str
    # None at a booked school that the platform says nothing of.
    figures: Figures | None


class PlatformFigures(BaseModel):
    totals: Totals
    schools: list[SchoolFigures]
    # It counts by the ads that an advertiser has now, and one of the month's has come down.
    may_be_short: bool

    @property
    def measured(self) -> dict[str, int]:
        """By label."""
        values = {label: getattr(self.totals, name) for name, label in LABELS.items()}
        return {label: value for label, value in values.items() if value is not None}


def read_platform_figures(
    advertiser: Advertiser, *, month: date, places: Collection[tuple[UUID, UUID]]
) -> PlatformFigures:
    """`places` are the month's placements with their schools.

    Raises RequestFailedError and NotMeasuredError.
    """
    sent = PlatformContract.objects.filter(advertiser_id=advertiser.pk).order_by("stored_at").last()
    if sent is None:
        raise NotMeasuredError(_("No ad of this advertiser's has been delivered."))
    with open_platform() as platform:
        metrics = platform.read_figures(sent.their_advertiser_id, month=month)
    theirs = {each.school_id: each for each in metrics.by_school}
    ids = {school for _pk, school in places} | theirs.keys()
    names = {pk: each.school_name for pk, each in theirs.items()}
    ours = School.objects.filter(signage_id__in=ids)
    names |= {school.signage_id: school.name for school in ours if school.signage_id}
    lines = (SchoolFigures(name=names[pk], figures=theirs.get(pk)) for pk in ids if pk in names)
    figures = PlatformFigures(
        totals=metrics.totals,
        schools=sorted(lines, key=lambda line: line.name),
        may_be_short=_has_lost_an_ad({pk for pk, _school in places}, since=month),
    )
    if not figures.measured:
        raise NotMeasuredError(_("The receiver measures none of its figures for this advertiser."))
    if figures.may_be_short and not any(figures.measured.values()):
        raise NotMeasuredError(
            _("The receiver gives no figures, perhaps because the month's ads have come down.")
        )
    return figures


def _has_lost_an_ad(placements: Collection[UUID], *, since: date) -> bool:
    """A school that has yet to agree, or a first day still to come, has lost no figures."""
    went_up = PlatformAd.objects.filter(pk__in=placements).exclude(put_up_on=None)
    bookings = Booking.objects.filter(placement__in=went_up.values("pk")).exclude(signage_id=None)
    withdrawn = bookings.filter(withdrawn_on__gte=since)
    if withdrawn.exclude(withdrawn_because=WithdrawalReason.RECONNECTED).exists():
        return True
    asked = bookings.live().alias(answer=latest_answer(creative="placement__creative"))
    due = asked.exclude(pk__in=asked.filter(school__asks_first=True, answer=None).values("pk"))
    held = due.values_list("signage_id", "placement__confirmation__schools")
    return any(school not in (there or ()) for school, there in held)
