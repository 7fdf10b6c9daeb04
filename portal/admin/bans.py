from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from portal.admin.base import SalesAdmin
from portal.admin.sheets import SheetAdmin
from portal.console.display import link_to
from portal.models import CategoryBan


@admin.register(CategoryBan)
class CategoryBanAdmin(SheetAdmin[CategoryBan], SalesAdmin[CategoryBan]):
    sheet_name = "bans"
    sheet_order = ("school__code", "category__name")
    ordering = sheet_order
    fields = ("school", "category")
    autocomplete_fields = ("school",)
    list_display = ("category", "school_link", "created_at", "created_by")
    list_select_related = ("school", "category", "created_by")
    list_filter = ("category",)
    search_fields = ("school__code", "school__name", "category__name")
    empty_hint = _("No school bans a category yet. Add a ban on the school's page, or import many.")

    def get_readonly_fields(
        self, request: HttpRequest, obj: CategoryBan | None = None
    ) -> tuple[str, ...]:
        return ("school", "category") if obj else ()

    @admin.display(description=_("school"), ordering="school__code")
    def school_link(self, ban: CategoryBan) -> str:
        return link_to(ban.school)
