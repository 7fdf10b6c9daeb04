"""What the admins of all issued documents share: search, the PDF, and its mail."""

import io
from collections.abc import Iterable
from datetime import date
from typing import Any, ClassVar, TypeVar, cast

from django.contrib import admin, messages
from django.contrib.admin.utils import quote, unquote
from django.contrib.auth import get_permission_codename
from django.core.exceptions import PermissionDenied
from django.db.models import Model, OuterRef, QuerySet, Subquery, prefetch_related_objects
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from billing.admin.mistakes import amount_of, withdrawn_amount
from billing.admin.ranges import IssuedBetween, TotalBetween
from billing.documents.pdf import store
from billing.documents.pdf.store import print_as_codes
from billing.mail import queueing
from billing.models import CreditNote, Document, Invoice, Letter, Receipt
from delivery.models import OutboxItem
from delivery.outbox.explain import explain
from portal.admin.actions import confirmed_action
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.console.bulk import BulkResult
from portal.console.display import NOTHING, Tone, badge, link_to, record_url, status_badge
from portal.models import User

D = TypeVar("D", bound=Document)

_MODELS: dict[str, type[Model]] = {
    Document.Kind.INVOICE: Invoice,
    Document.Kind.CREDIT_NOTE: CreditNote,
    Document.Kind.RECEIPT: Receipt,
}


def _is_for_tax(document: Document) -> bool:
    """A receipt only proves payment of a sale that an invoice has already counted."""
    return (
        document.kind in (Document.Kind.INVOICE, Document.Kind.CREDIT_NOTE)
        and not document.is_withdrawn
    )


class IssuedAdmin(ReadOnlyAdmin[D], ClassifiedAdmin[D]):
    """Offers the columns `counterparty`, `amount`, `pdf_link` and `mail_status`, and the page
    fields `line_table` and `mail_history`."""

    list_filter: ClassVar[Any] = (IssuedBetween, TotalBetween)
    list_select_related: ClassVar[Any] = ("advertiser", "withdrawal")
    export_also: tuple[Any, ...] = (
        "advertiser__code",
        "issued_on",
        "first_day",
        "last_day",
        "before_tax",
        "tax_amount",
        withdrawn_amount,
    )
    change_form_template: ClassVar[Any] = "admin/billing/withdrawable.html"
    search_fields: ClassVar[Any] = (
        "number",
        "recipient__name",
        "advertiser__name",
        "advertiser__code",
    )
    search_help_text = _("A number, or the counterparty's name (then or now) or code.")
    actions: Any = ("send_again", "spell_out")
    ordering: ClassVar[Any] = ("-issued_on", "-number")
    show_facets = admin.ShowFacets.NEVER

    def get_queryset(self, request: HttpRequest) -> QuerySet[D]:
        letters = Letter.objects.filter(document=OuterRef("pk"), days_overdue=None).order_by("-pk")
        documents: QuerySet[D] = (
            super()
            .get_queryset(request)
            .annotate(
                mail_state=queueing.latest_mail_state(),
                post_state=Subquery(letters.values("status")[:1]),
            )
        )
        return documents

    def has_send_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.send_document")

    @admin.display(description=_("counterparty"), ordering="advertiser__code")
    def counterparty(self, document: Document) -> str:
        return link_to(document.advertiser, document.recipient["name"])

    @admin.display(description=_("total"), ordering="total")
    def amount(self, document: Document) -> str:
        return amount_of(document.total, is_withdrawn=document.is_withdrawn)

    def prepare_rows(self, records: Iterable[D]) -> None:
        prefetch_related_objects(list(records), "lines")

    @admin.display(description=_("first day"))
    def first_day(self, document: Document) -> date | None:
        return min(
            (line.starts_on for line in document.lines.all() if line.starts_on), default=None
        )

    @admin.display(description=_("last day"))
    def last_day(self, document: Document) -> date | None:
        return max((line.ends_on for line in document.lines.all() if line.ends_on), default=None)

    @admin.display(description=_("before tax"))
    def before_tax(self, document: Document) -> int | None:
        return document.subtotal if _is_for_tax(document) else None

    @admin.display(description=_("tax"))
    def tax_amount(self, document: Document) -> int | None:
        return document.tax if _is_for_tax(document) else None

    @admin.display(description=_("PDF"))
    def pdf_link(self, document: Document) -> str:
        if document.kind == Document.Kind.OPENING:
            return NOTHING
        url = reverse("admin:billing_document_pdf", args=[quote(document.pk)])
        return format_html(
            '<a href="{}">{}</a>', url, _("Withdrawn PDF") if document.is_withdrawn else _("PDF")
        )

    @admin.display(description=_("mail"))
    def mail_status(self, document: Any) -> str:
        state = document.mail_state
        if document.post_state and state != OutboxItem.State.DEAD:
            posted = document.post_state == Letter.Status.POSTED
            return badge(
                Letter.Status(document.post_state).label, Tone.GOOD if posted else Tone.BUSY
            )
        return status_badge(OutboxItem(state=state), "state") if state else NOTHING

    @admin.display(description=_("lines"))
    def line_table(self, document: Document) -> str:
        return render_to_string("admin/billing/document/lines.html", {"document": document})

    @admin.display(description=_("mail"))
    def mail_history(self, document: Document) -> str:
        items = queueing.items_about(document).exclude(kind=queueing.PDF, state="sent")
        context = {"items": explain(items), "letters": document.letters.order_by("pk")}
        return render_to_string("admin/billing/document/mail.html", context)

    @confirmed_action(
        description=_("Send again"),
        explanation=_(
            "The same PDF goes to each advertiser's current addresses, or among the letters to "
            "post. This is not a re-issue."
        ),
        permissions=["send"],
    )
    def send_again(self, request: HttpRequest, documents: QuerySet[D]) -> BulkResult[Document]:
        result = queueing.send_again(documents, by=cast("User", request.user))
        return self._logged(request, result, _("Sent again."))

    @confirmed_action(
        description=_("Print missing characters as codes"),
        explanation=_(
            "For a document whose PDF could not be made. Each character that the font lacks is "
            "printed as 〓 with its code, and the mail goes out. The PDF cannot be changed later."
        ),
        permissions=["send"],
    )
    def spell_out(self, request: HttpRequest, documents: QuerySet[D]) -> BulkResult[Document]:
        result = print_as_codes(documents, by=cast("User", request.user))
        return self._logged(request, result, _("Printed missing characters as codes."))

    def _logged(
        self, request: HttpRequest, result: BulkResult[Document], what: Any
    ) -> BulkResult[Document]:
        for document in result.done:
            self.log_change(request, cast("D", document), str(what))
        return result


@admin.register(Document)
class DocumentAdmin(IssuedAdmin[Document]):
    list_display = (
        "number",
        "kind",
        "issued_on",
        "counterparty",
        "amount",
        "mail_status",
        "pdf_link",
    )
    list_filter = (*IssuedAdmin.list_filter, "kind")
    fields = (
        "record",
        "issued_on",
        "counterparty",
        "line_table",
        "pdf_link",
        "digest",
        "mail_history",
    )
    empty_hint = _("Invoices, return invoices and receipts are kept here once they are issued.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Document]:
        return super().get_queryset(request).exclude(kind=Document.Kind.OPENING)

    @admin.display(description=_("document"))
    def record(self, document: Document) -> str:
        url = record_url(_MODELS[document.kind], document.pk)
        return format_html('{} <a href="{}">{}</a>', document.get_kind_display(), url, document)

    @admin.display(description=_("SHA-256"))
    def digest(self, document: Document) -> str:
        return document.pdf.sha256 if hasattr(document, "pdf") else NOTHING

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.pdf_view)
        return [path("<object_id>/pdf/", view, name="billing_document_pdf"), *super().get_urls()]

    def pdf_view(self, request: HttpRequest, object_id: str) -> HttpResponseBase:
        """For those who may view all documents, or this one's kind."""
        kinds = [kind for kind, model in _MODELS.items() if self._may_view(request, model)]
        if not kinds:
            raise PermissionDenied
        document = self.get_object(request, unquote(object_id))
        if document is None:
            raise Http404
        if document.kind not in kinds:
            raise PermissionDenied
        try:
            content = io.BytesIO(store.stored_pdf(document))
        except store.NoPdfError as error:
            self.message_user(request, str(error), messages.ERROR)
            model = Document if self.has_view_permission(request) else _MODELS[document.kind]
            return HttpResponseRedirect(record_url(model, document.pk))
        return FileResponse(content, as_attachment=True, filename=store.file_name(document))

    def _may_view(self, request: HttpRequest, model: type[Model]) -> bool:
        own = f"billing.{get_permission_codename('view', model._meta)}"
        return self.has_view_permission(request) or request.user.has_perm(own)


@admin.register(Receipt)
class ReceiptAdmin(IssuedAdmin[Receipt]):
    list_display = ("number", "issued_on", "counterparty", "amount", "mail_status", "pdf_link")
    fields = (
        "number",
        "issued_on",
        "counterparty",
        "payment",
        "line_table",
        "pdf_link",
        "mail_history",
    )
    related_id_fields = ("payment",)
    empty_hint = _(
        "A receipt is issued by itself for each payment, unless those for transfers are turned off."
    )
