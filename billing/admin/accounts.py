"""The ageing list, and each advertiser's statement."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.utils.translation import gettext_lazy as _

from billing.admin.figures import as_of_page, revenue_page
from billing.admin.money_forms import PeriodForm
from billing.display import may_see_accounts
from billing.documents.issuing import IssuerError
from billing.documents.pdf.statement import render_statement
from billing.documents.wording import yen
from billing.ledger.balances import open_invoices
from billing.ledger.statements import AGES, Ageing, statement_of, with_ageing
from billing.models import Account
from portal.admin.base import Context, ReadOnlyAdmin
from portal.console.display import NOTHING

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

_COLUMNS: dict[str, "StrOrPromise"] = {
    **{age.name: age.label for age in AGES},
    "unallocated": _("unallocated"),
    "balance": _("balance"),
}


def _amount_column(name: str) -> Callable[[Any], str]:
    @admin.display(description=_COLUMNS[name], ordering=name)
    def amount(account: Any) -> str:
        value = getattr(account, name)
        return yen(value) if value else NOTHING

    return amount


def _ageing_of(request: HttpRequest) -> Ageing:
    """One reading for the request, so that the rows and their totals agree."""
    if "ageing" not in vars(request):
        vars(request)["ageing"] = Ageing(today=timezone.localdate())
    ageing: Ageing = vars(request)["ageing"]
    return ageing


class StandingFilter(admin.SimpleListFilter):
    title = _("standing")
    parameter_name = "standing"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [
            ("overdue", _("Overdue")),
            ("balance", _("Owes something")),
            ("unallocated", _("Has unallocated money")),
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() not in dict(self.lookup_choices):
            return queryset
        return queryset.filter(**{f"{self.value()}__gt": 0})


@admin.register(Account)
class AccountAdmin(ReadOnlyAdmin[Account]):
    list_display = ("advertiser", *map(_amount_column, _COLUMNS))
    export_also = ("code",)
    list_filter = (StandingFilter, ("account_owner", admin.RelatedOnlyFieldListFilter))
    search_fields = ("code", "name", "billing_name")
    show_facets = admin.ShowFacets.NEVER
    empty_hint = _("No advertisers yet. What each one owes will be listed here.")

    def has_view_permission(self, request: HttpRequest, obj: Account | None = None) -> bool:
        return may_see_accounts(request)

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("as-of/", guarded(as_of_page), name="billing_account_as_of"),
            path("revenue/", guarded(revenue_page), name="billing_account_revenue"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Account]:
        # Django's own would sort before the amounts are there to sort by.
        page = request.resolver_match.url_name if request.resolver_match else None
        if page in {"billing_account_changelist", "billing_account_export_list"}:
            return _ageing_of(request).onto(Account.objects.all())
        return with_ageing(Account.objects.all(), today=timezone.localdate())

    def get_ordering(self, request: HttpRequest) -> tuple[str, ...]:
        return ("-overdue", "-balance", "code")

    @admin.display(description=_("advertiser"), ordering="name")
    def advertiser(self, account: Account) -> str:
        return str(account)

    def changelist_view(self, request: HttpRequest, extra_context: Context = None) -> HttpResponse:
        response = super().changelist_view(request, {"title": _("Ageing list")})
        context = getattr(response, "context_data", None) or {}
        if listed := context.get("cl"):
            totals = _ageing_of(request).totals(listed.queryset)
            context["totals"] = [(label, totals[name]) for name, label in _COLUMNS.items()]
        return response

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Context = None
    ) -> HttpResponse:
        """The advertiser's history belongs to its own page, under its own permission."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        raise Http404

    def change_view(
        self,
        request: HttpRequest,
        object_id: str,
        form_url: str = "",
        extra_context: Context = None,
    ) -> HttpResponse:
        if request.method == "POST" or not self.has_view_permission(request):
            raise PermissionDenied
        if not (account := self.get_object(request, object_id)):
            raise Http404
        period = PeriodForm(request.GET)
        if "pdf" in request.GET and period.is_valid():
            try:
                pdf = render_statement(account, **period.cleaned_data, now=timezone.now())
            except IssuerError as error:
                self.message_user(request, str(error), messages.ERROR)
            else:
                name = content_disposition_header(True, f"statement-{slugify(account.code)}.pdf")
                return HttpResponse(pdf, "application/pdf", headers={"Content-Disposition": name})
        context = {
            **self.admin_site.each_context(request),
            "title": _("Statement of %(advertiser)s") % {"advertiser": account},
            "opts": self.opts,
            "account": account,
            "period": period,
            "statement": period.is_valid() and statement_of(account, **period.cleaned_data),
            "invoices": open_invoices(account),
        }
        return TemplateResponse(request, "admin/billing/account/statement.html", context)
