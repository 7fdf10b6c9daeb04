from django import template
from django.conf import settings
from django.utils.translation import gettext as _

from portal.admin import display
from portal.console.menu import current_entry

register = template.Library()
register.filter(display.badge)
register.filter(display.status_badge)
register.filter(display.relative_time)
register.filter(display.link_to)
register.filter(display.name_some)
register.simple_tag(current_entry)


@register.simple_tag
def environment_badge() -> str:
    if settings.DEMO:
        return display.badge(_("Demo: sample data"), display.Tone.WARNING)
    return display.badge(_("Live"), display.Tone.GOOD)
