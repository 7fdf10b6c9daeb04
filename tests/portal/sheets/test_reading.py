import io
import zipfile
from datetime import date, datetime

import pytest

from portal.models import School
from portal.sheets import files
from tests.helpers.sample_sheets import (
    CLOSED,
    HEADER,
    OPEN,
    ROWS,
    TITLE,
    as_csv,
    as_xlsx,
    counts,
    edited,
    load,
    rewritten,
    styled_xlsx,
)

pytestmark = pytest.mark.django_db

FIELDS = (
    "code",
    "kind",
    "prefecture",
    "listed_as_closed",
    "name",
    "address",
    "postal_code",
    "closed_on",
)
EXPECTED = [
    ("B101000000001", "B1", 1, False, "見本髙﨑小学校", "見本町1-2, 見本ビル", "0028501", None),
    ("D125000000002", "D1", 25, True, "見本高等学校", "見本市", "5200817", date(2021, 5, 27)),
]
ENGLISH = [
    "CODE",
    "Kind",
    "prefecture",
    "Main or branch",
    "School_Name",
    "Address",
    "Postal Code",
    "closed on",
]
NUMBERS = [
    HEADER,
    edited(OPEN, prefecture=1, campus=1, postal_code=28501, closed_on=None),
    edited(
        CLOSED, prefecture=25.0, postal_code=5200817, closed_on=datetime.fromisoformat("2021-05-27")
    ),
]


FORMULA = as_xlsx([HEADER, OPEN, edited(CLOSED, postal_code="=5200816+1")])
SAVED_FORMS = {
    "clean": as_csv(ROWS),
    "as published": as_csv([TITLE, *ROWS], encoding="cp932"),
    "bom": as_csv(ROWS, encoding="utf-8-sig"),
    "unicode text": as_csv(ROWS, encoding="utf-16", delimiter="\t"),
    "semicolons": as_csv([["a, b, c, d"], *ROWS], delimiter=";"),
    "old mac": as_csv(ROWS, lineterminator="\r", quoting=1),
    "no last line break": as_csv(ROWS).rstrip(),
    "empty rows": as_csv([[], [""] * 8, HEADER, [], OPEN, [" "], CLOSED, [""] * 8]),
    "other order": as_csv([["", *row[::-1], ""] for row in ROWS]),
    "english": as_csv([ENGLISH, OPEN, CLOSED]),
    "padded": as_csv([[f" {cell}\u3000" for cell in row] for row in ROWS]),
    "two files joined": as_csv([TITLE, HEADER, OPEN, TITLE, HEADER, CLOSED]),
    "typed": as_csv(
        [
            HEADER,
            edited(
                OPEN,
                code="ｂ１０１０００００００01",
                kind="小学校",
                prefecture="北海道",
                postal_code="〒002-8501",
            ),
            edited(CLOSED, kind="d1", prefecture="２５", campus="9", closed_on="令和3年5月27日"),
        ]
    ),
    "xlsx": as_xlsx([TITLE, [], *ROWS]),
    "xlsx numbers": as_xlsx(NUMBERS),
    "xlsx formula": rewritten(
        rewritten(FORMULA, b"<v />", b"<v></v>"), b"<v></v>", b"<v>5200817</v>"
    ),
    "xlsx worksheets": as_xlsx(
        [["Read me"]], [HEADER, OPEN], [HEADER, CLOSED], hidden=[[HEADER, ["x"]]]
    ),
}
BAD_FILES = {
    "empty": (b"\r\n", "The file is empty."),
    "no rows": (as_csv([HEADER]), "no rows under the header"),
    "no header": (as_csv([OPEN]), "No header was found"),
    "header sorted down": (as_csv([OPEN, HEADER, CLOSED]), "row 1: This looks like a record"),
    "missing column": (as_csv([row[1:] for row in ROWS]), "“学校コード” (School code) is missing"),
    "column twice": (as_csv([[*HEADER, "Name"], [*OPEN, "x"]]), "Column E already gives this"),
    "stray cell": (as_csv([HEADER, [*OPEN, "x"]]), "row 2, column “I”: This cell has no heading"),
    "open quote": (as_csv(ROWS) + b'"B1,x\r\nB2,y\r\n', "row 4: The row cannot be split"),
    "cut csv": (as_csv(ROWS)[:-15], "row 3: The file stops in the middle"),
    "cut xlsx": (as_xlsx(ROWS)[:-100], "damaged"),
    "broken xml": (rewritten(as_xlsx(ROWS), b"</sheetData>", b""), "damaged"),
    "cut xls": (b"\xd0\xcf\x11\xe0" + bytes(100), "damaged"),
    "far cell": (
        styled_xlsx(ROWS, lambda sheet: sheet.cell(2000, 16_000, "x")),
        "cells, counting empty",
    ),
    "other zip": (rewritten(as_xlsx(ROWS), b"", b"").replace(b"xl/w", b"xl/x"), "not an xlsx"),
    "not text": (b"\x89PNG\x81\x00\xff", "neither xlsx nor text"),
    "uncalculated": (FORMULA, "row 3, column “郵便番号”: Its formula has no saved result"),
    "second worksheet": (as_xlsx(ROWS, [HEADER, edited(OPEN, code="x")]), "worksheet “S2”, row 2"),
}


def only_error(content):
    (error,) = load(content).errors
    assert not School.objects.exists()
    return str(error)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_sheet_gives_the_same_schools_however_it_was_saved(form):
    assert counts(load(SAVED_FORMS[form])) == (2, 0, 0)
    assert list(School.objects.values_list(*FIELDS)) == EXPECTED


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(case):
    content, cause = BAD_FILES[case]
    assert cause in only_error(content)


def test_too_many_bytes_are_refused():
    assert "larger than 50 MB" in only_error(bytes(files.MAX_BYTES + 1))


def test_too_many_rows_are_refused():
    assert "more than 200,000 rows" in only_error(as_csv(ROWS) + b"x\n" * files.MAX_ROWS)


def test_a_workbook_is_read_no_further_than_its_limit():
    rows = b"<row><c><v>1</v></c></row>" * files.MAX_ROWS
    content = rewritten(as_xlsx(ROWS), b"</sheetData>", rows + b"<<")
    assert "more than 200,000 rows" in only_error(content)


def test_a_workbook_that_unpacks_too_far_is_refused():
    content = io.BytesIO(as_xlsx(ROWS))
    with (
        zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as package,
        package.open("xl/media/large", "w") as part,
    ):
        for _ in range(files.MAX_UNPACKED_BYTES // files.MEGABYTE):
            part.write(bytes(files.MEGABYTE))
    assert "unpacks to more than 200 MB" in only_error(content.getvalue())
