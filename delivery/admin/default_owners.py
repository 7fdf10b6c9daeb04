from django import forms
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from delivery.models import DefaultOwner
from delivery.reconciliation.base import load_reconcilers
from delivery.reconciliation.owners import possible_owners
from portal.admin.base import ClassifiedAdmin


def kind_choices() -> list[tuple[str, str]]:
    return [
        (f"{subject}.{kind.name}", f"{reconciler.title}: {kind.title}")
        for subject, reconciler in load_reconcilers().items()
        for kind in reconciler.kinds
    ]


class DefaultOwnerForm(forms.ModelForm[DefaultOwner]):
    kind = forms.ChoiceField(label=_("Cause"), choices=kind_choices)
    owner = forms.ModelChoiceField(
        possible_owners(),
        label=_("Owner"),
        help_text=_("Gets these findings when the advertiser has no active account owner."),
    )


@admin.register(DefaultOwner)
class DefaultOwnerAdmin(ClassifiedAdmin[DefaultOwner]):
    form = DefaultOwnerForm
    list_display = ("cause", "owner")
    list_select_related = ("owner",)
    empty_hint = _(
        "No default owners yet, so a finding whose advertiser has no account owner "
        "goes to a superuser. Add one for each cause that someone else should handle."
    )

    @admin.display(description=_("cause"), ordering="kind")
    def cause(self, default: DefaultOwner) -> str:
        return dict(kind_choices()).get(default.kind, default.kind)
