from django.utils.translation import gettext_lazy as _

from portal.models import Advertiser


class Account(Advertiser):
    """An advertiser as the books see it. Its list is the ageing list, and its page a statement."""

    class Meta:
        proxy = True
        verbose_name = _("statement")
        verbose_name_plural = _("ageing and statements")
        default_permissions = ()
