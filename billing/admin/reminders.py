"""The page of reminders that are due: why each is held, and sending those that are approved."""

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.money_forms import bank_day
from billing.bank.coverage import Coverage
from billing.display import may_see_accounts
from billing.mail.reminding import send_reminders, waiting_reminders
from billing.models import Invoice, Issuer

# Each has a tick, and Django refuses a form of more than 1,000 fields.
MOST_SHOWN = 900


class KnownThroughForm(forms.Form):
    day = bank_day(_("Every transfer is entered, up to and including"))
    day.initial = None  # Or one stray click would vouch for today.


def reminders_page(request: HttpRequest) -> HttpResponse:
    if not may_see_accounts(request):
        raise PermissionDenied
    today, form = (
        timezone.localdate(),
        KnownThroughForm(request.POST if "day" in request.POST else None),
    )
    if request.method == "POST":
        if not request.user.has_perm(
            "billing.change_issuer" if form.is_bound else "billing.send_document"
        ):
            raise PermissionDenied
        if not form.is_bound:
            ticked = request.POST.getlist("reminder")
            sent = send_reminders(today=today, approved=ticked)
            messages.success(request, gettext("Reminders queued: %(count)d.") % {"count": sent})
            if sent < len(ticked):
                messages.warning(
                    request, gettext("The others have changed, or are held. Look at them again.")
                )
            return HttpResponseRedirect(request.path)
        if form.is_valid():
            Issuer.objects.update(bank_known_through=form.cleaned_data["day"])
            messages.success(
                request, gettext("Saved. Reminders now take the bank as known up to that day.")
            )
            return HttpResponseRedirect(request.path)
    context = {
        **admin.site.each_context(request),
        "title": _("Reminders"),
        "opts": Invoice._meta,
        "reminders": waiting_reminders(today=today)[:MOST_SHOWN],
        "bank": Coverage(),
        "form": form,
        "media": admin.site.get_model_admin(Invoice).media + form.media,
    }
    return TemplateResponse(request, "admin/billing/invoice/reminders.html", context)
