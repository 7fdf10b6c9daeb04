import codecs
import csv
import io
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from portal.sheets.export import MAX_CELL_LENGTH, Sheet, download

FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "＝1+1", " =1+1", "\t=1", "\r=1", "　＋1"]


def exported(rows, extension, *, heading="学校", name="学校"):
    sheet = Sheet(name=name, headings=[heading], rows=iter(rows))
    response = download([sheet], name="学校", extension=extension)
    with response.file_to_stream as file:
        return file.read()


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def worksheet(content):
    return openpyxl.load_workbook(io.BytesIO(content)).active


def test_a_csv_has_the_mark_that_japanese_excel_needs_and_keeps_rare_kanji():
    content = exported([['𠮷田, "髙"\n分校']], "csv")
    assert content.startswith(codecs.BOM_UTF8 + "学校\r\n".encode())
    assert csv_rows(content)[1] == ['𠮷田, "髙"\n分校']


@pytest.mark.parametrize("text", FORMULAS)
def test_text_in_a_csv_never_starts_a_formula(text):
    assert csv_rows(exported([[text]], "csv", heading=text)) == [[f"'{text}"]] * 2


@pytest.mark.parametrize("text", [*FORMULAS, "#N/A", "007", "a\x0bb", "_x0041_"])
def test_text_in_a_workbook_stays_the_same_text(text):
    content = exported([[text]], "xlsx", heading=text)
    cells = [(cell.data_type, unescape(cell.value)) for cell in worksheet(content)["A"]]
    assert cells == [("s", text)] * 2
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")


def test_numbers_stay_numbers_and_times_are_japanese():
    row = [-440, date(2026, 4, 1), datetime(2026, 3, 31, 15, 30, tzinfo=UTC), None]
    assert csv_rows(exported([row], "csv"))[1] == ["-440", "2026-04-01", "2026-04-01 00:30:00", ""]
    number, day, moment = (cell.value for cell in worksheet(exported([row], "xlsx"))[2][:3])
    assert (number, day.date(), str(moment)) == (-440, row[1], "2026-04-01 00:30:00")


def test_what_excel_cannot_hold_is_cut_visibly():
    page = worksheet(exported([["あ" * 40_000]], "xlsx", name="a/b" * 20))
    assert page["A2"].value == "あ" * (MAX_CELL_LENGTH - 1) + "…"
    assert len(page.title) == 31
