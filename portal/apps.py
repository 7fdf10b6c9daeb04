from typing import Any

from django.apps import AppConfig
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.utils.translation import gettext_lazy as _


class PortalConfig(AppConfig):
    name = "portal"
    verbose_name = _("Sales")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        connection_created.connect(_ignore_no_triggers)


def _ignore_no_triggers(connection: BaseDatabaseWrapper, **_signal: Any) -> None:
    """Every trigger reads this setting. While it is undefined, each read costs an exception."""
    connection.connection.execute("SET pgtrigger.ignore = '{}'")
