from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from portal.admin.base import SalesAdmin
from portal.console.display import link_to, name_some, record_url
from portal.models import Placement, Veto
from portal.sales.renewals import lift_vetoes, renewals_of


class VetoForm(forms.ModelForm[Veto]):
    def clean(self) -> None:
        """A veto by a namesake of the intended school would leave the ad up without a word."""
        super().clean()
        school, placement = self.cleaned_data.get("school"), self.cleaned_data.get("placement")
        if not (school and placement) or school in placement.own_schools:
            return
        if not school.memberships.filter(loop_id=placement.loop_id).exists():
            message = _("%(school)s is neither among the schools of %(placement)s nor in its loop.")
            self.add_error("school", message % {"school": school, "placement": placement})


@admin.register(Veto)
class VetoAdmin(SalesAdmin[Veto]):
    form = VetoForm
    fields = ("placement", "school", "reason")
    autocomplete_fields = ("placement", "school")
    list_display = ("reason", "placement_link", "school_link", "created_at", "created_by")
    list_select_related = ("placement", "school", "created_by")
    search_fields = ("placement__code", "school__code", "school__name", "reason")
    related_id_fields = ("placement_id",)
    empty_hint = _("No vetoes yet. When a school refuses an ad, record it on the placement's page.")

    def get_readonly_fields(self, request: HttpRequest, obj: Veto | None = None) -> tuple[str, ...]:
        return ("placement", "school") if obj else ()

    def save_model(self, request: HttpRequest, obj: Veto, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if not change and (renewals := list(renewals_of([obj.placement]))):
            also = _("The veto also applies to its renewal: %(codes)s.")
            self.message_user(request, also % {"codes": name_some(renewals)})

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
        return super().render_delete_form(request, context | {"title": _("Lift the veto")})

    def delete_model(self, request: HttpRequest, obj: Veto) -> None:
        vars(request)["lifted"] = obj
        self.delete_queryset(request, Veto.objects.filter(pk=obj.pk))

    def response_delete(self, request: HttpRequest, obj_display: str, obj_id: int) -> HttpResponse:
        """The placement's page says whether the school has the ad again, and why not."""
        veto = vars(request)["lifted"]
        self.message_user(request, _("The veto by %(school)s is lifted.") % {"school": veto.school})
        if not request.user.has_perm("portal.view_placement"):
            return HttpResponseRedirect(reverse("admin:index"))
        return HttpResponseRedirect(record_url(Placement, veto.placement_id))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Veto]) -> None:
        if renewals := lift_vetoes(queryset):
            also = _("The veto was also lifted from its renewal: %(codes)s.")
            self.message_user(request, also % {"codes": name_some(renewals)})

    @admin.display(description=_("placement"), ordering="placement__code")
    def placement_link(self, veto: Veto) -> str:
        return link_to(veto.placement)

    @admin.display(description=_("school"), ordering="school__code")
    def school_link(self, veto: Veto) -> str:
        return link_to(veto.school)
