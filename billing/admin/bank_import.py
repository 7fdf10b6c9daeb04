"""The page that previews a bank statement and imports it, and asks for an unknown one's columns."""

from collections.abc import Sequence
from typing import IO, Any

from django import forms
from django.contrib import admin, messages
from django.core import signing
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from billing.bank.coverage import Coverage
from billing.bank.importing import BankImport, import_statement, summary
from billing.bank.layouts import Layout
from billing.bank.reading import UnknownLayoutError
from billing.documents.issuing import IssuerError
from billing.models import Deposit
from portal.admin.fields import TextField
from portal.console.display import list_url
from portal.db_errors import DATABASE_ERRORS, classify
from portal.formats.dates import day_text
from portal.sheets import cells, files
from portal.sheets.reader import Row
from portal.sheets.remarks import UnreadableSheetError

LINES_SHOWN = 500
_SAMPLE_ROWS = 4


class StatementForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "CSV or 全銀, as the bank gives it. You will see what is booked before anything is "
            "saved."
        ),
    )


class ColumnsForm(forms.Form):
    name = TextField(label=_("Name of the bank"), max_length=100)
    day = forms.ChoiceField(label=_("Date"))
    payer = forms.ChoiceField(label=_("Payer's name"))
    deposit = forms.ChoiceField(label=_("Amount that came in"))
    withdrawal = forms.ChoiceField(label=_("Amount that went out"), required=False)
    direction = forms.ChoiceField(
        label=_("In or out"),
        required=False,
        help_text=_("Only if both amounts share a column and have no sign."),
    )
    balance = forms.ChoiceField(label=_("Balance"), required=False)

    def __init__(self, data: Any, *, headings: Sequence[str]) -> None:
        super().__init__(data)
        choices = [("", "---------"), *((each, each) for each in headings if cells.key(each))]
        for field in self.fields.values():
            if isinstance(field, forms.ChoiceField):
                field.choices = choices

    def clean(self) -> None:
        chosen = [value for name, value in self.cleaned_data.items() if value and name != "name"]
        if len(set(chosen)) < len(chosen):
            raise forms.ValidationError(_("Choose each column only once."))


def import_page(request: HttpRequest) -> HttpResponse:
    if not request.user.has_perm("billing.match_deposit"):
        raise PermissionDenied
    form = StatementForm(request.POST or None, request.FILES or None)
    if "kept" in request.POST:
        try:
            upload = _signer(request).unsign_object(
                request.POST["kept"], max_age=files.KEPT_SECONDS
            )
            file = default_storage.open(upload["kept"])
        except (signing.BadSignature, FileNotFoundError):
            gone = gettext(
                "This preview was already imported, or has expired. Choose the file again."
            )
            messages.error(request, gone)
            return HttpResponseRedirect(request.path)
        with file:
            return _go_on(request, file, upload)
    if not form.is_valid():
        return _page(request, form=form)
    file = form.cleaned_data["file"]
    return _go_on(request, file, {"name": file.name})


def _go_on(request: Any, file: IO[bytes], upload: dict[str, Any]) -> HttpResponse:
    """`upload` travels signed from step to step: the kept file, its columns, and what was shown."""
    previewed = upload.get("fingerprint")
    try:
        outcome = import_statement(
            file,
            name=upload["name"],
            by=request.user,
            today=timezone.localdate(),
            dry_run=previewed is None,
            previewed=previewed,
            pointed=Layout(**upload["columns"]) if "columns" in upload else None,
        )
    except UnknownLayoutError as unknown:
        return _ask_for_columns(request, file, upload, unknown.rows)
    except (UnreadableSheetError, IssuerError) as error:
        return _page(request, form=StatementForm(), error=str(error))
    except DATABASE_ERRORS as error:
        return _page(request, form=StatementForm(), error=classify(error).message)
    if previewed is None or outcome.differs_from_preview:
        return _preview(
            request, outcome, _kept(request, file, upload | {"fingerprint": outcome.fingerprint})
        )
    default_storage.delete(upload["kept"])
    messages.success(request, summary(outcome))
    for warning in outcome.warnings[:10]:
        messages.warning(request, warning)
    _warn_if_old(request)
    waiting = reverse("admin:billing_deposit_waiting")
    return HttpResponseRedirect(
        waiting if outcome.counts["waiting"] else list_url("billing_deposit")
    )


def _warn_if_old(request: HttpRequest) -> None:
    """Last week's download and a quiet account look alike, so a person must say which it is."""
    bank = Coverage()
    if bank.is_known and not bank.is_recent(timezone.localdate()):
        message = gettext(
            "The bank is known only through {day}, so reminders wait. Import a newer statement, "
            "or if no money has moved since, set the date under {reminders}."
        )
        url = reverse("admin:billing_invoice_reminders")
        link = format_html('<a href="{}">{}</a>', url, gettext("Reminders"))
        messages.warning(request, format_html(message, day=day_text(bank.through), reminders=link))


def _ask_for_columns(
    request: Any, file: IO[bytes], upload: dict[str, Any], rows: Sequence[Row]
) -> HttpResponse:
    """The headings are the widest row, and of several the first."""
    at = max(range(len(rows)), key=lambda n: (sum(map(bool, map(cells.key, rows[n].cells))), -n))
    headings = [cells.tidy(cell)[:100] for cell in rows[at].cells[:60]]
    if "columns" in upload or sum(map(bool, headings)) < 3:
        error = gettext("This is no bank statement that Keiji can read: it has no row of headings.")
        return _page(request, form=StatementForm(), error=error)
    form = ColumnsForm(request.POST if "day" in request.POST else None, headings=headings)
    file.seek(0)
    if form.is_valid():
        return _go_on(request, file, upload | {"columns": form.cleaned_data})
    sample = [row.cells[: len(headings)] for row in rows[at + 1 : at + 1 + _SAMPLE_ROWS]]
    return _page(
        request, columns=form, headings=headings, sample=sample, kept=_kept(request, file, upload)
    )


def _kept(request: HttpRequest, file: IO[bytes], upload: dict[str, Any]) -> str:
    file.seek(0)
    return _signer(request).sign_object(upload | {"kept": upload.get("kept") or files.keep(file)})


def _signer(request: HttpRequest) -> signing.TimestampSigner:
    return signing.TimestampSigner(salt=f"bank {request.user.pk}")


def _preview(request: HttpRequest, outcome: BankImport, kept: str) -> HttpResponse:
    rows = sorted(outcome.new, key=lambda pair: pair[0].status != Deposit.Status.WAITING)
    more = len(rows) - LINES_SHOWN
    return _page(
        request,
        outcome=outcome,
        summary=summary(outcome),
        rows=rows[:LINES_SHOWN],
        more=more,
        kept=kept,
    )


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    context |= {
        **admin.site.each_context(request),
        "title": _("Import a bank statement"),
        "opts": Deposit._meta,
    }
    return TemplateResponse(request, "admin/billing/deposit/import.html", context)
