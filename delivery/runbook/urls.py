from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.translation import gettext as _

from delivery.runbook.contents import chapters
from delivery.runbook.restoring import STEPS


def runbook(request: HttpRequest) -> HttpResponse:
    """Open to all staff: it shows no record."""
    context = {"title": _("Runbook"), "chapters": chapters(), "restore_steps": STEPS}
    return render(
        request, "admin/delivery/runbook.html", admin.site.each_context(request) | context
    )


urlpatterns = [path("", admin.site.admin_view(runbook), name="runbook")]
