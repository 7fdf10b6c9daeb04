import ast
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.conftest import database_url
from tests.soak import (
    bank_checker,
    checker,
    consent_checker,
    platform_checker,
    portal_checker,
    quote_checker,
)
from tests.soak.stage import CHECKOUT

CHECKERS = (checker, bank_checker, consent_checker, quote_checker, platform_checker, portal_checker)


@pytest.fixture
def soak(template_database):
    """Runs a short one, on a copy of the tables that the tests have migrated."""

    def run(options):
        command = [sys.executable, "-m", "tests.soak", "--workers=2", *options.split()]
        command.append(f"--tables-from={database_url(template_database)}")
        done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


@pytest.mark.slow
def test_a_short_soak_loses_nothing(soak):
    soak("--changes=1000 --faults=34 --placements=40")


@pytest.mark.slow
def test_a_short_soak_against_each_half_of_kimiterrace_loses_nothing(soak):
    runs = [
        "--against=platform --changes=50 --faults=18 --placements=6",
        "--against=portal --changes=40 --faults=12 --placements=6",
    ]
    with ThreadPoolExecutor() as pool:  # Side by side, since each mostly waits.
        list(pool.map(soak, runs))


@pytest.mark.parametrize("module", CHECKERS)
def test_a_checker_imports_nothing_of_keiji(module):
    nodes = list(ast.walk(ast.parse(Path(module.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    assert modules <= sys.stdlib_module_names | {each.__name__ for each in CHECKERS}
