"""The demo's advertisers, their ads, and their contracts for each school year."""

import io
from dataclasses import dataclass
from datetime import date, timedelta

from django.core.files.base import ContentFile
from noto_cjk_sans_jp_regular import FONT_PATH

from billing.invoicing.calendar import add_months, months_between, next_year_end
from delivery.demo.sales import CODE_PREFIX
from portal.media.storage import store_media
from portal.models import Advertiser, Category, Contact, Contract, Creative, Loop, Placement, User

# By category, the title of its ads and their colour.
_TRADES = {
    "製造": ("工場見学のご案内", "#1d4e89"),
    "教育": ("オープンキャンパス", "#1b6b4a"),
    "建設": ("高卒採用のご案内", "#8a4b12"),
    "医療・福祉": ("一日しごと体験", "#8b2a52"),
    "サービス": ("職場見学会を開催", "#4b3d8f"),
}
_AT_MONTH_END = {"closing_day": 31, "payment_month": 1, "payment_day": 31}
_ON_THE_TWENTIETH = {"closing_day": 20, "payment_month": 2, "payment_day": 10}


@dataclass(frozen=True)
class Customer:
    name: str
    # As the bank shows it.
    payer: str
    trade: str
    yearly_yen: int = 500_000
    # In place of the price for the year.
    monthly_yen: int | None = None
    in_advance: bool = False
    # Months after the books began. None for one that was there before.
    joins_after: int | None = None
    closes_on_20th: bool = False
    by_post: bool = False
    through_agency: bool = False
    # Its renewal is still being quoted when the others' are agreed.
    renews_by_quote: bool = False


# fmt: off
CUSTOMERS = (
    Customer("見本精機株式会社", "ﾐﾎﾝｾｲｷ(ｶ", "製造"),
    Customer("見本建設株式会社", "ﾐﾎﾝｹﾝｾﾂ(ｶ", "建設", 480_000),
    Customer("見本総合病院", "ｲ)ﾐﾎﾝｿｳｺﾞｳﾋﾞﾖｳｲﾝ", "医療・福祉", closes_on_20th=True),
    Customer("見本運輸株式会社", "ﾐﾎﾝｳﾝﾕ(ｶ", "サービス", 540_000),
    Customer("見本電装株式会社", "ﾐﾎﾝﾃﾞﾝｿｳ(ｶ", "製造", monthly_yen=38_000),
    Customer("有限会社見本工務店", "ﾕ)ﾐﾎﾝｺｳﾑﾃﾝ", "建設", 420_000, by_post=True),
    Customer("見本自動車学校", "ﾐﾎﾝｼﾞﾄﾞｳｼﾔｶﾞﾂｺｳ", "教育", monthly_yen=45_000),
    Customer("見本食品株式会社", "ﾐﾎﾝｼﾖｸﾋﾝ(ｶ", "製造", 600_000),
    Customer("見本福祉会", "ﾌｸ)ﾐﾎﾝﾌｸｼｶｲ", "医療・福祉", renews_by_quote=True),
    Customer("見本鉄工株式会社", "ﾐﾎﾝﾃﾂｺｳ(ｶ", "製造", closes_on_20th=True, renews_by_quote=True),
    Customer("見本ホテル株式会社", "ﾐﾎﾝﾎﾃﾙ(ｶ", "サービス", renews_by_quote=True),
    Customer("見本化成株式会社", "", "製造", through_agency=True),
    Customer("見本ハウス株式会社", "", "建設", through_agency=True),
    Customer("見本美容専門学校", "", "教育", through_agency=True),
    Customer("見本工科大学", "ｶﾞｸ)ﾐﾎﾝｺｳｶﾀﾞｲｶﾞｸ", "教育", in_advance=True),
    Customer("見本看護専門学校", "ｶﾞｸ)ﾐﾎﾝｶﾝｺﾞ", "教育", in_advance=True),
    Customer("見本信用組合", "ﾐﾎﾝｼﾝﾖｳｸﾐｱｲ", "サービス", in_advance=True),
    Customer("見本製紙株式会社", "ﾐﾎﾝｾｲｼ(ｶ", "製造", in_advance=True),
    Customer("見本短期大学", "ｶﾞｸ)ﾐﾎﾝﾀﾝｷﾀﾞｲｶﾞｸ", "教育", in_advance=True, joins_after=1),
    Customer("見本設備株式会社", "ﾐﾎﾝｾﾂﾋﾞ(ｶ", "建設", in_advance=True, joins_after=2),
)
# fmt: on
AGENCY = Customer("株式会社見本広告社", "ｶ)ﾐﾎﾝｺｳｺｸｼﾔ", "サービス")


def year_start(day: date) -> date:
    return add_months(next_year_end(day), -11)


def add_advertiser(customer: Customer, *, owner: User) -> Advertiser:
    number = Advertiser.objects.count() + 1
    advertiser = Advertiser.objects.create(
        code=f"{CODE_PREFIX}A{number:04}",
        name=customer.name,
        category=Category.objects.get_or_create(name=customer.trade)[0],
        account_owner=owner,
        billing_contact="経理部",
        billing_postal_code="500-0001",
        billing_address=f"岐阜県見本市見本町{number}番地",
        billing_email="" if customer.by_post else f"keiri-{number}@example.com",
        delivery="post" if customer.by_post else "mail",
        payer_name=customer.payer,
        **(_ON_THE_TWENTIETH if customer.closes_on_20th else _AT_MONTH_END),
    )
    Contact.objects.create(
        advertiser=advertiser,
        name="広報担当（見本）",
        email=f"koho-{number}@example.com",
        places_orders=True,
        sends_creatives=True,
        gets_reports=not customer.by_post,
    )
    return advertiser


def add_creative(advertiser: Advertiser, *, title: str = "", **fields: object) -> Creative:
    assert advertiser.category
    usual_title, colour = _TRADES[advertiser.category.name]
    title = title or usual_title
    return Creative.objects.create(
        advertiser=advertiser,
        title=title,
        caption=f"{advertiser.name}　詳しくはQRコードから",
        link_url="https://example.com/",
        **store_media(_poster(title, advertiser.name, colour)),
        **{"status": Creative.Status.APPROVED} | fields,
    )


def _poster(title: str, name: str, colour: str) -> ContentFile[bytes]:
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", (1280, 720), colour)
    for text, y, size in (("SAMPLE", 130, 40), (title, 300, 110), (name, 450, 60)):
        font = ImageFont.truetype(FONT_PATH, size)
        ImageDraw.Draw(image).text((640, y), text, fill="white", anchor="mm", font=font)
    image.save(content := io.BytesIO(), "JPEG", quality=90)
    return ContentFile(content.getvalue(), name="sample.jpg")


def sell_years(
    customer: Customer,
    creative: Creative,
    *,
    loop: Loop,
    agency: Advertiser,
    books_from: date,
    today: date,
) -> None:
    """A contract for each school year since the books began, and from February for the next."""
    starts_on = year_start(books_from)
    if customer.joins_after:
        starts_on = add_months(books_from, customer.joins_after)
    horizon = today if customer.renews_by_quote else today + timedelta(days=61)
    contract = placement = None
    while starts_on <= horizon:
        ends_on = next_year_end(starts_on)
        share = customer.yearly_yen * (months_between(starts_on, ends_on) + 1) // 12
        code = f"{creative.advertiser.code}-{year_start(starts_on).year}"
        contract = Contract.objects.create(
            code=code,
            advertiser=creative.advertiser,
            status=Contract.Status.ACTIVE,
            starts_on=starts_on,
            ends_on=ends_on,
            total_yen=None if customer.monthly_yen else round(share, -3),
            billing_cycle=12 if customer.in_advance else 1,
            billing_timing="advance" if customer.in_advance else "arrears",
            billed_through=_billed_elsewhere(customer, starts_on, books_from=books_from),
            billed_to=agency if customer.through_agency else None,
            commission=20 if customer.through_agency else None,
            renews=contract,
        )
        if customer.monthly_yen:
            contract.fees.create(starts_on=starts_on, monthly_yen=customer.monthly_yen)
        placement = Placement.objects.create(
            code=f"{code}-1",
            contract=contract,
            creative=creative,
            loop=loop,
            status=Placement.Status.CONFIRMED,
            starts_on=starts_on,
            ends_on=ends_on,
            renews=placement,
        )
        starts_on = ends_on + timedelta(days=1)


def _billed_elsewhere(customer: Customer, starts_on: date, *, books_from: date) -> date | None:
    if customer.in_advance:
        return next_year_end(starts_on) if starts_on <= books_from else None
    return books_from - timedelta(days=1) if starts_on < books_from else None
