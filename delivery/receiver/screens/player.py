"""The page that a screen opens, and the service worker that lets it load with the server down."""

from hashlib import sha256
from http import HTTPStatus
from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from delivery.receiver.api import RefusedError
from delivery.receiver.screens.views import find_screen
from portal.db_errors import DATABASE_ERRORS, classify

PAGE = "player/page.html"
_FOLDER = Path(__file__).parents[1] / "static/player"
FILES = ("keiji/frame.css", *sorted(f"player/{file.name}" for file in _FOLDER.glob("[!.]*")))
# Ads' files may be on any host. Code comes from this one alone.
POLICY = "default-src 'self'; img-src * blob: data:; media-src * blob:; connect-src *"


@require_safe
@never_cache
def page(request: HttpRequest, token: str) -> HttpResponse:
    """The same page under any status: it plays what it has kept, or shows why it may not."""
    status = HTTPStatus.OK
    try:
        find_screen(token)
    except RefusedError as error:
        status = error.status
    except DATABASE_ERRORS as error:
        classify(error)  # Logs the cause.
        status = HTTPStatus.SERVICE_UNAVAILABLE
    headers = {"Content-Security-Policy": POLICY}
    return HttpResponse(render_to_string(PAGE), status=status, headers=headers)


@require_safe
@never_cache
def worker(request: HttpRequest, token: str) -> HttpResponse:
    """Under the screen's address, because a worker controls only the folder it comes from."""
    version = sha256(render_to_string(PAGE).encode())
    for name in FILES:
        version.update(Path(str(finders.find(name))).read_bytes())
    context = {"files": [static(name) for name in FILES], "version": version.hexdigest()[:16]}
    return render(request, "player/worker.js", context, content_type="text/javascript")
