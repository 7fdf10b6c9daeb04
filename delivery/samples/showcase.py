"""What the demo opens on: delivered ads, a month of reports, a creative to review and a failure."""

from delivery.protocol import site_id_for
from delivery.samples.drift import deliver, stage_month_of_runs
from delivery.samples.sales import CODE_PREFIX, add_schools
from portal.booking import rebooking
from portal.models import Creative, Placement


def stage_showcase(placements: list[Placement]) -> None:
    stage_month_of_runs(placements)
    with rebooking():
        _sell_at_unregistered_school(like=placements[0])
        _submit_creative(like=placements[-1])
    deliver()


def _sell_at_unregistered_school(*, like: Placement) -> None:
    """The school has an id, as if typed in by hand, but the receiver was never told of it."""
    (school,) = add_schools(1)
    school.signage_id = site_id_for(school.code)
    school.save()
    Placement.objects.create(
        code=f"{CODE_PREFIX}NEW-SCHOOL",
        contract=like.contract,
        creative=like.creative,
        primary_school=school,
        status=Placement.Status.CONFIRMED,
        starts_on=like.starts_on,
        ends_on=like.ends_on,
    )


def _submit_creative(*, like: Placement) -> None:
    creative = Creative.objects.get(placements=like)
    creative.pk = None
    creative.title = "春の説明会（見本）"
    creative.status = Creative.Status.SUBMITTED
    creative.save()
