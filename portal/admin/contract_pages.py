"""The pages that renew a contract and end one early."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import add_refusal
from portal.admin.fields import DayField, TextField, YenField
from portal.console.display import record_url
from portal.db_errors import DATABASE_ERRORS
from portal.formats.dates import day_text
from portal.models import Contract, Placement
from portal.sales import renewals
from portal.sales.contracts import CannotEndError, Ending, end_early, foresee_ending

TO_RENEW = ("portal.add_contract", "portal.add_fee", "portal.add_placement", "portal.view_contract")
TO_END = ("portal.change_contract", "portal.change_placement")


class PlacementChoice(forms.ModelMultipleChoiceField[Placement]):
    def label_from_instance(self, placement: Placement) -> str:
        creative, _waiting = renewals.creatives_carried_on(placement)
        return _("%(code)s: %(seconds)d seconds at %(where)s, showing %(creative)s") % {
            "code": placement.code,
            "seconds": placement.seconds,
            "where": placement.where,
            "creative": creative or _("no ad yet"),
        }


class RenewalForm(forms.Form):
    code = TextField(label=_("Code of the new contract"), max_length=40)
    starts_on = DayField(label=_("First day"))
    ends_on = DayField(
        label=_("Last day"),
        required=False,
        help_text=_("Leave empty for no end."),
    )
    monthly_yen = YenField(label=_("Monthly fee before tax (yen)"), min_value=0)
    total_yen = YenField(label=_("Total price before tax (yen)"), min_value=0)
    placements = PlacementChoice(
        Placement.objects.none(),
        label=_("Placements to carry over"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    agreed = forms.BooleanField(
        label=_("The advertiser has agreed"),
        label_suffix="",
        required=False,
        help_text=_(
            "The new contract is then active and its placements are confirmed. Otherwise it is a "
            "draft and they are held."
        ),
    )

    def __init__(self, data: Any, *, contract: Contract) -> None:
        usual = asdict(renewals.usual_terms(contract))
        super().__init__(
            data, initial=usual | {"placements": renewals.placements_to_the_end(contract)}
        )
        del self.fields["total_yen" if contract.total_yen is None else "monthly_yen"]
        choice: Any = self.fields["placements"]
        choice.queryset = (
            renewals.renewable_placements(contract).with_names().prefetch_related("swaps__creative")
        )


class EndingForm(forms.Form):
    last_day = DayField(
        label=_("New last day"),
        help_text=_("The ads run and the fee is billed through this day."),
    )
    take_down = forms.BooleanField(
        label=_("Take the ads down now"),
        label_suffix="",
        required=False,
        help_text=_("The fee is still billed through the last day."),
    )


def renew_view(model_admin: admin.ModelAdmin[Contract], request: Any, pk: Any) -> HttpResponse:
    contract = _contract(request, pk, needs=TO_RENEW)
    if obstacle := renewals.obstacle_to_renewing(contract):
        messages.error(request, obstacle)
        return HttpResponseRedirect(record_url(Contract, contract.pk))
    form = RenewalForm(request.POST if request.method == "POST" else None, contract=contract)
    if form.is_valid():
        answers = {"monthly_yen": 0, **form.cleaned_data}
        placements = answers.pop("placements")
        try:
            new = renewals.renew(
                contract, terms=renewals.Terms(**answers), placements=placements, by=request.user
            )
        except renewals.CannotRenewError as error:
            form.add_error(None, str(error))
        except DATABASE_ERRORS as error:
            add_refusal(form, error)
        else:
            done = _("Contract %(old)s was renewed as %(new)s. Placements: %(count)d.")
            words = {"old": contract, "new": new, "count": len(placements)}
            messages.success(request, done % words)
            return HttpResponseRedirect(record_url(Contract, new.pk))
    return _page(model_admin, request, "renew", title=_("Renew"), contract=contract, form=form)


def end_view(
    model_admin: admin.ModelAdmin[Contract], request: HttpRequest, pk: Any
) -> HttpResponse:
    """Asks for the day, shows what would follow, and only then does exactly that."""
    contract = _contract(request, pk, needs=TO_END)
    today = timezone.localdate()
    form = EndingForm(request.POST if request.method == "POST" else None)
    ending = None
    if form.is_valid():
        try:
            ending = foresee_ending(contract, today=today, **form.cleaned_data)
            if seen := request.POST.get("seen"):
                ended = end_early(contract, today=today, seen=seen, **form.cleaned_data)
                messages.success(request, _what_was_ended(ended))
                return HttpResponseRedirect(record_url(Contract, contract.pk))
        except CannotEndError as error:
            form.add_error(None, str(error))
        except DATABASE_ERRORS as error:
            add_refusal(form, error)
    page = {"title": _("End early"), "contract": contract, "form": form, "ending": ending}
    return _page(model_admin, request, "end", **page)


def _what_was_ended(ending: Ending) -> str:
    message = (
        _("Contract %(code)s has ended, with %(day)s as its last day. Ads taken down: %(ads)d.")
        if ending.at_once
        else _("Contract %(code)s now ends on %(day)s. Ads that stop after it: %(ads)d.")
    )
    return message % {
        "code": ending.contract.code,
        "day": day_text(ending.last_day),
        "ads": ending.ads,
    }


def _contract(request: HttpRequest, pk: Any, *, needs: tuple[str, ...]) -> Contract:
    if not request.user.has_perms(needs):
        raise PermissionDenied
    return get_object_or_404(Contract.objects.select_related("advertiser"), pk=pk)


def _page(
    model_admin: admin.ModelAdmin[Contract], request: HttpRequest, name: str, **page: Any
) -> HttpResponse:
    context = {
        **model_admin.admin_site.each_context(request),
        **page,
        "opts": model_admin.opts,
        "media": model_admin.media + page["form"].media,
    }
    return TemplateResponse(request, f"admin/portal/contract/{name}.html", context)
