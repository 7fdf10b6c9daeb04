"""The term report as a school's contact opens it from their mail."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from billing.display import inline_pdf
from billing.plays.term_reports import pdf
from billing.plays.term_reports.figures import TermReport
from billing.plays.term_reports.mail import report_mailed_to
from delivery.mail.links import behind_link
from delivery.mail.sending import current_sender
from portal.models import Contact
from portal.models.contacts import Role


@behind_link(Role.REPORTS)
def report_page(
    request: HttpRequest, contact: Contact, *, item_id: int, as_pdf: bool = False
) -> HttpResponse:
    if not (report := report_mailed_to(contact, item_id)):
        raise Http404
    if as_pdf:
        return pdf_response(report)
    return render(request, "link/term_report.html", {"report": report, "sender": current_sender()})


def pdf_response(report: TermReport) -> HttpResponse:
    return inline_pdf(pdf.file_name(report), pdf.render(report))


urlpatterns = [
    path("link/<slug:token>/report/<int:item_id>/", report_page, name="term_report"),
    path("link/<slug:token>/report/<int:item_id>/pdf/", report_page, {"as_pdf": True}),
]
