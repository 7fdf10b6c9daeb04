from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BillingConfig(AppConfig):
    name = "billing"
    verbose_name = _("Billing")

    def ready(self) -> None:
        from billing.ledger.opening import BALANCES  # noqa: PLC0415 - it needs the models
        from portal.sheets.importing import KINDS  # noqa: PLC0415

        KINDS["balances"] = BALANCES
