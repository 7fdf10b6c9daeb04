"""Sample sheets in the ministry's form."""

import csv
import io
import zipfile

import openpyxl

from portal.sheets.importing import import_sheet
from portal.sheets.schools import SCHOOLS

TITLE = ["見本　学校コード一覧", "", "", "", "", "", "更新日：", "5/20/2026"]
HEADER = [
    "学校コード",
    "学校種",
    "都道府県番号",
    "本分校",
    "学校名",
    "学校所在地",
    "郵便番号",
    "属性情報\n廃止年月日",
]
OPEN = [
    "B101000000001",
    "B1(小学校)",
    "01(北海道)",
    "1(本)",
    "見本髙﨑小学校",
    "見本町１－２，\n見本ビル",
    "0028501",
    "",
]
CLOSED = [
    "D125000000002",
    "D1(高校)",
    "25(滋賀)",
    "9(廃)",
    "見本高等学校",
    "見本市",
    "5200817",
    "2021-05-27",
]
ROWS = [HEADER, OPEN, CLOSED]


def edited(row, **cells):
    names = ["code", "kind", "prefecture", "campus", "name", "address", "postal_code", "closed_on"]
    return list((dict(zip(names, row, strict=True)) | cells).values())


def many(count):
    return [HEADER, *(edited(OPEN, code=f"B1{number:011}") for number in range(count))]


def as_csv(rows, *, encoding="utf-8", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode(encoding)


def as_xlsx(*worksheets, hidden=()):
    tabs = {f"S{number}": rows for number, rows in enumerate([*worksheets, *hidden], start=1)}
    return named_tabs(tabs, hidden=list(tabs)[len(worksheets) :])


def styled_xlsx(rows, style=lambda sheet: None):
    """`style` may merge, hide and format the worksheet's cells."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    style(book.active)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def named_tabs(tabs, *, hidden=()):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in tabs.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def rewritten(workbook, old, new):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(content, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return content.getvalue()


def load(content, **options):
    content = content if isinstance(content, bytes) else as_csv(content)
    return import_sheet(SCHOOLS, io.BytesIO(content), **options)


def counts(outcome):
    assert outcome.errors == []
    return outcome.created, outcome.updated, outcome.unchanged
