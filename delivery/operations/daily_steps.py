"""Delivery's daily steps."""

from dataclasses import asdict
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from delivery.advertisers import uploads
from delivery.models import Run
from delivery.operations.alerts import ask_outside_questions, review_alerts
from delivery.operations.daily import Day, Done, StepStatus
from delivery.outbox import destinations
from delivery.outbox.leases import delete_old_attempts
from delivery.outbox.worker import Worker
from delivery.publishing.kimiterrace.timers import send_everything_again
from delivery.publishing.results import WRONG_AD_COUNT
from delivery.publishing.revisions import publish_fees_in_force
from delivery.reconciliation.digests import send_digests
from delivery.reconciliation.runs import headline, open_findings_of, reconcile
from delivery.schools import asking
from portal.booking import sync_bookings
from portal.console.bulk import why_skipped
from portal.console.display import name_some
from portal.media import measuring
from portal.project.signage import is_kimiterrace
from portal.sales.contracts import end_what_has_run_out
from portal.sales.placements import cancel_expired_holds
from portal.sales.swaps import make_due_swaps


def end_expired(day: Day) -> Done:
    ended = end_what_has_run_out(today=day.today)
    detail = _("Placements ended: %(placements)d. Contracts ended: %(contracts)d.")
    return Done(sum(ended), detail % ended._asdict())


def close_schools(day: Day) -> Done:
    """A school's last day passes without any write, so no trigger has noted it."""
    count = sync_bookings().withdrawn
    return Done(
        count,
        _("Bookings withdrawn at schools that have closed or left: %(count)d.") % {"count": count},
    )


def expire_holds(day: Day) -> Done:
    codes = cancel_expired_holds(today=day.today)
    if not codes:
        return Done(0, _("No hold has expired."))
    return Done(len(codes), _("Expired holds cancelled: %(codes)s.") % {"codes": name_some(codes)})


def swap_creatives(day: Day) -> Done:
    swapped = make_due_swaps(today=day.today)
    detail = _("Creatives swapped: %(count)d.") % {"count": swapped.count}
    if not swapped.skipped:
        return Done(swapped.count, detail)
    stuck = [f"{placement}: {why}" for placement, why in swapped.skipped]
    waiting = _("Swaps that could not be made: %(swaps)s") % {"swaps": name_some(stuck)}
    return Done(swapped.count, f"{detail} {waiting}", StepStatus.ATTENTION)


def ask_schools(day: Day) -> Done:
    count = asking.ask_schools(today=day.today)
    return Done(count, _("Mails to schools queued: %(count)d.") % {"count": count})


def publish_fees(day: Day) -> Done:
    count = publish_fees_in_force(today=day.today)
    return Done(count, _("Contracts sent again with a new fee: %(count)d.") % {"count": count})


def deliver(day: Day) -> Done:
    """Leaves no heartbeat: once a day is not a running worker."""
    with Worker() as worker:
        worker.drain()
    totals = worker.totals()
    detail = _("Sent %(sent)d. To be retried: %(failed)d. Needing a person: %(dead)d.")
    pauses = [_("%(name)s is paused: %(detail)s") % vars(each) for each in destinations.paused()]
    status = StepStatus.ATTENTION if totals.dead or pauses else StepStatus.OK
    return Done(totals.sent, " ".join([detail % asdict(totals), *pauses]), status)


def reconcile_ads(day: Day) -> Done:
    return reconcile_subject("ads", day)


def send_again(day: Day) -> Done:
    """After the reconciliation, so that a loss is seen before it is mended."""
    if not is_kimiterrace():
        return Done(0, _("There is no need: the receiver's ledger shows what it holds."))
    count = send_everything_again(today=day.today)
    return Done(count, _("Placements queued again: %(count)d.") % {"count": count})


def ask_outside(day: Day) -> Done:
    if failures := ask_outside_questions(today=day.today):
        return Done(None, " ".join(failures), StepStatus.FAILED)
    return Done(0, _("All have answered."))


def digests(day: Day) -> Done:
    count = send_digests(today=day.today)
    return Done(count, _("Digests queued: %(count)d.") % {"count": count})


def clear_uploads(day: Day) -> Done:
    cleared = uploads.clear_uploads(now=timezone.now())
    detail = _("Old uploads deleted: %(uploads)d. Files deleted: %(files)d.")
    return Done(sum(cleared), detail % cleared._asdict())


def measure_creatives(day: Day) -> Done:
    measured = measuring.measure_creatives()
    detail = _("Creatives measured: %(count)d.") % {"count": measured.count}
    remarks = list(filter(None, [*why_skipped(measured.skipped), measured.warning]))
    status = StepStatus.ATTENTION if remarks else StepStatus.OK
    return Done(measured.count, " ".join([detail, *remarks]), status)


def prune(day: Day) -> Done:
    count = prune_attempts(now=timezone.now())
    return Done(count, _("Old attempts deleted: %(count)d.") % {"count": count})


def prune_attempts(*, now: datetime) -> int:
    # A miscount is why a later "duplicate" for that placement is not believed.
    return delete_old_attempts(now=now, except_reasons=[WRONG_AD_COUNT])


def send_alerts(day: Day) -> Done:
    """Sends them itself, since one of them may be that no worker is running."""
    count = review_alerts()
    sent = deliver(day)
    queued = _("Alert messages queued: %(count)d.") % {"count": count}
    return Done(count, f"{queued} {sent.detail}", sent.status)


def reconcile_subject(subject: str, day: Day) -> Done:
    run = reconcile(subject, repair=day.repair)
    if day.repair and open_findings_of(run).filter(repaired_at__gte=run.started_at).exists():
        # Proved now, so that no digest, alert or exit status calls anyone to what is mended.
        deliver(day)
        run = reconcile(subject)
    if run.status == Run.Status.FAILED:
        return Done(None, run.error, StepStatus.FAILED)
    status = StepStatus.ATTENTION if run.open_count else StepStatus.OK
    return Done(run.open_count, headline(run), status)
