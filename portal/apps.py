import gc
from typing import Any

from django.apps import AppConfig, apps
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

from portal.access.roles import sync_groups


class PortalConfig(AppConfig):
    name = "portal"
    verbose_name = _("Sales")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        connection_created.connect(_ignore_no_triggers)
        connection_created.connect(_turn_jit_off)
        connection_created.connect(_compress_with_lz4)
        # A batch makes tens of thousands of objects and few cycles. At Python's own threshold,
        # searching them for cycles took a fifth of its time.
        gc.set_threshold(100_000)
        # Permissions are made app by app, so they are all there only after the last one's turn.
        *_others, last = (app for app in apps.get_app_configs() if app.models_module)
        post_migrate.connect(sync_groups, sender=last)


def _ignore_no_triggers(connection: BaseDatabaseWrapper, **_signal: Any) -> None:
    """Every trigger reads this setting. While it is undefined, each read costs an exception."""
    connection.connection.execute("SET pgtrigger.ignore = '{}'")


def _turn_jit_off(connection: BaseDatabaseWrapper, **_signal: Any) -> None:
    """PostgreSQL would spend 0.7 s compiling the ageing list's query, which runs in 0.1 s."""
    connection.connection.execute("SET jit = off")


def _compress_with_lz4(connection: BaseDatabaseWrapper, **_signal: Any) -> None:
    """Each attempt keeps what was sent, and the default method is several times slower."""
    connection.connection.execute(
        "SELECT set_config(name, 'lz4', false) FROM pg_settings"
        " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
    )
