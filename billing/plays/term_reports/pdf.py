"""The term report on A4, in Japanese, as the advertisers' reports are."""

from django.utils import timezone, translation

from billing.documents.pdf.pages import QUIET, Column, Pages
from billing.documents.wording import day
from billing.models import Issuer
from billing.plays.reports.pdf import heading, section, tiles
from billing.plays.term_reports.figures import ScreenLine, TermReport
from portal.console.display import with_weekday

TITLE = "学期レポート"

_AD_COLUMNS = (
    Column("広告主", 82),
    Column("放映期間", 36),
    Column("放映日数", 24, "R"),
    Column("再生回数", 28, "R"),
)
_SCREEN_COLUMNS = (Column("モニター", 110), Column("最後の通信", 60))


def file_name(report: TermReport) -> str:
    return f"term-report-{report.starts_on}.pdf"


def render(report: TermReport) -> bytes:
    issuer = Issuer.objects.values_list("name", flat=True).first() or ""
    period = f"{day(report.starts_on)}～{day(report.ends_on)}"
    pages = Pages(footer=f"{TITLE} {period}", spell_out=True)
    heading(
        pages,
        title=TITLE,
        period=period + ("（途中経過）" if report.is_partial else ""),
        read_at=report.read_at,
        recipient=f"{report.school} 御中",
        issuer=issuer,
    )
    figures = {
        "放映した授業日": f"{report.days_played} / {report.school_days} 日",
        "広告主": f"{len(report.ads):,} 件",
        "再生回数": f"{report.plays:,} 回",
    }
    tiles(pages, figures)
    section(pages, "モニターの状況")
    pages.table(_SCREEN_COLUMNS, [(each.name, _last_heard(each)) for each in report.screens])
    with translation.override("ja"):
        dark = "、".join(map(with_weekday, report.days_without_plays)) or "ありません"
    pages.y += 3
    pages.text(f"再生の記録がない授業日：{dark}")
    section(pages, "放映した広告")
    rows = [
        (
            ad.advertiser,
            f"{ad.first_day.month}/{ad.first_day.day}～{ad.last_day.month}/{ad.last_day.day}",
            f"{ad.days:,}",
            f"{ad.plays:,}",
        )
        for ad in report.ads
    ]
    pages.table(_AD_COLUMNS, rows)
    pages.y += 5
    pages.text(
        "※日数と回数は、貴校のモニターが実際に表示した記録の合計です。", size=8, colour=QUIET
    )
    return pages.to_pdf(title=f"{TITLE} {period}", author=issuer, made_at=report.read_at)


def _last_heard(screen: ScreenLine) -> str:
    if screen.is_revoked:
        return "使用終了"
    if screen.last_heard_at is None:
        return "通信の記録なし"
    heard = timezone.localtime(screen.last_heard_at)
    return f"{day(heard)} {heard:%H:%M}"
