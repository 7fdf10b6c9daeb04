import subprocess
import sys

import pytest

from tests.conftest import database_url
from tests.soak.stage import CHECKOUT


def python(*arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_small_company_lives_from_its_renewals_to_a_restore(template_database):
    tables = f"--tables-from={database_url(template_database)}"
    assert python("-m", "tests.year", "--small", "--until=2027-06", tables).endswith("Passed.\n")


def test_the_checker_imports_nothing_of_keiji():
    loaded = python("-c", "import sys, tests.year.checker; print(*sys.modules)").split()
    assert {"portal", "delivery", "billing", "django"}.isdisjoint(loaded)
