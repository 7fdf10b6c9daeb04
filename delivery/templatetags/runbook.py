from django import template
from django.utils.html import format_html
from django.utils.translation import gettext as _

from delivery.outbox.causes import Cause
from delivery.runbook.contents import url_of_cause, url_of_check

register = template.Library()


@register.filter
def runbook_link(about: Cause | str) -> str:
    """To the entry for a cause, or for the check of this name."""
    url = url_of_cause(about) if isinstance(about, Cause) else url_of_check(about)
    return format_html('<a class="nowrap" href="{}">{}</a>', url, _("Runbook"))
