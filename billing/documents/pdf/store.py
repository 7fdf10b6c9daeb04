"""A document's PDF is made once. From then on, every copy is those bytes, checked by their hash."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from billing.documents.pdf.layout import render
from billing.documents.pdf.pages import MissingGlyphsError
from billing.mail.queueing import items_about
from billing.models import Document, DocumentFile
from delivery.models import OutboxItem
from delivery.outbox.replay import replay
from portal.console.bulk import BulkResult
from portal.media.storage import save_whole
from portal.models import User

MISSING_GLYPH = "missing_glyph"
DAMAGED = "pdf_damaged"
STORAGE_FAILED = "storage_failed"


class NoPdfError(Exception):
    """`reason` is one of the three above. Only a storage failure can pass by itself."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def stored_pdf(document: Document, *, spell_out: bool = False) -> bytes:
    """Storage may be across the network: call this outside any transaction."""
    files = DocumentFile.objects.filter(document=document.pk)
    if not files.exists():
        _store(document, spell_out=spell_out)
    stored = files.get()
    return read_pdf(stored.file.name, sha256=stored.sha256, number=document.number)


def file_name(document: Document) -> str:
    return f"{'取消済_' if document.is_withdrawn else ''}{document.number}.pdf"


def probe_storage() -> None:
    with _using_storage():
        default_storage.delete(default_storage.save("documents/probe", ContentFile(b"")))


def _store(document: Document, *, spell_out: bool) -> None:
    try:
        content = render(document, spell_out=spell_out)
    except MissingGlyphsError as error:
        detail = _("The font cannot print these characters of %(number)s: %(characters)s")
        words = {"number": document.number, "characters": error}
        raise NoPdfError(MISSING_GLYPH, detail % words) from error
    name, digest = keep_pdf(content, number=document.number, issued_on=document.issued_on)
    # The file comes first, so a row never names a missing one. Of two at once, the first stands.
    row = DocumentFile(document_id=document.pk, file=name, sha256=digest)
    DocumentFile.objects.bulk_create([row], ignore_conflicts=True)


def keep_pdf(content: bytes, *, number: str, issued_on: date) -> tuple[str, str]:
    """Returns the stored file's name and its SHA-256."""
    digest = hashlib.sha256(content).hexdigest()
    name = f"documents/{issued_on.year}/{number}-{digest}.pdf"
    with _using_storage():
        save_whole(name, ContentFile(content))
    return name, digest


def read_pdf(name: str, *, sha256: str, number: str) -> bytes:
    content = b""
    with _using_storage():
        if default_storage.exists(name):
            with default_storage.open(name) as file:
                content = file.read()
    if hashlib.sha256(content).hexdigest() != sha256:
        detail = _("The PDF of %(number)s is missing or has been altered: %(file)s")
        raise NoPdfError(DAMAGED, detail % {"number": number, "file": name})
    return content


@contextmanager
def _using_storage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each storage backend has errors of its own.
        detail = _("The file storage failed: %(error)s") % {"error": error}
        raise NoPdfError(STORAGE_FAILED, detail) from error


def print_as_codes(documents: Iterable[Document], *, by: User | None) -> BulkResult[Document]:
    """The way out for a frozen document that holds a character the font lacks.

    Invoices are checked before issue. A receipt is not refused, since the money has to be posted.
    Make each PDF and release its mail.
    """
    result = BulkResult[Document]()
    for document in documents:
        stuck = items_about(document).dead().filter(reason=MISSING_GLYPH)
        if not stuck.exists():
            result.skipped.append((document, _("No missing character is holding it up.")))
            continue
        try:
            stored_pdf(document, spell_out=True)
        except NoPdfError as error:
            result.skipped.append((document, str(error)))
        else:
            replay(stuck.values_list("pk", flat=True), by=by, states=[OutboxItem.State.DEAD])
            result.done.append(document)
    return result
