"""An advertiser's monthly report: the page, its PDF, and the button that mails it."""

from datetime import date
from http import HTTPStatus
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from billing.admin.issue_month import MonthForm
from billing.invoicing.calendar import add_months, last_day
from billing.plays.reports import mail, pdf
from billing.plays.reports.figures import Report, ceiling, read_report
from delivery.outbox.outcomes import RequestFailedError
from portal.models import Advertiser, User

MAY_MAIL = "portal.change_advertiser"


class BegunMonthForm(MonthForm):
    def clean_month(self) -> date:
        month = super().clean_month()
        if month > timezone.localdate():
            raise ValidationError(_("That month has not begun."))
        return month


class MailForm(forms.Form):
    mails_seen = forms.IntegerField(min_value=0, widget=forms.HiddenInput)


def report_page(request: HttpRequest, object_id: str, *, as_pdf: bool = False) -> HttpResponse:
    advertiser = _advertiser(request, object_id)
    last_month = add_months(timezone.localdate(), -1)
    form = BegunMonthForm({"month": request.GET.get("month", f"{last_month:%Y-%m}")})
    if not form.is_valid():
        return _page(request, advertiser, form)
    try:
        report = read_report(advertiser, month=form.cleaned_data["month"], now=timezone.now())
    except RequestFailedError as failure:
        return _page(request, advertiser, form, HTTPStatus.BAD_GATEWAY, failure=failure.detail)
    if as_pdf:
        disposition = content_disposition_header(False, pdf.file_name(report))
        headers = {"Content-Type": "application/pdf", "Content-Disposition": disposition}
        return HttpResponse(pdf.render(report, advertiser), headers=headers)
    if request.method == "POST":
        _mail(request, report, advertiser)
        return HttpResponseRedirect(f"{request.path}?month={report.month:%Y-%m}")
    return _page(
        request,
        advertiser,
        form,
        report=report,
        chart=_chart(report),
        mails=list(mail.mails_of(advertiser, report.month).defer("payload")),
        may_mail=request.user.has_perm(MAY_MAIL),
        obstacle=mail.obstacle(report, advertiser),
    )


def _advertiser(request: HttpRequest, object_id: str) -> Advertiser:
    pages = admin.site.get_model_admin(Advertiser)
    may_ask = request.method != "POST" or request.user.has_perm(MAY_MAIL)
    if not (may_ask and pages.has_view_permission(request)):
        raise PermissionDenied
    if not (advertiser := pages.get_object(request, object_id)):
        raise Http404
    return advertiser


def _mail(request: HttpRequest, report: Report, advertiser: Advertiser) -> None:
    form = MailForm(request.POST)
    if not form.is_valid():
        messages.error(request, _("Nothing was mailed. Use the button on this page."))
        return
    try:
        mail.mail_report(report, advertiser, by=cast(User, request.user), **form.cleaned_data)
    except mail.NotMailedError as refusal:
        messages.error(request, str(refusal))
    else:
        queued = _("The report is queued for %(address)s.")
        messages.success(request, queued % {"address": advertiser.billing_email})


def _chart(report: Report) -> dict[str, Any] | None:
    if report.days is None:
        return None
    top = ceiling(report.days)
    return {
        "marks": [top, top // 2, 0],
        "length": last_day(report.month).day,
        "bars": [(each, f"{each.plays / top:.2%}") for each in report.days],
    }


def _page(
    request: HttpRequest,
    advertiser: Advertiser,
    form: MonthForm,
    status: HTTPStatus = HTTPStatus.OK,
    **context: Any,
) -> HttpResponse:
    context |= {
        **admin.site.each_context(request),
        "title": _("Monthly report for %(advertiser)s") % {"advertiser": advertiser},
        "opts": Advertiser._meta,
        "advertiser": advertiser,
        "form": form,
    }
    return TemplateResponse(request, "admin/billing/report/page.html", context, status=status)
