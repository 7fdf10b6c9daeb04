from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from portal.access import codes
from portal.access.roles import ROLES
from portal.admin.actions import confirmed_action
from portal.admin.base import ClassifiedAdmin, Context
from portal.console.bulk import BulkResult
from portal.console.display import relative_time
from portal.models import User

admin.site.unregister(Group)


def _is_superuser(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and request.user.is_superuser


@admin.register(User)
class UserAdmin(ClassifiedAdmin[User], auth_admin.UserAdmin[User]):
    list_display = ("username", "email", "roles", "is_active", "uses_codes", "signed_in")
    readonly_fields = ("last_login", "date_joined")
    add_fieldsets = ((None, {"fields": ("username", "email", "password1", "password2", "groups")}),)
    history_parts = ("portal.Membership.user", "portal.UserPermission.user")
    actions = ("turn_codes_off",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return super().get_queryset(request).prefetch_related("groups")

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.is_staff = True  # The admin is all there is to sign in to.
        super().save_model(request, obj, form, change)

    @admin.display(description=_("groups"))
    def roles(self, user: User) -> str:
        names = [_("Superuser")] if user.is_superuser else user.groups.all()
        return ", ".join(map(str, names))

    @confirmed_action(
        description=_("Turn off one-time codes"),
        permissions=["change"],
        explanation=_("For a lost phone. They will sign in with their password alone."),
    )
    def turn_codes_off(self, request: HttpRequest, rows: QuerySet[User]) -> BulkResult[User]:
        outcome = BulkResult[User]()
        for user in rows:
            if not _may_manage(request, user):
                outcome.skipped.append((user, _("They have a permission that you lack.")))
            elif not user.uses_codes:
                outcome.skipped.append((user, _("They do not use one-time codes.")))
            else:
                codes.turn_off(user)
                outcome.done.append(user)
        return outcome

    @admin.display(description=_("last signed in"), ordering="last_login")
    def signed_in(self, user: User) -> str:
        return relative_time(user.last_login)

    @method_decorator(sensitive_post_parameters())
    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Context = None
    ) -> HttpResponse:
        # Django's own add_view opens a transaction, whose COMMIT would escape the classifier.
        view: Any = self._add_view  # type: ignore[attr-defined]
        response: HttpResponse = view(request, form_url, extra_context)
        return response

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> tuple[str, ...]:
        rights = () if _is_superuser(request) else ("is_superuser", "groups", "user_permissions")
        return (*super().get_readonly_fields(request, obj), *rights)

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_change_permission(request, obj) and _may_manage(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_delete_permission(request, obj) and _may_manage(request, obj)


def _may_manage(request: HttpRequest, user: User | None) -> bool:
    """Whoever can set a user's password can act as that user, so it must gain them nothing."""
    if user is None or _is_superuser(request):
        return True
    # Django gives an inactive user no permissions, but the same form can switch them on again.
    switched_on = User(pk=user.pk, is_active=True)
    return not user.is_superuser and request.user.has_perms(switched_on.get_all_permissions())


@admin.register(Group)
class GroupAdmin(ClassifiedAdmin[Group], auth_admin.GroupAdmin):
    empty_hint = _("No groups yet. A group gives the same permissions to several users.")
    history_parts = (
        "portal.TrackedGroup.pgh_obj",
        "portal.GroupPermission.group",
        "portal.Membership.group",
    )

    def has_change_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return super().has_change_permission(request, obj) and not _is_ready_made(obj)

    def has_delete_permission(self, request: HttpRequest, obj: Group | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not _is_ready_made(obj)


def _is_ready_made(group: Group | None) -> bool:
    """The next migrate would undo an edit to one of these."""
    return group is not None and group.name in ROLES.values()
