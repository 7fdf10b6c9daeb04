"""The admin site, the language that it speaks, and its page for what no view could report."""

import sys
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.views.autocomplete import AutocompleteJsonView
from django.http import HttpRequest, HttpResponse
from django.middleware.locale import LocaleMiddleware
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, URLResolver, path, reverse
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from portal.console.menu import by_task
from portal.console.search import search_page
from portal.db_errors import Kind, classify
from portal.troubles import note_trouble

_STATUSES = {Kind.UNAVAILABLE: 503, Kind.INVALID_VALUE: 400}
_NEVER_SHOWN = ("password", "csrf", "token", "_FORMS")


class ConsoleSite(admin.AdminSite):
    site_header = site_title = "Keiji"
    index_title = _("Home")
    site_url = None

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        return apps if app_label else by_task(apps, request)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        search = self.admin_view(partial(search_page, self))
        return [
            path("search/", search, name="search"),
            path("pages/", self.admin_view(self.all_pages), name="all_pages"),
            *super().get_urls(),
        ]

    def all_pages(self, request: HttpRequest) -> HttpResponse:
        context = self.each_context(request) | {"title": _("All pages")}
        return TemplateResponse(request, "admin/all_pages.html", context)

    def autocomplete_view(self, request: HttpRequest) -> Any:
        return PickerView.as_view(admin_site=self)(request)


class PickerView(AutocompleteJsonView):
    """Each record's own admin words and narrows what a form's picker offers."""

    def get_queryset(self) -> Any:
        pages: Any = self.model_admin
        return pages.picker_choices(self.request, super().get_queryset())

    def serialize_result(self, obj: Any, to_field_name: str) -> dict[str, str]:
        pages: Any = self.model_admin
        return {"id": str(getattr(obj, to_field_name)), "text": pages.picker_label(obj)}


class ChosenLanguageMiddleware(LocaleMiddleware):
    """The language of the header's switch, or else the installation's. The browser has no say."""

    def process_request(self, request: HttpRequest) -> None:
        chosen = request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, "")
        request.LANGUAGE_CODE = (
            chosen if chosen in dict(settings.LANGUAGES) else settings.LANGUAGE_CODE
        )
        translation.activate(request.LANGUAGE_CODE)


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the request's context, which would need the database again."""
    problem = classify(sys.exception() or RuntimeError("no exception is being handled"))
    if problem.kind is Kind.UNKNOWN:
        # Whoever met it may be an advertiser or a screen, and will tell no one.
        note_trouble("unexpected_errors", problem.message, lasts=timedelta(days=3))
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
