"""The invoice, the return invoice and the receipt, drawn from their frozen rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from billing.documents.pdf.pages import ACCENT, LEFT, QUIET, RIGHT, WIDTH, Column, Pages
from billing.documents.wording import TITLES, Party, addressee, day, month, yen
from billing.models import Document, Line, Payment, Picture
from billing.models.documents import DocumentKind

REDUCED_TAX_RATE = 8

_SIDE_X, _SIDE_WIDTH = 120.0, RIGHT - 120.0
_MAIN_WIDTH = 92.0
_LOGO_HEIGHT, _SEAL_SIZE = 11.0, 19.0
_LINE_COLUMNS = (
    Column("内容", 81),
    Column("取引年月日・期間", 44),
    Column("税率", 14, "R"),
    Column("金額（税抜）", 31, "R"),
)
_AGENCY_COLUMNS = (
    Column("広告主・期間・内容", 87),
    Column("税率", 12, "R"),
    Column("掲載料", 23, "R"),
    Column("手数料", 23, "R"),
    Column("差引（税抜）", 25, "R"),
)
_PAID_COLUMNS = (Column("但し書き", 95), Column("期間", 44), Column("領収金額", 31, "R"))
_TAX_COLUMNS = (
    Column("税率区分", 26),
    Column("税抜金額", 31, "R"),
    Column("消費税額", 31, "R"),
    Column("税込金額", 31, "R"),
)
_NOTE_COLUMNS = (Column("", 36), Column("", WIDTH - 36))


@dataclass(frozen=True, kw_only=True)
class _Words:
    """What differs between the three."""

    qualified_as: str
    statement: str
    amount_label: str
    # For a line with no days of its own.
    period: str
    notes: Sequence[tuple[str, str]]
    closing: str = ""
    subject: str = ""
    is_for_tax: bool = True


def render(document: Document, *, spell_out: bool = False) -> bytes:
    """Raises MissingGlyphsError, unless `spell_out` prints such characters as their codes."""
    title = f"{TITLES[document.kind]} {document.number}"
    words = _WORDS[document.kind](document)
    lines = list(document.lines.all())
    pages = Pages(footer=title, spell_out=spell_out)
    _heading(pages, document, words)
    issuer = document.issuer if words.is_for_tax else document.issuer | {"registration_number": ""}
    parties(pages, recipient=document.recipient, issuer=issuer)
    _amount(pages, document, words)
    _lines(pages, lines, words)
    if any(line.tax_rate == REDUCED_TAX_RATE for line in lines):
        pages.text("※は軽減税率の対象です。", size=8, colour=QUIET)
    if words.is_for_tax:
        _taxes(pages, document)
    foot_notes(pages, words.notes, closing=words.closing)
    if spell_out:
        pages.text("〓[ ] は印字できない文字のコードです。", size=8, colour=QUIET)
    return pages.to_pdf(title=title, author=document.issuer["name"], made_at=document.created_at)


def _invoice_words(document: Document) -> _Words:
    invoice = document.invoice
    notes = [("お支払期限", day(invoice.due_on)), ("お振込先", document.issuer["bank_account"])]
    closing = "恐れ入りますが、振込手数料は貴社にてご負担くださいますようお願い申し上げます。"
    if invoice.carried_over == invoice.total:
        notes, closing = [], ""
    if carried := invoice.carried_over:
        notes.insert(0, ("差引お支払額", yen(invoice.total - carried)))
        notes.insert(1, ("充当額", f"{yen(carried)}（これまでのご入金・お値引きを引き継ぎました）"))
    return _Words(
        subject=invoice.subject,
        qualified_as="適格請求書",
        statement=f"{month(invoice.month)}分として、下記のとおりご請求申し上げます。",
        amount_label="ご請求金額（税込）",
        period=f"{month(invoice.month)}分",
        notes=[*notes, ("備考", invoice.note)] if invoice.note else notes,
        closing=closing,
    )


def _credit_note_words(document: Document) -> _Words:
    note = document.creditnote
    original = note.original
    statements = {
        note.Purpose.VOID: f"請求書 {original.number} を取り消し、下記の金額を返還いたします。",
        note.Purpose.WRITE_OFF: f"請求書 {original.number} を下記のとおり値引きいたします。",
    }
    reduced = f"請求書 {original.number} について、下記のとおり減額いたします。"
    sold = _period_of(list(original.lines.all())) or day(original.issued_on)
    return _Words(
        qualified_as="適格返還請求書",
        statement=statements.get(note.Purpose(note.purpose), reduced),
        amount_label="返還金額（税込）",
        period=sold,
        notes=[
            ("返還年月日", day(note.issued_on)),
            ("元の請求書", f"{original.number}（{day(original.issued_on)}発行）"),
            ("元の取引年月日", sold),
            ("理由", note.reason),
        ],
    )


def _receipt_words(document: Document) -> _Words:
    payment = document.receipt.payment
    by_card = payment.method == Payment.Method.CARD
    # An older release split tax out of a receipt, and what it issued is drawn as it was issued.
    is_for_tax = any(part["rate"] for part in document.taxes)
    closing = (
        [] if is_for_tax else ["本書はお支払いの証明です。税率と消費税額は請求書をご覧ください。"]
    )
    if not document.recipient.get("by_post"):  # On paper, it may need a revenue stamp.
        closing.append("本書は電子的に発行した領収書のため、収入印紙は貼付しておりません。")
    return _Words(
        is_for_tax=is_for_tax,
        qualified_as="",
        statement="下記の金額を、正に領収いたしました。",
        amount_label="領収金額（税込）",
        period=day(payment.received_on),
        notes=[
            ("領収日", day(payment.received_on)),
            ("お支払方法", "クレジットカード" if by_card else "銀行振込"),
        ],
        closing="\n".join(closing),
    )


_WORDS = {
    DocumentKind.INVOICE.value: _invoice_words,
    DocumentKind.CREDIT_NOTE.value: _credit_note_words,
    DocumentKind.RECEIPT.value: _receipt_words,
}


def _heading(pages: Pages, document: Document, words: _Words) -> None:
    below = words.qualified_as
    if words.is_for_tax and not document.issuer.get("registration_number"):
        below = "本書はインボイス制度の要件を満たす書類ではありません。"
    facts = f"番号　{document.number}\n発行日　{day(document.issued_on)}"
    heading(pages, TITLES[document.kind], facts=facts, below=below)


def heading(pages: Pages, title: str, *, facts: str, below: str = "") -> None:
    top = pages.y
    pages.text(facts, align="R")
    pages.y = top - 2
    pages.text(title, size=24, colour=ACCENT)
    if below:
        pages.text(below, size=8, colour=QUIET)
    pages.y += 2
    pages.rule(strong=True)
    pages.y += 7


def parties(pages: Pages, *, recipient: Party, issuer: Party) -> None:
    top = pages.y
    name, *contact = addressee(recipient["name"], recipient.get("contact", ""))
    for line in address_lines(recipient):
        pages.text(line, width=_MAIN_WIDTH)
    pages.y += 1
    pages.text(name, width=_MAIN_WIDTH, size=13)
    for line in contact:
        pages.text(line, width=_MAIN_WIDTH)
    pages.y += 1
    pages.rule(width=_MAIN_WIDTH)
    bottom, pages.y = pages.y, top
    if logo := issuer.get("logo"):
        pages.picture(_png(logo), x=_SIDE_X, width=_SIDE_WIDTH, height=_LOGO_HEIGHT)
        pages.y += _LOGO_HEIGHT + 2
    width = _SIDE_WIDTH
    if seal := issuer.get("seal"):
        width -= _SEAL_SIZE
        pages.picture(_png(seal), x=_SIDE_X + width, width=_SEAL_SIZE, height=_SEAL_SIZE)
    pages.text(issuer["name"], x=_SIDE_X, width=width, size=11)
    labelled = (("登録番号 ", issuer.get("registration_number")), ("TEL ", issuer.get("phone")))
    number, phone = (f"{label}{value}" if value else "" for label, value in labelled)
    for line in filter(None, [number, *address_lines(issuer), phone, issuer["email"]]):
        pages.text(line, x=_SIDE_X, width=width, size=9)
    pages.y = max(bottom, pages.y) + 7


def _png(sha256: str) -> bytes:
    return bytes(Picture.objects.get(pk=sha256).png)


def address_lines(party: Party) -> list[str]:
    postal_code = party["postal_code"].removeprefix("〒")
    return [line for line in (postal_code and f"〒{postal_code}", party["address"]) if line]


def _amount(pages: Pages, document: Document, words: _Words) -> None:
    pages.make_room(25)
    if words.subject:
        pages.text(f"件名　{words.subject}", size=11)
    pages.text(words.statement)
    amount_box(pages, words.amount_label, document.total, beside="　".join(words.notes[0]))


def amount_box(pages: Pages, label: str, amount: int, *, beside: str) -> None:
    top = pages.y = pages.y + 2
    pages.block(15, width=_MAIN_WIDTH)
    pages.y = top + 5
    pages.text(label, x=LEFT + 4, colour=ACCENT)
    pages.y = top + 2.6
    pages.text(f"{yen(amount)}-", width=_MAIN_WIDTH - 4, size=18, align="R")
    pages.y = top + 5
    pages.text(beside, x=_SIDE_X, width=_SIDE_WIDTH, size=10.5)
    pages.y = top + 22


def _lines(pages: Pages, lines: Sequence[Line], words: _Words) -> None:
    rows = [_cells(line, words) for line in lines]
    if not words.is_for_tax:
        pages.table(_PAID_COLUMNS, [(what, period, paid) for what, period, _rate, paid in rows])
    elif any(line.commission for line in lines):
        shares = [(line.gross, -line.commission, line.yen) for line in lines]
        cells = [
            [_under_client(line, what, period), rate, *map(yen, share)]
            for line, (what, period, rate, _net), share in zip(lines, rows, shares, strict=True)
        ]
        pages.table(_AGENCY_COLUMNS, cells)
        sums = (yen(sum(column)) for column in zip(*shares, strict=True))
        pages.row(_AGENCY_COLUMNS, ["小計", "", *sums], tinted=True)
    else:
        pages.table(_LINE_COLUMNS, rows)


def _under_client(line: Line, what: str, period: str) -> str:
    heading = f"■ {line.client}　{period}" if line.client else period
    return f"{heading}\n{what.removeprefix(line.client).lstrip()}"


def _cells(line: Line, words: _Words) -> list[str]:
    mark = " ※" if line.tax_rate == REDUCED_TAX_RATE else ""
    rate = f"{line.tax_rate}%" if line.tax_rate else "-"
    what = "\n".join(filter(None, [line.client, line.description + mark, line.detail]))
    return [what, _period_of([line]) or words.period, rate, yen(line.yen)]


def _period_of(lines: Sequence[Line]) -> str:
    days = [when for line in lines for when in (line.starts_on, line.ends_on) if when]
    ends = dict.fromkeys([min(days), max(days)] if days else [])
    return "〜".join(f"{when:%Y/%m/%d}" for when in ends)


def _taxes(pages: Pages, document: Document) -> None:
    x = RIGHT - sum(column.width for column in _TAX_COLUMNS)
    rows = [
        [
            f"{each['rate']}%対象" if each["rate"] else "対象外",
            *map(yen, (each["subtotal"], each["tax"], each["subtotal"] + each["tax"])),
        ]
        for each in document.taxes
    ]
    total = ["合計", *map(yen, (document.subtotal, document.tax, document.total))]
    pages.y += 6
    pages.make_room(pages.row_height(_TAX_COLUMNS, total) * (len(rows) + 2) + 1)
    pages.table(_TAX_COLUMNS, rows, x=x)
    pages.row(_TAX_COLUMNS, total, x=x, tinted=True)


def foot_notes(pages: Pages, notes: Sequence[tuple[str, str]], *, closing: str) -> None:
    pages.y += 8
    pages.make_room(sum(pages.row_height(_NOTE_COLUMNS, note) for note in notes) + 8)
    pages.rule()
    for note in notes:
        pages.row(_NOTE_COLUMNS, note)
    pages.y += 2
    pages.text(closing, size=8, colour=QUIET)
