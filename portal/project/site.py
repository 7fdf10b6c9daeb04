"""The admin site. It is loaded before any model, so it imports none."""

from django.contrib import admin
from django.utils.translation import gettext_lazy as _


class ConsoleSite(admin.AdminSite):
    site_header = site_title = "Keiji"
    index_title = _("Home")
    site_url = None
