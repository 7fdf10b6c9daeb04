"""Any file is imported, or refused with errors that a person can read."""

import io
import zipfile

import pytest
from django.db import transaction
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from portal.sheets.importing import import_sheet
from portal.sheets.schools import SCHOOLS
from tests.helpers import team_sheets
from tests.helpers.damage import quick
from tests.helpers.sample_sheets import ROWS, as_csv, as_xlsx

pytestmark = pytest.mark.django_db

cells = st.text("09-/.,:eE¥円年月日令和 １²①\x00\n\"'=学𠮷", max_size=12) | st.sampled_from(
    ["9" * 5_000, "1e999", "NaN", "-1", "2147483648", "0001-01-01", "9999-12-31", "令和0年2月30日"]
)


def imports_or_explains(kind, content):
    with transaction.atomic():
        outcome = import_sheet(kind, io.BytesIO(content))
        assert all(str(error) for error in outcome.errors)
        assert not (outcome.errors and outcome.created + outcome.updated)
        transaction.set_rollback(True)


def spliced(content, data):
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.sampled_from([0, 1, 4, len(content)]))
    patch = data.draw(st.binary(max_size=4) | st.sampled_from([b"9" * 12, b"-", b"<", b'"']))
    return content[:start] + patch + content[end:]


def test_any_text_in_any_cell_of_any_kind():
    team_sheets.move_in()

    @seed(1)
    @settings(quick, max_examples=100)
    @given(data=st.data(), kind=st.sampled_from(list(team_sheets.SHEETS)), text=cells)
    def check(data, kind, text):
        rows = [list(row) for row in team_sheets.SHEETS[kind]]
        rows[1][data.draw(st.integers(0, len(rows[1]) - 1))] = text
        imports_or_explains(team_sheets.KINDS[kind], as_csv(rows))

    check()


FILES = [as_xlsx(ROWS), *(as_csv(ROWS, encoding=each) for each in ("utf-8", "cp932", "utf-16"))]


@seed(2)
@settings(quick, max_examples=80)
@given(data=st.data(), which=st.integers(0, len(FILES) - 1))
def test_any_damage_to_a_file(data, which):
    imports_or_explains(SCHOOLS, spliced(FILES[which], data))


@seed(3)
@settings(quick, max_examples=60)
@given(data=st.data(), part=st.sampled_from(["sheet1.xml", "workbook.xml", "styles.xml"]))
def test_any_damage_inside_a_workbook(data, part):
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(FILES[0])) as whole, zipfile.ZipFile(damaged, "w") as copy:
        for name in whole.namelist():
            content = whole.read(name)
            copy.writestr(name, spliced(content, data) if name.endswith(part) else content)
    imports_or_explains(SCHOOLS, damaged.getvalue())
