"""Sales on the home page."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.urls import reverse
from django.utils.translation import gettext as _

from portal.console.display import list_url
from portal.console.home import Bar, Chart, Figure, FirstStep, Task
from portal.models import Contract, Creative, Placement, School, User
from portal.sales import deadlines
from portal.sales.availability import months_from, seconds_sold
from portal.sales.cuts import placements_cut
from portal.sales.standing import ARRIVED, connected_schools, placements_that_are
from portal.schools import consent


def tasks(user: User, today: date) -> Iterator[Task]:
    if user.has_perm("portal.review_creative"):
        yield Task(
            _("Creatives to review"),
            Creative.objects.filter(status=Creative.Status.SUBMITTED).count(),
            reverse("admin:portal_creative_queue"),
        )
    if user.has_perm("portal.change_placement"):
        yield Task(
            _("Holds that end within %(days)d days") % {"days": deadlines.HOLD_DAYS},
            deadlines.holds_ending(today=today).count(),
            list_url("portal_placement", timing="hold_ending"),
        )
        yield Task(
            _("Placements starting without an approved creative"),
            deadlines.lacking_a_creative(today=today).count(),
            list_url("portal_placement", timing="no_creative"),
        )
        yield Task(
            _("Placements that cut their ad off"),
            placements_cut(today=today).count(),
            list_url("portal_placement", length="cut"),
        )
        yield Task(
            _("Placements starting without a school's answer"),
            deadlines.lacking_an_answer(today=today).count(),
            list_url("portal_placement", timing="no_answer"),
        )
        yield Task(
            _("Placements that a school has refused"),
            consent.placements_refused(today=today).count(),
            list_url("portal_placement", timing="refused"),
        )
    if user.has_perm("portal.change_school"):
        yield Task(
            _("Schools with ads to answer and no contact to ask"),
            consent.schools_with_nobody_to_ask(today=today).count(),
            list_url("portal_school", needs="contact"),
        )
        yield Task(
            _("Schools whose agreement ends within %(days)d days")
            % {"days": deadlines.AGREEMENT_DAYS},
            deadlines.agreements_ending(today=today).count(),
            list_url("portal_school", needs="agreement"),
        )
    if user.has_perm("portal.change_contract"):
        yield Task(
            _("Active contracts with nothing booked"),
            deadlines.contracts_unbooked(today=today).count(),
            list_url("portal_contract", timing="unbooked"),
        )
        yield Task(
            _("Contracts that end within %(days)d days, not renewed")
            % {"days": deadlines.CONTRACT_DAYS},
            deadlines.contracts_ending(today=today).count(),
            list_url("portal_contract", timing="ending"),
        )


def charts(user: User, today: date) -> Iterator[Chart]:
    if not user.has_perms(["portal.view_school", "portal.view_loop", "portal.view_placement"]):
        return
    for_sale = connected_schools().aggregate(all=Sum("rotation_seconds", default=0))["all"]
    if not for_sale:
        return
    exact = _("Sold: %(sold)s seconds. Held: %(held)s seconds.")
    bars = [
        Bar(
            month,
            sold,
            held,
            short=f"{(sold + held) / for_sale:.0%}",
            exact=exact % {"sold": f"{sold:,}", "held": f"{held:,}"},
        )
        for month, (sold, held) in seconds_sold(months_from(today, 12), today=today).items()
    ]
    caption = _("On an average day, of the %(seconds)s for sale in all schools. Holds are paler.")
    url, words = reverse("admin:portal_loop_availability"), {"seconds": f"{for_sale:,}"}
    yield Chart(_("Seconds sold by month"), caption % words, url, bars, top=for_sale)


def figures(user: User, today: date) -> Iterator[Figure]:
    if user.has_perm("portal.view_placement"):
        yield Figure(
            _("Placements showing today"),
            f"{deadlines.showing(today=today).count():,}",
            list_url("portal_placement", timing="showing"),
        )
    if user.has_perm("portal.view_school"):
        yield Figure(
            _("Connected schools"),
            f"{connected_schools().count():,}",
            list_url("portal_school", connected="yes"),
        )
    if user.has_perm("portal.view_contract"):
        active = Contract.Status.ACTIVE
        yield Figure(
            _("Active contracts"),
            f"{Contract.objects.filter(status=active).count():,}",
            list_url("portal_contract", status__exact=active),
        )


def is_starting_out() -> bool:
    """Once a placement has run its course, the way is known."""
    return not Placement.objects.filter(status=Placement.Status.ENDED).exists()


def first_steps(user: User, today: date) -> Iterator[FirstStep]:
    connecting = (
        _("Give the schools their seconds for sale, and connect them")
        if settings.SIGNAGE_URL
        else _("Give the schools their seconds for sale")
    )
    schools = (_("Import or add your schools"), School.objects.all())
    yield from _steps(user, schools, (connecting, connected_schools()))


def steps_after_a_sale(user: User, today: date) -> Iterator[FirstStep]:
    arrived = placements_that_are(ARRIVED, today=today)
    yield from _steps(
        user,
        (_("Upload a creative, and have it approved"), Creative.objects.filter(status="approved")),
        (_("Put it in the placement, and see that it arrives"), arrived),
    )


def _steps(user: User, *steps: tuple[str, QuerySet[Any]]) -> Iterator[FirstStep]:
    for label, rows in steps if is_starting_out() else ():
        name = rows.model._meta.model_name
        if user.has_perm(f"portal.view_{name}"):
            yield FirstStep(label, rows.exists(), list_url(f"portal_{name}"))
