from django.contrib.auth.models import AbstractUser
from django.utils.translation import gettext_lazy as _

from portal.models.base import with_history


@with_history("password", "last_login")
class User(AbstractUser):
    class Meta:
        verbose_name = _("user")
        verbose_name_plural = _("users")
        ordering = ("username",)
