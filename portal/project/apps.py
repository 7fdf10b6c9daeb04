from axes import apps as axes_apps
from django.contrib.admin import apps
from django.utils.translation import gettext_lazy as _


class ConsoleConfig(apps.AdminConfig):
    default_site = "portal.console.site.ConsoleSite"


class LockoutConfig(axes_apps.AppConfig):
    verbose_name = _("Sign-in protection")
