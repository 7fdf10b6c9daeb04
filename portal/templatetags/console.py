"""What templates show of sales, and the badges and links that every page uses."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.console import display
from portal.console.error_pages import expired_form_page
from portal.console.home import home_of
from portal.console.menu import current_entry
from portal.formats.dates import day_text, days_text, moment_text, month_text
from portal.media.qr import qr_code
from portal.media.storage import asset_path
from portal.models import Placement, User
from portal.sales.placements import left_out_of
from portal.sales.standing import summary_badges, tally

register = template.Library()
register.filter(display.badge)
register.filter(display.status_badge)
register.filter(display.name_some)
register.filter(display.relative_time)
register.filter(display.link_to)
register.filter(display.period)
register.filter(display.with_weekday)
register.filter(day_text)
register.filter(days_text)
register.filter(month_text)
register.filter(moment_text)
register.filter(asset_path)
register.filter(qr_code)
register.simple_tag(current_entry)
register.simple_tag(expired_form_page)
register.simple_tag(left_out_of)


@register.filter
def with_airing(placements: Iterable[Placement]) -> list[tuple[Placement, str]]:
    listed = list(placements)
    counts = tally(listed, today=timezone.localdate())
    return [(each, summary_badges(each, counts[each.pk])) for each in listed]


@register.simple_tag
def environment_badge() -> str:
    if settings.DEMO:
        return display.badge(_("Demo: sample data"), display.Tone.WARNING)
    return display.badge(_("Live"), display.Tone.GOOD)


@register.simple_tag
def home_page(user: User) -> dict[str, Any]:
    return home_of(user, today=timezone.localdate())
