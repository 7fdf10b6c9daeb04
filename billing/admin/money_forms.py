"""The forms that enter a transfer, allocate a payment and refund one."""

import uuid
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from billing.ledger.balances import with_balance
from billing.models import Invoice, Payment
from portal.admin.fields import DayField, TextField, YenField
from portal.models import Advertiser

EARLIEST_DAY = date(2000, 1, 1)


def has_happened(day: date) -> None:
    if not EARLIEST_DAY <= day <= timezone.localdate():
        raise ValidationError(_("Enter the day on the bank's statement: from 2000 up to today."))


def bank_day(label: Any) -> DayField:
    return DayField(
        label=label,
        initial=timezone.localdate,
        validators=[has_happened],
    )


class PayerForm(forms.Form):
    advertiser = forms.ModelChoiceField(
        Advertiser.objects.all(),
        label=_("Who sent it"),
        widget=AutocompleteSelect(Payment.advertiser.field, admin.site),
    )


class SharesForm(forms.Form):
    """An amount for each invoice that is owed something, or that holds some of the payment."""

    def __init__(
        self,
        data: Mapping[str, Any] | None,
        *,
        advertiser: Advertiser,
        held: Mapping[Invoice, int] | None = None,
    ) -> None:
        super().__init__(data)
        held = held or {}
        # One that was paid since the page was shown stays, so that what was typed is not dropped.
        posted = [name.removeprefix("share_") for name in data or () if name.startswith("share_")]
        numbers = [*filter(str.isprintable, posted), *(invoice.number for invoice in held)]
        self.invoices = list(
            with_balance(Invoice.objects.filter(advertiser=advertiser))
            .filter(Q(outstanding__gt=0) | Q(number__in=numbers))
            .order_by("due_on", "number")
        )
        for invoice in self.invoices:
            field = YenField(min_value=0, required=False, initial=held.get(invoice))
            field.widget.attrs["aria-label"] = _("Amount for %(invoice)s") % {"invoice": invoice}
            self.fields[f"share_{invoice}"] = field

    def own_fields(self) -> list[forms.BoundField]:
        return [field for field in self.visible_fields() if field.name in self.base_fields]

    def rows(self) -> Iterable[tuple[Invoice, forms.BoundField, forms.BoundField | None]]:
        for invoice in self.invoices:
            tick = f"write_off_{invoice}"
            yield invoice, self[f"share_{invoice}"], self[tick] if tick in self.fields else None

    def typed_shares(self) -> dict[Invoice, int]:
        typed = {invoice: self.cleaned_data[f"share_{invoice}"] for invoice in self.invoices}
        return {invoice: yen for invoice, yen in typed.items() if yen is not None}

    def all_shares(self) -> dict[Invoice, int]:
        """An empty box means none, but only for an invoice that the page showed."""
        shown = [invoice for invoice in self.invoices if f"share_{invoice}" in self.data]
        return dict.fromkeys(shown, 0) | self.typed_shares()


class TransferForm(SharesForm):
    payment_id = forms.UUIDField(initial=uuid.uuid4, widget=forms.HiddenInput)
    yen = YenField(label=_("Amount received (yen)"))
    received_on = bank_day(_("Received on"))
    reference = TextField(label=_("Payer's name or reference"), max_length=200, required=False)
    is_another = forms.BooleanField(
        label=_("This is a further transfer, not the same one again"),
        required=False,
        widget=forms.HiddenInput,
    )
    # The sum of write-offs that the page has shown. Above a bank fee it becomes a box to tick.
    write_off_seen = forms.IntegerField(required=False, widget=forms.HiddenInput)

    def __init__(
        self, data: Mapping[str, Any] | None, *, advertiser: Advertiser, may_write_off: bool
    ) -> None:
        super().__init__(data, advertiser=advertiser)
        self.may_write_off = may_write_off
        for invoice in self.invoices if may_write_off else ():
            label = _("Write off the rest of %(invoice)s") % {"invoice": invoice}
            self.fields[f"write_off_{invoice}"] = forms.BooleanField(
                required=False, widget=forms.CheckboxInput({"aria-label": label})
            )

    def ask_whether_another(self) -> None:
        self.fields["is_another"].widget = forms.CheckboxInput()

    def clean_write_off_seen(self) -> int:
        return int(self.cleaned_data["write_off_seen"] or 0)

    def show_write_off(self, yen: int, *, is_a_fee: bool) -> None:
        field = self.fields["write_off_seen"]
        data: Any = self.data
        self.data = data = data.copy()
        data["write_off_seen"] = yen if is_a_fee else ""
        if not is_a_fee:
            field.widget = forms.CheckboxInput({"value": yen})
            self["write_off_seen"].label = _(
                "¥%(yen)s is more than a bank fee, so check the amount received. "
                "Tick only if all of it is really to be given up"
            ) % {"yen": f"{yen:,}"}

    def to_write_off(self) -> list[Invoice]:
        return [each for each in self.invoices if self.cleaned_data.get(f"write_off_{each}")]


class CardRefundForm(forms.Form):
    # How many refunds the payment had when the page was shown: a form sent twice refunds once.
    refunds_seen = forms.IntegerField(widget=forms.HiddenInput)
    yen = YenField(label=_("Amount to refund (yen)"))
    reason = TextField(label=_("Reason"), max_length=200)


class BankRefundForm(CardRefundForm):
    refunded_on = bank_day(_("Sent back on"))
    tell = forms.BooleanField(label=_("Tell the customer"), required=False)


class PeriodForm(forms.Form):
    starts_on = DayField(
        label=pgettext_lazy("date", "From"),
        required=False,
        widget=forms.DateInput({"type": "date"}),
    )
    ends_on = DayField(
        label=pgettext_lazy("date", "To"), required=False, widget=forms.DateInput({"type": "date"})
    )

    def clean(self) -> None:
        first, last = self.cleaned_data.get("starts_on"), self.cleaned_data.get("ends_on")
        if first and last and last < first:
            raise ValidationError(_("The last day cannot be before the first day."))
