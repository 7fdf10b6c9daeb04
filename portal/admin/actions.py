"""Bulk actions that show their exact rows first, act on only those, and account for each."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.core import signing
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from portal.admin.fields import TextField
from portal.console.bulk import BulkResult, why_skipped
from portal.console.display import with_links
from portal.db_errors import DATABASE_ERRORS, classify
from portal.sales.takedowns import TakedownNotAgreedError

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

MAX_ROWS = 10_000
# One field for all ids, since Django refuses a form of more than 1,000 fields.
ROWS_FIELD = "_confirmed_rows"


class ActionFailedError(Exception):
    """Nothing was done. The confirmation page comes back with this message."""


class CappedPaginator(Paginator[Any]):
    """For a table of millions. It counts no further than an action could go."""

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by()[: MAX_ROWS + 1].count())

    @property
    def capped_at(self) -> int | None:
        return MAX_ROWS if self.count > MAX_ROWS else None


class RowsForm(forms.Form):
    """A form whose choices depend on the chosen rows."""

    def fit_to(self, rows: QuerySet[Any]) -> None:
        raise NotImplementedError


class ReasonForm(forms.Form):
    reason = TextField(
        label=gettext_lazy("Reason"), max_length=1000, widget=forms.Textarea({"rows": 3})
    )


Act = Callable[..., BulkResult[Any]]
Action = Callable[[Any, HttpRequest, QuerySet[Any]], HttpResponse | None]


def confirmed_action(
    *,
    description: "StrOrPromise",
    permissions: Sequence[str],
    explanation: "StrOrPromise" = "",
    form: type[forms.Form] = forms.Form,
    fingerprint: Callable[[Any], str] | None = None,
) -> Callable[[Act], Action]:
    """Make an admin action of `act(admin, request, rows, **cleaned_data) -> BulkResult`.

    `act` runs outside any transaction. A database error brings the page back with what was typed.
    With `fingerprint`, it also gets as `seen` those of the rows as they were shown.
    """

    def decorate(act: Act) -> Action:
        @admin.action(description=description, permissions=permissions)
        @wraps(act)
        def action(
            model_admin: admin.ModelAdmin[Any], request: HttpRequest, chosen: QuerySet[Any]
        ) -> HttpResponse | None:
            confirmed = ROWS_FIELD in request.POST
            shown = _confirmed_rows(request) if confirmed else {}
            ids = list(shown) if confirmed else _ids_of(chosen)
            if len(ids) > MAX_ROWS:
                refusal = _("Nothing was done: choose at most %(limit)d rows at a time.")
                model_admin.message_user(request, refusal % {"limit": MAX_ROWS}, messages.ERROR)
                return None
            # Not `chosen`: by now the list's filter may match other rows than were shown.
            rows = model_admin.get_queryset(request).filter(pk__in=ids)
            answers = form(request.POST if confirmed else None)
            if isinstance(answers, RowsForm):
                answers.fit_to(rows)
            page: dict[str, Any] = {
                "title": description,
                "explanation": explanation,
                "action": act.__name__,
            }
            bound = partial(act, seen=set(shown.values())) if fingerprint else act
            try:
                if answers.is_valid() and _carry_out(
                    bound, model_admin, request, rows, answers, ids
                ):
                    return None
            except TakedownNotAgreedError as question:
                page["takedown"] = question
            return _ask(model_admin, request, rows, answers, page, fingerprint or _no_print)

        return action

    return decorate


def asks_before_takedown(act: Act) -> Act:
    """Goes under `confirmed_action` in a `SalesAdmin`, for an act that may take ads down.

    The act then runs in one transaction that may be rolled back, so it must not use the network.
    """

    @wraps(act)
    def guarded(
        model_admin: Any, request: HttpRequest, *args: Any, **answers: Any
    ) -> BulkResult[Any]:
        with model_admin.acting(request):
            return act(model_admin, request, *args, **answers)

    return guarded


def report(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, outcome: BulkResult[Any]
) -> None:
    counts = {"done": outcome.count, "skipped": len(outcome.skipped)}
    model_admin.message_user(
        request,
        _("Done: %(done)d. Skipped: %(skipped)d.") % counts,
        messages.WARNING if outcome.skipped else messages.SUCCESS,
    )
    for sentence in why_skipped(outcome.skipped):
        model_admin.message_user(request, sentence, messages.WARNING)
    if outcome.warning:
        model_admin.message_user(request, outcome.warning, messages.WARNING)
    if outcome.next_step:
        model_admin.message_user(request, outcome.next_step)


def add_refusal(form: forms.Form, error: Exception) -> None:
    """Shows a database error beside the field at fault, if the form has it."""
    problem = classify(error)
    form.add_error(
        problem.field if problem.field in form.fields else None,
        with_links(problem.message, problem.records),
    )


def sign_rows(rows: Sequence[Any], fingerprint: Callable[[Any], str], *, path: str) -> str:
    """`ROWS_FIELD`, for a post to this path. A page that shows the exact effect may carry it."""
    return signing.dumps({str(row.pk): fingerprint(row) for row in rows}, salt=path)


def _ids_of(rows: QuerySet[Any]) -> list[str]:
    return [str(pk) for pk in rows.values_list("pk", flat=True)[: MAX_ROWS + 1]]


def _no_print(row: object) -> str:
    return ""


def _confirmed_rows(request: HttpRequest) -> dict[str, str]:
    try:
        return dict(signing.loads(request.POST[ROWS_FIELD], salt=request.path))
    except (signing.BadSignature, ValueError) as error:
        raise BadRequest("The confirmed rows are not the ones that were shown.") from error


def _carry_out(
    act: Act,
    model_admin: admin.ModelAdmin[Any],
    request: HttpRequest,
    rows: QuerySet[Any],
    answers: forms.Form,
    ids: list[str],
) -> bool:
    try:
        gone = sorted(set(ids) - set(_ids_of(rows)))
        result = act(model_admin, request, rows, **answers.cleaned_data)
    except ActionFailedError as error:
        answers.add_error(None, str(error))
        return False
    except DATABASE_ERRORS as error:
        add_refusal(answers, error)
        return False
    result.skipped += [(pk, _("It no longer exists.")) for pk in gone]
    report(model_admin, request, result)
    return True


def _ask(
    model_admin: admin.ModelAdmin[Any],
    request: HttpRequest,
    rows: QuerySet[Any],
    answers: forms.Form,
    page: dict[str, Any],
    fingerprint: Callable[[Any], str],
) -> HttpResponse:
    related = model_admin.get_list_select_related(request)
    shown = list(rows.select_related(*related) if isinstance(related, list | tuple) else rows)
    context = {
        **model_admin.admin_site.each_context(request),
        **page,
        "opts": model_admin.opts,
        "rows": shown,
        "signed_rows": sign_rows(shown, fingerprint, path=request.path),
        "form": answers,
        "media": model_admin.media + answers.media,
    }
    own = f"admin/{model_admin.opts.app_label}/{model_admin.opts.model_name}/confirm_action.html"
    return TemplateResponse(request, [own, "admin/confirm_action.html"], context)
