"""Findings as their owners work through them, and who owns each kind by default."""

from collections.abc import Iterator
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from delivery.admin.extra_ads import remove_extra_ads
from delivery.admin.left_out_ads import one_click, restore_ads
from delivery.admin.outbox import RecoveryAdmin
from delivery.models import DefaultOwner, Finding
from delivery.reconciliation import resolving
from delivery.reconciliation.ads.kinds import EXTRA
from delivery.reconciliation.base import describe, kind_of, load_reconcilers
from delivery.reconciliation.findings import Owners, possible_owners
from delivery.reconciliation.resolving import repair_findings
from portal.admin.actions import ReasonForm, confirmed_action
from portal.admin.base import ClassifiedAdmin
from portal.admin.fields import TextField
from portal.console.bulk import BulkResult
from portal.console.display import Tone, badge, relative_time
from portal.models import User

State = Finding.State
SIGHTINGS_SHOWN = 30
_TONES = {State.OPEN: Tone.WARNING, State.ACCEPTED: Tone.QUIET, State.CLOSED: Tone.GOOD}
_OFFERED_WHILE = {
    "repair": {State.OPEN},
    "remove_extra_ads": {State.OPEN, State.ACCEPTED},
    "restore_ads": set(),  # It has a form of its own, which needs no second page.
    "accept": {State.OPEN},
    "withdraw_acceptance": {State.ACCEPTED},
    "assign": {State.OPEN, State.ACCEPTED},
    "add_note": set(State),
}


class StateFilter(admin.SimpleListFilter):
    """Open findings unless asked otherwise. A search looks at all of them."""

    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Finding.State.choices, ("all", _("All"))]

    def value(self) -> str:
        return super().value() or ("all" if self.request.GET.get("q") else Finding.State.OPEN)

    def choices(self, changelist: Any) -> Iterator[Any]:
        _unfiltered, *states = super().choices(changelist)
        yield from states

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        return queryset if self.value() == "all" else queryset.filter(state=self.value())


class OwnerFilter(admin.SimpleListFilter):
    title = _("owner")
    parameter_name = "owner"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        owned = model_admin.get_queryset(request).exclude(owner=None).order_by("owner__username")
        people = owned.values_list("owner", "owner__username").distinct()
        return [
            ("me", _("My findings")),
            ("nobody", _("Nobody")),
            *((str(pk), name) for pk, name in people),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        if not (chosen := self.value()):
            return queryset
        if chosen == "nobody":
            return queryset.filter(owner=None)
        if chosen != "me" and not chosen.isdecimal():
            raise IncorrectLookupParameters
        return queryset.filter(owner=request.user.pk if chosen == "me" else int(chosen))


class SubjectFilter(admin.SimpleListFilter):
    title = _("subject")
    parameter_name = "subject"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(subject, one.title) for subject, one in load_reconcilers().items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        return queryset.filter(subject=self.value()) if self.value() else queryset


class CauseFilter(admin.SimpleListFilter):
    title = _("cause")
    parameter_name = "cause"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return list(kind_choices())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        subject, _dot, kind = (self.value() or "").partition(".")
        return queryset.filter(subject=subject, kind=kind) if subject else queryset


class AssignForm(forms.Form):
    owner = forms.ModelChoiceField(
        possible_owners(), label=_("Owner"), required=False, empty_label=_("The usual owner")
    )


class NoteForm(forms.Form):
    text = TextField(label=_("Note"), max_length=4000, widget=forms.Textarea({"rows": 3}))


def _user(request: HttpRequest) -> User:
    return cast("User", request.user)


@admin.register(Finding)
class FindingAdmin(RecoveryAdmin[Finding]):
    list_display = ("cause", "state_badge", "what", "advertiser", "since", "owner")
    list_filter = (
        StateFilter,
        OwnerFilter,
        SubjectFilter,
        CauseFilter,
    )
    list_select_related = ("advertiser", "owner")
    search_fields = ("key", "values", "advertiser__name", "advertiser__code")
    search_help_text = _("An advertiser, or any code or ID that the finding names.")
    ordering = ("opened_at", "pk")
    actions = tuple(_OFFERED_WHILE)
    fields = ("kind",)
    change_form_template = "admin/delivery/finding/finding.html"
    empty_hint = _("No findings. One appears here when a reconciliation sees a difference.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Finding]:
        findings = super().get_queryset(request)
        return findings if self._sees_all(request) else findings.filter(owner=request.user.pk)

    def has_view_permission(self, request: HttpRequest, obj: Finding | None = None) -> bool:
        """Whoever is told to act on a finding can read it, with or without the permission."""
        if not request.user.is_authenticated:
            return False
        return self._sees_all(request) or self.get_queryset(request).exists()

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def _sees_all(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.view_finding")

    def has_repair_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.repair_finding")

    def has_remove_ads_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.add_adremoval")

    def has_accept_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.accept_finding")

    def has_manage_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.manage_finding")

    @admin.display(description=_("cause"), ordering="kind")
    def cause(self, finding: Finding) -> str:
        return str(kind_of(finding).title)

    @admin.display(description=_("state"))
    def state_badge(self, finding: Finding) -> str:
        if finding.is_mended:
            return badge(_("Mended"), Tone.GOOD)
        if finding.awaits_check:
            return badge(_("Repaired, not yet checked"), Tone.BUSY)
        return badge(finding.get_state_display(), _TONES[State(finding.state)])

    @admin.display(description=_("what differs"))
    def what(self, finding: Finding) -> str:
        return describe(finding)

    @admin.display(description=_("open since"), ordering="opened_at")
    def since(self, finding: Finding) -> str:
        return relative_time(finding.opened_at)

    @confirmed_action(
        description=_("Repair"),
        explanation=_(
            "An ad is sent again as it stands here, replacing whatever the receiver has, and the "
            "receiver is then read to see that it worked. A missed payment is booked, and a "
            "missing receipt is queued."
        ),
        permissions=["repair"],
    )
    def repair(self, request: HttpRequest, findings: QuerySet[Finding]) -> BulkResult[Finding]:
        return repair_findings(findings, by=_user(request))

    remove_extra_ads = remove_extra_ads
    restore_ads = restore_ads

    @confirmed_action(
        description=_("Accept"),
        explanation=_("These differences stay as they are. One reopens if its values change."),
        permissions=["accept"],
        form=ReasonForm,
        fingerprint=resolving.fingerprint,
    )
    def accept(
        self,
        request: HttpRequest,
        findings: QuerySet[Finding],
        *,
        reason: str,
        seen: set[str] | None = None,
    ) -> BulkResult[Finding]:
        return resolving.accept(findings, by=_user(request), reason=reason, seen=seen)

    @confirmed_action(description=_("Reopen"), permissions=["accept"])
    def withdraw_acceptance(
        self, request: HttpRequest, findings: QuerySet[Finding]
    ) -> BulkResult[Finding]:
        return resolving.withdraw_acceptance(findings, by=_user(request))

    @confirmed_action(description=_("Assign"), permissions=["manage"], form=AssignForm)
    def assign(
        self, request: HttpRequest, findings: QuerySet[Finding], *, owner: User | None
    ) -> BulkResult[Finding]:
        return resolving.assign(findings, to=owner, by=_user(request))

    @confirmed_action(description=_("Add a note"), permissions=["manage"], form=NoteForm)
    def add_note(
        self, request: HttpRequest, findings: QuerySet[Finding], *, text: str
    ) -> BulkResult[Finding]:
        return resolving.add_note(findings, by=_user(request), text=text)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        finding = context["original"]
        kind = kind_of(finding)
        sightings = finding.sightings.select_related("run").order_by("-run_id")[:SIGHTINGS_SHOWN]
        context |= {
            "title": kind.title,
            "subtitle": None,
            "kind": kind,
            "next_step": kind.next_step_for(finding),
            "state": self.state_badge(finding),
            "what": kind.describe(finding.values),
            "notes": finding.notes.select_related("made_by").reverse(),
            "sightings": [(one, kind.describe(one.values)) for one in sightings],
            "buttons": self._buttons(request, finding),
            "one_click": one_click(self, request, finding),
        }
        return super().render_change_form(request, context, *args, **kwargs)

    def _buttons(self, request: HttpRequest, finding: Finding) -> list[tuple[str, str]]:
        offered = (
            name
            for name, states in _OFFERED_WHILE.items()
            if finding.state in states
            and (name != "repair" or kind_of(finding).repairable)
            and (name != "accept" or kind_of(finding).acceptable)
            and (name != "remove_extra_ads" or finding.kind == EXTRA)
        )
        return self.buttons(request, finding, offered)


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

    def clean(self) -> None:
        super().clean()
        subject, _dot, kind = self.cleaned_data.get("kind", "").partition(".")
        owner = self.cleaned_data.get("owner")
        if owner and not Owners().can_act(owner.pk, subject=subject, kind=kind):
            lacking = _("%(name)s lacks the permission that its next step takes.")
            self.add_error("owner", lacking % {"name": owner})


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
