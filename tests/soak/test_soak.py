import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tests.soak import checker
from tests.soak.stage import CHECKOUT


@pytest.mark.slow
def test_a_short_soak_loses_nothing():
    sizes = ["--changes=1000", "--faults=24", "--placements=40", "--workers=2"]
    soak = subprocess.run(
        [sys.executable, "-m", "tests.soak", *sizes],
        cwd=CHECKOUT,
        capture_output=True,
        text=True,
        check=False,
    )
    assert soak.returncode == 0, soak.stdout + soak.stderr


def test_the_checker_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    assert modules <= sys.stdlib_module_names
