from datetime import date

import pytest

from portal.sheets import cells


@pytest.mark.parametrize(
    "written",
    [
        "2019-05-27",
        "2019/5/27",
        "2019.5.27",
        "20190527",
        "2019年5月27日",
        "２０１９／５／２７",
        "令和元年5月27日",
        "令和1年5月27日(月)",
        "R1.5.27",
        "r01/05/27",
        "2019/5/27 0:00",
        "2019-05-27T00:00:00",
        "5/27/2019",
        "27.05.2019",
    ],
)
def test_a_day_is_read_however_it_is_written(written):
    assert cells.day(cells.content(written)) == date(2019, 5, 27)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("4/1/2027", "day or the month first"),
        ("27/4/1", "not a date"),
        ("4月1日", "not a date"),
        ("46478", "not a date"),
        ("2027/2/30", "not a day of the calendar"),
        ("0227/4/1", "not between"),
    ],
)
def test_a_day_is_never_guessed(written, cause):
    with pytest.raises(cells.BadCellError, match=cause):
        cells.day(written)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("\u3000ＡＢＣ\xa0 １\n", "ABC 1"),
        ("ｶﾞｯｺｳ", "ガッコウ"),
        ("か\u3099っこう\u200b", "がっこう"),
        ("\ufa19戸Ⅱ", "\ufa19戸Ⅱ"),
        ('="0028501"', "0028501"),
    ],
)
def test_text_loses_its_padding_and_width_but_keeps_its_characters(written, meant):
    assert cells.content(written) == meant


@pytest.mark.parametrize("written", ["#N/A", "#REF!", "#####", "a\0b", "見\ufffd"])
def test_the_remains_of_a_lost_value_are_refused(written):
    with pytest.raises(cells.BadCellError):
        cells.content(written)
