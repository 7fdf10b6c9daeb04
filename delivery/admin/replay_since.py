"""Replaying all that died since a time, as after an outage. It has no limit on rows."""

from datetime import datetime
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from delivery.models import OutboxItem
from delivery.outbox.explain import group_by_cause, outbox_url
from delivery.outbox.replay import replay_dead
from portal.admin.actions import report
from portal.console.bulk import BulkResult
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import User


class SinceForm(forms.Form):
    since = forms.DateTimeField(
        label=_("Died since"),
        help_text=_("Japan time."),
        widget=forms.DateTimeInput({"type": "datetime-local"}),
    )


def replay_since_page(model_admin: admin.ModelAdmin[Any], request: HttpRequest) -> HttpResponse:
    """A GET with a time shows what would be replayed, and a POST replays it."""
    confirmed = request.method == "POST"
    form = SinceForm(request.POST if confirmed else request.GET or None)
    context = {
        **model_admin.admin_site.each_context(request),
        "title": _("Replay what died since a time"),
        "opts": model_admin.opts,
        "form": form,
    }
    if form.is_valid():
        since = form.cleaned_data["since"]
        if confirmed:
            _replay(model_admin, request, since=since)
            return HttpResponseRedirect(outbox_url(state="unfinished"))
        groups = group_by_cause(OutboxItem.objects.dead().filter(finished_at__gte=since))
        context |= {"since": since, "groups": groups, "total": sum(each.count for each in groups)}
    return TemplateResponse(request, "admin/delivery/outboxitem/replay_since.html", context)


def _replay(model_admin: admin.ModelAdmin[Any], request: HttpRequest, *, since: datetime) -> None:
    outcome = BulkResult[object]()
    try:
        for handled in replay_dead(by=cast("User", request.user), since=since):
            outcome.done += [item.pk for item in handled.done]
            outcome.skipped += handled.skipped
    except DATABASE_ERRORS as error:
        # Chunks commit one by one, so the earlier ones stand.
        words = {"done": outcome.count, "problem": classify(error).message}
        stopped = _("Stopped after replaying %(done)d. The rest were left alone: %(problem)s")
        model_admin.message_user(request, stopped % words, messages.ERROR)
    else:
        report(model_admin, request, outcome)
