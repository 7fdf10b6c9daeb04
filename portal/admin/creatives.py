from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from portal import review
from portal.admin.actions import ReasonForm, asks_before_takedown, confirmed_action
from portal.admin.base import Context, SalesAdmin
from portal.admin.creative_batch import batch_view
from portal.admin.creative_form import CreativeForm, receive
from portal.admin.review_queue import as_on_screen, queue_view, screen
from portal.admin.summaries import contract_in_query
from portal.console import display
from portal.console.bulk import BulkResult
from portal.media.transparency import Transparency
from portal.models import Creative, Placement, User
from portal.models.placements import RUNNING
from portal.sales.cuts import cuts_of_creatives, length_text
from portal.templatetags.console import file_facts, flaws_on_screen

_STEP_OF_ACTION = {
    "submit": Creative.Status.SUBMITTED,
    "approve": Creative.Status.APPROVED,
    "reject": Creative.Status.REJECTED,
    "revoke": Creative.Status.REVOKED,
}


class ApprovalForm(forms.Form):
    seen = forms.CharField(required=False, widget=forms.HiddenInput)


@admin.register(Creative)
class CreativeAdmin(SalesAdmin[Creative]):
    form = CreativeForm
    list_display = ("thumbnail", "title", "advertiser", "state", "used_by")
    list_display_links = ("thumbnail", "title")
    list_filter = ("status", "media_type", "transparency")
    list_select_related = ("advertiser",)
    list_per_page = 25  # Each row loads its file.
    ordering = ("-id",)
    search_fields = ("title", "caption", "advertiser__name", "advertiser__code")
    autocomplete_fields = ("advertiser",)
    actions = tuple(_STEP_OF_ACTION)
    empty_hint = _("No creatives yet. Add an advertiser, then upload its image or video here.")

    def get_urls(self) -> list[URLPattern]:
        queue = self.admin_site.admin_view(partial(queue_view, self))
        add_many = self.admin_site.admin_view(partial(batch_view, self))
        return [
            path("queue/", queue, name="portal_creative_queue"),
            path("add-many/", add_many, name="portal_creative_add_many"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Creative]:
        current = Q(placements__status__in=RUNNING)
        return super().get_queryset(request).annotate(in_use=Count("placements", filter=current))

    def picker_label(self, creative: Creative) -> str:
        facts = (creative.title, creative.advertiser.name, creative.get_status_display())
        return " · ".join(filter(None, (*facts, length_text(creative))))

    def picker_choices(self, request: HttpRequest, found: QuerySet[Creative]) -> QuerySet[Creative]:
        if contract := contract_in_query(request):
            found = found.filter(advertiser=contract.advertiser_id)
        return found.exclude(status=Creative.Status.REVOKED).select_related("advertiser")

    def get_fieldsets(self, request: HttpRequest, obj: Creative | None = None) -> Any:
        editable = obj is None or self._may_edit(request, obj)
        fields = [*CreativeForm.Meta.fields, *(("upload", "stored") if editable else ())]
        if obj is None:
            return [(None, {"fields": fields})]
        reason = ["review_reason"] if obj.review_reason else []
        sender = ["sent_by"] if obj.sent_by else []
        people = [*sender, "submitted_by", "reviewed_by", "reviewed_at"]
        return [
            (None, {"fields": ["preview", "state", *reason, *fields]}),
            (_("Details"), {"fields": ["file_facts", "used_by", *people]}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Creative | None = None) -> list[str]:
        frozen = CreativeForm.Meta.fields if obj and obj.status in review.FROZEN else ()
        verdict = ("sent_by", "submitted_by", "reviewed_by", "reviewed_at", "review_reason")
        return ["preview", "state", "file_facts", "used_by", *verdict, *frozen]

    def has_review_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("portal.review_creative")

    def has_delete_permission(self, request: HttpRequest, obj: Creative | None = None) -> bool:
        was_approved = obj is not None and obj.status in review.FROZEN
        return not was_approved and super().has_delete_permission(request, obj)

    def _may_edit(self, request: HttpRequest, creative: Creative) -> bool:
        return creative.status not in review.FROZEN and self.has_change_permission(
            request, creative
        )

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Context = None,
    ) -> HttpResponse:
        # Here, not in the form: storage may be across the network, and the form runs locked.
        if (upload := request.FILES.get("upload")) and self._may_upload(request, object_id):
            posted = request.POST.copy()
            for name, value in receive(upload).items():
                posted[name] = value
            request.POST = posted  # type: ignore[assignment]
        return super().changeform_view(request, object_id, form_url, extra_context)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """Saving leads to the list, where no warning about the new file would be seen."""
        super().save_related(request, form, formsets, change)
        if form.new_media and "_continue" not in request.POST:
            creative = form.instance
            for warning in flaws_on_screen(creative) + cuts_of_creatives([creative])[creative.pk]:
                self.message_user(request, warning, messages.WARNING)
        if form.instance.status == Creative.Status.DRAFT:
            draft = _("“%(title)s” is a draft. To have it reviewed, press “Submit for review”.")
            self.message_user(request, draft % {"title": form.instance.title})

    def _may_upload(self, request: HttpRequest, object_id: str | None) -> bool:
        if object_id is None:
            return self.has_add_permission(request)
        creative = self.get_object(request, unquote(object_id))
        return creative is not None and self._may_edit(request, creative)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if creative := context["original"]:
            user = _user(request)
            context["review_steps"] = [
                (name, self.get_action(name)[2])  # type: ignore[index]
                for name in self.get_actions(request)
                if name in _STEP_OF_ACTION
                and creative.status in review.STEPS[_STEP_OF_ACTION[name]]
                and not (name == "approve" and review.needs_someone_else(creative, by=user))
            ]
            if creative.status in review.FROZEN:
                context["show_save"] = context["show_save_and_continue"] = False
                context["show_save_and_add_another"] = False
        return super().render_change_form(request, context, *args, **kwargs)

    def response_action(self, request: HttpRequest, queryset: QuerySet[Creative]) -> Any:
        """A review step's confirmation shows the creatives themselves, and notes what it showed."""
        response = super().response_action(request, queryset)
        page = response.context_data if isinstance(response, TemplateResponse) else None
        if page and page.get("action") in _STEP_OF_ACTION:
            response.template_name = "admin/portal/creative/confirm_review.html"
            told, cuts = review.told_of_verdict(page["rows"]), cuts_of_creatives(page["rows"])
            flagged = {row for row in page["rows"] if cuts[row.pk] or flaws_on_screen(row)}
            page["flagged"] = len(flagged)
            page["cards"] = [
                (row, as_on_screen(row, cuts=cuts[row.pk]), self.state(row), told[row.pk])
                for row in sorted(page["rows"], key=lambda row: row not in flagged)
            ]
            page["form"].initial["seen"] = " ".join(map(review.fingerprint, page["rows"]))
        return response

    @confirmed_action(
        description=_("Submit for review"),
        permissions=["change"],
        explanation=_("Editing a creative after this makes it a draft again."),
    )
    def submit(self, request: HttpRequest, rows: QuerySet[Creative]) -> BulkResult[Creative]:
        return review.submit(rows, by=_user(request))

    @confirmed_action(
        description=_("Approve"),
        permissions=["review"],
        explanation=_(
            "An approved creative goes on air wherever it is booked, and can no longer be edited."
        ),
        form=ApprovalForm,
    )
    def approve(
        self, request: HttpRequest, rows: QuerySet[Creative], *, seen: str
    ) -> BulkResult[Creative]:
        return review.approve(rows, by=_user(request), seen=set(seen.split()))

    @confirmed_action(
        description=_("Reject"),
        permissions=["review"],
        explanation=_("Say what has to change. The reason is shown on the creative's page."),
        form=ReasonForm,
    )
    def reject(
        self, request: HttpRequest, rows: QuerySet[Creative], *, reason: str
    ) -> BulkResult[Creative]:
        return review.reject(rows, by=_user(request), reason=reason)

    @confirmed_action(
        description=_("Revoke"),
        permissions=["review"],
        explanation=_("A revoked creative comes off every screen. This cannot be undone."),
        form=ReasonForm,
    )
    @asks_before_takedown
    def revoke(
        self, request: HttpRequest, rows: QuerySet[Creative], *, reason: str
    ) -> BulkResult[Creative]:
        return review.revoke(rows, by=_user(request), reason=reason)

    @admin.display(description=_("preview"))
    def thumbnail(self, creative: Creative) -> str:
        return screen(creative, small=True)

    @admin.display(description=_("preview"))
    def preview(self, creative: Creative) -> str:
        return as_on_screen(creative)

    @admin.display(description=_("status"), ordering="status")
    def state(self, creative: Creative) -> str:
        state = display.status_badge(creative)
        if creative.transparency != Transparency.ILLEGIBLE:
            return state
        flaw = display.badge(Transparency.ILLEGIBLE.label, display.Tone.WARNING)
        return format_html("{} {}", state, flaw)

    @admin.display(description=_("format"))
    def file_facts(self, creative: Creative) -> str:
        return file_facts(creative)

    @admin.display(description=_("placements"), ordering="in_use")
    def used_by(self, creative: Any) -> str:
        if not creative.in_use:
            return display.NOTHING
        return display.link_to_list(
            Placement, creative.in_use, creative=creative.pk, status__in=",".join(RUNNING)
        )


def _user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user
