import csv
import io
import random
from contextlib import suppress
from datetime import date

import pytest
from openpyxl import Workbook

from billing.bank.names import read_name
from billing.bank.reading import MOST_LINES, read_statements
from portal.sheets.remarks import UnreadableSheetError
from tests.helpers.sample_sheets import styled_xlsx
from tests.helpers.statements import TODAY, as_csv, as_zengin, zengin_fields

DAY = date(2026, 5, 29)
LINES = [(DAY, 33_000, "ｶ)ﾐﾎﾝ"), (DAY, -500, "ﾃｽｳﾘﾖｳ"), (date(2026, 6, 1), 1_000, "ｻﾝﾌﾟﾙ")]


def read(content):
    [statement] = read_statements(io.BytesIO(content), today=TODAY)
    return statement


def deposits(content):
    return [
        (each.on, each.yen, read_name(each.payer).key)
        for each in read(content).lines
        if each.yen > 0
    ]


# Each has ¥33,000 from ミホン on 29 May, and most have ¥500 going out too.
SAMPLES = [
    (
        "日付,摘要,摘要内容,支払い金額,預かり金額,差引残高,メモ,未資金化区分,入払区分|"
        "2026/5/29,振込９,カ）ミホン,,33000,33000,,,"
    ),
    (
        "口座名,取引日,入払区分,取引区分,取引金額,振込依頼人名,摘要|"
        "x,080529,1,11,000000033000,ｶ)ﾐﾎﾝ,|"
        "x,080529,2,11,000000000500,,"
    ),
    (
        "年月日,お引出し,お預入れ,お取り扱い内容,残高|"
        "2026/5/29,500,,手数料,32500|"
        "2026/5/29,,33000,振込　ｶ)ﾐﾎﾝ,33000|"
        ",,,,0"
    ),
    ("年月日（和暦）,お引出し,お預入れ,お取り扱い内容,残高|R08.05.29,,33000,振込　ｶ)ﾐﾎﾝ,33000"),
    (
        "照会口座,番号,勘定日,（起算日）,出金（円）,入金（円）,残高（円）,取引区分,明細区分,摘要|"
        "x,1,2026年05月29日,,,33000,33000,振込,,ｶ)ﾐﾎﾝ|"
        "x,2,,,,,,,欠番,"
    ),
    (
        "番号,勘定日,出金金額（円）,入金金額（円）,残高（円）,取引区分,明細区分,摘要|"
        "1,2026年5月29日,,33000,33000,振込,,ﾐﾎﾝ(ｶ"
    ),
    (
        "お取引店,見本|"
        "明細通番,日付,お引出金額,お預入金額,残高,お取引内容|"
        "1,2026.05.29,,33000,33000,振込 ｶ)ﾐﾎﾝ|"
        "※ご注意"
    ),
    (
        "お客さま口座情報|"
        "明細件数：1|"
        "取引日,入出金明細ＩＤ,受入金額（円）,払出金額（円）,詳細１,詳細２,現在（貸付）高,|"
        "20260529,1,33000,,振込,カ）ミホン,33000,"
    ),
    (
        "取引日,入出金区分,取引内容,送金人名等,取引金額,現在（貸付）高|"
        "20260529,払出,料金,,500,32500|"
        "20260529,受入,振込,ミホン,33000,33000"
    ),
    (
        "取引日,入出金(円),残高(円),入出金先内容|"
        "20260529,33000,33000,カ）ミホン|"
        "20260529,-500,32500,テスウリヨウ"
    ),
    ("取引日,入出金(円),取引後残高(円),入出金内容|20260529,33000,33000,カ）ミホン"),
    (
        "日付,内容,出金金額(円),入金金額(円),残高(円),メモ|"
        "2026/05/29,振込＊タニン,500,,32500,-|"
        "2026/05/29,振込＊カ）ミホン,,33000,33000,-"
    ),
    (
        "操作日(年),操作日(月),操作日(日),取引順番号,摘要,お支払金額,お預り金額,残高|"
        "2026,5,29,1,振込 カ）ミホン,,33000,33000"
    ),
    (
        "日付,摘要,入金金額,出金金額,残高,メモ|"
        "20260529,振込  カ）ミホン,33000,,33000,|"
        "20260529,手数料,,500,32500,"
    ),
    (
        "番号,明細区分,取扱日付,起算日,お支払金額,お預り金額,取引区分,残高,摘要|"
        "1,,5月29日,,,\\33000,振込,\\33000,ｶ)ﾐﾎﾝ"
    ),
    (
        "口座,見本|"
        "日付,摘要,お支払い金額,お預かり金額,残高|"
        "2026/5/29,振込,ｶ)ﾐﾎﾝ,33000,33000|"
        "2026/5/29,振替,500,ﾃﾞﾝｷ,32500"
    ),
    (
        "1,001,見本,1,1,普通,1234567,ﾐﾎﾝ,期間,全明細,2026.6.1,9:00,,,|"
        "2,2026.5.29,振込,カ）ミホン,0,33000,33000|"
        "8|"
        "9,0,1,,0,33000,0,33000"
    ),
]


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_banks_layout_is_read(sample):
    content = (sample.replace("|", "\r\n") + "\r\n").encode("cp932")
    assert (deposits(content), read(content).warnings) == ([(DAY, 33_000, "ミホン")], [])


def saved_again(content):
    text = content.decode("cp932")
    yield from (text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16"))
    yield text.replace("\r\n", "\n").rstrip().encode("cp932")
    yield "\r\n".join(line.rstrip() for line in text.split("\r\n")).encode("cp932") + b"\r\n\x1a"
    if "," in text:
        rows = list(csv.reader(io.StringIO(text)))
        yield "\n".join("\t".join(row) for row in rows).encode()
        book = Workbook()
        for row in rows:
            book.active.append([int(cell) if cell.isdecimal() else cell for cell in row])
        book.save(file := io.BytesIO())
        yield file.getvalue()


ZENGIN_CSV = "\r\n".join(map(",".join, zengin_fields(LINES))).encode("cp932")
FORMS = [
    as_csv(LINES),
    as_zengin(LINES),
    as_zengin(LINES, between=""),
    as_zengin(LINES, kind=1),
    ZENGIN_CSV,
]


@pytest.mark.parametrize("content", FORMS, ids=["csv", "03", "03 unbroken", "01", "03 csv"])
def test_a_file_saved_again_reads_the_same(content):
    expected = [(DAY, 33_000, "ミホン"), (date(2026, 6, 1), 1_000, "サンフル")]
    assert [deposits(each) for each in (content, *saved_again(content))] == [expected] * (
        len(list(saved_again(content))) + 1
    )


@pytest.mark.parametrize(
    "content",
    [
        as_zengin(LINES)[:-300],
        as_zengin(LINES).replace(b"000000033000", b"000000033001", 1),
        as_zengin(LINES, kind=1)[:500],
        as_csv(LINES).rstrip().rpartition(b",")[0].rpartition(b',"1,')[0][:-8],
        SAMPLES[7].replace("件数：1", "件数：2").replace("|", "\n").encode(),
        SAMPLES[-1].rpartition("|")[0].replace("|", "\n").encode(),
    ],
    ids=range(6),
)
def test_a_file_that_is_cut_short_or_disagrees_with_itself_is_refused(content):
    with pytest.raises(UnreadableSheetError, match=r"cut short|cannot be split"):
        read(content)


def test_a_break_in_the_balances_is_named_by_its_row():
    rows = as_csv(LINES).split(b"\r\n")
    [warning] = read(b"\r\n".join(rows[:2] + rows[3:])).warnings
    assert str(warning).startswith("row 3: The balance does not follow")


@pytest.mark.parametrize(
    "content", [b"x" * (5 * 2**20 + 1), as_csv(LINES[:1] * MOST_LINES)], ids=["bytes", "lines"]
)
def test_a_file_past_the_limits_is_refused(content):
    with pytest.raises(UnreadableSheetError, match="up to 5 MB and 20,000 lines"):
        read(content)


def test_a_damaged_file_is_read_or_refused_and_never_crashes():
    chance, read_whole = random.Random(1), 0
    sources = [*FORMS, *(each.replace("|", "\n").encode("cp932") for each in SAMPLES)]
    for _ in range(1500):
        content = bytearray(chance.choice(sources))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(content) + 1)
            content[at : at + chance.choice([0, 1, 9, 200])] = chance.choice(
                [b"", b",", b"\n", b"9" * 30, b"-", b'"', chance.randbytes(2)]
            )
        with suppress(UnreadableSheetError):
            read_whole += bool(read_statements(io.BytesIO(content), today=TODAY))
    assert 100 < read_whole < 1400


@pytest.mark.parametrize(
    "spoiled",
    [
        "ｶ)ｼﾞﾖ-ﾄｳｶﾞｽ",
        "ｼﾞﾖｰﾄｳｶﾞｽ(ｶ",
        "カ）シ゛ヨ－トウカ゛ス",
        "振込　ｶﾌﾞｼｷｶﾞｲｼﾔ ｼﾞﾖ-ﾄｳ.ｶﾞｽ",
        "0012345 ｶ)ｼﾞﾖ-ﾄｳｶﾞｽ",
        "ｼﾞﾖ-ﾄｳ(ｶ)ｶﾞｽ INV-000012",
        "じょーとうがす",
    ],
)
def test_a_name_is_the_same_however_a_bank_spoils_it(spoiled):
    assert read_name(spoiled).key == read_name("株式会社ジョートウ・ガス").key == "シヨトウカス"


def test_a_merged_day_counts_for_each_line_and_a_merged_amount_only_once():
    rows = [
        ["日付", "摘要", "摘要内容", "支払い金額", "預かり金額", "差引残高"],
        [DAY, "振込", "カ）ミホン", None, 33_000],
        [None, "続き"],
        [None, "振込", "サンプル", None, 1_000],
    ]
    content = styled_xlsx(rows, lambda s: [s.merge_cells(each) for each in ("A2:A4", "E2:E3")])
    assert [(line.on, line.yen) for line in read(content).lines] == [(DAY, 33_000), (DAY, 1_000)]
