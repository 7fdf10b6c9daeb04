"""One report, for an advertiser's month or a whole contract: its page, its PDF, and mailing it."""

from base64 import b64encode
from datetime import date
from http import HTTPStatus
from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from billing.admin.issue_month import MonthForm
from billing.display import inline_pdf
from billing.invoicing.calendar import add_months, last_day
from billing.plays.reports import mail, pdf
from billing.plays.reports.ads import Picture, pictures_of
from billing.plays.reports.contract import read_contract_report
from billing.plays.reports.figures import Figures, Report, ceiling, read_report
from delivery.outbox.outcomes import RequestFailedError
from portal.models import Advertiser, Contract, User

MAY_MAIL = "portal.change_advertiser"


class BegunMonthForm(MonthForm):
    def clean_month(self) -> date:
        month = super().clean_month()
        if month > timezone.localdate():
            raise ValidationError(_("That month has not begun."))
        return month

    @classmethod
    def asked_in(cls, request: HttpRequest) -> "BegunMonthForm":
        """The month is in the address, so a button mails the one that its page shows."""
        last_month = add_months(timezone.localdate(), -1)
        return cls({"month": request.GET.get("month", f"{last_month:%Y-%m}")})


class MailForm(forms.Form):
    mails_seen = forms.IntegerField(min_value=0, widget=forms.HiddenInput)


def report_page(request: HttpRequest, object_id: str, *, as_pdf: bool = False) -> HttpResponse:
    advertiser = _advertiser(request, object_id)
    form = BegunMonthForm.asked_in(request)
    if not form.is_valid():
        return _page(request, advertiser, form)
    try:
        report = read_report(advertiser, month=form.cleaned_data["month"], now=timezone.now())
    except RequestFailedError as failure:
        return _page(request, advertiser, form, HTTPStatus.BAD_GATEWAY, failure=failure.detail)
    if as_pdf:
        return inline_pdf(pdf.file_name(report), pdf.render(report, advertiser))
    if request.method == "POST":
        _mail(request, report, advertiser)
        return HttpResponseRedirect(f"{request.path}?month={report.month:%Y-%m}")
    return _page(
        request,
        advertiser,
        form,
        report=report,
        chart=_chart(report),
        pictures=_pictures(report),
        mails=list(mail.mails_of(advertiser, report.month).defer("payload")),
        readings=mail.items_of(advertiser, report.month)
        .filter(kind=mail.REPORT_READING)
        .unfinished(),
        may_mail=request.user.has_perm(MAY_MAIL),
        obstacle=mail.obstacle(report, advertiser),
    )


def contract_report_page(request: HttpRequest, pk: UUID, *, as_pdf: bool = False) -> HttpResponse:
    if not admin.site.get_model_admin(Contract).has_view_permission(request):
        raise PermissionDenied
    contract = get_object_or_404(Contract.objects.select_related("advertiser"), pk=pk)
    template = "admin/billing/report/contract.html"
    context = {
        **admin.site.each_context(request),
        "title": _("Report for the whole of contract %(code)s") % {"code": contract.code},
        "opts": Contract._meta,
        "contract": contract,
    }
    try:
        report = read_contract_report(contract, now=timezone.now())
    except RequestFailedError as failure:
        context["failure"] = failure.detail
        return TemplateResponse(request, template, context, status=HTTPStatus.BAD_GATEWAY)
    if as_pdf:
        content = pdf.render_contract(report, contract.advertiser, pictures=pictures_of(report.ads))
        return inline_pdf(pdf.contract_file_name(report), content)
    context |= {"report": report, "pictures": _pictures(report)}
    return TemplateResponse(request, template, context)


def _pictures(report: Figures) -> list[tuple[Picture, str]]:
    """The PDF's own, so that the page shows what the advertiser will get, faults and all."""
    return [(each, b64encode(each.jpeg).decode()) for each in pictures_of(report.ads)]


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
        messages.success(request, queued % {"address": ", ".join(advertiser.report_addresses)})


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
