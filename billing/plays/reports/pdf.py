"""The report on A4, in Japanese, as advertisers always read."""

from collections.abc import Mapping
from datetime import datetime

from django.utils import timezone

from billing.documents.pdf import font
from billing.documents.pdf.pages import ACCENT, LEFT, QUIET, WIDTH, Column, Pages, line_height
from billing.documents.wording import addressee, day, month, recipient_party, yen
from billing.invoicing.calendar import last_day
from billing.models import Issuer
from billing.plays.reports.figures import Report, SchoolLine, ceiling
from portal.models import Advertiser

TITLE = "広告放映レポート"
NOT_MEASURED = "未計測"

_CHART_HEIGHT, _AXIS_WIDTH = 40.0, 15.0
_CONTRACT_COLUMNS = (
    Column("契約番号", 90),
    Column("対象校数（累計）", 40, "R"),
    Column("掲載中の校数", 40, "R"),
)
_SCHOOL_COLUMNS = (
    Column("学校", 86),
    Column("放映日数", 24, "R"),
    Column("再生回数", 28, "R"),
    Column("再生秒数", 32, "R"),
)
_CREDIT_COLUMNS = (
    Column("返還請求書", 34),
    Column("放映できなかった学校と日", 104),
    Column("減額（税抜）", 32, "R"),
)


def file_name(report: Report) -> str:
    return f"report-{report.month:%Y-%m}.pdf"


def render(report: Report, advertiser: Advertiser) -> bytes:
    """A character that the font lacks is printed as its code, and holds nothing up."""
    title = f"{TITLE} {month(report.month)}"
    issuer = Issuer.objects.values_list("name", flat=True).first() or ""
    recipient = addressee(recipient_party(advertiser)["name"], "")[0]
    pages = Pages(footer=title, spell_out=True)
    period = f"対象月　{month(report.month)}{'（途中経過）' if report.is_partial else ''}"
    heading(
        pages,
        title=TITLE,
        period=period,
        read_at=report.read_at,
        recipient=recipient,
        issuer=issuer,
    )
    _totals(pages, report)
    section(pages, "日別の再生回数", needs=_CHART_HEIGHT + 10)
    _chart(pages, report)
    if report.contracts:
        section(pages, "ご契約")
        rows = [(each.code, f"{each.targeted:,}", f"{each.live:,}") for each in report.contracts]
        pages.table(_CONTRACT_COLUMNS, rows)
    if report.schools:
        section(pages, "学校別の実績")
        pages.table(_SCHOOL_COLUMNS, [_cells(school) for school in report.schools])
    if report.credits:
        section(pages, "未放映分の減額")
        rows = [
            (each.number, "\n".join(each.days), "代理店経由" if each.yen is None else yen(each.yen))
            for each in report.credits
        ]
        pages.table(_CREDIT_COLUMNS, rows)
    _notes(pages, report, names=[recipient, issuer, *(each.name for each in report.schools)])
    return pages.to_pdf(title=title, author=issuer, made_at=report.read_at)


def heading(
    pages: Pages, *, title: str, period: str, read_at: datetime, recipient: str, issuer: str
) -> None:
    read_at = timezone.localtime(read_at)
    top = pages.y
    pages.text(f"{period}\n集計　{day(read_at)} {read_at:%H:%M}", align="R")
    pages.y = top - 2
    pages.text(title, size=24, colour=ACCENT)
    pages.y += 2
    pages.rule(strong=True)
    top = pages.y = pages.y + 6
    pages.text(recipient, width=92, size=13)
    bottom, pages.y = pages.y, top + 1
    pages.text(issuer, x=LEFT + 100, width=WIDTH - 100, size=11, align="R")
    pages.y = max(bottom, pages.y) + 6


def _totals(pages: Pages, report: Report) -> None:
    totals = report.totals
    figures = {
        "再生回数": f"{totals.plays:,} 回" if totals else None,
        "再生秒数": f"{totals.seconds:,} 秒" if totals else None,
        "放映した学校": f"{report.schools_played:,} 校" if totals else None,
    }
    tiles(pages, figures)


def tiles(pages: Pages, figures: Mapping[str, str | None]) -> None:
    top, gap, height = pages.y, 4, 20
    width = (WIDTH - 2 * gap) / len(figures)
    for index, (label, figure) in enumerate(figures.items()):
        x, pages.y = LEFT + index * (width + gap), top
        pages.block(height, x=x, width=width)
        pages.y += 3
        pages.text(label, x=x + 4, width=width - 8, size=9, colour=QUIET)
        pages.text(figure or NOT_MEASURED, x=x + 4, width=width - 5, size=15, colour=ACCENT)
    pages.y = top + height


def section(pages: Pages, title: str, *, needs: float = 20) -> None:
    pages.y += 7
    pages.make_room(line_height(11) + 2 + needs)
    pages.text(title, size=11, colour=ACCENT)
    pages.y += 2


def _chart(pages: Pages, report: Report) -> None:
    if report.days is None:
        pages.text(NOT_MEASURED, colour=QUIET)
        return
    top_value, base = ceiling(report.days), pages.y + 2 + _CHART_HEIGHT
    left, width = LEFT + _AXIS_WIDTH, WIDTH - _AXIS_WIDTH
    for value in (0, top_value // 2, top_value):
        pages.y = base - _CHART_HEIGHT * value / top_value
        pages.rule(x=left, width=width)
        pages.y -= line_height(7) / 2
        pages.text(f"{value:,}", width=_AXIS_WIDTH - 1.5, size=7, align="R", colour=QUIET)
    length = last_day(report.month).day
    step = width / length
    for each in report.days:
        height = _CHART_HEIGHT * each.plays / top_value
        pages.y = base - height
        if each.plays:
            pages.block(
                height, x=left + (each.day.day - 0.85) * step, width=step * 0.7, colour=ACCENT
            )
    for index in range(length):
        label = f"{index + 1}\n{'月火水木金土日'[(report.month.weekday() + index) % 7]}"
        pages.y = base + 1
        pages.text(label, x=left + index * step, width=step, size=7, align="C", colour=QUIET)


def _cells(school: SchoolLine) -> tuple[str, ...]:
    if not (played := school.played):
        return (school.name, *[NOT_MEASURED] * 3)
    return (school.name, f"{played.days_played:,}", f"{played.plays:,}", f"{played.seconds:,}")


def _notes(pages: Pages, report: Report, *, names: list[str]) -> None:
    notes = [
        "再生回数と再生秒数は、各モニターが実際に表示した記録の合計です（日本時間）。",
        "通信が途切れていたモニターの記録は、後日加算されることがあります。",
    ]
    if report.contracts:
        notes.append("対象校数はこれまでに配信した学校の数、掲載中の校数は集計時点の数です。")
    if report.totals is None or report.days is None or report.has_unmeasured_schools:
        notes.append("「未計測」は再生を計測していないことを示し、0回という意味ではありません。")
    if font.missing_glyphs("\n".join(names)):
        notes.append("〓[ ] は印字できない文字のコードです。")
    pages.y += 5
    pages.text("\n".join(f"※{note}" for note in notes), size=8, colour=QUIET)
