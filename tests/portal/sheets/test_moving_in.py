"""A whole company in one workbook, with its bans and screens."""

import io
from datetime import date

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from delivery.receiver.models import Screen
from portal.booking import rebooking
from portal.models import Advertiser, Booking, CategoryBan, Contract, Loop, Placement, School
from tests.helpers.factories import CategoryFactory, PlacementFactory
from tests.helpers.sample_sheets import as_csv, counts, named_tabs
from tests.helpers.team_sheets import EAST, SHEETS, WEST, exported, load, load_again, move_in, said

pytestmark = pytest.mark.django_db
SCREENS = [["学校コード", "設置場所"], [EAST, "昇降口"], [EAST, "廊下"], [WEST, "昇降口"]]
BANS = [["学校コード", "禁止業種"], [WEST, "教育、酒類"]]
GENERIC = [["コード", "名称"], ["X", "見本"]]


def tabs(*sheets):
    return named_tabs({f"Sheet{number}": rows for number, rows in enumerate(sheets, start=1)})


@pytest.mark.parametrize("page", ["schools", "placements"])
def test_every_tab_is_imported_in_the_order_that_it_needs(page):
    book = tabs([["はじめに"]], SCREENS, *reversed(SHEETS.values()), BANS)
    outcome = load(page, book)
    assert counts(outcome) == (13, 0, 0)
    assert [part.created for part in outcome.parts] == [2, 1, 2, 2, 1, 2, 3]
    assert set(Booking.objects.live().values_list("school__code", flat=True)) == {EAST}
    assert counts(load(page, book)) == (0, 0, 13)


@pytest.mark.parametrize(
    ("last_row", "cause"),
    [
        (["P-3", "C-9", EAST, "", "確定", "2087/4/1"], "no contract"),
        (["P-3", "C-1", WEST, "", "確定", "2087/4/1", "2087/5/1", 30], "oversold"),
    ],
)
def test_one_bad_row_saves_no_tab(last_row, cause):
    sheets = SHEETS | {"placements": [*SHEETS["placements"], last_row]}
    (error,) = load("schools", tabs(*sheets.values())).errors
    assert (error.place.worksheet, error.place.row, cause in error.cause) == ("Sheet5", 4, True)
    assert not School.objects.exists()


def test_a_contract_and_its_placement_end_early_together():
    move_in()
    contracts = [
        ["契約コード", "広告主コード", "開始日", "終了日"],
        ["C-1", "A-1", "2087/4/1", "2087/12/1"],
    ]
    placements = [
        ["掲載コード", "契約コード", "開始日", "終了日"],
        ["P-1", "C-1", "2087/4/1", "2087/12/1"],
    ]
    long = [
        [*placements[0], "学校コード", "秒数"],
        [*placements[1], EAST, 15],
        ["P-3", *placements[1][1:], WEST, 30],
    ]
    (error,) = load("contracts", tabs(contracts, long)).errors
    assert "oversold" in error.cause
    assert counts(load("contracts", tabs(contracts, placements))) == (0, 2, 0)


@pytest.mark.parametrize(("name", "first_day"), [("一覧", "開始日"), ("契約", "はじめの日")])
def test_contracts_with_their_advertisers_columns_are_not_taken_for_advertisers(name, first_day):
    move_in()
    header = [
        "契約番号",
        "広告主コード",
        first_day,
        "会社名",
        "郵便番号",
        "住所",
        "メール",
        "締め日",
    ]
    rows = [header, ["N", "A-1", "2087/4/1", "別名", "", "", "", ""]]
    lookup = [["学校コード", "学校名"], [EAST, "見本東高校"]]
    outcome = load("contracts", named_tabs({name: rows, "メモ": [["備考"]], "参照": lookup}))
    assert (outcome.created, len(outcome.errors), outcome.updated) == (
        (1, 0, 0) if name == "一覧" else (0, 1, 0)
    )
    assert said(outcome.warnings).count("so it was skipped") == 2


def test_a_tab_whose_headings_fit_two_kinds_goes_by_its_name():
    assert "Name the tab" in said(load("schools", tabs(SHEETS["schools"], GENERIC)).errors)
    load("loops", named_tabs({"学校": SHEETS["schools"], "広告主一覧": GENERIC}))
    assert (Advertiser.objects.get().code, Loop.objects.count()) == ("X", 0)


def test_each_tab_takes_its_own_permission(role_user):
    outcome = load("schools", tabs(*SHEETS.values()), by=role_user("operations"))
    assert [error.place.worksheet for error in outcome.errors] == ["Sheet3", "Sheet4", "Sheet5"]
    assert not School.objects.exists()


@pytest.mark.parametrize("language", ["en", "ja"])
def test_the_template_of_all_kinds_is_filled_in_part(admin_client, settings, language):
    admin_client.cookies[settings.LANGUAGE_COOKIE_NAME] = language
    template = admin_client.get("/admin/portal/school/template.xlsx?all")
    book = openpyxl.load_workbook(io.BytesIO(b"".join(template.streaming_content)))
    book.worksheets[4].append(["A", "見本商事"])
    book.save(content := io.BytesIO())
    outcome = load("schools", content.getvalue())
    assert (counts(outcome), outcome.warnings) == ((1, 0, 0), [])
    assert Advertiser.objects.get().name == "見本商事"


def test_the_preview_shows_new_values_and_warns_of_drafts_once(admin_client):
    move_in()
    rows = [["契約コード", "広告主コード", "開始日", "月額"]]
    rows += [[f"N-{number}", "A-2", "2026/4/1", 12_000] for number in range(3)]
    file = SimpleUploadedFile("契約.csv", as_csv(rows))
    page = admin_client.post("/admin/portal/contract/import/", {"file": file})
    (part,) = page.context["outcome"].parts
    first = dict(zip(part.headings, part.new_rows[0], strict=True))
    shown = [first[name] for name in ("Advertiser", "Status", "Monthly fee before tax")]
    assert shown == ["見本書店", "Draft", "¥12,000"]
    assert "¥12,000" in page.text
    assert page.text.count("A draft is not billed") == 1
    assert "Also in row 3, 4." in page.text


def test_a_placement_with_no_status_and_a_contract_with_unbilled_months_are_warned_of():
    move_in()
    placements = [["掲載コード", "契約コード", "学校コード", "開始日", "終了日"]]
    outcome = load("placements", [*placements, ["N", "C-1", WEST, "2087/4/1", "2087/5/1"]])
    assert "added as a hold" in said(outcome.warnings)
    assert str(Placement.objects.get(code="N").held_until) in outcome.parts[0].new_rows[0]
    outcome = load("contracts", [SHEETS["contracts"][0], ["N", "A-1", "有効", "2026/1/1", "", 1]])
    assert "billed from its first day" in said(outcome.warnings)
    assert Contract.objects.get(code="N").starts_on == date(2026, 1, 1)


def test_a_sheet_that_is_imported_again_says_what_it_erases():
    move_in()
    Advertiser.objects.filter(code="A-2").update(billing_email="new@example.com")
    (warning,) = load("advertisers", SHEETS["advertisers"]).warnings
    assert str(warning).startswith("row 3, column “メール”: This is empty, so it erases")


def test_a_template_leaves_what_the_ministry_lists():
    header = ["学校コード", "学校名", "都道府県", "学校種", "住所", "郵便番号", "生徒数"]
    load("schools", [header, [EAST, "見本", 25, "D1", "見本市", "5200817", ""]])
    outcome = load("schools", [header, [EAST, "見本", 25, "", "", "", 700]])
    assert ([change.column for change in outcome.changes], outcome.warnings) == (["生徒数"], [])


def test_a_ban_shows_the_ads_that_it_takes_down_and_a_sheet_lifts_none(admin_client):
    move_in()
    placed = PlacementFactory(contract__advertiser__category=CategoryFactory())
    row = [placed.primary_school.code, placed.contract.advertiser.category.name]
    assert load("bans", [BANS[0], row], dry_run=True).takedowns[0].placement_code == placed.code
    assert "“酒類” is added as a new category" in said(load("bans", BANS).warnings)
    kept, deleted = exported(admin_client, "portal/categoryban")
    outcome = load_again("bans", [kept])
    assert (counts(outcome), CategoryBan.objects.count()) == ((0, 0, 1), 2)
    assert f"also has {deleted['Banned category']}" in said(outcome.warnings)
    with rebooking():
        CategoryBan.objects.filter(category__name=kept["Banned category"]).delete()
    assert counts(load_again("bans", [kept, deleted])) == (0, 0, 1)


def test_screens_are_exported_with_their_addresses_for_those_who_may_have_them(role_client):
    move_in()
    assert counts(load("screens", SCREENS)) == (3, 0, 0)
    assert counts(load("screens", SCREENS)) == (0, 0, 3)
    rows = exported(role_client("operations"), "receiver/screen")
    assert {row["Screen address"] for row in rows} == {s.address for s in Screen.objects.all()}
    rows = exported(role_client("read_only"), "receiver/screen")
    assert {row["Screen address"] for row in rows} == {""}


def test_an_export_renames_and_copies_screens_but_brings_no_revoked_one_back(admin_client):
    move_in()
    load("screens", SCREENS)
    hall, entrance, west = exported(admin_client, "receiver/screen")
    Screen.objects.filter(school__code=WEST).update(revoked_at=timezone.now())
    rows = [hall | {"Screen name": "2階"}, entrance, entrance | {"Screen name": "食堂"}, west]
    outcome = load_again("screens", rows)
    assert (counts(outcome), outcome.warnings) == ((1, 1, 2), [])
    assert Screen.objects.get(name="2階").address == hall["Screen address"]
    assert counts(load_again("screens", exported(admin_client, "receiver/screen"))) == (0, 0, 4)
    assert counts(load("screens", [SCREENS[0], SCREENS[3]])) == (1, 0, 0)


def test_screens_need_a_connected_school_and_the_built_in_receiver(settings):
    assert "connect the school first" in said(load("screens", SCREENS).errors)
    settings.SIGNAGE_URL = "http://127.0.0.1:9"
    assert "another signage system" in said(load("screens", SCREENS).errors)
