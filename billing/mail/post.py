"""Letters for customers who want paper: one print job, with a cover sheet for each envelope."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from billing.documents import wording
from billing.documents.issuing import current_issuer
from billing.documents.pdf.layout import address_lines
from billing.documents.pdf.pages import ACCENT, RIGHT, WIDTH, Column, Pages, line_height
from billing.documents.pdf.store import stored_pdf
from billing.ledger.balances import outstanding
from billing.mail.reminding import drop_needless_letters, held_letters, needless_letters
from billing.models import Letter
from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.db.locks import bookkeeping
from portal.models import Advertiser, User

Status = Letter.Status

# Each has a cover sheet to draw, within one request.
MOST_AT_ONCE = 100

# A4 folded in three, in a 長形3号 envelope, shows about 15 to 105 mm across and 12 to 57 mm down.
_WINDOW_X, _WINDOW_Y, _WINDOW_WIDTH, _WINDOW_HEIGHT = 22.0, 19.0, 76.0, 35.0
_FOLDS = (99.0, 198.0)
_ENCLOSED = (Column("同封の書類", WIDTH),)


class NotPrintedError(Exception):
    """The message says why."""


@dataclass(frozen=True)
class PrintJob:
    pdf: bytes
    held: int


def print_letters(letters: QuerySet[Letter], *, now: datetime) -> PrintJob:
    """The stored PDFs, unchanged, and no reminder that is held or has been posted.

    Raises NoPdfError too. Call it outside any transaction.
    """
    from pypdf import PdfWriter

    drop_needless_letters()
    wanted = letters.exclude(status=Status.NEEDLESS).filter(document__withdrawal=None)
    wanted = wanted.exclude(status=Status.POSTED, days_overdue__isnull=False)
    wanted = wanted.select_related("advertiser", "document").order_by("advertiser__code", "pk")
    held, envelopes = held_letters(wanted, today=timezone.localdate(now)), defaultdict(list)
    for letter in wanted:
        if letter not in held:
            envelopes[letter.advertiser].append(letter)
    printed = [letter.pk for some in envelopes.values() for letter in some]
    if held and not printed:
        raise NotPrintedError(left_out(len(held)))
    if not printed:
        raise NotPrintedError(_("None of these is still needed."))
    if len(printed) > MOST_AT_ONCE:
        raise NotPrintedError(_("Print at most %(limit)d at a time.") % {"limit": MOST_AT_ONCE})
    if nowhere := [str(each) for each in envelopes if not each.billing_address]:
        raise NotPrintedError(
            _("Enter an address first for: %(names)s") % {"names": ", ".join(nowhere)}
        )
    job = PdfWriter()
    for advertiser, some in envelopes.items():
        job.append(io.BytesIO(_cover(advertiser, some, now=now)))
        for document in dict.fromkeys(letter.document for letter in some):
            if document:
                job.append(io.BytesIO(stored_pdf(document)))
    job.write(file := io.BytesIO())
    Letter.objects.filter(pk__in=printed, status=Status.WAITING).update(printed_at=now)
    # An earlier print of these must not pass for this one, when all are marked as posted.
    Letter.objects.filter(pk__in=[each.pk for each in held]).update(printed_at=None)
    return PrintJob(file.getvalue(), held=len(held))


def left_out(held: int) -> str:
    return _(
        "Reminders not printed, since the money may have come: %(count)d. “Reminders” says why "
        "each is held. Bring the bank up to date, and match or allocate what waits."
    ) % {"count": held}


def mark_posted(letters: Iterable[Letter], *, by: User | None, today: date) -> BulkResult[Letter]:
    """Only what was printed, or “select all” would take in a letter that came a minute ago."""
    result = BulkResult[Letter]()
    with bookkeeping():
        chosen = Letter.objects.filter(pk__in=[each.pk for each in letters])
        held, needless = held_letters(chosen, today=today), set(needless_letters())
        for letter in chosen:
            if letter.status != Status.WAITING:
                result.add(letter, obstacle=_("It is not waiting to be posted."))
            elif letter.printed_at:
                result.add(letter, obstacle=None)
            elif letter in needless:
                result.add(letter, obstacle=Status.NEEDLESS.label)
            else:
                hold = held.get(letter)
                result.add(letter, obstacle=hold.why if hold else _("Print it first."))
        if doubtful := [each for each in result.done if each in held or each in needless]:
            result.warning = _(
                "These may have been paid since they were printed: %(letters)s. If one has not "
                "left yet, keep it back and choose “Mark as not posted after all”."
            ) % {"letters": name_some(doubtful)}
        posted = Letter.objects.filter(pk__in=[each.pk for each in result.done])
        posted.update(status=Status.POSTED, posted_on=today, posted_by=by)
    return result


def put_back(letters: Iterable[Letter]) -> BulkResult[Letter]:
    result = BulkResult[Letter]()
    with bookkeeping():
        for letter in Letter.objects.filter(pk__in=[each.pk for each in letters]):
            result.add(letter, obstacle=(obstacle := _obstacle_to_putting_back(letter)))
            if not obstacle:
                letter.status, letter.posted_on, letter.posted_by = Status.WAITING, None, None
                letter.save()
    return result


def _obstacle_to_putting_back(letter: Letter) -> str:
    if letter.status != Status.POSTED:
        return _("It is not marked as posted.")
    if letter.document is None:
        return ""
    if letter.document.is_withdrawn:
        return _("It was entered by mistake, and has been withdrawn.")
    same = letter.document.letters.filter(status=Status.WAITING, days_overdue=letter.days_overdue)
    return _("It is already waiting to be posted.") if same.exists() else ""


def _cover(advertiser: Advertiser, letters: Sequence[Letter], *, now: datetime) -> bytes:
    """To today's address, which may not be the one on the documents."""
    issuer, recipient = wording.issuer_party(current_issuer()), wording.recipient_party(advertiser)
    pages = Pages(footer="送付状", spell_out=True)
    for fold in _FOLDS:
        pages.y = fold
        pages.rule(x=5, width=5)
    pages.y = _WINDOW_Y
    window = [
        *address_lines(recipient),
        *wording.addressee(recipient["name"], recipient["contact"]),
    ]
    size = next(
        (size for size in (10.5, 9, 7.5) if _height(pages, window, size) <= _WINDOW_HEIGHT), 6
    )
    pages.text("\n".join(window), x=_WINDOW_X, width=_WINDOW_WIDTH, size=size)
    pages.y = _WINDOW_Y
    sender = [wording.day(timezone.localdate(now)), "", issuer["name"], *address_lines(issuer)]
    sender += [f"TEL {issuer['phone']}"] if issuer["phone"] else []
    pages.text("\n".join(sender), x=125, width=RIGHT - 125, size=9)
    pages.y = max(pages.y, 75)
    documents = [each for each in dict.fromkeys(letter.document for letter in letters) if each]
    pages.text("書類送付のご案内" if documents else "お知らせ", size=16, colour=ACCENT, align="C")
    pages.y += 6
    pages.text(
        "平素より大変お世話になっております。下記のとおりご案内いたしますので、ご確認ください。"
    )
    for words in filter(None, map(_words_of, letters)):
        pages.y += 4
        pages.text(words)
    pages.y += 6
    pages.table(_ENCLOSED, [(f"{wording.TITLES[each.kind]} {each}",) for each in documents])
    return pages.to_pdf(title="送付状", author=issuer["name"], made_at=now)


def _height(pages: Pages, lines: Sequence[str], size: float) -> float:
    return len(pages.lines("\n".join(lines), width=_WINDOW_WIDTH, size=size)) * line_height(size)


def _words_of(letter: Letter) -> str:
    if letter.days_overdue is None or letter.document is None:
        return letter.words
    invoice = letter.document.invoice
    return (
        f"請求書 {invoice.number} はお支払期限（{wording.day(invoice.due_on)}）を過ぎておりますが、"
        f"{wording.yen(outstanding(invoice))}のご入金を確認できておりません。"
        "行き違いでお支払い済みの場合は、ご容赦ください。"
    )
