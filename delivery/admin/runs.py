"""Reconciliation reports. Their list opens with the latest of each subject."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.http import (
    FileResponse,
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseNotAllowed,
    HttpResponseRedirect,
)
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, re_path
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from delivery.models import Run
from delivery.reconciliation.base import Reconciler, load_reconcilers
from delivery.reconciliation.chart import chart_up_to
from delivery.reconciliation.report import RunReport, run_badge
from delivery.reconciliation.runs import fail_abandoned_runs, headline, reconcile
from portal.admin.base import Context, ReadOnlyAdmin
from portal.console.display import record_url
from portal.models import User
from portal.sheets.export import download

STALE_AFTER = timedelta(hours=26)  # A day, and time for the daily job to finish.


class SubjectFilter(admin.SimpleListFilter):
    title = _("subject")
    parameter_name = "subject"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(subject, each.title) for subject, each in load_reconcilers().items()]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.filter(subject=self.value()) if self.value() else queryset


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin[Run]):
    list_display = ("started_at", "subject_title", "state", "verdict", "open_count")
    list_filter = (SubjectFilter, "status")
    list_per_page = 30
    empty_hint = _("Nothing has been compared yet. The daily job makes these reports.")

    @admin.display(description=_("subject"), ordering="subject")
    def subject_title(self, run: Run) -> str:
        return str(load_reconcilers()[run.subject].title)

    @admin.display(description=_("status"), ordering="status")
    def state(self, run: Run) -> str:
        return run_badge(run)

    @admin.display(description=_("verdict"))
    def verdict(self, run: Run) -> str:
        return headline(run)

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("start/<subject>/", guarded(self.start_view), name="delivery_run_start"),
            re_path(
                r"^(?P<object_id>[0-9]+)/export\.(?P<extension>xlsx|csv)$",
                guarded(self.export_view),
                name="delivery_run_export",
            ),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Context = None) -> HttpResponse:
        self._require_view(request)
        fail_abandoned_runs()
        reconcilers = () if request.GET else load_reconcilers().values()
        latest = [_latest(each) for each in reconcilers if each.is_in_use()]
        context = {"title": _("Reconciliation"), "latest": latest}
        return super().changelist_view(request, context | (extra_context or {}))

    def change_view(
        self,
        request: HttpRequest,
        object_id: str,
        form_url: str = "",
        extra_context: Context = None,
    ) -> HttpResponse:
        if request.method == "POST":
            raise PermissionDenied
        report = self._report(request, object_id)
        run = report.run
        later = Run.objects.filter(subject=run.subject, started_at__gt=run.started_at)
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"{report.reconciler.title}: {run}",
            "report": report,
            "run": run,
            "chart": chart_up_to(run),
            "newest": later.first(),
        }
        return TemplateResponse(request, "admin/delivery/run/report.html", context)

    def export_view(self, request: HttpRequest, object_id: str, extension: str) -> FileResponse:
        report = self._report(request, object_id)
        return download(report.sheets(), name=report.file_name(), extension=extension)

    def start_view(self, request: HttpRequest, subject: str) -> HttpResponse:
        self._require_view(request)
        if not request.user.has_perm("delivery.start_run"):
            raise PermissionDenied
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        if subject not in load_reconcilers():
            raise Http404
        assert isinstance(request.user, User)
        run = reconcile(subject, user=request.user)
        return HttpResponseRedirect(record_url(Run, run.pk))

    def _report(self, request: HttpRequest, object_id: str) -> RunReport:
        self._require_view(request)
        fail_abandoned_runs()
        run = self.get_object(request, unquote(object_id))
        if run is None:
            raise Http404
        return RunReport(run)

    def _require_view(self, request: HttpRequest) -> None:
        if not self.has_view_permission(request):
            raise PermissionDenied


def _latest(reconciler: Reconciler) -> dict[str, Any]:
    runs = Run.objects.filter(subject=reconciler.subject)
    card = {"reconciler": reconciler, "running": runs.filter(status=Run.Status.RUNNING).exists()}
    run = runs.exclude(status=Run.Status.RUNNING).first()
    if run is None:
        return card
    return card | {
        "report": RunReport(run),
        "chart": chart_up_to(run, last_day=timezone.localdate()),
        "stale": timezone.now() - run.started_at > STALE_AFTER,
    }
