from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Min
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from pydantic import ValidationError

from billing import findings
from billing.documents.issuing import IssuerError
from billing.documents.wording import yen
from billing.models import Invoice, StripeMovement
from billing.reconciliation import entries, repairs, unfinished
from billing.reconciliation.cards import CardComparison, Sums, entry_named
from billing.stripe import causes, objects, posting
from delivery.models import Finding, Run
from delivery.outbox.outcomes import RequestFailedError
from delivery.reconciliation.base import (
    Comparison,
    NotRepairedError,
    Progress,
    Reconciler,
    Tally,
    UnreadableError,
    Values,
)
from portal.formats.dates import day_text

# Each run reads this far behind the last one that read Stripe, however long ago that was.
OVERLAP = timedelta(days=35)

_AGAINST_STRIPE = [kind.name for kind in findings.AGAINST_STRIPE]


class PaymentReconciler(Reconciler):
    subject = findings.SUBJECT
    title = gettext_lazy("Payments")
    count_unit = gettext_lazy("card payments, refunds and disputes")
    unit = gettext_lazy("yen")
    theirs_label = "Stripe"
    permission = "delivery.repair_finding"
    kinds = findings.ALL

    def compare(self, progress: Progress) -> Comparison:
        """It only copies the fees and payouts that we lack, once everything has been read."""
        cards = CardComparison(since=_window_start())
        has_key = bool(settings.STRIPE_SECRET_KEY)
        if has_key:
            _read(cards, progress)
        unsent, on_their_way = unfinished.unsent_receipts()
        observations = [
            *cards.observations,
            *unsent,
            *unfinished.unbilled_months(timezone.localdate()),
            *unfinished.months_billed_differently(),
            *unfinished.remainders(),
            *unfinished.discarded_items(),
        ]
        for entry in cards.new_fees:
            entries.record_fee(entry)
        StripeMovement.objects.bulk_create(cards.movements, ignore_conflicts=True)
        return Comparison(
            ours=Tally(cards.ours.count, cards.ours.gross),
            theirs=Tally(cards.theirs.count, cards.theirs.gross),
            observations=observations,
            figures=_figures(cards) if has_key else {},
            unjudged_kinds=() if has_key else _AGAINST_STRIPE,
            unjudged_keys=cards.in_flight,
            unjudged=lambda finding: (
                finding.kind == findings.RECEIPT_NOT_SENT.name and finding.key in on_their_way
            ),
        )

    def headline(self, run: Run) -> str:
        count = run.open_count or 0
        to_fix = ngettext("%(count)d thing to fix.", "%(count)d things to fix.", count)
        verdict = to_fix % {"count": count} if count else _("Nothing to fix.")
        if not run.figures:
            return " ".join([verdict, _("Stripe was not compared: card payment is not set up.")])
        return " ".join([verdict, *_both_sides(run.figures)])

    def has_sides(self, run: Run) -> bool:
        return bool(run.figures)

    def repair(self, finding: Finding) -> str:
        try:
            if finding.kind == findings.RECEIPT_NOT_SENT.name:
                return repairs.queue_receipt(finding.key)
            if not settings.STRIPE_SECRET_KEY:
                raise NotRepairedError(_("Stripe cannot be asked: STRIPE_SECRET_KEY is not set."))
            return repairs.catch_up(entry_named(finding.values))
        except posting.CannotPostError as error:
            raise NotRepairedError(_needs_a_person(error)) from error
        except posting.NotOursError as error:
            raise NotRepairedError(_("The payment names none of our invoices.")) from error
        except (RequestFailedError, IssuerError) as error:
            raise NotRepairedError(str(error)) from error
        except ValidationError as error:
            raise NotRepairedError(objects.faults_in(error)) from error


def _window_start() -> datetime:
    """Nothing of ours can be at Stripe from before the first invoice.

    An older release copied no payouts, so the first run after it reads everything once.
    """
    read = Run.objects.filter(subject=findings.SUBJECT, figures__has_key="movements").first()
    if read:
        return datetime.fromisoformat(read.figures["read_at"]) - OVERLAP
    first: datetime | None = Invoice.objects.aggregate(first=Min("created_at"))["first"]
    return (first or timezone.now()) - OVERLAP


def _read(cards: CardComparison, progress: Progress) -> None:
    reported = Finding.objects.unresolved().filter(
        subject=findings.SUBJECT, kind__in=_AGAINST_STRIPE
    )
    unreadable = _("Stripe could not be read whole. %(detail)s")
    try:
        cards.run(reported=reported.values_list("values", flat=True), progress=progress)
    except RequestFailedError as error:
        raise UnreadableError(unreadable % {"detail": error.detail}) from error
    except ValidationError as error:
        raise UnreadableError(unreadable % {"detail": objects.faults_in(error)}) from error


def _figures(cards: CardComparison) -> Values:
    return {
        "since": timezone.localdate(cards.since).isoformat(),
        "read_at": cards.started_at.isoformat(),
        "ours": asdict(cards.ours),
        "theirs": asdict(cards.theirs),
        "other_sales": asdict(cards.other_sales),
        "movements": len(cards.movements),
        "in_flight": len(cards.in_flight),
    }


def _both_sides(figures: Values) -> Iterator[str]:
    words = {side: _sums(Sums(**figures[side])) for side in ("ours", "theirs", "other_sales")}
    yield _(
        "Card payments, refunds and disputes since %(since)s: we booked %(ours)s; "
        "Stripe has %(theirs)s."
    ) % (words | {"since": day_text(figures["since"])})
    if figures["in_flight"]:
        yield _("Left out, as still being settled or booked: %(in_flight)d.") % figures
    if figures["other_sales"]["count"]:
        yield _("Left out, as not for Keiji's invoices: %(other_sales)s.") % words


def _sums(sums: Sums) -> str:
    return _("%(count)d (gross %(gross)s, fees %(fee)s, net %(net)s)") % {
        "count": sums.count,
        "gross": yen(sums.gross),
        "fee": yen(sums.fee),
        "net": yen(sums.gross - sums.fee),
    }


def _needs_a_person(error: posting.CannotPostError) -> str:
    if error.reason != causes.WRONG_AMOUNT:
        return error.detail
    return _(
        "%(detail)s To accept it, run “Book the amount that Stripe took” on its event. If that is "
        "not here, Stripe can resend it for 15 days. After that, refund the payment at Stripe and "
        "accept this finding."
    ) % {"detail": error.detail}
