"""Mails term reports. The item keeps the figures, for every attempt and for the linked page."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.plays.term_reports import pdf
from billing.plays.term_reports.figures import Term, TermReport, read_term_reports
from delivery.mail.links import ContactMailHandler
from delivery.mail.sending import Attachment, Mail, current_sender, enqueue_mail
from delivery.models import OutboxItem
from delivery.outbox.outcomes import Outcome
from portal.console.bulk import BulkResult
from portal.formats.dates import days_text
from portal.models import Contact, School
from portal.models.contacts import Role

TERM_REPORT = "term_report_mail"


def mails_of(schools: Collection[School], term: Term) -> dict[int, list[OutboxItem]]:
    """By school id, oldest first."""
    items = OutboxItem.objects.filter(kind=TERM_REPORT, key__contains=_in_key(term)).defer(
        "payload"
    )
    wanted, mails = {school.pk for school in schools}, defaultdict(list)
    for item in items.order_by("pk"):
        if (school := int(item.key.split(".")[1])) in wanted:
            mails[school].append(item)
    return mails


def mail_term_reports(
    schools: Collection[School], term: Term, *, now: datetime, mails_seen: int = 0
) -> BulkResult[School]:
    """A school is skipped unless it has `mails_seen` mails for the term, so no click sends twice.

    Raises RequestFailedError and NotMeasuredError, and then nothing is queued.
    """
    reports, result = read_term_reports(schools, term, now=now), BulkResult[School]()
    with transaction.atomic():
        contacts = defaultdict(list)
        readers = Contact.objects.filter(school__in=schools, gets_reports=True)
        for contact in readers.select_for_update(no_key=True):
            contacts[contact.school_id].append(contact)
        mails = mails_of(schools, term)
        for school, report in reports.items():
            why = obstacle(report, contacts[school.pk])
            if len(mails[school.pk]) != mails_seen:
                why = gettext("This report was queued already. No mail was added.")
            result.add(school, obstacle=why)
            for contact in () if why else contacts[school.pk]:
                key = f"{contact.pk}.{school.pk}{_in_key(term)}{mails_seen + 1}"
                enqueue_mail(
                    kind=TERM_REPORT, key=key, payload={"report": report.model_dump(mode="json")}
                )
    return result


def obstacle(report: TermReport, contacts: Collection[Contact]) -> str:
    if not contacts:
        return gettext("It has no contact who gets reports.")
    if not report.screens:
        return gettext("Nothing was measured, so there is no report to mail.")
    return ""


def report_mailed_to(contact: Contact, item_id: int) -> TermReport | None:
    items = OutboxItem.objects.filter(kind=TERM_REPORT, key__startswith=f"{contact.pk}.")
    item = items.filter(pk=item_id).first()
    return TermReport.model_validate(item.payload["report"]) if item else None


class TermReportHandler(ContactMailHandler):
    kind = TERM_REPORT
    label = _("Term report")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        if not (contact := self.contact_of(item, role=Role.REPORTS)):
            return self.gone()
        report = TermReport.model_validate(item.payload["report"])
        words = {
            "sender": current_sender().name,
            "period": days_text(report.starts_on, report.ends_on),
        }
        page, letter = f"report/{item.pk}/", "link/mail/term_report.txt"
        return Mail(
            to=contact.email,
            subject=gettext("[%(sender)s] Your term report, %(period)s") % words,
            body=self.letter(contact, letter, role=Role.REPORTS, page=page, report=report),
            attachments=[Attachment(pdf.file_name(report), pdf.render(report), "application/pdf")],
        )


def _in_key(term: Term) -> str:
    """A key is the contact, the school, the term and a serial number, with dots between."""
    return f".{term.starts_on}_{term.ends_on}."
