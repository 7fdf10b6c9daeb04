import pghistory
import pgtrigger
from django.contrib.auth.models import AbstractUser, Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from portal.db.locks import Lock, taking_in_trigger
from portal.db.rules import Rule
from portal.models.base import with_history

# For the tables that Django makes to join two models. Their rows only come and go.
_with_link_history = pghistory.track(
    pghistory.InsertEvent(),
    pghistory.DeleteEvent(),
    obj_field=None,
    meta={"default_permissions": ()},
)

# The lock makes two removals take turns, so the second sees the first. A password that starts with
# "!" is one that Django has disabled: its owner cannot take over from someone who can sign in.
_a_superuser_remains = Rule(
    name="a_superuser_remains",
    message=_(
        "Nothing was changed: without %(subject)s, no superuser could sign in, and nobody could "
        "manage users. First make someone else an active superuser, with staff status and a "
        "password."
    ),
    operation=pgtrigger.UpdateOf("is_superuser", "is_active", "is_staff", "password")
    | pgtrigger.Delete,
    condition=pgtrigger.Q(old__is_superuser=True, old__is_active=True, old__is_staff=True),
    before=taking_in_trigger(Lock.USERS),
    offender="""
        SELECT OLD.username WHERE NOT EXISTS (
            SELECT FROM portal_user WHERE is_superuser AND is_active AND is_staff
                AND (NOT starts_with(password, '!') OR starts_with(OLD.password, '!'))
        )
    """,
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
        triggers = (_a_superuser_remains,)


class Authenticator(models.Model):
    """A user's app for one-time codes. It has no history, which would outlive the secret."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    sealed_seed = models.TextField()
    # The step of 30 seconds whose code was last used, and how many steps the phone's clock is off.
    last_step = models.BigIntegerField(default=-1)
    drift = models.SmallIntegerField(default=0)
    # One for all its recovery codes, so that a sign-in costs one slow hash and not ten.
    salt = models.CharField(max_length=32)
    wrong_code_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        verbose_name = _("authenticator app")
        verbose_name_plural = _("authenticator apps")

    def __str__(self) -> str:
        return str(self.user)


class RecoveryCode(models.Model):
    authenticator = models.ForeignKey(Authenticator, models.CASCADE, related_name="recovery_codes")
    digest = models.CharField(max_length=128)

    class Meta:
        default_permissions = ()
        verbose_name = _("recovery code")
        verbose_name_plural = _("recovery codes")

    def __str__(self) -> str:
        return str(self.authenticator)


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
