from contextlib import AbstractContextManager
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from portal.access import codes, lockout
from portal.access.roles import ROLES
from portal.admin.actions import confirmed_action
from portal.admin.base import ClassifiedAdmin, Context
from portal.admin.buttons import ButtonAdmin
from portal.console.bulk import BulkResult
from portal.console.display import Tone, badge, relative_time
from portal.db.locks import Lock, holding
from portal.db_errors import DATABASE_ERRORS, classify
from portal.formats.dates import moment_text
from portal.models import User

admin.site.unregister(Group)


def _is_superuser(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and request.user.is_superuser


@admin.register(User)
class UserAdmin(ButtonAdmin[User], ClassifiedAdmin[User], auth_admin.UserAdmin[User]):
    list_display = ("username", "email", "roles", "is_active", "uses_codes", "signed_in")
    readonly_fields = ("last_login", "date_joined")
    add_fieldsets = ((None, {"fields": ("username", "email", "password1", "password2", "groups")}),)
    history_parts = ("portal.Membership.user", "portal.UserPermission.user")
    actions = ("unlock", "turn_codes_off")

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        users = super().get_queryset(request).prefetch_related("groups")
        return users.annotate(failures=lockout.failures_of_username())

    def writing(self) -> AbstractContextManager[object]:
        """Before any row is locked, or two who delete each other would deadlock."""
        return holding(Lock.USERS)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        if not change:
            obj.is_staff = True  # The admin is all there is to sign in to.
        super().save_model(request, obj, form, change)
        if not change and not form.cleaned_data.get("groups"):
            idle = _("This user can open nothing until a superuser adds them to a group.")
            self.message_user(request, idle, messages.WARNING)
        if not change and not obj.email:
            unheard = _("With no mail address, this user gets no findings and no password reset.")
            self.message_user(request, unheard, messages.WARNING)
        # Django only ignores such a user's sessions, and they would come back with the tick.
        if change and {"is_active", "is_staff"} & set(form.changed_data):
            lockout.end_sessions(obj)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if kwargs.get("obj"):
            user = User.objects.get(pk=kwargs["obj"].pk)  # A refused form has changed its own.
            context |= self._sign_in_state(request, user)
        return super().render_change_form(request, context, *args, **kwargs)

    def _sign_in_state(self, request: HttpRequest, user: User) -> dict[str, Any]:
        notices, actions = [], []
        if until := lockout.locked_until(user.username):
            locked = _(
                "After too many failed sign-ins, this user is locked out until %(time)s. "
                "Unlocking them or setting a new password ends that at once."
            )
            notices.append(locked % {"time": moment_text(until)})
            actions.append("unlock")
        if user.uses_codes:
            actions.append("turn_codes_off")
        if user in codes.with_unreadable_seeds():
            unreadable = _(
                "Their app's codes no longer work, because the server's secret key has changed. "
                "If they have no recovery code, turn off their one-time codes."
            )
            notices.append(str(unreadable))
        offered = actions if _may_manage(request, user) else []
        return {"notices": notices, "buttons": self.buttons(request, user, offered)}

    def user_change_password(
        self,
        request: HttpRequest,
        id: str,  # noqa: A002 - Django's name
        form_url: str = "",
    ) -> HttpResponse:
        if request.method != "POST":
            return super().user_change_password(request, id, form_url)
        try:
            with self.writing():
                before = self.get_object(request, id)
                response = super().user_change_password(request, id, form_url)
                user = User.objects.get(pk=id)
                is_new = before and before.password != user.password and user.has_usable_password()
                was_locked = is_new and lockout.unlock(user.username)
        except DATABASE_ERRORS as error:
            return self._refuse(request, classify(error))
        if was_locked:
            lifted = _("They were locked out after failed sign-ins. The lock is lifted.")
            self.message_user(request, lifted)
        return response

    @confirmed_action(
        description=_("Unlock"),
        permissions=["change"],
        explanation=_("Every failed sign-in under these usernames is forgotten."),
    )
    def unlock(self, request: HttpRequest, rows: QuerySet[User]) -> BulkResult[User]:
        outcome = BulkResult[User]()
        for user in rows:
            if not _may_manage(request, user):
                outcome.skipped.append((user, _("They have a permission that you lack.")))
            elif lockout.unlock(user.username):
                outcome.done.append(user)
            else:
                outcome.skipped.append((user, _("They are not locked out.")))
        return outcome

    @admin.display(description=_("groups"))
    def roles(self, user: User) -> str:
        names = [_("Superuser")] if user.is_superuser else user.groups.all()
        return ", ".join(map(str, names))

    @confirmed_action(
        description=_("Turn off one-time codes"),
        permissions=["change"],
        explanation=_(
            "For a lost phone. They are signed out on every device, and will sign in with their "
            "password alone. If the phone knows that password, set a new one too."
        ),
    )
    def turn_codes_off(self, request: HttpRequest, rows: QuerySet[User]) -> BulkResult[User]:
        outcome = BulkResult[User]()
        for user in rows:
            if not _may_manage(request, user):
                outcome.skipped.append((user, _("They have a permission that you lack.")))
            elif not user.uses_codes:
                outcome.skipped.append((user, _("They do not use one-time codes.")))
            else:
                codes.turn_off(user, keep_session=request.session.session_key)
                lockout.unlock(user.username)  # Trying without the phone may have locked them.
                outcome.done.append(user)
        return outcome

    @admin.display(description=_("last signed in"), ordering="last_login")
    def signed_in(self, user: User) -> str:
        when = relative_time(user.last_login)
        is_locked = (vars(user).get("failures") or 0) >= settings.AXES_FAILURE_LIMIT
        return format_html("{} {}", when, badge(_("locked"), Tone.WARNING)) if is_locked else when

    @method_decorator(sensitive_post_parameters())
    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Context = None
    ) -> HttpResponse:
        # Django's own add_view opens a transaction, whose COMMIT would escape the classifier.
        view: Any = self._add_view  # type: ignore[attr-defined]
        response: HttpResponse = view(request, form_url, extra_context)
        return response

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every record that they ever made."""
        *deleted, protected = super().get_deleted_objects(objs, request)
        instead = _(
            "Records keep the name of whoever made them. Untick “Active” on the user's "
            "page instead."
        )
        return *deleted, [instead] if protected else []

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
