"""A placement's steps: booked from its contract, confirmed, and given another creative."""

import uuid
from datetime import date
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import RowsForm, asks_before_takedown, confirmed_action
from portal.admin.buttons import ButtonAdmin
from portal.admin.fields import DayField
from portal.console.bulk import BulkResult
from portal.console.display import name_some, record_url
from portal.models import Contract, Creative, Placement
from portal.models.placements import RUNNING
from portal.sales.contracts import free_placement_codes
from portal.sales.placements import confirm_holds
from portal.sales.swaps import cancel_swaps, plan_swap, swap_now


class CreativeChoice(forms.ModelChoiceField[Creative]):
    def label_from_instance(self, creative: Creative) -> str:
        return f"{creative.title} ({creative.get_status_display()})"


class SwapForm(RowsForm):
    creative = CreativeChoice(Creative.objects.none(), label=_("New creative"))
    day = DayField(
        label=_("Shown from"),
        required=False,
        help_text=_("Leave empty to swap now."),
    )

    def fit_to(self, rows: QuerySet[Any]) -> None:
        theirs = Creative.objects.filter(advertiser__in=rows.values("contract__advertiser"))
        choice: Any = self.fields["creative"]
        choice.queryset = theirs.exclude(status=Creative.Status.REVOKED)

    def clean_day(self) -> date | None:
        day: date | None = self.cleaned_data["day"]
        if day and day < timezone.localdate():
            raise forms.ValidationError(_("That day has passed. Leave it empty to swap now."))
        return None if day == timezone.localdate() else day


class PlacementSteps(ButtonAdmin[Placement]):
    actions = ("confirm_hold", "swap_creative", "cancel_swaps")

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        initial = super().get_changeform_initial_data(request)
        contract = _booking_under(request)
        return (_usual_booking(contract) if contract else {}) | initial

    def response_post_save_add(self, request: HttpRequest, obj: Placement) -> HttpResponseRedirect:
        if _booking_under(request) and request.user.has_perm("portal.view_contract"):
            return HttpResponseRedirect(record_url(Contract, obj.contract_id))
        return super().response_post_save_add(request, obj)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if placement := context["original"]:
            swaps = context["swaps"] = list(placement.swaps.select_related("creative"))
            fitting = {
                "confirm_hold": placement.status == Placement.Status.HELD,
                "swap_creative": placement.status in RUNNING,
                "cancel_swaps": bool(swaps),
            }
            context["buttons"] = self.buttons(request, placement, filter(fitting.get, fitting))
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=_("Confirm the hold"),
        permissions=["change"],
        explanation=_(
            "A confirmed placement keeps its seconds. It goes on air once its contract is active "
            "and its creative is approved."
        ),
    )
    def confirm_hold(
        self, request: HttpRequest, rows: QuerySet[Placement]
    ) -> BulkResult[Placement]:
        outcome = confirm_holds(rows)
        confirmed = rows.filter(status=Placement.Status.CONFIRMED)
        if waiting := list(confirmed.exclude(pk__in=Placement.objects.on_air())):
            outcome.next_step = _(
                "Not on air until the contract is active and the creative approved: %(codes)s"
            ) % {"codes": name_some(waiting)}
        return outcome

    @confirmed_action(
        description=_("Swap the creative"),
        permissions=["change"],
        explanation=_(
            "A swap on a later day is made by that day's daily run. If the new creative is not "
            "approved by then, the old one stays on the screens until it is."
        ),
        form=SwapForm,
    )
    @asks_before_takedown
    def swap_creative(
        self, request: Any, rows: QuerySet[Placement], *, creative: Creative, day: date | None
    ) -> BulkResult[Placement]:
        if day is None:
            return swap_now(rows, creative=creative)
        return plan_swap(rows, creative=creative, day=day, by=request.user)

    @confirmed_action(
        description=_("Cancel planned swaps"),
        permissions=["change"],
        explanation=_("Each placement keeps the creative that it has now."),
    )
    def cancel_swaps(
        self, request: HttpRequest, rows: QuerySet[Placement]
    ) -> BulkResult[Placement]:
        return cancel_swaps(rows)


def _booking_under(request: HttpRequest) -> Contract | None:
    """The contract from whose page the form was opened."""
    try:
        return Contract.objects.filter(pk=uuid.UUID(request.GET.get("contract", ""))).first()
    except ValueError:
        return None


def _usual_booking(contract: Contract) -> dict[str, Any]:
    approved = Creative.objects.filter(
        advertiser=contract.advertiser_id, status=Creative.Status.APPROVED
    )
    return {
        "code": next(free_placement_codes(contract)),
        "starts_on": contract.starts_on,
        "ends_on": contract.ends_on,
        # Of several, a guess could put the wrong ad on the screens.
        "creative": approved.get().pk if approved.count() == 1 else None,
    }
