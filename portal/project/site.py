"""The admin site. It is loaded before any model, so it imports none."""

from functools import partial
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, URLResolver, path
from django.utils.translation import gettext_lazy as _

from portal.console.menu import by_task
from portal.console.search import search_page


class ConsoleSite(admin.AdminSite):
    site_header = site_title = "Keiji"
    index_title = _("Home")
    site_url = None

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        return apps if app_label else by_task(apps, request)

    def get_urls(self) -> list[URLPattern | URLResolver]:
        search = self.admin_view(partial(search_page, self))
        return [path("search/", search, name="search"), *super().get_urls()]
