"""A document's PDF is made once. From then on, every copy is those bytes, checked by their hash."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from billing.models import Document, DocumentFile
from billing.pdf.documents import render
from billing.pdf.sheet import MissingGlyphsError
from portal.media.storage import save_whole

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
    return _read(files.get(), number=document.number)


def file_name(document: Document) -> str:
    return f"{document.number}.pdf"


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
    digest = hashlib.sha256(content).hexdigest()
    name = f"documents/{document.issued_on.year}/{document.number}-{digest}.pdf"
    with _using_storage():
        save_whole(name, ContentFile(content))
    # The file comes first, so a row never names a missing one. Of two at once, the first stands.
    row = DocumentFile(document_id=document.pk, file=name, sha256=digest)
    DocumentFile.objects.bulk_create([row], ignore_conflicts=True)


def _read(stored: DocumentFile, *, number: str) -> bytes:
    content = b""
    with _using_storage():
        if default_storage.exists(stored.file.name):
            with default_storage.open(stored.file.name) as file:
                content = file.read()
    if hashlib.sha256(content).hexdigest() != stored.sha256:
        detail = _("The PDF of %(number)s is missing or has been altered: %(file)s")
        raise NoPdfError(DAMAGED, detail % {"number": number, "file": stored.file.name})
    return content


@contextmanager
def _using_storage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each storage backend has errors of its own.
        detail = _("The file storage failed: %(error)s") % {"error": error}
        raise NoPdfError(STORAGE_FAILED, detail) from error
