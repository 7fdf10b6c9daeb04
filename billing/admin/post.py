import io
from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from billing.documents.issuing import IssuerError
from billing.documents.pdf.store import NoPdfError
from billing.mail import post
from billing.mail.reminding import held_letters, needless_letters
from billing.models import Document, Letter
from portal.admin.actions import confirmed_action
from portal.admin.base import ClassifiedAdmin, ReadOnlyAdmin
from portal.console.bulk import BulkResult
from portal.console.display import Tone, badge, link_to

Letters = QuerySet[Letter]
Status = Letter.Status

STAMP_DUTY_FROM_YEN = 50_000


class WaitingFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Status.choices[1:], ("all", _("All"))]

    def choices(self, changelist: Any) -> Iterator[Any]:
        usual, *others = super().choices(changelist)
        yield from (usual | {"display": Status.WAITING.label}, *others)

    def queryset(self, request: HttpRequest, queryset: Letters) -> Letters:
        status = self.value() or ("all" if request.GET.get("q") else Status.WAITING)
        return queryset if status == "all" else queryset.filter(status=status)


@admin.register(Letter)
class LetterAdmin(ReadOnlyAdmin[Letter], ClassifiedAdmin[Letter]):
    list_display = ("what", "customer", "address", "state", "created_at", "posted_on")
    list_select_related = ("advertiser", "document")
    list_filter = (WaitingFilter,)
    search_fields = ("advertiser__code", "advertiser__name", "document__number")
    fields = ("document", "words", "customer", "address", "state", "posted_on", "posted_by")
    actions = ("print_letters", "mark_posted", "put_back")
    empty_hint = _("Nothing waits to be posted. Documents come here for customers who want paper.")

    def prepare_rows(self, records: Iterable[Any]) -> None:
        letters = list(records)
        held = held_letters(letters, today=timezone.localdate())
        needless = set(needless_letters())
        for letter in letters:
            letter.hold, letter.is_needless = held.get(letter), letter in needless

    def has_send_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("billing.send_document")

    @admin.action(description=_("Print as one PDF"), permissions=["send"])
    def print_letters(self, request: HttpRequest, letters: Letters) -> Any:
        try:
            job = post.print_letters(letters, now=timezone.now())
        except (post.NotPrintedError, NoPdfError, IssuerError) as error:
            self.message_user(request, str(error), messages.ERROR)
            return None
        if job.held:
            self.message_user(request, post.left_out(job.held), messages.WARNING)
        name = f"post-{timezone.localdate()}.pdf"
        return FileResponse(io.BytesIO(job.pdf), as_attachment=True, filename=name)

    @confirmed_action(description=_("Mark as posted"), permissions=["send"])
    def mark_posted(self, request: Any, letters: Letters) -> BulkResult[Letter]:
        return post.mark_posted(letters, by=request.user, today=timezone.localdate())

    @confirmed_action(description=_("Mark as not posted after all"), permissions=["send"])
    def put_back(self, request: HttpRequest, letters: Letters) -> BulkResult[Letter]:
        return post.put_back(letters)

    @admin.display(description=_("document"), ordering="document__number")
    def what(self, letter: Letter) -> str:
        paper = letter.document
        if paper and paper.kind == Document.Kind.RECEIPT and paper.total >= STAMP_DUTY_FROM_YEN:
            return format_html("{} {}", letter, badge(_("Revenue stamp?"), Tone.WARNING))
        return str(letter)

    @admin.display(description=_("advertiser"), ordering="advertiser__code")
    def customer(self, letter: Letter) -> str:
        return link_to(letter.advertiser)

    @admin.display(description=_("address"))
    def address(self, letter: Letter) -> str:
        return letter.advertiser.billing_address or badge(_("No address"), Tone.BAD)

    @admin.display(description=_("status"), ordering="status")
    def state(self, letter: Any) -> str:
        if not hasattr(letter, "hold"):
            self.prepare_rows([letter])
        if letter.is_needless:
            return badge(Status.NEEDLESS.label, Tone.QUIET)
        if letter.hold:
            return format_html(
                "{} {}", badge(_("Do not post yet"), Tone.WARNING), capfirst(letter.hold.label)
            )
        if letter.status == Status.WAITING and letter.printed_at:
            return badge(_("Printed, not posted"), Tone.WARNING)
        tones = {Status.WAITING.value: Tone.BUSY, Status.POSTED.value: Tone.GOOD}
        return badge(letter.get_status_display(), tones.get(letter.status, Tone.QUIET))
