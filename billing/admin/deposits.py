"""Deposits: their list, and the page on which those that wait are matched."""

from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.bank_import import import_page
from billing.admin.money_pages import warn_if_uneven
from billing.bank import booking
from billing.bank.coverage import Coverage
from billing.bank.matching import Matcher
from billing.bank.names import Names
from billing.demo.tour import sample_statement
from billing.display import deposit_badge
from billing.documents.issuing import IssuerError
from billing.documents.wording import yen
from billing.ledger.payments import MoneyRefusedError
from billing.models import BankLayout, BankStatement, Deposit, PayerName
from portal.admin.actions import confirmed_action, report
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.admin.buttons import ButtonAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, link_to, link_to_list, name_some
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import Advertiser

WAITING_PER_PAGE = 25


class UndoForm(forms.Form):
    tell = forms.BooleanField(
        label=_("Tell the customer"),
        required=False,
        initial=True,
        help_text=_("They get an apology that names what no longer counts."),
    )


@admin.register(Deposit)
class DepositAdmin(ButtonAdmin[Deposit], ReadOnlyAdmin[Deposit], ClassifiedAdmin[Deposit]):
    list_display = ("received_on", "payer", "amount", "state", "customer", "remark")
    list_select_related = ("payment__advertiser",)
    list_filter = ("status",)
    date_hierarchy = "received_on"
    search_fields = ("payer", "remark", "payment__advertiser__name", "payment__advertiser__code")
    fields = (*list_display, "payment", "balance_yen", "statement")
    actions = ("undo",)
    change_form_template = "admin/billing/withdrawable.html"
    empty_hint = _("No deposits yet. Download a statement from the bank, and import it.")

    def has_match_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.match_deposit")

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("import/", guarded(import_page), name="billing_deposit_import"),
            path("sample/", guarded(sample_statement), name="demo_statement"),
            path("waiting/", guarded(self.waiting_view), name="billing_deposit_waiting"),
            *super().get_urls(),
        ]

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        if (deposit := context["original"]).status != Deposit.Status.WAITING:
            context["buttons"] = self.buttons(request, deposit, ["undo"])
        return super().render_change_form(request, context, *args, **kwargs)

    @confirmed_action(
        description=_("Undo the match"),
        explanation=_(
            "The deposit waits again, and its name is unlearnt. A payment that was booked from it "
            "is withdrawn with its receipt. One that was typed in stays."
        ),
        permissions=["match"],
        form=UndoForm,
    )
    def undo(self, request: Any, rows: QuerySet[Deposit], *, tell: bool) -> BulkResult[Deposit]:
        result = booking.undo(rows, by=request.user, tell=tell)
        if result.done:
            result.next_step = gettext(
                "Match it anew under “Deposits to match”. A wrong name on an advertiser's "
                "page stays until you remove it."
            )
        if alike := booking.booked_alike(result.done):
            check = gettext("Check these too, which were booked under the same name: %(deposits)s")
            result.next_step += " " + check % {"deposits": name_some(alike)}
        return result

    def waiting_view(self, request: HttpRequest) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if request.method == "POST":
            asked_about = self._decide(request)
            if not asked_about:
                return HttpResponseRedirect(request.get_full_path())
            deposit, customer = asked_about
            return self._waiting_page(request, [(deposit, Matcher().options(deposit, customer))])
        waiting = Deposit.objects.filter(status=Deposit.Status.WAITING).order_by(
            "received_on", "pk"
        )
        page, matcher = (
            Paginator(waiting, WAITING_PER_PAGE).get_page(request.GET.get("page")),
            Matcher(),
        )
        rows = [(each, matcher.suggestions(each)) for each in page]
        return self._waiting_page(
            request, rows, page=page, has_certain=any(map(matcher.certain, waiting))
        )

    def _waiting_page(self, request: HttpRequest, rows: list[Any], **more: Any) -> HttpResponse:
        doubts = booking.doubts_about(deposit for deposit, _matches in rows)
        context = {
            **self.admin_site.each_context(request),
            **more,
            "title": _("Deposits to match"),
            "opts": self.opts,
            "rows": [(deposit, matches, doubts.get(deposit.pk)) for deposit, matches in rows],
            "customers": Advertiser.objects.only("code", "name"),
            "bank": Coverage(),
        }
        return TemplateResponse(request, "admin/billing/deposit/waiting.html", context)

    def _decide(self, request: Any) -> tuple[Deposit, Advertiser] | None:
        """Gives the deposit and its customer if its options have still to be shown."""
        if not self.has_match_permission(request):
            raise PermissionDenied
        asked, how = request.POST, {"by": request.user, "today": timezone.localdate()}
        try:
            if "certain" in asked:
                report(self, request, booking.book_the_certain(**how))
                return None
            deposit = forms.ModelChoiceField(Deposit.objects.all()).clean(asked.get("deposit"))
            if "aside" in asked:
                booking.set_aside(deposit)
                done = gettext("Set aside")
            else:
                customer = _customer_in(asked)
                match = booking.choose(deposit, customer, seen=asked.get("match"), **how)
                if match is None:
                    messages.warning(
                        request, gettext("Nothing is booked yet. Check the options below.")
                    )
                    return deposit, customer
                done = format_html("{} {}", match.customer, ", ".join(map(str, match.invoices)))
        except (*booking.REFUSALS, IssuerError) as refusal:
            messages.error(request, str(refusal))
        except ValidationError as refusal:
            messages.error(request, " ".join(refusal.messages))
        except DATABASE_ERRORS as error:
            messages.error(request, classify(error).message)
        else:
            undo = link_to(deposit, _("Undo the match"))
            messages.success(request, format_html("{} → {} ({})", deposit, done, undo))
            _warn_about_booking(request, deposit)
        return None

    @admin.display(description=_("amount"), ordering="yen")
    def amount(self, deposit: Deposit) -> str:
        return yen(deposit.yen)

    @admin.display(description=_("status"), ordering="status")
    def state(self, deposit: Deposit) -> str:
        return deposit_badge(deposit)

    @admin.display(description=_("advertiser"), ordering="payment__advertiser__name")
    def customer(self, deposit: Deposit) -> str:
        return link_to(deposit.payment.advertiser) if deposit.payment else NOTHING


def _warn_about_booking(request: HttpRequest, deposit: Deposit) -> None:
    if not deposit.payment:
        return
    warn_if_uneven(request, deposit.payment)
    if len(Names().owners(deposit.payer)) > 1:
        shared = gettext(
            "“%(name)s” is also another customer's name, so its deposits will wait for you."
        )
        messages.warning(request, shared % {"name": deposit.payer})


def _customer_in(asked: Any) -> Advertiser:
    """From a suggestion's button, or by its code or name, or by a part that only one name has."""
    if match := asked.get("match"):
        return cast(
            Advertiser,
            forms.ModelChoiceField(Advertiser.objects.all()).clean(match.partition(".")[0]),
        )
    typed = asked.get("customer", "").strip()
    everyone = list(Advertiser.objects.all())
    named = [each for each in everyone if typed in (str(each), each.code, each.name)]
    if typed and not named:
        named = [each for each in everyone if typed in each.name]
    if len(named) == 1:
        return named[0]
    raise MoneyRefusedError(gettext("Choose the customer from the box's list."))


@admin.register(BankStatement)
class BankStatementAdmin(ReadOnlyAdmin[BankStatement], ClassifiedAdmin[BankStatement]):
    list_display = ("file_name", "starts_on", "ends_on", "layout", "balances")
    actions = ("take_back",)
    fields = (*list_display, "account", "its_deposits", "created_by")
    search_fields = ("file_name", "layout")
    empty_hint = _("No deposits yet. Download a statement from the bank, and import it.")

    def has_match_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.match_deposit")

    @confirmed_action(
        description=_("Take back the import"),
        explanation=_(
            "For a wrong file. The statement and its deposits are removed. Importing it again"
            " brings them back."
        ),
        permissions=["match"],
    )
    def take_back(
        self, request: HttpRequest, rows: QuerySet[BankStatement]
    ) -> BulkResult[BankStatement]:
        return booking.take_back_imports(rows)

    @admin.display(description=_("balance"))
    def balances(self, statement: BankStatement) -> str:
        ends = (statement.opening_yen, statement.closing_yen)
        return " → ".join(yen(each) for each in ends if each is not None) or NOTHING

    @admin.display(description=_("deposits"))
    def its_deposits(self, statement: BankStatement) -> str:
        return link_to_list(Deposit, statement.deposits.count(), statement=statement.pk)


class LearntAdmin(ClassifiedAdmin[Any]):
    """What Keiji has learnt can be looked at and forgotten."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(PayerName)
class PayerNameAdmin(LearntAdmin):
    list_display = fields = ("name", "advertiser", "created_by", "created_at")
    list_select_related = ("advertiser", "created_by")
    search_fields = ("name", "advertiser__name", "advertiser__code")
    empty_hint = _("None yet. Each choice under “Deposits to match” teaches a name.")


@admin.register(BankLayout)
class BankLayoutAdmin(LearntAdmin):
    list_display = fields = ("name", "headings", "created_at")
    search_fields = ("name",)
    empty_hint = _(
        "None yet. The usual banks are built in, and another is learnt on its first import."
    )

    @admin.display(description=_("columns"))
    def headings(self, layout: BankLayout) -> str:
        return ", ".join(layout.columns.values())
