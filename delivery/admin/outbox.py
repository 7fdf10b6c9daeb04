"""The outbox as operators see it, and the ways to recover an item."""

from collections.abc import Iterable
from typing import Any, cast

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from delivery.admin import outbox_filters
from delivery.admin.attempts import attempts_page
from delivery.admin.replay_since import replay_since_page
from delivery.mail.mailbox import mailbox_urls
from delivery.models import Attempt, OutboxItem
from delivery.outbox import replay as recovery
from delivery.outbox.explain import explain
from portal.admin.actions import CappedPaginator, ReasonForm, confirmed_action
from portal.admin.base import M, ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, status_badge
from portal.db.search import fold
from portal.models import User


class RecoveryAdmin(ButtonAdmin[M], ReadOnlyAdmin[M]):
    """Read-only but for its actions, which are also buttons on a record's page."""

    def has_replay_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.replay_outboxitem")


@admin.register(OutboxItem)
class OutboxAdmin(RecoveryAdmin[OutboxItem]):
    list_display = ("number", "badge", "kind_label", "about", "tries", "next_try", "last_error")
    list_filter = (
        outbox_filters.StateFilter,
        outbox_filters.KindFilter,
        outbox_filters.CauseFilter,
    )
    search_fields = ("key",)
    search_help_text = _(
        "An item's number, any whole ID, or the code of a placement, contract or school."
    )
    actions = ("replay", "discard")
    fields = ("kind",)
    change_form_template = "admin/delivery/outboxitem/item.html"
    empty_hint = _(
        "Nothing has been sent yet. An item appears here when a placement goes on air: "
        "confirm one whose contract is active and whose creative is approved."
    )
    # Another order, a full count or facets would each read every item that was ever sent.
    ordering = ("-pk",)
    sortable_by = ()
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_discard_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("delivery.discard_outboxitem")

    def prepare_rows(self, records: Iterable[OutboxItem]) -> None:
        for explained in explain(list(records)):
            vars(explained.item)["explained"] = explained

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[OutboxItem], search_term: str
    ) -> tuple[QuerySet[OutboxItem], bool]:
        term = fold(search_term).strip()
        return outbox_filters.search(queryset, term) if term else queryset, False

    @admin.display(description=_("item"))
    def number(self, item: OutboxItem) -> str:
        return f"#{item.pk}"

    @admin.display(description=_("state"))
    def badge(self, item: OutboxItem) -> str:
        return status_badge(item, "state")

    @admin.display(description=_("kind"))
    def kind_label(self, item: Any) -> Any:
        return item.explained.kind

    @admin.display(description=_("about"))
    def about(self, item: Any) -> Any:
        return item.explained.about

    @admin.display(description=_("attempts"))
    def tries(self, item: OutboxItem) -> int:
        return item.attempts_used

    @admin.display(description=_("next try"))
    def next_try(self, item: Any) -> Any:
        return item.explained.next_try

    @admin.display(description=_("last error"))
    def last_error(self, item: Any) -> str:
        if not (cause := item.explained.cause):
            return NOTHING
        detail = Truncator(item.explained.detail).chars(300)
        return format_html('<span title="{}">{}</span>', detail, cause.summary)

    @confirmed_action(
        description=_("Replay"),
        explanation=_(
            "These items go back in the queue with a fresh set of attempts. "
            "Mend the cause first, or they will fail again."
        ),
        permissions=["replay"],
    )
    def replay(self, request: HttpRequest, items: QuerySet[OutboxItem]) -> BulkResult[OutboxItem]:
        ids = items.values_list("pk", flat=True)
        return recovery.replay(ids, by=cast("User", request.user))

    @confirmed_action(
        description=_("Discard"),
        explanation=_(
            "These items will not be sent, so the other side stays as it is. "
            "They are kept with your name and reason, and can be replayed later."
        ),
        permissions=["discard"],
        form=ReasonForm,
    )
    def discard(
        self, request: HttpRequest, items: QuerySet[OutboxItem], *, reason: str
    ) -> BulkResult[OutboxItem]:
        ids = items.values_list("pk", flat=True)
        return recovery.discard(ids, by=cast("User", request.user), reason=reason)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        item = context["original"]
        (explained,) = explain([item])
        page, attempts = attempts_page(explained, number=request.GET.get("page"))
        context |= {
            "title": str(item),
            "subtitle": None,
            "explained": explained,
            "page": page,
            "attempts": attempts,
            "interventions": item.interventions.select_related("made_by").reverse(),
            "buttons": self._buttons(request, item),
        }
        return super().render_change_form(request, context, *args, **kwargs)

    def _buttons(self, request: HttpRequest, item: OutboxItem) -> list[tuple[str, str]]:
        states = {"replay": recovery.REPLAYABLE, "discard": recovery.DISCARDABLE}
        return self.buttons(request, item, [name for name in states if item.state in states[name]])

    def get_urls(self) -> list[URLPattern]:
        since = self.admin_site.admin_view(self.replay_since_view)
        sent = self.admin_site.admin_view(self.sent_view)
        return [
            path("replay-since/", since, name="delivery_outboxitem_replay_since"),
            path("attempts/<int:attempt_id>/", sent, name="delivery_outboxitem_sent"),
            *mailbox_urls(self.admin_site),
            *super().get_urls(),
        ]

    def replay_since_view(self, request: HttpRequest) -> HttpResponse:
        if not (self.has_view_permission(request) and self.has_replay_permission(request)):
            raise PermissionDenied
        return replay_since_page(self, request)

    def sent_view(self, request: HttpRequest, attempt_id: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        attempt = get_object_or_404(Attempt, pk=attempt_id)
        return HttpResponse(attempt.request, content_type="text/plain; charset=utf-8")
