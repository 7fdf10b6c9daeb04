"""Quotes: their list, their page, and the answers that staff record."""

from collections.abc import Iterable
from datetime import date
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.admin.renewal_page import renewals_view
from billing.admin.sale_page import TO_SELL, room_view, sale_view, usual_validity
from billing.documents.pdf.store import NoPdfError
from billing.documents.wording import yen
from billing.models import Quote
from billing.quotes import issuing
from billing.quotes.mail import mail_badge, mail_quotes, mails_of
from billing.quotes.offer import (
    QuoteState,
    offer_in,
    stalled_quotes,
    state_badge,
    state_of,
    states_of,
    unanswered_quotes,
)
from billing.quotes.offering import quote_again
from billing.quotes.page import pdf_response
from delivery.outbox.explain import explain
from portal.admin.actions import RowsForm, confirmed_action
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.admin.fields import DayField, TextField
from portal.admin.summaries import Button, NextStep, SummaryAdmin, page_button
from portal.console.bulk import BulkResult
from portal.console.display import link_to, record_url
from portal.formats.dates import day_text
from portal.models import Contract
from portal.sales.offers import obstacle_to_revising


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        closed = [each for each in Quote.Status.choices if each[0] != Quote.Status.OPEN]
        return [
            ("unanswered", Quote.Status.OPEN.label),
            ("stalled", _("Lapsed or changed")),
            *closed,
        ]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() == "unanswered":
            return queryset.filter(pk__in=unanswered_quotes())
        if self.value() == "stalled":
            return queryset.filter(pk__in=stalled_quotes(today=timezone.localdate()))
        return queryset.filter(status=self.value()) if self.value() else queryset


class DecliningForm(forms.Form):
    reason = TextField(label=_("Their reason, if they gave one"), max_length=1000, required=False)


class ValidityForm(RowsForm):
    valid_until = DayField(label=_("Hold the seconds until"))
    mail = forms.BooleanField(label=_("Mail it"), label_suffix="", required=False, initial=True)

    def fit_to(self, rows: QuerySet[Any]) -> None:
        """For quotes or for contracts. A day that was promised is not brought forward unasked."""
        today = timezone.localdate()
        contracts = [each.contract if isinstance(each, Quote) else each for each in rows]
        usual = [usual_validity(each.starts_on, each.ends_on, today=today) for each in contracts]
        promised = Quote.objects.filter(contract__in=contracts).values_list(
            "valid_until", flat=True
        )
        self.initial["valid_until"] = max([min(usual, default=today), today, *promised])


NEW_QUOTE = _(
    "The draft is quoted as it stands now, with its seconds held anew. An earlier "
    "quote can then no longer be accepted."
)


@admin.register(Quote)
class QuoteAdmin(SummaryAdmin[Quote], ReadOnlyAdmin[Quote], ClassifiedAdmin[Quote]):
    list_display = ("number", "customer", "amount", "state", "mailed", "valid_until")
    list_select_related = ("advertiser", "contract__advertiser")
    list_filter = (StateFilter,)
    export_also = ("issued_on", "advertiser__code", "contract__code", "tax")
    search_fields = ("number", "advertiser__name", "contract__code", "contract__advertiser__name")
    related_id_fields = ("contract_id", "advertiser_id")
    fields = ("issued_on", "created_by")
    actions = ("accept", "decline", "mail_it", "new_quote")
    empty_hint = _("No quotes yet. “New sale” makes one, along with its contract and holds.")

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("sale/", guarded(sale_view), name="billing_quote_sale"),
            path("sale/room/", guarded(room_view), name="billing_quote_room"),
            path("renewals/", guarded(renewals_view), name="billing_quote_renewals"),
            path("<uuid:pk>/pdf/", guarded(self.pdf_view), name="billing_quote_pdf"),
            *super().get_urls(),
        ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Quote]:
        return super().get_queryset(request).select_related(*self.list_select_related)

    def prepare_rows(self, records: Iterable[Any]) -> None:
        quotes = list(records)
        states, mails = states_of(quotes, today=timezone.localdate()), mails_of(quotes)
        for quote in quotes:
            quote.known_state, quote.known_mails = states[quote.pk], mails[quote.pk]

    def has_answer_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.answer_quote")

    def has_sell_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perms(TO_SELL)

    def pdf_view(self, request: HttpRequest, pk: UUID) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        try:
            return pdf_response(get_object_or_404(Quote, pk=pk))
        except NoPdfError as error:
            messages.error(request, str(error))
            return HttpResponseRedirect(record_url(Quote, pk))

    def summary(self, request: HttpRequest, quote: Quote) -> dict[str, Any]:
        mails = mails_of([quote])[quote.pk]
        return {
            "newer": quote.contract.quotes.filter(serial__gt=quote.serial).first(),
            "offer": offer_in(quote),
            "state": state_of(quote, today=timezone.localdate()),
            "mails": mails,
            "items": explain(mails),
        }

    def next_step(self, request: HttpRequest, quote: Quote) -> NextStep | None:
        state, words = state_of(quote, today=timezone.localdate()), {"number": quote.number}
        words["day"] = day_text(quote.valid_until)
        if state == QuoteState.WAITING:
            waits = _("Quote %(number)s waits for an answer, until %(day)s.") % words
            return NextStep(waits, self.action_buttons(request, quote, "accept", "decline"))
        if quote.contract.status != Contract.Status.DRAFT or quote != quote.contract.quotes.first():
            return None
        over = {
            QuoteState.LAPSED: _("Quote %(number)s lapsed after %(day)s."),
            QuoteState.OUTDATED: _("The contract was changed after quote %(number)s was issued."),
            QuoteState.DECLINED: _("Quote %(number)s was declined."),
        }.get(state)
        actions = ("new_quote",) if state == QuoteState.DECLINED else ("new_quote", "decline")
        return (
            NextStep(over % words, self.action_buttons(request, quote, *actions)) if over else None
        )

    def other_steps(self, request: HttpRequest, quote: Quote) -> list[Button]:
        buttons = [
            Button(reverse("admin:billing_quote_pdf", args=[quote.pk]), gettext("Open the PDF"))
        ]
        if state_of(quote, today=timezone.localdate()) == QuoteState.WAITING:
            buttons += self.action_buttons(request, quote, "mail_it", "new_quote")
        return buttons + revise_button(request, quote.contract)

    @confirmed_action(
        description=_("Accepted"),
        permissions=["answer"],
        explanation=_(
            "The advertiser has agreed. The contract becomes active and its placements are "
            "confirmed, so it is billed from its first day."
        ),
    )
    def accept(self, request: Any, rows: QuerySet[Quote]) -> BulkResult[Quote]:
        return issuing.accept(rows, answered_by=str(request.user), now=timezone.now())

    @confirmed_action(
        description=_("Declined"),
        permissions=["answer"],
        explanation=_(
            "The seconds are freed for others. The contract stays a draft, and a new quote can "
            "offer it again."
        ),
        form=DecliningForm,
    )
    def decline(self, request: Any, rows: QuerySet[Quote], *, reason: str) -> BulkResult[Quote]:
        who = str(request.user)
        return issuing.decline(rows, answered_by=who, reason=reason, now=timezone.now())

    @confirmed_action(
        description=_("Mail it"),
        permissions=["sell"],
        explanation=_("The same quote goes to the advertiser's contacts for orders, with a link."),
    )
    def mail_it(self, request: Any, rows: QuerySet[Quote]) -> BulkResult[Quote]:
        return mail_quotes(list(rows), by=request.user)

    @confirmed_action(
        description=_("Send a new quote"),
        permissions=["sell"],
        explanation=NEW_QUOTE,
        form=ValidityForm,
    )
    def new_quote(
        self, request: Any, rows: QuerySet[Quote], *, valid_until: date, mail: bool
    ) -> BulkResult[Contract]:
        contracts = Contract.objects.filter(pk__in=rows.values("contract"))
        return quote_again(
            contracts,
            valid_until=valid_until,
            mail=mail,
            today=timezone.localdate(),
            by=request.user,
        )

    @admin.display(description=_("advertiser"), ordering="contract__advertiser__name")
    def customer(self, quote: Quote) -> str:
        return link_to(quote.contract, quote.contract.advertiser.name)

    @admin.display(description=_("before tax"), ordering="subtotal")
    def amount(self, quote: Quote) -> str:
        return yen(quote.subtotal)

    @admin.display(description=_("state"))
    def state(self, quote: Any) -> str:
        return state_badge(quote.known_state)

    @admin.display(description=_("mail"))
    def mailed(self, quote: Any) -> str:
        return mail_badge(quote.known_mails)


def revise_button(request: HttpRequest, contract: Contract) -> list[Button]:
    if obstacle_to_revising(contract):
        return []
    url = reverse("admin:billing_quote_sale", query={"contract": contract.pk})
    return page_button(request, url, _("Change the offer"), needs=TO_SELL)
