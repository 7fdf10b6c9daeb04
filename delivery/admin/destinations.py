from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from delivery.admin.outbox import RecoveryAdmin
from delivery.models import Destination
from delivery.outbox.destinations import probe_now
from delivery.outbox.explain import Kinds
from delivery.templatetags.delivery import runbook_link
from portal.admin.actions import report
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, Tone, badge, relative_time


@admin.register(Destination)
class DestinationAdmin(RecoveryAdmin[Destination]):
    list_display = ("label", "state", "why", "paused_since", "next_probe")
    list_filter = (("paused_at", admin.EmptyFieldListFilter),)
    fields = ("label", "state", "why", "next_step", "detail", "paused_since", "next_probe")
    actions = ("try_now",)
    empty_hint = _("No worker has run yet. Start one with “keiji serve” or “keiji process_outbox”.")

    def get_list_display(self, request: HttpRequest) -> Any:
        return (*self.list_display, *self._button_column(request))

    def get_fields(self, request: HttpRequest, obj: Destination | None = None) -> Any:
        return (*self.fields, *self._button_column(request))

    def get_readonly_fields(self, request: HttpRequest, obj: Destination | None = None) -> Any:
        return self.get_fields(request, obj)

    def _button_column(self, request: HttpRequest) -> list[str]:
        return ["button"] if self.has_replay_permission(request) else []

    @admin.display(description=_("destination"))
    def label(self, destination: Destination) -> str:
        return Kinds().destination_label(destination)

    @admin.display(description=_("state"))
    def state(self, destination: Destination) -> str:
        if destination.paused_at:
            return badge(_("Paused"), Tone.WARNING)
        return badge(_("Not paused"), Tone.GOOD)

    @admin.display(description=_("why"))
    def why(self, destination: Destination) -> str:
        if not destination.paused_at:
            return NOTHING
        return str(Kinds().destination_cause(destination).summary)

    @admin.display(description=_("next step"))
    def next_step(self, destination: Destination) -> str:
        if not destination.paused_at:
            return NOTHING
        cause = Kinds().destination_cause(destination)
        return format_html("{}: {} {}", cause.who, cause.step_while_waiting, runbook_link(cause))

    @admin.display(description=_("paused since"))
    def paused_since(self, destination: Destination) -> str:
        return relative_time(destination.paused_at)

    @admin.display(description=_("next probe"))
    def next_probe(self, destination: Destination) -> str:
        return relative_time(destination.probe_at)

    @admin.display(description=_("probe"))
    def button(self, destination: Destination) -> str:
        if not destination.paused_at:
            return NOTHING
        url = self.button_url(destination, "try_now")
        return format_html('<input type="submit" formaction="{}" value="{}">', url, _("Try now"))

    @admin.action(description=_("Try now"), permissions=["replay"])
    def try_now(self, request: HttpRequest, destinations: QuerySet[Destination]) -> None:
        outcome = BulkResult[str]()
        for destination in destinations:
            if probe_now(destination.name):
                outcome.done.append(self.label(destination))
            else:
                outcome.skipped.append((self.label(destination), _("It is not paused.")))
        report(self, request, outcome)
        if outcome.done:
            self.message_user(request, _("A worker will try it next. Reload to see the result."))
