from datetime import date

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal.models import Advertiser, Booking, Category, Fee, Loop, Placement
from portal.sheets import saving
from portal.sheets.importing import KINDS
from tests.helpers.factories import CreativeFactory, SchoolFactory, UserFactory, placement_on_loop
from tests.helpers.sample_sheets import counts
from tests.helpers.team_sheets import EAST, SHEETS, WEST, load, move_in

pytestmark = pytest.mark.django_db
PLACEMENTS = SHEETS["placements"][0]


def placement(code, *, contract="C-1", school=WEST, last="2088/3/31", seconds=5):
    return [code, contract, school, "", "Confirmed", "2087/4/1", last, seconds]


def fees():
    return list(Fee.objects.values_list("starts_on", "monthly_yen"))


def test_a_team_moves_in_and_a_second_import_changes_nothing():
    made = move_in()
    assert [created for created, _updated, _unchanged in made.values()] == [2, 1, 2, 1, 2]
    advertiser = Advertiser.objects.get(code="A-1")
    assert (advertiser.name, advertiser.note) == ("見本学習塾", "一行目\n二行目")
    assert fees() == [(date(2087, 4, 1), 30_000), (date(2087, 10, 1), 33_000)]
    assert set(Booking.objects.values_list("placement__code", "school__code")) == {
        ("P-1", EAST),
        ("P-1", WEST),
        ("P-2", EAST),
    }
    assert move_in() == {kind: (0, 0, made[kind][0]) for kind in SHEETS}


def test_bad_cells_unknown_codes_and_broken_rules_are_listed_at_once():
    move_in()
    rows = [
        PLACEMENTS,
        placement("N-1"),
        placement("N-2", contract="C-9", last="4/5/2088"),
        placement("N-3", last="2089/1/1"),
        placement("N-4", seconds=11),
        placement("N-5", school=EAST, seconds=0),
    ]
    errors = load("placements", rows).errors
    assert [error.place.row for error in errors] == [3, 3, 4, 5, 6]
    expected = ["day or the month", "no contract “C-9”", "inside its", "oversold", "1 to 300"]
    for error, words in zip(errors, expected, strict=True):
        assert words in error.cause
    assert "見本西高校" in errors[3].cause
    assert Placement.objects.count() == 2


def test_a_row_may_take_the_seconds_that_a_later_row_frees():
    move_in()
    rows = [PLACEMENTS, placement("N-1", seconds=25), placement("P-1", seconds=5)]
    assert counts(load("placements", rows, dry_run=True)) == (1, 1, 0)
    errors = load("placements", [*rows, placement("N-2", seconds=0)]).errors
    assert [error.place.row for error in errors] == [4]


def test_the_search_for_refused_rows_stops_and_says_so(monkeypatch):
    move_in()
    monkeypatch.setattr(saving, "MAX_REFUSALS", 2)
    rows = [PLACEMENTS, *(placement(f"N-{n}", seconds=0) for n in range(8))]
    stopped, refused = load("placements", rows).errors
    assert "stopped after 2" in stopped.cause
    assert str(refused).startswith("row 2")
    assert "row 3" in refused.cause


def test_a_smaller_rotation_in_a_sheet_is_refused_too():
    move_in()
    (error,) = load("schools", [SHEETS["schools"][0], [EAST, "見本東高校", 25, 20]]).errors
    assert (error.place.row, "oversold" in error.cause) == (2, True)


def test_a_school_left_out_of_a_loop_leaves_it_and_the_preview_says_which_ads_come_down():
    placed = placement_on_loop(3)
    staying, leaving = (school.code for school in placed.loop.schools.all()[1:])
    header, row = ["Loop code", "Name", "Schools"], [placed.loop.code, placed.loop.name]
    assert counts(load("loops", [header[:2], row])) == (0, 0, 1)
    rows = [header, [*row, f"{placed.primary_school.code}、{staying.lower()}"]]
    preview = load("loops", rows, dry_run=True)
    assert [ad[:2] for ad in preview.takedowns] == [(placed.code, leaving)]
    assert Booking.objects.live().count() == 3
    assert counts(load("loops", rows)) == (0, 1, 0)
    assert Booking.objects.live().count() == 2


def test_a_school_with_nothing_for_sale_is_named_once_as_it_joins_a_loop():
    stranger = SchoolFactory(signage_id=None, rotation_seconds=None)
    rows = [["Loop code", "Name", "Schools"], ["L-9", "見本", stranger.code]]
    [warning] = load("loops", rows).warnings
    assert f"no ad reaches them yet: {stranger}" in warning.cause
    assert load("loops", rows).warnings == []


def test_a_loop_with_a_mistyped_school_keeps_its_members():
    move_in()
    (error,) = load("loops", [*SHEETS["loops"][:2], ["L-1", "見本ループ", "D1"]]).errors
    assert (error.place.row, error.place.column) == (3, "学校コード")
    assert Loop.objects.get().schools.count() == 2


def test_a_new_price_needs_its_day_and_leaves_the_other_fees():
    move_in()
    header, row = ["Code", "Advertiser", "First day", "月額"], ["C-1", "A-1", "2087/4/1", 40_000]
    assert "Say when this one starts" in load("contracts", [header, row]).errors[0].cause
    assert counts(load("contracts", [[*header, "料金適用日"], [*row, "2088/1/1"]])) == (0, 1, 0)
    assert counts(load("contracts", [[*header, "料金適用日"], [*row, "2087/10/1"]])) == (0, 1, 0)
    assert [yen for _day, yen in fees()] == [30_000, 40_000, 40_000]


def test_an_active_contract_needs_a_fee():
    move_in()
    rows = [SHEETS["contracts"][0], ["C-2", "A-1", "active", "2087/4/1", "", "", ""]]
    assert "needs a fee" in load("contracts", rows).errors[0].cause


def test_a_title_that_two_creatives_share_is_not_guessed():
    move_in()
    advertiser = Advertiser.objects.get(code="A-1")
    _first, second = CreativeFactory.create_batch(2, advertiser=advertiser, title="春")
    header, row = [*PLACEMENTS, "Creative"], placement("N-1")
    label = f"春 (#{second.pk})"
    assert label in load("placements", [header, [*row, "春"]]).errors[0].cause
    assert counts(load("placements", [header, [*row, label]])) == (1, 0, 0)
    assert Placement.objects.get(code="N-1").creative == second


def test_an_advertisers_cells_are_checked_as_in_its_form():
    rows = [["Code", "Name", "Email", "Status", "Account owner"], ["A", "見本", "x", "?", "no-one"]]
    assert [error.place.column for error in load("advertisers", rows).errors] == rows[0][2:]


def test_only_someone_who_may_add_a_category_adds_one_by_sheet():
    errors = load("advertisers", SHEETS["advertisers"], by=UserFactory()).errors
    assert "no category “教育”" in errors[0].cause
    assert not Category.objects.exists()


def test_a_code_that_lost_its_zeros_is_pointed_out():
    load("advertisers", [["Code", "Name"], ["007", "見本"]])
    (warning,) = load("advertisers", [["Code", "Name"], ["7", "見本"]]).warnings
    assert "007 exists" in warning.cause


@pytest.mark.parametrize("kind", ["loops", "advertisers", "contracts", "placements"])
def test_queries_do_not_grow_with_rows(kind):
    move_in()
    header, row = SHEETS[kind][:2]
    row = placement("", seconds=1) if kind == "placements" else row

    def queries(count):
        rows = [header, *([f"N-{n}", *row[1:]] for n in range(count))]
        with CaptureQueriesContext(connection) as made:
            assert counts(load(kind, rows, dry_run=True)) == (count, 0, 0)
        return len(made)

    assert queries(10) == queries(2)


@pytest.mark.parametrize("kind", KINDS)
def test_a_missing_column_is_named_whatever_the_kind(kind):
    move_in()
    code = KINDS[kind].table.columns[0]
    errors = load(kind, [[code.heading], [EAST]]).errors
    assert errors
    assert all("is missing" in error.cause for error in errors)
