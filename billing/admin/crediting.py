"""The pages that void, correct or write off one invoice."""

from datetime import date
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from billing.documents.issuing import IssuerError, NewLine
from billing.invoicing.credit_notes import (
    CreditRefusedError,
    credit_invoice,
    lines_to_correct,
    void_invoice,
    write_off,
)
from billing.ledger.balances import with_balance
from billing.mail.queueing import is_sent_unasked
from billing.models import Account, CreditNote, Invoice, Issuer
from portal.admin.fields import TextField, YenField
from portal.console.display import link_to, record_url
from portal.db.locks import bookkeeping
from portal.db_errors import DATABASE_ERRORS, classify
from portal.models import User

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class CreditForm(forms.Form):
    title: "StrOrPromise"
    explanation: "StrOrPromise"

    reason = TextField(
        label=_("Reason"),
        max_length=200,
        help_text=_("The advertiser reads this on the return invoice."),
        widget=forms.TextInput({"size": 60}),
    )
    # Makes a form that is sent twice, or by two people, credit once.
    notes_seen = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, data: Any, *, invoice: Any) -> None:
        super().__init__(data, initial={"notes_seen": invoice.credit_notes.count()})
        self.invoice = invoice

    def obstacle(self) -> "StrOrPromise":
        """Why nothing typed here could be issued, if that is known beforehand."""
        if self.invoice.is_void:
            return _("This invoice is already void.")
        if self.invoice.credited >= self.invoice.total:
            return _("This invoice has already been credited in full.")
        return ""

    def save(self, *, by: User, today: date) -> CreditNote:
        with bookkeeping():
            if self.invoice.credit_notes.count() != self.cleaned_data["notes_seen"]:
                raise CreditRefusedError(
                    _(
                        "A return invoice was issued after this page was opened, so nothing more "
                        "was. Go back to the invoice and look at it first."
                    )
                )
            return self.issue(reason=self.cleaned_data["reason"], by=by, today=today)

    def issue(self, *, reason: str, by: User, today: date) -> CreditNote:
        raise NotImplementedError


class VoidForm(CreditForm):
    title = _("Void invoice")
    explanation = _(
        "A return invoice for all that is left is issued and mailed. The next run bills this "
        "invoice's months and charges again in full, so correct the contract or the advertiser "
        "first. Money paid on it carries over to the invoice that replaces it."
    )

    def __init__(self, data: Any, *, invoice: Any) -> None:
        super().__init__(data, invoice=invoice)
        if invoice.kind == Invoice.Kind.OPENING:
            self.explanation = _(
                "For a balance that was brought in by mistake. A return invoice of its own date "
                "cancels it, and is not sent. Then import it again."
            )

    def issue(self, *, reason: str, by: User, today: date) -> CreditNote:
        return void_invoice(self.invoice, reason=reason, by=by, today=today)


class CorrectionForm(CreditForm):
    title = _("Correct invoice")
    explanation = _(
        "Enter how much to give back on each line, before tax. A return invoice is issued and "
        "mailed, and the months stay billed. To bill more, add a one-off charge instead."
    )

    def __init__(self, data: Any, *, invoice: Any) -> None:
        super().__init__(data, invoice=invoice)
        self.lines = {f"line_{line.position}": line for line in lines_to_correct(invoice)}
        for name, line in self.lines.items():
            self.fields[name] = YenField(
                label=f"{line.client} {line.description} ¥{line.yen:,}".strip(),
                help_text=_("¥%(left)s of it is left to give back.") % {"left": f"{line.left:,}"}
                if line.left != line.yen
                else "",
                required=False,
                min_value=0,
                max_value=line.yen,
            )
        self.order_fields(self.lines)

    def issue(self, *, reason: str, by: User, today: date) -> CreditNote:
        lines = [
            NewLine.like(line, yen=self.cleaned_data[name])
            for name, line in self.lines.items()
            if self.cleaned_data[name]
        ]
        return credit_invoice(self.invoice, lines=lines, reason=reason, by=by, today=today)


class WriteOffForm(CreditForm):
    title = _("Write off a shortfall")
    explanation = _(
        "For an amount that will not be collected, such as the bank fee taken from a transfer. "
        "A return invoice for exactly this amount is issued and mailed."
    )
    field_order = ("yen",)

    yen = YenField(label=_("Amount with tax (yen)"))
    is_no_fee = forms.BooleanField(
        label=_("This is more than a bank fee, and is really to be given up"), required=False
    )

    def __init__(self, data: Any, *, invoice: Any) -> None:
        super().__init__(data, invoice=invoice)
        if invoice.allocated:
            self.fields["yen"].initial = invoice.outstanding

    def clean(self) -> None:
        yen, issuer = self.cleaned_data.get("yen", 0), Issuer.objects.first()
        is_large = issuer and issuer.largest_bank_fee_yen < yen <= self.invoice.outstanding
        if is_large and not self.cleaned_data["is_no_fee"]:
            query = _(
                "¥%(yen)s is more than a bank fee. Check it, and tick the box if it is right."
            )
            self.add_error("yen", query % {"yen": f"{yen:,}"})

    def obstacle(self) -> "StrOrPromise":
        if self.invoice.outstanding > 0:
            return ""
        return super().obstacle() or _("Nothing is owed, so there is nothing to write off.")

    def issue(self, *, reason: str, by: User, today: date) -> CreditNote:
        yen = self.cleaned_data["yen"]
        return write_off(self.invoice, yen_with_tax=yen, reason=reason, by=by, today=today)


FORMS: dict[str, type[CreditForm]] = {
    "void": VoidForm,
    "correct": CorrectionForm,
    "write_off": WriteOffForm,
}


def credit_view(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, pk: Any, step: str
) -> HttpResponse:
    user: Any = request.user
    if not user.has_perms(["billing.view_invoice", "billing.credit_invoice"]):
        raise PermissionDenied
    invoice = get_object_or_404(with_balance(Invoice.objects.all()), pk=pk)
    form = FORMS[step](request.POST if request.method == "POST" else None, invoice=invoice)
    if form.is_valid():
        try:
            note = form.save(by=user, today=timezone.localdate())
        except (CreditRefusedError, IssuerError) as error:
            form.add_error(None, str(error))
        except DATABASE_ERRORS as error:
            form.add_error(None, classify(error).message)
        else:
            announce_credit(request, note, paid_before=invoice.allocated)
            return HttpResponseRedirect(record_url(Invoice, invoice.pk))
    context = {
        **model_admin.admin_site.each_context(request),
        "title": form.title,
        "opts": model_admin.opts,
        "invoice": invoice,
        "form": form,
        # A form that was sent comes back with its own refusal, and with what was typed.
        "obstacle": "" if form.is_bound else form.obstacle(),
    }
    return TemplateResponse(request, "admin/billing/invoice/credit.html", context)


def announce_credit(request: HttpRequest, note: CreditNote, *, paid_before: int) -> None:
    """Name the return invoice, and any money that it freed: paid beyond what is still owed."""
    done = _("Return invoice {number} was issued for ¥{yen}.")
    messages.success(request, format_html(str(done), number=link_to(note), yen=f"{note.total:,}"))
    if not (is_sent_unasked(note) or note.takes_back_an_import):
        messages.info(request, _("It is not sent, since those under ¥10,000 are turned off."))
    after = with_balance(Invoice.objects.all()).get(pk=note.original_id)
    if (freed := paid_before - after.allocated) > 0:
        left = _(
            "¥{yen} that was paid on this invoice is now left over. Apply it to another invoice "
            'or refund it, from <a href="{url}">the statement</a>.'
        )
        if note.purpose == CreditNote.Purpose.VOID:
            left = _(
                "¥{yen} that was paid on this invoice is now left over, and carries over when you "
                "issue it again. Otherwise apply or refund it, from "
                '<a href="{url}">the statement</a>.'
            )
        statement = record_url(Account, after.advertiser_id)
        messages.warning(request, format_html(str(left), yen=f"{freed:,}", url=statement))
