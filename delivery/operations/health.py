"""For load balancers, uptime monitors and Prometheus."""

from collections.abc import Callable
from functools import wraps
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from delivery.operations.checks import run_checks
from delivery.operations.host_checks import is_read_only
from portal.db_errors import DATABASE_ERRORS, classify

View = Callable[[HttpRequest], HttpResponse]


def _behind_key(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest) -> HttpResponse:
        scheme, _space, given = request.headers.get("Authorization", "").partition(" ")
        known = any(constant_time_compare(given, key) for key in settings.METRICS_KEYS)
        if known and scheme.lower() == "bearer":
            return view(request)
        return JsonResponse(
            {"errors": [_("Send a key from METRICS_KEYS as “Authorization: Bearer KEY”.")]},
            status=HTTPStatus.UNAUTHORIZED,
            headers={"WWW-Authenticate": "Bearer"},
        )

    return guarded


@never_cache
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """Whether this host can serve. A dead item is no reason to take it out of rotation."""
    try:
        if is_read_only():
            return JsonResponse({"status": "read_only"}, status=HTTPStatus.SERVICE_UNAVAILABLE)
    except DATABASE_ERRORS as error:
        return JsonResponse({"status": classify(error).kind}, status=HTTPStatus.SERVICE_UNAVAILABLE)
    return JsonResponse({"status": "ok"})


@never_cache
@require_safe
@_behind_key
def health_checks(request: HttpRequest) -> HttpResponse:
    """Fails on what would raise an alert, so it is heard even when nothing is left to send one."""
    results = run_checks()
    alarming = any(each.alerts for r in results if r.check.alerts for each in r.concerns)
    return JsonResponse(
        {"checks": [result.as_json() for result in results]},
        status=HTTPStatus.SERVICE_UNAVAILABLE if alarming else HTTPStatus.OK,
    )


@never_cache
@require_safe
@_behind_key
def metrics(request: HttpRequest) -> HttpResponse:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest
    from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

    registry = CollectorRegistry()
    ok = Gauge("keiji_check_ok", "1 if the check needs no one.", ["check"], registry=registry)
    for result in run_checks():
        name = result.check.name
        ok.labels(name).set(result.ok)
        if result.count is not None:
            meaning = f"The count of the status check {name}."
            Gauge(f"keiji_{name}", meaning, registry=registry).set(result.count)
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)


urlpatterns = [
    path("health", health, name="health"),
    path("health/checks", health_checks, name="health_checks"),
    path("metrics", metrics, name="metrics"),
]
