from django.contrib import admin
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from delivery.models import Alert, AlertRecipient, DailyRun
from delivery.operations.daily import StepStatus, title_of
from delivery.templatetags.delivery import runbook_link
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.console.display import Tone, badge, relative_time

_BADGES = {
    StepStatus.FAILED: (_("Failed"), Tone.BAD),
    StepStatus.ATTENTION: (_("Needs a person"), Tone.WARNING),
    StepStatus.OK: (_("Done"), Tone.GOOD),
}


@admin.register(AlertRecipient)
class AlertRecipientAdmin(ClassifiedAdmin[AlertRecipient]):
    list_display = ("email", "is_active")
    fields = ("email", "is_active")
    search_fields = ("email",)
    empty_hint = _("No one gets alerts by mail. Add an address that someone reads every day.")


@admin.register(Alert)
class AlertAdmin(ReadOnlyAdmin[Alert]):
    list_display = ("summary", "state", "raised", "cleared", "audience")
    list_filter = (("cleared_at", admin.EmptyFieldListFilter),)
    fields = readonly_fields = (
        "summary",
        "state",
        "check_name",
        "next_step",
        "raised",
        "cleared",
        "audience",
    )
    search_fields = ("summary",)
    empty_hint = _("Nothing has raised an alert yet.")

    @admin.display(description=_("state"))
    def state(self, alert: Alert) -> str:
        return badge(_("Cleared"), Tone.GOOD) if alert.cleared_at else badge(_("Open"), Tone.BAD)

    @admin.display(description=_("Next step"))
    def next_step(self, alert: Alert) -> str:
        return runbook_link(alert.check_name)

    @admin.display(description=_("raised"), ordering="raised_at")
    def raised(self, alert: Alert) -> str:
        return relative_time(alert.raised_at)

    @admin.display(description=_("cleared"), ordering="cleared_at")
    def cleared(self, alert: Alert) -> str:
        return relative_time(alert.cleared_at)

    @admin.display(description=_("addressed to"))
    def audience(self, alert: Alert) -> str:
        return ", ".join(alert.addressed_to) or str(_("Nobody"))


@admin.register(DailyRun)
class DailyRunAdmin(ReadOnlyAdmin[DailyRun]):
    list_display = ("__str__", "result", "started", "finished")
    fields = readonly_fields = ("result", "started", "finished", "step_table")
    empty_hint = _("“keiji daily” has not run yet. Have cron run it every morning.")

    @admin.display(description=_("result"))
    def result(self, run: DailyRun) -> str:
        if run.finished_at is None:
            return badge(_("Running, or cut short"), Tone.BUSY)
        statuses = {step["status"] for step in run.steps}
        worst = next((status for status in _BADGES if status in statuses), StepStatus.OK)
        return badge(*_BADGES[worst])

    @admin.display(description=_("started"), ordering="started_at")
    def started(self, run: DailyRun) -> str:
        return relative_time(run.started_at)

    @admin.display(description=_("finished"), ordering="finished_at")
    def finished(self, run: DailyRun) -> str:
        return relative_time(run.finished_at)

    @admin.display(description=_("steps"))
    def step_table(self, run: DailyRun) -> str:
        steps = [
            step | {"title": title_of(step["name"]), "badge": badge(*_BADGES[step["status"]])}
            for step in run.steps
        ]
        return render_to_string("admin/delivery/daily_steps.html", {"steps": steps})
