import pytest
from django.contrib.staticfiles import finders
from django.utils.html import json_script

from portal.db.spellings import for_scripts, is_found_in, words_in
from portal.models import Advertiser
from tests.helpers import factories

SELECTOR = "\U000e0100"
BOTH_WAYS = [
    ("膳所高等学校", "膳所高校"),
    ("膳所高等學校", "膳所髙校"),
    ("八幡商業高等学校", "八幡商高"),
    ("見本商工高等学校", "見本商工高校"),
    ("舞鶴工業高等専門学校", "舞鶴高専"),
    ("滋賀短期大学附属", "滋賀短大付属"),
    ("滋賀医科大学", "滋賀医大"),
    ("髙橋", "高橋"),
    ("山﨑", "山崎"),
    ("渡邊", "渡邉"),
    ("渡邉", "渡辺"),
    ("齋藤", "齊藤"),
    ("濱澤", "浜沢"),
    ("國學院", "国学院"),
    ("𠮷田", "吉田"),
    ("平\ufa10", "平塚"),
    (f"葛{SELECTOR}城", "葛城"),
    ("辻\ufe00井", "辻井"),
    ("霞ヶ浦", "霞ケ浦"),
    ("自由が丘", "自由ケ丘"),
    ("㈱見本", "株式会社見本"),
    ("（有）見本", "有限会社　見本"),
    ("ガッコウ", "がっこう"),
    ("ｶﾞﾂｺｳ", "がっこう"),
    ("カ\u3099ス", "ガス"),
    ("サン・プル", "サンプル"),
    ("ＡＢＣ第１工業", "abc第一工業"),
    ("CAFÉ", "café"),
    ("100%果汁", "１００％果汁"),
    ("O'Neil\\[a]", "o\u2019neil\\[A]"),
    *(("K-2026-001", f"Ｋ{dash}2026{dash}001") for dash in "ーｰ－−‐‑‒–—―─"),
]
FOUND = [
    *BOTH_WAYS,
    *(pair[::-1] for pair in BOTH_WAYS),
    ("滋賀県立膳所高等学校", "膳所高"),
    ("滋賀県立膳所高等学校", "高等学"),
    ("滋賀県立膳所高等学校", "高校　滋賀"),
    ("高橋　太郎", "高橋太郎"),
]
NOT_FOUND = [
    ("膳所中学校", "膳所高校"),
    ("橋高", "高橋"),
    ("有限会社見本", "㈱見本"),
    ("カス", "ガス"),
    ("ケス", "ガス"),
    ("K-2026-010", "K-2026-001"),
    ("1-1", "11"),
    ("abc", "a.c"),
    ("abc", "a%"),
    ("abc", "a|b"),
]
CASES = [*((*pair, True) for pair in FOUND), *((*pair, False) for pair in NOT_FOUND)]


@pytest.mark.django_db
@pytest.mark.parametrize("column", ["name", "billing_contact"], ids=["stored folded", "as typed"])
def test_a_text_is_found_by_its_other_spellings_and_by_nothing_else(column):
    factories.AdvertiserFactory()

    def finds(stored, typed):
        rows = Advertiser.objects.all()
        rows.update(**{column: stored})
        for word in words_in(typed):
            rows = rows.filter(**{f"{column}__contains_folded": word})
        return rows.exists()

    assert [case for case in CASES if finds(*case[:2]) != case[2]] == []


def test_python_agrees():
    assert [case for case in CASES if is_found_in(case[0], typed=case[1]) != case[2]] == []


def test_a_page_that_filters_its_own_rows_agrees(page):
    page.set_content(json_script(for_scripts(), "spellings"))
    page.add_script_tag(path=finders.find("keiji/search.js"))
    wrong = "cases => cases.filter(([stored, typed, is]) => matcherOf(typed)(stored) !== is)"
    assert page.evaluate(wrong, [list(case) for case in CASES]) == []


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ('見本　"A B" 見本', ["見本", "AB"]),
        ("見本商事様 見本塾御中 様式 多様", ["見本商事", "見本塾", "様式", "多様"]),
        (f"・ {SELECTOR} \0", []),
        ('"', ['"']),
        ("あ" * 300, ["あ" * 200]),
    ],
)
def test_what_is_typed_is_cut_into_words(typed, words):
    assert words_in(typed) == words
