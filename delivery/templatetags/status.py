from collections.abc import Sequence
from typing import Any

from django import template

from delivery.monitoring.checks import run_checks
from portal.console.display import Tone
from portal.models import User

register = template.Library()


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
