"""Mails a report. The item keeps the figures, so every attempt sends the same ones."""

from collections.abc import Sequence
from datetime import date

from django.db import transaction
from django.template.loader import render_to_string
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.documents import wording
from billing.documents.wording import issuer_party, recipient_party
from billing.models import Issuer
from billing.plays.reports import pdf
from billing.plays.reports.figures import Report
from delivery.mail.sending import Attachment, Mail, MailHandler, enqueue_mail
from delivery.models import OutboxItem
from delivery.models.outbox import OutboxItemQuerySet
from delivery.outbox.handlers import Subject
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
        enqueue_mail(
            kind=REPORT_MAIL,
            key=f"{_key_prefix(advertiser, report.month)}{mails_seen + 1}",
            payload={"report": report.model_dump(mode="json"), "by": by.pk},
        )


def mails_of(advertiser: Advertiser, month: date) -> OutboxItemQuerySet:
    items = OutboxItem.objects.filter(
        kind=REPORT_MAIL, key__startswith=_key_prefix(advertiser, month)
    )
    return items.order_by("pk")


class ReportMailHandler(MailHandler):
    kind = REPORT_MAIL
    label = _("Report mail")

    def compose(self, item: OutboxItem) -> Mail:
        """To today's address, so that correcting it and replaying works."""
        advertiser = Advertiser.objects.get(pk=_advertiser_id(item))
        report = Report.model_validate(item.payload["report"])
        issuer, recipient = issuer_party(Issuer.objects.get()), recipient_party(advertiser)
        month = wording.month(report.month)
        context = {
            "issuer": issuer,
            "addressee": "\n".join(wording.addressee(recipient["name"], recipient["contact"])),
            "month": month,
            "report": report,
        }
        paper = Attachment(pdf.file_name(report), pdf.render(report, advertiser), "application/pdf")
        return Mail(
            to=advertiser.billing_email,
            subject=f"【{issuer['name']}】{pdf.TITLE}のご送付（{month}）",
            body=render_to_string("billing/mail/report.txt", context).strip() + "\n",
            attachments=[paper],
        )

    def subjects(self, items: Sequence[OutboxItem]) -> dict[int, Subject]:
        ids = {item.pk: _advertiser_id(item) for item in items}
        found = {str(each.pk): each for each in Advertiser.objects.filter(pk__in=ids.values())}
        return {item_id: Subject(found[key]) for item_id, key in ids.items() if key in found}


def _key_prefix(advertiser: Advertiser, month: date) -> str:
    return f"{advertiser.pk}.{month:%Y-%m}."


def _advertiser_id(item: OutboxItem) -> str:
    return item.key.partition(".")[0]
