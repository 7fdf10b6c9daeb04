"""Schools' answers as they were given, and the page on which staff record one."""

from typing import Any, cast

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import add_refusal, report
from portal.admin.base import ReadOnlyAdmin
from portal.admin.fields import TextField
from portal.admin.review_queue import as_on_screen
from portal.console.display import NOTHING, Tone, badge, link_to, record_url
from portal.db_errors import DATABASE_ERRORS
from portal.models import Consent, School, User
from portal.schools import consent


@admin.register(Consent)
class ConsentAdmin(ReadOnlyAdmin[Consent]):
    list_display = (
        "answered_at",
        "answer",
        "school_link",
        "creative_link",
        "who",
        "channel",
        "reason",
    )
    list_select_related = ("school", "creative", "created_by")
    list_filter = ("agreed", "channel")
    search_fields = ("school__code", "school__name", "creative__title", "advertiser_name")
    fields = readonly_fields = (
        "answer",
        "school_link",
        "answered_at",
        "who",
        "channel",
        "reason",
        "advertiser_name",
        "seen",
        "creative_link",
        "created_by",
    )
    empty_hint = _("No answers yet. A school answers by link, or staff record it on its page.")

    @admin.display(description=_("answer"), ordering="agreed")
    def answer(self, given: Consent) -> str:
        return badge(_("Agreed"), Tone.GOOD) if given.agreed else badge(_("Refused"), Tone.BAD)

    @admin.display(description=_("school"), ordering="school__code")
    def school_link(self, given: Consent) -> str:
        return link_to(given.school, given.school.name)

    @admin.display(description=_("creative"))
    def creative_link(self, given: Consent) -> str:
        return link_to(given.creative, f"{given.advertiser_name}: {given.creative}")

    @admin.display(description=_("answered by"))
    def who(self, given: Consent) -> str:
        return given.answered_by or NOTHING

    @admin.display(description=_("the ad"))
    def seen(self, given: Consent) -> str:
        return as_on_screen(given.creative)


class TickedAdsField(forms.Field):
    """Takes any ad, since one that has gone meanwhile is reported by name and stops no other."""

    widget = forms.MultipleHiddenInput
    default_error_messages = {"required": _("Tick the ads that the answer is about.")}

    def to_python(self, value: Any) -> dict[int, int]:
        try:
            return consent.read_seen(value or ())
        except ValueError as error:
            raise forms.ValidationError(self.error_messages["required"]) from error


class AnswerForm(forms.Form):
    ad = TickedAdsField()
    agreed = forms.TypedChoiceField(
        label=_("The school"),
        choices=[("yes", _("agrees to them")), ("no", _("refuses them, or wants them stopped"))],
        coerce=lambda answer: answer == "yes",
        widget=forms.RadioSelect,
    )
    answered_by = TextField(label=_("Who at the school said so"), max_length=100)
    reason = TextField(label=_("Reason"), max_length=200, required=False)


def answer_page(
    pages: admin.ModelAdmin[School], request: HttpRequest, object_id: str
) -> HttpResponse:
    if not request.user.has_perms(["portal.view_school", "portal.add_consent"]):
        raise PermissionDenied
    if not (school := pages.get_object(request, object_id)):
        raise Http404
    today = timezone.localdate()
    form = AnswerForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        answer = dict(form.cleaned_data)
        try:
            result = consent.record_answer(
                school, answer.pop("ad"), **answer, by=cast(User, request.user), today=today
            )
        except DATABASE_ERRORS as error:
            add_refusal(form, error)
        else:
            report(pages, request, result)
            return HttpResponseRedirect(record_url(School, school.pk))
    ads = sorted(consent.ads_of(school, today=today), key=lambda ad: not ad.waits)
    waiting = [ad.as_seen for ad in ads if ad.waits]
    context = {
        **pages.admin_site.each_context(request),
        "title": _("Record an answer from %(school)s") % {"school": school.name},
        "opts": pages.opts,
        "school": school,
        "ads": ads,
        "waiting": waiting,
        "ticked": waiting
        if "all" in request.GET and not form.is_bound
        else request.POST.getlist("ad"),
        "form": form,
    }
    return TemplateResponse(request, "admin/portal/school/answer.html", context)
