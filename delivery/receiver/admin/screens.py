"""Screens, their addresses and their counts."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.db import transaction
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from delivery.receiver.admin.preview import preview_link
from delivery.receiver.models import PlacementRecord, PlayCount, Screen, UnplayableFile
from delivery.receiver.models.screens import OFFLINE_AFTER, OLDEST_CHROMIUM
from delivery.receiver.screens.sheet import SCREEN_ROWS, SCREENS, STATE_COLUMNS
from portal.admin.actions import CappedPaginator, confirmed_action
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin
from portal.admin.sheets import SheetAdmin, export_of
from portal.console.bulk import BulkResult
from portal.console.display import (
    NOTHING,
    Tone,
    badge,
    link_to,
    link_to_list,
    record_url,
    relative_time,
)
from portal.db.search import id_in, ignoring_width
from portal.db.spellings import with_hyphens, words_in
from portal.sheets import cells
from portal.sheets.export import Sheet

STATES = {
    "online": (_("Online"), Tone.GOOD),
    "skipping": (_("Skipping a file"), Tone.BAD),
    "too_old": (_("Browser too old"), Tone.BAD),
    "offline": (_("Offline"), Tone.WARNING),
    "unheard": (_("Never heard from"), Tone.BUSY),
    "revoked": (pgettext_lazy("screen", "Revoked"), Tone.QUIET),
}


def _state() -> Case:
    skipping = UnplayableFile.objects.current().filter(screen=OuterRef("pk"))
    return Case(
        When(revoked_at__isnull=False, then=Value("revoked")),
        When(too_old_at__isnull=False, then=Value("too_old")),
        When(last_seen_at=None, then=Value("unheard")),
        When(last_seen_at__lt=timezone.now() - OFFLINE_AFTER, then=Value("offline")),
        When(Exists(skipping), then=Value("skipping")),
        default=Value("online"),
    )


class StateFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(state, word) for state, (word, _tone) in STATES.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(state=self.value()) if self.value() else queryset


@admin.register(Screen)
class ScreenAdmin(SheetAdmin[Screen], ButtonAdmin[Screen], ClassifiedAdmin[Screen]):
    list_display = ("name", "school", "status", "last_heard", "shows")
    list_select_related = ("school",)
    list_filter = (StateFilter,)
    search_fields = ("name", "school__code", "school__name")
    related_id_fields = ("school",)
    ordering = ("school__code", "name", "id")
    autocomplete_fields = ("school",)
    actions = ("revoke",)
    empty_hint = _("There is no screen yet. Add one, then open its address on the screen.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Screen]:
        may_see_address = Value(self.has_change_permission(request))
        screens = super().get_queryset(request)
        return screens.annotate(state=_state(), may_see_address=may_see_address)

    def has_add_permission(self, request: HttpRequest) -> bool:
        """With another receiver in use, a screen made here would never get an ad."""
        return not settings.SIGNAGE_URL and super().has_add_permission(request)

    def has_import_permission(self, request: HttpRequest) -> bool:
        return self.has_add_permission(request) and super().has_import_permission(request)

    def export_sheet(self, listed: ChangeList) -> Sheet:
        def row(screen: Screen) -> dict[str, object]:
            has_address = vars(screen)["may_see_address"] and not screen.revoked_at
            return SCREEN_ROWS.row(screen) | {
                "address": screen.address if has_address else "",
                "state": STATES[vars(screen)["state"]][0],
                "last_seen_at": screen.last_seen_at,
            }

        return export_of(SCREENS, map(row, listed.queryset.iterator()), *STATE_COLUMNS)

    def has_delete_permission(self, request: HttpRequest, obj: Screen | None = None) -> bool:
        return False

    def get_fields(self, request: HttpRequest, obj: Screen | None = None) -> Any:
        return list(dict.fromkeys(["school", "name", *self.get_readonly_fields(request, obj)]))

    def get_readonly_fields(self, request: HttpRequest, obj: Screen | None = None) -> list[str]:
        if obj is None:
            return []
        # Its counts belong to its school, so a screen never moves.
        shown = ["school", "status", "last_heard", "skipped_files", "shows", "counts", "created_at"]
        if obj.revoked_at:
            return [*shown, "revoked_at"]
        if obj.too_old_at:
            shown.insert(shown.index("last_heard"), "old_browser")
        # Whoever has the address can send counts, which is more than viewing.
        return ["own_address", *shown] if self.has_change_permission(request, obj) else shown

    def save_model(self, request: HttpRequest, obj: Screen, form: Any, change: bool) -> None:
        # Only the name, or a save could undo a revocation made in the same moment.
        obj.save(update_fields=["name"] if change else None)

    def response_post_save_add(self, request: HttpRequest, obj: Screen) -> HttpResponseRedirect:
        """The new address is the next thing that is needed."""
        return HttpResponseRedirect(record_url(Screen, obj.pk))

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if (screen := context["original"]) and not screen.revoked_at:
            context["buttons"] = self.buttons(request, screen, ["revoke"])
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=_("Revoke the address"),
        permissions=["change"],
        explanation=_(
            "The address stops working for good, and counts that were not yet sent from it are "
            "refused. Those already received are kept. For a new address, add a screen."
        ),
    )
    def revoke(self, request: HttpRequest, rows: QuerySet[Screen]) -> BulkResult[Screen]:
        outcome = BulkResult[Screen]()
        with transaction.atomic():
            for screen in rows.select_related("school"):
                if rows.filter(pk=screen.pk, revoked_at=None).update(revoked_at=timezone.now()):
                    self.log_change(request, screen, str(_("Revoke the address")))
                    outcome.done.append(screen)
                else:
                    outcome.skipped.append((screen, _("Its address was already revoked.")))
        return outcome

    @admin.display(description=_("status"), ordering="state")
    def status(self, screen: Screen) -> str:
        return badge(*STATES[vars(screen)["state"]])

    @admin.display(description=_("last heard from"), ordering="last_seen_at")
    def last_heard(self, screen: Screen) -> str:
        return relative_time(screen.last_seen_at)

    @admin.display(description=_("browser found too old"))
    def old_browser(self, screen: Screen) -> str:
        step = _(
            "It reaches the server, but plays no ads. Have the school update the device's "
            "software, or connect a player with Chromium %(version)d or later."
        ) % {"version": OLDEST_CHROMIUM}
        return format_html("{}<br>{}", relative_time(screen.too_old_at), step)

    @admin.display(description=_("screen address"))
    def own_address(self, screen: Screen) -> str:
        hint = _("Open it on this screen only: whatever plays there is counted.")
        return format_html('<a href="{0}">{0}</a><br><small>{1}</small>', screen.address, hint)

    @admin.display(description=_("ads"))
    def shows(self, screen: Screen) -> str:
        return preview_link(screen.school_id)

    @admin.display(description=_("plays"))
    def counts(self, screen: Screen) -> str:
        return link_to_list(PlayCount, _("Counts by day"), screen=screen.pk)

    @admin.display(description=_("files that will not play"))
    def skipped_files(self, screen: Screen) -> str:
        files = UnplayableFile.objects.current().filter(screen=screen).select_related("placement")
        lines = (
            (link_to(file.placement, file.url), file.detail, relative_time(file.reported_at))
            for file in files
        )
        return format_html_join("", "<div>{}<br>{} ({})</div>", lines) or NOTHING


def _ids_named(model: Any, word: str, texts: list[str], ids: list[str]) -> list[UUID]:
    if pasted := id_in(word):
        lookups: dict[str, object] = dict.fromkeys(["pk", *ids], pasted)
    else:
        lookups = {ignoring_width(name): word for name in texts}
    return list(model.objects.filter(Q(**lookups, _connector=Q.OR)).values_list("pk", flat=True))


@admin.register(PlayCount)
class PlayCountAdmin(ReadOnlyAdmin[PlayCount]):
    list_display = ("day", "screen", "advertiser", "ad", "plays", "seconds")
    fields = list_display
    list_select_related = ("screen__school", "placement__contract__advertiser")
    list_filter = ("day",)
    search_fields = ("screen__school__name",)  # Only so that the list has its box.
    search_help_text = _("A school, a screen, an advertiser, an ad's title, a day or an ID.")
    # Another order, a full count or facets would each read millions of rows.
    ordering = ("-day", "-placement_id", "-id")
    sortable_by = ()
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    empty_hint = _("No screen has sent a count yet.")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[PlayCount], search_term: str
    ) -> tuple[QuerySet[PlayCount], bool]:
        """Each word is looked for among the screens and the placements, never in the counts."""
        for word in words_in(search_term):
            with suppress(cells.BadCellError):
                if not word.isdecimal():
                    queryset = queryset.filter(day=cells.day(with_hyphens(word)))
                    continue
            screens = _ids_named(Screen, word, ["name", "school__name", "school__code"], ["school"])
            placements = _ids_named(
                PlacementRecord, word, ["ad_title", "contract__advertiser__name"], []
            )
            queryset = queryset.filter(Q(screen__in=screens) | Q(placement__in=placements))
        return queryset, False

    @admin.display(description=_("ad"))
    def ad(self, count: PlayCount) -> str:
        return link_to(count.placement)

    @admin.display(description=_("advertiser"))
    def advertiser(self, count: PlayCount) -> str:
        contract = count.placement.contract
        return link_to(contract.advertiser if contract else None)
