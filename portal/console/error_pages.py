"""The pages for a request that is refused, leads nowhere, makes no sense, or has expired.

Staff get them in the admin's frame. Anyone else may be a school or an advertiser, and gets a plain
page that shows nothing of the admin.
"""

from http import HTTPStatus

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import translation
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext_lazy as _

_TITLES = {
    "bad_request": _("The request could not be understood"),
    "forbidden": _("You do not have permission for this"),
    "not_found": _("There is no such page"),
    "expired_form": _("This form has expired"),
}


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, "bad_request", HTTPStatus.BAD_REQUEST)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, "forbidden", HTTPStatus.FORBIDDEN)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, "not_found", HTTPStatus.NOT_FOUND)


def expired_form_page(request: HttpRequest) -> str:
    """For 403_csrf.html, which Django renders when a form fails its CSRF check."""
    return _page(request, "expired_form")


def _answer(request: HttpRequest, what: str, status: HTTPStatus) -> HttpResponse:
    response = HttpResponse(_page(request, what), status=status)
    add_never_cache_headers(response)  # What it shows depends on who asks.
    return response


def _page(request: HttpRequest, what: str) -> str:
    context = {"what": what, "title": _TITLES[what], "back": _way_back(request, what)}
    # A request for the wrong host is refused before it has a user.
    if hasattr(request, "user") and admin.site.has_permission(request):
        frame = admin.site.each_context(request)
        return render_to_string("admin/error.html", frame | context, request)
    # As on the pages behind a contact's link. The query itself may be what could not be read.
    asked = (
        code
        for code, _name in settings.LANGUAGES
        if f"lang={code}" in request.META.get("QUERY_STRING", "").split("&")
    )
    with translation.override(next(asked, translation.get_language())):
        return render_to_string("link/error.html", context | {"was_sent": request.method == "POST"})


def _way_back(request: HttpRequest, what: str) -> str:
    """The page of ours that led here, or else the form's own address. Empty if there is neither."""
    try:
        hosts, here = {request.get_host()}, request.build_absolute_uri()
    except DisallowedHost:
        return ""
    came_from = request.headers.get("Referer", "")
    if request.method != "POST":
        places = [came_from] if came_from != here else []
    else:
        # A link's page sends no referrer, and its forms go to the page itself.
        places = [came_from, here] if what in {"bad_request", "expired_form"} else [came_from]
    return next((each for each in places if url_has_allowed_host_and_scheme(each, hosts)), "")
