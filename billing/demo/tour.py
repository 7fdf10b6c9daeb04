"""Four tasks for the demo's visitor. Each is done once the records show it."""

from dataclasses import dataclass
from datetime import date

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from billing.invoicing.calendar import add_months
from billing.models import BankStatement, ClosedMonth, Deposit, Quote
from delivery.models import OutboxItem, Run
from delivery.schools.asking import CONSENT_MAIL
from portal.console.display import list_url
from portal.formats.dates import month_text
from portal.models import Consent, User
from portal.models.consents import Channel

SAMPLE_STATEMENT = "demo/sample-statement.csv"
MONTHS_CLOSED = 3


@dataclass(frozen=True)
class Stop:
    title: str
    how: str
    # Each is a label and an address, in the order of use.
    links: list[tuple[str, str]]
    done: bool


def has_sample_statement() -> bool:
    return settings.DEMO and default_storage.exists(SAMPLE_STATEMENT)


def tour(user: User) -> list[Stop]:
    """Empty unless the demo's company is loaded. It leads to mail, so it is for superusers."""
    if not (user.is_superuser and has_sample_statement()):
        return []
    closings = ClosedMonth.objects.all()
    # The last that came with the demo. A closing is never deleted, even when it is reopened.
    handed_over = closings.order_by("pk")[MONTHS_CLOSED - 1]
    month, mailbox = add_months(handed_over.month, 1), reverse("admin:demo_mail")
    asked = OutboxItem.objects.filter(kind=CONSENT_MAIL, state=OutboxItem.State.SENT)
    return [
        Stop(
            _("Sell"),
            _("Mail a quote. Then open its link as the advertiser, and accept."),
            [(_("New sale"), reverse("admin:billing_quote_sale")), (_("The demo's mail"), mailbox)],
            Quote.objects.filter(created_by=user, status=Quote.Status.ACCEPTED).exists(),
        ),
        Stop(
            _("Agree as a teacher"),
            _("A school is asked about a new ad. Open the link in its mail, and agree."),
            [
                (_("The teacher's mail"), f"{mailbox}?only={number}")
                for number in asked.order_by("-pk").values_list("pk", flat=True)[:1]
            ],
            Consent.objects.filter(
                channel=Channel.LINK, agreed=True, answered_at__gt=handed_over.created_at
            ).exists(),
        ),
        Stop(
            _("Import a bank statement"),
            _(
                "Invoices look overdue until it is in. Two deposits will need you: one is short "
                "by a bank fee, and one came under another name."
            ),
            [
                (_("Download the sample statement"), reverse("admin:demo_statement")),
                (_("Import a bank statement"), reverse("admin:billing_deposit_import")),
            ],
            BankStatement.objects.filter(created_by=user).exists()
            and not Deposit.objects.filter(status=Deposit.Status.WAITING).exists(),
        ),
        _closing(month, done=closings.filter(month=month, reopened_at=None).exists()),
    ]


def _closing(month: date, *, done: bool) -> Stop:
    query = {"month": f"{month:%Y-%m}"}
    return Stop(
        _("Close %(month)s") % {"month": month_text(month)},
        _(
            "Issue its invoices, and approve the credit for a school whose screens were dark. "
            "Reconcile the payments and the plays again, which closes their findings."
        ),
        [
            (
                _("Issue a month's invoices"),
                reverse("admin:billing_invoice_issue_month", query=query),
            ),
            (
                _("Proposed credits to decide"),
                list_url("billing_creditproposal", status__exact="proposed"),
            ),
            (capfirst(str(Run._meta.verbose_name_plural)), list_url("delivery_run")),
            (_("Close the month"), reverse("admin:billing_closedmonth_close", query=query)),
        ],
        done,
    )


def sample_statement(request: HttpRequest) -> FileResponse:
    if not request.user.has_perm("billing.match_deposit"):
        raise PermissionDenied
    if not has_sample_statement():
        raise Http404
    return FileResponse(default_storage.open(SAMPLE_STATEMENT), as_attachment=True)
