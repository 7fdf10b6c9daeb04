"""A sample team's five sheets, as an office would keep them."""

import csv
import io

from portal.sheets.importing import KINDS, import_sheet
from tests.helpers.sample_sheets import as_csv, counts

EAST, WEST = "D125000000011", "D125000000012"
SHEETS = {
    "schools": [
        ["学校コード", "学校名", "都道府県", "販売秒数"],
        [EAST, "見本東高校", "滋賀県", "60秒"],
        [WEST, "見本西高校", "滋賀県", "30"],
    ],
    "loops": [
        ["ループコード", "ループ名", "学校コード"],
        ["L-1", "見本ループ", EAST],
        ["L-1", "見本ループ", WEST],
    ],
    "advertisers": [
        ["広告主コード", "会社名", "業種", "メール", "備考"],
        ["Ａ－１", " 見本学習塾 ", "教育", "keiri@example.com", "一行目\n二行目"],
        ["A-2", "見本書店", "教育", "", ""],
    ],
    "contracts": [
        ["契約コード", "広告主コード", "状態", "開始日", "終了日", "月額", "料金適用日"],
        ["C-1", "A-1", "有効", "令和69年4月1日", "2088/3/31", "￥30,000", ""],
        ["C-1", "A-1", "有効", "2087年4月1日", "2088/3/31", "33,000円", "2087/10/1"],
    ],
    "placements": [
        ["掲載コード", "契約コード", "学校コード", "ループ", "状態", "開始日", "終了日", "秒数"],
        ["P-1", "C-1", EAST, "L-1", "確定", "2087/4/1", "2088/3/31", "１５"],
        ["P-2", "C-1", EAST, "", "仮押さえ", "2087/4/1", "2087/9/30", "20"],
    ],
}


def load(kind, rows, **options):
    content = rows if isinstance(rows, bytes) else as_csv(rows)
    return import_sheet(KINDS[kind], io.BytesIO(content), **options)


def move_in():
    return {kind: counts(load(kind, rows)) for kind, rows in SHEETS.items()}


def exported(client, model):
    """The list's export, as a dict for each row."""
    content = b"".join(client.get(f"/admin/{model}/export.csv").streaming_content)
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def load_again(kind, rows, **options):
    return load(kind, [list(rows[0]), *(row.values() for row in rows)], **options)


def said(remarks):
    return " | ".join(map(str, remarks))
