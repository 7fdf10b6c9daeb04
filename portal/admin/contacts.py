from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from portal.access.links import revoke_links, still_granted
from portal.admin.actions import confirmed_action
from portal.admin.base import ClassifiedAdmin
from portal.admin.buttons import ButtonAdmin
from portal.admin.fields import SheetSpellings
from portal.admin.sheets import SheetAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, link_to
from portal.db.queries import count_of
from portal.models import Advertiser, Contact, School
from portal.models.contacts import ADVERTISER_ROLES, SCHOOL_ROLES, Role

_FIELDS = ("name", "email", "phone", *(role.value for role in SCHOOL_ROLES))


class ContactInline(SheetSpellings[Contact], admin.TabularInline[Contact, School]):
    model = Contact
    fields = _FIELDS
    extra = 0


class AdvertiserContactInline(SheetSpellings[Contact], admin.TabularInline[Contact, Advertiser]):
    model = Contact
    fields = ("name", "email", "phone", *(role.value for role in ADVERTISER_ROLES))
    extra = 0


@admin.register(Contact)
class ContactAdmin(SheetAdmin[Contact], ButtonAdmin[Contact], ClassifiedAdmin[Contact]):
    sheet_order = ("school__code", "pk")
    list_display = ("name", "party", "email", "phone", "role_names", "links")
    list_select_related = ("school", "advertiser")
    list_filter = tuple(Role.values)
    search_fields = ("name", "email", "phone", "school__code", "school__name", "advertiser__name")
    ordering = sheet_order
    fields = ("school", *_FIELDS)
    readonly_fields = saved_fields = ("links",)
    autocomplete_fields = ("school",)
    actions = ("revoke_links",)
    empty_hint = _("No contacts yet. Add them on a school's or an advertiser's page.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Contact]:
        working = still_granted().filter(expires_at__gt=timezone.now())
        return super().get_queryset(request).annotate(n_links=count_of(working, per="contact"))

    def get_readonly_fields(self, request: HttpRequest, obj: Contact | None = None) -> Any:
        """Moved to another party, a contact would take their links along."""
        return ("school", "advertiser", *self.readonly_fields) if obj else self.readonly_fields

    def get_fields(self, request: HttpRequest, obj: Contact | None = None) -> Any:
        if obj and obj.advertiser_id:
            return ("advertiser", *AdvertiserContactInline.fields, *self.saved_fields)
        return super().get_fields(request, obj)

    def formfield_for_foreignkey(self, *args: Any, **kwargs: Any) -> Any:
        return super().formfield_for_foreignkey(*args, **kwargs, required=True)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if contact := context["original"]:
            context["buttons"] = self.buttons(request, contact, ["revoke_links"])
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=_("Revoke their links"),
        permissions=["change"],
        explanation=_(
            "Every link that was mailed to these contacts stops working. Their next mail carries "
            "a new one. To shut someone out for good, take their roles away or delete them."
        ),
    )
    def revoke_links(self, request: HttpRequest, rows: QuerySet[Contact]) -> BulkResult[Contact]:
        had = revoke_links(rows, now=timezone.now())
        done = {contact for contact in rows if contact.pk in had}
        return BulkResult.among(rows, done=done, otherwise=_("They have no link."))

    @admin.display(description=_("school or advertiser"), ordering="school__code")
    def party(self, contact: Contact) -> str:
        return link_to(contact.party, contact.party.name)

    @admin.display(description=_("roles"))
    def role_names(self, contact: Contact) -> str:
        return " / ".join(str(role.label) for role in contact.roles) or NOTHING

    @admin.display(description=_("links that work"))
    def links(self, contact: Any) -> int:
        return int(contact.n_links)
