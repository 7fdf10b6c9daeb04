"""A customer's statement on paper. It is drawn afresh each time, and is no tax document."""

from datetime import date, datetime

from django.utils import timezone, translation

from billing.documents.issuing import current_issuer
from billing.documents.pdf.layout import heading, parties
from billing.documents.pdf.pages import QUIET, Column, Pages
from billing.documents.wording import day, issuer_party, recipient_party, yen
from billing.ledger.statements import statement_of
from billing.models import Document
from portal.models import Advertiser

TITLE = "お取引明細書"
_COLUMNS = (
    Column("日付", 26),
    Column("内容", 60),
    Column("ご請求", 28, "R"),
    Column("ご入金・減額", 28, "R"),
    Column("残高", 28, "R"),
)


def render_statement(
    advertiser: Advertiser, *, starts_on: date | None, ends_on: date | None, now: datetime
) -> bytes:
    """Raises IssuerError."""
    issuer, today = issuer_party(current_issuer()), timezone.localdate(now)
    with translation.override("ja"):
        statement = statement_of(advertiser, starts_on=starts_on, ends_on=ends_on)
    pages = Pages(footer=TITLE, spell_out=True)
    period = (
        f"{day(starts_on) if starts_on else 'お取引開始'}〜{day(ends_on) if ends_on else '現在'}"
    )
    heading(pages, TITLE, facts=f"作成日　{day(today)}\n期間　{period}")
    issuer["registration_number"] = ""
    parties(pages, recipient=recipient_party(advertiser), issuer=issuer)
    rows = [("", "繰越残高", "", "", yen(statement.brought_forward))]
    for entry, balance in statement.rows:
        number = f" {entry.record}" if isinstance(entry.record, Document) else ""
        up, down = (yen(entry.yen), "") if entry.yen > 0 else ("", yen(-entry.yen))
        rows.append((f"{entry.dated_on:%Y/%m/%d}", entry.what + number, up, down, yen(balance)))
    pages.table(_COLUMNS, rows)
    pages.row(_COLUMNS, ("", "期末残高（税込）", "", "", yen(statement.balance)), tinted=True)
    pages.y += 2
    pages.text(
        "本書は請求書ではありません。残高のマイナスは、お預かりしている金額です。",
        size=8,
        colour=QUIET,
    )
    return pages.to_pdf(title=TITLE, author=issuer["name"], made_at=now)
