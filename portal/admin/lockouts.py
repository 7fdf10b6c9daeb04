"""Failed sign-ins, and unlocking. No page shows the secrets behind one-time codes."""

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django_otp.plugins.otp_static import admin as static_admin
from django_otp.plugins.otp_totp import admin as totp_admin

from portal.access import lockout
from portal.access.sign_in import SignInForm
from portal.admin.actions import confirmed_action
from portal.admin.base import ReadOnlyAdmin
from portal.console import library_words
from portal.console.bulk import BulkResult
from portal.console.display import relative_time

library_words.name_library_records()
admin.site.login_form = SignInForm
admin.site.login_template = "admin/access/sign_in.html"
# Importing these modules has registered them. Their tables stay, empty, for old backups to load.
admin.site.unregister([static_admin.StaticDevice, totp_admin.TOTPDevice])


@admin.register(AccessAttempt)
class FailedSignInAdmin(ReadOnlyAdmin[AccessAttempt]):
    list_display = fields = ("username", "is_locked", "failures_since_start", "last", "user_agent")
    readonly_fields = ("is_locked", "last")
    search_fields = ("username",)
    ordering = ("-attempt_time",)
    actions = ("unlock",)
    empty_hint = _("Nobody has failed to sign in lately.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[AccessAttempt]:
        recent = super().get_queryset(request) & lockout.recent_failures()
        return recent.annotate(failures=lockout.failures_of_username())

    @admin.display(description=_("locked"), boolean=True, ordering="failures")
    def is_locked(self, attempt: AccessAttempt) -> bool:
        return bool(vars(attempt)["failures"] >= settings.AXES_FAILURE_LIMIT)

    @admin.display(description=_("last failure"), ordering="attempt_time")
    def last(self, attempt: AccessAttempt) -> str:
        return relative_time(attempt.attempt_time)

    def has_unlock_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("axes.delete_accessattempt")

    @confirmed_action(
        description=_("Unlock"),
        permissions=["unlock"],
        explanation=_("Every failed sign-in under these usernames is forgotten."),
    )
    def unlock(
        self, request: HttpRequest, rows: QuerySet[AccessAttempt]
    ) -> BulkResult[AccessAttempt]:
        attempts = list(rows)
        AccessAttempt.objects.filter(username__in=[each.username for each in attempts]).delete()
        return BulkResult(attempts)
