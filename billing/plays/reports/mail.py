"""Mails a report. The item keeps the figures, so every attempt sends the same ones."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.documents import wording
from billing.documents.pdf.store import STORAGE_FAILED
from billing.mail.handlers import STORAGE_WAIT_SECONDS, CustomerMailHandler, PdfHandler, addressed
from billing.mail.letters import letter_to
from billing.mail.queueing import address_for, queue_mails
from billing.models import Issuer
from billing.plays.reports import pdf
from billing.plays.reports.ads import AdLine, Lack, Picture, pictures_of
from billing.plays.reports.contract import read_contract_report
from billing.plays.reports.figures import Report
from delivery.mail.sending import Attachment, Mail
from delivery.models import OutboxItem
from delivery.models.outbox import CLAIMABLE, OutboxItemQuerySet
from delivery.outbox import outcomes
from delivery.outbox.causes import Cause
from delivery.outbox.dispatch import probe
from delivery.outbox.outcomes import Outcome, RequestFailedError
from portal.db.locks import bookkeeping
from portal.models import Advertiser, Contract, User

REPORT_MAIL = "report_mail"
# Reads the figures, and then queues the mails under its own key.
REPORT_READING = "report_reading"
KINDS = (REPORT_READING, REPORT_MAIL)

NO_ISSUER = _("Enter the issuer's details first, since the mail is signed with them.")
QUEUED_ALREADY = _("This report was queued already. No mail was added.")


class NotMailedError(Exception):
    """Says why, in words for the operator."""


def obstacle(report: Report, advertiser: Advertiser) -> str:
    """What keeps this report from being mailed, if anything."""
    if not report.is_measured:
        return gettext("Nothing was measured, so there is no report to mail.")
    return unreachable(advertiser) or ("" if Issuer.objects.exists() else str(NO_ISSUER))


def unreachable(advertiser: Advertiser) -> str:
    if advertiser.report_addresses:
        return ""
    return gettext("The advertiser has no mail address. Add a contact who gets reports.")


def unfinished(earlier: Collection[OutboxItem]) -> str:
    """Why these items of one report leave no room for another, if they do not."""
    if any(item.state == OutboxItem.State.DEAD for item in earlier):
        # A new item would leave that one to be replayed later, as a second copy.
        return gettext("An earlier mail of it is stuck. Replay or discard that.")
    return str(QUEUED_ALREADY) if any(item.state in CLAIMABLE for item in earlier) else ""


def mail_report(report: Report, advertiser: Advertiser, *, mails_seen: int, by: User) -> None:
    """`mails_seen` is how many the page listed, so that a second click sends no second mail."""
    if why := obstacle(report, advertiser):
        raise NotMailedError(why)
    with bookkeeping():
        earlier = list(items_of(advertiser, report.month).only("kind", "state"))
        if sum(item.kind == REPORT_MAIL for item in earlier) != mails_seen:
            raise NotMailedError(str(QUEUED_ALREADY))
        if why := unfinished(earlier):
            raise NotMailedError(why)
        key = next_key(advertiser, report.month, earlier=earlier)
        queue_report(advertiser, key=key, figures=report.model_dump(mode="json"), by=by.pk)


def queue_report(advertiser: Advertiser, *, key: str, figures: dict[str, Any], by: int) -> None:
    addresses = advertiser.report_addresses
    queue_mails(advertiser, kind=REPORT_MAIL, key=key, addresses=addresses, report=figures, by=by)


def next_key(advertiser: Advertiser, month: date, *, earlier: Collection[OutboxItem]) -> str:
    """Items are never deleted, so under the books lock their count gives a key that is new."""
    return f"{_key_prefix(advertiser, month)}{len(earlier) + 1}"


def items_of(advertiser: Advertiser, month: date) -> OutboxItemQuerySet:
    items = OutboxItem.objects.filter(
        kind__in=KINDS, key__startswith=_key_prefix(advertiser, month)
    )
    return items.order_by("pk")


def mails_of(advertiser: Advertiser, month: date) -> OutboxItemQuerySet:
    return items_of(advertiser, month).filter(kind=REPORT_MAIL)


class ReportMailHandler(CustomerMailHandler):
    kind = REPORT_MAIL
    label = _("Report mail")

    def compose(self, item: OutboxItem) -> Mail | Outcome:
        advertiser = self.advertiser_of(item)
        report = Report.model_validate(item.payload["report"])
        try:
            pictures = _pictures_to_mail(report.ads)
        except RequestFailedError as failure:
            # Storage that is down is neither the item's fault nor the mail server's.
            return outcomes.postpone(STORAGE_FAILED, failure.detail, wait=STORAGE_WAIT_SECONDS)
        month, addresses = wording.month(report.month), advertiser.report_addresses
        readers = {each.email: each.name for each in advertiser.contacts.all() if each.gets_reports}
        letter = letter_to(
            advertiser,
            subject=f"{pdf.TITLE}のご送付（{month}）",
            template="report",
            facts={"month": month, "report": report},
            contact=readers.get(address_for(item, advertiser, addresses=addresses) or ""),
        )
        content = pdf.render(report, advertiser, pictures=pictures)
        paper = Attachment(pdf.file_name(report), content, "application/pdf")
        return addressed(item, advertiser, *letter, paper, addresses=addresses)

    def causes(self) -> dict[str, Cause]:
        return super().causes() | {STORAGE_FAILED: PdfHandler().cause(STORAGE_FAILED)}


def contract_report_attachment(contract: Contract, *, now: datetime) -> Attachment | None:
    """The whole contract to date, or None if too little was measured. Call it in no transaction.

    Raises RequestFailedError if the receiver fails, or the storage that holds the pictures is down.
    """
    try:
        report = read_contract_report(contract, now=now)
    except RequestFailedError as failure:
        # Without its `throttled`, which would pause all mail at the receiver's request.
        raise RequestFailedError(
            failure.reason, failure.detail, permanent=failure.permanent
        ) from failure
    # Just after moving in, a total of 0 would be read as the whole contract's.
    if report.totals is None or (report.has_unmeasured_months and not report.totals.plays):
        return None
    pictures = _pictures_to_mail(report.ads)
    content = pdf.render_contract(report, contract.advertiser, pictures=pictures)
    return Attachment(pdf.contract_file_name(report), content, "application/pdf")


def _pictures_to_mail(ads: Sequence[AdLine]) -> list[Picture]:
    """One bad file is said in the report. An outage is waited out, or every report would say so."""
    pictures = pictures_of(ads)
    if any(each.lack == Lack.UNREADABLE for each in pictures) and (outage := probe(PdfHandler())):
        raise outage
    return pictures


def _key_prefix(advertiser: Advertiser, month: date) -> str:
    return f"{advertiser.pk}.{month:%Y-%m}."
