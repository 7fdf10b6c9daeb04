import re
import unicodedata
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from billing.documents.issuing import PRINTED_ISSUER_FIELDS, unprintable
from billing.models import Issuer
from portal.admin.base import ClassifiedAdmin
from portal.admin.fields import TextField


class RegistrationNumberField(TextField):
    """Takes the number as it is pasted: full-width, in groups, or with a small t."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.widget.attrs.pop("maxlength", None)

    def to_python(self, value: Any) -> str:
        plain = unicodedata.normalize("NFKC", super().to_python(value) or "")
        return re.sub(r"[\s\-\u2010\u2212]", "", plain).upper()


class IssuerForm(forms.ModelForm[Issuer]):
    class Meta:
        field_classes = {"registration_number": RegistrationNumberField}

    def clean(self) -> None:
        super().clean()
        for name in PRINTED_ISSUER_FIELDS:
            text = self.cleaned_data.get(name, "")
            for problem in unprintable(text, where=self[name].label):
                self.add_error(name, problem)


@admin.register(Issuer)
class IssuerAdmin(ClassifiedAdmin[Issuer]):
    form = IssuerForm
    list_display = ("name", "registration_number", "bank_account", "rounding")
    fields = (
        "name",
        "registration_number",
        "postal_code",
        "address",
        "phone",
        "email",
        "bank_account",
        "rounding",
        "months_to_pay",
        "holiday_shift",
        "series",
        "smallest_credit_yen",
    )
    empty_hint = _("No issuer yet. Add your company's details: every document shows them.")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not Issuer.objects.exists()

    def has_delete_permission(self, request: HttpRequest, obj: Issuer | None = None) -> bool:
        return False
