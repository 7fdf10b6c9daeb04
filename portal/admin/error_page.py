"""The page for a failure that no view could report, such as the database being down."""

import sys

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse

from portal.db_errors import Kind, classify

_STATUSES = {Kind.UNAVAILABLE: 503, Kind.INVALID_VALUE: 400}
_NEVER_SHOWN = ("password", "csrf", "token", "_FORMS")


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the request's context, which would need the database again."""
    problem = classify(sys.exception() or RuntimeError("no exception is being handled"))
    context = {"problem": problem, "typed": _typed(request)}
    page = render_to_string("admin/server_error.html", context)
    return HttpResponse(page, status=_STATUSES.get(problem.kind, 500))


def _typed(request: HttpRequest) -> list[tuple[str, str]]:
    if not request.path.startswith(reverse("admin:index")):
        return []
    return [
        (name, value)
        for name, values in request.POST.lists()
        if not name.startswith("_") and not any(word in name for word in _NEVER_SHOWN)
        for value in values
        if value
    ]
