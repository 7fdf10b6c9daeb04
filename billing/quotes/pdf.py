"""The quote on paper, drawn once from its frozen row."""

from datetime import date

from billing.documents.pdf.layout import amount_box, foot_notes, heading, parties
from billing.documents.pdf.pages import RIGHT, Column, Pages
from billing.documents.pdf.store import keep_pdf, read_pdf
from billing.documents.wording import day, yen
from billing.models import Quote, QuoteFile
from billing.models.documents import STANDARD_TAX_RATE
from billing.quotes.offer import Offer, OfferLine, offer_in
from portal.models.contracts import BillingCycle, BillingTiming

TITLE = "見積書"
_LINE_COLUMNS = (Column("掲載校", 106), Column("掲載期間", 48), Column("秒数", 16, "R"))
_SUM_COLUMNS = (Column("", 72), Column("", 34, "R"))


def stored_pdf(quote: Quote) -> bytes:
    """Raises NoPdfError. Storage may be across the network: call it outside any transaction."""
    files = QuoteFile.objects.filter(quote=quote)
    if not files.exists():
        name, digest = keep_pdf(render(quote), number=quote.number, issued_on=quote.issued_on)
        row = QuoteFile(quote=quote, file=name, sha256=digest)
        QuoteFile.objects.bulk_create([row], ignore_conflicts=True)
    stored = files.get()
    return read_pdf(stored.file.name, sha256=stored.sha256, number=quote.number)


def file_name(quote: Quote) -> str:
    return f"{quote.number}.pdf"


def render(quote: Quote) -> bytes:
    offer, title = offer_in(quote), f"{TITLE} {quote.number}"
    # A rare character in a school's name must not hold up a sale.
    pages = Pages(footer=title, spell_out=True)
    heading(pages, TITLE, facts=f"番号　{quote.number}\n発行日　{day(quote.issued_on)}")
    parties(pages, recipient=quote.recipient, issuer=quote.issuer)
    client = f"（{offer.client} 様分）" if offer.client else ""
    pages.text(f"件名　校内モニター広告の掲載{client}", size=11)
    pages.text("下記のとおりお見積り申し上げます。")
    label = "お見積金額（税込）" if offer.ends_on else "月額（税込）"
    amount_box(pages, label, quote.total, beside=f"有効期限　{day(quote.valid_until)}")
    pages.table(_LINE_COLUMNS, [_cells(line) for line in offer.lines])
    _sums(pages, quote, offer)
    notes = [
        ("有効期限", f"{day(quote.valid_until)}（この日まで掲載の秒数を確保いたします）"),
        ("ご請求", _billing(offer)),
        ("契約番号", offer.contract),
        ("備考", offer.note),
    ]
    closing = "掲載校は発行日時点のものです。広告は、当社の審査と学校の了承を経て掲載いたします。"
    foot_notes(pages, [note for note in notes if note[1]], closing=closing)
    return pages.to_pdf(title=title, author=quote.issuer["name"], made_at=quote.created_at)


def _cells(line: OfferLine) -> list[str]:
    title = f"{line.loop}（{len(line.schools)}校）" if line.loop else f"{len(line.schools)}校"
    schools = "、".join(line.schools)
    return [f"{title}\n{schools}", _period(line.starts_on, line.ends_on), f"{line.seconds}秒"]


def _period(first: date, last: date | None) -> str:
    return f"{first:%Y/%m/%d}〜{last:%Y/%m/%d}" if last else f"{first:%Y/%m/%d}〜"


def _sums(pages: Pages, quote: Quote, offer: Offer) -> None:
    rows = [(f"月額（{day(since)}から、税抜）", yen(fee)) for since, fee in offer.fees]
    if offer.ends_on:
        rows.append(("広告掲載料（全期間、税抜）", yen(offer.gross)))
    if offer.commission:
        rows += [("手数料", yen(-offer.commission)), ("差引（税抜）", yen(quote.subtotal))]
    rows.append((f"消費税（{STANDARD_TAX_RATE}%）", yen(quote.tax)))
    x = RIGHT - sum(column.width for column in _SUM_COLUMNS)
    pages.y += 4
    pages.make_room(pages.row_height(_SUM_COLUMNS, rows[0]) * (len(rows) + 1))
    for row in rows:
        pages.row(_SUM_COLUMNS, row, x=x)
    pages.row(_SUM_COLUMNS, ("合計（税込）", yen(quote.total)), x=x, tinted=True)


def _billing(offer: Offer) -> str:
    cycles = {BillingCycle.MONTHLY: "毎月", BillingCycle.ONCE: "全期間分を一括"}
    cycle = cycles.get(offer.billing_cycle, f"{offer.billing_cycle.value}か月ごと")
    return f"{cycle}、{'前払い' if offer.billing_timing == BillingTiming.ADVANCE else '後払い'}"
