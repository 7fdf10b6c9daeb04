"""Sample placements for the demo and for benchmarks. All of it is marked 見本 (sample)."""

import io
from datetime import date, timedelta
from itertools import cycle
from math import ceil

from django.core.files.base import ContentFile
from PIL import Image, ImageDraw

from delivery.publishing.connect import connect_schools
from portal.booking import rebooking
from portal.media.storage import StoredMedia, store_media
from portal.models import (
    Advertiser,
    Category,
    Contract,
    Creative,
    Fee,
    Loop,
    LoopSchool,
    Placement,
    School,
)
from portal.tuning import replan_after_bulk_write

CODE_PREFIX = "SAMPLE-"
SCHOOLS_PER_LOOP = 3
PLACEMENTS_PER_LOOP = 10
ROTATION_SECONDS = 120
LIST_PRICE_YEN = 2000
_BATCH = 2000

# Category, kind of company, title, monthly fee and the picture's colour.
_TRADES = (
    ("製造", "製作所", "工場見学のご案内", 30_000, "#1d4e89"),
    ("教育", "学院", "オープンキャンパス", 50_000, "#1b6b4a"),
    ("建設", "建設", "採用のご案内", 25_000, "#8a4b12"),
    ("医療・福祉", "病院", "一日看護体験", 20_000, "#8b2a52"),
)


class RealDataError(Exception):
    """The database holds advertisers that are not samples."""


def refuse_real_data() -> None:
    if Advertiser.objects.exclude(code__startswith=CODE_PREFIX).exists():
        raise RealDataError


def add_placements(count: int, *, starts_on: date) -> list[Placement]:
    """Each has an advertiser and a contract of its own. A second call adds more."""
    refuse_real_data()
    pictures = [sample_picture(colour) for *_trade, colour in _TRADES]
    with rebooking():
        schools = add_schools(ceil(count / PLACEMENTS_PER_LOOP) * SCHOOLS_PER_LOOP)
    connect_schools(schools)
    with rebooking():
        loops = _add_loops(schools)
        placements = _sell(count, starts_on=starts_on, pictures=pictures)
        for index, placement in enumerate(placements):
            loop, placement.display_order = divmod(index, PLACEMENTS_PER_LOOP)
            placement.loop = loops[loop]
            placement.primary_school = schools[loop * SCHOOLS_PER_LOOP]
        return Placement.objects.bulk_create(placements, batch_size=_BATCH)


def add_schools(count: int) -> list[School]:
    """No code of the ministry's starts with Z. Call this under the sales lock."""
    first = School.objects.filter(code__startswith="Z0").count() + 1
    schools = (
        School(
            code=f"Z0{n:011}",
            name=f"見本第{n}高等学校",
            kind=School.Kind.HIGH,
            prefecture=21,
            rotation_seconds=ROTATION_SECONDS,
            list_price_yen=LIST_PRICE_YEN,
        )
        for n in range(first, first + count)
    )
    return School.objects.bulk_create(schools, batch_size=_BATCH)


def _add_loops(schools: list[School]) -> list[Loop]:
    numbers = _next_numbers(Loop, count=len(schools) // SCHOOLS_PER_LOOP)
    loops = [Loop(code=f"{CODE_PREFIX}L{n:04}", name=f"見本ループ{n}") for n in numbers]
    Loop.objects.bulk_create(loops, batch_size=_BATCH)
    members = (
        LoopSchool(loop=loops[index // SCHOOLS_PER_LOOP], school=school)
        for index, school in enumerate(schools)
    )
    LoopSchool.objects.bulk_create(members, batch_size=_BATCH)
    return loops


def _sell(count: int, *, starts_on: date, pictures: list[StoredMedia]) -> list[Placement]:
    """Store all that the placements need, and return them unsaved."""
    period = {"starts_on": starts_on, "ends_on": _a_year_from(starts_on)}
    categories = [Category.objects.get_or_create(name=name)[0] for name, *_rest in _TRADES]
    offers = cycle(zip(_TRADES, categories, pictures, strict=True))
    advertisers, contracts, fees, creatives, placements = [], [], [], [], []
    for n in _next_numbers(Advertiser, count=count):
        (_name, company, title, yen, _colour), category, picture = next(offers)
        advertiser = Advertiser(
            code=f"{CODE_PREFIX}A{n:04}",
            name=f"見本{company}{n}",
            category=category,
            billing_contact="経理部",
            billing_postal_code="500-0001",
            billing_address=f"岐阜県見本市見本町{n}番地",
            billing_email=f"sample-{n}@example.com",
        )
        contract = Contract(
            code=f"{CODE_PREFIX}C{n:04}", advertiser=advertiser, status="active", **period
        )
        creative = Creative(
            advertiser=advertiser,
            title=f"{title}（見本）",
            caption=f"{title}（見本）　詳しくはQRコードから",
            link_url="https://example.com/",
            status="approved",
            **picture,
        )
        advertisers.append(advertiser)
        contracts.append(contract)
        creatives.append(creative)
        fees.append(Fee(contract=contract, starts_on=starts_on, monthly_yen=yen))
        placements.append(
            Placement(
                code=f"{CODE_PREFIX}P{n:04}",
                contract=contract,
                creative=creative,
                status="confirmed",
                seconds=7,
                **period,
            )
        )
    Advertiser.objects.bulk_create(advertisers, batch_size=_BATCH)
    Contract.objects.bulk_create(contracts, batch_size=_BATCH)
    Fee.objects.bulk_create(fees, batch_size=_BATCH)
    Creative.objects.bulk_create(creatives, batch_size=_BATCH)
    replan_after_bulk_write(Advertiser, Contract, Fee, Creative, rows=count)
    return placements


def _next_numbers(model: type[Loop | Advertiser], *, count: int) -> range:
    first = model.objects.filter(code__startswith=CODE_PREFIX).count() + 1
    return range(first, first + count)


def _a_year_from(first_day: date) -> date:
    return (first_day + timedelta(days=366)).replace(day=1) - timedelta(days=1)


def sample_picture(colour: str) -> StoredMedia:
    image = Image.new("RGB", (1280, 720), colour)
    ImageDraw.Draw(image).text((640, 360), "SAMPLE", fill="white", anchor="mm", font_size=180)
    content = io.BytesIO()
    image.save(content, "PNG")
    return store_media(ContentFile(content.getvalue(), name="sample.png"))
