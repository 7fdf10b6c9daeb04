"""A placement's steps: booked from its contract, confirmed, and given another creative."""

from collections import Counter
from datetime import date
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import RowsForm, asks_before_takedown, confirmed_action
from portal.admin.fields import DayField
from portal.admin.summaries import Button, NextStep, SummaryAdmin, contract_in_query, page_button
from portal.console.bulk import BulkResult
from portal.console.display import list_url, name_some, record_url
from portal.formats.dates import day_text
from portal.models import Contract, Creative, Placement
from portal.models.placements import RUNNING
from portal.sales.contracts import free_placement_codes
from portal.sales.cuts import cut_warnings, is_cut, length_text
from portal.sales.offers import only_approved_creative
from portal.sales.placements import confirm_holds, lapsed_holds
from portal.sales.renewals import IN_REVIEW, renewals_of, renewals_with_another_creative
from portal.sales.standing import STUCK, Standing, summary_badges, tally
from portal.sales.swaps import cancel_swaps, plan_swap, swap_now


class CreativeChoice(forms.ModelChoiceField[Creative]):
    shortest_slot: int | None = None

    def label_from_instance(self, creative: Creative) -> str:
        facts = [creative.get_status_display(), length_text(creative)]
        if self.shortest_slot and is_cut(creative, seconds=self.shortest_slot):
            facts.append(_("cut off at %(slot)d seconds") % {"slot": self.shortest_slot})
        return f"{creative.title} ({', '.join(filter(None, facts))})"


class SwapForm(RowsForm):
    creative = CreativeChoice(Creative.objects.none(), label=_("New creative"))
    day = DayField(
        label=_("Shown from"),
        required=False,
        help_text=_("Leave empty to swap now."),
    )
    in_renewals = forms.BooleanField(label_suffix="", required=False)

    def fit_to(self, rows: QuerySet[Any]) -> None:
        theirs = Creative.objects.filter(advertiser__in=rows.values("contract__advertiser"))
        choice: Any = self.fields["creative"]
        choice.queryset = theirs.exclude(status=Creative.Status.REVOKED)
        present = set(rows.values_list("creative", flat=True))
        shown_by_all = present - {None} if len(present) == 1 else ()
        if not choice.queryset.exclude(pk__in=shown_by_all).exists():
            choice.help_text = _("There is nothing new to choose. Add it under Creatives first.")
        choice.shortest_slot = min(rows.values_list("seconds", flat=True), default=None)
        if renewals := list(renewals_of(rows).select_related("creative")):
            named = [f"{each} ({each.creative or _('no ad yet')})" for each in renewals]
            also = _("Swap it in the renewals too: %(codes)s") % {"codes": name_some(named)}
            self.fields["in_renewals"].label = also
            # An ad that was chosen for the next period is not replaced unasked.
            unchosen = {None, *present}
            self.initial["in_renewals"] = all(each.creative_id in unchosen for each in renewals)
        else:
            del self.fields["in_renewals"]

    def clean_day(self) -> date | None:
        day: date | None = self.cleaned_data["day"]
        if day and day < timezone.localdate():
            raise forms.ValidationError(_("That day has passed. Leave it empty to swap now."))
        return None if day == timezone.localdate() else day


class PlacementSteps(SummaryAdmin[Placement]):
    actions = ("confirm_hold", "swap_creative", "cancel_swaps")

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        initial = super().get_changeform_initial_data(request)
        contract = contract_in_query(request)
        return (_usual_booking(contract) if contract else {}) | initial

    def response_post_save_add(self, request: HttpRequest, obj: Placement) -> HttpResponseRedirect:
        if contract_in_query(request) and request.user.has_perm("portal.view_contract"):
            return HttpResponseRedirect(record_url(Contract, obj.contract_id))
        return super().response_post_save_add(request, obj)

    def summary(self, request: HttpRequest, placement: Placement) -> dict[str, Any]:
        return {
            "ad": placement.creative,
            "airing": summary_badges(placement, _standings(placement)),
            "swaps": list(placement.swaps.select_related("creative")),
            "renewals": list(placement.renewals.all()),
            "other_creative_in": renewals_with_another_creative(placement),
        }

    def other_steps(self, request: HttpRequest, placement: Placement) -> list[Button]:
        fitting = {
            "confirm_hold": placement.status == Placement.Status.HELD,
            "swap_creative": placement.status in RUNNING,
            "cancel_swaps": placement.swaps.exists(),
        }
        return self.action_buttons(request, placement, *filter(fitting.get, fitting))

    def next_step(self, request: HttpRequest, placement: Placement) -> NextStep | None:
        contract, today = placement.contract, timezone.localdate()
        url, label = record_url(Contract, contract.pk), _("Open the contract")
        to_contract = page_button(request, url, label, needs=["portal.view_contract"])
        if lapsed_holds(contract, today=today).filter(pk=placement.pk).exists():
            return NextStep(_("Its hold has lapsed. The contract can book it again."), to_contract)
        if placement.status not in RUNNING:
            return None
        if contract.status != Contract.Status.ACTIVE:
            return NextStep(_("It waits for its contract to become active."), to_contract)
        if placement.held_until:
            held = _("It is only held, until %(day)s.") % {"day": day_text(placement.held_until)}
            return NextStep(held, self.action_buttons(request, placement, "confirm_hold"))
        return self._creative_step(request, placement) or self._schools_step(request, placement)

    def _creative_step(self, request: HttpRequest, placement: Placement) -> NextStep | None:
        creative, advertiser = placement.creative, placement.contract.advertiser
        if creative and creative.status == Creative.Status.APPROVED:
            return None
        own = advertiser.creatives.all()
        if not (creative and creative.status in IN_REVIEW):
            if own.filter(status=Creative.Status.APPROVED).exists():
                swap = self.action_buttons(request, placement, "swap_creative")
                return NextStep(_("It has no ad to show. Choose one of the advertiser's."), swap)
            creative = own.filter(status__in=IN_REVIEW).last()
        if creative:
            url, label = record_url(Creative, creative.pk), _("Open the creative")
            buttons = page_button(request, url, label, needs=["portal.view_creative"])
            waits = _("It waits for “%(title)s” to be approved.") % {"title": creative.title}
            return NextStep(waits, buttons)
        url = reverse("admin:portal_creative_add", query={"advertiser": advertiser.pk})
        upload = page_button(request, url, _("Upload a creative"), needs=["portal.add_creative"])
        return NextStep(_("It waits for a creative from the advertiser."), upload)

    def _schools_step(self, request: HttpRequest, placement: Placement) -> NextStep | None:
        counts = _standings(placement)
        url = list_url("portal_booking", placement=placement.pk, state="live")
        buttons = page_button(request, url, _("See its schools"), needs=["portal.view_booking"])
        if stuck := sum(counts[each] for each in STUCK):
            waits = _("Schools where it is missing or not up to date: %(count)d.")
            return NextStep(waits % {"count": stuck}, buttons)
        if refused := counts[Standing.REFUSED]:
            waits = _(
                "Schools that refused this ad: %(count)d. Show another, or record a veto to free "
                "their seconds."
            )
            url = reverse("admin:portal_veto_add", query={"placement": placement.pk})
            veto = page_button(request, url, _("Record a school's veto"), needs=["portal.add_veto"])
            swap = self.action_buttons(request, placement, "swap_creative")
            return NextStep(waits % {"count": refused}, [*swap, *veto, *buttons])
        if unanswered := counts[Standing.UNANSWERED]:
            waits = _("Schools that have still to answer: %(count)d.")
            return NextStep(waits % {"count": unanswered}, buttons)
        return None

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
        outcome.warning = " ".join(cut_warnings(confirmed.select_related("creative")))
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
        self,
        request: Any,
        rows: QuerySet[Placement],
        *,
        creative: Creative,
        day: date | None,
        in_renewals: bool = False,
    ) -> BulkResult[Placement]:
        if in_renewals:
            rows = Placement.objects.filter(
                pk__in=[each.pk for each in (*rows, *renewals_of(rows))]
            )
        if day is None:
            outcome = swap_now(rows, creative=creative)
        else:
            outcome = plan_swap(rows, creative=creative, day=day, by=request.user)
        outcome.warning = " ".join(cut_warnings(outcome.done, creative=creative))
        return outcome

    @confirmed_action(
        description=_("Cancel planned swaps"),
        permissions=["change"],
        explanation=_("Each placement keeps the creative that it has now."),
    )
    def cancel_swaps(
        self, request: HttpRequest, rows: QuerySet[Placement]
    ) -> BulkResult[Placement]:
        return cancel_swaps(rows)


def _standings(placement: Placement) -> Counter[str]:
    return tally([placement], today=timezone.localdate())[placement.pk]


def _usual_booking(contract: Contract) -> dict[str, Any]:
    creative = only_approved_creative(contract.advertiser)
    return {
        "code": next(free_placement_codes(contract)),
        "starts_on": contract.starts_on,
        "ends_on": contract.ends_on,
        "creative": creative and creative.pk,
    }
