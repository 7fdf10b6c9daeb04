"""Adds connecting and mail to the schools' pages, since the portal knows nothing of delivery."""

from typing import cast

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from delivery.outbox.causes import general_cause
from delivery.outbox.outcomes import RequestFailedError
from delivery.publishing.connect import connect_schools, refused_as_unknown
from delivery.schools.asking import mail_page
from delivery.schools.screens import schools_with_silent_screens, schools_with_too_old_screens
from portal.admin.actions import ActionFailedError, confirmed_action
from portal.admin.fields import NumberField
from portal.admin.filters import SchoolNeedsFilter
from portal.admin.schools import SchoolAdmin
from portal.console.bulk import BulkResult
from portal.console.display import Tone, badge, name_some
from portal.models import School, User
from portal.models.schools import LONGEST_ROTATION

admin.site.unregister(School)


class ConnectForm(forms.Form):
    rotation_seconds = NumberField(
        label=_("Seconds for sale"),
        min_value=0,
        max_value=LONGEST_ROTATION,
        required=False,
        help_text=_(
            "How many seconds of ads one turn of the rotation can hold. Needed for schools that "
            "have no figure yet; the others keep theirs."
        ),
    )


class NeedsFilter(SchoolNeedsFilter):
    options = SchoolNeedsFilter.options | {
        "screens": (_("A screen is silent"), schools_with_silent_screens),
        "browsers": (_("A screen's browser is too old"), schools_with_too_old_screens),
    }


@admin.register(School)
class ConnectingSchoolAdmin(SchoolAdmin):
    actions = ("connect", "mail_page", *SchoolAdmin.actions)  # type: ignore[assignment]
    list_filter = (NeedsFilter, *SchoolAdmin.list_filter[1:])

    def steps_for(self, school: School) -> list[str]:
        steps = super().steps_for(school)
        return ["connect", "mail_page", *steps] if steps else []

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
            question = _("Enter the seconds for sale. There is no figure yet for %(schools)s.")
            raise ActionFailedError(question % {"schools": name_some(unmeasured)})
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
