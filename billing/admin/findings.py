"""Adds billing's answers to findings, since delivery knows nothing of credits."""

from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.differences import offer
from billing.findings import BILLED_DIFFERENTLY
from billing.plays.underdelivery import holidays
from billing.plays.underdelivery.findings import DARK_SCHOOL, MOST_SCHOOLS_DARK, SUBJECT, dates_in
from delivery.admin.findings import FindingAdmin
from delivery.models import Finding, Run
from delivery.reconciliation.resolving import fingerprint
from delivery.reconciliation.runs import reconcile
from portal.admin.actions import RowsForm, confirmed_action, sign_rows
from portal.console.bulk import BulkResult
from portal.console.display import list_url, with_weekday
from portal.models import Contract, School

admin.site.unregister(Finding)

_ANSWERS = {DARK_SCHOOL: ["no_school"], MOST_SCHOOLS_DARK: ["no_school", "was_school"]}


class NoSchoolForm(RowsForm):
    days = forms.TypedMultipleChoiceField(
        label=_("Days without school"),
        widget=forms.CheckboxSelectMultiple({"class": "days"}),
        coerce=date.fromisoformat,
    )

    def fit_to(self, rows: QuerySet[Finding]) -> None:
        days = sorted({day for finding in rows for day in dates_in(finding.values)})
        field: Any = self.fields["days"]
        field.choices = [(day.isoformat(), with_weekday(day)) for day in days]


@admin.register(Finding)
class PlayFindingAdmin(FindingAdmin):
    actions = (*FindingAdmin.actions, "no_school", "was_school")
    change_form_template = "admin/billing/finding.html"

    def has_add_break_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("portal.add_closedperiod")

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        finding = context["original"]
        if finding.kind in _ANSWERS and finding.state != Finding.State.CLOSED:
            # The page lists the days and the schools, so one click needs no second page.
            context["answers"] = [
                (url, label, sign_rows([finding], fingerprint, path=url))
                for url, label in self.buttons(request, finding, _ANSWERS[finding.kind])
            ]
            context["dark_days"] = dates_in(finding.values)
        if finding.kind == DARK_SCHOOL and (
            school := School.objects.filter(code=finding.key).first()
        ):
            context["credits_url"] = list_url(
                "billing_creditproposal", school=school.pk, status__exact="proposed"
            )
        if finding.kind == BILLED_DIFFERENTLY.name and finding.state == Finding.State.OPEN:
            context["difference"] = offer(
                request, Contract.objects.get(pk=finding.key.partition(":")[0])
            )
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=_("There was no school"),
        explanation=_(
            "Each of these schools gets closed periods for the ticked days on which it played "
            "nothing, and no credit is proposed for them."
        ),
        permissions=["accept", "add_break"],
        form=NoSchoolForm,
        fingerprint=fingerprint,
    )
    def no_school(
        self, request: Any, findings: QuerySet[Finding], *, days: list[date], seen: set[str]
    ) -> BulkResult[Finding]:
        return _compare_again(
            request, holidays.say_no_school(findings, on=days, seen=seen, by=request.user)
        )

    @confirmed_action(
        description=_("There was school: propose credits"),
        explanation=_("Accounting still decides on each credit."),
        permissions=["accept"],
        fingerprint=fingerprint,
    )
    def was_school(
        self, request: Any, findings: QuerySet[Finding], *, seen: set[str]
    ) -> BulkResult[Finding]:
        return _compare_again(request, holidays.say_outage(findings, seen=seen, by=request.user))


def _compare_again(request: Any, result: BulkResult[Finding]) -> BulkResult[Finding]:
    """Only a run closes a finding and withdraws its credits, so one follows at once."""
    if result.done:
        run = reconcile(SUBJECT, user=request.user)
        later = gettext(
            "Your answer is kept, but the plays could not be compared again. The finding and the "
            "credits follow at the next reconciliation."
        )
        if run.status == Run.Status.FAILED or not run.figures["measured"]:
            result.next_step = later
    return result
