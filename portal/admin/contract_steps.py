"""A contract's steps: made active, booked again after its holds lapsed, renewed and ended."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.admin.actions import confirmed_action
from portal.admin.contract_pages import TO_END, TO_RENEW, end_view, renew_view
from portal.admin.summaries import Button, NextStep, SummaryAdmin, page_button
from portal.console.bulk import BulkResult
from portal.console.display import name_some, record_url
from portal.formats.dates import day_text
from portal.models import Contract, Creative, Placement
from portal.models.placements import RUNNING
from portal.sales import deadlines, placements
from portal.sales.renewals import obstacle_to_renewing


class ContractForm(forms.ModelForm[Contract]):
    def clean_status(self) -> str:
        """Otherwise it would be billed with nothing booked."""
        status: str = self.cleaned_data["status"]
        contract = self.instance
        if contract._state.adding or (contract.status, status) != ("draft", "active"):
            return status
        lapsed = placements.lapsed_holds(contract, today=timezone.localdate())
        booked = contract.placements.filter(status__in=RUNNING).exclude(pk__in=lapsed)
        if lapsed.exists() and not booked.exists():
            raise forms.ValidationError(
                _("Its holds have lapsed, so nothing is booked. Choose “Book again” above first.")
            )
        return status


class ContractSteps(SummaryAdmin[Contract]):
    form = ContractForm
    actions: Any = ("activate", "book_again")

    def get_urls(self) -> list[URLPattern]:
        pages = [
            path(
                f"<uuid:pk>/{name}/",
                self.admin_site.admin_view(partial(view, self)),
                name=f"portal_contract_{name}",
            )
            for name, view in {"renew": renew_view, "end": end_view}.items()
        ]
        return [*pages, *super().get_urls()]

    def has_book_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(TO_END)

    def save_model(self, request: HttpRequest, obj: Contract, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        others = Contract.objects.filter(Q(renews=obj) | Q(renewal=obj))
        if "advertiser" in form.changed_data and (
            left := list(others.exclude(advertiser=obj.advertiser))
        ):
            apart = _(
                "Its renewal or original, %(codes)s, still has the old advertiser. Correct it too."
            )
            self.message_user(request, apart % {"codes": name_some(left)}, messages.WARNING)
        if change and "status" in form.changed_data and obj.status == Contract.Status.ACTIVE:
            for warning in placements.warnings_on_activating(obj, today=timezone.localdate()):
                self.message_user(request, warning, messages.WARNING)

    def summary(self, request: HttpRequest, contract: Contract) -> dict[str, Any]:
        if not request.user.has_perm("portal.view_placement"):
            return {}
        listed = list(
            Placement.objects.filter(contract=contract).with_names()[: self.list_per_page]
        )
        shown = [each for each in listed if each.creative and each.status != "cancelled"]
        return {"placements": listed, "ad": shown[0].creative if shown else None}

    def other_steps(self, request: HttpRequest, contract: Contract) -> list[Button]:
        buttons = []
        if contract.status == Contract.Status.DRAFT:
            buttons += self.action_buttons(request, contract, "activate")
        if contract.status != Contract.Status.ENDED:
            if placements.lapsed_holds(contract, today=timezone.localdate()).exists():
                buttons = self.action_buttons(request, contract, "book_again")
            buttons += _book_button(request, contract)
        if not obstacle_to_renewing(contract):
            buttons += renew_button(request, contract)
        if contract.status == Contract.Status.ACTIVE:
            url = reverse("admin:portal_contract_end", args=[contract.pk])
            buttons += page_button(request, url, _("End early"), needs=TO_END)
        return buttons

    def next_step(self, request: HttpRequest, contract: Contract) -> NextStep | None:
        today = timezone.localdate()
        if contract.status == Contract.Status.ENDED:
            return None
        running = contract.placements.filter(status__in=RUNNING)
        lapsed = placements.lapsed_holds(contract, today=today)
        # An extra that was held and not taken up is nothing to wait for.
        goes_on = contract.status == Contract.Status.ACTIVE and running.exclude(pk__in=lapsed)
        if lapsed.exists() and not goes_on:
            again = self.action_buttons(request, contract, "book_again")
            return NextStep(_("Its holds have lapsed, so those seconds are not booked."), again)
        has_run = contract.placements.filter(status=Placement.Status.ENDED)
        if not (placements.is_booked(contract) or has_run.exists()):
            return NextStep(_("Nothing is booked under it."), _book_button(request, contract))
        if contract.status == Contract.Status.DRAFT:
            activate = self.action_buttons(request, contract, "activate")
            return NextStep(_("It waits for the advertiser to agree."), activate)
        ready = {"status": "confirmed", "creative__status": Creative.Status.APPROVED}
        if unready := running.exclude(**ready).first():
            waits = (
                _("Placement %(code)s is only held.")
                if unready.held_until
                else _("Placement %(code)s has no approved creative.")
            )
            url, label = record_url(Placement, unready.pk), _("Open the placement")
            buttons = page_button(request, url, label, needs=["portal.view_placement"])
            return NextStep(waits % {"code": unready.code}, buttons)
        if contract.ends_on and deadlines.contracts_ending(today=today).contains(contract):
            ends = _("It ends on %(day)s, and has not been renewed.")
            return NextStep(
                ends % {"day": day_text(contract.ends_on)}, renew_button(request, contract)
            )
        return None

    @confirmed_action(
        description=_("Make active"),
        permissions=["book"],
        explanation=_(
            "For a draft that the advertiser has agreed to. Its holds are confirmed, and it is "
            "billed from its first day."
        ),
    )
    def activate(self, request: HttpRequest, rows: QuerySet[Contract]) -> BulkResult[Contract]:
        return placements.activate(rows, today=timezone.localdate())

    @confirmed_action(
        description=_("Book again"),
        permissions=["book"],
        explanation=_(
            "Holds that have lapsed are booked again, if their seconds are still free: held for "
            "14 days under a draft, and confirmed under an active contract."
        ),
    )
    def book_again(self, request: HttpRequest, rows: QuerySet[Contract]) -> BulkResult[Contract]:
        return placements.book_again(rows, today=timezone.localdate())


def _book_button(request: HttpRequest, contract: Contract) -> list[Button]:
    url = reverse("admin:portal_placement_add", query={"contract": contract.pk})
    return page_button(request, url, _("Book a placement"), needs=["portal.add_placement"])


def renew_button(request: HttpRequest, contract: Contract) -> list[Button]:
    url = reverse("admin:portal_contract_renew", args=[contract.pk])
    return page_button(request, url, _("Renew"), needs=TO_RENEW)
