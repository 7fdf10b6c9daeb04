"""The page on which a contact reads a quote, and accepts or declines it."""

from datetime import timedelta
from http import HTTPStatus
from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from billing.display import inline_pdf
from billing.documents.pdf.store import NoPdfError
from billing.models import Quote
from billing.quotes import issuing, pdf
from billing.quotes.mail import confirm_order, tell_its_author
from billing.quotes.offer import QuoteState, offer_in, state_of
from delivery.mail.links import behind_link
from delivery.mail.sending import current_sender
from portal.console.bulk import BulkResult
from portal.db.locks import selling
from portal.db.queries import storable_text
from portal.models import Contact
from portal.models.contacts import Role
from portal.troubles import note_trouble

LONGEST_REASON = 200


@behind_link(Role.ORDERS)
def quote_page(request: HttpRequest, contact: Contact, *, pk: UUID) -> HttpResponse:
    quote = _quote_for(contact, pk)
    if request.method != "POST":
        return _page(request, quote)
    answer, now = request.POST.get("answer"), timezone.now()
    if answer not in ("accept", "decline"):
        raise BadRequest("This is not one of the page's answers.")
    reason = storable_text(request.POST.get("reason", "").strip(), limit=LONGEST_REASON)
    who = f"{contact.name} <{contact.email}>"
    with selling():
        if answer == "accept":
            result = issuing.accept([quote], answered_by=who, now=now)
        elif state_of(quote, today=timezone.localdate(now)) == QuoteState.OUTDATED:
            result = BulkResult()  # They have not seen the offer that they would decline.
        else:
            result = issuing.decline([quote], answered_by=who, reason=reason, now=now)
        quote = _quote_for(contact, pk)
        if result.done:
            tell_its_author(quote)
        if result.done and answer == "accept":
            confirm_order(quote, contact)
    if quote.status == (Quote.Status.ACCEPTED if answer == "accept" else Quote.Status.DECLINED):
        return HttpResponseRedirect(request.get_full_path())
    # The page says why in its own words. Those of the result are for staff.
    return _page(request, quote, status=HTTPStatus.CONFLICT)


@behind_link(Role.ORDERS)
def quote_pdf(request: HttpRequest, contact: Contact, *, pk: UUID) -> HttpResponse:
    try:
        return pdf_response(_quote_for(contact, pk))
    except NoPdfError as error:
        note_trouble("unreadable_files", str(error), key=str(pk), lasts=timedelta(hours=1))
        status = HTTPStatus.SERVICE_UNAVAILABLE
        return render(request, "link/notice.html", {"what": "unavailable"}, status=status)


def pdf_response(quote: Quote) -> HttpResponse:
    return inline_pdf(pdf.file_name(quote), pdf.stored_pdf(quote))


def _quote_for(contact: Contact, pk: UUID) -> Quote:
    theirs = Quote.objects.filter(advertiser=contact.advertiser_id)
    if not (quote := theirs.select_related("contract").filter(pk=pk).first()):
        raise Http404
    return quote


def _page(request: HttpRequest, quote: Quote, status: HTTPStatus = HTTPStatus.OK) -> HttpResponse:
    later = quote.contract.quotes.filter(advertiser=quote.advertiser_id, serial__gt=quote.serial)
    context = {
        "quote": quote,
        "offer": offer_in(quote),
        "state": state_of(quote, today=timezone.localdate()),
        "newer": later.first(),
        "not_recorded": status != HTTPStatus.OK,
        "sender": current_sender(),
    }
    return render(request, "link/quote.html", context, status=status)


urlpatterns = [
    path("link/<slug:token>/quote/<uuid:pk>/", quote_page, name="quote"),
    path("link/<slug:token>/quote/<uuid:pk>/pdf/", quote_pdf),
]
