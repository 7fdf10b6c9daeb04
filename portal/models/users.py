import pghistory
from django.contrib.auth.models import AbstractUser, Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.models.base import with_history

# For the tables that Django makes to join two models. Their rows only come and go.
_with_link_history = pghistory.track(
    pghistory.InsertEvent(),
    pghistory.DeleteEvent(),
    obj_field=None,
    meta={"default_permissions": ()},
)


@with_history("password", "last_login")
class User(AbstractUser):
    uses_codes = models.BooleanField(
        _("uses one-time codes"), default=False, db_default=False, editable=False
    )

    class Meta:
        verbose_name = _("user")
        verbose_name_plural = _("users")
        ordering = ("username",)


# The proxies below exist to carry history triggers for Django's own tables.


@with_history()
class TrackedGroup(Group):
    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("group")


@_with_link_history
class Membership(User.groups.through):  # type: ignore[name-defined,misc]
    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("group membership")


@_with_link_history
class UserPermission(User.user_permissions.through):  # type: ignore[name-defined,misc]
    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("permission")


@_with_link_history
class GroupPermission(Group.permissions.through):  # type: ignore[name-defined,misc]
    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name = _("permission")
