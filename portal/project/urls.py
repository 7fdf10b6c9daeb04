from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from portal.access.code_page import code_page

urlpatterns: list[URLPattern | URLResolver] = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("", include("portal.media.views")),
    path("", include("delivery.publishing.kimiterrace.blank")),
    path("", include("delivery.receiver.kimiterrace.files")),
    path("", include("delivery.operations.health")),
    path("", include("delivery.schools.consent_page")),
    path("", include("delivery.advertisers.creatives_page")),
    path("", include("billing.plays.term_reports.page")),
    path("", include("billing.quotes.page")),
    path("language", set_language, name="set_language"),
    path("admin/codes/", admin.site.admin_view(code_page), name="one_time_codes"),
    path("admin/password_reset/", include("delivery.mail.password_reset")),
    path("admin/runbook/", include("delivery.operations.runbook")),
    path("admin/", admin.site.urls),
    path("api/partner/", include("delivery.receiver.views")),
    path("screen/", include("delivery.receiver.screens.views")),
    path("billing/", include("billing.urls")),
]

handler400 = "portal.console.error_pages.bad_request"
handler403 = "portal.console.error_pages.forbidden"
handler404 = "portal.console.error_pages.not_found"
handler500 = "portal.console.site.server_error"
