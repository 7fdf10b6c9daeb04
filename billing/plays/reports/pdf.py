"""The month's and the contract's report on A4, in Japanese, as advertisers always read."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.utils import timezone

from billing.documents.pdf import font
from billing.documents.pdf.pages import ACCENT, LEFT, QUIET, WIDTH, Column, Pages, line_height
from billing.documents.wording import addressee, day, month, recipient_party, yen
from billing.invoicing.calendar import last_day
from billing.models import Issuer
from billing.plays.reports.ads import Lack, Picture, pictures_of
from billing.plays.reports.contract import ContractReport, MonthLine
from billing.plays.reports.figures import Figures, Report, SchoolLine, ceiling
from billing.plays.reports.platform import LABELS, PlatformFigures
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
_WITH_PUPILS = (Column("学校", 64), Column("生徒数", 22, "R"), *_SCHOOL_COLUMNS[1:])
_MONTH_COLUMNS = (Column("月", 80), Column("放映した学校", 30, "R"), *_SCHOOL_COLUMNS[2:])
_PICTURES_ACROSS, _PICTURE_GAP = 3, 4.0
_IN_PLACE_OF_A_PICTURE = {
    Lack.VIDEO: "動画",
    Lack.MISSING: "画像ファイルが見つかりません",
    Lack.UNREADABLE: "画像を読み込めませんでした",
}
_CREDIT_COLUMNS = (
    Column("返還請求書", 34),
    Column("放映できなかった学校と日", 104),
    Column("減額（税抜）", 32, "R"),
)


def file_name(report: Report) -> str:
    return f"report-{report.month:%Y-%m}.pdf"


def contract_file_name(report: ContractReport) -> str:
    return f"report-{report.starts_on:%Y-%m}-to-{report.ends_on:%Y-%m}.pdf"


def render(
    report: Report, advertiser: Advertiser, *, pictures: Sequence[Picture] | None = None
) -> bytes:
    """A character that the font lacks is printed as its code, and holds nothing up."""
    title = f"{TITLE} {month(report.month)}"
    issuer, recipient = _parties(advertiser)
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
    pictures = pictures_of(report.ads) if pictures is None else pictures
    if report.platform:
        _platform_figures(pages, report.platform, pictures)
    else:
        _totals(pages, report)
        _pictures(pages, pictures)
        section(pages, "日別の再生回数", needs=_CHART_HEIGHT + 10)
        _chart(pages, report)
    if report.contracts:
        section(pages, "ご契約")
        rows = [(each.code, f"{each.targeted:,}", f"{each.live:,}") for each in report.contracts]
        pages.table(_CONTRACT_COLUMNS, rows)
    _schools(pages, report)
    if report.credits:
        section(pages, "未放映分の減額")
        rows = [
            (each.number, "\n".join(each.days), "代理店経由" if each.yen is None else yen(each.yen))
            for each in report.credits
        ]
        pages.table(_CREDIT_COLUMNS, rows)
    reach = "対象校数はこれまでに配信した学校の数、掲載中の校数は集計時点の数です。"
    if report.platform:
        schools = [each.name for each in report.platform.schools]
        names = [recipient, issuer, *schools, *(ad.title for ad in report.ads)]
        _footnotes(pages, _platform_notes(report.platform), names=names)
    else:
        own = [reach] if report.contracts else []
        _notes(pages, report, own=own, has_gaps=report.days is None, names=[recipient, issuer])
    return pages.to_pdf(title=title, author=issuer, made_at=report.read_at)


def render_contract(
    report: ContractReport, advertiser: Advertiser, *, pictures: Sequence[Picture]
) -> bytes:
    title = f"{TITLE} 契約番号 {report.code}"
    issuer, recipient = _parties(advertiser)
    pages = Pages(footer=title, spell_out=True)
    days = f"{day(report.starts_on)}～{day(report.ends_on)}"
    heading(
        pages,
        title=TITLE,
        period=days if report.starts_on <= report.ends_on else "契約開始前",
        read_at=report.read_at,
        recipient=recipient,
        issuer=issuer,
    )
    pages.text(f"契約番号 {report.code} の累計{'（途中経過）' if report.is_partial else ''}")
    pages.y += 2
    _totals(pages, report)
    _pictures(pages, pictures)
    if report.months:
        section(pages, "月別の実績")
        pages.table(_MONTH_COLUMNS, [_month_cells(each) for each in report.months])
    _schools(pages, report)
    _notes(pages, report, own=[], has_gaps=report.has_unmeasured_months, names=[recipient, issuer])
    return pages.to_pdf(title=title, author=issuer, made_at=report.read_at)


def _parties(advertiser: Advertiser) -> tuple[str, str]:
    issuer = Issuer.objects.values_list("name", flat=True).first() or ""
    return issuer, addressee(recipient_party(advertiser)["name"], "")[0]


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


def _totals(pages: Pages, report: Figures) -> None:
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


def _pictures(pages: Pages, pictures: Sequence[Picture]) -> None:
    width = (WIDTH - (_PICTURES_ACROSS - 1) * _PICTURE_GAP) / _PICTURES_ACROSS
    height = width * 9 / 16
    for start in range(0, len(pictures), _PICTURES_ACROSS):
        row = pictures[start : start + _PICTURES_ACROSS]
        lines = max(len(pages.lines(each.title, width=width, size=8)) for each in row)
        needed = height + 1 + lines * line_height(8)
        if start:
            pages.y += _PICTURE_GAP
            pages.make_room(needed)
        else:
            section(pages, "放映した広告", needs=needed)
        top = pages.y
        for index, picture in enumerate(row):
            x, pages.y = LEFT + index * (width + _PICTURE_GAP), top
            if picture.lack:
                pages.block(height, x=x, width=width)
                pages.y += (height - line_height(8)) / 2
                words = _IN_PLACE_OF_A_PICTURE[picture.lack]
                pages.text(words, x=x, width=width, size=8, align="C", colour=QUIET)
            else:
                pages.picture(picture.jpeg, x=x, width=width, height=height)
            pages.y = top + height + 1
            pages.text(picture.title, x=x, width=width, size=8)
        pages.y = top + needed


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


def _schools(pages: Pages, report: Figures) -> None:
    if not report.schools:
        return
    section(pages, "学校別の実績")
    if report.pupils is None:  # A column of nothing but "unknown" tells a customer nothing.
        pages.table(_SCHOOL_COLUMNS, [(each.name, *_cells(each)) for each in report.schools])
        return
    rows = [
        (each.name, "不明" if each.pupils is None else f"{each.pupils:,}", *_cells(each))
        for each in report.schools
    ]
    pages.table(_WITH_PUPILS, rows)
    unknown = report.schools_without_pupils
    but = f"（生徒数が不明の{unknown:,}校を除く）" if unknown else ""
    pages.y += 2
    pages.text(f"生徒数の合計　{report.pupils:,}人{but}")


def _cells(school: SchoolLine) -> tuple[str, ...]:
    if not (played := school.played):
        return (NOT_MEASURED,) * 3
    return (f"{played.days_played:,}", f"{played.plays:,}", f"{played.seconds:,}")


def _month_cells(line: MonthLine) -> tuple[str, ...]:
    if not (played := line.played):
        return (month(line.month), *[NOT_MEASURED if line.was_booked else "掲載なし"] * 3)
    figures = (line.schools_played, played.plays, played.seconds)
    return (month(line.month), *(f"{each:,}" for each in figures))


def _notes(
    pages: Pages, report: Figures, *, own: list[str], has_gaps: bool, names: list[str]
) -> None:
    names = [*names, *(each.name for each in report.schools), *(ad.title for ad in report.ads)]
    notes = [
        "再生回数と再生秒数は、各モニターが実際に表示した記録の合計です（日本時間）。",
        "通信が途切れていたモニターの記録は、後日加算されることがあります。",
        *own,
    ]
    if report.pupils is not None:
        notes.append("生徒数は集計時点の登録値で、広告を見た人数ではありません。")
    if has_gaps or report.totals is None or report.has_unmeasured_schools:
        notes.append("「未計測」は再生を計測していないことを示し、0回という意味ではありません。")
    _footnotes(pages, notes, names=names)


def _platform_figures(pages: Pages, platform: PlatformFigures, pictures: Sequence[Picture]) -> None:
    def cell(figures: object, name: str) -> str | None:
        return None if (value := getattr(figures, name, None)) is None else f"{value:,}"

    by_school = list(LABELS)[:3]
    tiles(pages, {LABELS[name]: cell(platform.totals, name) for name in by_school})
    pages.y += 2
    rest = (f"{LABELS[n]}　{cell(platform.totals, n) or NOT_MEASURED}" for n in list(LABELS)[3:])
    pages.text("　／　".join(rest), size=9)
    _pictures(pages, pictures)
    if platform.schools:
        section(pages, "学校別の実績")
        columns = (Column("学校", 86), *(Column(LABELS[name], 28, "R") for name in by_school))
        rows = [
            (school.name, *(cell(school.figures, name) or NOT_MEASURED for name in by_school))
            for school in platform.schools
        ]
        pages.table(columns, rows)


def _platform_notes(platform: PlatformFigures) -> list[str]:
    short = "掲載を終了した広告の分は、含まれていない場合があります。"
    return [
        "数値はサイネージの配信システムが集計したものです（日本時間）。",
        "接触機会はモニターの前に人がいたことの記録で、広告を見た人数ではありません。",
        "「未計測」は計測していないことを示し、0という意味ではありません。",
        *([short] if platform.may_be_short else []),
    ]


def _footnotes(pages: Pages, notes: list[str], *, names: list[str]) -> None:
    if font.missing_glyphs("\n".join(names)):
        notes.append("〓[ ] は印字できない文字のコードです。")
    pages.y += 5
    pages.text("\n".join(f"※{note}" for note in notes), size=8, colour=QUIET)
