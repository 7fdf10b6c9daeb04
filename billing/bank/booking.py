"""What is done with a deposit: booking it, setting it aside, and taking either back."""

import uuid
from collections.abc import Iterable
from datetime import date

from django.apps import apps
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.bank.matching import Match, Matcher, cancelled_by
from billing.bank.names import Names, read_name
from billing.invoicing.credit_notes import CreditRefusedError
from billing.ledger.mistakes import release_deposit, withdraw_transfer
from billing.ledger.payments import MoneyRefusedError
from billing.ledger.transfers import enter_transfer
from billing.models import BankStatement, Deposit, PayerName
from billing.models.bank import WITH_PAYMENT
from portal.console.bulk import BulkResult
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User

Status = Deposit.Status
REFUSALS = (MoneyRefusedError, CreditRefusedError)


def book(deposit: Deposit, match: Match, *, by: User | None, today: date) -> None:
    """Under the lock with which the match was found. Raises one of `REFUSALS`, or IssuerError."""
    with bookkeeping():
        if match.typed:
            payment, status = match.typed, Status.LINKED
        else:
            status = Status.BOOKED
            payment, _is_new = enter_transfer(
                payment_id=uuid.uuid4(),
                advertiser=match.customer,
                yen=deposit.yen,
                received_on=deposit.received_on,
                reference=deposit.payer,
                shares=match.shares or None,
                write_off_rest=match.invoices[-1:] if match.fee else (),
                is_another=True,
                by=by,
                # The fee was taken off that day, and so belongs to the deposit's month.
                today=min(deposit.received_on, today),
            )
        deposit.payment, deposit.status = payment, status
        deposit.save()


def choose(
    deposit: Deposit, customer: Advertiser, *, seen: str | None, by: User, today: date
) -> Match | None:
    """A person's choice, which teaches the name.

    With no `seen` it takes the customer's best option. If that writes off a fee which the customer
    has not been allowed before, or links a typed transfer, it only shows that first.
    """
    with bookkeeping():
        _require_waiting(deposit)
        if deposit.yen < 0:
            raise MoneyRefusedError(_("Money that went out cannot be booked as a payment."))
        matcher = Matcher()
        options = matcher.options(deposit, customer)
        match = next((each for each in options if seen in (None, each.seen)), None)
        if match is None:
            raise MoneyRefusedError(_("It changed after you were shown it. Look at it again."))
        if seen is None and (match.typed or matcher.is_new_fee(match)):
            return None
        book(deposit, match, by=by, today=today)
        teach(deposit, customer, matcher.names, by=by)
    return match


def teach(deposit: Deposit, customer: Advertiser, names: Names, *, by: User | None) -> None:
    if read_name(deposit.payer).key and customer.pk not in names.owners(deposit.payer):
        PayerName.objects.get_or_create(
            advertiser=customer, name=deposit.payer, defaults={"created_by": by}
        )


def book_the_certain(*, by: User | None, today: date) -> BulkResult[Deposit]:
    """For those that a name or an invoice has made certain since they were imported."""
    result = BulkResult[Deposit]()
    with bookkeeping():
        matcher = Matcher()
        for deposit in Deposit.objects.filter(status=Status.WAITING).order_by("received_on", "pk"):
            if match := matcher.certain(deposit):
                matcher.take(match)
                try:
                    book(deposit, match, by=by, today=today)
                except REFUSALS as refusal:
                    result.add(deposit, obstacle=str(refusal))
                else:
                    result.done.append(deposit)
    return result


def set_aside(deposit: Deposit) -> None:
    with bookkeeping():
        _require_waiting(deposit)
        deposit.status = Status.ASIDE
        deposit.save()


def undo(
    deposits: Iterable[Deposit], *, by: User | None, tell: bool = False
) -> BulkResult[Deposit]:
    """Each waits again, and its name is unlearnt. A transfer that was typed in stays."""
    result = BulkResult[Deposit]()
    with bookkeeping():
        for deposit in Deposit.objects.filter(pk__in=[each.pk for each in deposits]):
            try:
                if deposit.status == Status.WAITING:
                    raise MoneyRefusedError(_("It is waiting, so there is nothing to undo."))
                if deposit.payment and deposit.status == Status.BOOKED:
                    reason = _("The deposit was matched wrongly.")
                    withdraw_transfer(deposit.payment, reason=reason, by=by, tell=tell)
                else:
                    release_deposit(deposit)
            except MoneyRefusedError as refusal:
                result.add(deposit, obstacle=str(refusal))
            else:
                result.done.append(deposit)
    return result


def doubts_about(deposits: Iterable[Deposit]) -> dict[int, str]:
    """Why each of these that is never booked without a person is left to one."""
    if not (doubtful := [each for each in deposits if each.is_doubtful]):
        return {}
    history = apps.get_model("billing.DepositEvent").objects.filter(pgh_obj__in=doubtful)
    decided = history.exclude(status=Status.WAITING).order_by("pgh_id")
    undone = dict(decided.values_list("pgh_obj", "status"))
    is_cancelled = cancelled_by(Deposit.objects.filter(is_correction=True, status=Status.WAITING))

    def doubt(deposit: Deposit) -> str:
        if undone.get(deposit.pk) in WITH_PAYMENT:
            return _("Its match was undone, so Keiji does not match it by itself. Choose again.")
        if deposit.pk in undone:
            return _("It had been set aside, so Keiji does not match it by itself.")
        if is_cancelled(deposit):
            return _("The bank has cancelled this amount. If it meant this one, set both aside.")
        if deposit.received_on > timezone.localdate(deposit.created_at):
            return _("Its day had not come when it was imported. Check that the money has arrived.")
        return _("It may repeat a deposit that is here already, or the bank may have cancelled it.")

    return {each.pk: doubt(each) for each in doubtful}


def take_back_imports(statements: Iterable[BankStatement]) -> BulkResult[BankStatement]:
    result = BulkResult[BankStatement]()
    with bookkeeping():
        for each in BankStatement.objects.filter(pk__in=[s.pk for s in statements]).order_by("-pk"):
            days = each.deposits.values_list("received_on", flat=True)
            later = BankStatement.objects.filter(pk__gt=each.pk)
            if each.deposits.exclude(payment=None).exists():
                result.add(
                    each, obstacle=_("Some of its deposits are booked. Undo their matches first.")
                )
            elif any(other.starts_on <= day <= other.ends_on for other in later for day in days):
                # That one may hold the same deposits, and would then be left without them.
                result.add(
                    each,
                    obstacle=_(
                        "A later statement covers its days. Set its deposits aside instead."
                    ),
                )
            else:
                each.deposits.all().delete()
                BankStatement.objects.filter(pk=each.pk).delete()
                result.done.append(each)
    return result


def booked_alike(deposits: Iterable[Deposit]) -> list[Deposit]:
    """Others under the same names, which a name that was learnt wrongly may have booked too."""
    keys = {read_name(each.payer).key for each in deposits} - {""}
    booked = Deposit.objects.filter(status=Status.BOOKED)
    return [each for each in booked if read_name(each.payer).key in keys]


def _require_waiting(deposit: Deposit) -> None:
    deposit.refresh_from_db()
    if deposit.status != Status.WAITING:
        raise MoneyRefusedError(_("This deposit has been dealt with already."))
