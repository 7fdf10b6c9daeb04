"""Reminds only who has not paid. While that cannot be known, a reminder is held."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, TextChoices, prefetch_related_objects
from django.utils.translation import gettext_lazy as _

from billing.bank.coverage import Coverage
from billing.bank.matching import Matcher
from billing.ledger.balances import with_balance
from billing.ledger.unsettled import owed_invoices, payments_with_remainder
from billing.mail.queueing import REMINDER_MAIL, document_id, queue_mails
from billing.models import Deposit, Invoice, Issuer, Letter
from delivery.models import OutboxItem
from portal.db.locks import bookkeeping
from portal.db.queries import as_array
from portal.models.advertisers import Advertiser, Reminding

DAYS_OVERDUE = (3, 14, 30, 60)
# The outbox's reason for a mail that was delayed, and then held.
MAIL_HELD = "reminder_held"


class Hold(TextChoices):
    BANK = "bank", _("the bank is not known up to the day after they were due")
    GAP = "gap", _("some days of the bank's statements are missing")
    STALE = "stale", _("the bank's last business days are not known yet")
    UNALLOCATED = "unallocated", _("the customer has money that is not allocated")
    DEPOSIT = "deposit", _("a deposit that may be theirs waits to be matched")
    STRAY = "stray", _("a deposit that fits them is booked to a customer who did not owe it")
    UNPOSTED = "unposted", _("an earlier letter has not been posted")
    APPROVAL = "approval", _("they wait for approval")

    @property
    def why(self) -> str:
        return _("Held, because %(reason)s") % {"reason": self.label}


@dataclass(frozen=True)
class Reminder:
    invoice: Any
    days: int
    hold: Hold | None

    @property
    def seen(self) -> str:
        return f"{self.invoice.pk}.{self.days}.{self.invoice.outstanding}"


def due_reminders(*, today: date) -> list[Reminder]:
    """After days without one, an invoice gets only the latest of the reminders that it missed."""
    usual = _usual_reminding()
    late = owed_invoices().filter(
        kind=Invoice.Kind.INVOICE, due_on__lte=today - timedelta(DAYS_OVERDUE[0])
    )
    owed = _not_turned_off(late.exclude(quiet_until__gt=today), usual=usual)
    days = {each: stage_of(each, today=today) for each in owed}
    sent = _stages_sent(owed)
    due = [each for each in owed if sent[each] < days[each]]
    if not due:
        return []
    holds = _holds_on(due, usual=usual, today=today)
    return [Reminder(each, days[each], holds.get(each)) for each in due]


def _not_turned_off(invoices: QuerySet[Invoice], *, usual: str) -> list[Invoice]:
    light = invoices.select_related("advertiser").defer("issuer", "recipient", "taxes")
    in_order = light.order_by("due_on", "number")
    return [each for each in in_order if not is_off_for(each.advertiser, usual=usual)]


def _holds_on(due: list[Invoice], *, usual: str, today: date) -> dict[Invoice, Hold]:
    """The first that applies to each."""
    holds = perhaps_paid(due, today=today)
    letters = Letter.objects.filter(status=Letter.Status.WAITING)
    unposted = set(letters.values_list("document", flat=True))
    for each in due:
        if each.pk in unposted:
            holds.setdefault(each, Hold.UNPOSTED)
        elif (each.advertiser.reminders or usual) == Reminding.APPROVED:
            holds.setdefault(each, Hold.APPROVAL)
    return holds


def perhaps_paid(due: list[Invoice], *, today: date) -> dict[Invoice, Hold]:
    """Why each may have been paid. Only those that nothing holds yet are looked into further."""
    holds: dict[Invoice, Hold] = {}

    def hold(reason: Hold, applies: Callable[[Invoice], bool]) -> None:
        holds.update({each: reason for each in due if each not in holds and applies(each)})

    bank = Coverage()
    is_stale = not bank.is_recent(today)
    hold(Hold.BANK, lambda each: not bank.knows_of(each.due_on))
    hold(Hold.GAP, lambda each: any(gap.before > each.issued_on for gap in bank.gaps))
    hold(Hold.STALE, lambda _each: is_stale)
    if len(holds) == len(due):
        return holds

    holding = list(payments_with_remainder().filter(unallocated__gt=0))
    with_money = {each.advertiser_id for each in holding}
    hold(Hold.UNALLOCATED, lambda each: each.advertiser_id in with_money)

    waiting = list(Deposit.objects.filter(status=Deposit.Status.WAITING, yen__gt=0))
    strays = _strays(holding)
    customers = {each.advertiser_id for each in due if each not in holds}
    if customers and (waiting or strays):
        matcher = Matcher(only=customers)
        likely = set().union(*map(matcher.may_be_from, waiting))
        fitting = set().union(*map(matcher.might_have_paid, strays))
        hold(Hold.DEPOSIT, lambda each: each.advertiser_id in likely)
        hold(Hold.STRAY, lambda each: each in fitting)
    return holds


def waiting_reminders(*, today: date) -> list[Reminder]:
    """What the accountant is shown: those that are due, and those that were queued and are held."""
    due = due_reminders(today=today)
    mails = OutboxItem.objects.in_flight().filter(kind=REMINDER_MAIL, reason=MAIL_HELD)
    queued = {*_reminders_to_post().values_list("document", flat=True), *map(document_id, mails)}
    if not queued:
        return due
    others = owed_invoices().filter(pk__in=queued).exclude(pk__in=[r.invoice.pk for r in due])
    holds = perhaps_paid(_not_turned_off(others, usual=_usual_reminding()), today=today)
    return [Reminder(each, stage_of(each, today=today), holds[each]) for each in holds] + due


def held_letters(letters: Iterable[Letter], *, today: date) -> dict[Letter, Hold]:
    """A reminder is printed days after it was decided on, when the money may have come."""
    reminders = [
        each
        for each in letters
        if each.days_overdue is not None and each.status == Letter.Status.WAITING
    ]
    if not reminders:
        return {}
    invoices = list(owed_invoices().filter(pk__in=[each.document_id for each in reminders]))
    holds = {each.pk: hold for each, hold in perhaps_paid(invoices, today=today).items()}
    return {each: holds[each.document_id] for each in reminders if each.document_id in holds}


def _strays(holding: list[Any]) -> list[Deposit]:
    """Nothing of them was owed, and their name has never paid that customer's invoices."""
    same_payer = Deposit.objects.exclude(payer="").filter(
        payer=OuterRef("payer"),
        payment__advertiser=OuterRef("payment__advertiser"),
        payment__allocations__yen__gt=0,
    )
    untouched = [each for each in holding if each.unallocated == each.yen]
    proven = same_payer.exclude(payment__in=untouched)
    return list(Deposit.objects.filter(~Exists(proven), payment__in=untouched))


def send_reminders(*, today: date, approved: Collection[str] | None = None) -> int:
    """Queue those that nothing holds, or the `approved` ones. Gives how many. Safe to repeat."""
    with bookkeeping():
        drop_needless_letters()
        reminders = due_reminders(today=today)
        if approved is None:
            going = [each for each in reminders if each.hold is None]
        else:
            going = [
                each
                for each in reminders
                if each.seen in approved and each.hold in (None, Hold.APPROVAL)
            ]
        prefetch_related_objects([each.invoice.advertiser for each in going], "contacts")
        for each in going:
            invoice, advertiser = each.invoice, each.invoice.advertiser
            if advertiser.by_post:
                invoice.letters.create(advertiser=advertiser, days_overdue=each.days)
            else:
                queue_mails(
                    advertiser, kind=REMINDER_MAIL, key=f"{invoice.pk}.{each.days}", days=each.days
                )
    return len(going)


def _stages_sent(invoices: list[Invoice]) -> dict[Invoice, int]:
    """The latest reminder that each has had, or that is on its way."""
    if not invoices:
        return {}
    by_id = {str(each.pk): each for each in invoices}
    sent = dict.fromkeys(invoices, 0)
    keys = as_array((f"{pk}.{days}" for pk in by_id for days in DAYS_OVERDUE), of="text")
    mails = OutboxItem.objects.filter(kind=REMINDER_MAIL, key__in=keys)
    for key, state in mails.values_list("key", "state"):
        pk, days = key.split(".")
        # A mail's key is used once, so only paper can make up for one that was dropped.
        if not (state == OutboxItem.State.SUPERSEDED and by_id[pk].advertiser.by_post):
            sent[by_id[pk]] = max(sent[by_id[pk]], int(days))
    letters = Letter.objects.filter(
        document__in=as_array(by_id, of="uuid"), days_overdue__isnull=False
    ).exclude(status=Letter.Status.NEEDLESS)
    for document, stage, posted_on in letters.values_list("document", "days_overdue", "posted_on"):
        invoice = by_id[str(document)]
        # All have the same words, so one that was posted late stands for that day's too.
        reached = stage_of(invoice, today=posted_on) if posted_on else 0
        sent[invoice] = max(sent[invoice], stage or 0, reached)
    return sent


def stage_of(invoice: Invoice, *, today: date) -> int:
    """The latest of `DAYS_OVERDUE` that it has reached, or 0."""
    return max((n for n in DAYS_OVERDUE if n <= (today - invoice.due_on).days), default=0)


def is_off_for(advertiser: Advertiser, *, usual: str = "") -> bool:
    """Pass the company's `usual` way when asking of many."""
    return (advertiser.reminders or usual or _usual_reminding()) == Reminding.OFF


def _reminders_to_post() -> QuerySet[Letter]:
    return Letter.objects.filter(status=Letter.Status.WAITING, days_overdue__isnull=False)


def needless_letters() -> QuerySet[Letter]:
    """Reminders that wait, though they have been paid or turned off since."""
    reminders = _reminders_to_post()
    if not reminders.exists():
        return reminders.none()
    invoices = with_balance(Invoice.objects.filter(pk__in=reminders.values("document")))
    usual = _usual_reminding()
    needless = [
        each.pk
        for each in invoices.select_related("advertiser")
        if each.outstanding <= 0 or is_off_for(each.advertiser, usual=usual)
    ]
    return reminders.filter(document__in=needless)


def drop_needless_letters() -> None:
    needless_letters().update(status=Letter.Status.NEEDLESS)


def _usual_reminding() -> str:
    return Issuer.objects.values_list("reminders", flat=True).first() or Reminding.AUTOMATIC
