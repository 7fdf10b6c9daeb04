from django.apps import AppConfig, apps
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

from portal import tuning
from portal.access.roles import sync_groups


class PortalConfig(AppConfig):
    name = "portal"
    verbose_name = _("Sales")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from portal.access.codes import reseal_seeds  # noqa: PLC0415 - it imports models

        connection_created.connect(tuning.tune_connection)
        tuning.tune_garbage_collector()
        # Permissions are made app by app, so they are all there only after the last one's turn.
        *_others, last = (app for app in apps.get_app_configs() if app.models_module)
        post_migrate.connect(sync_groups, sender=last)
        post_migrate.connect(reseal_seeds, sender=last)
