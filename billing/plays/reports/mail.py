"""Mails a report. The item keeps the figures, so every attempt sends the same ones."""

from datetime import date

from django.db import transaction
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.documents import wording
from billing.mail.handlers import CustomerMailHandler, addressed
from billing.mail.letters import letter_to
from billing.mail.queueing import queue_mails
from billing.models import Issuer
from billing.plays.reports import pdf
from billing.plays.reports.figures import Report
from delivery.mail.sending import Attachment, Mail
from delivery.models import OutboxItem
from delivery.models.outbox import OutboxItemQuerySet
from delivery.outbox.outcomes import Outcome
from portal.models import Advertiser, User

REPORT_MAIL = "report_mail"


class NotMailedError(Exception):
    """Says why, in words for the operator."""


def obstacle(report: Report, advertiser: Advertiser) -> str:
    """What keeps this report from being mailed, if anything."""
    if report.totals is None:
        return gettext("Nothing was measured, so there is no report to mail.")
    if not advertiser.billing_email:
        return gettext("The advertiser has no mail address for billing. Enter one first.")
    if not Issuer.objects.exists():
        return gettext("Enter the issuer's details first, since the mail is signed with them.")
    return ""


def mail_report(report: Report, advertiser: Advertiser, *, mails_seen: int, by: User) -> None:
    """`mails_seen` is how many the page listed, so that a second click sends no second mail."""
    if why := obstacle(report, advertiser):
        raise NotMailedError(why)
    with transaction.atomic():
        Advertiser.objects.select_for_update(no_key=True).get(pk=advertiser.pk)
        earlier = mails_of(advertiser, report.month)
        if earlier.count() != mails_seen or earlier.in_flight().exists():
            raise NotMailedError(gettext("This report was queued already. No mail was added."))
        if earlier.dead().exists():
            # A new item would leave that one to be replayed later, as a second copy.
            raise NotMailedError(gettext("An earlier mail of it is stuck. Replay or discard that."))
        key = f"{_key_prefix(advertiser, report.month)}{mails_seen + 1}"
        figures = report.model_dump(mode="json")
        queue_mails(advertiser, kind=REPORT_MAIL, key=key, report=figures, by=by.pk)


def mails_of(advertiser: Advertiser, month: date) -> OutboxItemQuerySet:
    items = OutboxItem.objects.filter(
        kind=REPORT_MAIL, key__startswith=_key_prefix(advertiser, month)
    )
    return items.order_by("pk")


class ReportMailHandler(CustomerMailHandler):
    kind = REPORT_MAIL
    label = _("Report mail")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        advertiser = self.advertiser_of(item)
        report = Report.model_validate(item.payload["report"])
        month = wording.month(report.month)
        letter = letter_to(
            advertiser,
            subject=f"{pdf.TITLE}のご送付（{month}）",
            template="report",
            facts={"month": month, "report": report},
        )
        paper = Attachment(pdf.file_name(report), pdf.render(report, advertiser), "application/pdf")
        return addressed(item, advertiser, *letter, paper)


def _key_prefix(advertiser: Advertiser, month: date) -> str:
    return f"{advertiser.pk}.{month:%Y-%m}."
