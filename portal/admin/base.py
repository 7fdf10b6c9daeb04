"""What every admin of ours is built on. The receiver uses it too, so it imports no models."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import models, transaction
from django.db.models import Q
from django.forms import BaseInlineFormSet, ModelForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from portal.admin import stale_edits
from portal.admin.fields import SheetSpellings
from portal.admin.history import history_page
from portal.admin.list_export import ExportingAdmin
from portal.admin.list_rows import QuickList, tick_for
from portal.console.display import with_links
from portal.db.search import Search, id_in, ignoring_width
from portal.db.spellings import words_in
from portal.db_errors import DATABASE_ERRORS, Problem, classify
from portal.sales.takedowns import TakedownNotAgreedError, taking_down_only

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

M = TypeVar("M", bound=models.Model)
Context = dict[str, Any] | None
AGREED_FIELD = "_takedown_agreed"


class BaseAdmin(SheetSpellings[M], ExportingAdmin[M]):
    list_per_page = 50  # Drawing its rows is most of a list's time.
    # Shown in place of an empty list: why it is empty, and what to do first.
    empty_hint: "StrOrPromise" = ""
    # Where a pasted UUID is looked for, besides the model's own UUID columns.
    related_id_fields: tuple[str, ...] = ()
    # Read-only fields that mean nothing before the first save. They come last on the page.
    saved_fields: tuple[str, ...] = ()
    # Reverse relations whose changes belong in this record's history, such as a contract's fees.
    history_parts: tuple[str, ...] = ()

    def get_fields(self, request: HttpRequest, obj: M | None = None) -> Any:
        fields = [
            name for name in super().get_fields(request, obj) if name not in self.saved_fields
        ]
        return [*fields, *self.saved_fields] if obj else fields

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[QuickList]:
        return QuickList

    def action_checkbox(self, obj: M) -> SafeString:
        return tick_for(obj)

    def picker_label(self, record: M) -> str:
        """How another record's form offers this one."""
        return str(record)

    def picker_choices(self, request: HttpRequest, found: models.QuerySet[M]) -> models.QuerySet[M]:
        """Which of the records that match a picker's search it offers."""
        return found

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_foreignkey(db_field, request, **kwargs)
        if db_field.name in self.autocomplete_fields:
            theirs: Any = self.admin_site.get_model_admin(db_field.related_model)
            field.label_from_instance = theirs.picker_label
        return field

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: Context = None
    ) -> HttpResponse:
        if not self.has_view_or_change_permission(request):
            raise PermissionDenied  # Django would first say whether the record exists.
        response = super().history_view(request, object_id, extra_context)
        tracked = self.history_parts or hasattr(self.model, "pgh_event_model")
        if isinstance(response, TemplateResponse) and tracked:
            context = response.context_data or {}
            context["page"], context["entries"] = history_page(
                context["object"], parts=self.history_parts, number=request.GET.get("page")
            )
            response.template_name = "admin/record_history.html"
        return response

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        return [ignoring_width(name) for name in super().get_search_fields(request)]

    def get_search_results(
        self, request: HttpRequest, queryset: models.QuerySet[M], search_term: str
    ) -> tuple[models.QuerySet[M], bool]:
        """Rows that have every word in one of `search_fields`, or that a pasted id leads to."""
        lookups, words = self.get_search_fields(request), words_in(search_term)
        if not (lookups and words):
            return queryset, False
        found = _search_of(request).every_word(self.model, lookups, words)
        if pasted := id_in(search_term):
            found |= self.with_id(request, pasted)
        return queryset.filter(found), False

    def first_ids(self, found: models.QuerySet[M], count: int) -> list[Any]:
        """Which of the records that match the header's search it shows, in order."""
        return list(found.values_list("pk", flat=True)[:count])

    def with_id(self, request: HttpRequest, pasted: uuid.UUID) -> Q:
        own = [f.name for f in self.opts.concrete_fields if isinstance(f, models.UUIDField)]
        return _search_of(request).any_of(self.model, [*own, *self.related_id_fields], pasted)


def _search_of(request: HttpRequest) -> Search:
    """One for the request, since the header's box asks every list about the same advertisers."""
    is_the_headers = bool(request.resolver_match and request.resolver_match.url_name == "search")
    search: Search = vars(request).setdefault("search", Search(wants_few=is_the_headers))
    return search


class ReadOnlyAdmin(BaseAdmin[M]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False


class ClassifiedAdmin(BaseAdmin[M]):
    """Reports every refused save, delete and action in the classifier's words.

    Foreign keys and most rules are checked at COMMIT, after Django's view has returned, so the
    transaction is opened around that view. An action gets no transaction: the function it calls
    owns one, and may use the network outside it.
    """

    def writing(self) -> AbstractContextManager[object]:
        """The transaction that a save or a delete runs in."""
        return transaction.atomic()

    def asking_first(self, request: HttpRequest) -> AbstractContextManager[object]:
        """Goes around a write, and may undo it to ask the user something."""
        return nullcontext()

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Context = None,
    ) -> HttpResponse:
        seen = stale_edits.version_seen(self, request, object_id)
        context = {"version_seen": seen, **(extra_context or {})}
        if request.method == "POST":
            try:
                with self._reporting_after_commit(request, self.asking_first(request)):
                    stale_edits.refuse_if_changed(self, request, object_id, seen=seen)
                    return super().changeform_view(request, object_id, form_url, context)
            except DATABASE_ERRORS as error:
                context["problem"] = vars(request)["refusal"] = classify(error)
            except TakedownNotAgreedError as question:
                context["takedown"] = vars(request)["refusal"] = question
            for _name, uploads in request.FILES.lists():
                for upload in uploads:
                    upload.seek(0)
        # After a refusal the form is invalid, so this shows what was typed and saves nothing.
        return super().changeform_view(request, object_id, form_url, context)

    def get_form(
        self, request: HttpRequest, obj: M | None = None, change: bool = False, **kwargs: Any
    ) -> type[ModelForm[M]]:
        form = super().get_form(request, obj, change=change, **kwargs)
        problem = vars(request).get("refusal")
        return _refusing(form, problem) if problem else form

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Context = None
    ) -> HttpResponse:
        if request.method != "POST":
            return super().delete_view(request, object_id, extra_context)
        try:
            with self._reporting_after_commit(request):
                return super().delete_view(request, object_id, extra_context)
        except DATABASE_ERRORS as error:
            return self._refuse(request, classify(error, deleting=True))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would blame the user's permissions for rows that keep anyone from deleting."""
        rows, counts, forbidden, in_the_way = super().get_deleted_objects(objs, request)
        return rows, counts, set() if in_the_way else forbidden, in_the_way

    def response_action(self, request: HttpRequest, queryset: models.QuerySet[M]) -> Any:
        deleting = "delete_selected" in request.POST.getlist("action")
        try:
            if not deleting:
                return super().response_action(request, queryset)
            with self._reporting_after_commit(request):
                return super().response_action(request, queryset)
        except DATABASE_ERRORS as error:
            return self._refuse(request, classify(error, deleting=deleting))

    def save_model(self, request: HttpRequest, obj: M, form: ModelForm[M], change: bool) -> None:
        _credit(obj, request)
        super().save_model(request, obj, form, change)

    def save_formset(
        self,
        request: HttpRequest,
        form: ModelForm[M],
        formset: BaseInlineFormSet[Any, Any, Any],
        change: bool,
    ) -> None:
        for row in formset.forms:
            _credit(row.instance, request)
        super().save_formset(request, form, formset, change)

    def message_user(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        held = vars(request).get("held_messages")
        if held is None:
            super().message_user(request, *args, **kwargs)
        else:
            held.append((args, kwargs))

    @contextmanager
    def _reporting_after_commit(
        self, request: HttpRequest, around: AbstractContextManager[object] | None = None
    ) -> Iterator[None]:
        """Write, holding back Django's “was saved successfully” until it is true."""
        vars(request)["held_messages"] = []
        try:
            with around or nullcontext(), self.writing():
                yield
        finally:
            held = vars(request).pop("held_messages")
        for args, kwargs in held:
            self.message_user(request, *args, **kwargs)
        if around and request.POST.get(AGREED_FIELD):
            on_its_way = _(
                "The ads are now being taken down. Home shows them until the receiver confirms it."
            )
            self.message_user(request, on_its_way)

    def _refuse(self, request: HttpRequest, problem: Problem) -> HttpResponse:
        self.message_user(request, with_links(problem.message, problem.records), messages.ERROR)
        return HttpResponseRedirect(request.get_full_path())


class SalesAdmin(ClassifiedAdmin[M]):
    """For what is sold: writes take the sales lock first, and bookings follow in their commit."""

    def writing(self) -> AbstractContextManager[object]:
        from portal.booking import rebooking  # noqa: PLC0415 - keeps models out of this module

        return rebooking()

    def asking_first(self, request: HttpRequest) -> AbstractContextManager[object]:
        return taking_down_only(request.POST.get(AGREED_FIELD))

    def acting(self, request: HttpRequest) -> AbstractContextManager[object]:
        """The transaction of an action that may take ads down."""
        return self._reporting_after_commit(request, self.asking_first(request))


def _refusing(
    form: type[ModelForm[M]], problem: Problem | TakedownNotAgreedError
) -> type[ModelForm[M]]:
    def full_clean(self: ModelForm[M]) -> None:
        form.full_clean(self)
        field = problem.field if problem.field in self.fields else None
        if problem.message not in self.errors.get(field or "__all__", ()):
            self.add_error(field, with_links(problem.message, problem.records))

    return type(form.__name__, (form,), {"full_clean": full_clean})


def _credit(row: Any, request: HttpRequest) -> None:
    if row._state.adding and hasattr(row, "created_by_id"):
        row.created_by_id = request.user.pk
