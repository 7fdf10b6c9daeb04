"""What the portal's pages show of delivery. Their templates check the permissions."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from django import template
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _

from delivery.models import Finding, OutboxItem
from delivery.models.publications import AD
from delivery.operations.checks import run_checks
from delivery.operations.runbook import url_of_cause, url_of_check
from delivery.operations.status_checks import held_kinds
from delivery.outbox import explain
from delivery.outbox.causes import Cause
from delivery.publishing.standing import late_removals
from delivery.publishing.status import PlacementStatus
from delivery.reconciliation.ads.removals import about_extra_ads
from delivery.reconciliation.base import describe, kind_of
from delivery.schools.asking import mails_to
from delivery.schools.screens import SchoolScreen, screens_of
from portal.console.display import Tone, period
from portal.models import Contact, Placement, School, User

ITEMS_SHOWN = 20
REMOVALS_SHOWN = 5

register = template.Library()
register.filter(about_extra_ads)


register.simple_tag(explain.outbox_url)
register.filter("explained", explain.explain)


@register.simple_tag
def placement_status(placement: Placement) -> PlacementStatus:
    return PlacementStatus.of(placement)


@register.simple_tag
def unfinished_items(placement: Placement) -> list[explain.Explained]:
    items = OutboxItem.objects.unfinished().filter(kind=AD, key=str(placement.pk))
    return explain.explain(items.order_by("-revision")[:ITEMS_SHOWN])


@register.simple_tag
def school_screens(school: School) -> list[SchoolScreen]:
    return list(screens_of(School.objects.filter(pk=school.pk), now=timezone.now()))


@register.simple_tag
def school_asked(school: School) -> list[tuple[Contact, OutboxItem | None]]:
    """Each contact who answers about ads, with the last mail that asked them."""
    contacts = list(school.contacts.filter(gives_consent=True))
    last = {item.payload["contact"]: item for item in mails_to(contacts)}
    return [(contact, last.get(contact.pk)) for contact in contacts]


@register.simple_tag
def dead_by_cause() -> list[explain.CauseGroup]:
    return explain.group_by_cause(OutboxItem.objects.dead())


@register.simple_tag
def is_demo() -> bool:
    return settings.DEMO


@register.inclusion_tag("admin/delivery/still_shown.html")
def still_shown(only: Placement | None = None) -> dict[str, Any]:
    late = [
        each for each in late_removals(today=timezone.localdate()) if only in (None, each.placement)
    ]
    return {
        "late": late[:REMOVALS_SHOWN],
        "more": len(late[REMOVALS_SHOWN:]),
        "is_held_up": bool(late) and AD in held_kinds(),
    }


@register.simple_tag
def findings_of(placement: Placement) -> QuerySet[Finding]:
    return Finding.objects.needing_someone().filter(subject="ads", key=str(placement.pk))


@register.inclusion_tag("admin/delivery/attention.html")
def status_panel(user: User, *, tasks: Sequence[object] = ()) -> dict[str, Any]:
    """The checks that this user may see, the worst first."""
    results = run_checks(lambda check: user.has_perms(check.permissions))
    concerns = [(result.check.name, concern) for result in results for concern in result.concerns]
    return {
        "results": results,
        "has_tasks": bool(tasks),
        "concerns": sorted(concerns, key=lambda named: named[1].tone is not Tone.BAD),
        "moments": [result.moment for result in results if result.moment],
    }


@register.filter
def runbook_link(about: Cause | str) -> str:
    """To the entry for a cause, or for the check of this name."""
    url = url_of_cause(about) if isinstance(about, Cause) else url_of_check(about)
    return format_html('<a class="nowrap" href="{}">{}</a>', url, _("Runbook"))


register.filter(describe)
register.filter(kind_of)


@register.filter
def is_web_address(text: str) -> bool:
    """What the receiver holds may be anything."""
    return text.lower().startswith(("http://", "https://"))


@register.filter
def shown_period(ad: dict[str, Any]) -> str:
    """The wire's end is the first instant after the last day."""
    end = ad["ends_at"] and datetime.fromisoformat(ad["ends_at"]) - timedelta(microseconds=1)
    return period(datetime.fromisoformat(ad["starts_at"]).date(), end and end.date())


@register.simple_tag
def other_signage_host() -> str:
    return urlsplit(settings.SIGNAGE_URL).hostname or ""
