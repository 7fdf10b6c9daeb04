"""Keiji's settings and routes, with an empty view beside the playlist's."""

from django.http import HttpResponse
from django.urls import URLPattern, URLResolver, include, path

from portal.project.settings import *  # noqa: F403

ROOT_URLCONF = __name__


def __getattr__(name: str) -> list[URLPattern | URLResolver]:
    """Keiji's routes cannot be loaded while the settings are."""
    if name != "urlpatterns":
        raise AttributeError(name)
    empty = path("screen/<slug:token>/empty", lambda request, token: HttpResponse(status=304))
    return [empty, path("", include("portal.project.urls"))]
