"""The page that lists a month's reports to advertisers, and mails those that are ticked."""

import re
from collections import Counter
from datetime import date
from typing import Any, cast

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.admin.ad_report import MAY_MAIL, BegunMonthForm
from billing.invoicing.calendar import last_day
from billing.models import Issuer
from billing.plays.reports.everyone import mail_reports, rows_of
from billing.plays.reports.mail import NO_ISSUER, NotMailedError
from portal.admin import actions
from portal.admin.fields import ticks_in
from portal.models import Advertiser, User

_TICK = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.[0-9]+")


def reports_page(request: HttpRequest) -> HttpResponse:
    pages, may_mail = admin.site.get_model_admin(Advertiser), request.user.has_perm(MAY_MAIL)
    if not pages.has_view_permission(request) or (request.method == "POST" and not may_mail):
        raise PermissionDenied
    form = BegunMonthForm.asked_in(request)
    context = {
        **admin.site.each_context(request),
        "title": _("Reports to advertisers"),
        "opts": Advertiser._meta,
        "form": form,
    }
    if form.is_valid():
        month = form.cleaned_data["month"]
        if request.method == "POST":
            _mail(pages, request, month)
            return HttpResponseRedirect(f"{request.path}?month={month:%Y-%m}")
        context |= _listing(month, may_mail=may_mail)
    return TemplateResponse(request, "admin/billing/report/all.html", context)


def _listing(month: date, *, may_mail: bool) -> dict[str, Any]:
    rows, has_issuer = rows_of(month), Issuer.objects.exists()
    return {
        "month": month,
        "is_partial": timezone.localdate() <= last_day(month),
        "rows": rows,
        "counts": list(Counter(row.standing for row in rows).items()),
        "ticked": sum(row.is_ticked for row in rows),
        "may_mail": may_mail and has_issuer and not all(row.obstacle for row in rows),
        "no_issuer": "" if has_issuer else NO_ISSUER,
    }


def _mail(pages: admin.ModelAdmin[Any], request: HttpRequest, month: date) -> None:
    ticks = sorted(ticks_in(request.POST, "ticks"))
    if not ticks or not all(map(_TICK.fullmatch, ticks)):
        messages.error(request, _("Nothing was mailed. Tick the advertisers to mail."))
        return
    try:
        result = mail_reports(month, ticks=ticks, by=cast(User, request.user))
    except NotMailedError as refusal:
        messages.error(request, str(refusal))
        return
    if result.done:
        result.next_step = _(
            "The reports are queued, and go out one by one. Reload this page to see which have."
        )
    actions.report(pages, request, result)
