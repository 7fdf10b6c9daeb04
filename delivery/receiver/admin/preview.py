"""What a school's screens show on a chosen day."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db.models import Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from delivery.protocol import start_of
from delivery.receiver.models import PlayCount, Site
from delivery.receiver.screens.playlist import ads_between
from portal.media.qr import qr_code


class DayForm(forms.Form):
    day = forms.DateField(
        label=gettext_lazy("Day"),
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        validators=[MinValueValidator(date(2000, 1, 1)), MaxValueValidator(date(2999, 12, 31))],
    )


def preview_link(school_id: object) -> str:
    url = reverse("admin:receiver_site_preview", args=[school_id])
    return format_html('<a href="{}">{}</a>', url, _("Preview a day"))


def preview_page(pages: admin.ModelAdmin[Site], request: HttpRequest, pk: str) -> HttpResponse:
    if not pages.has_view_permission(request):
        raise PermissionDenied
    school = pages.get_object(request, pk)
    if school is None:
        raise Http404
    form = DayForm({"day": request.GET.get("day") or timezone.localdate()})
    context = {
        **pages.admin_site.each_context(request),
        "title": _("What %(school)s shows") % {"school": school.name},
        "opts": pages.opts,
        "school": school,
        "form": form,
        **(_shown(school, form.cleaned_data["day"]) if form.is_valid() else {}),
    }
    return TemplateResponse(request, "admin/receiver/site/preview.html", context)


def _shown(school: Site, day: date) -> dict[str, Any]:
    start = start_of(day)
    ads = ads_between(school.pk, start=start, end=start + timedelta(days=1)).select_related(
        "portal_placement__contract__advertiser"
    )
    counts = PlayCount.objects.filter(screen__school=school, day=day)
    plays = dict(counts.values_list("placement").annotate(Sum("plays")))
    return {
        "rows": [(ad, qr_code(ad.link_url), plays.get(ad.portal_placement_id)) for ad in ads],
        "seconds": sum(ad.duration_sec for ad in ads),
        "is_past": day < timezone.localdate(),
    }
