import unicodedata

import pytest

from portal.media.file_names import Directory, title_from
from portal.models import Advertiser

NAMES = {
    "A1": "株式会社見本商事",
    "A12": "見本商事東京",
    "K-7": "Sample Works Co., Ltd.",
    "2026": "学校法人見本ガクエン",
    "H1": "髙橋見本",
    "T1": "同名工業",
    "T2": "同名工業",
}
DIRECTORY = Directory(Advertiser(code=code, name=name) for code, name in NAMES.items())


@pytest.mark.parametrize(
    ("file_name", "codes", "title"),
    [
        ("A1_春の募集.png", "A1", "春の募集"),
        ("ａ１２　２０２７年度.PNG", "A12", "２０２７年度"),
        ("k_7 - Open day v1.2.mp4", "K-7", "Open day v1.2"),
        ("sampleworks_spring.png", "K-7", "spring"),
        ("【㈱見本商事】春の募集（改）.png", "A1", "春の募集（改）"),
        ("A1_見本商事_【急募】春.png", "A1", "【急募】春"),
        ("春の募集（改）_見本商事東京.png", "A12", "春の募集（改）"),
        ("春の募集(見本商事).png", "A1", "春の募集"),
        ("見本商事の求人.png", "A1", "見本商事の求人"),
        ("高橋見本様 秋.png", "H1", "秋"),
        ("A1.png", "A1", "A1"),
        (unicodedata.normalize("NFD", "見本ガクエン_ガイド.png"), "2026", "ガイド"),
        ("2026_入試.png", "2026", "入試"),
        ("入試_2026.png", "", "入試_2026"),
        ("A123_春.png", "", "A123_春"),
        ("同名工業_春.png", "T1 T2", "同名工業_春"),
        ("T2_同名工業_春.png", "T2", "春"),
        ("A12_Sample Works.png", "A12 K-7", "A12_Sample Works"),
        ("A1_" + "長" * 70 + ".png", "A1", "長" * 60),
    ],
)
def test_a_name_gives_its_advertiser_and_title(file_name, codes, title):
    found = DIRECTORY.named_in(file_name)
    assert sorted(each.code for each in found) == codes.split()
    assert title_from(file_name, advertiser=found.pop() if len(found) == 1 else None) == title


@pytest.mark.parametrize(
    ("typed", "codes"), [("高橋", "H1"), ("見本商事", "A1"), ("商事", "A1 A12")]
)
def test_a_typed_name_may_be_a_part_of_one(typed, codes):
    assert sorted(each.code for each in DIRECTORY.called(typed)) == codes.split()
