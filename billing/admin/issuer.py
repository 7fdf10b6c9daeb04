import base64
import hashlib
import io
import re
import unicodedata
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from billing.admin.money_forms import has_happened
from billing.documents.issuing import PRINTED_ISSUER_FIELDS, unprintable
from billing.models import Issuer, Picture
from portal.admin.base import ClassifiedAdmin
from portal.admin.fields import TextField
from portal.console.display import NOTHING

MOST_BYTES, MOST_PIXELS = 5_000_000, 25_000_000
# 300 dots an inch, for a logo of 6 cm.
LONGEST_SIDE = 700


class RegistrationNumberField(TextField):
    """Takes the number as it is pasted: full-width, in groups, or with a small t."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.widget.attrs.pop("maxlength", None)

    def to_python(self, value: Any) -> str:
        plain = unicodedata.normalize("NFKC", super().to_python(value) or "")
        return re.sub(r"[\s\-\u2010\u2212]", "", plain).upper()


class PictureField(forms.FileField):
    """Gives an unsaved `Picture`, small enough to go in every PDF."""

    def to_python(self, data: Any) -> Any:
        from PIL import Image, ImageOps

        if (upload := super().to_python(data)) is None:
            return None
        refusal = forms.ValidationError(
            _("Choose a PNG or JPEG of at most 5 MB and 25 megapixels.")
        )
        if upload.size > MOST_BYTES:
            raise refusal
        try:
            image = Image.open(upload, formats=["PNG", "JPEG"])
            if image.width * image.height > MOST_PIXELS:
                raise refusal
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            ImageOps.exif_transpose(image).convert("RGBA").save(png := io.BytesIO(), "PNG")
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise refusal from error
        return Picture(sha256=hashlib.sha256(png.getvalue()).hexdigest(), png=png.getvalue())


class IssuerForm(forms.ModelForm[Issuer]):
    new_logo = PictureField(label=_("Change the logo"), required=False)
    no_logo = forms.BooleanField(label=_("Remove the logo"), required=False)
    new_seal = PictureField(label=_("Change the seal"), required=False)
    no_seal = forms.BooleanField(label=_("Remove the seal"), required=False)

    class Meta:
        field_classes = {"registration_number": RegistrationNumberField}

    def clean_bank_known_through(self) -> date | None:
        day: date | None = self.cleaned_data["bank_known_through"]
        if day:
            has_happened(day)
        return day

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
        "largest_bank_fee_yen",
        "transfer_receipts",
        "small_returns_sent",
        "reminders",
        "bank_known_through",
        "invoice_note",
        "logo_now",
        ("new_logo", "no_logo"),
        "seal_now",
        ("new_seal", "no_seal"),
    )
    readonly_fields = ("logo_now", "seal_now")
    empty_hint = _("No issuer yet. Add your company's details: every document shows them.")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and not Issuer.objects.exists()

    def has_delete_permission(self, request: HttpRequest, obj: Issuer | None = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Issuer, form: Any, change: bool) -> None:
        for name in ("logo", "seal"):
            if picture := form.cleaned_data[f"new_{name}"]:
                Picture.objects.bulk_create([picture], ignore_conflicts=True)
            if picture or form.cleaned_data[f"no_{name}"]:
                setattr(obj, name, picture)
        super().save_model(request, obj, form, change)

    @admin.display(description=_("logo"))
    def logo_now(self, issuer: Issuer) -> str:
        return _shown(issuer.logo)

    @admin.display(description=_("seal"))
    def seal_now(self, issuer: Issuer) -> str:
        return _shown(issuer.seal)


def _shown(picture: Picture | None) -> str:
    if picture is None:
        return NOTHING
    png = base64.b64encode(picture.png).decode()
    return format_html(
        '<img class="picture" alt="{}" src="data:image/png;base64,{}">', _("logo or seal"), png
    )
