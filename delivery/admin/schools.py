"""Adds connecting and mail to the schools' pages, since the portal knows nothing of delivery."""

from functools import partial
from typing import Any, cast

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from delivery.admin.linking import NO_SECONDS, ConnectForm, link_page
from delivery.outbox.causes import general_cause
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.connect import connect_schools, refused_as_unknown
from delivery.schools.asking import mail_page
from delivery.schools.screens import schools_with_silent_screens, schools_with_too_old_screens
from portal.admin.actions import ActionFailedError, confirmed_action
from portal.admin.base import Context
from portal.admin.filters import SchoolNeedsFilter
from portal.admin.schools import SchoolAdmin
from portal.console.bulk import BulkResult
from portal.console.display import Tone, badge, name_some
from portal.models import School, User
from portal.project.signage import is_kimiterrace

admin.site.unregister(School)


class NeedsFilter(SchoolNeedsFilter):
    options = SchoolNeedsFilter.options | {
        "screens": (_("A screen is silent"), schools_with_silent_screens),
        "browsers": (_("A screen's browser is too old"), schools_with_too_old_screens),
    }


def _to_the_link_page(*chosen: object) -> HttpResponse:
    return HttpResponseRedirect(reverse("admin:portal_school_link"))


@admin.register(School)
class ConnectingSchoolAdmin(SchoolAdmin):
    actions = ("connect", "mail_page", *SchoolAdmin.actions)  # type: ignore[assignment]
    list_filter = (NeedsFilter, *SchoolAdmin.list_filter[1:])

    def steps_for(self, school: School) -> list[str]:
        steps = super().steps_for(school)
        return ["connect", "mail_page", *steps] if steps else []

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(partial(link_page, self))
        return [path("link/", view, name="portal_school_link"), *super().get_urls()]

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """The kimiterrace platform takes no new schools, so the same words lead to its list."""
        actions: dict[str, Any] = super().get_actions(request)
        if is_kimiterrace() and "connect" in actions:
            actions["connect"] = (_to_the_link_page, *actions["connect"][1:])
        return actions

    def changelist_view(self, request: HttpRequest, extra_context: Context = None) -> HttpResponse:
        may_link = is_kimiterrace() and self.has_change_permission(request)
        return super().changelist_view(request, {"may_link": may_link, **(extra_context or {})})

    def get_queryset(self, request: HttpRequest) -> QuerySet[School]:
        return super().get_queryset(request).annotate(was_refused=refused_as_unknown())

    def connection_badge(self, school: School) -> str:
        """An id alone proves nothing once the receiver has said that it does not know it."""
        if getattr(school, "was_refused", False):
            return badge(_("Refused as unknown"), Tone.BAD)
        return super().connection_badge(school)

    @confirmed_action(
        description=_("Connect to the receiver"),
        explanation=_(
            "The receiver will be given each school's code and name, and ads that wait for these "
            "schools will go out. Connecting a school again is safe."
        ),
        permissions=["change"],
        form=ConnectForm,
    )
    def connect(
        self, request: HttpRequest, schools: QuerySet[School], *, rotation_seconds: int | None
    ) -> BulkResult[School]:
        unmeasured = [school for school in schools if school.rotation_seconds is None]
        if unmeasured and rotation_seconds is None:
            raise ActionFailedError(NO_SECONDS % {"schools": name_some(unmeasured)})
        try:
            connected = connect_schools(
                schools, rotation_seconds=rotation_seconds, by=cast("User", request.user)
            )
        except RequestFailedError as failure:
            words = {"cause": general_cause(failure.reason).summary, "detail": failure.detail}
            message = _("No school was connected. %(cause)s %(detail)s") % words
            raise ActionFailedError(message) from failure
        done = connected.changed + connected.unchanged
        again = _("Ads that these schools lack now go out.") if connected.sent_again else ""
        return BulkResult(done, next_step=str(again))

    @confirmed_action(
        description=_("Mail the school its page of ads"),
        explanation=_(
            "Each contact who answers about ads gets a link to a page that needs no login. There "
            "they agree to or refuse what waits, and can stop an ad that is running."
        ),
        permissions=["change"],
    )
    def mail_page(self, request: HttpRequest, schools: QuerySet[School]) -> BulkResult[School]:
        result = mail_page(schools, today=timezone.localdate())
        if result.done:
            result.next_step = str(_("The mails are queued. The outbox shows when each has gone."))
        return result
