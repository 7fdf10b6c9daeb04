"""Serves creatives' files: approved ones to anyone, since screens do not sign in."""

import re
from collections.abc import Iterator
from datetime import timedelta
from http import HTTPStatus

from django.db import connection
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import re_path
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe

from portal.media.inspection import CONTENT_TYPES
from portal.media.storage import read_stored
from portal.models import Creative
from portal.troubles import note_trouble

# The content under a name never changes. A day bounds how long caches outlive a revocation.
_PUBLIC = "public, max-age=86400, immutable"
_STAFF_ONLY = "private, no-store"

_EXTENSIONS = "|".join(CONTENT_TYPES)


@require_safe
def creative_file(request: HttpRequest, digest: str, extension: str) -> HttpResponseBase:
    name = f"creatives/{digest}.{extension}"
    # The size is ours too, so that storage which hangs holds up no page.
    sizes = dict(Creative.objects.filter(file=name).values_list("status", "byte_size"))
    is_public = Creative.Status.APPROVED in sizes
    if not (is_public or (sizes and _may_preview(request))):
        raise Http404
    size = max(sizes.values())
    etag = f'"{digest}"'
    response = file_response(request, name, size=size, etag=etag)
    response["Cache-Control"] = _PUBLIC if is_public else _STAFF_ONLY
    if is_public:
        # A player at a receiver on another host may keep only a file that it can read.
        response["Access-Control-Allow-Origin"] = "*"
    response["ETag"] = etag
    return response


def file_response(
    request: HttpRequest, name: str, *, size: int, etag: str | None = None
) -> HttpResponseBase:
    """An inspected file, or the range asked for. The caller decides who may see it."""
    response = get_conditional_response(request, etag=etag) or _send(request, name, size=size)
    response["Content-Type"] = CONTENT_TYPES[name.rpartition(".")[2]]
    response["Accept-Ranges"] = "bytes"
    response["X-Content-Type-Options"] = "nosniff"
    return response


def _may_preview(request: HttpRequest) -> bool:
    user = request.user
    return user.is_staff and any(
        user.has_perm(f"portal.{action}_creative") for action in ("view", "change")
    )


def _send(request: HttpRequest, name: str, *, size: int) -> HttpResponseBase:
    part = _requested_part(request.headers.get("Range", ""), size=size)
    if part is not None and not part:
        return HttpResponse(
            status=HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE,
            headers={"Content-Range": f"bytes */{size}"},
        )
    span = part or range(size)
    response = StreamingHttpResponse(
        _read(name, span) if request.method == "GET" else (),
        headers={"Content-Length": len(span)},
    )
    if part:
        response.status_code = HTTPStatus.PARTIAL_CONTENT
        response["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{size}"
    return response


def _requested_part(header: str, *, size: int) -> range | None:
    """The bytes asked for, or None for the whole file: HTTP lets other forms be ignored."""
    if match := re.fullmatch(r"bytes=-([0-9]{1,18})", header):
        return range(max(size - int(match[1]), 0), size)
    if match := re.fullmatch(r"bytes=([0-9]{1,18})-([0-9]{0,18})", header):
        return range(int(match[1]), min(int(match[2] or size) + 1, size))
    return None


def _read(name: str, span: range) -> Iterator[bytes]:
    """This runs after the view has returned, where no error page and no check would see it fail."""
    try:
        yield from read_stored(name, span)
    except Exception as error:  # Each storage backend has errors of its own.
        detail = f"{name}: {type(error).__name__}"
        note_trouble("unreadable_files", detail, key=name, lasts=timedelta(hours=1))
        if not connection.in_atomic_block:
            connection.close()  # A client's thread must keep none.
        raise


urlpatterns = [
    re_path(
        rf"^media/creatives/(?P<digest>[0-9a-f]{{64}})\.(?P<extension>{_EXTENSIONS})\Z",
        creative_file,
        name="creative_file",
    ),
]
