import pytest

from portal.models import Loop, Placement, School
from tests.helpers.sample_sheets import counts
from tests.helpers.team_sheets import EAST, WEST, load, move_in

pytestmark = pytest.mark.django_db(transaction=True)

PLACEMENT = ["掲載コード", "契約コード", "掲載校コード", "開始日", "終了日", "秒数"]


@pytest.fixture(autouse=True)
def moved_in():
    move_in()


def school_priced(price):
    return load(
        "schools", [["学校コード", "学校名", "都道府県", "定価"], [EAST, "見本東高校", "25", price]]
    )


def placed_at(codes):
    return load("placements", [PLACEMENT, ["P-3", "C-1", codes, "2087/4/1", "2088/3/31", "5"]])


def booked():
    bookings = Placement.objects.get(code="P-3").bookings.live()
    return sorted(bookings.values_list("school__code", flat=True))


def test_list_prices_import_as_an_office_writes_them():
    school_priced("￥２，０００")
    load("loops", [["ループコード", "ループ名", "定価"], ["L-1", "見本ループ", "3,500円"]])

    assert School.objects.get(code=EAST).list_price_yen == 2000
    assert (Loop.objects.get().list_price_yen, Loop.objects.get().schools.count()) == (3500, 2)


def test_a_negative_list_price_is_refused():
    (error,) = school_priced("-2000").errors
    assert "cannot be negative" in str(error)


def test_seconds_in_a_sheet_connect_a_school_to_the_built_in_receiver():
    assert not School.objects.filter(signage_id=None).exists()


def test_a_placement_names_its_own_schools_with_no_primary_and_no_loop():
    placed_at(f"{EAST}、{WEST.lower()}")
    assert booked() == [EAST, WEST]
    assert counts(placed_at(f"{WEST} {EAST}")) == (0, 0, 1)

    (change,) = placed_at(WEST).changes
    assert (booked(), change.after) == ([WEST], WEST)


@pytest.mark.parametrize(
    ("codes", "words"), [("", "a school or a loop"), ("D125000000099", "D125000000099")]
)
def test_no_school_or_an_unknown_one_is_refused(codes, words):
    (error,) = placed_at(codes).errors
    assert words in str(error)
