from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from billing.documents.issuing import unprintable
from billing.documents.wording import yen
from billing.models import Charge
from portal.admin.base import ClassifiedAdmin
from portal.console.display import Tone, badge, link_to


class ChargeForm(forms.ModelForm[Charge]):
    def clean_description(self) -> str:
        description: str = self.cleaned_data["description"]
        if problems := unprintable(description, where=self["description"].label):
            raise forms.ValidationError(problems)
        return description


@admin.register(Charge)
class ChargeAdmin(ClassifiedAdmin[Charge]):
    form = ChargeForm
    list_display = ("description", "advertiser_link", "amount", "charged_on", "billed_on")
    export_also = ("advertiser__code",)
    list_select_related = ("advertiser", "invoice")
    list_filter = (("invoice", admin.EmptyFieldListFilter),)
    search_fields = ("description", "advertiser__code", "advertiser__name", "invoice__number")
    related_id_fields = ("advertiser_id", "invoice__id")
    autocomplete_fields = ("advertiser",)
    fields = ("advertiser", "description", "yen", "charged_on")
    readonly_fields = saved_fields = ("billed_on",)
    empty_hint = _("No charges yet. One added here goes on the advertiser's next invoice.")

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"charged_on": timezone.localdate(), **super().get_changeform_initial_data(request)}

    def has_change_permission(self, request: HttpRequest, obj: Charge | None = None) -> bool:
        return super().has_change_permission(request, obj) and not (obj and obj.invoice_id)

    def has_delete_permission(self, request: HttpRequest, obj: Charge | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.invoice_id)

    @admin.display(description=_("advertiser"), ordering="advertiser__name")
    def advertiser_link(self, charge: Charge) -> str:
        return link_to(charge.advertiser)

    @admin.display(description=_("before tax"), ordering="yen")
    def amount(self, charge: Charge) -> str:
        return yen(charge.yen)

    @admin.display(description=_("invoice"), ordering="invoice__number")
    def billed_on(self, charge: Charge) -> str:
        return link_to(charge.invoice) if charge.invoice else badge(_("Unbilled"), Tone.BUSY)
