from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from delivery.operations.checks import Result, run_checks
from portal.project.commands import Report, ReportingCommand


class Command(ReportingCommand):
    help = "Show what needs attention now. Changes nothing."

    def run(self, **options: Any) -> Report:
        results = run_checks()
        return Report(
            {"checks": [result.as_json() for result in results]},
            "\n".join(_describe(result) for result in sorted(results, key=lambda r: r.ok)),
            needs_attention=not all(result.ok for result in results),
            failed=any(result.count is None for result in results),
        )


def _describe(result: Result) -> str:
    verdict = _("ok") if result.ok else _("ATTENTION")
    count = "?" if result.count is None else result.count
    lines = [f"{verdict:<10} {result.check.name}: {count}"]
    for concern in result.concerns:
        lines += [
            f"  - {concern.headline}",
            f"    {concern.cause.who}: {concern.cause.next_step}",
            f"    {settings.BASE_URL}{concern.url}",
        ]
    return "\n".join(lines)
