"""Term reports in the admin: one school's, and the page that mails every school its own."""

from collections.abc import Collection
from functools import partial
from http import HTTPStatus
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Prefetch, prefetch_related_objects
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from billing.plays.term_reports import mail
from billing.plays.term_reports.figures import Term, last_term, read_term_reports, schools_with_ads
from billing.plays.term_reports.page import pdf_response
from delivery.admin.schools import ConnectingSchoolAdmin
from delivery.outbox.outcomes import RequestFailedError
from delivery.protocol import MAX_DAYS
from delivery.publishing.transport import NotMeasuredError
from portal.admin import actions
from portal.admin.fields import DayField
from portal.console.paging import page_of
from portal.models import Contact, School
from portal.project.signage import is_kimiterrace

admin.site.unregister(School)


class TermForm(forms.Form):
    starts_on = DayField(label=_("First day"))
    ends_on = DayField(label=_("Last day"))

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        if not 0 <= (self.term.ends_on - self.term.starts_on).days < MAX_DAYS:
            self.add_error("ends_on", _("The last day must be within a year after the first."))
        elif self.term.starts_on >= timezone.localdate():
            self.add_error("starts_on", _("That term has not begun."))

    @property
    def term(self) -> Term:
        return Term(**self.cleaned_data)

    @property
    def query(self) -> str:
        return urlencode(self.cleaned_data)


@admin.register(School)
class ReportingSchoolAdmin(ConnectingSchoolAdmin):
    def get_urls(self) -> list[URLPattern]:
        guarded, name = self.admin_site.admin_view, "portal_school_term_report"
        one = guarded(self.term_report_view)
        return [
            path("term-reports/", guarded(self.term_reports_view), name=f"{name}s"),
            path("<object_id>/term-report/", one, name=name),
            path("<object_id>/term-report/pdf/", one, {"as_pdf": True}, name=f"{name}_pdf"),
            *super().get_urls(),
        ]

    def term_reports_view(self, request: HttpRequest) -> HttpResponse:
        form = self._term_form(request)
        page = partial(self._term_page, request, "all.html", form, title=_("Term reports"))
        if not form.is_valid():
            return page()
        if is_kimiterrace():
            return page(
                unmeasured_because=_("The receiver counts no plays, so there is no report.")
            )
        readers = Contact.objects.filter(gets_reports=True)
        schools: list[Any] = list(
            schools_with_ads(form.term).annotate(
                has_readers=Exists(readers.filter(school=OuterRef("pk")))
            )
        )
        mails = mail.mails_of(schools, form.term)
        unsent = [school for school in schools if not mails[school.pk]]
        if request.method == "POST":
            return self._mail_term_reports(request, unsent, form, mails_seen=0)
        schools.sort(key=lambda school: school.has_readers)  # What needs a person comes first.
        rows = [(school, mails[school.pk]) for school in schools]
        shown = page_of(rows, request)
        prefetch_related_objects(
            [school for school, _mails in shown], Prefetch("contacts", readers, to_attr="readers")
        )
        return page(
            rows=rows,
            page=shown,
            to_mail=sum(school.has_readers for school in unsent),
            unreachable=sum(not school.has_readers for school in unsent),
        )

    def term_report_view(
        self, request: HttpRequest, object_id: str, as_pdf: bool = False
    ) -> HttpResponse:
        form = self._term_form(request)
        if not (school := self.get_object(request, object_id)):
            raise Http404
        title = _("Term report for %(school)s") % {"school": school.name}
        page = partial(self._term_page, request, "one.html", form, title=title, school=school)
        if not form.is_valid():
            return page()
        if request.method == "POST":
            seen = request.POST.get("mails_seen", "")
            return self._mail_term_reports(
                request, [school], form, mails_seen=int(seen) if seen.isdecimal() else 0
            )
        try:
            report = read_term_reports([school], form.term, now=timezone.now())[school]
        except NotMeasuredError as why:
            return page(unmeasured_because=why)
        except RequestFailedError as failure:
            return page(failure=failure, status=HTTPStatus.BAD_GATEWAY)
        if as_pdf:
            return pdf_response(report)
        readers = list(school.contacts.filter(gets_reports=True))
        mails = mail.mails_of([school], form.term)[school.pk]
        return page(
            report=report, readers=readers, mails=mails, obstacle=mail.obstacle(report, readers)
        )

    def _term_form(self, request: HttpRequest) -> TermForm:
        """The term is in the address, so a button mails the one that its page shows."""
        may = self.has_change_permission if request.method == "POST" else self.has_view_permission
        if not may(request):
            raise PermissionDenied
        usual = last_term(timezone.localdate())._asdict()
        return TermForm({name: request.GET.get(name, day) for name, day in usual.items()})

    def _mail_term_reports(
        self, request: HttpRequest, schools: Collection[School], form: TermForm, *, mails_seen: int
    ) -> HttpResponse:
        try:
            result = mail.mail_term_reports(
                schools, form.term, now=timezone.now(), mails_seen=mails_seen
            )
        except (RequestFailedError, NotMeasuredError) as failure:
            messages.error(request, _("Nothing was mailed. %(cause)s") % {"cause": failure})
        else:
            if result.done:
                result.next_step = str(
                    _("The mails are queued. This page shows when each has gone.")
                )
            actions.report(self, request, result)
        return HttpResponseRedirect(f"{request.path}?{form.query}")

    def _term_page(
        self,
        request: HttpRequest,
        template: str,
        form: TermForm,
        status: int = HTTPStatus.OK,
        **context: Any,
    ) -> HttpResponse:
        context = self.admin_site.each_context(request) | context
        context |= {
            "opts": self.opts,
            "form": form,
            "media": self.media + form.media,
            "may_mail": self.has_change_permission(request),
        }
        return TemplateResponse(
            request, f"admin/billing/term_report/{template}", context, status=status
        )
