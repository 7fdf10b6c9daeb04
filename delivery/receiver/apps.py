from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class ReceiverConfig(AppConfig):
    name = "delivery.receiver"
    label = "receiver"
    verbose_name = _("Signage receiver")
    default_auto_field = "django.db.models.BigAutoField"
