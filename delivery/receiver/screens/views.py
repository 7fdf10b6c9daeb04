"""What a screen calls: its page, the worker that loads it offline, its playlist, and its counts.

The token in the address is a screen's only credential, and names its school.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import wraps
from hashlib import sha256
from http import HTTPStatus
from pathlib import Path

from django.contrib.staticfiles import finders
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.urls import path
from django.utils import timezone
from django.utils.cache import get_conditional_response
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe
from pydantic import ValidationError

from delivery.protocol import describe
from delivery.receiver.api import RefusedError, read_object
from delivery.receiver.models import Screen, Site
from delivery.receiver.models.screens import OFFLINE_AFTER, OLDEST_CHROMIUM
from delivery.receiver.screens import counting, playlist, reports
from delivery.receiver.views import read_body
from portal.db_errors import DATABASE_ERRORS, classify

# Nine polls in ten then write nothing.
CONTACT_PRECISION = timedelta(minutes=5)

View = Callable[..., HttpResponseBase]

# Without the ORM, like the playlist itself.
_SCREEN_COLUMNS = [field.attname for field in Screen._meta.concrete_fields]
_FIND = f"""
    SELECT {", ".join(_SCREEN_COLUMNS)}, (SELECT name FROM receiver_site WHERE id = school_id)
    FROM receiver_screen WHERE token = %s
"""  # noqa: S608

PAGE = "player/page.html"
_FOLDER = Path(__file__).parents[1] / "static/player"
FILES = ("keiji/frame.css", *sorted(f"player/{file.name}" for file in _FOLDER.glob("[!.]*")))
# Ads' files may be on any host. Code comes from this one alone.
POLICY = "default-src 'self'; img-src * blob: data:; media-src * blob:; connect-src *"


def for_screen(view: View) -> View:
    """Call `view(request, screen)`, and answer every refusal with a problem document."""

    @wraps(view)
    def answer(request: HttpRequest, token: str) -> HttpResponseBase:
        try:
            response = view(request, find_screen(token))
        except RefusedError as error:
            response = _problem(error)
        except DATABASE_ERRORS as error:
            cause = classify(error).message
            response = _problem(RefusedError(HTTPStatus.SERVICE_UNAVAILABLE, cause))
        response["Cache-Control"] = "no-store"
        response["Keiji-Time"] = timezone.now().isoformat(timespec="milliseconds")
        return response

    return answer


def find_screen(token: str) -> Screen:
    with connection.cursor() as cursor:
        cursor.execute(_FIND, [token])
        if not (row := cursor.fetchone()):
            raise RefusedError(HTTPStatus.NOT_FOUND, _("No screen has this address."))
    *own, school_name = row
    screen = Screen.from_db(connection.alias, _SCREEN_COLUMNS, own)
    screen.school = Site.from_db(connection.alias, ["id", "name"], [screen.school_id, school_name])
    if screen.revoked_at:
        detail = _("This screen's address was revoked. Ask for a new one.")
        raise RefusedError(HTTPStatus.GONE, detail)
    return screen


@require_safe
@for_screen
def get_playlist(request: HttpRequest, screen: Screen) -> HttpResponseBase:
    now = timezone.now()
    content = playlist.read(screen, now=now)
    etag = playlist.etag(content)
    response = get_conditional_response(request, etag=etag) or HttpResponse(
        playlist.document(content, now=now), content_type="application/json"
    )
    response["ETag"] = etag
    _note_contact(screen, now=now)
    return response


@csrf_exempt
@require_POST
@for_screen
def post_plays(request: HttpRequest, screen: Screen) -> HttpResponseBase:
    try:
        batch = reports.Batch.model_validate(
            read_object(read_body(request, limit=reports.MAX_BODY_BYTES))
        )
    except ValidationError as error:
        raise RefusedError(HTTPStatus.UNPROCESSABLE_ENTITY, describe(error)) from error
    answer = counting.receive(screen, batch, today=timezone.localdate())
    _note_contact(screen, now=timezone.now())
    return HttpResponse(answer.model_dump_json(exclude_none=True), content_type="application/json")


@csrf_exempt
@require_POST
@for_screen
def post_too_old(request: HttpRequest, screen: Screen) -> HttpResponseBase:
    """Ignored while a player is heard from: the address was only tried on another device."""
    now = timezone.now()
    unheard = Screen.objects.filter(pk=screen.pk).exclude(last_seen_at__gt=now - OFFLINE_AFTER)
    unheard.update(too_old_at=now)
    return HttpResponse(status=HTTPStatus.NO_CONTENT)


def _note_contact(screen: Screen, *, now: datetime) -> None:
    if screen.last_seen_at is None or now - screen.last_seen_at >= CONTACT_PRECISION:
        try:
            Screen.objects.filter(pk=screen.pk).update(last_seen_at=now, too_old_at=None)
        except DATABASE_ERRORS as error:  # A database that takes no writes can still feed screens.
            classify(error)


def _problem(error: RefusedError) -> HttpResponse:
    return HttpResponse(
        error.problem_details(), status=error.status, content_type="application/problem+json"
    )


def _page_text() -> str:
    return render_to_string(PAGE, {"oldest_chromium": OLDEST_CHROMIUM})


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
    return HttpResponse(_page_text(), status=status, headers=headers)


@require_safe
@never_cache
def worker(request: HttpRequest, token: str) -> HttpResponse:
    """Under the screen's address, because a worker controls only the folder it comes from."""
    version = sha256(_page_text().encode())
    for name in FILES:
        version.update(Path(str(finders.find(name))).read_bytes())
    context = {"files": [static(name) for name in FILES], "version": version.hexdigest()[:16]}
    return render(request, "player/worker.js", context, content_type="text/javascript")


app_name = "screen"

urlpatterns = [
    path("<slug:token>/", page, name="player"),
    path("<slug:token>/worker.js", worker, name="worker"),
    path("<slug:token>/playlist", get_playlist, name="playlist"),
    path("<slug:token>/plays", post_plays, name="plays"),
    path("<slug:token>/too-old", post_too_old, name="too_old"),
]
