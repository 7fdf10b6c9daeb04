from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from portal.admin import advertisers, contracts, creatives, loops, placements, schools, users  # noqa: F401

admin.site.site_header = admin.site.site_title = "Keiji"
admin.site.index_title = _("Home")
admin.site.site_url = None
