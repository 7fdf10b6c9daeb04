import json
import uuid

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from portal.models import School
from portal.sheets.saving import CHUNK_ROWS
from tests.conftest import run_keiji
from tests.helpers.factories import SchoolFactory
from tests.helpers.sample_sheets import (
    CLOSED,
    HEADER,
    OPEN,
    ROWS,
    as_csv,
    counts,
    edited,
    load,
    many,
)

pytestmark = pytest.mark.django_db


def statements(rows):
    with CaptureQueriesContext(connection) as queries:
        load(rows)
    return [query["sql"] for query in queries]


def test_a_second_import_writes_nothing():
    load(ROWS)
    assert counts(load(ROWS)) == (0, 0, 2)
    assert not [sql for sql in statements(ROWS) if sql.startswith(("INSERT", "UPDATE"))]


def test_a_column_left_out_keeps_its_values_and_an_empty_cell_clears_one():
    load(ROWS)
    outcome = load([["code", "name", "prefecture", "address"], [CLOSED[0], "改称高校", "25", ""]])
    school = School.objects.get(code=CLOSED[0])
    assert counts(outcome) == (0, 1, 0)
    assert (school.name, school.address, school.postal_code) == ("改称高校", "", "5200817")
    assert School.objects.count() == 2


def test_an_import_never_touches_a_connection():
    school = SchoolFactory(code=OPEN[0])
    outcome = load([[*HEADER, "signage_id"], [*OPEN, ""], [*CLOSED, uuid.uuid4()]])
    assert counts(outcome) == (1, 1, 0)
    assert list(School.objects.values_list("signage_id", flat=True)) == [school.signage_id, None]
    assert "is not imported" in str(outcome.warnings[0])


def test_all_errors_are_listed_at_once_and_nothing_is_written():
    outcome = load(
        [
            *ROWS,
            edited(OPEN, code="B1", prefecture="48"),
            [],
            edited(OPEN, name="別名"),
            edited(CLOSED, code="D125000000003", name="", closed_on="4/1/2027"),
            edited(OPEN, code="B101000000004", name="長" * 201, prefecture="13(大阪)"),
        ]
    )
    assert [(error.place.row, error.place.column) for error in outcome.errors] == [
        (4, "学校コード"),
        (4, "都道府県番号"),
        (6, "学校コード"),
        (7, "学校名"),
        (7, "属性情報 廃止年月日"),
        (8, "都道府県番号"),
        (8, "学校名"),
    ]
    assert "also in row 2" in outcome.errors[2].cause
    assert not School.objects.exists()


def test_what_is_odd_but_usable_is_imported_with_a_warning():
    SchoolFactory(code=CLOSED[0])
    outcome = load([HEADER, OPEN, OPEN, edited(CLOSED, postal_code="520817")])
    assert counts(outcome) == (1, 1, 0)
    repeated, postal_code, closing = map(str, outcome.warnings)
    assert "repeats row 2" in repeated
    assert "not a postal code" in postal_code
    assert "now listed as closed" in closing
    assert School.objects.get(code=CLOSED[0]).postal_code == "520817"


def test_a_bad_sheet_never_takes_the_sales_lock():
    assert statements([*many(CHUNK_ROWS), edited(OPEN, name="")]) == []


def test_queries_grow_with_chunks_and_not_with_rows():
    one_row = len(statements(many(1)))
    School.objects.update(name="旧名")
    assert len(statements(many(CHUNK_ROWS))) == one_row
    School.objects.update(name="旧名")
    assert len(statements(many(CHUNK_ROWS + 1))) == one_row + 4


def run(*arguments):
    call_command("import_sheet", "schools", *map(str, arguments))


def test_the_command_reports_counts_as_json(tmp_path, capsys):
    (tmp_path / "list").write_bytes(as_csv(ROWS))
    run(tmp_path / "list", "--json")
    report = json.loads(capsys.readouterr().out)
    assert report == {"created": 2, "updated": 0, "unchanged": 0, "errors": [], "warnings": []}


def test_a_dry_run_shows_the_changes_and_saves_none(tmp_path, capsys):
    load([HEADER, edited(OPEN, name="旧名")])
    (tmp_path / "list").write_bytes(as_csv(ROWS))
    run(tmp_path / "list", "--dry-run")
    printed = capsys.readouterr().out
    assert "学校名: 旧名 → 見本髙﨑小学校" in printed
    assert "1 created, 1 updated, 0 unchanged." in printed
    assert School.objects.get().name == "旧名"


def test_changes_to_coded_values_are_shown_with_their_names():
    school = SchoolFactory(prefecture=1, kind="B1")
    header = ["学校コード", "学校名", "都道府県番号", "学校種", "本分校"]
    outcome = load([header, [school.code, school.name, "25", "C1", "9"]])
    assert [(change.before, change.after) for change in outcome.changes] == [
        ("01(北海道)", "25(滋賀県)"),
        ("B1(小学校)", "C1(中学校)"),
        ("(empty)", "9(廃)"),
    ]


@pytest.mark.parametrize(("name", "cause"), [("absent", "cannot be read"), ("bad", "No header")])
def test_the_command_fails_with_the_cause(tmp_path, capsys, name, cause):
    (tmp_path / "bad").write_text("a,b")
    with pytest.raises(SystemExit, match="1"):
        run(tmp_path / name)
    assert cause in capsys.readouterr().err


def test_the_command_speaks_japanese_in_an_ascii_locale(keiji_env, tmp_path):
    (tmp_path / "学校.csv").write_bytes(as_csv(ROWS))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = ("import_sheet", "schools", tmp_path / "学校.csv", "--dry-run")
    done = run_keiji(*arguments, env=keiji_env | ascii_only)
    assert (done.returncode, "見本髙﨑小学校" in done.stdout) == (0, True)
