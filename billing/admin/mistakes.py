"""The “Entered by mistake” action of transfers, write-offs and refunds."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from django import forms
from django.contrib import admin
from django.utils.html import format_html
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from billing.documents.wording import yen
from billing.ledger.payments import MoneyRefusedError
from billing.models import Document, Payment
from portal.admin.fields import TextField
from portal.console.bulk import BulkResult
from portal.console.display import Tone, badge
from portal.db.locks import bookkeeping

Row = TypeVar("Row")

MISTAKE = pgettext_lazy("action", "Entered by mistake")


class MistakeForm(forms.Form):
    reason = TextField(
        label=_("What was wrong"), max_length=200, help_text=_("Only staff see this.")
    )


class TellingForm(MistakeForm):
    tell = forms.BooleanField(
        label=_("Tell the customer"),
        required=False,
        initial=True,
        help_text=_("They get an apology that names what no longer counts."),
    )


def withdraw_each(
    rows: Iterable[Row], withdraw: Callable[..., None], **how: Any
) -> BulkResult[Row]:
    result = BulkResult[Row]()
    with bookkeeping():
        for row in rows:
            try:
                withdraw(row, **how)
            except MoneyRefusedError as refusal:
                result.add(row, obstacle=str(refusal))
            else:
                result.done.append(row)
    return result


def amount_of(amount: int, *, is_withdrawn: bool) -> str:
    """An export leaves out what is struck through, so no sum takes it in."""
    if not is_withdrawn:
        return yen(amount)
    return format_html(
        "<s>{}</s> {}", yen(amount), badge(gettext("Withdrawn as a mistake"), Tone.BAD)
    )


@admin.display(description=_("Withdrawn as a mistake"))
def withdrawn_amount(record: Document | Payment) -> int | None:
    if not record.is_withdrawn:
        return None
    return record.yen if isinstance(record, Payment) else record.total
