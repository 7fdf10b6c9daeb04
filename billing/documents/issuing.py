"""Numbering and freezing a document, and what to check before that is done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Max, Model
from django.utils.translation import gettext as _

from billing.documents.pdf.font import characters, code_points, missing_glyphs
from billing.documents.tax import RateTotal, taxes_for, total_of
from billing.documents.wording import issuer_party, recipient_party
from billing.mail.queueing import queue_document
from billing.models import CreditNote, Document, Invoice, Issuer, Line, Receipt
from billing.models.documents import STANDARD_TAX_RATE, DocumentKind
from billing.models.issuer import validate_registration_number
from delivery.mail.sending import is_address
from portal.db.locks import bookkeeping
from portal.models import Advertiser, Contract, User

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

D = TypeVar("D", bound=Document)

_KINDS: dict[type[Document], tuple[DocumentKind, str]] = {
    Invoice: (DocumentKind.INVOICE, "INV"),
    CreditNote: (DocumentKind.CREDIT_NOTE, "RET"),
    Receipt: (DocumentKind.RECEIPT, "RCT"),
}
PRINTED_ISSUER_FIELDS = (
    "name",
    "postal_code",
    "address",
    "phone",
    "email",
    "bank_account",
    "invoice_note",
)


@dataclass(frozen=True)
class NewLine:
    description: str
    yen: int
    tax_rate: int = STANDARD_TAX_RATE
    starts_on: date | None = None
    ends_on: date | None = None
    contract: Contract | None = None
    detail: str = ""
    client: str = ""
    commission: int = 0
    corrects: Line | None = None

    @classmethod
    def like(cls, line: Line, *, yen: int) -> "NewLine":
        """An issued line again, for a return invoice."""
        days = (line.starts_on, line.ends_on)
        return cls(
            line.description,
            yen,
            line.tax_rate,
            *days,
            line.contract,
            client=line.client,
            corrects=line,
        )


class IssuerError(Exception):
    """Nothing can be issued until our own details are put right."""


def current_issuer() -> Issuer:
    issuer = Issuer.objects.first()
    if issuer is None:
        raise IssuerError(
            _("Nothing can be issued yet: enter your company's details under Set-up, Issuer.")
        )
    return issuer


def sound_issuer() -> Issuer:
    """The issuer, checked again, since its row may have been written outside the admin."""
    issuer = current_issuer()
    problems = _unprintable_fields(issuer, PRINTED_ISSUER_FIELDS)
    try:
        if issuer.registration_number:
            validate_registration_number(issuer.registration_number)
    except ValidationError as error:
        problems += error.messages
    if problems:
        message = _("Correct your company's details under Set-up, Issuer. %(problems)s")
        raise IssuerError(message % {"problems": " ".join(problems)})
    return issuer


def issue_document(
    document: D,
    *,
    advertiser: Advertiser,
    lines: Sequence[NewLine],
    issued_on: date,
    by: User | None,
    taxes: Sequence[RateTotal] | None = None,
) -> D:
    """Number and save an unsaved document, and queue its PDF and mail in the same commit.

    It refuses nothing for bad details, since booking money must not fail on them. A caller that
    can wait for a correction asks `problems_with` first.
    """
    with bookkeeping():
        issuer = current_issuer()
        _number(document, series=issuer.series)
        document.issued_on, document.created_by = issued_on, by
        document.advertiser = advertiser
        document.issuer, document.recipient = issuer_party(issuer), recipient_party(advertiser)
        document.line_count = len(lines)
        document.taxes = list(taxes or taxes_for(lines, rounding=issuer.rounding))
        document.subtotal = sum(part["subtotal"] for part in document.taxes)
        document.total = total_of(document.taxes)
        document.tax = document.total - document.subtotal
        document.save(force_insert=(Document,))
        Line.objects.bulk_create(
            Line(document=document, position=position, **vars(line))
            for position, line in enumerate(lines, start=1)
        )
        queue_document(document)
    return document


def problems_with(advertiser: Advertiser, *, lines: Iterable[NewLine] = ()) -> list[str]:
    """What would keep a document from being printed whole or from reaching this advertiser."""
    return _address_problems(advertiser) + printing_problems(advertiser, lines=lines)


def printing_problems(advertiser: Advertiser, *, lines: Iterable[NewLine] = ()) -> list[str]:
    name = "billing_name" if advertiser.billing_name else "name"
    fields = (name, "billing_contact", "billing_postal_code", "billing_address")
    problems = _unprintable_fields(advertiser, fields)
    for line in lines:
        problems += unprintable(line.description, where=line.description)
        problems += unprintable(line.client, where=line.client)
    return problems


def unprintable(text: str, *, where: "StrOrPromise") -> list[str]:
    """A message that names the characters which the font lacks, if there are any."""
    missing = missing_glyphs(text)
    if not missing:
        return []
    message = _("“%(where)s” has characters that documents cannot print: %(characters)s.")
    named = ", ".join(f"{each} ({code_points(each)})" for each in characters(missing))
    return [message % {"where": where, "characters": named}]


def _unprintable_fields(record: Model, names: Sequence[str]) -> list[str]:
    labels = {field.name: field.verbose_name for field in record._meta.fields}
    return [
        problem
        for name in names
        for problem in unprintable(getattr(record, name), where=labels[name])
    ]


def _address_problems(advertiser: Advertiser) -> list[str]:
    if advertiser.by_post:
        return [] if advertiser.billing_address else [_("It has no address to post invoices to.")]
    if not advertiser.addresses:
        return [_("It has no mail address for invoices.")]
    if wrong := " ".join(each for each in advertiser.addresses if not is_address(each)):
        return [_("“%(address)s” is not a mail address.") % {"address": wrong}]
    return []


def _number(document: Document, *, series: str) -> None:
    """The highest plus one, under the books lock. A sequence would leave gaps on rollback."""
    kind, prefix = _KINDS[type(document)]
    issued = Document.objects.filter(kind=kind, series=series)
    document.kind, document.series = kind, series
    document.serial = issued.aggregate(highest=Max("serial", default=0))["highest"] + 1
    document.number = f"{prefix}-{series}{document.serial:06}"
