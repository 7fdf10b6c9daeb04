"""The way out for a frozen document that holds a character the font lacks.

Invoices are checked before issue. A receipt is not refused, since the money has to be booked.
"""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from billing.mailing import items_about
from billing.models import Document
from billing.pdf import store
from delivery.models import OutboxItem
from delivery.outbox.replay import replay
from portal.console.bulk import BulkResult
from portal.models import User


def print_as_codes(documents: Iterable[Document], *, by: User | None) -> BulkResult[Document]:
    """Make each PDF and release its mail."""
    result = BulkResult[Document]()
    for document in documents:
        stuck = items_about(document).dead().filter(reason=store.MISSING_GLYPH)
        if not stuck.exists():
            result.skipped.append((document, _("No missing character is holding it up.")))
            continue
        try:
            store.stored_pdf(document, spell_out=True)
        except store.NoPdfError as error:
            result.skipped.append((document, str(error)))
        else:
            replay(stuck.values_list("pk", flat=True), by=by, states=[OutboxItem.State.DEAD])
            result.done.append(document)
    return result
