"""An export is edited, and imported after colleagues have gone on working."""

from datetime import date

import pytest

from portal.models import Advertiser, ClosedPeriod, Contact, Contract, Fee, Loop, School
from portal.sheets import stamps
from portal.sheets.importing import KINDS
from portal.sheets.table import STAMP
from tests.helpers.factories import ContactFactory, SchoolFactory, UserFactory
from tests.helpers.sample_sheets import counts
from tests.helpers.team_sheets import EAST, SHEETS, WEST, exported, load, load_again, move_in, said

pytestmark = pytest.mark.django_db
MAIL = "Mail address for invoices"
APRIL, OCTOBER = date(2087, 4, 1), date(2087, 10, 1)


@pytest.fixture
def export(admin_client):
    move_in()
    return lambda model: exported(admin_client, f"portal/{model}")


def fees():
    return dict(Fee.objects.values_list("starts_on", "monthly_yen"))


def members():
    return set(Loop.objects.get().schools.values_list("code", flat=True))


def test_only_the_edited_cell_changes(export):
    rows = export("advertiser")
    Advertiser.objects.filter(code="A-1").update(billing_email="new@example.com", note="")
    rows[1]["Note"] = "追記"
    outcome = load_again("advertisers", rows[::-1])
    assert counts(outcome) == (0, 1, 1)
    assert list(Advertiser.objects.values_list("billing_email", "note")) == [
        ("new@example.com", ""),
        ("", "追記"),
    ]
    assert "stays “new@example.com”" in said(outcome.warnings)
    assert counts(load_again("advertisers", rows)) == (0, 0, 2)


def test_a_cell_that_both_changed_is_a_conflict(export):
    rows = export("advertiser")
    Advertiser.objects.filter(code="A-1").update(billing_email="theirs@example.com")
    rows[0][MAIL] = "mine@example.com"
    (error,) = load_again("advertisers", rows).errors
    assert (error.place.row, error.place.column) == (2, MAIL)
    assert "theirs@example.com" in error.cause
    assert counts(load_again("advertisers", [rows[0] | {MAIL: "theirs@example.com"}])) == (0, 0, 1)
    assert counts(
        load_again("advertisers", [export("advertiser")[0] | {MAIL: "mine@example.com"}])
    ) == (0, 1, 0)


def test_a_cell_that_excel_spells_anew_is_not_an_edit(export):
    rows = export("contract")
    Contract.objects.update(ends_on=date(2088, 6, 30))
    for row in rows:
        row |= {"Last day": "2088/3/31", "Status": "有効"}
        row["Monthly fee before tax"] = f"¥{int(row['Monthly fee before tax']):,}"
    assert counts(load_again("contracts", rows)) == (0, 0, 1)


def test_a_copied_row_is_a_new_record_and_a_renamed_one_is_not_added_again(export):
    rows = export("advertiser")
    Advertiser.objects.filter(code="A-2").update(code="B-2")
    outcome = load_again("advertisers", [*rows, rows[0] | {"Advertiser code": "A-3"}])
    assert counts(outcome) == (1, 0, 1)
    assert said(outcome.warnings).startswith("row 3: This is not in Keiji now, so it is skipped")
    assert "row 4, column “Advertiser code”: This row was exported with another" in said(
        outcome.warnings
    )
    assert counts(load_again("advertisers", [rows[1] | {STAMP.heading: ""}])) == (1, 0, 0)


def test_stamps_that_were_sorted_apart_from_their_rows_are_pointed_out(export):
    first, second = export("advertiser")
    outcome = load_again("advertisers", [first | {STAMP.heading: second[STAMP.heading]}])
    assert "another row's" in said(outcome.warnings)


def test_no_two_columns_of_a_kind_share_a_key_in_the_stamp():
    for kind in KINDS.values():
        names = [*(column.field for column in kind.table.columns), "parts"]
        assert len(set(map(stamps.key_of, names))) == len(names)


def test_a_school_that_joined_a_loop_since_stays_in_it(export):
    rows = [row | {"Loop name": "改称"} for row in export("loop")]
    Loop.objects.get().schools.add(late := SchoolFactory())
    assert counts(load_again("loops", rows)) == (0, 1, 0)
    assert members() == {EAST, WEST, late.code}
    assert "also changed in Keiji" in said(load_again("loops", rows[:1]).errors)


def test_a_loop_renamed_in_one_row_is_told_to_agree(export):
    rows = export("loop")
    rows[0]["Loop name"] = "改称"
    (error,) = load_again("loops", rows).errors
    assert str(error) == (
        "row 3, column “Loop name”: This differs from row 2. Make all the rows of L-1 agree here."
    )


def test_a_fee_moves_with_its_day(export):
    rows = export("contract")
    rows[1]["Fee applies from"] = "2088/1/1"
    assert counts(load_again("contracts", rows)) == (0, 1, 0)
    assert fees() == {APRIL: 30_000, date(2088, 1, 1): 33_000}
    assert counts(load_again("contracts", rows)) == (0, 0, 1)


def test_a_fee_goes_with_its_row_and_the_first_is_still_needed(export):
    rows = export("contract")
    assert "needs a fee" in said(load_again("contracts", rows[1:]).errors)
    assert "so it is removed" in said(load_again("contracts", rows[:1]).warnings)
    assert fees() == {APRIL: 30_000}


def test_a_fee_that_was_added_since_stays(export):
    rows = export("contract")
    Fee.objects.create(contract=Contract.objects.get(), starts_on="2088-01-01", monthly_yen=1)
    assert counts(load_again("contracts", rows)) == (0, 0, 1)
    assert len(fees()) == 3


def test_a_fee_is_said_to_stay_when_the_sheet_or_the_user_may_not_remove_it(export):
    own_sheet = load("contracts", SHEETS["contracts"][:2])
    no_permission = load_again("contracts", export("contract")[:1], by=UserFactory())
    for outcome in (own_sheet, no_permission):
        assert "¥33,000 from 2087-10-01 is not in the file, but stays" in said(outcome.warnings)
    assert OCTOBER in fees()


def test_a_last_day_cleared_in_a_second_row_is_pointed_out(export):
    rows = export("contract")
    rows[1]["Last day"] = ""
    (warning,) = load_again("contracts", rows).warnings
    assert str(warning).startswith("row 3, column “Last day”: This is empty")


def test_a_contacts_newer_phone_stays_and_a_deleted_row_is_pointed_out(export):
    school = School.objects.get(code=EAST)
    ContactFactory(school=school, name="教頭", email="a@example.com", phone="1")
    ContactFactory(school=school, name="事務長", email="b@example.com")
    first, _deleted = export("contact")
    Contact.objects.filter(name="教頭").update(phone="2")
    outcome = load_again("contacts", [first | {"Name or post": "副校長"}])
    assert Contact.objects.get(name="副校長").phone == "2"
    assert "also has 事務長" in said(outcome.warnings)


def test_a_break_that_was_lengthened_since_stays_so(export):
    load(
        "breaks", [["学校コード", "名称", "開始日", "終了日"], [EAST, "夏", "2087/8/1", "2087/8/9"]]
    )
    rows = export("closedperiod")
    ClosedPeriod.objects.update(ends_on="2087-08-20")
    assert counts(load_again("breaks", rows)) == (0, 0, 1)


@pytest.mark.parametrize(
    "closed", [{"listed_as_closed": True}, {"closed_on": date(2026, 1, 1)}, {"closed_on": APRIL}]
)
@pytest.mark.parametrize("listed", [["1", ""], ["9", "2088-03-31"]], ids=["open", "closing later"])
def test_the_ministrys_list_does_not_reopen_a_school(closed, listed):
    school = SchoolFactory(prefecture=25, **closed)
    header = ["学校コード", "学校名", "都道府県番号", "本分校", "属性情報廃止年月日"]
    outcome = load("schools", [header, [school.code, school.name, 25, *listed]])
    assert counts(outcome) == (0, 0, 1)
    assert "stays closed" in said(outcome.warnings)


def test_the_ministrys_later_day_does_not_replace_one_that_has_passed():
    school = SchoolFactory(prefecture=25, closed_on=date(2025, 1, 1))
    rows = [
        ["学校コード", "学校名", "都道府県", "廃校日"],
        [school.code, school.name, 25, "2025/3/31"],
    ]
    assert counts(load("schools", rows)) == (0, 0, 1)


def test_an_edited_export_reopens_one(admin_client):
    SchoolFactory(listed_as_closed=True)
    (row,) = exported(admin_client, "portal/school")
    assert "now listed as open" in said(
        load_again("schools", [row | {"Main or branch": ""}]).warnings
    )
    assert not School.objects.get().listed_as_closed
