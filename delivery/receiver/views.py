"""The partner API over HTTP: the key, the method and the body's size."""

from contextlib import suppress
from hashlib import sha256
from hmac import compare_digest
from http import HTTPStatus

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import path, re_path
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from delivery.protocol import MAX_BODY_BYTES
from delivery.receiver import api
from delivery.receiver.api import RefusedError
from delivery.receiver.kimiterrace import receiving
from delivery.receiver.kimiterrace.wire import Code, NotStoredError

# Of a request with a wrong key. It holds 200 ads with the longest addresses.
_MAX_UNTRUSTED_BYTES = 1024 * 1024


@transaction.non_atomic_requests
@login_not_required
@csrf_exempt
@never_cache
def serve(request: HttpRequest, *, name: str) -> HttpResponse:
    method = str(request.method)
    try:
        _check_key(request)
        _check_route(method, name)
        content = read_body(request) if method == "POST" else _query_string(request)
        body = api.answer(method, name, content=content)
    except RefusedError as error:
        return _refusal(error, name=name)
    return HttpResponse(body, content_type="application/json")


@transaction.non_atomic_requests
@login_not_required
@csrf_exempt
@never_cache
def serve_delivery(request: HttpRequest) -> HttpResponse:
    """The kimiterrace portal's route. To any method but POST it is a mistyped `deliveries`."""
    if request.method != "POST":
        return serve(request, name="")
    try:
        _check_portals_key(request)
        body = receiving.receive(_whole_body(request))
    except NotStoredError as error:
        return _refusal(RefusedError(error.status, str(error), code=error.code), name="")
    except RefusedError as error:
        return _refusal(error, name="")
    return HttpResponse(body, content_type="application/json")


def _check_portals_key(request: HttpRequest) -> None:
    try:
        _check_key(request)
    except RefusedError:
        # Not a 401, which that portal never retries: the fault is ours, and can be mended.
        unset = NotStoredError(Code.INTERNAL_ERROR, _("PARTNER_API_KEYS is not set."))
        our_fault = None if any(settings.PARTNER_API_KEYS) else unset
        with suppress(RefusedError):
            body = read_body(request, limit=_MAX_UNTRUSTED_BYTES)
            receiving.note_unauthorized(body, our_fault=our_fault)
        if our_fault:
            raise our_fault from None
        raise


def _whole_body(request: HttpRequest) -> bytes:
    """One that was cut off on its way must be sent again, so that is no 4xx."""
    try:
        body = read_body(request)
    except RefusedError as error:
        if error.status is HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            raise
        raise NotStoredError(Code.INTERNAL_ERROR, str(error)) from error
    if len(body) < int(request.META.get("CONTENT_LENGTH") or 0):
        detail = _("The body was cut short, or its length was given wrongly.")
        raise NotStoredError(Code.INTERNAL_ERROR, detail)
    return body


def _check_key(request: HttpRequest) -> None:
    scheme, _space, token = request.headers.get("Authorization", "").partition(" ")
    offered = [request.headers.get("X-Partner-Key", "")]
    if scheme.lower() == "bearer":
        offered.append(token.strip())
    # Digests, so that the time taken does not even give away a key's length.
    known = [sha256(key.encode()).digest() for key in settings.PARTNER_API_KEYS if key]
    given = [sha256(_wire_bytes(key)).digest() for key in offered]
    if not sum(compare_digest(one, other) for one in given for other in known):
        detail = _("Send a valid key as 'Authorization: Bearer KEY' or 'X-Partner-Key: KEY'.")
        raise RefusedError(HTTPStatus.UNAUTHORIZED, detail)


def _check_route(method: str, name: str) -> None:
    methods = api.route(name)[0]
    if method not in methods:
        detail = _("This endpoint takes %(methods)s.") % {"methods": ", ".join(methods)}
        raise RefusedError(HTTPStatus.METHOD_NOT_ALLOWED, detail)


def read_body(request: HttpRequest, *, limit: int = MAX_BODY_BYTES) -> bytes:
    from gunicorn.http.errors import ParseException

    try:
        if "Transfer-Encoding" in request.headers:
            return _chunked_body(request, limit=limit)
        api.check_size(int(request.META.get("CONTENT_LENGTH") or 0), limit=limit)
        return request.read()  # request.body would apply the smaller limit meant for forms.
    except (OSError, ValueError, ParseException) as error:
        detail = _("The body was cut short, or its length was given wrongly.")
        raise RefusedError(HTTPStatus.BAD_REQUEST, detail) from error


def _chunked_body(request: HttpRequest, *, limit: int) -> bytes:
    """Django takes a body with no length for an empty one, so ask the web server for it."""
    if not request.META.get("wsgi.input_terminated"):
        raise RefusedError(HTTPStatus.LENGTH_REQUIRED, _("Send a Content-Length header."))
    body = bytes(request.META["wsgi.input"].read(limit + 1))
    api.check_size(len(body), limit=limit)
    return body


def _query_string(request: HttpRequest) -> bytes:
    return _wire_bytes(request.META.get("QUERY_STRING", ""))


def _wire_bytes(text: str) -> bytes:
    """WSGI hands over the bytes of headers and addresses as Latin-1 text."""
    return text.encode("latin-1", "backslashreplace")


def _refusal(error: RefusedError, *, name: str) -> HttpResponse:
    response = HttpResponse(
        error.problem_details(), status=error.status, content_type="application/problem+json"
    )
    if error.status is HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    if error.status is HTTPStatus.METHOD_NOT_ALLOWED:
        response["Allow"] = ", ".join(api.route(name)[0])
    return response


app_name = "receiver"

urlpatterns = [
    path("deliveries", serve, {"name": "deliveries"}, name="deliveries"),
    path("delivery", serve_delivery, name="delivery"),
    path("ledger", serve, {"name": "ledger"}, name="ledger"),
    path("schools", serve, {"name": "schools"}, name="schools"),
    path("plays", serve, {"name": "plays"}, name="plays"),
    path("screens", serve, {"name": "screens"}, name="screens"),
    re_path(r"^(?P<name>advertisers/[^/]+/metrics)\Z", serve),
    re_path(r"^(?P<name>schools/[^/]+/hierarchy)\Z", serve),
    # A mistyped address gets a problem document too, not a page meant for people.
    re_path(r"", serve, {"name": ""}),
]
