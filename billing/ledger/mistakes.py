"""Withdrawing what was entered by mistake. Nothing is deleted, and no money is said to move."""

from django.db.models import Max, Sum
from django.utils.translation import gettext as _

from billing.bank.names import read_name
from billing.ledger.payments import MoneyRefusedError, allocate, settle, shares_of
from billing.mail import notices
from billing.models import (
    Allocation,
    CreditNote,
    Deposit,
    Document,
    Letter,
    Payment,
    Refund,
    Withdrawal,
)
from billing.models.payments import MONEY_HAS_LEFT
from portal.db.locks import bookkeeping
from portal.models import User

Purpose = CreditNote.Purpose


def withdraw_transfer(
    payment: Payment, *, reason: str, by: User | None, tell: bool = False
) -> None:
    """With its allocations, its write-offs and its receipt. Raises MoneyRefusedError."""
    with bookkeeping():
        if payment.method != Payment.Method.BANK:
            raise MoneyRefusedError(_("A card payment did take place. Refund it instead."))
        if payment.refunds.filter(status__in=MONEY_HAS_LEFT).exists():
            raise MoneyRefusedError(
                _("It has a refund. If that was entered by mistake too, withdraw it first.")
            )
        notes, receipt = write_offs_of(payment), payment.receipts.first()
        allocate(payment, shares=dict.fromkeys(shares_of(payment), 0), by=by)
        _withdraw(receipt, payment=payment, reason=reason, created_by=by)
        for note in notes:
            _withdraw(note, reason=reason, created_by=by)
        settle(payment.advertiser)
        if deposit := Deposit.objects.filter(payment=payment).first():
            release_deposit(deposit)
        if tell:
            documents = [receipt, *notes] if receipt else notes
            notices.tell_of_withdrawal(payment.advertiser, documents, payment=payment)


def release_deposit(deposit: Deposit) -> None:
    """The bank still has the money, so it waits for a person. What led it astray is unlearnt."""
    if deposit.payment:
        learnt, key = deposit.payment.advertiser.learnt_names, read_name(deposit.payer).key
        learnt.filter(
            pk__in=[each.pk for each in learnt.all() if read_name(each.name).key == key]
        ).delete()
    deposit.payment, deposit.status, deposit.is_doubtful = None, Deposit.Status.WAITING, True
    deposit.save()


def write_offs_of(payment: Payment) -> list[CreditNote]:
    """Those that gave up what this payment, as the last on an invoice, had left owing."""
    notes = CreditNote.objects.filter(
        original__in=payment.allocations.values("invoice"),
        purpose=Purpose.WRITE_OFF,
        withdrawal=None,
    ).exclude(original__credit_notes__purpose=Purpose.VOID)

    def follows(note: CreditNote) -> bool:
        earlier = Allocation.objects.filter(
            invoice=note.original_id, created_at__lte=note.created_at
        )
        shares = earlier.values("payment").annotate(share=Sum("yen"), latest=Max("pk"))
        last = shares.filter(share__gt=0).order_by("latest").last()
        return last is not None and last["payment"] == payment.pk

    return [note for note in notes.order_by("number") if follows(note)]


def withdraw_write_off(
    note: CreditNote, *, reason: str, by: User | None, tell: bool = False
) -> None:
    with bookkeeping():
        if note.purpose != Purpose.WRITE_OFF:
            raise MoneyRefusedError(
                _("Only a write-off can be withdrawn. To bill a credit back, add a one-off charge.")
            )
        if Withdrawal.objects.filter(document=note).exists():
            raise MoneyRefusedError(_("It has been withdrawn already."))
        if note.original.credit_notes.filter(purpose=Purpose.VOID).exists():
            raise MoneyRefusedError(_("Its invoice is void, so nothing would be owed on it."))
        _withdraw(note, reason=reason, created_by=by)
        settle(note.advertiser)
        if tell:
            notices.tell_of_withdrawal(note.advertiser, [note])


def withdraw_refund(refund: Refund, *, reason: str, by: User | None) -> None:
    """The money is the payment's again, and waits to be allocated."""
    with bookkeeping():
        refund.refresh_from_db()
        if refund.payment.method != Payment.Method.BANK:
            raise MoneyRefusedError(_("Stripe has carried out a card refund, so it stands."))
        if refund.status == Refund.Status.WITHDRAWN:
            raise MoneyRefusedError(_("It has been withdrawn already."))
        refund.status = Refund.Status.WITHDRAWN
        refund.save()
        _withdraw(None, refund=refund, reason=reason, created_by=by)


def _withdraw(document: Document | None, **facts: object) -> None:
    """Mail that waits is dropped when its turn comes."""
    Withdrawal.objects.create(document_id=document.pk if document else None, **facts)
    if document:
        document.letters.filter(status=Letter.Status.WAITING).update(status=Letter.Status.NEEDLESS)
