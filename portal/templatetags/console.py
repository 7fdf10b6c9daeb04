"""What templates show of sales, and the badges and links that every page uses."""

from collections.abc import Iterable
from typing import Any

from django import template
from django.conf import settings
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext as _

from portal.console import display
from portal.console.error_pages import expired_form_page
from portal.console.home import home_of
from portal.console.menu import current_entry, main_menu, whole_menu
from portal.formats.dates import day_text, days_text, moment_text, month_text
from portal.media.qr import qr_code
from portal.media.storage import asset_path
from portal.media.transparency import Transparency
from portal.models import Creative, Placement, Upload, User
from portal.models.creatives import MediaType
from portal.sales.cuts import cut_warning, is_still_to_play, length_text
from portal.sales.placements import left_out_of
from portal.sales.standing import summary_badges, tally

SHARP_WIDTH, SHARP_HEIGHT = 1280, 720

register = template.Library()
register.filter(display.badge)
register.filter(display.status_badge)
register.filter(display.name_some)
register.filter(display.relative_time)
register.filter(display.link_to)
register.filter(display.period)
register.filter(display.price_of)
register.filter(display.with_weekday)
register.filter(day_text)
register.filter(days_text)
register.filter(month_text)
register.filter(moment_text)
register.filter(main_menu)
register.filter(whole_menu)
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


@register.filter
def flaws_on_screen(ad: Creative | Upload) -> list[str]:
    """What will look wrong on a 16:9 screen."""
    if not ad.is_measured:  # Its size may be wrong too, so nothing is said of that.
        is_past = isinstance(ad, Creative) and ad.status == Creative.Status.REVOKED
        unknown = _("Its size, length and transparency have not been checked yet. Look closely.")
        return [] if is_past else [unknown]
    flaws = []
    if ad.transparency == Transparency.ILLEGIBLE:
        flaws.append(
            _(
                "Transparent parts are black on a screen, so what is dark on them cannot be seen. "
                "Export it with a background."
            )
        )
    elif ad.transparency == Transparency.UNCHECKED:
        flaws.append(
            _("It may have transparent parts, which are black on a screen. Play it to check.")
        )
    if (ad.file_name if isinstance(ad, Upload) else str(ad.file)).endswith(".avif"):
        flaws.append(_("Older screens cannot show AVIF. PNG and JPEG show on all."))
    if abs(ad.width * 9 - ad.height * 16) > ad.height * 16 * 0.02:
        flaws.append(_("It is not 16:9, so it will not fill the screen."))
    if ad.width < SHARP_WIDTH and ad.height < SHARP_HEIGHT:
        blurred = _("At %(width)s × %(height)s pixels it will look blurred on a large screen.")
        flaws.append(blurred % {"width": ad.width, "height": ad.height})
    return flaws


@register.filter
def file_facts(ad: Creative | Upload) -> str:
    size = f"{ad.width}\xa0×\xa0{ad.height}"
    facts = (MediaType(ad.media_type).label, size, length_text(ad), filesizeformat(ad.byte_size))
    return ", ".join(str(fact) for fact in facts if fact)


@register.filter
def cut_in(creative: Creative | None, placement: Placement) -> str:
    """A warning, unless the creative fits the placement's slot or that will play no more."""
    if not is_still_to_play(placement, today=timezone.localdate()):
        return ""
    return cut_warning(creative, seconds=placement.seconds)


@register.simple_tag
def environment_badge() -> str:
    if settings.DEMO:
        return display.badge(_("Demo: sample data"), display.Tone.WARNING)
    return display.badge(_("Live"), display.Tone.GOOD)


@register.simple_tag
def home_page(user: User) -> dict[str, Any]:
    return home_of(user, today=timezone.localdate())
