import io
from datetime import date

import pytest
import xlwt

from portal.models import Advertiser, Contact, Contract, Fee
from portal.sheets.reader import read_worksheets
from tests.helpers.factories import AdvertiserFactory, SchoolFactory
from tests.helpers.sample_sheets import as_csv, counts, rewritten, styled_xlsx
from tests.helpers.team_sheets import load, said

pytestmark = pytest.mark.django_db
CONTRACTS = ["契約コード", "広告主コード", "状態", "開始日", "終了日", "請求済み最終日", "月額"]
ADVERTISERS = ["広告主コード", "会社名", "郵便番号", "住所"]
END = date(2087, 9, 30)


@pytest.fixture(autouse=True)
def advertiser(db):
    return AdvertiserFactory(code="A")


def contract(code, *, end=None, through=None, yen=30_000):
    return [code, "A", "有効", date(2087, 4, 1), end, through, yen]


def merging(*ranges):
    return lambda sheet: [sheet.merge_cells(each) for each in ranges]


def shown(value, number_format="General", *, edit=(b"", b"")):
    content = styled_xlsx(
        [[value, "x"]], lambda s: setattr(s["A1"], "number_format", number_format)
    )
    (worksheet,) = read_worksheets(io.BytesIO(rewritten(content, *edit)), count_headings=len)
    return worksheet.rows[0].cells[0]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (33_000 / 1.1, "General", "30000"),
        (32_000 / 1.1, "General", "29090.9090909091"),
        (32_000 / 1.1, '"¥"#,##0;[Red]"¥"-#,##0', "29091"),
        (2.5, '0"円"', "3"),
        (-0.2, "#,##0_);(#,##0)", "0"),
        (12.5, "0.00", "12.5"),
        (0.125, "0%", "0.125"),
        (30_400, '#,##0,"千円"', "30400"),
        (7, "000", "007"),
        (1234, "000", "1234"),
        (7, '"K-"000', "K-007"),
        (7, r"\K\-0", "K-7"),
        (3, '0"万円"', "3万円"),
        (720, '0"名"', "720"),
        (30_000, '_ "¥"* #,##0_ ;_ "¥"* \\-#,##0_ ;_ "¥"* "-"_ ;_ @_ ', "30000"),
        (30_000, r'\¥#,##0"-"', "30000"),
        (0, "#,###", ""),
        (0, "0;-0;;@", ""),
        (600_001, r"[<=999]000;[<=9999]000\-00;000\-0000", "060-0001"),
        (2_000, "0E+00", "2000"),
        (46_478, '[$-411]ggge"年"m"月"d"日"', "2027-04-01"),
        ("#N/A", "General", "#N/A"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(value, number_format, text):
    assert shown(value, number_format) == text


@pytest.mark.parametrize("number", [27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58])
def test_japanese_excels_own_date_formats_are_dates(number):
    edit = (b'numFmtId="14"', b'numFmtId="%d"' % number)
    assert shown(46_478, "mm-dd-yy", edit=edit) == "2027-04-01"


@pytest.mark.parametrize(
    "edit",
    [
        (b"schemas.openxmlformats.org/spreadsheetml/2006/", b"purl.oclc.org/ooxml/spreadsheetml/"),
        (b"<fill><patternFill /></fill>", b"<fill />"),
    ],
    ids=["strict", "empty fill"],
)
def test_a_workbook_from_another_program_is_read(edit):
    assert shown(7, "000", edit=edit) == "007"


@pytest.mark.parametrize("ranges", [("E2:E3", "F2:F3"), ("E2:F3",)], ids=["down", "block"])
def test_a_merged_cell_counts_for_each_row_and_heading(ranges):
    rows = [CONTRACTS, contract("C-1", end=END, through=END), contract("C-2")]
    assert counts(load("contracts", styled_xlsx(rows, merging(*ranges)))) == (2, 0, 0)
    assert list(Contract.objects.values_list("ends_on", "billed_through")) == [(END, END)] * 2


def test_merged_titles_and_a_header_of_two_rows_are_not_records():
    upper = [*CONTRACTS[:3], "期間", None, *CONTRACTS[5:]]
    lower = [None, None, None, "開始日", "終了日"]
    merged = merging("A1:G1", "A2:A3", "B2:B3", "C2:C3", "D2:E2", "F2:F3", "G2:G3")
    content = styled_xlsx([["契約一覧"], upper, lower, contract("C-1", end=END)], merged)
    assert counts(load("contracts", content)) == (1, 0, 0)
    assert Contract.objects.get().ends_on == END


def test_a_header_of_two_rows_may_group_columns_that_are_not_imported():
    rows = [
        ["広告主コード", "会社名", "先方担当"],
        [None, None, "氏名", "電話"],
        ["B", "見本", "a", "b"],
    ]
    outcome = load("advertisers", styled_xlsx(rows, merging("A1:A2", "B1:B2", "C1:D1")))
    assert counts(outcome) == (1, 0, 0)


@pytest.mark.parametrize(
    ("second", "merged", "is_refused"),
    [("C-2", "H2:H3", True), ("C-2", "G2:H2", True), ("C-1", "H2:H3", False)],
)
def test_a_total_price_is_not_multiplied_by_merging(second, merged, is_refused):
    yen = 1 if merged == "G2:H2" else None
    rows = [
        [*CONTRACTS, "契約総額"],
        [*contract("C-1", end=END, yen=yen), 600_000],
        contract(second, end=END, yen=None),
    ]
    outcome = load("contracts", styled_xlsx(rows, merging(merged)))
    assert ("merged over several" in said(outcome.errors)) == is_refused
    assert Contract.objects.exists() != is_refused


def test_a_label_merged_down_the_side_is_not_part_of_the_header():
    rows = [["見本地区", *ADVERTISERS], [None, "B", "見本"], [None, "C", "見本書店"]]
    assert counts(load("advertisers", styled_xlsx(rows, merging("A1:A3")))) == (2, 0, 0)


def test_a_drop_down_from_another_tab_is_not_a_formula():
    source = b'<extLst><ext xmlns:xm="m"><xm:f>List!A1:A9</xm:f></ext></extLst></worksheet>'
    content = styled_xlsx(
        [ADVERTISERS, ["B", "見本"]], lambda s: setattr(s["D2"], "number_format", "@")
    )
    assert counts(load("advertisers", rewritten(content, b"</worksheet>", source))) == (1, 0, 0)


def test_a_title_merged_across_the_rows_is_not_made_a_record():
    content = styled_xlsx([ADVERTISERS, ["見本地区"], ["B", "見本商事"]], merging("A2:D2"))
    assert [error.place.row for error in load("advertisers", content).errors] == [2]


def test_hidden_rows_and_columns_are_imported_with_a_warning():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = sheet.row_dimensions[9].hidden = True
        sheet.column_dimensions["G"].hidden = True

    outcome = load("contracts", styled_xlsx([CONTRACTS, contract("C-1"), contract("C-2")], hide))
    assert counts(outcome) == (2, 0, 0)
    assert "column “月額”: This column is hidden" in said(outcome.warnings)
    assert "rows are imported too: 3." in said(outcome.warnings)


def test_an_error_in_a_cell_that_may_be_empty_is_refused():
    (error,) = load("contracts", styled_xlsx([CONTRACTS, contract("C-1", end="#REF!")])).errors
    assert "spreadsheet's error" in error.cause


def test_an_xls_workbook_is_read_with_its_merged_cells():
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet, as_day = book.add_sheet("見本"), xlwt.easyxf(num_format_str="yyyy/m/d")
    for number, row in enumerate([CONTRACTS, contract("C-1"), contract("C-2")]):
        for at, value in enumerate(row):
            if value:
                sheet.write(number, at, value, *[as_day] * isinstance(value, date))
    sheet.write_merge(1, 2, 4, 4, END, as_day)
    book.save(content)
    outcome = load("contracts", content.getvalue())
    assert list(Contract.objects.values_list("ends_on", flat=True)) == [END, END]
    assert "Any hidden rows" in said(outcome.warnings)


@pytest.mark.parametrize(
    ("cell", "fees"),
    [(33_000 / 1.1, [30_000]), ("3.0000E+04", [30_000]), ("5E+00", [5]), ("3.00E+04", [])],
)
def test_a_csvs_number_is_read_unless_digits_were_lost(cell, fees):
    load("contracts", [CONTRACTS, contract("C-1", yen=cell)])
    assert list(Fee.objects.values_list("monthly_yen", flat=True)) == fees


@pytest.mark.parametrize("note", ["Zoë Müller-Çağrı", "café", "見本"])
def test_valid_utf8_is_never_read_as_cp932(note):
    load("advertisers", [["Code", "Name", "Note"], ["B", "Sample", note]])
    assert Advertiser.objects.get(code="B").note == note


@pytest.mark.parametrize(
    ("cell", "address", "stored"),
    [
        (600_001, "北海道見本市", "060-0001"),
        (28_501, "", "002-8501"),
        ("〒5200817", "", "520-0817"),
        ("520817", "滋賀県見本市", "520817"),
    ],
)
def test_a_postal_code_gets_back_the_zeros_that_it_can_have_lost(cell, address, stored):
    outcome = load("advertisers", styled_xlsx([ADVERTISERS, ["B", "見本", cell, address]]))
    assert Advertiser.objects.get(code="B").billing_postal_code == stored
    assert ("not a postal code" in said(outcome.warnings)) == ("-" not in stored)


def test_a_phone_number_gets_back_its_zero():
    load("contacts", [["学校コード", "氏名", "電話"], [SchoolFactory().code, "教頭", 770000000]])
    assert Contact.objects.get().phone == "0770000000"


@pytest.mark.parametrize(
    "foot",
    [
        ["合計", "", "", "", "", "", "¥30,000"],
        ["", "", "", "", "", "合 計（1件）", 30_000],
        ["Total"],
        ["合計", "以上1件"],
        ["A 集計"],
        ["", "合計 1件"],
    ],
)
def test_a_total_is_skipped_with_a_word(foot):
    outcome = load("contracts", as_csv([CONTRACTS, contract("C-1"), foot]))
    assert counts(outcome) == (1, 0, 0)
    assert said(outcome.warnings) == "row 3: This row is a total, so it is skipped."


def test_a_company_that_sounds_like_a_total_is_a_record():
    rows = [ADVERTISERS[:2], ["TOTAL", "見本商事"], ["12", "合計"]]
    assert counts(load("advertisers", rows)) == (2, 0, 0)
