from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ReceiverConfig(AppConfig):
    name = "delivery.receiver"
    label = "receiver"
    verbose_name = _("Signage receiver")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from delivery.receiver.screens.sheet import SCREENS  # noqa: PLC0415 - it needs the models
        from portal.sheets.importing import KINDS  # noqa: PLC0415

        KINDS["screens"] = SCREENS
