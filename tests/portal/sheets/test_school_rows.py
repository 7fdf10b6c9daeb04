"""A school's record, contacts and breaks, by sheet."""

import io
from datetime import date

import pytest

from portal.models import Calendar, ClosedPeriod, Contact, School
from portal.sheets.importing import KINDS, import_sheet
from tests.helpers.factories import ContactFactory, SchoolFactory
from tests.helpers.pages import url_of

pytestmark = pytest.mark.django_db

CODE = "Z900000000001"
CONTACTS = "学校コード,氏名・役職,メールアドレス,広告の確認,レポートの受取"
BREAKS = "学校コード,名称,開始日,終了日"


@pytest.fixture(autouse=True)
def school():
    return SchoolFactory(code=CODE, name="見本高校")


def load(kind, *lines):
    return import_sheet(KINDS[kind], io.BytesIO("\n".join(lines).encode()))


def counts(result):
    assert result.errors == []
    return result.created, result.updated, result.unchanged


def test_a_schools_record_imports_and_the_ministrys_list_leaves_it(school):
    calendar = Calendar.objects.create(name="土曜あり")
    ministry = ("学校コード,学校名,都道府県番号", f"{CODE},見本高校,21")
    header = f"{ministry[0]},生徒数,設置契約の開始日,設置契約の終了日,学校カレンダー,備考"
    row = f"{ministry[1]},７２０人,R8.4.1,2040/3/31,土曜あり,裏門から"

    assert counts(load("schools", header, row)) == (0, 1, 0)
    assert counts(load("schools", ministry[0], ministry[1].replace("高校", "高等学校"))) == (
        0,
        1,
        0,
    )

    fields = ("pupils", "agreement_starts_on", "agreement_ends_on", "calendar", "note")
    assert School.objects.values_list(*fields).get() == (
        720,
        date(2026, 4, 1),
        date(2040, 3, 31),
        calendar.pk,
        "裏門から",
    )
    [error] = load("schools", header, row.replace("土曜あり", "土曜")).errors
    assert "There is no school calendar “土曜”" in str(error)


def test_contacts_are_added_then_found_by_address_or_by_name():
    rows = (f"{CODE},教頭,a@example.com,○,", f"{CODE},事務室,b@example.com,,はい")
    assert counts(load("contacts", CONTACTS, *rows)) == (2, 0, 0)
    assert counts(load("contacts", CONTACTS, *rows)) == (0, 0, 2)

    corrected = (f"{CODE},副校長,a@example.com,○,○", f"{CODE},事務室,c@example.com,×,○")
    assert counts(load("contacts", CONTACTS, *corrected)) == (0, 2, 0)

    assert list(Contact.objects.values_list("name", "email", "gives_consent", "gets_reports")) == [
        ("副校長", "a@example.com", True, True),
        ("事務室", "c@example.com", False, True),
    ]


def test_two_people_of_one_post_stay_two_when_one_is_added():
    first = f"{CODE},教頭,a@example.com,○,"
    load("contacts", CONTACTS, first)
    assert counts(load("contacts", CONTACTS, f"{CODE},教頭,b@example.com,○,", first)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("kind", "lines", "words"),
    [
        ("contacts", [CONTACTS, f"{CODE},教頭,,○,"], "needs a mail address"),
        ("contacts", [CONTACTS, f"{CODE},教頭,a@,○,"], "valid email"),
        ("contacts", [CONTACTS, f"{CODE},教頭,a@example.com,たぶん,"], "たぶん"),
        ("contacts", [CONTACTS, "Z900000000002,教頭,a@example.com,,"], "There is no school"),
        (
            "contacts",
            [CONTACTS, f"{CODE},教頭,a@example.com,,", f"{CODE},校長,A@example.com,,"],
            "also in",
        ),
        ("contacts", ["学校コード,電話番号", f"{CODE},000"], "is missing"),
        ("breaks", [BREAKS, f"{CODE},夏休み,2026/8/31,2026/7/21"], "cannot be before"),
        ("breaks", [BREAKS, f"{CODE},夏休み,2026/7/21,"], "cannot be empty"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_saved(kind, lines, words):
    [error] = load(kind, *lines).errors
    assert words in str(error)
    assert Contact.objects.count() == ClosedPeriod.objects.count() == 0


def test_a_break_is_corrected_where_it_overlaps_and_next_years_is_another():
    rows = (f"{CODE},夏休み,2026/7/21,2026/8/13", f"{CODE},冬休み,2026/12/26,2027/1/6")
    assert counts(load("breaks", BREAKS, *rows)) == (2, 0, 0)
    rows = (f"{CODE},夏休み,2026/7/21,2026/8/31", f"{CODE},夏休み,2027/7/21,2027/8/31")
    assert counts(load("breaks", BREAKS, *rows)) == (1, 1, 0)
    assert [each.ends_on.day for each in ClosedPeriod.objects.all()] == [31, 6, 31]


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_each_export_imports_as_unchanged(school, admin_client, extension):
    School.objects.update(
        calendar=Calendar.objects.create(name="Ａ日程"), pupils=1, note="一行\n二行"
    )
    ContactFactory.create_batch(2, school=school)
    for name in ("", "", "夏休み"):
        school.closed_periods.create(
            name=name,
            starts_on="2026-08-01",
            ends_on=date(2026, 8, 1 + school.closed_periods.count()),
        )
    for kind, model in (("schools", School), ("contacts", Contact), ("breaks", ClosedPeriod)):
        sheet = admin_client.get(f"{url_of(model)}export.{extension}").getvalue()
        assert counts(import_sheet(KINDS[kind], io.BytesIO(sheet))) == (0, 0, model.objects.count())


def test_another_schools_name_is_refused_and_a_short_name_or_a_long_break_is_queried():
    SchoolFactory(name="別の高校")
    headings = f"{BREAKS},学校名"
    assert load("breaks", headings, f"{CODE},夏休み,2026/7/21,2026/8/31,別の高校").errors
    queried = load("breaks", headings, f"{CODE},夏休み,2026/7/21,2027/8/31,見本高")
    assert (queried.errors, len(queried.warnings)) == ([], 2)
